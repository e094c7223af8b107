//! What one side looks like after a step, free of random names, hashes and times.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::api::{Fields, Kind};

/// Objects by kind and by a name that means the same on both sides.
#[derive(Clone, Default)]
pub(super) struct State {
    pub(super) objects: BTreeMap<(Kind, String), Object>,
}

#[derive(Clone, Default)]
pub(super) struct Object {
    /// What this side calls it. Never compared.
    pub(super) real_name: String,
    pub(super) body: Value,
    /// The reasons of its events, or `None` once stock's spam filter may have dropped some.
    pub(super) reasons: Option<Vec<String>>,
}

/// What the story, as the kubelet, last said of a pod.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Health {
    Pending,
    Unready,
    /// Ready, but not yet for `minReadySeconds`.
    JustReady,
    Available,
    Failed,
    Succeeded,
}

impl Health {
    const ALL: [Self; 6] = [
        Self::Pending,
        Self::Unready,
        Self::JustReady,
        Self::Available,
        Self::Failed,
        Self::Succeeded,
    ];

    pub(super) fn name(self) -> String {
        format!("{self:?}")
    }

    pub(super) fn is_ready(self) -> bool {
        matches!(self, Self::JustReady | Self::Available)
    }

    /// `waits` is whether the pod's workload has a `minReadySeconds`.
    pub(super) fn is_available(self, waits: bool) -> bool {
        self == Self::Available || self == Self::JustReady && !waits
    }

    pub(super) fn has_ended(self) -> bool {
        matches!(self, Self::Failed | Self::Succeeded)
    }
}

/// The facts about a pod that stories and predicates use.
pub(super) struct Pod<'a> {
    pub(super) key: &'a str,
    pub(super) template: &'a str,
    pub(super) health: Health,
    /// The node that it is on or, for a daemon pod, is meant for.
    pub(super) node: &'a str,
    pub(super) bound: bool,
    pub(super) owned: bool,
    pub(super) terminating: bool,
}

impl Pod<'_> {
    /// Whether it counts towards its owner's replicas.
    pub(super) fn is_active(&self) -> bool {
        self.owned && !self.terminating && !self.health.has_ended()
    }
}

impl State {
    pub(super) fn of_kind(&self, kind: Kind) -> impl Iterator<Item = (&str, &Value)> {
        let objects = self.objects.iter().filter(move |(key, _)| key.0 == kind);
        objects.map(|((_, key), object)| (key.as_str(), &object.body))
    }

    /// The object that the story is about; its kind sorts before those of all it owns.
    pub(super) fn workload(&self) -> &Value {
        let first = self.objects.values().next();
        first.map_or(&Value::Null, |object| &object.body)
    }

    pub(super) fn is_about(&self, kind: Kind) -> bool {
        self.objects.keys().next().is_some_and(|key| key.0 == kind)
    }

    pub(super) fn current_template(&self) -> &str {
        template_of(self.workload())
    }

    pub(super) fn replica_sets(&self) -> impl Iterator<Item = &Value> {
        self.of_kind(Kind::ReplicaSet).map(|(_, set)| set)
    }

    pub(super) fn pods(&self) -> impl Iterator<Item = Pod<'_>> {
        self.of_kind(Kind::Pod).map(|(key, pod)| Pod {
            key,
            template: template_of(pod),
            health: Health::ALL
                .into_iter()
                .find(|health| health.name() == pod.text("/status/message"))
                .unwrap_or(Health::Pending),
            node: node_of(pod),
            bound: !pod.text("/spec/nodeName").is_empty(),
            owned: !pod.items("/metadata/ownerReferences").is_empty(),
            terminating: !pod.text("/metadata/deletionTimestamp").is_empty(),
        })
    }
}

/// Names the template of a pod, or of anything that holds one, by its image's tag.
pub(super) fn template_of(object: &Value) -> &str {
    let holder = object.get("data").unwrap_or(object);
    let pod = holder.pointer("/spec/template").unwrap_or(holder);
    let image = pod.text("/spec/containers/0/image");
    image.rsplit_once(':').map_or(image, |(_, tag)| tag)
}

/// The template that the name of a ReplicaSet or a ControllerRevision stands for, as in `app-<v1>`.
pub(super) fn template_named(key: &str) -> &str {
    key.split(['<', '>']).nth(1).unwrap_or(key)
}

pub(super) fn node_of(pod: &Value) -> &str {
    match pod.text("/spec/nodeName") {
        "" => pod.text(
            "/spec/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution\
             /nodeSelectorTerms/0/matchFields/0/values/0",
        ),
        node => node,
    }
}

pub(super) fn size_of(set: &Value) -> i64 {
    set.number("/spec/replicas")
}

#[cfg(test)]
impl State {
    pub(super) fn with(mut self, kind: Kind, key: &str, body: Value) -> Self {
        let object = Object { real_name: key.to_owned(), body, reasons: Some(Vec::new()) };
        self.objects.insert((kind, key.to_owned()), object);
        self
    }
}
