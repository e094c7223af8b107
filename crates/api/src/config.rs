//! What kube-apiserver's flags would choose.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::ops::RangeInclusive;

use ipnet::{IpNet, Ipv4Net};
use rollcall_objects::Key;

/// How an API behaves.
#[derive(Clone, Debug)]
pub struct ApiConfig {
    /// It refuses to create more objects of one kind than this.
    pub capacity: usize,
    /// Where Services' cluster IPs come from: one range, or one of each family.
    pub service_ranges: Vec<IpNet>,
    /// Where their node ports come from.
    pub node_ports: RangeInclusive<u16>,
    /// The authorizers, in order.
    pub authorization: Vec<Mode>,
    /// The admission plugins that run.
    pub plugins: AdmissionPlugins,
    /// Where on loopback the webhooks behind these Services listen.
    pub webhook_services: BTreeMap<Key, SocketAddr>,
    /// Whether the ServiceAccount `default` counts as there in every namespace.
    pub assumes_default_account: bool,
    /// Whether the kubelets are simulated, so that writers are warned of what those leave out.
    pub simulates_nodes: bool,
    /// Whether fields are kept that Kubernetes 1.34 drops by default.
    pub alpha_features: AlphaFeatures,
}

/// The admission plugins that run. By default they are those of kube-apiserver.
#[derive(Clone, Debug, Default)]
pub struct AdmissionPlugins {
    pub(crate) added: Vec<String>,
    pub(crate) removed: Vec<String>,
}

/// One of the authorizers that kube-apiserver's `--authorization-mode` lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Allows everything.
    AlwaysAllow,
    /// Allows nothing.
    AlwaysDeny,
    /// Allows nothing, and says so to a kubelet, which the real one would let read its own pods.
    Node,
    /// Allows what the user's roles allow.
    Rbac,
}

/// The feature gates that are on although Kubernetes 1.34 has them off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AlphaFeatures {
    /// `MaxUnavailableStatefulSet` and `DeploymentReplicaSetTerminatingReplicas`, which rollcall's
    /// controllers implement.
    pub of_workloads: bool,
    /// Those of a pod's fields, such as `ImageVolume`. The fields are stored, but hardly validated.
    pub of_pods: bool,
}

impl AlphaFeatures {
    /// For a model of a cluster whose gates are unknown.
    pub const ALL: Self = Self { of_workloads: true, of_pods: true };
    /// As on a real server.
    pub const NONE: Self = Self { of_workloads: false, of_pods: false };
}

impl Default for ApiConfig {
    fn default() -> Self {
        Self {
            capacity: usize::MAX,
            service_ranges: vec![Ipv4Net::new_assert(Ipv4Addr::new(10, 96, 0, 0), 16).into()],
            node_ports: 30_000..=32_767,
            authorization: vec![Mode::AlwaysAllow],
            plugins: AdmissionPlugins::default(),
            webhook_services: BTreeMap::new(),
            assumes_default_account: true,
            simulates_nodes: false,
            alpha_features: AlphaFeatures::ALL,
        }
    }
}
