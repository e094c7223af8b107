//! The kinds that neither make pods nor define kinds.

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use rollcall_objects::Kind;
use serde_json::{Value, json};

use super::{Strategy, data, service};
use crate::attributes::Attributes;
use crate::json::Edit;
use crate::validation::FieldPath;
use crate::{Fields, Subresource};

const RBAC: &str = "rbac.authorization.k8s.io";

pub(super) fn strategy(kind: Kind, subresource: Subresource) -> Strategy {
    let group = kind.group().split('.').next().unwrap_or_default();
    let plain = Strategy {
        has_generation: matches!(kind.name(), "Ingress" | "IngressClass" | "NetworkPolicy")
            || matches!(
                group,
                "admissionregistration" | "discovery" | "flowcontrol" | "scheduling"
            ),
        creates_on_update: group == "rbac"
            || matches!(kind.name(), "Endpoints" | "Event" | "Lease" | "LimitRange" | "Service"),
        returns_deleted_object: matches!(
            kind.name(),
            "Service"
                | "ServiceAccount"
                | "ResourceQuota"
                | "PersistentVolume"
                | "PersistentVolumeClaim"
                | "StorageClass"
                | "Namespace"
        ),
        keeps_initial_status: kind == Kind::NODE,
        set_defaults,
        ..Strategy::PLAIN
    };
    match subresource {
        Subresource::None => Strategy { prepare, validate, ..plain },
        Subresource::Finalize => Strategy { prepare: keep_only_finalizers, ..plain },
        Subresource::Approval => Strategy { prepare: keep_only_conditions, ..plain },
        _ => plain,
    }
}

fn prepare(object: &mut Value, attributes: &Attributes<'_>) {
    match (attributes.kind, attributes.old) {
        (Kind::PERSISTENT_VOLUME_CLAIM, None) => object["status"].set("phase", "Pending"),
        (Kind::NAMESPACE, None) => {
            object["status"].set("phase", "Active");
            let others =
                object["spec"]["finalizers"].items().iter().filter(|it| *it != "kubernetes");
            object["spec"]["finalizers"] = others.cloned().chain([json!("kubernetes")]).collect();
            label_with_name(object);
        }
        (Kind::NAMESPACE, Some(old)) => {
            object["spec"].set("finalizers", old["spec"]["finalizers"].clone());
            label_with_name(object);
        }
        (Kind::SERVICE, Some(_)) if object["spec"]["type"] != "LoadBalancer" => {
            object["status"].set("loadBalancer", json!({}))
        }
        _ => {}
    }
}

fn keep_only_finalizers(namespace: &mut Value, attributes: &Attributes<'_>) {
    let Some(old) = attributes.old else { return };
    let finalizers = std::mem::replace(namespace, old.clone())["spec"].remove("finalizers");
    namespace["spec"].set("finalizers", finalizers);
}

fn keep_only_conditions(request: &mut Value, attributes: &Attributes<'_>) {
    let Some(old) = attributes.old else { return };
    let conditions = std::mem::replace(request, old.clone())["status"].remove("conditions");
    request["status"].set("conditions", conditions);
}

fn validate(root: &FieldPath<'_>, attributes: &Attributes<'_>) {
    let (spec, old_spec) = (root.get("spec"), attributes.old_spec());
    match attributes.kind {
        Kind::PERSISTENT_VOLUME_CLAIM => data::claim(&spec, old_spec),
        Kind::SERVICE => service::check(&spec, old_spec),
        Kind::CONFIG_MAP | Kind::SECRET => data::check(root, attributes.old),
        Kind::RESOURCE_QUOTA => {
            spec.get("hard").entries().for_each(|(_, amount)| amount.not_negative())
        }
        _ => {}
    }
}

fn set_defaults(object: &mut Value) {
    let tcp = |port: &mut Value| port.fill("protocol", "TCP");
    match &*object["kind"].text().to_owned() {
        "PersistentVolume" => {
            object["spec"].fill("volumeMode", "Filesystem");
            object["spec"].fill("persistentVolumeReclaimPolicy", "Retain");
        }
        "Service" => service(&mut object["spec"]),
        "Endpoints" => object.each("subsets").flat_map(|it| it.each("ports")).for_each(tcp),
        "EndpointSlice" => object.each("ports").for_each(tcp),
        "Secret" => secret(object),
        "RoleBinding" | "ClusterRoleBinding" => {
            if object["roleRef"]["apiGroup"] == "" {
                object["roleRef"].set("apiGroup", RBAC);
            }
            let people = object.each("subjects").filter(|it| it["kind"] != "ServiceAccount");
            people.for_each(|subject| subject.fill("apiGroup", RBAC));
        }
        "NetworkPolicy" => {
            let spec = &mut object["spec"];
            for side in ["ingress", "egress"] {
                spec.each(side).flat_map(|rule| rule.each("ports")).for_each(tcp);
            }
            let types = if spec["egress"].is_array() {
                json!(["Ingress", "Egress"])
            } else {
                json!(["Ingress"])
            };
            spec.fill("policyTypes", types);
        }
        "StorageClass" => {
            object.fill("reclaimPolicy", "Delete");
            object.fill("volumeBindingMode", "Immediate");
        }
        "PriorityClass" => object.fill("preemptionPolicy", "PreemptLowerPriority"),
        "HorizontalPodAutoscaler" => object["spec"].fill("minReplicas", 1),
        _ => {}
    }
}

fn service(spec: &mut Value) {
    spec.fill("type", "ClusterIP");
    spec.fill("sessionAffinity", "None");
    if spec["sessionAffinity"] == "ClientIP" {
        spec.fill("sessionAffinityConfig", json!({"clientIP": {"timeoutSeconds": 10_800}}));
    } else {
        spec.remove("sessionAffinityConfig");
    }
    for port in
        spec.each("ports").filter(|port| port["targetPort"] == 0 || port["targetPort"] == "")
    {
        port.set("targetPort", port["port"].clone());
    }
    let has_external_ips = spec.get("externalIPs").is_some();
    let service_type = spec["type"].text().to_owned();
    if matches!(&*service_type, "NodePort" | "LoadBalancer")
        || has_external_ips && service_type == "ClusterIP"
    {
        spec.fill("externalTrafficPolicy", "Cluster");
    }
    if service_type != "ExternalName" {
        spec.fill("internalTrafficPolicy", "Cluster");
    }
    if service_type == "LoadBalancer" {
        spec.fill("allocateLoadBalancerNodePorts", true);
    }
}

fn secret(secret: &mut Value) {
    secret.fill("type", "Opaque");
    for (key, text) in secret.remove("stringData").entries() {
        secret["data"][key] = BASE64_STANDARD.encode(text.text()).into();
    }
}

fn label_with_name(namespace: &mut Value) {
    let name = namespace["metadata"]["name"].text().to_owned();
    namespace["metadata"]["labels"]["kubernetes.io/metadata.name"] = name.into();
}
