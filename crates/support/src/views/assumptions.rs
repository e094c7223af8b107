//! The objects that a namespace says its pods need not wait for.

use std::collections::BTreeSet;

use rollcall_engine::Cluster;
use rollcall_objects::codec::Decoder;
use rollcall_objects::{Annotations, Key, Kind, ObjectMeta, Source, View, WireMeta, meta_in};
use wildmatch::WildMatch;

use crate::annotations::ASSUME_PRESENT;

pub(crate) const ASSUMPTIONS: Source<Assumptions> = Source::new(Kind::NAMESPACE);

/// A namespace's [`ASSUME_PRESENT`] annotation.
#[derive(PartialEq)]
pub(crate) struct Assumptions {
    pub(crate) meta: ObjectMeta,
    names: BTreeSet<String>,
    patterns: Vec<WildMatch>,
}

impl View for Assumptions {
    meta_in!(meta);

    fn decode(object: &Decoder<'_>, _: Option<&Self>) -> Result<Self, serde_json::Error> {
        let wire: WireMeta<Annotations> = object.encoded.metadata()?;
        let items =
            wire.annotations.get(ASSUME_PRESENT).into_iter().flat_map(|list| list.split(','));
        let (patterns, names): (BTreeSet<_>, _) = items
            .map(|item| item.trim().to_lowercase())
            .partition(|item| item.contains(['*', '?']));
        let patterns = patterns.iter().map(|pattern| WildMatch::new(pattern)).collect();
        Ok(Self { meta: wire.meta(), names, patterns })
    }
}

/// How [`ASSUME_PRESENT`] and kubectl name an object: `secret/tls`.
pub fn kind_and_name(kind: Kind, name: &str) -> String {
    format!("{}/{name}", kind.name().to_lowercase())
}

/// Whether the object's namespace lists it.
pub(crate) fn is_assumed(cluster: &Cluster, kind: Kind, key: &Key) -> bool {
    let item = kind_and_name(kind, &key.name);
    cluster.objects(ASSUMPTIONS).get(&Key::cluster_scoped(&key.namespace)).is_some_and(|listed| {
        listed.names.contains(&item) || listed.patterns.iter().any(|pattern| pattern.matches(&item))
    })
}
