//! The pods behind a Service, kept up to date as they change.

use std::collections::{BTreeMap, BTreeSet};

use rollcall_engine::{Change, Context, Controller, Wake};
use rollcall_objects::{Key, Labels, Text, Time};
use serde::{Deserialize, Serialize};

use super::service::{Port, Service, Target};
use crate::throttle::Throttle;
use crate::views::{KUBELET_PODS, KubeletPod};

#[derive(Default)]
pub(crate) struct EndpointPods {
    pods: BTreeSet<Key>,
    /// The selector for which the namespace was searched. Since then, changes name the members.
    searched_for: Option<Labels>,
    throttle: Throttle,
}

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

impl EndpointPods {
    pub(super) fn pod_changed<C: Controller<Subject = Service, Memory = Self>>(
        change: &Change<KubeletPod>,
        wake: &mut Wake<'_, C>,
    ) {
        let Some(pod) = change.states().find(|pod| pod.ip.is_some()) else { return };
        let services = wake.subjects;
        for service in services.in_namespace(&pod.meta.key.namespace) {
            if change.new.as_ref().is_some_and(|new| service.selects(&new.meta)) {
                wake.subject(service).pods.insert(pod.meta.key.clone());
            } else if service.selects(&pod.meta) {
                wake.subject(service).pods.remove(&pod.meta.key);
            }
        }
    }

    /// The members by the ports that they serve, or when to ask again if there are many.
    pub(super) fn by_ports<'a>(
        &mut self,
        service: &'a Service,
        context: &Context<'a>,
    ) -> Result<BTreeMap<Vec<Port>, Vec<Member<'a>>>, Time> {
        self.throttle.paused_until(context.now).map_or(Ok(()), Err)?;
        let pods = context.cluster.objects(KUBELET_PODS);
        if self.searched_for.replace(service.spec.selector.clone()).as_ref()
            != Some(&service.spec.selector)
        {
            let selected = pods
                .in_namespace(&service.meta.key.namespace)
                .filter(|pod| pod.ip.is_some() && service.selects(&pod.meta));
            self.pods = selected.map(|pod| pod.meta.key.clone()).collect();
        }
        self.throttle.looked_at(self.pods.len(), context.now);
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for pod in self.pods.iter().filter_map(|key| pods.get(key)).filter(|pod| !pod.is_finished())
        {
            let ports = ports_of(service, pod);
            let Some(ip) =
                pod.ip.as_ref().filter(|_| !ports.is_empty() || service.spec.ports.is_empty())
            else {
                continue;
            };
            let hostname = pod
                .spec
                .hostname
                .clone()
                .filter(|_| pod.spec.subdomain.as_ref() == Some(&service.meta.key.name));
            let is_ready = service.spec.publish_not_ready_addresses
                || pod.summary.is_ready && !pod.meta.deleting;
            groups.entry(ports).or_default().push(Member { pod, ip, hostname, is_ready });
        }
        Ok(groups)
    }
}

impl Member<'_> {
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
