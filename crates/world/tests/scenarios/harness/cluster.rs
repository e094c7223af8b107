//! What a story does. Unless it says otherwise, each action lets the cluster settle.

use std::time::Duration;

use rollcall_api::{Patch, Subresource, WriteOptions};
use rollcall_engine::Permission;
use rollcall_fixtures::containers;
use rollcall_objects::status::StatusError;
use rollcall_objects::{Action, DeleteOptions, Key, Kind, PropagationPolicy, Request, Time};
use rollcall_support::{SupportConfig, annotations, simulated_node};
use rollcall_workloads::Settings;
use rollcall_world::{Fault, RecordedRequest, World, WorldConfig};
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
    pub(crate) exchanges: Vec<RecordedRequest>,
    rules: Vec<Rule>,
    is_hurried: bool,
}

impl Cluster {
    /// Nodes are named `node-0`, `node-1`...
    pub(crate) fn with_nodes(count: usize) -> Self {
        Self::with_settings(count, Settings::default())
    }

    pub(crate) fn with_settings(count: usize, settings: Settings) -> Self {
        let support_config =
            SupportConfig { broken_images: vec![BROKEN_IMAGE.into()], ..Default::default() };
        let mut world =
            World::new(WorldConfig { support_config, settings, ..WorldConfig::default() }).unwrap();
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
        self.create(Manifest { json: simulated_node(name, index, self.world.now()) });
    }

    pub(crate) fn create(&mut self, Manifest { json }: Manifest) {
        let [api_version, name] = ["apiVersion", "kind"].map(|field| json[field].as_str().unwrap());
        let custom = || Kind::new(api_version, name, &format!("{name}s").to_lowercase(), true);
        let kind = Kind::built_in(api_version, name).unwrap_or_else(custom);
        let key = Key::new(json["metadata"]["namespace"].as_str().unwrap_or(""), json.name());
        self.send(Request { kind, key, action: Action::Create(json.to_string()) });
    }

    pub(crate) fn patch(&mut self, kind: Kind, name: &str, patch: Value) {
        self.act(kind, name, Action::Patch(patch.to_string()));
    }

    /// Merges a manifest into the workload of its name.
    pub(crate) fn update(&mut self, manifest: Manifest) {
        self.patch(self.kind_of(manifest.name()), manifest.name(), manifest.json.clone());
    }

    pub(crate) fn patch_status(&mut self, kind: Kind, name: &str, status: Value) {
        self.act(kind, name, Action::PatchStatus(json!({"status": status}).to_string()));
    }

    pub(crate) fn delete(&mut self, kind: Kind, name: &str, propagation: PropagationPolicy) {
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
        self.edit(name, json!({"template": {"spec": containers(image)}}));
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
            let engine = self.world.engine();
            let is_declared = engine.permissions().contains(&needed)
                || *kind == Kind::ANY && engine.optional_permissions().contains(&needed);
            assert!(is_declared, "undeclared: {needed}");
            self.exchanges.push(exchange);
        }
        if self.world.api().version() != version {
            self.rules.iter().for_each(|rule| rule(self));
        }
        has_stepped
    }

    /// From now on the server refuses these requests of the controllers, and no others.
    pub(crate) fn refuse(&mut self, code: u16, chosen: impl Fn(&Request) -> bool + Send + 'static) {
        let refusal = Fault::Refuse(StatusError::new(code, "", "denied by a webhook"));
        self.world.set_faults(move |request| chosen(request).then(|| refusal.clone()));
    }

    /// From now on a webhook edits each object of this kind that is written, and no others.
    pub(crate) fn mutate(
        &mut self,
        chosen: Kind,
        mut edit: impl FnMut(&mut Value) + Send + 'static,
    ) {
        self.world.set_hook(Some(Box::new(move |kind, object| {
            if kind == chosen {
                edit(object);
            }
            Ok(())
        })));
    }

    /// Has what is made from now on keep `managedFields`, which the in-memory API spares itself
    /// unless the creator has a name.
    pub(crate) fn track_writers(&mut self) {
        self.world.set_hook(Some(Box::new(|kind, object| {
            if object["metadata"]["managedFields"].is_null() {
                object["metadata"]["managedFields"] = json!([{
                    "manager": "rollcall", "operation": "Update", "apiVersion": kind.api_version(),
                    "fieldsType": "FieldsV1", "fieldsV1": {"f:metadata": {"f:labels": {}}},
                }]);
            }
            Ok(())
        })));
    }

    /// Applies a merge patch as a client of this name, which `managedFields` then show.
    pub(crate) fn patch_as(&mut self, manager: &str, kind: Kind, name: &str, patch: Value) {
        let part = if patch["status"].is_null() { Subresource::None } else { Subresource::Status };
        let patched = self.world.act(|api, now| {
            let options = WriteOptions { field_manager: Some(manager), ..WriteOptions::default() };
            api.patch(kind, &key(kind, name), part, &Patch::Merge(patch), options, now)
        });
        patched.unwrap();
        if !self.is_hurried {
            self.settle();
        }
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
