//! A snapshot from files: a dump of a cluster, plain manifests, or both.

use std::collections::BTreeMap;

use rollcall_objects::manifest::{Document, Found, Manifest};
use rollcall_objects::{Kind, Text, Time};

use crate::change::{Change, defined_kinds, stored_form};
use crate::environment::count_usage;
use crate::error::Error;
use crate::object::ObjectRef;
use crate::options::Options;
use crate::simulation::bring_up;
use crate::snapshot::{AnyWorkload, Lookup, PodReader, Snapshot, Source};

/// When a cluster exists whose files tell no time: 2026-01-01. The same files then always give the
/// same forecast.
const TIMELESS: Time = Time::from_unix_ms(1_767_225_600_000);

impl Snapshot {
    /// Objects with a UID are taken as they are. The others are applied to those, and brought up.
    pub fn from_files(
        files: Vec<Manifest>,
        namespace: &Text,
        options: &Options,
    ) -> Result<Self, Error> {
        let (mut snapshot, found) =
            (Self::new(TIMELESS), Document::read_with::<PodReader>(&files)?);
        let documents = found.iter().filter_map(|found| match found {
            Found::Document(document) => Some(document),
            Found::Read(_) => None,
        });
        let mut versions = BTreeMap::<_, Vec<_>>::new();
        for kind in defined_kinds(documents)? {
            versions.entry(kind.api_version()).or_default().push(kind);
        }
        versions
            .into_iter()
            .for_each(|(version, kinds)| snapshot.note_kinds(version.to_owned(), kinds));

        let (mut plain, count) = (Vec::new(), found.len());
        for found in found {
            match found {
                Found::Read(pod) => snapshot.add_pod(pod.pod.meta.key.clone(), pod),
                Found::Document(document) if document.is_from_dump => {
                    snapshot.add_dumped(&document)?
                }
                Found::Document(document) => plain.push(document),
            }
        }
        snapshot.source = if plain.len() == count { Source::Manifests } else { Source::Dump };
        snapshot.note_what_the_dump_lacks();
        snapshot.now = snapshot.latest_time().unwrap_or(TIMELESS);

        let (mut running, fixed): (Vec<_>, Vec<_>) = Change::of(plain, namespace, false)?
            .apply_leniently(&snapshot)?
            .into_iter()
            .partition(|object| {
                object.name.kind == Kind::POD || AnyWorkload::is_simulated(object.name.kind)
            });
        fixed.iter().try_for_each(|object| {
            snapshot.add_as(object.name.clone(), &object.value.to_string())
        })?;
        running.sort_by_key(|object| object.name.kind != Kind::POD);
        snapshot.declared =
            running.iter().chain(&fixed).map(|object| object.name.clone()).collect();
        bring_up(&mut snapshot, &running, options)?;
        let names = fixed.iter().map(|object| &object.name);
        count_usage(names.filter(|name| name.kind == Kind::RESOURCE_QUOTA), &mut snapshot)?;
        Ok(snapshot)
    }

    /// It passes over a custom resource whose definition the files lack.
    fn add_dumped(&mut self, document: &Document<'_>) -> Result<(), Error> {
        let Document { api_version, kind: name, namespace, json, .. } = document;
        let defined = || self.served(api_version)?.iter().copied().find(|kind| kind.name() == name);
        let Some(kind) = Kind::built_in(api_version, name).or_else(defined) else { return Ok(()) };
        let name = ObjectRef::new(kind, namespace, &*document.name);
        if !rollcall_api::is_converted(kind) {
            return self.add_as(name, json);
        }
        let mut object = document.object()?;
        let name = stored_form(&name, &mut object)?;
        self.add_as(name, &object.to_string())
    }

    /// A dump is judged as of its own time, so that it gives the same forecast on any day.
    fn latest_time(&self) -> Option<Time> {
        let pods = self.pods.values().map(|it| it.last_change());
        let workloads = self.workloads.values().map(|it| it.last_change());
        let heartbeats = self.nodes.values().filter_map(|node| node.last_heartbeat);
        pods.chain(workloads).chain(heartbeats).chain(self.last_event_time()).max()
    }

    fn note_what_the_dump_lacks(&mut self) {
        // Nobody dumps these two but by listing all namespaces.
        let is_dumped = |name| self.others.contains_key(&ObjectRef::new(Kind::NAMESPACE, "", name));
        if is_dumped("default") && is_dumped("kube-system") {
            self.note_lookup(Lookup::List(Kind::NAMESPACE, Text::default()), true);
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
