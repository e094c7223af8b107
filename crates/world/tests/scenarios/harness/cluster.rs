//! What a story does. Unless it says otherwise, each action lets the cluster settle.

use std::time::Duration;

use rollcall_engine::Permission;
use rollcall_objects::{Action, DeleteOptions, Key, Kind, Propagation, Request, Time};
use rollcall_support::{Surroundings, annotations, simulated_node};
use rollcall_world::{Blueprint, Exchange, World};
use serde_json::{Value, json};

use super::{Manifest, Object};

pub(crate) const BROKEN_IMAGE: &str = "app:missing";

/// Longer than the engine holds back a status or an event.
const QUIET: Duration = Duration::from_millis(900);
const MOST_STEPS: usize = 100_000;

type Rule = Box<dyn Fn(&Cluster)>;

pub(crate) struct Cluster {
    pub(crate) world: World,
    /// The controllers' requests since the last [`Cluster::forget_requests`].
    pub(crate) exchanges: Vec<Exchange>,
    rules: Vec<Rule>,
    is_hurried: bool,
}

impl Cluster {
    /// Nodes are named `node-0`, `node-1`...
    pub(crate) fn with_nodes(count: usize) -> Self {
        let surroundings =
            Surroundings { broken_images: vec![BROKEN_IMAGE.into()], ..Default::default() };
        let mut world = World::new(Blueprint { surroundings, ..Blueprint::default() }).unwrap();
        world.take_exchanges();
        let mut cluster =
            Self { world, exchanges: Vec::new(), rules: Vec::new(), is_hurried: false };
        (0..count).for_each(|number| cluster.add_node(&format!("node-{number}")));
        cluster
    }

    /// Three nodes, and this workload.
    pub(crate) fn running(manifest: Manifest) -> Self {
        let mut cluster = Self::with_nodes(3);
        cluster.create(manifest);
        cluster
    }

    /// From now on, checks a rule after every request.
    pub(crate) fn always(&mut self, rule: impl Fn(&Self) + 'static) {
        self.rules.push(Box::new(rule));
    }

    /// Acts without giving the controllers a turn in between or afterwards.
    pub(crate) fn at_once(&mut self, actions: impl FnOnce(&mut Self)) {
        self.is_hurried = true;
        actions(self);
        self.is_hurried = false;
    }

    pub(crate) fn add_node(&mut self, name: &str) {
        let index = self.list(Kind::NODE).len().try_into().unwrap();
        self.create(Manifest {
            kind: Kind::NODE,
            json: simulated_node(name, index, self.world.now()),
        });
    }

    pub(crate) fn create(&mut self, Manifest { kind, json }: Manifest) {
        let key = Key::new(json["metadata"]["namespace"].as_str().unwrap_or(""), json.name());
        self.send(Request { kind, key, action: Action::Create(json.to_string()) });
    }

    pub(crate) fn patch(&mut self, kind: Kind, name: &str, patch: Value) {
        self.act(kind, name, Action::Patch(patch.to_string()));
    }

    pub(crate) fn patch_status(&mut self, kind: Kind, name: &str, status: Value) {
        self.act(kind, name, Action::PatchStatus(json!({"status": status}).to_string()));
    }

    pub(crate) fn delete(&mut self, kind: Kind, name: &str, propagation: Propagation) {
        let options = DeleteOptions { propagation_policy: Some(propagation), ..Default::default() };
        self.act(kind, name, Action::Delete(options));
    }

    /// Patches the spec of the workload of that name.
    pub(crate) fn edit(&mut self, name: &str, spec: Value) {
        self.patch(self.kind_of(name), name, json!({"spec": spec}));
    }

    pub(crate) fn scale(&mut self, name: &str, replicas: u64) {
        self.edit(name, json!({"replicas": replicas}));
    }

    pub(crate) fn set_image(&mut self, name: &str, image: &str) {
        let containers = json!([{"name": "main", "image": image}]);
        self.edit(name, json!({"template": {"spec": {"containers": containers}}}));
    }

    pub(crate) fn annotate(&mut self, kind: Kind, name: &str, annotation: &str, value: &str) {
        self.patch(kind, name, json!({"metadata": {"annotations": {annotation: value}}}));
    }

    pub(crate) fn taint(&mut self, node: &str, key: &str, effect: &str) {
        self.patch(Kind::NODE, node, json!({"spec": {"taints": [{"key": key, "effect": effect}]}}));
    }

    /// Has the pods that are there now turn ready or unready, all in the same instant.
    pub(crate) fn set_ready(&mut self, is_ready: bool, chosen: impl Fn(&Value) -> bool) {
        self.at_once(|cluster| {
            for pod in cluster.pods().iter().filter(|pod| chosen(pod)) {
                cluster.annotate(Kind::POD, pod.name(), annotations::READY, &is_ready.to_string());
            }
        });
        self.settle();
    }

    /// Runs until nothing has happened for a moment.
    pub(crate) fn settle(&mut self) {
        let mut steps = 0..MOST_STEPS;
        while self.step(self.world.now() + QUIET) {
            assert!(steps.next().is_some(), "the cluster never settles");
        }
    }

    pub(crate) fn run_for(&mut self, seconds: u32) {
        self.run_until(self.world.now().plus_seconds(seconds));
    }

    pub(crate) fn run_until(&mut self, end: Time) {
        let mut steps = 0..MOST_STEPS;
        while self.step(end) {
            assert!(steps.next().is_some(), "the cluster never settles");
        }
        self.world.skip_to(end);
    }

    /// Carries out one request, or moves the clock, and checks every rule.
    pub(crate) fn step(&mut self, limit: Time) -> bool {
        let version = self.world.api().version();
        let has_stepped = self.world.step(limit);
        for exchange in self.world.take_exchanges() {
            let Request { kind, action, .. } = &exchange.request;
            let needed =
                Permission { kind: *kind, subresource: action.subresource(), verb: action.verb() };
            assert!(self.world.engine().permissions().contains(&needed), "undeclared: {needed}");
            self.exchanges.push(exchange);
        }
        if self.world.api().version() != version {
            self.rules.iter().for_each(|rule| rule(self));
        }
        has_stepped
    }

    pub(crate) fn forget_requests(&mut self) {
        self.exchanges.clear();
    }

    fn act(&mut self, kind: Kind, name: &str, action: Action) {
        self.send(Request { kind, key: key(kind, name), action });
    }

    fn send(&mut self, request: Request) {
        self.world.request(&request).unwrap();
        if !self.is_hurried {
            self.settle();
        }
    }
}

pub(super) fn key(kind: Kind, name: &str) -> Key {
    Key::new(if kind.is_namespaced() { "default" } else { "" }, name)
}
