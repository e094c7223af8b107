//! Small validating plugins that are off by default.

use std::collections::HashSet;

use rollcall_objects::{Key, Kind};
use serde_json::Value;

use super::forbidden;
use crate::Fields;
use crate::attributes::Attributes;
use crate::errors::Result;

/// NamespaceExists.
pub(super) fn require_namespace(attributes: &Attributes<'_>, _: &Value) -> Result<()> {
    let Attributes { state, kind, key, .. } = *attributes;
    if kind.is_namespaced() {
        state.store.find(Kind::NAMESPACE, &Key::cluster_scoped(&key.namespace))?;
    }
    Ok(())
}

/// LimitPodHardAntiAffinityTopology: a pod may keep others off its node, but not out of its zone.
pub(super) fn limit_anti_affinity(attributes: &Attributes<'_>, pod: &Value) -> Result<()> {
    const HOSTNAME: &str = "kubernetes.io/hostname";
    if !attributes.writes(Kind::POD) {
        return Ok(());
    }
    let terms = &pod["spec"]["affinity"]["podAntiAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"];
    let mut keys = terms.items().iter().map(|term| term["topologyKey"].text());
    let Some(key) = keys.find(|key| *key != HOSTNAME) else { return Ok(()) };
    let cause = format!(
        "affinity.PodAntiAffinity.RequiredDuringScheduling has TopologyKey {key} but only key {HOSTNAME} is allowed"
    );
    Err(forbidden(attributes, pod, cause))
}

/// NodeRestriction concerns only kubelets, so it can be on as long as none writes.
pub(super) fn refuse_nodes(attributes: &Attributes<'_>, object: &Value) -> Result<()> {
    let user = attributes.user();
    if user.username.starts_with("system:node:")
        && user.groups.iter().any(|group| group == "system:nodes")
    {
        let cause = "rollcall's sandbox does not support writes by nodes under NodeRestriction";
        return Err(forbidden(attributes, object, cause));
    }
    Ok(())
}

/// DenyServiceExternalIPs: a Service keeps those that it has, and gets no others.
pub(super) fn deny_external_ips(attributes: &Attributes<'_>, service: &Value) -> Result<()> {
    fn addresses(service: &Value) -> HashSet<&str> {
        service["spec"]["externalIPs"].items().iter().map(Value::text).collect()
    }
    if !attributes.writes(Kind::SERVICE)
        || addresses(service).is_subset(&attributes.old.map(addresses).unwrap_or_default())
    {
        return Ok(());
    }
    Err(forbidden(attributes, service, "Use of external IPs is denied by admission control"))
}
