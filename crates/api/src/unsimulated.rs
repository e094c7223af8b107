//! Warns of what a real cluster's kubelets and controllers would act on, and the simulated ones do not.

use rollcall_objects::Kind;
use serde_json::Value;

use crate::Subresource;
use crate::attributes::Attributes;

/// The warnings for what this write is the first to ask for.
pub(crate) fn warnings(attributes: &Attributes<'_>, object: &Value) -> Vec<String> {
    let known = attributes.old.map(|old| gaps(attributes.kind, old)).unwrap_or_default();
    let mut gaps = gaps(attributes.kind, object);
    gaps.retain(|gap| !known.contains(gap));
    let size = |claim: &Value| claim["spec"]["resources"].clone();
    match (attributes.kind, attributes.old) {
        (Kind::PERSISTENT_VOLUME_CLAIM, Some(old)) if size(old) != size(object) => {
            gaps.push("expands no volume")
        }
        _ if attributes.subresource == Subresource::Approval => gaps.push("signs no certificate"),
        _ => {}
    }
    gaps.into_iter().map(|gap| format!("rollcall's sandbox {gap}")).collect()
}

fn gaps(kind: Kind, object: &Value) -> Vec<&'static str> {
    let spec = &object["spec"];
    let pod = match kind {
        Kind::POD => spec,
        Kind::CRON_JOB => &spec["jobTemplate"]["spec"]["template"]["spec"],
        _ if kind.resource().is_some() => &spec["template"]["spec"],
        _ => &Value::Null,
    };
    let found = [
        (
            pod["resourceClaims"].is_array(),
            "allocates no devices, so a pod does not wait for its resourceClaims",
        ),
        (pod["ephemeralContainers"].is_array(), "starts no ephemeral container"),
        (kind == Kind::SERVICE && spec["sessionAffinity"] == "ClientIP", "ignores sessionAffinity"),
        (
            kind == Kind::SECRET
                && object["type"] == "kubernetes.io/service-account-token"
                && object["data"]["token"].is_null(),
            "puts no token in a Secret; use `kubectl create token`",
        ),
    ];
    found.into_iter().filter_map(|(is_found, gap)| is_found.then_some(gap)).collect()
}
