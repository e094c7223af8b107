//! The kinds that CustomResourceDefinitions add.
//!
//! An object is stored once, whatever version wrote it. Versions differ only in their schema and in
//! the `apiVersion` that a client sees: nothing is converted.

pub(crate) mod definition;
pub(crate) mod structural;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use rollcall_objects::{Kind, Text};
use serde_json::Value;

use crate::Fields;
use crate::storage::Store;

/// One version of a custom kind.
#[derive(Debug)]
pub struct CustomKind {
    /// Its names.
    pub kind: Kind,
    /// Whether clients may ask for it.
    pub is_served: bool,
    /// Whether it has the `status` subresource.
    pub has_status: bool,
    /// The definition's `subresources.scale`, or null.
    pub scale: Value,
    /// The definition's `spec.names`.
    pub names: Value,
    /// Its `openAPIV3Schema`.
    pub schema: Value,
    /// Its `additionalPrinterColumns`.
    pub columns: Value,
    is_storage: bool,
}

/// The CustomResourceDefinitions that exist, by name.
#[derive(Default)]
pub(crate) struct Registry(BTreeMap<Text, Definition>);

struct Definition {
    /// The kind under which the store has its objects, for as long as the definition lasts.
    storage_kind: Kind,
    versions: Vec<Arc<CustomKind>>,
}

impl CustomKind {
    /// The versions that a definition describes, the preferred one first.
    pub fn all_of(definition: &Value) -> Vec<Self> {
        let (spec, names) = (&definition["spec"], &definition["spec"]["names"]);
        let mut versions: Vec<_> = spec["versions"].items().iter().collect();
        versions.sort_by_key(|it| (Reverse(maturity(it["name"].text())), it["name"].text()));
        let read = |version: &Value| Self {
            kind: Kind::new(
                &format!("{}/{}", spec["group"].text(), version["name"].text()),
                names["kind"].text(),
                names["plural"].text(),
                spec["scope"] == "Namespaced",
            ),
            is_served: version["served"] == true,
            has_status: version["subresources"]["status"].is_object(),
            scale: version["subresources"]["scale"].clone(),
            names: names.clone(),
            schema: version["schema"]["openAPIV3Schema"].clone(),
            columns: version["additionalPrinterColumns"].clone(),
            is_storage: version["storage"] == true,
        };
        versions.into_iter().map(read).collect()
    }
}

/// `v2` comes before `v1`, that before `v3beta1`, and that before any alpha.
fn maturity(version: &str) -> Option<(u8, u32, u32)> {
    let rest = version.strip_prefix('v')?;
    let split = [("beta", 1), ("alpha", 0)]
        .into_iter()
        .find_map(|(word, stage)| Some((stage, rest.split_once(word)?)));
    let (stage, (major, minor)) = split.unwrap_or((2, (rest, "0")));
    Some((stage, major.parse().ok()?, minor.parse().ok()?))
}

impl Registry {
    pub(crate) fn get(&self, kind: Kind) -> Option<&Arc<CustomKind>> {
        self.definition_of(kind)?.versions.iter().find(|it| it.kind == kind)
    }

    /// The version of a custom kind that has `storage: true`. A built-in kind is returned as it is.
    pub(crate) fn storage_version(&self, kind: Kind) -> Kind {
        let versions = self.definition_of(kind).into_iter().flat_map(|it| &it.versions);
        versions.filter(|it| it.is_storage).map(|it| it.kind).next().unwrap_or(kind)
    }

    pub(crate) fn versions(&self) -> impl Iterator<Item = &Arc<CustomKind>> {
        self.0.values().flat_map(|it| &it.versions)
    }

    pub(crate) fn storage_kinds(&self) -> impl Iterator<Item = Kind> {
        self.0.values().map(|it| it.storage_kind)
    }

    pub(crate) fn storage_kind(&self, name: &str) -> Option<Kind> {
        self.0.get(name).map(|it| it.storage_kind)
    }

    /// Records a definition as it is now stored, or with `None` that it is gone.
    pub(crate) fn update(&mut self, name: &Text, definition: Option<&Value>, store: &mut Store) {
        let earlier = self.0.remove(name);
        let versions: Vec<_> =
            definition.into_iter().flat_map(CustomKind::all_of).map(Arc::new).collect();
        let Some(first) = versions.first() else { return };
        let storage_kind = earlier.map_or(first.kind, |it| it.storage_kind);
        versions.iter().for_each(|it| store.set_storage_kind(it.kind, storage_kind));
        self.0.insert(name.clone(), Definition { storage_kind, versions });
    }

    pub(crate) fn has(&self, kind: Kind) -> bool {
        self.definition_of(kind).is_some()
    }

    fn definition_of(&self, kind: Kind) -> Option<&Definition> {
        // A custom group has a dot. Testing that first spares pods the formatting of a name.
        kind.group().contains('.').then(|| self.0.get(&*kind.qualified_plural())).flatten()
    }
}
