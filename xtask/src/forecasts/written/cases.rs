//! The changes on which a forecast is held to what a real cluster then does.

use rollcall_fixtures::{self as fixtures, Manifest, object, with};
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
    pub(super) others: Vec<Manifest>,
    pub(super) workload: Manifest,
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
    let spread = pod(json!({"topologySpreadConstraints": [{
        "maxSkew": 1, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule", "labelSelector": {"matchLabels": {"app": "app"}},
    }]}));
    let cpu = |amount: &str| json!({"resources": {"requests": {"cpu": amount}}});
    let port = || json!({"ports": [{"containerPort": 80, "hostPort": 8080}]});
    let quota = |hard: Value| fixtures::quota("team", hard);
    let limits = |rule: Value| object("v1", "LimitRange", "limits").spec(json!({"limits": [rule]}));
    let recreate = || json!({"strategy": {"type": "Recreate"}});
    let neighbour = slow(fixtures::deployment("neighbour")).replicas(3).container(cpu("1"));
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
        deployment("anti_affinity_with_a_spare_node", 3).nodes(4).apart(HOSTNAME),
        deployment("anti_affinity_with_a_budget", 3).apart(HOSTNAME).budget(0, 1),
        deployment("quota_with_room_for_the_surge", 3).beside(quota(json!({"pods": "5"}))),
        deployment("full_quota_with_a_budget", 2).budget(0, 1).beside(quota(json!({"pods": "2"}))),
        deployment("full_nodes_with_recreate", 3).cpu("1").container(cpu("700m")).spec(recreate()),
        deployment("spread_over_zones", 3).spec(spread.clone()),
        deployment("a_good_release_after_a_bad_one", 3).after_a_broken_release(),
        daemon_set("daemons"),
        daemon_set("daemons_two_at_a_time").nodes(4).budget(0, 2),
        daemon_set("daemons_with_surge").budget(1, 0),
        deployment("anti_affinity", 3)
            .apart(HOSTNAME)
            .stalls("Unschedulable")
            .fixed_by(&[ONE_NODE, BUDGET]),
        deployment("anti_affinity_by_zone", 3)
            .nodes(6)
            .apart(ZONE)
            .stalls("Unschedulable")
            .fixed_by(&[BUDGET]),
        deployment("more_replicas_than_nodes", 3)
            .apart(HOSTNAME)
            .only(json!({"replicas": 5}))
            .stalls("Unschedulable")
            .fixed_by(&["add 2 nodes", "set replicas to 3"]),
        deployment("host_port", 3)
            .container(port())
            .stalls("Unschedulable")
            .fixed_by(&[ONE_NODE, BUDGET]),
        deployment("full_nodes", 3)
            .cpu("1")
            .container(cpu("700m"))
            .stalls("Unschedulable")
            .fixed_by(&[ONE_NODE, BUDGET]),
        deployment("nodes_filled_by_a_neighbour", 3)
            .cpu("2")
            .container(cpu("700m"))
            .beside(neighbour)
            .stalls("Unschedulable")
            .fixed_by(&[ONE_NODE, BUDGET]),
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
            .fixed_by(&[ONE_NODE, BUDGET]),
        deployment("pod_quota", 3)
            .beside(quota(json!({"pods": "3"})))
            .stalls("Quota")
            .fixed_by(&["raise pods to 4", BUDGET]),
        deployment("cpu_quota", 2)
            .container(cpu("500m"))
            .beside(quota(json!({"requests.cpu": "1200m"})))
            .stalls("Quota")
            .fixed_by(&[MORE_CPU, BUDGET]),
        deployment("scaling_past_a_quota", 2)
            .beside(quota(json!({"pods": "4"})))
            .only(json!({"replicas": 6}))
            .stalls("Quota")
            .fixed_by(&["raise pods to 6", "set replicas to 4"]),
        deployment("quota_on_default_requests", 2)
            .beside(limits(json!({"type": "Container", "defaultRequest": {"cpu": "500m"}})))
            .beside(quota(json!({"requests.cpu": "1"})))
            .stalls("Quota")
            .fixed_by(&[MORE_CPU, BUDGET]),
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

fn pod(spec: Value) -> Value {
    json!({"template": {"spec": spec}})
}

fn slow(workload: Manifest) -> Manifest {
    workload
        .pod_annotation("rollcall/start-seconds", "3")
        .pod_annotation("rollcall/stop-seconds", "2")
}

fn daemon_set(name: &'static str) -> Case {
    Case {
        name,
        nodes: 3,
        cpu: "32",
        others: Vec::new(),
        workload: slow(fixtures::daemon_set("app")),
        prelude: None,
        change: json!({"spec": {"template": {"metadata": {"annotations": {"release": "2"}}}}}),
        stalls: None,
        fixes: &[],
        races: false,
    }
}

fn deployment(name: &'static str, replicas: u32) -> Case {
    Case { workload: slow(fixtures::deployment("app")).replicas(replicas), ..daemon_set(name) }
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

    fn beside(mut self, other: Manifest) -> Self {
        self.others.push(other);
        self
    }

    fn spec(self, patch: Value) -> Self {
        Self { workload: self.workload.spec(patch), ..self }
    }

    fn container(self, patch: Value) -> Self {
        Self { workload: self.workload.container(patch), ..self }
    }

    fn apart(self, topology_key: &str) -> Self {
        Self { workload: self.workload.anti_affinity(topology_key, "app"), ..self }
    }

    fn budget(self, surge: impl Into<Value>, unavailable: u32) -> Self {
        Self { workload: self.workload.surge(surge).unavailable(unavailable), ..self }
    }

    /// In place of a new template.
    fn only(self, spec: Value) -> Self {
        Self { change: json!({"spec": spec}), ..self }
    }

    fn changing(self, spec: Value) -> Self {
        Self { change: with(self.change, json!({"spec": spec})), ..self }
    }

    fn changing_container(self, patch: Value) -> Self {
        let changed = self.workload.clone().container(patch);
        self.changing(pod(json!({"containers": changed["spec"]["template"]["spec"]["containers"]})))
    }

    fn after_a_broken_release(self) -> Self {
        Self {
            prelude: Some(self.clone().changing_container(json!({"image": BROKEN_IMAGE})).change),
            ..self
        }
    }
}
