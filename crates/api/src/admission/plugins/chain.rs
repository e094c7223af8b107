//! kube-apiserver's plugins, in the order in which they run.

#[derive(Debug)]
pub(super) struct Plugin {
    pub(super) name: &'static str,
    pub(super) is_default: bool,
}

pub(super) static PLUGINS: &[Plugin] = &[
    Plugin { name: "NamespaceLifecycle", is_default: true },
    Plugin { name: "LimitRanger", is_default: true },
    Plugin { name: "ServiceAccount", is_default: true },
    Plugin { name: "TaintNodesByCondition", is_default: true },
    Plugin { name: "PodSecurity", is_default: true },
    Plugin { name: "Priority", is_default: true },
    Plugin { name: "DefaultTolerationSeconds", is_default: true },
    Plugin { name: "DefaultStorageClass", is_default: true },
    Plugin { name: "StorageObjectInUseProtection", is_default: true },
    Plugin { name: "OwnerReferencesPermissionEnforcement", is_default: false },
    Plugin { name: "PersistentVolumeClaimResize", is_default: true },
    Plugin { name: "RuntimeClass", is_default: true },
    Plugin { name: "CertificateApproval", is_default: true },
    Plugin { name: "CertificateSigning", is_default: true },
    Plugin { name: "ClusterTrustBundleAttest", is_default: true },
    Plugin { name: "CertificateSubjectRestriction", is_default: true },
    Plugin { name: "DefaultIngressClass", is_default: true },
    Plugin { name: "PodTopologyLabels", is_default: true },
    Plugin { name: "MutatingAdmissionPolicy", is_default: true },
    Plugin { name: "MutatingAdmissionWebhook", is_default: true },
    Plugin { name: "ValidatingAdmissionPolicy", is_default: true },
    Plugin { name: "ValidatingAdmissionWebhook", is_default: true },
    Plugin { name: "ResourceQuota", is_default: true },
];

/// The plugins that only kube-apiserver has. All are off by default.
pub(super) const UNSUPPORTED: &[&str] = &[
    "AlwaysAdmit",
    "AlwaysDeny",
    "AlwaysPullImages",
    "DenyServiceExternalIPs",
    "EventRateLimit",
    "ExtendedResourceToleration",
    "ImagePolicyWebhook",
    "LimitPodHardAntiAffinityTopology",
    "NamespaceAutoProvision",
    "NamespaceExists",
    "NodeRestriction",
    "PodNodeSelector",
    "PodTolerationRestriction",
];
