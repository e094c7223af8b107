//! The CustomResourceDefinitions that exist.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use rollcall_objects::{Key, Kind, Text};
use serde_json::Value;

use super::{CustomKind, status};
use crate::Fields;
use crate::errors::Result;
use crate::storage::Store;

/// The definitions.
#[derive(Default)]
pub(crate) struct Registry {
    by_name: BTreeMap<Text, Definition>,
    changes: u64,
}

struct Definition {
    /// The kind under which the store has its objects, for as long as the definition lasts.
    storage_kind: Kind,
    /// None until it is established.
    versions: Vec<Arc<CustomKind>>,
    /// The UID and generation that `versions` were read from.
    revision: (Value, Value),
    accepted_names: Value,
    /// Whether another definition has a name that this one asks for.
    has_conflict: bool,
}

/// The names that other definitions of a group have.
#[derive(Default)]
pub(super) struct TakenNames<'a> {
    pub(super) resources: HashSet<&'a str>,
    pub(super) kinds: HashSet<&'a str>,
}

impl Registry {
    pub(crate) fn get(&self, kind: Kind) -> Option<&Arc<CustomKind>> {
        self.definition_of(kind)?.versions.iter().find(|version| version.kind == kind)
    }

    /// The version of a custom kind that has `storage: true`. A built-in kind is returned as it is.
    pub(crate) fn storage_version(&self, kind: Kind) -> Kind {
        let mut versions = self.definition_of(kind).into_iter().flat_map(|found| &found.versions);
        versions.find(|version| version.is_storage).map_or(kind, |version| version.kind)
    }

    pub(crate) fn versions(&self) -> impl Iterator<Item = &Arc<CustomKind>> {
        self.by_name.values().flat_map(|definition| &definition.versions)
    }

    /// The versions that share their objects with this one.
    pub(crate) fn versions_of(&self, kind: Kind) -> &[Arc<CustomKind>] {
        self.definition_of(kind).map_or(&[], |definition| &definition.versions)
    }

    /// How often a definition has been written.
    pub(crate) fn changes(&self) -> u64 {
        self.changes
    }

    pub(crate) fn storage_kinds(&self) -> impl Iterator<Item = Kind> {
        let established =
            self.by_name.values().filter(|definition| !definition.versions.is_empty());
        established.map(|definition| definition.storage_kind)
    }

    pub(crate) fn storage_kind(&self, name: &str) -> Option<Kind> {
        self.by_name.get(name).map(|definition| definition.storage_kind)
    }

    pub(crate) fn has(&self, kind: Kind) -> bool {
        self.definition_of(kind).is_some()
    }

    /// Records a definition as it is now stored, or with `None` that it is gone. Names that it gives
    /// up go to the definitions that were waiting for them.
    pub(crate) fn update(
        &mut self,
        name: &Text,
        definition: Option<&Value>,
        store: &mut Store,
    ) -> Result<()> {
        let names_before = self.by_name.get(name).map(|earlier| earlier.accepted_names.clone());
        self.record(name, definition, store);
        let names_now = self.by_name.get(name).map(|current| &current.accepted_names);
        let mut may_have_freed_names =
            names_before.is_some_and(|before| Some(&before) != names_now);
        while std::mem::take(&mut may_have_freed_names) {
            let waiting = self.by_name.iter().filter(|(_, other)| other.has_conflict);
            for other in waiting.map(|(other, _)| other.clone()).collect::<Vec<_>>() {
                may_have_freed_names |= self.retry_names(&other, store)?;
            }
        }
        Ok(())
    }

    pub(super) fn names_taken(&self, name: &str, group: &str) -> TakenNames<'_> {
        let mut taken = TakenNames::default();
        let is_rival = |(other, definition): &(&Text, &Definition)| {
            **other != name && definition.storage_kind.group() == group
        };
        for (_, Definition { accepted_names: names, .. }) in self.by_name.iter().filter(is_rival) {
            let resources = [&names["plural"], &names["singular"]]
                .into_iter()
                .chain(names["shortNames"].items());
            taken.resources.extend(resources.map(Value::text));
            taken.kinds.extend([names["kind"].text(), names["listKind"].text()]);
        }
        taken
    }

    /// Returns whether it got a name.
    fn retry_names(&mut self, name: &Text, store: &mut Store) -> Result<bool> {
        let (kind, key) = (Kind::CUSTOM_RESOURCE_DEFINITION, Key::cluster_scoped(name.clone()));
        let mut definition = store.find(kind, &key)?.value()?;
        let before = definition["status"].clone();
        // There is no clock here, and no client reads this time.
        let created = definition["metadata"]["creationTimestamp"].clone();
        status::update(&mut definition, self, &created);
        if definition["status"] != before {
            store.put(kind, &key, &mut definition, None, false)?;
            self.record(name, Some(&definition), store);
        }
        Ok(definition["status"]["acceptedNames"] != before["acceptedNames"])
    }

    fn record(&mut self, name: &Text, definition: Option<&Value>, store: &mut Store) {
        self.changes += 1;
        let earlier = self.by_name.remove(name).filter(|earlier| !earlier.versions.is_empty());
        let Some(definition) = definition else { return };
        let (metadata, accepted_names) =
            (&definition["metadata"], &definition["status"]["acceptedNames"]);
        let revision = (metadata["uid"].clone(), metadata["generation"].clone());
        let mut versions = match &earlier {
            // Keeps what has been compiled.
            Some(same) if (&same.revision, &same.accepted_names) == (&revision, accepted_names) => {
                same.versions.clone()
            }
            _ => CustomKind::all_of(definition).into_iter().map(Arc::new).collect(),
        };
        let Some(first) = versions.first().map(|version| version.kind) else { return };
        let has_conflict = status::is_false(definition, status::NAMES_ACCEPTED);
        if has_conflict && status::is_false(definition, status::ESTABLISHED) {
            versions.clear();
        }
        let storage_kind = earlier.map_or(first, |earlier| earlier.storage_kind);
        versions.iter().for_each(|version| store.set_storage_kind(version.kind, storage_kind));
        let accepted_names = accepted_names.clone();
        self.by_name.insert(
            name.clone(),
            Definition { storage_kind, versions, revision, accepted_names, has_conflict },
        );
    }

    fn definition_of(&self, kind: Kind) -> Option<&Definition> {
        // A custom group has a dot. Testing that first spares pods the formatting of a name.
        kind.group().contains('.').then(|| self.by_name.get(&*kind.qualified_plural())).flatten()
    }
}
