//! A snapshot from files: a dump of a cluster, plain manifests, or both.

use rollcall_objects::manifest::{Document, Manifest};
use rollcall_objects::{Key, Kind, Text, Time};

use crate::change::Change;
use crate::error::Error;
use crate::object::ObjectRef;
use crate::options::Options;
use crate::simulation::bring_up;
use crate::snapshot::{AnyWorkload, Snapshot};

impl Snapshot {
    /// Objects with a UID are taken as they are. The others are applied to those, and brought up.
    pub fn from_files(
        files: Vec<Manifest>,
        namespace: &Text,
        options: &Options,
        now: Time,
    ) -> Result<Self, Error> {
        let mut snapshot = Self::new(now);
        let (dumped, plain): (Vec<_>, _) =
            Document::read(&files)?.into_iter().partition(|it| it.is_from_dump);
        for Document { api_version, kind, namespace, name, json, .. } in dumped {
            if let Some(kind) =
                Kind::built_in(&api_version, &kind).filter(|it| Self::KINDS.contains(it))
            {
                snapshot.add_as(ObjectRef { kind, key: Key::new(namespace, name) }, &json)?;
            }
        }
        snapshot.note_what_the_dump_lacks();
        snapshot.now = snapshot.latest_time().unwrap_or(now);

        let wanted = Change::of(plain, namespace, false)?.resolve(&snapshot)?;
        let (mut running, fixed): (Vec<_>, Vec<_>) = wanted
            .into_iter()
            .partition(|it| it.name.kind == Kind::POD || AnyWorkload::is_kind(it.name.kind));
        for object in fixed {
            snapshot.add(object.name.kind, &object.value.to_string())?;
        }
        running.sort_by_key(|it| it.name.kind != Kind::POD);
        bring_up(&mut snapshot, &running, options)?;
        Ok(snapshot)
    }

    /// A dump is judged as of its own time, so that it gives the same forecast on any day.
    fn latest_time(&self) -> Option<Time> {
        let pods = self.pods.values().map(|it| it.last_change());
        let workloads = self.workloads.values().map(|it| it.last_change());
        pods.chain(workloads).chain(self.nodes.values().filter_map(|it| it.last_heartbeat)).max()
    }

    fn note_what_the_dump_lacks(&mut self) {
        if self.others.keys().all(|name| name.kind != Kind::PRIORITY_CLASS) {
            self.miss(Kind::PRIORITY_CLASS);
        }
        let has = |kind| self.workloads.keys().any(|name| name.kind == kind);
        let lacks_sets = has(Kind::DEPLOYMENT) && !has(Kind::REPLICA_SET);
        let lacks_pods = self.pods.is_empty() && self.workloads.values().any(|it| it.wanted > 0);
        for (kind, is_lacking) in [(Kind::POD, lacks_pods), (Kind::REPLICA_SET, lacks_sets)] {
            if is_lacking {
                self.miss(kind);
                self.warn(format!(
                    "the dump holds no {}, so rollcall assumes that each workload has all its pods, and that they are healthy",
                    kind.plural()
                ));
            }
        }
    }
}
