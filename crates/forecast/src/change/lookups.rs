//! What a live cluster must be asked about a change, beyond the kinds that are always listed.

use std::collections::BTreeSet;

use rollcall_objects::{Kind, Text};

use super::Change;
use super::dry_run::disrupted;
use crate::environment::{Policies, definition_of};
use crate::error::Error;
use crate::object::ObjectRef;
use crate::options::Options;
use crate::snapshot::{AnyWorkload, Lookup, Needs, Snapshot};

impl Change<'_> {
    /// The lookups that have yet to be made. Their answers may call for more.
    pub fn lookups(&self, snapshot: &Snapshot, options: &Options) -> Result<Vec<Lookup>, Error> {
        let (mut lookups, mut namespaces) = (BTreeSet::new(), self.namespaces());
        let mut objects = BTreeSet::new();
        for entry in &self.entries {
            let kinds = Lookup::Kinds(entry.document.api_version.clone());
            if !snapshot.has_looked_up(&kinds) {
                lookups.insert(kinds);
            } else if let Some(name) = self.name_of(entry, snapshot)? {
                objects.extend(definition_of(name.kind).into_iter().chain([name]));
            }
        }
        objects.extend(namespaces.iter().map(|name| ObjectRef::new(Kind::NAMESPACE, "", name)));
        let mut highest = None;
        for workload in self.workloads() {
            // What cannot be read needs nothing, as it will be refused.
            let needs = Needs::of_workload(&workload).unwrap_or_default();
            objects.extend(needs.iter().map(|(name, _)| name.clone()));
            highest = highest.max(Some(snapshot.priority_of(&workload)?));
        }
        for workload in disrupted(snapshot, &options.node_events).values() {
            objects.extend(Needs::of_workload(workload)?.iter().map(|(name, _)| name.clone()));
        }
        let may_preempt = self.has_kind(Kind::PRIORITY_CLASS)
            || snapshot.pods.values().any(|pod| Some(pod.spec.priority) < highest);
        if self.sets_node_port() {
            lookups.insert(Lookup::List(Kind::SERVICE, Text::default()));
        }
        if options.node_events.disrupts() || may_preempt {
            let kinds = Snapshot::kinds().filter(|kind| kind.is_namespaced());
            let kinds = kinds.filter(|kind| !matches!(*kind, Kind::JOB | Kind::CRON_JOB));
            // Only an event tells that a young pod will never get its volume.
            let kinds = kinds.chain(options.node_events.disrupts().then_some(Kind::EVENT));
            lookups.extend(kinds.map(|kind| Lookup::List(kind, Text::default())));
            namespaces.extend(snapshot.pods.keys().map(|key| key.namespace.clone()));
        }
        lookups.extend(Policies::of(snapshot, &namespaces)?.lookups);
        lookups.extend(objects.into_iter().map(Lookup::Object));
        Ok(lookups.into_iter().filter(|lookup| !snapshot.has_looked_up(lookup)).collect())
    }

    /// Its workloads as they are written, if they can be read.
    fn workloads(&self) -> impl Iterator<Item = AnyWorkload> {
        self.entries.iter().filter_map(|entry| {
            let kind = entry.built_in.filter(|kind| AnyWorkload::is_simulated(*kind))?;
            let mut workload = AnyWorkload::read(kind, &entry.document.json).ok()?;
            workload.name.key.namespace = entry.namespace.clone();
            Some(workload)
        })
    }
}
