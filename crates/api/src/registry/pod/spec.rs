//! The spec of a pod or a template: its own fields, and the order in which its parts are checked.

use std::collections::HashSet;

use serde_json::Value;

use super::annotations::MIRROR;
use super::container::{self, Surroundings};
use super::{each_container, resources, scheduling, security_context, volumes, windows};
use crate::Fields;
use crate::validation::{FieldPath, format, ip, metadata};

const MAX_NAMESERVERS: usize = 3;
const MAX_SEARCH_PATHS: usize = 32;
const MAX_SEARCH_LIST_BYTES: usize = 2048;

/// `pod` is the metadata of a pod. A template has none.
pub(super) fn check(spec: &FieldPath<'_>, pod: Option<&Value>) {
    let volumes = volumes::check(&spec.get("volumes"), pod);
    let claims = spec.value["resourceClaims"].items().iter().map(|claim| claim["name"].text());
    let claims = claims.filter(|name| !name.is_empty()).collect();
    resource_claims(&spec.get("resourceClaims"), pod);
    let surroundings = Surroundings { spec: spec.value, volumes, claims };
    container::check_all(spec, &surroundings);
    resources::pod_level(spec, &surroundings.claims);
    host_network(spec, pod.is_some());
    spec.get("restartPolicy").one_of(&["Always", "OnFailure", "Never"]);
    spec.get("dnsPolicy").one_of(&["ClusterFirstWithHostNet", "ClusterFirst", "Default", "None"]);
    metadata::labels(&spec.get("nodeSelector"));
    security_context::of_pod(spec);
    scheduling::affinity(&spec.get("affinity"));
    dns_config(&spec.get("dnsConfig"), spec.value["dnsPolicy"] == "None");
    for gate in spec.get("readinessGates").items() {
        gate.get("conditionType").conforms(format::qualified_name);
    }
    scheduling::gates(&spec.get("schedulingGates"));
    scheduling::topology_spread(&spec.get("topologySpreadConstraints"));
    windows::host_process(spec);
    user_namespace(spec);
    spec.get("serviceAccountName").dns_subdomain();
    spec.get("nodeName").dns_subdomain();
    spec.get("activeDeadlineSeconds").within(1..=i32::MAX.into());
    spec.get("hostname").dns_label();
    spec.get("subdomain").dns_label();
    scheduling::tolerations(&spec.get("tolerations"));
    for alias in spec.get("hostAliases").items() {
        alias.get("ip").conforms(ip::address);
        alias.get("hostnames").items().for_each(|name| name.conforms(format::dns_subdomain));
    }
    spec.get("priorityClassName").dns_subdomain();
    if let Some(class) = spec.present("runtimeClassName") {
        class.conforms(format::dns_subdomain);
    }
    if let Some(policy) = spec.present("preemptionPolicy") {
        policy.require_one_of(&["PreemptLowerPriority", "Never"]);
    }
    resources::overhead(&spec.get("overhead"));
    windows::operating_system(spec);
}

fn resource_claims(claims: &FieldPath<'_>, pod: Option<&Value>) {
    if claims.is_set() && pod.is_some_and(|pod| pod["annotations"].get(MIRROR).is_some()) {
        return claims.root().key("").forbidden("static pods do not support resource claims");
    }
    let mut names = HashSet::new();
    for claim in claims.items() {
        let name = claim.get("name");
        if name.passes(|| name.require().unique(&mut names)) {
            name.dns_label();
        }
        let sources = ["resourceClaimName", "resourceClaimTemplateName"];
        let sources: Vec<_> =
            sources.into_iter().filter_map(|field| claim.present(field)).collect();
        match sources.len() {
            0 => claim.invalid("must specify one of: `resourceClaimName`, `resourceClaimTemplateName`"),
            1 => {}
            _ => claim.invalid("at most one of `resourceClaimName` or `resourceClaimTemplateName` may be specified"),
        }
        sources.iter().for_each(|source| source.conforms(format::dns_subdomain));
    }
}

/// A template may leave its host ports to the pod's defaults.
fn host_network(spec: &FieldPath<'_>, is_pod: bool) {
    if spec.value["hostNetwork"] != true {
        return;
    }
    for container in spec.get("containers").items() {
        for port in container.get("ports").items() {
            let host_port = port.get("hostPort");
            if (is_pod || host_port.is_set()) && host_port.int() != port.get("containerPort").int()
            {
                let rule = "must match `containerPort` when `hostNetwork` is true";
                host_port.invalid_showing(host_port.int(), rule);
            }
        }
    }
}

fn dns_config(config: &FieldPath<'_>, is_required: bool) {
    let (servers, searches) = (config.get("nameservers"), config.get("searches"));
    if !config.is_set() {
        if is_required {
            config.missing("must provide `dnsConfig` when `dnsPolicy` is None");
        }
        return;
    }
    if is_required && !servers.is_set() {
        return servers
            .missing("must provide at least one DNS nameserver when `dnsPolicy` is None");
    }
    servers.invalid_if(
        servers.items().count() > MAX_NAMESERVERS,
        format_args!("must not have more than {MAX_NAMESERVERS} nameservers"),
    );
    servers.items().for_each(|server| server.conforms(ip::address));
    searches.invalid_if(
        searches.items().count() > MAX_SEARCH_PATHS,
        format_args!("must not have more than {MAX_SEARCH_PATHS} search paths"),
    );
    let with_spaces: usize = searches.items().map(|search| search.text().len() + 1).sum();
    searches.invalid_if(
        with_spaces > MAX_SEARCH_LIST_BYTES + 1,
        format_args!("must not have more than {MAX_SEARCH_LIST_BYTES} characters (including spaces) in the search list"),
    );
    for search in searches.items().filter(|search| search.text() != ".") {
        let domain = search.text().strip_suffix('.').unwrap_or(search.text());
        search.text_conforms(domain, format::dns_subdomain_with_underscores);
    }
    for option in config.get("options").items().filter(|option| !option.get("name").is_set()) {
        option.missing("must not be empty");
    }
}

fn user_namespace(spec: &FieldPath<'_>) {
    const RULE: &str = "when `hostUsers` is false";
    if spec.value["hostUsers"] != false {
        return;
    }
    for (field, reported) in
        [("hostNetwork", "hostNetwork"), ("hostPID", "HostPID"), ("hostIPC", "HostIPC")]
    {
        spec.get(reported).forbid_if(spec.value[field] == true, RULE);
    }
    each_container(spec, |container| container.forbid_fields(&["volumeDevices"], RULE));
}
