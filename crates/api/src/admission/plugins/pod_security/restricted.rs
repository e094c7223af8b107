//! What the restricted standard asks beyond the baseline.

use std::collections::BTreeSet;

use serde_json::Value;

use super::baseline::{added_capabilities, seccomp_fields};
use super::labels::Standard;
use super::pod::{Pod, Violation, named, plural, quoted};
use crate::Fields;

const VOLUME_TYPES: [&str; 9] = [
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
];

pub(super) fn violations(pod: Pod<'_>, standard: Standard) -> Vec<Violation> {
    let is_windows = pod.spec["os"]["name"] == "windows" && standard.is_since(25);
    let on_linux_since = |minor| standard.is_since(minor) && !is_windows;
    let violations = [
        pod.containers_where(|context| context["allowPrivilegeEscalation"] != false)
            .must(
                "set securityContext.allowPrivilegeEscalation=false",
                "allowPrivilegeEscalation != false",
            )
            .filter(|_| on_linux_since(8)),
        capabilities(pod).filter(|_| on_linux_since(22)),
        volume_types(pod),
        non_root(pod),
        pod.contexts_where(|context| context["runAsUser"] == 0)
            .must("not set runAsUser=0", "runAsUser=0")
            .filter(|_| standard.is_since(23)),
        seccomp(pod).filter(|_| on_linux_since(19)),
    ];
    violations.into_iter().flatten().collect()
}

fn capabilities(pod: Pod<'_>) -> Option<Violation> {
    let keepers = pod.containers_where(|context| {
        context["capabilities"]["drop"].items().iter().all(|name| name != "ALL")
    });
    let kept = keepers
        .any()
        .map(|keepers| format!(r#"{keepers} must set securityContext.capabilities.drop=["ALL"]"#));
    let faults: Vec<_> =
        kept.into_iter().chain(added_capabilities(pod, &["NET_BIND_SERVICE"])).collect();
    (!faults.is_empty())
        .then(|| Violation { reason: "unrestricted capabilities", detail: faults.join("; ") })
}

fn volume_types(pod: Pod<'_>) -> Option<Violation> {
    let is_allowed =
        |volume: &Value| VOLUME_TYPES.iter().any(|source| volume.get(source).is_some());
    let (mut names, mut types) = (Vec::new(), BTreeSet::new());
    for volume in pod.spec["volumes"].items().iter().filter(|volume| !is_allowed(volume)) {
        names.push(volume["name"].text());
        let source = volume.entries().find(|(_, source)| source.is_object());
        types.insert(source.map_or("unknown", |(source, _)| source));
    }
    let verb = match names.len() {
        0 => return None,
        1 => "uses",
        _ => "use",
    };
    let noun = plural("restricted volume type", types.len());
    let detail = format!("{} {verb} {noun} {}", named("volume", &names), quoted(types));
    Some(Violation { reason: "restricted volume types", detail })
}

fn non_root(pod: Pod<'_>) -> Option<Violation> {
    const REASON: &str = "runAsNonRoot != true";
    pod.contexts_where(|context| context["runAsNonRoot"] == false)
        .must("not set securityContext.runAsNonRoot=false", REASON)
        .or_else(|| unset(pod, "runAsNonRoot", "=true", REASON))
}

fn seccomp(pod: Pod<'_>) -> Option<Violation> {
    let wanted = r#".type to "RuntimeDefault" or "Localhost""#;
    seccomp_fields(pod).or_else(|| unset(pod, "seccompProfile", wanted, "seccompProfile"))
}

/// For a field that containers inherit from their pod.
fn unset(pod: Pod<'_>, field: &str, wanted: &str, reason: &'static str) -> Option<Violation> {
    let lacks_it =
        |context: &Value| context[field].is_null() && pod.spec["securityContext"][field].is_null();
    let culprits = pod.containers_where(lacks_it).any()?;
    Some(Violation {
        reason,
        detail: format!("pod or {culprits} must set securityContext.{field}{wanted}"),
    })
}
