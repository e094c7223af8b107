//! Kinds of API object.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Mutex, PoisonError};

use crate::schema::{Message, Resource, Schema};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Names<'a> {
    /// The first letters of the plural, which nearly always settle a comparison.
    initials: u64,
    plural: &'a str,
    api_version: &'a str,
    name: &'a str,
    namespaced: bool,
}

const fn initials(plural: &str) -> u64 {
    let (mut bytes, mut at) = ([0; 8], 0);
    while at < bytes.len() && at < plural.len() {
        bytes[at] = plural.as_bytes()[at];
        at += 1;
    }
    u64::from_be_bytes(bytes)
}

/// A kind of API object, and where the server keeps it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Kind(&'static Names<'static>);

macro_rules! kinds {
    ($($constant:ident: $api_version:literal $name:literal $plural:literal $namespaced:literal,)*) => {
        impl Kind {
            $(
                #[doc = concat!("`", $api_version, "` ", $name, ".")]
                pub const $constant: Self = Self(&Names {
                    initials: initials($plural),
                    api_version: $api_version,
                    name: $name,
                    plural: $plural,
                    namespaced: $namespaced,
                });
            )*
        }
    };
}

kinds! {
    ANY: "*/*" "*" "*" true,
    CERTIFICATE_SIGNING_REQUEST: "certificates.k8s.io/v1" "CertificateSigningRequest" "certificatesigningrequests" false,
    CLUSTER_ROLE: "rbac.authorization.k8s.io/v1" "ClusterRole" "clusterroles" false,
    CLUSTER_ROLE_BINDING: "rbac.authorization.k8s.io/v1" "ClusterRoleBinding" "clusterrolebindings" false,
    CONFIG_MAP: "v1" "ConfigMap" "configmaps" true,
    CONTROLLER_REVISION: "apps/v1" "ControllerRevision" "controllerrevisions" true,
    CRON_JOB: "batch/v1" "CronJob" "cronjobs" true,
    CSI_DRIVER: "storage.k8s.io/v1" "CSIDriver" "csidrivers" false,
    CUSTOM_RESOURCE_DEFINITION: "apiextensions.k8s.io/v1" "CustomResourceDefinition" "customresourcedefinitions" false,
    DAEMON_SET: "apps/v1" "DaemonSet" "daemonsets" true,
    DEPLOYMENT: "apps/v1" "Deployment" "deployments" true,
    ENDPOINTS: "v1" "Endpoints" "endpoints" true,
    ENDPOINT_SLICE: "discovery.k8s.io/v1" "EndpointSlice" "endpointslices" true,
    EVENT: "v1" "Event" "events" true,
    HORIZONTAL_POD_AUTOSCALER: "autoscaling/v2" "HorizontalPodAutoscaler" "horizontalpodautoscalers" true,
    INGRESS: "networking.k8s.io/v1" "Ingress" "ingresses" true,
    INGRESS_CLASS: "networking.k8s.io/v1" "IngressClass" "ingressclasses" false,
    JOB: "batch/v1" "Job" "jobs" true,
    LEASE: "coordination.k8s.io/v1" "Lease" "leases" true,
    LIMIT_RANGE: "v1" "LimitRange" "limitranges" true,
    MUTATING_WEBHOOK_CONFIGURATION: "admissionregistration.k8s.io/v1" "MutatingWebhookConfiguration" "mutatingwebhookconfigurations" false,
    NAMESPACE: "v1" "Namespace" "namespaces" false,
    NODE: "v1" "Node" "nodes" false,
    PERSISTENT_VOLUME: "v1" "PersistentVolume" "persistentvolumes" false,
    PERSISTENT_VOLUME_CLAIM: "v1" "PersistentVolumeClaim" "persistentvolumeclaims" true,
    POD: "v1" "Pod" "pods" true,
    POD_DISRUPTION_BUDGET: "policy/v1" "PodDisruptionBudget" "poddisruptionbudgets" true,
    PRIORITY_CLASS: "scheduling.k8s.io/v1" "PriorityClass" "priorityclasses" false,
    REPLICATION_CONTROLLER: "v1" "ReplicationController" "replicationcontrollers" true,
    REPLICA_SET: "apps/v1" "ReplicaSet" "replicasets" true,
    RESOURCE_CLAIM: "resource.k8s.io/v1" "ResourceClaim" "resourceclaims" true,
    RESOURCE_CLAIM_TEMPLATE: "resource.k8s.io/v1" "ResourceClaimTemplate" "resourceclaimtemplates" true,
    RESOURCE_QUOTA: "v1" "ResourceQuota" "resourcequotas" true,
    ROLE: "rbac.authorization.k8s.io/v1" "Role" "roles" true,
    ROLE_BINDING: "rbac.authorization.k8s.io/v1" "RoleBinding" "rolebindings" true,
    RUNTIME_CLASS: "node.k8s.io/v1" "RuntimeClass" "runtimeclasses" false,
    SECRET: "v1" "Secret" "secrets" true,
    SERVICE: "v1" "Service" "services" true,
    SERVICE_ACCOUNT: "v1" "ServiceAccount" "serviceaccounts" true,
    STATEFUL_SET: "apps/v1" "StatefulSet" "statefulsets" true,
    STORAGE_CLASS: "storage.k8s.io/v1" "StorageClass" "storageclasses" false,
    VALIDATING_ADMISSION_POLICY: "admissionregistration.k8s.io/v1" "ValidatingAdmissionPolicy" "validatingadmissionpolicies" false,
    VALIDATING_ADMISSION_POLICY_BINDING: "admissionregistration.k8s.io/v1" "ValidatingAdmissionPolicyBinding" "validatingadmissionpolicybindings" false,
    VALIDATING_WEBHOOK_CONFIGURATION: "admissionregistration.k8s.io/v1" "ValidatingWebhookConfiguration" "validatingwebhookconfigurations" false,
}

impl Kind {
    /// A kind that discovery describes. Its names are kept, once, for the life of the process.
    pub fn new(api_version: &str, name: &str, plural: &str, namespaced: bool) -> Self {
        static KNOWN: Mutex<BTreeMap<&str, Vec<Kind>>> = Mutex::new(BTreeMap::new());
        let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        let wanted = Names { initials: initials(plural), plural, api_version, name, namespaced };
        let found = known.get(plural).into_iter().flatten().find(|kind| *kind.0 == wanted);
        found.copied().unwrap_or_else(|| {
            let [plural, api_version, name] =
                [plural, api_version, name].map(|it| &*it.to_owned().leak());
            let names = Names { initials: wanted.initials, plural, api_version, name, namespaced };
            let kind = Self(Box::leak(Box::new(names)));
            known.entry(plural).or_default().push(kind);
            kind
        })
    }

    /// The built-in kind that a manifest names.
    pub fn built_in(api_version: &str, name: &str) -> Option<Self> {
        Schema::get().resource_of(api_version, name).map(Resource::as_kind)
    }

    /// What discovery says of it, if it is built in.
    pub fn resource(self) -> Option<&'static Resource> {
        Schema::get().resource(self.api_version(), self.plural())
    }

    /// Its fields, if it is built in.
    pub fn message(self) -> Option<&'static Message> {
        self.resource()?.message()
    }

    /// `replicasets.apps`, or `pods` in the core group.
    pub fn qualified_plural(self) -> String {
        let dot = if self.group().is_empty() { "" } else { "." };
        format!("{}{dot}{}", self.plural(), self.group())
    }

    /// `apps/v1`, or `v1` in the core group.
    pub const fn api_version(self) -> &'static str {
        self.0.api_version
    }

    /// `apps`, or nothing in the core group.
    pub fn group(self) -> &'static str {
        self.api_version().split_once('/').map_or("", |(group, _)| group)
    }

    /// `v1`, in any group.
    pub fn version(self) -> &'static str {
        self.api_version().rsplit('/').next().unwrap_or_default()
    }

    /// `ReplicaSet`.
    pub const fn name(self) -> &'static str {
        self.0.name
    }

    /// `replicasets`, as in URLs and RBAC rules.
    pub const fn plural(self) -> &'static str {
        self.0.plural
    }

    /// Whether its objects live in namespaces.
    pub const fn is_namespaced(self) -> bool {
        self.0.namespaced
    }
}

impl Ord for Kind {
    fn cmp(&self, other: &Self) -> Ordering {
        if std::ptr::eq(self.0, other.0) { Ordering::Equal } else { self.0.cmp(other.0) }
    }
}

impl PartialOrd for Kind {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Hash for Kind {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.plural.hash(state);
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl fmt::Debug for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
