//! The views of claims, volumes and storage classes.

use serde::de::IgnoredAny;
use serde::{Deserialize, Deserializer, Serialize};

use crate::node::Node;
use crate::pod::{NodeSelector, ResourceRequirements};
use crate::{
    Key, Kind, LabelSelector, ObjectMeta, Quantity, ResourceList, Source, Text, WireMeta, impl_view,
};

/// PersistentVolumeClaims.
pub const CLAIMS: Source<PersistentVolumeClaim> = Source::new(Kind::PERSISTENT_VOLUME_CLAIM);
/// Only their metadata, which is all that a StatefulSet needs.
pub const CLAIM_METADATA: Source<ObjectMeta> = Source::new(Kind::PERSISTENT_VOLUME_CLAIM);
/// PersistentVolumes.
pub const VOLUMES: Source<PersistentVolume> = Source::new(Kind::PERSISTENT_VOLUME);
/// StorageClasses.
pub const STORAGE_CLASSES: Source<StorageClass> = Source::new(Kind::STORAGE_CLASS);
/// CSIDrivers.
pub const CSI_DRIVERS: Source<CsiDriver> = Source::new(Kind::CSI_DRIVER);

/// The annotation of a claim that names the node for which its volume is to be made.
pub const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";

/// A request for storage.
pub type PersistentVolumeClaim = Storage<ClaimSpec>;
/// A piece of storage.
pub type PersistentVolume = Storage<VolumeSpec>;

/// The shape that claims and volumes share.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(from = "WireStorage<Spec>", bound = "Spec: Deserialize<'de> + Default")]
pub struct Storage<Spec> {
    /// Its metadata.
    pub meta: ObjectMeta,
    /// A claim's [`SELECTED_NODE`].
    pub selected_node: Option<Text>,
    /// What is asked for.
    pub spec: Spec,
    /// What was last reported.
    pub status: StorageStatus,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireStorage<Spec: Default> {
    metadata: WireMeta<WireAnnotations>,
    spec: Spec,
    status: StorageStatus,
}

#[derive(Default, Deserialize)]
struct WireAnnotations {
    #[serde(rename = "volume.kubernetes.io/selected-node")]
    selected_node: Option<Text>,
}

impl<Spec: Default> From<WireStorage<Spec>> for Storage<Spec> {
    fn from(WireStorage { metadata, spec, status }: WireStorage<Spec>) -> Self {
        Self {
            meta: metadata.meta(),
            selected_node: metadata.annotations.selected_node,
            spec,
            status,
        }
    }
}

impl PersistentVolumeClaim {
    /// How much storage it asks for.
    pub fn requested(&self) -> Option<Quantity> {
        self.spec.resources.requests.get("storage").copied()
    }
}

impl PersistentVolume {
    /// How much storage it has.
    pub fn size(&self) -> Option<Quantity> {
        self.spec.capacity.get("storage").copied()
    }

    /// The claim that it is bound to, or reserved for.
    pub fn claim(&self) -> Option<Key> {
        self.spec.claim_ref.as_ref().map(|claim| Key::new(&claim.namespace, &claim.name))
    }

    /// Whether it is free, or this claim's.
    pub fn is_open_to(&self, claim: &PersistentVolumeClaim) -> bool {
        self.spec.claim_ref.as_ref().is_none_or(|holder| {
            holder.namespace == claim.meta.key.namespace
                && holder.name == claim.meta.key.name
                && holder.uid.as_ref().is_none_or(|uid| *uid == claim.meta.uid)
        })
    }

    /// Whether it is reserved for the claim, or is free and offers what the claim asks for.
    pub fn would_do_for(&self, claim: &PersistentVolumeClaim) -> bool {
        let (has, wants) = (&self.spec, &claim.spec);
        if has.claim_ref.is_some() {
            return self.is_open_to(claim);
        }
        !self.meta.deleting
            && has.storage_class_name == wants.storage_class_name
            && has.volume_mode == wants.volume_mode
            && self.size() >= claim.requested()
            && wants.access_modes.iter().all(|mode| has.access_modes.contains(mode))
            && wants.selector.as_ref().is_none_or(|selector| selector.matches(&self.meta.labels))
    }

    /// Whether it is attached to one node at a time. `driver` finds a CSIDriver by its name.
    pub fn attaches_exclusively<'a>(
        &self,
        driver: impl Fn(&Text) -> Option<&'a CsiDriver>,
    ) -> bool {
        let VolumeSpec { access_modes, csi, is_disk, .. } = &self.spec;
        let skips_attaching = |csi: &CsiSource| {
            driver(&csi.driver).is_some_and(|driver| driver.spec.attach_required == Some(false))
        };
        csi.as_ref().map_or(*is_disk, |csi| !skips_attaching(csi))
            && !access_modes.is_empty()
            && !access_modes.iter().any(|mode| mode.ends_with("Many"))
    }

    /// Whether a pod on this node can mount it.
    pub fn is_reachable_from(&self, node: &Node) -> bool {
        self.spec.node_affinity.required.as_ref().is_none_or(|selector| selector.matches(node))
    }
}

/// What a claim asks for. The fields are those of the API.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[expect(missing_docs, reason = "the API's own fields")]
pub struct ClaimSpec {
    pub access_modes: Vec<Text>,
    pub resources: ResourceRequirements,
    pub selector: Option<LabelSelector>,
    pub storage_class_name: Text,
    pub volume_attributes_class_name: Text,
    pub volume_mode: Text,
    pub volume_name: Option<Text>,
}

/// The status of a claim. A volume's has only the phase.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[expect(missing_docs, reason = "the API's own fields")]
pub struct StorageStatus {
    pub phase: Text,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub access_modes: Vec<Text>,
    #[serde(skip_serializing_if = "ResourceList::is_empty")]
    pub capacity: ResourceList,
}

/// What a volume offers.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[expect(missing_docs, reason = "the API's own fields")]
pub struct VolumeSpec {
    pub access_modes: Vec<Text>,
    pub capacity: ResourceList,
    pub claim_ref: Option<ClaimReference>,
    pub csi: Option<CsiSource>,
    /// Whether it has one of the in-tree sources that are attached to a node.
    #[serde(
        deserialize_with = "is_present",
        rename = "awsElasticBlockStore",
        alias = "azureDisk",
        alias = "cinder",
        alias = "fc",
        alias = "gcePersistentDisk",
        alias = "iscsi",
        alias = "vsphereVolume"
    )]
    pub is_disk: bool,
    pub node_affinity: VolumeNodeAffinity,
    pub persistent_volume_reclaim_policy: Text,
    pub storage_class_name: Text,
    pub volume_attributes_class_name: Text,
    pub volume_mode: Text,
}

fn is_present<'de, D: Deserializer<'de>>(from: D) -> Result<bool, D::Error> {
    Ok(Option::<IgnoredAny>::deserialize(from)?.is_some())
}

/// The source of a volume that a CSI driver serves.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct CsiSource {
    /// The driver's name.
    pub driver: Text,
}

/// What a CSI driver says of itself.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct CsiDriver {
    /// Its metadata.
    #[serde(rename = "metadata")]
    pub meta: ObjectMeta,
    spec: CsiDriverSpec,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct CsiDriverSpec {
    attach_required: Option<bool>,
}

/// The nodes from which a volume can be reached.
#[derive(Debug, Default, PartialEq, Deserialize)]
pub struct VolumeNodeAffinity {
    /// None for every node.
    pub required: Option<NodeSelector>,
}

/// The claim of a volume. Without a UID, it only reserves the volume for a claim of that name.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
#[expect(missing_docs, reason = "the API's own fields")]
pub struct ClaimReference {
    pub namespace: Text,
    pub name: Text,
    pub uid: Option<Text>,
}

/// A way to provision volumes.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[expect(missing_docs, reason = "the API's own fields")]
pub struct StorageClass {
    #[serde(rename = "metadata")]
    pub meta: ObjectMeta,
    pub provisioner: Text,
    pub reclaim_policy: Text,
    pub volume_binding_mode: Text,
    pub allowed_topologies: Vec<TopologySelectorTerm>,
}

impl StorageClass {
    /// Whether its claims are bound only once a pod that mounts them has been given a node.
    pub fn waits_for_consumer(&self) -> bool {
        self.volume_binding_mode == "WaitForFirstConsumer"
    }

    /// Whether it makes volumes. Otherwise it only names some that exist.
    pub fn provisions(&self) -> bool {
        self.provisioner != "kubernetes.io/no-provisioner"
    }

    /// Whether it may make a volume for this node.
    pub fn allows(&self, node: &Node) -> bool {
        let is_met = |wanted: &TopologyRequirement| {
            node.meta.labels.get(&wanted.key).is_some_and(|value| wanted.values.contains(value))
        };
        let mut terms = self.allowed_topologies.iter();
        terms.len() == 0 || terms.any(|term| term.match_label_expressions.iter().all(is_met))
    }
}

/// Some nodes for which a class may make volumes.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TopologySelectorTerm {
    /// A node must meet them all.
    pub match_label_expressions: Vec<TopologyRequirement>,
}

/// A label that a node must have, with one of these values.
#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
#[expect(missing_docs, reason = "the API's own fields")]
pub struct TopologyRequirement {
    pub key: Text,
    pub values: Vec<Text>,
}

impl_view!(PersistentVolumeClaim);
impl_view!(PersistentVolume);
impl_view!(StorageClass);
impl_view!(CsiDriver);
