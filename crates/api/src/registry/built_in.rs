//! The strategies of the built-in kinds that neither make pods nor define kinds.

use rollcall_objects::Kind;
use rollcall_objects::status::StatusCause;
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
    Strategy {
        validate: validate_what_is_new,
        ..listed(kind, subresource).unwrap_or(Strategy::PLAIN)
    }
}

fn listed(kind: Kind, subresource: Subresource) -> Option<Strategy> {
    Some(match (kind.plural(), subresource.name()) {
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
        _ => return None,
    })
}

/// An update may keep the faults of the stored object, with a warning. Only an object from a dump
/// has any: its cluster was older, or its Secrets were emptied.
fn validate_what_is_new(object: &FieldPath<'_>, attributes: &Attributes<'_>) {
    let Some(Strategy { validate, .. }) = listed(attributes.kind, attributes.subresource) else {
        return;
    };
    let kept = object.ratcheting(attributes.old, |object| validate(object, attributes));
    if let Some(StatusCause { field, message, .. }) = kept.first() {
        attributes.warn(format!("{field}: {message} (kept as the dump had it)"));
    }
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

#[cfg(test)]
mod tests {
    use rollcall_objects::schema::Schema;
    use rollcall_objects::{Key, Time};
    use serde_json::json;

    use super::*;
    use crate::{Api, ApiConfig, Patch, RequestContext, UserInfo, WriteOptions};

    #[test]
    fn every_resource_that_is_stored_has_a_strategy() {
        let stored = Schema::get().stored_kinds();
        let is_elsewhere = |kind: &Kind| {
            matches!(kind.group(), "apps" | "batch" | "apiextensions.k8s.io")
                || matches!(kind.name(), "Pod" | "PodTemplate" | "ReplicationController")
        };
        let unlisted: Vec<_> = stored
            .filter(|kind| !is_elsewhere(kind) && listed(*kind, Subresource::None).is_none())
            .collect();
        assert_eq!(unlisted, []);
    }

    #[test]
    fn a_fault_from_a_dump_may_stay_and_no_other_may_be_added() {
        let (mut api, key) = (Api::new(0, ApiConfig::default()), Key::new("lab", "emptied"));
        let mut context = RequestContext::new(UserInfo::api_server().clone().into());
        let options = WriteOptions { context: Some(&context), ..WriteOptions::default() };
        api.restore(Kind::NAMESPACE, "", json!({"metadata": {"name": "lab"}}), options).unwrap();
        let secret = json!({"metadata": {"name": "emptied"}, "type": "kubernetes.io/tls"});
        api.restore(Kind::SECRET, "lab", secret, options).unwrap();
        assert_eq!(
            context.take_warnings(),
            ["data[tls.crt]: Required value (kept as the dump had it)"]
        );

        let mut add = |name: &str| {
            let patch = Patch::Merge(json!({"data": {name: ""}}));
            api.patch(
                Kind::SECRET,
                &key,
                Subresource::None,
                &patch,
                WriteOptions::default(),
                Time::default(),
            )
        };
        add("note").unwrap();
        let refusal = add("bad key").unwrap_err().message;
        assert!(refusal.contains("data[bad key]") && !refusal.contains("tls.crt"), "{refusal}");
    }
}
