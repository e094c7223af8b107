//! What is left in a namespace that is being deleted, kept up to date as it goes.

use std::collections::{BTreeMap, BTreeSet};

use rollcall_objects::{Key, Kind, Text};

use super::namespace_defaults::ACCOUNT;
use crate::ROOT_CA_BUNDLE;
use crate::views::PartialObjectMetadata;

#[derive(Default)]
pub(super) struct Contents {
    /// How many objects there are of each kind that has any.
    pub(super) kinds: BTreeMap<Kind, usize>,
    /// How many wait for each finalizer.
    pub(super) finalizers: BTreeMap<Text, usize>,
    /// Those whose deletion has not begun.
    pub(super) undeleted: BTreeMap<Kind, BTreeSet<Key>>,
    /// How many the cluster has not made by itself, so that a manifest may name them.
    pub(super) not_automatic: usize,
}

impl Contents {
    pub(super) fn add(&mut self, kind: Kind, object: &PartialObjectMetadata) {
        self.count(kind, object, 1);
        if !object.meta.deleting {
            self.undeleted.entry(kind).or_default().insert(object.meta.key.clone());
        }
    }

    pub(super) fn remove(&mut self, kind: Kind, object: &PartialObjectMetadata) {
        self.count(kind, object, -1);
        self.undeleted.get_mut(&kind).map(|keys| keys.remove(&object.meta.key));
    }

    fn count(&mut self, kind: Kind, object: &PartialObjectMetadata, change: isize) {
        adjust(&mut self.kinds, kind, change);
        object
            .finalizers
            .iter()
            .for_each(|name| adjust(&mut self.finalizers, name.clone(), change));
        let is_automatic = match kind {
            Kind::SERVICE_ACCOUNT => object.meta.key.name == ACCOUNT,
            Kind::CONFIG_MAP => object.meta.key.name == ROOT_CA_BUNDLE,
            _ => kind.name() == Kind::EVENT.name(),
        };
        if !is_automatic {
            self.not_automatic = self.not_automatic.saturating_add_signed(change);
        }
    }
}

/// Changes one count, and keeps none that is 0.
fn adjust<K: Ord>(counts: &mut BTreeMap<K, usize>, key: K, change: isize) {
    let count = counts.remove(&key).unwrap_or(0).saturating_add_signed(change);
    counts.extend((count > 0).then_some((key, count)));
}
