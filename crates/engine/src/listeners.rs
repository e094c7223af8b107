//! Which workers hear of each change.

use std::collections::{BTreeMap, BTreeSet};

use rollcall_objects::Kind;

use crate::cache::{AnyChange, Cluster, SourceId};

#[derive(Default)]
pub(crate) struct Listeners {
    by_source: BTreeMap<SourceId, BTreeSet<usize>>,
    /// Those that watch their subjects' relatives: by view, and by the name of the subjects' kind.
    /// A change costs the same however many kinds have such a worker.
    of_relatives: BTreeMap<SourceId, BTreeMap<&'static str, BTreeSet<usize>>>,
}

impl Listeners {
    /// Says whether the worker is new to the source, and has yet to hear of its objects.
    pub(crate) fn add(&mut self, source: SourceId, worker: usize, subjects: Kind) -> bool {
        match source.0 {
            Kind::ANY => {
                self.of_relatives.entry(source).or_default().entry(subjects.name()).or_default()
            }
            _ => self.by_source.entry(source).or_default(),
        }
        .insert(worker)
    }

    /// Forgets a kind, and the workers that do not remain.
    pub(crate) fn remove(&mut self, kind: Kind, remains: impl Fn(&usize) -> bool) {
        self.by_source.retain(|source, _| source.0 != kind);
        let of_relatives = self.of_relatives.values_mut().flat_map(BTreeMap::values_mut);
        self.by_source
            .values_mut()
            .chain(of_relatives)
            .for_each(|workers| workers.retain(&remains));
    }

    /// Each worker, with the source for which it hears of the change.
    pub(crate) fn of(
        &self,
        change: &AnyChange,
        cluster: &Cluster,
    ) -> impl Iterator<Item = (usize, SourceId)> {
        let (source, any) = (change.source, change.source.with_kind(Kind::ANY));
        let mut related = BTreeSet::<usize>::new();
        if let Some(by_kind) = self.of_relatives.get(&any) {
            let [old, new] = change.metas();
            let owners = old.into_iter().chain(new).flat_map(|meta| meta.owners.iter());
            let is_going = new.is_none_or(|meta| meta.deleting);
            let dependents = cluster
                .kinds_with_owners()
                .filter(|_| is_going)
                .map(|kind| -> &str { kind.name() });
            let kinds = owners.map(|owner| &*owner.kind).chain(dependents);
            related.extend(kinds.filter_map(|kind| by_kind.get(kind)).flatten());
        }
        let own = self.by_source.get(&source).into_iter().flatten().map(move |id| (*id, source));
        own.chain(related.into_iter().map(move |id| (id, any)))
    }
}
