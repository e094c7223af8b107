//! CertificateApproval, CertificateSigning and CertificateSubjectRestriction.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rollcall_objects::Kind;
use rollcall_objects::rbac::Access;
use serde_json::Value;
use x509_cert::der::Decode;
use x509_cert::der::oid::db::rfc4519::ORGANIZATION_NAME as ORGANIZATION;
use x509_cert::request::CertReq;

use super::forbidden;
use crate::attributes::Attributes;
use crate::errors::Result;
use crate::{Fields, Subresource, authz};

const REQUEST: Kind = Kind::CERTIFICATE_SIGNING_REQUEST;
const CLIENT_SIGNER: &str = "kubernetes.io/kube-apiserver-client";

pub(super) fn check_approver(attributes: &Attributes<'_>, request: &Value) -> Result<()> {
    if !attributes.updates(REQUEST, Subresource::Approval) {
        return Ok(());
    }
    require_right(attributes, request, "approve")
}

pub(super) fn check_signer(attributes: &Attributes<'_>, request: &Value) -> Result<()> {
    let is_changed = |old: &Value| old["status"] != request["status"];
    if !attributes.updates(REQUEST, Subresource::Status) || !attributes.old.is_some_and(is_changed)
    {
        return Ok(());
    }
    require_right(attributes, request, "sign")
}

/// Nobody may ask for a client certificate that authorization would never be asked about.
pub(super) fn check_subject(attributes: &Attributes<'_>, request: &Value) -> Result<()> {
    if !attributes.creates(REQUEST) || request["spec"]["signerName"] != CLIENT_SIGNER {
        return Ok(());
    }
    if !organizations(request["spec"]["request"].text())
        .is_some_and(|groups| groups.iter().any(|group| group == "system:masters"))
    {
        return Ok(());
    }
    let cause = format!("use of {CLIENT_SIGNER} signer with system:masters group is not allowed");
    Err(forbidden(attributes, request, cause))
}

/// The groups in the subject of a request, which is PEM in base64.
fn organizations(request: &str) -> Option<Vec<String>> {
    let pem = String::from_utf8(STANDARD.decode(request).ok()?).ok()?;
    let body = pem.split("-----").nth(2)?.split_whitespace().collect::<String>();
    let request = CertReq::from_der(&STANDARD.decode(body).ok()?).ok()?;
    let attributes = request.info.subject.iter().filter(|attribute| attribute.oid == ORGANIZATION);
    Some(
        attributes
            .map(|attribute| String::from_utf8_lossy(attribute.value.value()).into())
            .collect(),
    )
}

/// A role may name the signer, or all the signers of its domain.
fn require_right(attributes: &Attributes<'_>, request: &Value, verb: &str) -> Result<()> {
    let signer = request["spec"]["signerName"].text();
    let domain = signer.split_once('/').map_or(signer, |(domain, _)| domain);
    let is_allowed = |name: &str| {
        let access = Access { resource: "signers", name, ..Access::to(verb, REQUEST, "") };
        authz::authorize(attributes.state, attributes.user(), &access).is_allowed
    };
    if is_allowed(signer) || is_allowed(&format!("{domain}/*")) {
        return Ok(());
    }
    let cause = format!("user not permitted to {verb} requests with signerName {signer:?}");
    Err(forbidden(attributes, request, cause))
}
