//! One container of a pod or a template.

use std::collections::HashSet;

use serde_json::json;

use crate::Fields;
use crate::json::quantity;
use crate::validation::FieldPath;

const HANDLERS: [&str; 4] = ["exec", "httpGet", "tcpSocket", "grpc"];

pub(crate) fn check(container: &FieldPath<'_>, is_init: bool, volumes: &HashSet<String>) {
    container.get("image").require();
    let mut port_names = HashSet::new();
    for port in container.get("ports").items() {
        port.get("name").port();
        port.get("name").unique(&mut port_names);
        match port.get("containerPort") {
            number if number.value == 0 => number.missing(""),
            number => number.port(),
        }
        port.get("hostPort").port();
    }
    container.get("env").items().for_each(|it| variable(&it));
    let mut paths = HashSet::new();
    for mount in container.get("volumeMounts").items() {
        let (name, path) = (mount.get("name"), mount.get("mountPath"));
        if !volumes.contains(name.require().text()) {
            name.not_found();
        }
        path.require().invalid_if(!paths.insert(path.text().to_owned()), "must be unique");
    }
    resources(&container.get("resources"));

    let may_have_probes = !is_init || container.get("restartPolicy").text() == "Always";
    for name in ["livenessProbe", "readinessProbe", "startupProbe"] {
        match container.find(name) {
            Some(it) if may_have_probes => probe(&it, name == "readinessProbe"),
            Some(it) => it
                .forbid_if(true, "may not be set for init containers without restartPolicy=Always"),
            None => {}
        }
    }
}

pub(crate) fn check_host_ports(spec: &FieldPath<'_>) {
    let mut taken = HashSet::new();
    for container in spec.get("containers").items() {
        for port in container.get("ports").items() {
            let Some(host_port) = port.find("hostPort") else { continue };
            let place = format!(
                "{}/{}/{}",
                port.get("hostIP").text(),
                port.get("protocol").text(),
                host_port.value
            );
            host_port.with_value(&json!(place)).unique(&mut taken);
            let differs = spec.get("hostNetwork").is_set()
                && host_port.value != port.get("containerPort").value;
            host_port.invalid_if(differs, "must match `containerPort` when `hostNetwork` is true");
        }
    }
}

fn variable(variable: &FieldPath<'_>) {
    let name = variable.get("name");
    let is_printable = name.text().bytes().all(|byte| matches!(byte, b' '..=b'~') && byte != b'=');
    name.require().invalid_if(
        !is_printable,
        "must consist only of printable ASCII characters other than '='",
    );
    let Some(source) = variable.find("valueFrom") else { return };
    match source.value.entries().count() {
        0 => source.invalid("must specify one of: `fieldRef`, `resourceFieldRef`, `configMapKeyRef` or `secretKeyRef`"),
        _ if variable.get("value").is_set() => source.invalid("may not be specified when `value` is not empty"),
        count => source.invalid_if(count > 1, "may not have more than one field specified at a time"),
    }
    for reference in
        ["configMapKeyRef", "secretKeyRef"].into_iter().filter_map(|it| source.find(it))
    {
        reference.get("key").require();
    }
}

fn resources(resources: &FieldPath<'_>) {
    let (requests, limits) = (resources.get("requests"), resources.get("limits"));
    for (name, amount) in limits.entries().chain(requests.entries()) {
        let is_standard = matches!(name, "cpu" | "memory" | "ephemeral-storage")
            || name.starts_with("hugepages-");
        if !is_standard && !name.contains('/') {
            amount
                .with_value(&json!(name))
                .invalid("must be a standard resource type or fully qualified");
        }
        amount.not_negative();
    }
    for (name, request) in requests.entries() {
        if let Some(limit) =
            quantity(&limits.value[name]).filter(|it| quantity(request.value) > Some(*it))
        {
            requests
                .with_value(request.value)
                .invalid(format_args!("must be less than or equal to {name} limit of {limit}"));
        }
    }
}

fn probe(probe: &FieldPath<'_>, is_readiness: bool) {
    let mut handlers = HANDLERS.into_iter().filter_map(|name| probe.find(name));
    match handlers.next() {
        Some(handler) => handler.get("port").port(),
        None => probe.missing("must specify a handler type"),
    }
    handlers.for_each(|extra| extra.forbid_if(true, "may not specify more than 1 handler type"));
    for field in [
        "initialDelaySeconds",
        "timeoutSeconds",
        "periodSeconds",
        "successThreshold",
        "failureThreshold",
    ] {
        probe.get(field).not_negative();
    }
    let threshold = probe.get("successThreshold");
    threshold.invalid_if(!is_readiness && threshold.value != 1, "must be 1");
}
