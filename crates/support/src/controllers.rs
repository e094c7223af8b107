//! The list of supporting controllers.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use rollcall_engine::Engine;
use rollcall_objects::schema::Schema;
use rollcall_objects::{Key, Kind, ResourceList, Text};
use rollcall_scheduler::Cache;

use crate::Detail;
use crate::housekeeping::{
    ClusterRoleAggregation, GarbageCollector, NamespaceController, PodGc, ResourceQuotaController,
    RootCaPublisher, ServiceAccountController,
};
use crate::kubelet::{Kubelets, NodeRegistration};
use crate::node_lifecycle::{NodeLifecycle, TaintEviction};
use crate::scheduler::Scheduler;
use crate::services::{
    EndpointSliceController, EndpointsController, LeftoverEndpoints, LoadBalancers,
};
use crate::volumes::{
    AttributesClassProtection, ClaimProtection, EphemeralClaimCollector, EphemeralVolumes,
    Reclaimer, VolumeBinder, VolumeProtection,
};

/// One of the controllers that a cluster needs besides those of its workloads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SupportController {
    /// Deletes objects whose owners are gone.
    GarbageCollector,
    /// Empties and removes namespaces that are being deleted.
    Namespace,
    /// Gives each namespace its `default` service account.
    ServiceAccount,
    /// Gives each namespace its `kube-root-ca.crt`.
    RootCertificate,
    /// Fills ClusterRoles such as `edit` with the rules of those that they select.
    ClusterRoleAggregation,
    /// Keeps the usage of each ResourceQuota.
    ResourceQuota,
    /// Keeps each Service's Endpoints.
    Endpoints,
    /// Keeps each Service's EndpointSlices.
    EndpointSlice,
    /// Deletes the pods of nodes that are gone.
    PodCollector,
    /// Binds claims to volumes, which it makes up as a provisioner would, and lets both go.
    /// It also makes the claims of ephemeral volumes.
    VolumeBinder,
    /// Taints nodes by their conditions.
    NodeLifecycle,
    /// Deletes the pods that do not tolerate their node's NoExecute taints.
    TaintEviction,
    /// Binds pods to nodes.
    Scheduler,
    /// Plays the kubelets of simulated nodes.
    Kubelet,
    /// Gives LoadBalancer Services an address. The driver must call [`crate::exchange_routes`].
    LoadBalancer,
}

/// What the supporting controllers need to know of their cluster.
#[derive(Clone, Debug)]
pub struct SupportConfig {
    /// Every kind that the server stores.
    pub kinds: Arc<[Kind]>,
    /// The PEM certificate that vouches for the server.
    pub root_certificate: Text,
    /// Patterns, with `*` and `?`, of the images that cannot be pulled.
    pub broken_images: Vec<String>,
    /// How much the kubelets simulate.
    pub detail: Detail,
    /// How far one watch may be behind another.
    pub watch_lag: Duration,
    /// Picks the order in which the scheduler takes equal nodes: see [`Cache::with_tie_break`].
    pub tie_break: u64,
    /// Whether the scheduler scores fewer nodes than kube-scheduler: see [`Cache::with_quick_scoring`].
    pub has_quick_scoring: bool,
    /// The pods that take room on nodes, and that this cluster does not hold.
    pub foreign_pods: Arc<Cache>,
    /// What each quota is charged for objects that this cluster does not hold.
    pub foreign_usage: BTreeMap<Key, ResourceList>,
}

impl Default for SupportConfig {
    /// The built-in kinds, watched without lag.
    fn default() -> Self {
        Self {
            kinds: Schema::get().stored_kinds().collect(),
            root_certificate: Text::default(),
            broken_images: Vec::new(),
            detail: Detail::Full,
            watch_lag: Duration::ZERO,
            tie_break: 0,
            has_quick_scoring: false,
            foreign_pods: Arc::default(),
            foreign_usage: BTreeMap::new(),
        }
    }
}

/// Tells an engine's supporting controllers that the server now stores the `new` kinds.
pub fn change_kinds(engine: &mut Engine, old: &[Kind], new: &[Kind]) {
    let missing_from = |list: &[Kind], kinds: &[Kind]| -> Vec<_> {
        let list: HashSet<_> = list.iter().collect();
        kinds.iter().copied().filter(|kind| !list.contains(kind)).collect()
    };
    let (added, removed) = (missing_from(old, new), missing_from(new, old));
    // Other controllers may read a built-in kind too.
    let is_custom = |kind: &Kind| Kind::built_in(kind.api_version(), kind.name()).is_none();
    removed.into_iter().filter(is_custom).for_each(|kind| engine.remove_kind(kind));
    GarbageCollector::set_kinds(engine, new, &added);
    engine.reconfigure(|it: &mut NamespaceController, setup| it.set_kinds(new, &added, setup));
    engine.reconfigure(|it: &mut ResourceQuotaController, setup| it.set_kinds(new, &added, setup));
}

impl SupportController {
    /// Every supporting controller.
    pub const ALL: [Self; 15] = [
        Self::GarbageCollector,
        Self::Namespace,
        Self::ServiceAccount,
        Self::RootCertificate,
        Self::ClusterRoleAggregation,
        Self::ResourceQuota,
        Self::Endpoints,
        Self::EndpointSlice,
        Self::PodCollector,
        Self::VolumeBinder,
        Self::NodeLifecycle,
        Self::TaintEviction,
        Self::Scheduler,
        Self::Kubelet,
        Self::LoadBalancer,
    ];

    /// Its short name and its long one in `--controllers`; kube-controller-manager's, if it has any.
    pub fn names(self) -> [&'static str; 2] {
        match self {
            Self::GarbageCollector => ["garbagecollector", "garbage-collector-controller"],
            Self::Namespace => ["namespace", "namespace-controller"],
            Self::ServiceAccount => ["serviceaccount", "serviceaccount-controller"],
            Self::RootCertificate => {
                ["root-ca-cert-publisher", "root-ca-certificate-publisher-controller"]
            }
            Self::ClusterRoleAggregation => {
                ["clusterrole-aggregation", "clusterrole-aggregation-controller"]
            }
            Self::ResourceQuota => ["resourcequota", "resourcequota-controller"],
            Self::Endpoints => ["endpoint", "endpoints-controller"],
            Self::EndpointSlice => ["endpointslice", "endpointslice-controller"],
            Self::PodCollector => ["podgc", "pod-garbage-collector-controller"],
            Self::VolumeBinder => ["persistentvolume-binder", "persistentvolume-binder-controller"],
            Self::NodeLifecycle => ["nodelifecycle", "node-lifecycle-controller"],
            Self::TaintEviction => ["taint-eviction", "taint-eviction-controller"],
            Self::Scheduler => ["scheduler", "kube-scheduler"],
            Self::Kubelet => ["kubelet", "simulated-kubelet"],
            Self::LoadBalancer => ["service", "service-lb-controller"],
        }
    }

    /// Whether it reads [`SupportConfig::kinds`], and so needs [`change_kinds`].
    pub fn reads_every_kind(self) -> bool {
        matches!(self, Self::GarbageCollector | Self::Namespace | Self::ResourceQuota)
    }

    /// Has an engine run it.
    pub fn add_to(self, engine: &mut Engine, support_config: &SupportConfig) {
        let SupportConfig { kinds, root_certificate, watch_lag, .. } = support_config;
        match self {
            Self::GarbageCollector => GarbageCollector::add_to(engine, kinds),
            Self::Namespace => engine.add(NamespaceController::new(kinds, *watch_lag)),
            Self::ServiceAccount => engine.add(ServiceAccountController),
            Self::RootCertificate => engine.add(RootCaPublisher(root_certificate.clone())),
            Self::ClusterRoleAggregation => engine.add(ClusterRoleAggregation),
            Self::ResourceQuota => engine.add(ResourceQuotaController::new(
                kinds,
                *watch_lag,
                support_config.foreign_usage.clone(),
            )),
            Self::Endpoints => {
                engine.add(EndpointsController);
                engine.add(LeftoverEndpoints);
            }
            Self::EndpointSlice => engine.add(EndpointSliceController),
            Self::PodCollector => engine.add(PodGc),
            Self::VolumeBinder => {
                engine.add(VolumeBinder::default());
                engine.add(Reclaimer);
                engine.add(EphemeralVolumes);
                engine.add(EphemeralClaimCollector);
                engine.add(ClaimProtection);
                engine.add(VolumeProtection);
                engine.add(AttributesClassProtection);
            }
            Self::NodeLifecycle => engine.add(NodeLifecycle),
            Self::TaintEviction => engine.add(TaintEviction),
            Self::Scheduler => engine.add(Scheduler::new(
                Cache::clone(&support_config.foreign_pods)
                    .with_tie_break(support_config.tie_break)
                    .with_quick_scoring(support_config.has_quick_scoring),
            )),
            Self::Kubelet => {
                engine.add(NodeRegistration::default());
                engine.add(Kubelets::new(support_config));
            }
            Self::LoadBalancer => engine.add(LoadBalancers::default()),
        }
    }
}
