//! The containers of a pod or a template: regular, init and ephemeral.

use std::collections::{BTreeSet, HashSet};

use serde_json::Value;

use super::volumes::Volumes;
use super::{environment, is_sidecar, mounts, probes, resources, security_context};
use crate::Fields;
use crate::json::all_containers;
use crate::validation::{FieldPath, Quoted, format};

/// What a container's checks need to know of its pod.
pub(super) struct Surroundings<'a> {
    pub(super) spec: &'a Value,
    pub(super) volumes: Volumes<'a>,
    /// The names of the pod's resource claims.
    pub(super) claims: BTreeSet<&'a str>,
}

pub(super) fn check_all(spec: &FieldPath<'_>, pod: &Surroundings<'_>) {
    let mut names = HashSet::new();
    let grace_period = pod.spec["terminationGracePeriodSeconds"].int();
    let regular = spec.get("containers");
    for container in regular.require().items() {
        common(&container, pod);
        container.get("name").distinct(&mut names);
        probes::check(&container, grace_period);
    }
    let mut taken = HashSet::new();
    regular.items().for_each(|container| host_ports(&container, &mut taken));

    let init = spec.get("initContainers");
    for container in init.items() {
        common(&container, pod);
        container.get("name").unique(&mut names);
        // They run one at a time, and the real server calls each of them the first.
        host_ports(&init.index(0).with_value(container.value), &mut HashSet::new());
        if is_sidecar(container.value) {
            probes::check(&container, grace_period);
        } else {
            container.forbid_fields(
                &["lifecycle", "livenessProbe", "readinessProbe", "startupProbe"],
                "may not be set for init containers without restartPolicy=Always",
            );
        }
    }

    if let Some(list) = spec.find("ephemeralContainers") {
        let targets = all_containers(pod.spec).map(|container| container["name"].text()).collect();
        for container in list.items() {
            common(&container, pod);
            container.get("name").distinct(&mut names);
            ephemeral(&container, &targets);
        }
    }
}

fn common(container: &FieldPath<'_>, pod: &Surroundings<'_>) {
    container.get("name").require().dns_label();
    container.get("image").require();
    container.get("terminationMessagePolicy").one_of(&["File", "FallbackToLogsOnError"]);
    container.get("restartPolicy").one_of_if_present(&["Always", "Never", "OnFailure"]);
    ports(&container.get("ports"));
    environment::variables(&container.get("env"));
    environment::sources(&container.get("envFrom"));
    mounts::check(container, &pod.volumes);
    container.get("imagePullPolicy").one_of(&["Always", "IfNotPresent", "Never"]);
    resources::of_container(&container.get("resources"), &pod.claims);
    resize_policies(&container.get("resizePolicy"), pod.spec["restartPolicy"] == "Never");
    security_context::of_container(container, pod.spec["hostUsers"] != false);
}

fn ephemeral(container: &FieldPath<'_>, targets: &HashSet<&str>) {
    const RULE: &str = "cannot be set for an Ephemeral Container";
    let target = container.find("targetContainerName");
    if let Some(target) = target.filter(|target| !targets.contains(target.text())) {
        target.not_found();
    }
    container.forbid_fields(&["ports"], RULE);
    let resources = container.get("resources");
    resources.forbid_if(resources.entries().next().is_some(), RULE);
    let others = [
        "resizePolicy",
        "restartPolicy",
        "restartPolicyRules",
        "livenessProbe",
        "readinessProbe",
        "startupProbe",
        "lifecycle",
    ];
    container.forbid_fields(&others, RULE);
    for mount in container.get("volumeMounts").items() {
        mount.forbid_fields(&["subPath", "subPathExpr"], RULE);
    }
}

fn ports(ports: &FieldPath<'_>) {
    let mut names = HashSet::new();
    for port in ports.items() {
        let name = port.get("name");
        if name.passes(|| name.conforms_if_set(format::port_name)) {
            name.unique(&mut names);
        }
        match port.get("containerPort") {
            number if number.int() == 0 => number.missing(""),
            number => number.port(),
        }
        port.get("hostPort").port();
        port.get("protocol").one_of(&["SCTP", "TCP", "UDP"]);
    }
}

fn host_ports(container: &FieldPath<'_>, taken: &mut HashSet<String>) {
    for port in container.get("ports").items() {
        let Some(number) = port.find("hostPort") else { continue };
        let [protocol, address] = ["protocol", "hostIP"].map(|field| port.value[field].text());
        let place = format!("{protocol}/{address}/{}", number.int());
        if let Some(place) = taken.replace(place) {
            number.duplicate_showing(Quoted(&place));
        }
    }
}

fn resize_policies(policies: &FieldPath<'_>, is_never_restarted: bool) {
    let mut names = HashSet::new();
    for policy in policies.items() {
        let (name, restart) = (&policy.value["resourceName"], &policy.value["restartPolicy"]);
        policy.with_value(name).distinct(&mut names);
        policies.with_value(name).require_one_of(&["cpu", "memory"]);
        let restart = policies.with_value(restart);
        restart.require_one_of(&["NotRequired", "RestartContainer"]);
        restart.invalid_if(
            is_never_restarted && restart.text() != "NotRequired",
            "must be 'NotRequired' when `restartPolicy` is 'Never'",
        );
    }
}
