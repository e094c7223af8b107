//! The kinds that the tools read and write, and where the API keeps them.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Deployment,
    DaemonSet,
    StatefulSet,
    CronJob,
    Job,
    ReplicationController,
    ReplicaSet,
    ControllerRevision,
    PersistentVolumeClaim,
    PodDisruptionBudget,
    Node,
    Pod,
    Event,
    Namespace,
    ResourceQuota,
    HorizontalPodAutoscaler,
    PersistentVolume,
    VolumeAttachment,
}

impl Kind {
    /// All that the workload controllers read or write.
    pub(crate) const WORKLOAD_RELATED: [Self; 13] = [
        Self::StatefulSet,
        Self::CronJob,
        Self::Job,
        Self::PersistentVolumeClaim,
        Self::PodDisruptionBudget,
        Self::Deployment,
        Self::DaemonSet,
        Self::ReplicationController,
        Self::ReplicaSet,
        Self::ControllerRevision,
        Self::Node,
        Self::Pod,
        Self::Event,
    ];

    pub(crate) fn api_version(self) -> &'static str {
        match self {
            Self::Deployment
            | Self::DaemonSet
            | Self::StatefulSet
            | Self::ReplicaSet
            | Self::ControllerRevision => "apps/v1",
            Self::CronJob | Self::Job => "batch/v1",
            Self::PodDisruptionBudget => "policy/v1",
            Self::HorizontalPodAutoscaler => "autoscaling/v2",
            Self::VolumeAttachment => "storage.k8s.io/v1",
            _ => "v1",
        }
    }

    /// The path of all objects of this kind, across namespaces.
    pub(crate) fn everywhere(self) -> String {
        format!("{}/{}", self.root(), self.plural())
    }

    /// The path of this kind in `namespace`, which kinds without namespaces ignore.
    pub(crate) fn collection(self, namespace: &str) -> String {
        match self {
            Self::Node | Self::Namespace | Self::PersistentVolume | Self::VolumeAttachment => {
                self.everywhere()
            }
            _ => format!("{}/namespaces/{namespace}/{}", self.root(), self.plural()),
        }
    }

    pub(crate) fn object(self, namespace: &str, name: &str) -> String {
        format!("{}/{name}", self.collection(namespace))
    }

    fn root(self) -> String {
        match self.api_version() {
            "v1" => "/api/v1".to_owned(),
            group => format!("/apis/{group}"),
        }
    }

    /// Its name in paths, such as `replicasets`.
    pub(crate) fn plural(self) -> String {
        format!("{self}s").to_lowercase()
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, formatter)
    }
}
