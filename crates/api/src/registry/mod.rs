//! What is particular to each kind, like Kubernetes' `pkg/registry`: one [`Strategy`] for each kind
//! and subresource.

mod admissionregistration;
mod apiextensions;
mod apiregistration;
mod autoscaling;
mod built_in;
mod certificates;
mod coordination;
mod core;
mod discovery;
mod flowcontrol;
mod networking;
mod pod;
mod policy;
mod rbac;
mod resource;
mod runtime_class;
mod scheduling;
mod storage;
mod workloads;

use rollcall_objects::Kind;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub(crate) use self::core::service;
use crate::attributes::Attributes;
use crate::errors::Result;
use crate::schema::ResourceSchema;
use crate::validation::{self, FieldPath, metadata};
use crate::{Fields, Subresource};

/// How writes to one kind or subresource are completed and checked.
///
/// Before `prepare`, a new object has a blank status (unless `keeps_initial_status`), an update of
/// the main resource has the old status, and an update of the status has the old spec.
#[derive(Clone, Copy)]
pub(crate) struct Strategy {
    /// Whether it has a `metadata.generation`.
    pub(crate) has_generation: bool,
    /// Whether replacing an object that is not there creates it.
    pub(crate) creates_on_update: bool,
    /// Whether a replacement must name the `resourceVersion` that it replaces.
    pub(crate) needs_resource_version: bool,
    /// Whether a deletion is answered with the object, and not with a `Status`.
    pub(crate) returns_deleted_object: bool,
    /// Whether a new object may bring its own status.
    pub(crate) keeps_initial_status: bool,
    /// Fills in defaults after decoding, and again after a webhook's patch.
    pub(crate) set_defaults: fn(&mut Value),
    /// Sets the fields that the server owns, after mutating admission.
    pub(crate) prepare: fn(&mut Value, &Attributes<'_>),
    /// Reports what is invalid, apart from the metadata that all kinds share.
    pub(crate) validate: fn(&FieldPath<'_>, &Attributes<'_>),
    /// What a client is warned of, if the object is valid.
    pub(crate) warnings: fn(&Value, &Attributes<'_>) -> Vec<String>,
}

impl Strategy {
    /// A kind with no rules of its own.
    const PLAIN: Self = Self {
        has_generation: false,
        creates_on_update: false,
        needs_resource_version: false,
        returns_deleted_object: false,
        keeps_initial_status: false,
        set_defaults: |_| (),
        prepare: |_, _| (),
        validate: |_, _| (),
        warnings: |_, _| Vec::new(),
    };

    /// The strategy of a kind or of its subresource.
    pub(crate) fn of(schema: &ResourceSchema, subresource: Subresource) -> Self {
        match schema.kind() {
            _ if schema.custom().is_some() => apiextensions::custom_resource(subresource),
            Kind::CUSTOM_RESOURCE_DEFINITION => apiextensions::definition(subresource),
            Kind::POD => pod::strategy(subresource),
            kind => workloads::strategy(kind, subresource)
                .unwrap_or_else(|| built_in::strategy(kind, subresource)),
        }
    }

    /// Refuses an invalid object.
    pub(crate) fn check(&self, object: &Value, attributes: &Attributes<'_>) -> Result<()> {
        let (kind, old) = (attributes.kind, attributes.old.map(|old| &old["metadata"]));
        let is_main = attributes.subresource == Subresource::None;
        // The events of both groups are one kind, which errors name by its older group.
        let named = if kind.group() == "events.k8s.io" { Kind::EVENT } else { kind };
        validation::collect(named, object, |root| {
            if is_main || old != Some(&object["metadata"]) {
                metadata::check(kind, &root.get("metadata"), old);
            }
            (self.validate)(root, attributes);
        })
    }
}

/// Fills in the defaults that come from the schema, and then the kind's own.
pub(crate) fn set_defaults(schema: &ResourceSchema, object: &mut Value) -> Result<()> {
    schema.fill_defaults(object)?;
    (Strategy::of(schema, Subresource::None).set_defaults)(object);
    crate::conversion::round_trip(schema.kind(), object)
}

/// Refuses an invalid Scale of a built-in kind.
pub(crate) fn check_scale(kind: Kind, scale: &Value) -> Result<()> {
    validation::collect(kind, scale, |root| {
        metadata::check(kind, &root.get("metadata"), None);
        root.get("spec").get("replicas").not_negative();
    })
}

/// Reads as much of the stored spec as `T` has, for a write to the status of a pod or a workload.
fn stored_spec<T: DeserializeOwned + Default>(
    root: &FieldPath<'_>,
    attributes: &Attributes<'_>,
) -> T {
    #[derive(serde::Deserialize)]
    struct Object<T> {
        spec: T,
    }
    let spec = match attributes.unread_spec {
        Some(stored) => stored.json.parse().map(|Object { spec }| spec),
        None => T::deserialize(&root.value["spec"]),
    };
    spec.unwrap_or_else(|cause| {
        root.get("spec").report("InternalError", "Internal error", cause);
        T::default()
    })
}

/// Whether an update changes what the object asks for.
pub(crate) fn is_new_generation(schema: &ResourceSchema, old: &Value, new: &Value) -> bool {
    let status_counts = schema.custom().is_some_and(|it| !it.has_status);
    let is_spec =
        |(name, _): &(&String, &Value)| *name != "metadata" && (status_counts || *name != "status");
    let differs = |field| new["metadata"][field] != old["metadata"][field];
    match schema.kind() {
        Kind::PRIORITY_CLASS => false,
        // A Deployment's annotations are copied to its ReplicaSet, so they count as its spec.
        Kind::DEPLOYMENT if differs("annotations") => true,
        Kind::ENDPOINT_SLICE if differs("labels") => true,
        _ => !old.entries().filter(is_spec).eq(new.entries().filter(is_spec)),
    }
}
