//! The part of a cluster that a change can touch.
//!
//! Other pods stand still. Nearly all of them only take room, so they are left out, and their
//! nodes and quotas are that much smaller. That is what makes a large cluster quick to play.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use rollcall_objects::policy::ResourceQuota;
use rollcall_objects::{Key, Kind, Quantity, ResourceList, Text, Time};
use rollcall_support::{SupportController, Surroundings};
use rollcall_workloads::WorkloadController;
use rollcall_world::{Blueprint, World};
use serde_json::{Value, json};

use super::check_size;
use super::habits::Habits;
use super::placement::{Reach, sites};
use crate::change::Object;
use crate::survey::{Breed, Lineage, Resident, Site, Workload};
use crate::{Error, Name, Options, Snapshot};

pub(crate) struct Scene {
    pub(crate) now: Time,
    /// Of each workload of the change, with its new spec.
    pub(crate) lineages: BTreeMap<Name, Lineage>,
    /// Their pods, and those that bear on where theirs can go.
    pub(crate) pods: Vec<Arc<Resident>>,
    /// The nodes, whole.
    pub(crate) sites: Vec<Arc<Site>>,
    pub(crate) habits: Arc<Habits>,
    /// The longest that a pod can go without changing, and yet be on its way.
    pub(super) slowest: Duration,
    objects: Vec<Object>,
    foreign_usage: BTreeMap<Key, ResourceList>,
    seed: u64,
}

impl Scene {
    pub(crate) fn new(
        snapshot: &Snapshot,
        wanted: &[Object],
        options: &Options,
    ) -> Result<Self, Error> {
        let workloads = wanted.iter().filter_map(Object::workload).map(|it| it.map(Arc::new));
        let workloads = workloads.collect::<Result<Vec<_>, _>>()?;
        check_size(&workloads)?;
        let lineage = |it: &Arc<Workload>| (it.name.clone(), Lineage::of(it, snapshot));
        let lineages: BTreeMap<_, _> = workloads.iter().map(lineage).collect();
        let sites = sites(snapshot, &workloads, options)?;
        let habits = Habits::new(snapshot, &lineages, options);

        let own: BTreeSet<_> = lineages
            .values()
            .flat_map(|it| snapshot.pods_of(it))
            .map(|(it, _)| &it.pod.meta.key)
            .collect();
        let reach = Reach::of(&lineages);
        let (mut pods, mut bystanders) = (Vec::new(), Vec::new());
        for (key, it) in &snapshot.pods {
            if own.contains(key)
                || it.host().is_some() && !it.pod.meta.deleting && reach.includes(it)
            {
                pods.push(Arc::clone(it));
            } else if !it.pod.is_finished() && !it.pod.meta.deleting {
                bystanders.push(&**it);
            }
        }

        let mut scene = Self {
            now: snapshot.now,
            slowest: habits.slowest(&lineages),
            objects: shrunk(&sites, &bystanders),
            habits: Arc::new(habits),
            foreign_usage: BTreeMap::new(),
            // UIDs must differ from those of an earlier scene whose outcome this snapshot holds.
            seed: ((snapshot.workloads.len() + snapshot.pods.len()) as u64) << 32,
            lineages,
            pods,
            sites,
        };
        scene.take_objects(snapshot, wanted)?;
        scene.charge_quotas(wanted, &bystanders)?;
        Ok(scene)
    }

    pub(super) fn size(&self) -> usize {
        self.objects.len()
    }

    /// An object as it is before the change.
    pub(crate) fn object(&self, name: &Name) -> Option<&Object> {
        self.objects.iter().find(|it| it.name == *name)
    }

    pub(super) fn world(&self, tie_break: u64) -> Result<World, Error> {
        let mut world = World::new(Blueprint {
            seed: self.seed + tie_break,
            beginning: self.now,
            workloads: Breed::PLAYED.into(),
            settings: super::settings(),
            is_in_order: true,
            support: vec![
                SupportController::ResourceQuota,
                SupportController::Scheduler,
                SupportController::Kubelet,
            ],
            surroundings: Surroundings {
                kinds: Breed::PLAYED.map(WorkloadController::kind).into(),
                broken_images: self.habits.broken_images.clone(),
                foreign_usage: self.foreign_usage.clone(),
                tie_break,
                ..Surroundings::default()
            },
            ..Blueprint::default()
        })?;
        for Object { name, value } in &self.objects {
            let restored =
                world.act(|api, _| api.restore(name.kind, &name.key.namespace, value.clone()));
            restored.map_err(|cause| Error::of(name, cause))?;
        }
        let habits = Arc::clone(&self.habits);
        world.set_hook(Some(Box::new(move |kind, object| {
            if kind == Kind::POD && object["metadata"].get("resourceVersion").is_none() {
                habits.script_new(object);
            }
            Ok(())
        })));
        Ok(world)
    }

    fn take_objects(&mut self, snapshot: &Snapshot, wanted: &[Object]) -> Result<(), Error> {
        let mut names: BTreeSet<_> = wanted.iter().map(|it| it.name.clone()).collect();
        names.retain(|name| name.kind != Kind::NODE);
        let namespaces: BTreeSet<_> = names.iter().map(|it| it.key.namespace.clone()).collect();
        for namespace in &namespaces {
            for kind in [Kind::RESOURCE_QUOTA, Kind::LIMIT_RANGE] {
                names.extend(snapshot.others_in(kind, namespace).map(|(name, _)| name.clone()));
            }
        }
        let namespaces =
            namespaces.iter().chain(self.pods.iter().map(|it| &it.pod.meta.key.namespace));
        names.extend(namespaces.map(|it| Name { kind: Kind::NAMESPACE, key: Key::global(it) }));
        for lineage in self.lineages.values() {
            names.extend(lineage.history());
            let key = &lineage.workload.name.key;
            let claims = snapshot
                .others_in(Kind::PERSISTENT_VOLUME_CLAIM, &key.namespace)
                .map(|(name, _)| name);
            names.extend(
                claims.filter(|it| lineage.workload.is_volume_claim(&it.key.name)).cloned(),
            );
            if let Some(class) = lineage.workload.priority_class() {
                let name = Name { kind: Kind::PRIORITY_CLASS, key: Key::global(&*class) };
                if snapshot.unseen.contains(&name.kind) {
                    self.objects.push(Object {
                        name,
                        value: json!({"metadata": {"name": class}, "value": 0}),
                    });
                } else if !class.starts_with("system-") {
                    names.insert(name);
                }
            }
        }
        for name in names {
            if let Some(json) = snapshot.json(&name) {
                self.objects.push(Object { value: json.parse()?, name });
            }
        }
        for it in &self.pods {
            let mut value: Value = it.json.parse()?;
            self.habits.script_present(it, &mut value, self.now);
            self.objects.push(Object {
                name: Name { kind: Kind::POD, key: it.pod.meta.key.clone() },
                value,
            });
        }
        Ok(())
    }

    /// A quota's status also covers what could not be seen; its namespace's pods, what it lacks.
    fn charge_quotas(&mut self, wanted: &[Object], bystanders: &[&Resident]) -> Result<(), Error> {
        let quotas =
            self.objects.iter().chain(wanted).filter(|it| it.name.kind == Kind::RESOURCE_QUOTA);
        for Object { name: Name { key, .. }, value } in quotas {
            let quota: ResourceQuota = serde_json::from_str(&value.to_string())?;
            let is_near = |other: &Key| other.namespace == key.namespace;
            let charge = |name: &Text, pods: &mut dyn Iterator<Item = &Resident>| -> Quantity {
                let near = pods.filter(|it| is_near(&it.pod.meta.key));
                near.filter_map(|it| quota.charge_for(name, &it.footprint)).sum()
            };
            let foreign = quota.wanted.keys().map(|name| {
                let counted = self.objects.iter().map(|it| &it.name).filter(|it| {
                    Workload::is_kind(it.kind)
                        && is_near(&it.key)
                        && ResourceQuota::counts(name, it.kind)
                });
                let played = charge(name, &mut self.pods.iter().map(|it| &**it))
                    + Quantity::whole(counted.count() as u64);
                let rest = quota.used.get(name).map(|used| *used - played).unwrap_or_default();
                (name.clone(), rest.max(charge(name, &mut bystanders.iter().copied())))
            });
            self.foreign_usage.insert(key.clone(), foreign.collect());
        }
        Ok(())
    }
}

/// The nodes, less what these pods take of them.
fn shrunk(sites: &[Arc<Site>], bystanders: &[&Resident]) -> Vec<Object> {
    let mut rest: HashMap<_, _> = sites.iter().map(|it| (&it.name, Site::clone(it))).collect();
    for pod in bystanders {
        if let Some(site) = pod.host().and_then(|name| rest.get_mut(name)) {
            site.give_room(pod);
        }
    }
    sites.iter().filter_map(|it| rest.get(&it.name)).map(Site::object).collect()
}
