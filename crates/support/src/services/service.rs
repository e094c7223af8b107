//! The view of a Service.

use rollcall_engine::Selecting;
use rollcall_objects::{Kind, Labels, ObjectMeta, Source, Text, impl_view};
use serde::{Deserialize, Serialize};

pub(super) const SERVICES: Source<Service> = Source::new(Kind::SERVICE);

#[derive(PartialEq, Deserialize)]
pub(crate) struct Service {
    #[serde(rename = "metadata")]
    pub(super) meta: ObjectMeta,
    pub(super) spec: Spec,
    #[serde(default)]
    pub(super) status: Status,
}

impl_view!(Service);

#[derive(Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Spec {
    pub(super) r#type: Text,
    pub(super) selector: Labels,
    pub(super) ports: Vec<ServicePort>,
    #[serde(rename = "clusterIP")]
    cluster_ip: Text,
    pub(super) publish_not_ready_addresses: bool,
    pub(super) external_traffic_policy: Text,
    pub(super) load_balancer_class: Option<Text>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ServicePort {
    #[serde(flatten)]
    pub(super) own: Port,
    pub(super) target_port: Target,
}

/// A port of a Service or of its endpoints.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Port {
    name: Text,
    pub(super) port: u16,
    pub(super) protocol: Text,
    #[serde(skip_serializing_if = "Option::is_none")]
    app_protocol: Option<Text>,
}

#[derive(PartialEq, Deserialize)]
#[serde(untagged)]
pub(super) enum Target {
    Number(u16),
    Name(Text),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Status {
    pub(super) load_balancer: LoadBalancerStatus,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct LoadBalancerStatus {
    pub(super) ingress: Vec<Ingress>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Ingress {
    pub(super) ip: Text,
    pub(super) ports: Vec<IngressPort>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct IngressPort {
    pub(super) port: u16,
    pub(super) protocol: Text,
}

impl Selecting<Self> for Service {
    fn required(service: &Self) -> Option<&Labels> {
        service.has_selector().then_some(&service.spec.selector)
    }
}

impl Service {
    /// Whether its endpoints are ours to keep, and not its owner's.
    pub(super) fn has_selector(&self) -> bool {
        !self.spec.selector.is_empty() && self.spec.r#type != "ExternalName"
    }

    pub(super) fn selects(&self, pod: &ObjectMeta) -> bool {
        self.has_selector() && pod.labels.includes(&self.spec.selector)
    }

    /// The labels that its endpoints get, before that of their manager.
    pub(super) fn endpoint_labels(&self) -> Labels {
        match &*self.spec.cluster_ip {
            "None" => self.meta.labels.with("service.kubernetes.io/headless", ""),
            _ => self.meta.labels.clone(),
        }
    }
}
