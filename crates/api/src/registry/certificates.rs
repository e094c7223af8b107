//! `certificates.k8s.io`: CertificateSigningRequests, with their approval and their status.

use std::collections::HashMap;

use serde_json::{Value, json};

use super::Strategy;
use super::built_in::not_enforced;
use crate::attributes::Attributes;
use crate::json::Edit;
use crate::validation::{FieldPath, Quoted, format, x509};
use crate::{Fields, Subresource};

const USAGES: &str = "any,cert sign,client auth,code signing,content commitment,crl sign,\
    data encipherment,decipher only,digital signature,email protection,encipher only,\
    ipsec end system,ipsec tunnel,ipsec user,key agreement,key encipherment,microsoft sgc,\
    netscape sgc,ocsp signing,s/mime,server auth,signing,timestamping";
const DECISIONS: [&str; 2] = ["Approved", "Denied"];
/// Conditions that can only be true, and stay once they are there.
const FINAL_CONDITIONS: [&str; 3] = ["Approved", "Denied", "Failed"];

pub(super) const SIGNING_REQUEST: Strategy =
    Strategy { prepare, validate, warnings, ..Strategy::PLAIN };

pub(super) const STATUS_OR_APPROVAL: Strategy =
    Strategy { prepare: prepare_status, validate: validate_status, ..Strategy::PLAIN };

/// The server records who asks, and the spec never changes afterwards.
fn prepare(request: &mut Value, attributes: &Attributes<'_>) {
    if let Some(old) = attributes.old_spec() {
        return request.set("spec", old.clone());
    }
    let user = json!(attributes.user());
    for field in ["username", "uid", "groups", "extra"] {
        request["spec"].set(field, user[field].clone());
    }
}

fn validate(request: &FieldPath<'_>, attributes: &Attributes<'_>) {
    if attributes.old.is_some() {
        return;
    }
    let spec = request.get("spec");
    let [pem, usages, seconds] =
        ["request", "usages", "expirationSeconds"].map(|field| spec.get(field));
    if let Err(fault) = x509::check_request(pem.value) {
        pem.invalid_or_null(fault);
    }
    let known: Vec<_> = USAGES.split(',').collect();
    usages.require().items().for_each(|usage| usage.one_of(&known));
    usages.distinct_items();
    signer_name(spec.get("signerName").require());
    seconds.invalid_if(
        seconds.exists() && seconds.int() < 600,
        "may not specify a duration less than 600 seconds (10 minutes)",
    );
}

fn signer_name(name: &FieldPath<'_>) {
    if name.text() == "kubernetes.io/legacy-unknown" {
        return name.invalid("the legacy signerName is not allowed via this API version");
    }
    let Some((domain, path)) = name.text().split_once('/').filter(|(_, path)| !path.contains('/'))
    else {
        let rule =
            "must be a fully qualified domain and path of the form 'example.com/signer-name'";
        return name.invalid_if(name.is_set(), rule);
    };
    name.at_most_bytes(domain.len(), 253);
    for (part, format) in
        [(domain, format::dns_label as format::Format), (path, format::dns_subdomain)]
    {
        let Some(label) = part.split('.').find(|label| !format(label).is_empty()) else { continue };
        for fault in format(label) {
            name.invalid_showing(
                Quoted(part),
                format_args!("validating label {}: {fault}", Quoted(label)),
            );
        }
    }
    if !domain.contains('.') {
        name.invalid_showing(
            Quoted(domain),
            "should be a domain with at least two segments separated by dots",
        );
    }
    name.at_most_bytes(name.text().len(), 571);
}

fn warnings(request: &Value, attributes: &Attributes<'_>) -> Vec<String> {
    if attributes.is_creation() && x509::check_request(&request["spec"]["request"]) == Ok(false) {
        return not_enforced("this signing request", "cannot check a signature of its algorithm");
    }
    Vec::new()
}

/// An approval changes only the conditions, and a status write changes no decision.
fn prepare_status(request: &mut Value, attributes: &Attributes<'_>) {
    let Some(old) = attributes.old else { return };
    let is_approval = attributes.subresource == Subresource::Approval;
    request.set("spec", old["spec"].clone());
    if is_approval {
        request["status"].set("certificate", old["status"]["certificate"].clone());
    }
    let earlier: HashMap<_, _> = old["status"]["conditions"]
        .items()
        .iter()
        .map(|condition| (condition["type"].text(), condition))
        .collect();
    for condition in request["status"].each("conditions") {
        let before = earlier.get(condition["type"].text()).copied();
        if let Some(decision) =
            before.filter(|before| !is_approval && DECISIONS.contains(&before["type"].text()))
        {
            condition.clone_from(decision);
        }
        let unchanged = before.filter(|before| before["status"] == condition["status"]);
        condition.fill(
            "lastTransitionTime",
            unchanged.map(|before| before["lastTransitionTime"].clone()),
        );
        for field in ["lastTransitionTime", "lastUpdateTime"] {
            condition.fill(field, json!(attributes.now));
        }
    }
}

fn validate_status(request: &FieldPath<'_>, attributes: &Attributes<'_>) {
    let Some(old) = attributes.old.map(|old| &old["status"]) else { return };
    let status = request.get("status");
    let (conditions, certificate) = (status.get("conditions"), status.get("certificate"));
    let mut first_decision = None;
    for condition in conditions.items() {
        let topic = condition.value["type"].text();
        condition.get("type").require();
        let allowed: &[_] = if FINAL_CONDITIONS.contains(&topic) {
            &["True"]
        } else {
            &["False", "True", "Unknown"]
        };
        condition.get("status").require_one_of(allowed);
        if DECISIONS.contains(&topic) && *first_decision.get_or_insert(topic) != topic {
            conditions.invalid_showing(
                Quoted(topic),
                "Approved and Denied conditions are mutually exclusive",
            );
        }
    }
    conditions.distinct_by("type");
    for topic in FINAL_CONDITIONS {
        let [now, before] = [conditions.value, &old["conditions"]]
            .map(|list| list.items().iter().filter(|condition| condition["type"] == topic).count());
        conditions.forbid_if(
            now < before,
            format_args!("updates may not remove a condition of type \"{topic}\""),
        );
        conditions.forbid_if(
            now > before
                && DECISIONS.contains(&topic)
                && attributes.subresource != Subresource::Approval,
            format_args!("updates may not add a condition of type \"{topic}\""),
        );
    }
    if *certificate.value != old["certificate"] {
        if certificate.exists()
            && let Err(fault) = x509::check_certificates(certificate.value)
        {
            certificate.invalid_showing(Quoted("<certificate data>"), fault);
        }
        certificate.forbid_if(
            old.get("certificate").is_some(),
            "updates may not modify existing certificate content",
        );
    }
}
