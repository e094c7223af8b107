//! What objects take of their namespace's quotas, for admission and for the quota's controller.

use serde::Deserialize;

use crate::pod::{PodResources, ResourceRequirements};
use crate::{
    Annotations, Kind, ObjectMeta, Quantity, Requirement, ResourceList, Text, WireMeta, impl_view,
};

/// What follows a StorageClass's name in the name of a quota's resource.
pub(super) const PER_STORAGE_CLASS: &str = ".storageclass.storage.k8s.io/";
/// What follows a DeviceClass's name.
pub(super) const PER_DEVICE_CLASS: &str = ".deviceclass.resource.k8s.io/devices";

/// The most devices that one claim can get, which is what a request for all of them costs.
const MAX_DEVICES: u64 = 32;
const ATTRIBUTES_SCOPE: &str = "VolumeAttributesClass";

/// An object, as a quota sees it.
pub trait Usage {
    /// How much it takes of a resource that [`super::ResourceQuota::tracks`] for its kind.
    fn amount(&self, resource: &str) -> Quantity;

    /// Whether it is within one of a quota's scopes.
    fn is_in(&self, _scope: &Requirement) -> bool {
        false
    }
}

/// An object of a kind that is only counted.
#[derive(Clone, Copy, Debug)]
pub struct ObjectCount;

impl Usage for ObjectCount {
    fn amount(&self, _: &str) -> Quantity {
        Quantity::whole(1)
    }
}

impl Usage for PodResources {
    fn amount(&self, resource: &str) -> Quantity {
        self.usage(resource).or_else(|| self.requests.get(resource).copied()).unwrap_or_default()
    }

    fn is_in(&self, scope: &Requirement) -> bool {
        scope.key != ATTRIBUTES_SCOPE && scope.matches(&self.scopes)
    }
}

/// The view of a Service for quotas.
#[derive(Debug, PartialEq, Deserialize)]
pub struct ServiceUsage {
    #[serde(rename = "metadata")]
    meta: ObjectMeta,
    #[serde(default)]
    spec: ServiceSpec,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ServiceSpec {
    r#type: Text,
    ports: Vec<ServicePort>,
    allocate_load_balancer_node_ports: Option<bool>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ServicePort {
    node_port: i32,
}

impl Usage for ServiceUsage {
    fn amount(&self, resource: &str) -> Quantity {
        let ServiceSpec { r#type, ports, allocate_load_balancer_node_ports } = &self.spec;
        let is_allocated = *allocate_load_balancer_node_ports != Some(false);
        Quantity::whole(match (resource, &**r#type) {
            ("services.nodeports", "NodePort" | "LoadBalancer") => {
                ports.iter().filter(|port| is_allocated || port.node_port != 0).count() as u64
            }
            ("services.loadbalancers", "LoadBalancer") | ("services" | "count/services", _) => 1,
            _ => 0,
        })
    }
}

/// The view of a PersistentVolumeClaim for quotas.
#[derive(Debug, PartialEq, Deserialize)]
#[serde(from = "WireClaim")]
pub struct ClaimUsage {
    meta: ObjectMeta,
    class: Text,
    storage: Quantity,
    /// The VolumeAttributesClasses that it has or asks for.
    attributes: Vec<Text>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WireClaim {
    metadata: WireMeta<Annotations>,
    spec: ClaimSpec,
    status: ClaimStatus,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ClaimSpec {
    resources: ResourceRequirements,
    storage_class_name: Text,
    volume_attributes_class_name: Text,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ClaimStatus {
    allocated_resources: ResourceList,
    current_volume_attributes_class_name: Text,
    modify_volume_status: ModifyVolumeStatus,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ModifyVolumeStatus {
    target_volume_attributes_class_name: Text,
}

impl From<WireClaim> for ClaimUsage {
    fn from(WireClaim { metadata, spec, status }: WireClaim) -> Self {
        let legacy_class = metadata.annotations.get("volume.beta.kubernetes.io/storage-class");
        // A claim that was asked to shrink again pays for what it may have been given.
        let sizes = [&spec.resources.requests, &status.allocated_resources];
        let attributes = [
            spec.volume_attributes_class_name,
            status.current_volume_attributes_class_name,
            status.modify_volume_status.target_volume_attributes_class_name,
        ];
        Self {
            meta: metadata.meta(),
            class: legacy_class.map_or(spec.storage_class_name, |class| class.as_str().into()),
            storage: sizes
                .iter()
                .filter_map(|list| list.get("storage"))
                .max()
                .copied()
                .unwrap_or_default(),
            attributes: attributes.into_iter().filter(|name| !name.is_empty()).collect(),
        }
    }
}

impl Usage for ClaimUsage {
    fn amount(&self, resource: &str) -> Quantity {
        match resource.split_once(PER_STORAGE_CLASS).unwrap_or((&self.class, resource)) {
            (class, _) if self.class != class => Quantity::default(),
            (_, "requests.storage") => self.storage,
            _ => Quantity::whole(1),
        }
    }

    fn is_in(&self, scope: &Requirement) -> bool {
        let accepts = |name| scope.accepts(name);
        scope.key == ATTRIBUTES_SCOPE
            && if self.attributes.is_empty() {
                accepts(None)
            } else {
                self.attributes.iter().map(Some).any(accepts)
            }
    }
}

/// Whether it is the kind that [`DeviceUsage`] is a view of.
pub fn is_resource_claim(kind: Kind) -> bool {
    kind.name() == "ResourceClaim" && kind.group() == "resource.k8s.io"
}

/// The view of a ResourceClaim for quotas.
#[derive(Debug, PartialEq, Deserialize)]
pub struct DeviceUsage {
    #[serde(rename = "metadata")]
    meta: ObjectMeta,
    #[serde(default)]
    spec: DeviceSpec,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct DeviceSpec {
    devices: DeviceClaim,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
struct DeviceClaim {
    #[serde(deserialize_with = "crate::null_as_default")]
    requests: Vec<DeviceRequest>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct DeviceRequest {
    exactly: Option<Devices>,
    first_available: Vec<Devices>,
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Devices {
    device_class_name: Text,
    allocation_mode: Text,
    count: i64,
}

impl Usage for DeviceUsage {
    fn amount(&self, resource: &str) -> Quantity {
        let Some(class) = resource.strip_suffix(PER_DEVICE_CLASS) else {
            return Quantity::whole(1);
        };
        let count = |devices: &Devices| match &*devices.allocation_mode {
            _ if devices.device_class_name != class => 0,
            "All" => MAX_DEVICES,
            _ => devices.count.try_into().unwrap_or_default(),
        };
        // Any of a request's alternatives may be chosen, so it pays for the dearest.
        let dearest = |request: &DeviceRequest| {
            request.exactly.iter().chain(&request.first_available).map(count).max()
        };
        self.spec.devices.requests.iter().filter_map(dearest).map(Quantity::whole).sum()
    }
}

impl_view!(ServiceUsage);
impl_view!(ClaimUsage);
impl_view!(DeviceUsage);
