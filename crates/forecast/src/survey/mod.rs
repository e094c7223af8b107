//! What matters of a cluster, at one instant.

mod deployed;
mod files;
mod lineage;
mod overlap;
mod resident;
mod site;
mod workload;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rollcall_objects::codec::Encoded;
use rollcall_objects::{Key, Kind, Text, Time};
use serde::Deserialize;

use crate::Error;

pub(crate) use self::lineage::{Lineage, Vintage};
pub(crate) use self::overlap::overlaps;
pub(crate) use self::resident::{Resident, Trouble};
pub(crate) use self::site::{HOSTNAME, Site};
pub use self::workload::Name;
pub(crate) use self::workload::{Breed, Workload};

/// The objects of a cluster that bear on its rollouts.
#[derive(Clone)]
pub struct Snapshot {
    pub(crate) now: Time,
    /// ReplicaSets too, whoever owns them.
    pub(crate) workloads: BTreeMap<Name, Arc<Workload>>,
    pub(crate) pods: BTreeMap<Key, Arc<Resident>>,
    pub(crate) nodes: BTreeMap<Text, Arc<Site>>,
    /// Every other kind, as JSON.
    pub(crate) others: BTreeMap<Name, Arc<str>>,
    /// The latest event of each reason, by the UID of the object that it is about.
    complaints: BTreeMap<(Text, Text), Complaint>,
    /// Kinds of which nothing is known.
    pub(crate) unseen: BTreeSet<Kind>,
    /// Workloads whose pods were brought up here, and so show no real start time.
    pub(crate) simulated: BTreeSet<Name>,
    /// What the reader should know of its gaps.
    pub(crate) warnings: Vec<String>,
}

/// A warning event, or an autoscaler's news.
#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Complaint {
    involved_object: Involved,
    reason: Text,
    pub(crate) message: String,
    pub(crate) last_timestamp: Option<Time>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
struct Involved {
    uid: Text,
}

impl Snapshot {
    /// The kinds that it keeps, beside events.
    pub const KINDS: [Kind; 16] = [
        Kind::STATEFUL_SET,
        Kind::JOB,
        Kind::CRON_JOB,
        Kind::POD_DISRUPTION_BUDGET,
        Kind::PERSISTENT_VOLUME_CLAIM,
        Kind::DEPLOYMENT,
        Kind::DAEMON_SET,
        Kind::REPLICA_SET,
        Kind::REPLICATION_CONTROLLER,
        Kind::CONTROLLER_REVISION,
        Kind::POD,
        Kind::NODE,
        Kind::NAMESPACE,
        Kind::RESOURCE_QUOTA,
        Kind::LIMIT_RANGE,
        Kind::PRIORITY_CLASS,
    ];

    /// An empty cluster at this time.
    pub fn new(now: Time) -> Self {
        let (workloads, pods, nodes, others, complaints, unseen, simulated, warnings) =
            Default::default();
        Self { now, workloads, pods, nodes, others, complaints, unseen, simulated, warnings }
    }

    /// Takes one object as its server gave it, in place of any of its name.
    pub fn add(&mut self, kind: Kind, json: &str) -> Result<(), Error> {
        let name = Name { kind, key: Encoded::Json(json).identity()?.key };
        self.keep(name.clone(), json).map_err(|cause| Error::of(name, cause))
    }

    /// Notes that nothing is known of a kind.
    pub fn miss(&mut self, kind: Kind) {
        self.unseen.insert(kind);
    }

    /// Notes something that its reader should know.
    pub fn warn(&mut self, warning: String) {
        self.warnings.push(warning);
    }

    /// What its reader should know.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// What can be explained, with or without the ReplicaSets of Deployments.
    pub fn names(&self, with_parts: bool) -> impl Iterator<Item = &Name> {
        let all = self.workloads.values().filter(move |it| with_parts || !it.is_part());
        let podless = self
            .others
            .keys()
            .filter(|it| matches!(it.kind, Kind::CRON_JOB | Kind::POD_DISRUPTION_BUDGET));
        all.map(|it| &it.name).chain(podless)
    }

    fn keep(&mut self, name: Name, json: &str) -> Result<(), serde_json::Error> {
        match name.kind {
            Kind::POD => drop(self.pods.insert(name.key, Arc::new(Resident::read(json)?))),
            Kind::NODE => drop(self.nodes.insert(name.key.name, Arc::new(Site::read(json)?))),
            Kind::EVENT => {
                let event: Complaint = serde_json::from_str(json)?;
                let about = (event.involved_object.uid.clone(), event.reason.clone());
                let kept = self.complaints.entry(about).or_default();
                if kept.last_timestamp <= event.last_timestamp {
                    *kept = event;
                }
            }
            kind if Workload::is_kind(kind) => {
                self.workloads.insert(name, Arc::new(Workload::read(kind, json)?));
            }
            _ => drop(self.others.insert(name, json.into())),
        }
        Ok(())
    }

    /// Has the pods that lack a ConfigMap or a Secret start afresh, and says whether any did.
    pub(crate) fn supply_configuration(&mut self) -> Result<bool, Error> {
        let lacks =
            |it: &&mut Arc<Resident>| matches!(it.trouble, Some(Trouble::Configuration { .. }));
        let mut has_any = false;
        for it in self.pods.values_mut().filter(lacks) {
            *it = Arc::new(Resident { unready_since: Some(self.now), ..Resident::read(&it.json)? });
            has_any = true;
        }
        Ok(has_any)
    }

    /// An object other than a pod, as JSON.
    pub(crate) fn json(&self, name: &Name) -> Option<Arc<str>> {
        match name.kind {
            Kind::NODE => self.nodes.get(&name.key.name).map(|it| it.manifest().to_string().into()),
            _ => self.workloads.get(name).map(|it| &it.json).or(self.others.get(name)).cloned(),
        }
    }

    pub(crate) fn complaint(&self, uid: &Text, reason: &str) -> Option<&Complaint> {
        self.complaints.get(&(uid.clone(), reason.into()))
    }

    pub(crate) fn pods_in<'a>(
        &'a self,
        namespace: &Text,
    ) -> impl Iterator<Item = &'a Arc<Resident>> {
        let from = self.pods.range(Key::new(namespace, "")..);
        from.take_while(move |(key, _)| key.namespace == *namespace).map(|(_, pod)| pod)
    }

    pub(crate) fn workloads_in<'a>(
        &'a self,
        kind: Kind,
        namespace: &Text,
    ) -> impl Iterator<Item = &'a Arc<Workload>> {
        within(&self.workloads, kind, namespace).map(|(_, workload)| workload)
    }

    pub(crate) fn others_in<'a>(
        &'a self,
        kind: Kind,
        namespace: &Text,
    ) -> impl Iterator<Item = (&'a Name, &'a Arc<str>)> {
        within(&self.others, kind, namespace)
    }

    /// The pods of a workload that have not finished, each with its place in the history.
    pub(crate) fn pods_of<'a>(
        &'a self,
        lineage: &'a Lineage,
    ) -> impl Iterator<Item = (&'a Resident, Vintage)> {
        let pods = self.pods_in(&lineage.workload.name.key.namespace);
        let running = pods.filter(|it| !it.pod.is_finished());
        running.filter_map(|it| Some((&**it, lineage.vintage(&it.pod)?)))
    }
}

fn within<'a, T>(
    all: &'a BTreeMap<Name, T>,
    kind: Kind,
    namespace: &Text,
) -> impl Iterator<Item = (&'a Name, &'a T)> {
    let from = all.range(Name { kind, key: Key::new(namespace, "") }..);
    from.take_while(move |(name, _)| name.kind == kind && name.key.namespace == *namespace)
}
