//! kube-apiserver's plugins, in the order in which they run.

use serde_json::Value;

use super::{
    certificates, default_class, limit_ranger, namespace_lifecycle, optional, owner_references,
    persistent_volume_claim_resize, pod_security, priority, runtime_class, service_account,
    storage_protection, taints,
};
use crate::attributes::Attributes;
use crate::errors::Result;

type Mutate = fn(&Attributes<'_>, &mut Value) -> Result<()>;
type Validate = fn(&Attributes<'_>, &Value) -> Result<()>;

/// A plugin is asked about every write, and picks those that concern it.
#[derive(Debug)]
pub(super) struct Plugin {
    pub(super) name: &'static str,
    pub(super) is_default: bool,
    pub(super) mutate: Option<Mutate>,
    pub(super) validate: Option<Validate>,
}

pub(super) static PLUGINS: &[Plugin] = &[
    off("AlwaysAdmit"),
    on("NamespaceLifecycle").mutating(namespace_lifecycle::admit),
    off("NamespaceExists").validating(optional::require_namespace),
    off("LimitPodHardAntiAffinityTopology").validating(optional::limit_anti_affinity),
    on("LimitRanger").mutating(limit_ranger::mutate).validating(limit_ranger::validate),
    on("ServiceAccount").mutating(service_account::mutate).validating(service_account::validate),
    off("NodeRestriction").validating(optional::refuse_nodes),
    on("TaintNodesByCondition").mutating(taints::taint_new_node),
    on("PodSecurity").validating(pod_security::validate),
    on("Priority").mutating(priority::mutate).validating(priority::validate),
    on("DefaultTolerationSeconds").mutating(taints::tolerate_node_trouble),
    off("ExtendedResourceToleration").mutating(taints::tolerate_extended_resources),
    on("DefaultStorageClass").mutating(default_class::of_claim),
    on("StorageObjectInUseProtection").mutating(storage_protection::mutate),
    off("OwnerReferencesPermissionEnforcement").validating(owner_references::validate),
    on("PersistentVolumeClaimResize").validating(persistent_volume_claim_resize::validate),
    on("RuntimeClass").mutating(runtime_class::mutate).validating(runtime_class::validate),
    on("CertificateApproval").validating(certificates::check_approver),
    on("CertificateSigning").validating(certificates::check_signer),
    on("CertificateSubjectRestriction").validating(certificates::check_subject),
    on("DefaultIngressClass").mutating(default_class::of_ingress),
    off("DenyServiceExternalIPs").validating(optional::deny_external_ips),
    // These do nothing in Kubernetes 1.34 either, unless a feature gate is opened.
    on("ClusterTrustBundleAttest"),
    on("PodTopologyLabels"),
    on("MutatingAdmissionPolicy"),
    // These are stages of their own, which come after all the others.
    on("MutatingAdmissionWebhook"),
    on("ValidatingAdmissionPolicy"),
    on("ValidatingAdmissionWebhook"),
    on("ResourceQuota"),
];

/// The plugins that only kube-apiserver has. All are off by default.
pub(super) const UNSUPPORTED: &[&str] = &[
    "AlwaysDeny",
    "AlwaysPullImages",
    "EventRateLimit",
    "ImagePolicyWebhook",
    "NamespaceAutoProvision",
    "PodNodeSelector",
    "PodTolerationRestriction",
];

const fn on(name: &'static str) -> Plugin {
    Plugin { name, is_default: true, mutate: None, validate: None }
}

const fn off(name: &'static str) -> Plugin {
    Plugin { is_default: false, ..on(name) }
}

impl Plugin {
    const fn mutating(self, mutate: Mutate) -> Self {
        Self { mutate: Some(mutate), ..self }
    }

    const fn validating(self, validate: Validate) -> Self {
        Self { validate: Some(validate), ..self }
    }
}
