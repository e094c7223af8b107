//! Which kind a manifest is of, and whether the cluster has that kind.

use rollcall_api::{CustomKind, is_converted, to_storage_if_built_in};
use rollcall_objects::Kind;
use rollcall_objects::manifest::{Document, LoadError};
use rollcall_objects::schema::Schema;
use serde_json::Value;

use super::{Change, Entry};
use crate::error::Error;
use crate::object::ObjectRef;
use crate::snapshot::Snapshot;

impl Change<'_> {
    /// None for a custom resource whose kind nothing describes.
    pub(super) fn name_of(
        &self,
        entry: &Entry<'_>,
        snapshot: &Snapshot,
    ) -> Result<Option<ObjectRef>, LoadError> {
        let Entry { document, namespace, .. } = entry;
        let Some(kind) = self.kind_of(entry, snapshot)? else { return Ok(None) };
        let binding = self.binding_namespace.as_ref().filter(|_| kind.is_namespaced());
        if let Some(binding) = binding.filter(|binding| *binding != namespace) {
            let cause = format!("it is {:?}, but -n says {:?}", &**namespace, &**binding);
            return Err(document.origin.error("metadata.namespace", cause));
        }
        Ok(Some(ObjectRef::new(kind, namespace, &*document.name)))
    }

    fn kind_of(&self, entry: &Entry<'_>, snapshot: &Snapshot) -> Result<Option<Kind>, LoadError> {
        let Document { api_version, kind: name, origin, .. } = &entry.document;
        let is_it = |kind: &&Kind| kind.name() == name && kind.api_version() == api_version;
        let served = snapshot.served(api_version).filter(|_| snapshot.knows_every_kind());
        let known = snapshot.served(api_version).unwrap_or_default().iter().chain(&self.defined);
        let found =
            known.clone().find(is_it).copied().or(entry.built_in.filter(|_| served.is_none()));
        let group = api_version.split_once('/').map_or("", |(group, _)| group);
        let mut built_in = Schema::get().stored_kinds();
        // A kind that a built-in group lacks is a slip, and not a custom one.
        let is_custom = group.contains('.') && built_in.all(|kind| kind.group() != group);
        if found.is_some() || is_custom && served.is_none() {
            return Ok(found);
        }
        let mut namesakes = Schema::get().stored_kinds().chain(known.copied());
        let namesake =
            namesakes.find(|kind| !is_it(&kind) && kind.name().eq_ignore_ascii_case(name));
        let hint = match namesake {
            Some(kind) => format!("; did you mean {kind} in {}?", kind.api_version()),
            None if is_custom => "; install its CustomResourceDefinition first".to_owned(),
            None => String::new(),
        };
        let subject = if served.is_some() { "the cluster" } else { "Kubernetes" };
        let field =
            if namesake.is_some_and(|kind| kind.name() == name) { "apiVersion" } else { "kind" };
        let cause = format!("{subject} has no kind {name:?} in version {api_version:?}{hint}");
        Err(origin.error(field, cause))
    }
}

/// The kinds that the CustomResourceDefinitions among these serve.
pub(crate) fn defined_kinds<'a>(
    documents: impl IntoIterator<Item = &'a Document<'a>>,
) -> Result<Vec<Kind>, LoadError> {
    let mut kinds = Vec::new();
    for document in documents {
        if document.kind == Kind::CUSTOM_RESOURCE_DEFINITION.name() {
            let versions = CustomKind::all_of(&document.object()?).into_iter();
            kinds.extend(versions.filter(|version| version.is_served).map(|version| version.kind));
        }
    }
    Ok(kinds)
}

/// The name under which a snapshot keeps an object. It converts one of another version, such as an
/// autoscaler of `autoscaling/v1`.
pub(crate) fn stored_form(name: &ObjectRef, object: &mut Value) -> Result<ObjectRef, Error> {
    let kind = match is_converted(name.kind) {
        true => {
            to_storage_if_built_in(name.kind, object).map_err(|cause| Error::of(name, cause))?
        }
        false => name.kind,
    };
    Ok(ObjectRef { kind, key: name.key.clone() })
}
