//! Services. The allocator has given them their addresses and ports before these rules see them.

pub(crate) mod cluster_ips;
mod spec;

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::Fields;
use crate::attributes::Attributes;
use crate::json::Edit;
use crate::registry::Strategy;
use crate::validation::{FieldPath, ip, network};

const TOPOLOGY_HINTS: &str = "service.kubernetes.io/topology-aware-hints";
const TOPOLOGY_MODE: &str = "service.kubernetes.io/topology-mode";

pub(in crate::registry) const SERVICE: Strategy = Strategy {
    creates_on_update: true,
    returns_deleted_object: true,
    set_defaults,
    prepare: drop_what_the_old_type_needed,
    validate: spec::validate,
    warnings,
    ..Strategy::PLAIN
};

pub(in crate::registry) const STATUS: Strategy = Strategy {
    validate: validate_status,
    warnings: |service, _| FieldPath::warnings_of(service, network::warn_of_load_balancer),
    ..Strategy::PLAIN
};

pub(crate) fn has_cluster_ip(spec: &Value) -> bool {
    spec["type"] != "ExternalName"
}

pub(crate) fn is_headless(spec: &Value) -> bool {
    spec["clusterIPs"].items() == ["None"]
}

pub(crate) fn has_node_ports(spec: &Value) -> bool {
    spec["type"] == "NodePort" || is_load_balancer(spec)
}

pub(crate) fn is_health_checked(spec: &Value) -> bool {
    is_load_balancer(spec) && spec["externalTrafficPolicy"] == "Local"
}

pub(crate) fn node_ports(spec: &Value) -> impl Iterator<Item = i64> {
    spec["ports"].items().iter().filter_map(|port| port["nodePort"].as_i64())
}

fn is_load_balancer(spec: &Value) -> bool {
    spec["type"] == "LoadBalancer"
}

fn is_external(spec: &Value) -> bool {
    has_node_ports(spec) || spec["type"] == "ClusterIP" && spec.get("externalIPs").is_some()
}

fn set_defaults(service: &mut Value) {
    let spec = &mut service["spec"];
    spec.fill("type", "ClusterIP");
    spec.fill("sessionAffinity", "None");
    if spec["sessionAffinity"] == "None" {
        spec.remove("sessionAffinityConfig");
    } else if spec["sessionAffinity"] == "ClientIP"
        && spec.pointer("/sessionAffinityConfig/clientIP/timeoutSeconds").is_none()
    {
        spec.set("sessionAffinityConfig", json!({"clientIP": {"timeoutSeconds": 10_800}}));
    }
    for port in
        spec.each("ports").filter(|port| port["targetPort"] == 0 || port["targetPort"] == "")
    {
        port.set("targetPort", port["port"].clone());
    }
    if is_external(spec) {
        spec.fill("externalTrafficPolicy", "Cluster");
    }
    if has_node_ports(spec) || spec["type"] == "ClusterIP" {
        spec.fill("internalTrafficPolicy", "Cluster");
    }
    if is_load_balancer(spec) {
        spec.fill("allocateLoadBalancerNodePorts", true);
        let balancer = service.pointer_mut("/status/loadBalancer");
        for ingress in balancer.into_iter().flat_map(|balancer| balancer.each("ingress")) {
            ingress.fill("ipMode", ingress.get("ip").map(|_| "VIP"));
        }
    }
}

/// A client that changes the type need not clear the fields that depend on it. If it changes them,
/// they stay, and are refused.
fn drop_what_the_old_type_needed(service: &mut Value, attributes: &Attributes<'_>) {
    let spec = &mut service["spec"];
    if !has_cluster_ip(spec) {
        spec.remove("internalTrafficPolicy");
    }
    let Some(old) = attributes.old_spec() else { return };
    type Need = fn(&Value) -> bool;
    let dependents: [(Need, &[&str]); 7] = [
        (has_cluster_ip, &["clusterIP", "clusterIPs"]),
        (has_cluster_ip, &["ipFamilies"]),
        (has_cluster_ip, &["ipFamilyPolicy"]),
        (is_health_checked, &["healthCheckNodePort"]),
        (is_load_balancer, &["allocateLoadBalancerNodePorts"]),
        (is_load_balancer, &["loadBalancerClass"]),
        (is_external, &["externalTrafficPolicy"]),
    ];
    for (needs, fields) in dependents {
        if needs(old)
            && !needs(spec)
            && fields.iter().all(|field| spec.get(field) == old.get(field))
        {
            fields.iter().for_each(|field| drop(spec.remove(field)));
        }
    }
    let old_ports: HashSet<_> = node_ports(old).collect();
    if !has_node_ports(spec) && node_ports(spec).all(|port| old_ports.contains(&port)) {
        spec.each("ports").for_each(|port| drop(port.remove("nodePort")));
    }
    if !is_load_balancer(spec) {
        service["status"].set("loadBalancer", json!({}));
    }
}

fn validate_status(service: &FieldPath<'_>, _: &Attributes<'_>) {
    let list = &service.value["status"]["loadBalancer"]["ingress"];
    let list = service.get("status.loadBalancer.ingress").with_value(list);
    if !is_load_balancer(&service.value["spec"]) {
        return list
            .forbid_if(list.exists(), "may only be used when `spec.type` is 'LoadBalancer'");
    }
    for ingress in list.items() {
        network::load_balancer_ingress(&ingress);
        let mode = ingress.get("ipMode");
        match (ingress.get("ip").is_set(), mode.exists()) {
            (true, true) => mode.one_of(&["Proxy", "VIP"]),
            (true, false) => mode.missing("must be specified when `ip` is set"),
            (false, has_mode) => {
                mode.forbid_if(has_mode, "may not be specified when `ip` is not set")
            }
        }
    }
}

fn warnings(service: &Value, _: &Attributes<'_>) -> Vec<String> {
    FieldPath::warnings_of(service, |service| {
        let spec = service.get("spec");
        if service.value["metadata"]["annotations"].get(TOPOLOGY_HINTS).is_some() {
            service.warn(format_args!(
                "annotation {TOPOLOGY_HINTS} is deprecated, please use {TOPOLOGY_MODE} instead"
            ));
        }
        for list in ["clusterIPs", "externalIPs"] {
            spec.get(list).items().for_each(|address| ip::warn_if_not_canonical(&address));
        }
        ip::warn_if_not_canonical(&spec.get("loadBalancerIP"));
        spec.get("loadBalancerSourceRanges")
            .items()
            .for_each(|range| network::warn_of_cidr(&range));

        let has = |field| spec.value.get(field).is_some();
        let (is_headless, is_alias) = (is_headless(spec.value), !has_cluster_ip(spec.value));
        let is_sticky = spec.value["sessionAffinity"] != "None";
        for (is_ignored, field, case) in [
            (is_headless && has("loadBalancerIP"), "loadBalancerIP", "for headless services"),
            (is_headless && has("externalIPs"), "externalIPs", "for headless services"),
            (is_headless && is_sticky, "SessionAffinity", "for headless services"),
            (is_alias && has("externalIPs"), "externalIPs", "when spec.type is \"ExternalName\""),
            (
                !is_alias && has("externalName"),
                "externalName",
                "when spec.type is not \"ExternalName\"",
            ),
        ] {
            if is_ignored {
                service.warn(format_args!("spec.{field} is ignored {case}"));
            }
        }
    })
}
