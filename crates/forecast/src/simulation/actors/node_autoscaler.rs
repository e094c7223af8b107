//! Adds a node like an existing one whenever a pod that has no node would fit on it.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use rollcall_api::{Api, WriteOptions};
use rollcall_objects::node::NodeInfo;
use rollcall_objects::pod::PodInfo;
use rollcall_objects::storage::{PersistentVolume, PersistentVolumeClaim, StorageClass};
use rollcall_objects::{Key, Kind, Text, Time, View};
use rollcall_scheduler::{Cache, PendingPod, PodVolumes, StorageLister, schedule};
use rollcall_world::World;

use super::views;
use crate::error::Error;
use crate::simulation::Scenario;
use crate::snapshot::{SnapshotNode, SnapshotPod};

/// From the request for a node until it is ready.
pub(crate) const JOIN_SECONDS: u32 = 60;
/// Cluster Autoscaler adds no node for a pod of a lower priority.
const LOWEST_PRIORITY: i32 = -10;

pub(in crate::simulation) struct NodeAutoscaler {
    most: usize,
    /// How many nodes an earlier run has added, whose names are taken.
    earlier: usize,
    pub(in crate::simulation) added: Vec<NewNode>,
    /// How many of those have joined.
    joined: usize,
    due: Option<Time>,
}

#[derive(Clone)]
pub(crate) struct NewNode {
    /// The node that it is like.
    pub(crate) model: Text,
    /// Without the room of the daemons that are not played.
    pub(crate) node: SnapshotNode,
}

impl NodeAutoscaler {
    pub(in crate::simulation) fn new(most: u32, earlier: usize) -> Self {
        Self {
            most: (most as usize).saturating_sub(earlier),
            earlier,
            added: Vec::new(),
            joined: 0,
            due: None,
        }
    }

    pub(in crate::simulation) fn has_room(&self) -> bool {
        self.added.len() < self.most
    }

    pub(in crate::simulation) fn due(&self) -> Option<Time> {
        self.due
    }

    /// Asks for the nodes that the pending pods need, and says whether there are any.
    pub(in crate::simulation) fn scan(
        &mut self,
        scenario: &Scenario,
        world: &World,
    ) -> Result<bool, Error> {
        let (api, mut cache) = (world.api(), Cache::clone(&scenario.foreign_pods));
        for node in views::<NodeInfo>(api, Kind::NODE)? {
            cache.set_node(&node.node.meta.key.name.clone(), Some(Arc::new(node)));
        }
        let (pods, storage) = (views::<PodInfo>(api, Kind::POD)?, Storage::of(api)?);
        for pod in pods.iter().filter(|pod| !pod.is_finished) {
            pod.node.iter().for_each(|node| cache.add_pod(&pod.meta, &pod.spec, node));
        }
        let (models, before, mut hopeless) = (models(scenario), self.added.len(), HashSet::new());
        let pending = pods.iter().filter(|pod| {
            pod.node.is_none() && !pod.meta.deleting && !scenario.rivals.contains(&pod.meta.key)
        });
        for PodInfo { meta, spec, .. } in pending.filter(|pod| pod.spec.priority >= LOWEST_PRIORITY)
        {
            let Ok(volumes) = PodVolumes::of(meta, spec, &&storage) else { continue };
            let pod = PendingPod { meta, spec, volumes, nominated_node: None };
            let mut place = schedule(&pod, &cache).ok();
            if place.is_none() && self.has_room() && !hopeless.contains(&spec) {
                place = self.add_node_for(&pod, &models, &mut cache);
                hopeless.extend(place.is_none().then_some(spec));
            }
            place.iter().for_each(|node| cache.add_pod(meta, spec, node));
        }
        let has_asked = self.added.len() > before;
        self.due = has_asked.then(|| world.now().plus_seconds(JOIN_SECONDS));
        Ok(has_asked)
    }

    fn add_node_for(
        &mut self,
        pod: &PendingPod<'_>,
        models: &[Model<'_>],
        cache: &mut Cache,
    ) -> Option<Text> {
        let name = Text::from(format!("new-node-{}", self.earlier + self.added.len() + 1));
        for Model { node: model, daemons } in models {
            let (mut node, mut full) = (model.copy_named(&name), model.copy_named(&name));
            if !pod.spec.constraints.selects(&node.info.node) {
                continue;
            }
            for (daemon, is_played) in daemons {
                full.subtract(&daemon.spec.resources);
                if !is_played {
                    node.subtract(&daemon.spec.resources);
                }
            }
            cache.set_node(&name, Some(Arc::new(full.info)));
            if let Ok(place) = schedule(pod, cache) {
                self.added.push(NewNode { model: model.name().clone(), node });
                return Some(place);
            }
        }
        cache.set_node(&name, None);
        None
    }

    pub(in crate::simulation) fn join(&mut self, world: &mut World) -> Result<(), Error> {
        for NewNode { node, .. } in self.added.iter().skip(self.joined) {
            world.act(|api, now| {
                api.create(Kind::NODE, "", node.object().value, WriteOptions::default(), now)
            })?;
        }
        (self.joined, self.due) = (self.added.len(), None);
        Ok(())
    }
}

struct Model<'a> {
    node: &'a SnapshotNode,
    /// A new node gets the same daemons. Those that are played come by themselves.
    daemons: Vec<(&'a SnapshotPod, bool)>,
}

/// The nodes that a new one may be like: first those that are drained, and so are being replaced,
/// and then those that have played pods.
fn models(scenario: &Scenario) -> Vec<Model<'_>> {
    let played: BTreeSet<_> = scenario.pods.iter().map(|pod| &pod.pod.meta.key).collect();
    let hosts: BTreeSet<_> = scenario.pods.iter().filter_map(|pod| pod.bound_node()).collect();
    let mut daemons = BTreeMap::<_, Vec<_>>::new();
    for pod in scenario.snapshot.pods.values().filter(|pod| pod.belongs_to_its_node()) {
        daemons
            .entry(pod.bound_node())
            .or_default()
            .push((&**pod, played.contains(&pod.pod.meta.key)));
    }
    let is_among = |names: &[Text], node: &SnapshotNode| names.binary_search(node.name()).is_ok();
    let nodes = scenario
        .nodes
        .iter()
        .filter(|node| !node.info.is_not_ready && !is_among(&scenario.lost, node));
    let mut models: Vec<_> = nodes
        .map(|node| Model { node, daemons: daemons.remove(&Some(node.name())).unwrap_or_default() })
        .collect();
    models.sort_by_key(|Model { node, .. }| {
        (!is_among(&scenario.drained, node), !hosts.contains(node.name()))
    });
    models
}

struct Storage {
    claims: BTreeMap<Key, PersistentVolumeClaim>,
    volumes: BTreeMap<Key, PersistentVolume>,
    classes: BTreeMap<Key, StorageClass>,
}

impl Storage {
    fn of(api: &Api) -> Result<Self, serde_json::Error> {
        fn by_key<V: View>(api: &Api, kind: Kind) -> Result<BTreeMap<Key, V>, serde_json::Error> {
            Ok(views::<V>(api, kind)?
                .into_iter()
                .map(|view| (view.meta().key.clone(), view))
                .collect())
        }
        Ok(Self {
            claims: by_key(api, Kind::PERSISTENT_VOLUME_CLAIM)?,
            volumes: by_key(api, Kind::PERSISTENT_VOLUME)?,
            classes: by_key(api, Kind::STORAGE_CLASS)?,
        })
    }
}

impl<'a> StorageLister<'a> for &'a Storage {
    fn claim(&self, key: &Key) -> Option<&'a PersistentVolumeClaim> {
        self.claims.get(key)
    }

    fn volume(&self, name: &Text) -> Option<&'a PersistentVolume> {
        self.volumes.get(&Key::cluster_scoped(name))
    }

    fn volumes_for(&self, _: &Key) -> impl Iterator<Item = &'a PersistentVolume> {
        self.volumes.values()
    }

    fn class(&self, name: &Text) -> Option<&'a StorageClass> {
        self.classes.get(&Key::cluster_scoped(name))
    }

    /// If the claim is in fact missing, the pod fits an existing node as well, and gets no new one.
    fn is_assumed(&self, _: &Key) -> bool {
        true
    }
}
