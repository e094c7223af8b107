//! What a pod takes of its node and of its namespace's quotas.

use std::borrow::Cow;

use serde::Deserialize;

use super::{Container, ContainerPort, PodSpec};
use crate::{Labels, Quantity, ResourceList};

/// The resources that a quota can limit for pods, by request or by limit.
const COMPUTE_RESOURCES: [&str; 3] = ["cpu", "memory", "ephemeral-storage"];

/// What a container that requests no CPU or no memory counts for in a node's score.
const NON_ZERO_REQUESTS: [(&str, Quantity); 2] =
    [("cpu", Quantity::millis(100)), ("memory", Quantity::millis(1000 * (200 << 20)))];

/// Millicores and bytes, by which kube-scheduler scores nodes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct CpuAndMemory(pub [i64; 2]);

impl CpuAndMemory {
    /// Those of a list. Each is at most 2^55, which leaves room to take percentages.
    pub fn of(list: &ResourceList) -> Self {
        Self([("cpu", 1_000_000), ("memory", 1_000_000_000)].map(|(name, unit)| {
            list.get(name).map_or(0, |amount| (amount.nanos() / unit).clamp(0, 1 << 55) as i64)
        }))
    }

    /// Combines each of its amounts with the other's.
    pub fn combine(self, other: Self, how: fn(i64, i64) -> i64) -> Self {
        Self([0, 1].map(|index| how(self.0[index], other.0[index])))
    }
}

/// The part of a pod's spec that takes room.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(from = "PodSpec")]
pub struct PodResources {
    /// The most that its containers request at any one time.
    pub requests: ResourceList,
    /// Likewise for their limits.
    pub limits: ResourceList,
    /// Its requests, with a default for each container that makes none.
    pub non_zero_requests: CpuAndMemory,
    /// The ports of the node that it holds.
    pub host_ports: Vec<ContainerPort>,
    /// The quota scopes that it is in, such as `BestEffort`.
    pub scopes: Labels,
}

impl ContainerPort {
    /// Whether one node cannot give the host ports of both.
    pub fn collides_with(&self, other: &Self) -> bool {
        let is_any = |port: &Self| matches!(&*port.host_ip, "" | "0.0.0.0");
        (self.host_port, &self.protocol) == (other.host_port, &other.protocol)
            && (self.host_ip == other.host_ip || is_any(self) || is_any(other))
    }
}

impl Container {
    /// Whether, as an init container, it goes on running beside the others.
    fn is_sidecar(&self) -> bool {
        self.restart_policy.as_deref() == Some("Always")
    }
}

impl PodResources {
    /// What the pod counts for under one name of a quota, if that name is about pods.
    pub fn usage(&self, name: &str) -> Option<Quantity> {
        let of = |amounts: &ResourceList, name| amounts.get(name).copied().unwrap_or_default();
        match name.split_once('.') {
            _ if matches!(name, "pods" | "count/pods") => Some(Quantity::whole(1)),
            Some(("requests", resource)) if resource != "storage" => {
                Some(of(&self.requests, resource))
            }
            Some(("limits", resource)) => Some(of(&self.limits, resource)),
            _ => COMPUTE_RESOURCES.contains(&name).then(|| of(&self.requests, name)),
        }
    }
}

impl From<PodSpec> for PodResources {
    fn from(spec: PodSpec) -> Self {
        spec.resources()
    }
}

impl PodSpec {
    /// What it takes of a node and of quotas. Pod-level resources stand in for the containers'.
    pub fn resources(&self) -> PodResources {
        let mut requests = self.peak(|container| Cow::Borrowed(&container.resources.requests));
        let mut limits = self.peak(|container| Cow::Borrowed(&container.resources.limits));
        for (name, limit) in &self.resources.limits {
            // As the server defaults a pod-level request that no container makes either.
            requests.entry(name.clone()).or_insert(*limit);
            limits.insert(name.clone(), *limit);
        }
        requests.extend(self.resources.requests.clone());
        let asks = ["cpu", "memory"]
            .iter()
            .any(|it| requests.contains_key(*it) || limits.contains_key(*it));
        combine(&mut requests, &self.overhead, std::ops::Add::add);
        // Overhead does not limit what has no limit.
        for (name, limit) in &mut limits {
            *limit = *limit + self.overhead.get(name).copied().unwrap_or_default();
        }
        let ends = self.active_deadline_seconds.is_some();
        let scopes = [
            (if asks { "NotBestEffort" } else { "BestEffort" }, ""),
            (if ends { "Terminating" } else { "NotTerminating" }, ""),
        ];
        let class = self.priority_class_name.as_deref().map(|name| ("PriorityClass", name));
        let is_cross_namespace = self
            .affinity
            .pod_terms()
            .any(|it| !it.namespaces.is_empty() || it.namespace_selector.is_some());
        let reach = is_cross_namespace.then_some(("CrossNamespacePodAffinity", ""));
        let sidecars = self.init_containers.iter().filter(|it| it.is_sidecar());
        let ports = self.containers.iter().chain(sidecars).flat_map(|it| &it.ports);
        let host_ports = ports.filter(|port| port.host_port > 0).cloned().collect();
        PodResources {
            requests,
            limits,
            non_zero_requests: self.non_zero_requests(),
            host_ports,
            scopes: scopes.into_iter().chain(class).chain(reach).collect(),
        }
    }

    fn non_zero_requests(&self) -> CpuAndMemory {
        let mut requests = self.peak(|container| {
            let mut requests = Cow::Borrowed(&container.resources.requests);
            for (name, default) in NON_ZERO_REQUESTS {
                if !requests.contains_key(name) {
                    requests.to_mut().insert(name.into(), default);
                }
            }
            requests
        });
        requests.extend(self.resources.requests.clone());
        combine(&mut requests, &self.overhead, std::ops::Add::add);
        CpuAndMemory::of(&requests)
    }

    /// Init containers run one at a time, each beside the sidecars that came before it.
    fn peak(&self, side: fn(&Container) -> Cow<'_, ResourceList>) -> ResourceList {
        let (mut running, mut peak) = (ResourceList::new(), ResourceList::new());
        for init in &self.init_containers {
            let mut moment = running.clone();
            combine(&mut moment, &side(init), std::ops::Add::add);
            combine(&mut peak, &moment, Ord::max);
            if init.is_sidecar() {
                running = moment;
            }
        }
        for container in &self.containers {
            combine(&mut running, &side(container), std::ops::Add::add);
        }
        combine(&mut running, &peak, Ord::max);
        running
    }
}

fn combine(total: &mut ResourceList, more: &ResourceList, how: fn(Quantity, Quantity) -> Quantity) {
    for (name, amount) in more {
        total.entry(name.clone()).and_modify(|it| *it = how(*it, *amount)).or_insert(*amount);
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_peak_counts_sidecars_beside_later_containers() {
        let cpu = |amount: &str, policy: Option<&str>| json!({"resources": {"requests": {"cpu": amount}}, "restartPolicy": policy});
        for (init, expected) in [("1", "2500m"), ("3", "3500m")] {
            let spec = json!({
                "initContainers": [cpu("500m", Some("Always")), cpu(init, Some("OnFailure"))],
                "containers": [cpu("1", None), cpu("1", None)],
            });
            let footprint = PodResources::deserialize(spec).unwrap();
            assert_eq!(footprint.usage("requests.cpu").unwrap().to_string(), expected);
        }
    }

    #[test]
    fn overhead_sets_no_limit_and_leaves_a_pod_best_effort() {
        let spec = json!({"containers": [{}], "overhead": {"cpu": "1"}});
        let resources = PodResources::deserialize(spec).unwrap();
        assert_eq!(resources.usage("requests.cpu"), Some(Quantity::whole(1)));
        assert!(resources.limits.is_empty() && resources.scopes.get("BestEffort").is_some());
    }
}
