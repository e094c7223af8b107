//! The changes on which a forecast is held to what a real cluster then does.

use serde_json::{Value, json};

use crate::cluster::BROKEN_IMAGE;

const HOSTNAME: &str = "kubernetes.io/hostname";
const ZONE: &str = "topology.kubernetes.io/zone";
const BUDGET: &str = "set maxUnavailable to 1";
const ONE_NODE: &str = "add 1 node";
const MORE_CPU: &str = "raise requests.cpu to 1500m";

/// A workload named `app` on nodes of its own, and a change to it.
#[derive(Clone)]
pub(super) struct Case {
    pub(super) name: &'static str,
    pub(super) nodes: u32,
    /// Of each node.
    pub(super) cpu: &'static str,
    /// What else is there from the start.
    pub(super) others: Vec<Value>,
    pub(super) workload: Value,
    /// Merge patches of the workload: one that is left to stall first, if any, and the change.
    pub(super) prelude: Option<Value>,
    pub(super) change: Value,
    /// The reason why it should stall.
    pub(super) stalls: Option<&'static str>,
    /// The first words of each fix that `plan` must prove. With none, an undo must end the stall.
    pub(super) fixes: &'static [&'static str],
    /// Whether stock may delete an old pod before it creates a new one, and so stay below the peak.
    pub(super) races: bool,
}

pub(super) fn all() -> Vec<Case> {
    let apart = |key| {
        pod(
            json!({"affinity": {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [
                {"topologyKey": key, "labelSelector": {"matchLabels": {"app": "app"}}},
            ]}}}),
        )
    };
    let spread = pod(json!({"topologySpreadConstraints": [{
        "maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": {"matchLabels": {"app": "app"}},
    }]}));
    let cpu = |amount: &str| json!({"resources": {"requests": {"cpu": amount}}});
    let port = || json!({"ports": [{"containerPort": 80, "hostPort": 8080}]});
    let quota = |hard: Value| object("v1", "ResourceQuota", "team", json!({"hard": hard}));
    let limits = |rule: Value| object("v1", "LimitRange", "limits", json!({"limits": [rule]}));
    let recreate = || json!({"strategy": {"type": "Recreate"}});
    let neighbour = {
        let mut it = deployment("", 3).container(cpu("1")).workload;
        it["metadata"]["name"] = json!("neighbour");
        it["spec"]["selector"]["matchLabels"]["app"] = json!("neighbour");
        it["spec"]["template"]["metadata"]["labels"]["app"] = json!("neighbour");
        it
    };
    vec![
        deployment("one_replica", 1),
        deployment("three_replicas", 3),
        deployment("ten_replicas", 10).racing(),
        deployment("no_surge", 4).budget(0, 1),
        deployment("all_at_once", 4).budget("100%", 0),
        deployment("recreate", 3).spec(recreate()),
        deployment("min_ready_seconds", 2).spec(json!({"minReadySeconds": 3})),
        deployment("scale_up", 2).only(json!({"replicas": 5})),
        deployment("scale_down", 5).only(json!({"replicas": 2})),
        deployment("nothing_changes", 3).only(json!({"revisionHistoryLimit": 5})),
        deployment("anti_affinity_with_a_spare_node", 3).nodes(4).spec(apart(HOSTNAME)),
        deployment("anti_affinity_with_a_budget", 3).spec(apart(HOSTNAME)).budget(0, 1),
        deployment("quota_with_room_for_the_surge", 3).beside(quota(json!({"pods": "5"}))),
        deployment("full_quota_with_a_budget", 2).budget(0, 1).beside(quota(json!({"pods": "2"}))),
        deployment("full_nodes_with_recreate", 3).cpu("1").container(cpu("700m")).spec(recreate()),
        deployment("spread_over_zones", 3).spec(spread.clone()),
        deployment("a_good_release_after_a_bad_one", 3).after_a_broken_release(),
        daemon_set("daemons"),
        daemon_set("daemons_two_at_a_time").nodes(4).budget(0, 2),
        daemon_set("daemons_with_surge").budget(1, 0),
        deployment("anti_affinity", 3)
            .spec(apart(HOSTNAME))
            .stalls("Unschedulable")
            .fixed_by(&[BUDGET, ONE_NODE]),
        deployment("anti_affinity_by_zone", 3)
            .nodes(6)
            .spec(apart(ZONE))
            .stalls("Unschedulable")
            .fixed_by(&[BUDGET]),
        deployment("more_replicas_than_nodes", 3)
            .spec(apart(HOSTNAME))
            .only(json!({"replicas": 5}))
            .stalls("Unschedulable")
            .fixed_by(&["add 2 nodes"]),
        deployment("host_port", 3)
            .container(port())
            .stalls("Unschedulable")
            .fixed_by(&[BUDGET, ONE_NODE]),
        deployment("full_nodes", 3)
            .cpu("1")
            .container(cpu("700m"))
            .stalls("Unschedulable")
            .fixed_by(&[BUDGET, ONE_NODE]),
        deployment("nodes_filled_by_a_neighbour", 3)
            .cpu("2")
            .container(cpu("700m"))
            .beside(neighbour)
            .stalls("Unschedulable")
            .fixed_by(&[BUDGET, ONE_NODE]),
        deployment("a_request_beyond_any_node", 4)
            .changing_container(cpu("64"))
            .racing()
            .stalls("Unschedulable"),
        deployment("a_selector_of_no_node", 2)
            .changing(pod(json!({"nodeSelector": {"disk": "fast"}})))
            .stalls("Unschedulable"),
        deployment("spread_with_a_full_zone", 2)
            .nodes(2)
            .cpu("1")
            .container(cpu("600m"))
            .spec(spread)
            .stalls("Unschedulable")
            .fixed_by(&[BUDGET, ONE_NODE]),
        deployment("pod_quota", 3)
            .beside(quota(json!({"pods": "3"})))
            .stalls("Quota")
            .fixed_by(&[BUDGET, "raise pods to 4"]),
        deployment("cpu_quota", 2)
            .container(cpu("500m"))
            .beside(quota(json!({"requests.cpu": "1200m"})))
            .stalls("Quota")
            .fixed_by(&[BUDGET, MORE_CPU]),
        deployment("scaling_past_a_quota", 2)
            .beside(quota(json!({"pods": "4"})))
            .only(json!({"replicas": 6}))
            .stalls("Quota")
            .fixed_by(&["raise pods to 6", "set replicas to 4"]),
        deployment("quota_on_default_requests", 2)
            .beside(limits(json!({"type": "Container", "defaultRequest": {"cpu": "500m"}})))
            .beside(quota(json!({"requests.cpu": "1"})))
            .stalls("Quota")
            .fixed_by(&[BUDGET, MORE_CPU]),
        deployment("beyond_a_limit_range", 2)
            .beside(limits(json!({"type": "Container", "max": {"cpu": "1"}})))
            .changing_container(json!({"resources": {"limits": {"cpu": "2"}}}))
            .stalls("Refused"),
        deployment("broken_image", 10)
            .changing_container(json!({"image": BROKEN_IMAGE}))
            .stalls("ImagePull"),
        deployment("broken_image_with_recreate", 3)
            .spec(recreate())
            .changing_container(json!({"image": BROKEN_IMAGE}))
            .stalls("ImagePull"),
        deployment("paused", 3)
            .changing(json!({"paused": true}))
            .stalls("Paused")
            .fixed_by(&["resume it"]),
        daemon_set("daemons_with_a_broken_image")
            .changing_container(json!({"image": BROKEN_IMAGE}))
            .stalls("ImagePull"),
        daemon_set("daemons_that_surge_onto_their_port")
            .budget(1, 0)
            .container(port())
            .stalls("Unschedulable")
            .fixed_by(&["set maxSurge to 0 and maxUnavailable to 1"]),
        daemon_set("daemons_on_delete")
            .spec(json!({"updateStrategy": {"type": "OnDelete"}}))
            .stalls("OnDelete")
            .fixed_by(&["use the RollingUpdate strategy"]),
    ]
}

fn object(api_version: &str, kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, "spec": spec})
}

fn pod(spec: Value) -> Value {
    json!({"template": {"spec": spec}})
}

fn daemon_set(name: &'static str) -> Case {
    let template = json!({
        "metadata": {"labels": {"app": "app"}, "annotations": {"rollcall/start-seconds": "3", "rollcall/stop-seconds": "2"}},
        "spec": {"containers": [{"name": "main", "image": "app:1"}]},
    });
    let spec = json!({"selector": {"matchLabels": {"app": "app"}}, "template": template});
    Case {
        name,
        nodes: 3,
        cpu: "32",
        others: Vec::new(),
        workload: object("apps/v1", "DaemonSet", "app", spec),
        prelude: None,
        change: json!({"spec": {"template": {"metadata": {"annotations": {"release": "2"}}}}}),
        stalls: None,
        fixes: &[],
        races: false,
    }
}

fn deployment(name: &'static str, replicas: u32) -> Case {
    let mut case = daemon_set(name).spec(json!({"replicas": replicas}));
    case.workload["kind"] = json!("Deployment");
    case
}

impl Case {
    fn nodes(self, nodes: u32) -> Self {
        Self { nodes, ..self }
    }

    fn cpu(self, cpu: &'static str) -> Self {
        Self { cpu, ..self }
    }

    fn racing(self) -> Self {
        Self { races: true, ..self }
    }

    fn stalls(self, reason: &'static str) -> Self {
        Self { stalls: Some(reason), ..self }
    }

    fn fixed_by(self, fixes: &'static [&'static str]) -> Self {
        Self { fixes, ..self }
    }

    fn beside(mut self, other: Value) -> Self {
        self.others.push(other);
        self
    }

    fn spec(mut self, patch: Value) -> Self {
        json_patch::merge(&mut self.workload["spec"], &patch);
        self
    }

    fn container(mut self, patch: Value) -> Self {
        json_patch::merge(&mut self.workload["spec"]["template"]["spec"]["containers"][0], &patch);
        self
    }

    fn budget(self, surge: impl Into<Value>, unavailable: u32) -> Self {
        let field =
            if self.workload["kind"] == "DaemonSet" { "updateStrategy" } else { "strategy" };
        self.spec(json!({field: {"rollingUpdate": {"maxSurge": surge.into(), "maxUnavailable": unavailable}}}))
    }

    /// In place of a new template.
    fn only(self, spec: Value) -> Self {
        Self { change: json!({"spec": spec}), ..self }
    }

    fn changing(mut self, spec: Value) -> Self {
        json_patch::merge(&mut self.change["spec"], &spec);
        self
    }

    fn changing_container(self, patch: Value) -> Self {
        let containers =
            self.clone().container(patch).workload["spec"]["template"]["spec"]["containers"].take();
        self.changing(pod(json!({"containers": containers})))
    }

    fn after_a_broken_release(self) -> Self {
        Self {
            prelude: Some(self.clone().changing_container(json!({"image": BROKEN_IMAGE})).change),
            ..self
        }
    }
}
