//! Validates the spec of a Service.

use std::collections::HashSet;

use serde_json::Value;

use super::{
    TOPOLOGY_HINTS, TOPOLOGY_MODE, cluster_ips, has_cluster_ip, has_node_ports, is_external,
    is_headless, is_health_checked, is_load_balancer,
};
use crate::Fields;
use crate::attributes::Attributes;
use crate::validation::{FieldPath, format, ip, metadata, network};

const SOURCE_RANGES_ANNOTATION: &str = "service.beta.kubernetes.io/load-balancer-source-ranges";
const TRAFFIC_POLICIES: [&str; 2] = ["Cluster", "Local"];
const ONLY_FOR_LOAD_BALANCERS: &str = "may only be used when `type` is 'LoadBalancer'";

pub(super) fn validate(service: &FieldPath<'_>, attributes: &Attributes<'_>) {
    let (metadata, spec) = (service.get("metadata"), service.get("spec"));
    let annotations = metadata.get("annotations");
    if let Some(old) = attributes.old_spec() {
        check_update(&spec, old);
    }
    let (mode, hints) = (annotations.key(TOPOLOGY_MODE), annotations.key(TOPOLOGY_HINTS));
    mode.invalid_if(
        mode.exists() && hints.exists() && mode.value != hints.value,
        format_args!("must match annotations[{TOPOLOGY_HINTS}] when both are specified"),
    );
    what_the_type_needs(&spec);
    ports(&spec.get("ports"), spec.value);
    metadata::labels(&spec.get("selector"));
    session_affinity(&spec);
    for address in spec.get("externalIPs").items() {
        if address.passes(|| address.conforms(ip::address)) {
            network::routable(&address);
        }
    }
    spec.get("type").one_of(&["ClusterIP", "ExternalName", "LoadBalancer", "NodePort"]);
    load_balancer(&spec, &annotations.key(SOURCE_RANGES_ANNOTATION));
    traffic(&spec);
}

fn check_update(spec: &FieldPath<'_>, old: &Value) {
    if has_cluster_ip(spec.value) && has_cluster_ip(old) {
        cluster_ips::check_update(spec, old);
    }
    let (class, port) = (spec.get("loadBalancerClass"), spec.get("healthCheckNodePort"));
    if is_load_balancer(spec.value)
        && is_load_balancer(old)
        && *class.value != old["loadBalancerClass"]
    {
        class.invalid_or_null("may not change once set");
    }
    port.forbid_if(
        is_health_checked(spec.value)
            && is_health_checked(old)
            && *port.value != old["healthCheckNodePort"],
        "field is immutable",
    );
}

fn what_the_type_needs(spec: &FieldPath<'_>) {
    if !has_cluster_ip(spec.value) {
        for path in ["clusterIPs", "ipFamilies", "ipFamilyPolicy"].map(|field| spec.get(field)) {
            path.forbid_if(path.exists(), "may not be set for ExternalName services");
        }
        let name = spec.get("externalName");
        match name.text().strip_suffix('.').unwrap_or(name.text()) {
            "" => name.missing(""),
            host => name.text_conforms(host, format::dns_subdomain),
        }
    } else if is_headless(spec.value) {
        spec.get("clusterIPs").index(0).invalid_if(
            has_node_ports(spec.value),
            format_args!("may not be set to 'None' for {} services", spec.value["type"].text()),
        );
    } else {
        spec.get("ports").require();
    }
}

fn ports(ports: &FieldPath<'_>, spec: &Value) {
    let (mut names, mut numbers, mut node_ports) = (HashSet::new(), HashSet::new(), HashSet::new());
    for port in ports.items() {
        network::service_port(&port, ports.count() > 1);
        port.get("name").unique(&mut names);
        port.get("targetPort").port();
        let protocol = &port.value["protocol"];
        if let Some(node_port) = port.present("nodePort") {
            node_port.forbid_if(
                spec["type"] == "ClusterIP",
                "may not be used when `type` is 'ClusterIP'",
            );
            if !node_ports.insert((node_port.int(), protocol)) {
                node_port.duplicate();
            }
        }
        let number = port.value["port"].int();
        if !numbers.insert((number, protocol)) {
            let shown = format_args!(
                r#"{{"Name":"","Protocol":{protocol},"AppProtocol":null,"Port":{number},"TargetPort":0,"NodePort":0}}"#
            );
            port.report("FieldValueDuplicate", "Duplicate value", shown);
        }
    }
}

fn session_affinity(spec: &FieldPath<'_>) {
    spec.get("sessionAffinity").one_of(&["ClientIP", "None"]);
    let seconds = &spec.value["sessionAffinityConfig"]["clientIP"]["timeoutSeconds"];
    spec.get("sessionAffinityConfig.clientIP.timeoutSeconds").with_value(seconds).invalid_if(
        spec.value["sessionAffinity"] == "ClientIP" && !(1..=86_400).contains(&seconds.int()),
        "must be greater than 0 and less than 86400",
    );
}

fn load_balancer(spec: &FieldPath<'_>, annotation: &FieldPath<'_>) {
    let is_other = !is_load_balancer(spec.value);
    let ranges =
        spec.get("LoadBalancerSourceRanges").with_value(&spec.value["loadBalancerSourceRanges"]);
    if ranges.exists() {
        ranges.forbid_if(is_other, ONLY_FOR_LOAD_BALANCERS);
        ranges.items().for_each(|range| range.text_conforms(range.text().trim(), network::cidr));
    } else if annotation.exists() {
        annotation.forbid_if(is_other, ONLY_FOR_LOAD_BALANCERS);
        if !annotation.text().trim().is_empty() {
            annotation
                .text()
                .split(',')
                .for_each(|range| annotation.text_conforms(range.trim(), network::cidr));
        }
    }
    for path in ["allocateLoadBalancerNodePorts", "loadBalancerClass"].map(|field| spec.get(field))
    {
        path.forbid_if(is_other && path.exists(), ONLY_FOR_LOAD_BALANCERS);
    }
    if !is_other {
        spec.get("loadBalancerClass").conforms_if_present(format::qualified_name);
    }
}

fn traffic(spec: &FieldPath<'_>) {
    let (policy, port) = (spec.get("externalTrafficPolicy"), spec.get("healthCheckNodePort"));
    if is_external(spec.value) {
        policy.one_of(&TRAFFIC_POLICIES);
    } else {
        policy.invalid_if(policy.is_set(), "may only be set for externally-accessible services");
    }
    port.invalid_if(
        port.exists() && !is_health_checked(spec.value),
        "may only be set when `type` is 'LoadBalancer' and `externalTrafficPolicy` is 'Local'",
    );
    if is_health_checked(spec.value) {
        port.port();
    }
    spec.get("internalTrafficPolicy").one_of_if_present(&TRAFFIC_POLICIES);
    spec.get("trafficDistribution").one_of_if_present(&[
        "PreferClose",
        "PreferSameZone",
        "PreferSameNode",
    ]);
}
