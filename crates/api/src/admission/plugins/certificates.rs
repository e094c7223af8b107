//! CertificateApproval, CertificateSigning and CertificateSubjectRestriction.

use rollcall_objects::Kind;
use rollcall_objects::rbac::Access;
use serde_json::Value;

use super::forbidden;
use crate::attributes::Attributes;
use crate::errors::Result;
use crate::validation::x509;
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
    let groups = x509::organizations(&request["spec"]["request"]);
    let groups = groups
        .map_err(|cause| forbidden(attributes, request, format!("failed to parse CSR: {cause}")))?;
    if groups.iter().all(|group| group != "system:masters") {
        return Ok(());
    }
    let cause = format!("use of {CLIENT_SIGNER} signer with system:masters group is not allowed");
    Err(forbidden(attributes, request, cause))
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
