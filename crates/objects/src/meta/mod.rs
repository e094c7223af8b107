//! The metadata that every object has.

mod condition;
mod labels;
mod managed_fields;
mod selector_syntax;

pub use condition::{Condition, ConditionStatus, Conditions};
pub use labels::{LabelSelector, Labels, Operator, Requirement};
pub use managed_fields::{FieldManager, ManagedFields, StatusWrite};
pub use selector_syntax::InvalidSelector;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Kind, Text, Time};

/// An object's annotations.
pub type Annotations = BTreeMap<String, String>;

/// Where an object is, among those of its kind.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    /// Empty for kinds that have no namespace.
    pub namespace: Text,
    /// The object's name.
    pub name: Text,
}

impl Key {
    /// The key of that name in that namespace.
    pub fn new(namespace: impl Into<Text>, name: impl Into<Text>) -> Self {
        Self { namespace: namespace.into(), name: name.into() }
    }

    /// The key of an object that has no namespace, such as a node.
    pub fn cluster_scoped(name: impl Into<Text>) -> Self {
        Self::new(Text::default(), name)
    }

    /// Another name in the same namespace.
    pub fn sibling(&self, name: impl Into<Text>) -> Self {
        Self::new(&self.namespace, name)
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.namespace.is_empty() {
            write!(f, "{}/", self.namespace)?;
        }
        f.write_str(&self.name)
    }
}

/// A `resourceVersion`. Within one kind, a later change has a greater one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ResourceVersion(pub u64);

impl fmt::Display for ResourceVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Serialize for ResourceVersion {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for ResourceVersion {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text = String::deserialize(deserializer)?;
        let not_a_number = |_| format!("resourceVersion {text:?} is not a number");
        text.parse().map(Self).map_err(not_a_number).map_err(serde::de::Error::custom)
    }
}

/// Which state of which object.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "WireIdentity")]
pub struct Identity {
    /// Where the object is.
    pub key: Key,
    /// Which object of that name it is.
    pub uid: Text,
    /// Which of its states.
    pub version: ResourceVersion,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct WireIdentity {
    namespace: Text,
    name: Text,
    uid: Text,
    resource_version: ResourceVersion,
}

impl From<WireIdentity> for Identity {
    fn from(WireIdentity { namespace, name, uid, resource_version }: WireIdentity) -> Self {
        Self { key: Key { namespace, name }, uid, version: resource_version }
    }
}

/// A link from a dependent to an owner in the same namespace.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OwnerReference {
    /// The owner's group and version.
    pub api_version: Text,
    /// The owner's kind.
    pub kind: Text,
    /// The owner's name.
    pub name: Text,
    /// The owner's UID.
    pub uid: Text,
    /// Whether this owner manages the dependent. At most one does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub controller: Option<bool>,
    /// Whether a foreground deletion of the owner waits for the dependent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub block_owner_deletion: Option<bool>,
}

impl OwnerReference {
    /// The reference that makes `owner` the controller of a dependent.
    pub fn controller(kind: Kind, owner: &ObjectMeta) -> Self {
        Self {
            api_version: kind.api_version().into(),
            kind: kind.name().into(),
            name: owner.key.name.clone(),
            uid: owner.uid.clone(),
            controller: Some(true),
            block_owner_deletion: Some(true),
        }
    }
}

/// The part of `metadata` that every view keeps.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(from = "WireMeta")]
pub struct ObjectMeta {
    /// Namespace and name.
    pub key: Key,
    /// Tells this object from earlier and later ones of the same name.
    pub uid: Text,
    /// Changes with every write.
    pub version: ResourceVersion,
    /// Changes with the spec.
    pub generation: i64,
    /// When the object was created.
    pub created: Time,
    /// Whether its deletion has begun.
    pub deleting: bool,
    /// Its labels.
    pub labels: Labels,
    /// Its owners.
    pub owners: Arc<[OwnerReference]>,
}

impl ObjectMeta {
    /// The owner that manages the object, if any.
    pub fn controller(&self) -> Option<&OwnerReference> {
        self.owners.iter().find(|owner| owner.controller == Some(true))
    }

    /// Whether `owner` manages the object. References do not cross namespaces.
    pub fn is_controlled_by(&self, owner: &Self) -> bool {
        self.controller().is_some_and(|controller| controller.uid == owner.uid)
            && self.key.namespace == owner.key.namespace
    }
}

/// `metadata` as it is sent, for views that keep more than a [`ObjectMeta`]. `A` picks the annotations.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WireMeta<A: Default = IgnoredAny, M: Default = IgnoredAny> {
    namespace: Text,
    name: Text,
    uid: Text,
    resource_version: ResourceVersion,
    pub(crate) generation: i64,
    creation_timestamp: Option<Time>,
    labels: Labels,
    owner_references: Arc<[OwnerReference]>,
    /// The annotations that the view asked for.
    pub annotations: A,
    /// As much of the record of its writers as the view asked for.
    pub managed_fields: M,
    /// What must be done before the object can go.
    pub finalizers: Vec<Text>,
    /// When the grace period of its deletion ends.
    pub deletion_timestamp: Option<Time>,
    /// How long that grace period is.
    pub deletion_grace_period_seconds: Option<i64>,
}

impl<A: Default, M: Default> WireMeta<A, M> {
    /// The part that every view keeps.
    pub fn meta(&self) -> ObjectMeta {
        ObjectMeta {
            key: Key::new(&self.namespace, &self.name),
            uid: self.uid.clone(),
            version: self.resource_version,
            generation: self.generation,
            created: self.creation_timestamp.unwrap_or_default(),
            deleting: self.deletion_timestamp.is_some(),
            labels: self.labels.clone(),
            owners: Arc::clone(&self.owner_references),
        }
    }
}

impl From<WireMeta> for ObjectMeta {
    fn from(wire: WireMeta) -> Self {
        wire.meta()
    }
}
