//! Cells of the kinds that say who may do what.

use rollcall_api::Fields;
use serde_json::Value;

use super::cells::{NONE, UNSET, duration_of, has_condition, joined, or};

pub(super) fn usage(quota: &Value, of_limits: bool) -> String {
    let status = &quota["status"];
    let names =
        status["hard"].entries().filter(|(name, _)| name.starts_with("limits.") == of_limits);
    let parts = names.map(|(name, hard)| {
        format!("{name}: {}/{}", or(status["used"][name].text(), "0"), hard.text())
    });
    parts.collect::<Vec<_>>().join(", ")
}

pub(super) fn subjects(binding: &Value, kind: &str) -> String {
    let subjects = binding["subjects"].items().iter().filter(|it| it["kind"] == kind);
    let names = subjects.map(|it| match kind {
        "ServiceAccount" => format!("{}/{}", it["namespace"].text(), it["name"].text()),
        _ => it["name"].text().to_owned(),
    });
    names.collect::<Vec<_>>().join(", ")
}

pub(super) fn param_kind(policy: &Value) -> String {
    let kind = policy["spec"].get("paramKind");
    kind.map_or(UNSET.into(), |kind| {
        format!("{}/{}", kind["apiVersion"].text(), kind["kind"].text())
    })
}

pub(super) fn param_ref(binding: &Value) -> String {
    let reference = &binding["spec"]["paramRef"];
    match (reference["name"].text(), reference.get("selector")) {
        ("", None) => UNSET.into(),
        ("", Some(labels)) => super::cells::selector(labels),
        (name, _) => format!("{}/{name}", or(reference["namespace"].text(), "*")),
    }
}

pub(super) fn requested_duration(request: &Value) -> String {
    request["spec"]["expirationSeconds"].as_u64().map_or(NONE.into(), duration_of)
}

pub(super) fn request_condition(request: &Value) -> String {
    let verdict = ["Denied", "Approved"].into_iter().find(|name| has_condition(request, name));
    let failed = has_condition(request, "Failed").then_some("Failed");
    let issued = request["status"]["certificate"].is_string().then_some("Issued");
    joined([verdict.unwrap_or("Pending")].into_iter().chain(failed).chain(issued))
}
