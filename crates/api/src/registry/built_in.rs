//! The strategies of the built-in kinds that neither make pods nor define kinds.

use rollcall_objects::Kind;
use serde_json::Value;

use super::admissionregistration::{policy as admission_policy, webhook};
use super::core::{
    claim, config_map, endpoints, event, limit_range, namespace, node, resource_quota, secret,
    service, service_account, volume,
};
use super::flowcontrol::{flow_schema, priority_level};
use super::networking::{addresses, ingress, ingress_class, network_policy};
use super::resource::{claim as resource_claim, device_class, slice};
use super::storage::{attachment, class, csi};
use super::{
    Strategy, apiregistration, autoscaling, certificates, coordination, discovery, policy, rbac,
    runtime_class, scheduling,
};
use crate::Subresource;
use crate::attributes::Attributes;
use crate::json::Edit;
use crate::validation::FieldPath;

pub(super) fn strategy(kind: Kind, subresource: Subresource) -> Strategy {
    Strategy { validate: validate_what_is_new, ..listed(kind, subresource) }
}

fn listed(kind: Kind, subresource: Subresource) -> Strategy {
    match (kind.plural(), subresource.name()) {
        ("apiservices", "") => apiregistration::API_SERVICE,
        ("apiservices", "status") => apiregistration::STATUS,
        ("certificatesigningrequests", "") => certificates::SIGNING_REQUEST,
        ("certificatesigningrequests", "approval" | "status") => certificates::STATUS_OR_APPROVAL,
        ("clusterrolebindings" | "rolebindings", "") => rbac::BINDING,
        ("clusterroles" | "roles", "") => rbac::ROLE,
        ("configmaps", "") => config_map::CONFIG_MAP,
        ("csidrivers", "") => csi::DRIVER,
        ("csinodes", "") => csi::NODE,
        ("csistoragecapacities", "") => csi::STORAGE_CAPACITY,
        ("deviceclasses", "") => device_class::DEVICE_CLASS,
        ("endpoints", "") => endpoints::ENDPOINTS,
        ("endpointslices", "") => discovery::ENDPOINT_SLICE,
        ("events", "") => event::EVENT,
        ("flowschemas", "") => flow_schema::FLOW_SCHEMA,
        ("flowschemas" | "prioritylevelconfigurations", "status") => super::flowcontrol::STATUS,
        ("horizontalpodautoscalers", "") => autoscaling::AUTOSCALER,
        ("horizontalpodautoscalers", "status") => autoscaling::STATUS,
        ("ingressclasses", "") => ingress_class::INGRESS_CLASS,
        ("ingresses", "") => ingress::INGRESS,
        ("ingresses", "status") => ingress::STATUS,
        ("ipaddresses", "") => addresses::IP_ADDRESS,
        ("leases", "") => coordination::LEASE,
        ("limitranges", "") => limit_range::LIMIT_RANGE,
        ("mutatingwebhookconfigurations" | "validatingwebhookconfigurations", "") => {
            webhook::CONFIGURATION
        }
        ("namespaces", "") => namespace::NAMESPACE,
        ("namespaces", "finalize") => namespace::FINALIZE,
        ("namespaces", "status") => namespace::STATUS,
        ("networkpolicies", "") => network_policy::NETWORK_POLICY,
        ("nodes", "") => node::NODE,
        ("nodes", "status") => node::STATUS,
        ("persistentvolumeclaims", "") => claim::CLAIM,
        ("persistentvolumeclaims", "status") => claim::STATUS,
        ("persistentvolumes", "") => volume::VOLUME,
        ("persistentvolumes", "status") => volume::STATUS,
        ("poddisruptionbudgets", "") => policy::DISRUPTION_BUDGET,
        ("poddisruptionbudgets", "status") => policy::STATUS,
        ("priorityclasses", "") => scheduling::PRIORITY_CLASS,
        ("prioritylevelconfigurations", "") => priority_level::PRIORITY_LEVEL,
        ("resourceclaims", "") => resource_claim::CLAIM,
        ("resourceclaims", "status") => super::resource::claim_status::STATUS,
        ("resourceclaimtemplates", "") => resource_claim::TEMPLATE,
        ("resourcequotas", "") => resource_quota::RESOURCE_QUOTA,
        ("resourcequotas", "status") => resource_quota::STATUS,
        ("resourceslices", "") => slice::SLICE,
        ("runtimeclasses", "") => runtime_class::RUNTIME_CLASS,
        ("secrets", "") => secret::SECRET,
        ("serviceaccounts", "") => service_account::SERVICE_ACCOUNT,
        ("servicecidrs", "") => addresses::SERVICE_CIDR,
        ("servicecidrs", "status") => addresses::SERVICE_CIDR_STATUS,
        ("services", "") => service::SERVICE,
        ("services", "status") => service::STATUS,
        ("storageclasses", "") => class::STORAGE_CLASS,
        ("validatingadmissionpolicies", "") => admission_policy::POLICY,
        ("validatingadmissionpolicies", "status") => admission_policy::STATUS,
        ("validatingadmissionpolicybindings", "") => admission_policy::BINDING,
        ("volumeattachments", "") => attachment::ATTACHMENT,
        ("volumeattachments", "status") => attachment::STATUS,
        ("volumeattributesclasses", "") => class::ATTRIBUTES_CLASS,
        _ => Strategy::PLAIN,
    }
}

/// An update may keep the faults of the stored object. Only an object from a dump has any: its
/// cluster was older, or its Secrets were emptied.
fn validate_what_is_new(object: &FieldPath<'_>, attributes: &Attributes<'_>) {
    let validate = listed(attributes.kind, attributes.subresource).validate;
    object.ratcheting(attributes.old, |object| validate(object, attributes));
}

/// For the kinds whose status subresource cannot change metadata.
pub(super) fn keep_metadata(object: &mut Value, attributes: &Attributes<'_>) {
    let Some(old) = attributes.old else { return };
    for field in ["labels", "annotations", "finalizers", "ownerReferences"] {
        object["metadata"].set(field, old["metadata"][field].clone());
    }
}

/// The value at a JSON pointer in the stored object, or null. A creation has none.
pub(super) fn old_at<'a>(attributes: &Attributes<'a>, pointer: &str) -> Option<&'a Value> {
    attributes.old.map(|old| old.pointer(pointer).unwrap_or(&Value::Null))
}

/// The warning for what an API server would act on, and the sandbox does not.
pub(super) fn not_enforced(what: &str, limit: &str) -> Vec<String> {
    vec![format!("rollcall's sandbox stores {what}, and {limit}")]
}
