//! The pods behind a Service.

use std::sync::Arc;

use rollcall_engine::{Change, Cluster, Lister};
use rollcall_objects::Text;
use serde::{Deserialize, Serialize};

use super::service::{Port, Service, Target};
use crate::views::{KUBELET_PODS, KubeletPod};

/// A pod that has an address.
pub(super) struct Member<'a> {
    pub(super) pod: &'a KubeletPod,
    pub(super) ip: &'a Text,
    /// Its name within the Service's domain, if it asks for one.
    pub(super) hostname: Option<Text>,
    /// Whether it should get new connections.
    pub(super) is_ready: bool,
}

/// An endpoint's link to its pod.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct TargetRef {
    kind: Text,
    namespace: Text,
    pub(super) name: Text,
    uid: Text,
}

/// The Services that a pod's change is news to.
pub(super) fn services_of<'a>(
    change: &Change<KubeletPod>,
    services: Lister<'a, Service>,
) -> Vec<&'a Arc<Service>> {
    let [old, new] =
        [&change.old, &change.new].map(|pod| pod.as_deref().filter(|pod| pod.ip.is_some()));
    let gist = |pod: &KubeletPod| {
        (pod.ip.clone(), pod.summary.is_ready, pod.meta.deleting, pod.is_finished())
    };
    let has_same_labels = old.zip(new).is_some_and(|(old, new)| old.meta.labels == new.meta.labels);
    if has_same_labels && old.map(gist) == new.map(gist) {
        return Vec::new();
    }
    let states = new.into_iter().chain(old.filter(|_| !has_same_labels));
    states.flat_map(|pod| services.selecting::<Service>(&pod.meta)).collect()
}

/// The pods that a Service selects.
pub(super) fn selected<'a>(service: &Service, cluster: &'a Cluster) -> Vec<&'a Arc<KubeletPod>> {
    cluster.objects(KUBELET_PODS).labelled(&service.meta.key.namespace, &service.spec.selector)
}

impl<'a> Member<'a> {
    /// The pod as a member, with the ports that it serves, if it is one.
    pub(super) fn of(service: &Service, pod: &'a KubeletPod) -> Option<(Vec<Port>, Self)> {
        let ip = pod.ip.as_ref().filter(|_| service.selects(&pod.meta) && !pod.is_finished())?;
        let ports = Some(ports_of(service, pod))
            .filter(|it| !it.is_empty() || service.spec.ports.is_empty())?;
        let is_in_domain = pod.spec.subdomain.as_ref() == Some(&service.meta.key.name);
        let hostname = pod.spec.hostname.clone().filter(|_| is_in_domain);
        let is_ready =
            service.spec.publish_not_ready_addresses || pod.summary.is_ready && !pod.meta.deleting;
        Some((ports, Self { pod, ip, hostname, is_ready }))
    }

    pub(super) fn reference(&self) -> TargetRef {
        let meta = &self.pod.meta;
        TargetRef {
            kind: "Pod".into(),
            namespace: meta.key.namespace.clone(),
            name: meta.key.name.clone(),
            uid: meta.uid.clone(),
        }
    }
}

fn ports_of(service: &Service, pod: &KubeletPod) -> Vec<Port> {
    let number = |target: &Target| match target {
        Target::Number(number) => Some(*number),
        Target::Name(name) => {
            let mut ports = pod
                .spec
                .containers
                .iter()
                .chain(&pod.spec.init_containers)
                .flat_map(|it| &it.ports);
            ports.find(|port| port.name.as_ref() == Some(name))?.container_port.try_into().ok()
        }
    };
    let resolved = service.spec.ports.iter().filter_map(|it| {
        let mut port = it.own.clone();
        port.port = number(&it.target_port)?;
        Some(port)
    });
    resolved.collect()
}
