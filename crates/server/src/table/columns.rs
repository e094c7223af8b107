//! The columns of each common kind. Any other has a name and a time of creation.

use rollcall_api::Fields;
use rollcall_objects::Kind;

use super::cells::{NONE, UNKNOWN, UNSET, abridged, age, each, joined, or, reference, selector};
use super::column::{Column, computed, count, flag, number, size, text, timed};
use super::{autoscaler, event, network, node, pod, policy, storage, workload};

const NAME: Column = text("Name", "/metadata/name", "");
const AGE: Column = timed("Age", |it, now| {
    age(&it["metadata"]["creationTimestamp"], now).unwrap_or(UNKNOWN.into())
});
const CONTAINERS: Column =
    computed("Containers", |it| joined(each(workload::containers(it), "name"))).wide();
const IMAGES: Column =
    computed("Images", |it| joined(each(workload::containers(it), "image"))).wide();
const SELECTOR: Column = computed("Selector", |it| selector(&it["spec"]["selector"])).wide();
const READY: Column = computed("Ready", |it| {
    format!("{}/{}", it["status"]["readyReplicas"].int(), it["spec"]["replicas"].int())
});

#[rustfmt::skip]
pub(super) fn of(kind: Kind) -> &'static [Column] {
    match kind.name() {
        "Pod" => const { &[
            NAME, computed("Ready", pod::ready), computed("Status", pod::status), timed("Restarts", pod::restarts), AGE,
            text("IP", "/status/podIP", NONE).wide(),
            text("Node", "/spec/nodeName", NONE).wide(),
            text("Nominated Node", "/status/nominatedNodeName", NONE).wide(),
            computed("Readiness Gates", pod::readiness_gates).wide(),
        ] },
        "Deployment" => const { &[
            NAME, READY, count("Up-to-date", "/status/updatedReplicas"), count("Available", "/status/availableReplicas"),
            AGE, CONTAINERS, IMAGES, SELECTOR,
        ] },
        "ReplicaSet" | "ReplicationController" => const { &[
            NAME, count("Desired", "/spec/replicas"), count("Current", "/status/replicas"),
            count("Ready", "/status/readyReplicas"), AGE, CONTAINERS, IMAGES, SELECTOR,
        ] },
        "DaemonSet" => const { &[
            NAME,
            count("Desired", "/status/desiredNumberScheduled"),
            count("Current", "/status/currentNumberScheduled"),
            count("Ready", "/status/numberReady"),
            count("Up-to-date", "/status/updatedNumberScheduled"),
            count("Available", "/status/numberAvailable"),
            computed("Node Selector", |it| selector(&it["spec"]["template"]["spec"]["nodeSelector"])),
            AGE, CONTAINERS, IMAGES, SELECTOR,
        ] },
        "StatefulSet" => const { &[NAME, READY, AGE, CONTAINERS, IMAGES] },
        "ControllerRevision" => const { &[NAME, computed("Controller", workload::controller), count("Revision", "/revision"), AGE] },
        "Job" => const { &[
            NAME, computed("Status", workload::job_status), computed("Completions", workload::completions), timed("Duration", workload::duration),
            AGE, CONTAINERS, IMAGES, SELECTOR,
        ] },
        "CronJob" => const { &[
            NAME, text("Schedule", "/spec/schedule", ""), text("Timezone", "/spec/timeZone", NONE),
            computed("Suspend", |it| if it["spec"]["suspend"] == true { "True" } else { "False" }.into()),
            size("Active", &["/status/active"]),
            timed("Last Schedule", |it, now| age(&it["status"]["lastScheduleTime"], now).unwrap_or(NONE.into())),
            AGE, CONTAINERS, IMAGES, SELECTOR,
        ] },
        "Service" => const { &[
            NAME, text("Type", "/spec/type", ""), text("Cluster-IP", "/spec/clusterIP", NONE),
            computed("External-IP", network::external_addresses), computed("Port(s)", network::service_ports), AGE, SELECTOR,
        ] },
        "Endpoints" => const { &[NAME, computed("Endpoints", network::endpoints), AGE] },
        "EndpointSlice" => const { &[
            NAME, text("AddressType", "/addressType", ""),
            computed("Ports", |slice| abridged(slice["ports"].items().iter().map(|port| port["port"].to_string()).collect(), UNSET)),
            computed("Endpoints", network::slice_addresses), AGE,
        ] },
        "Ingress" => const { &[
            NAME, text("Class", "/spec/ingressClassName", NONE),
            computed("Hosts", |ingress| or(&joined(each(&ingress["spec"]["rules"], "host").filter(|host| !host.is_empty())), "*")),
            computed("Address", |it| joined(each(&it["status"]["loadBalancer"]["ingress"], "ip"))),
            computed("Ports", |it| if it["spec"]["tls"].is_array() { "80, 443" } else { "80" }.into()), AGE,
        ] },
        "NetworkPolicy" => const { &[NAME, computed("Pod-Selector", |it| selector(&it["spec"]["podSelector"])), AGE] },
        "Node" => const { &[
            NAME, computed("Status", node::status), computed("Roles", node::roles), AGE,
            text("Version", "/status/nodeInfo/kubeletVersion", ""),
            computed("Internal-IP", |it| node::address(it, "InternalIP")).wide(),
            computed("External-IP", |it| node::address(it, "ExternalIP")).wide(),
            text("OS-Image", "/status/nodeInfo/osImage", UNKNOWN).wide(),
            text("Kernel-Version", "/status/nodeInfo/kernelVersion", UNKNOWN).wide(),
            text("Container-Runtime", "/status/nodeInfo/containerRuntimeVersion", UNKNOWN).wide(),
        ] },
        "Namespace" => const { &[NAME, text("Status", "/status/phase", ""), AGE] },
        "ConfigMap" => const { &[NAME, size("Data", &["/data", "/binaryData"]), AGE] },
        "Secret" => const { &[NAME, text("Type", "/type", ""), size("Data", &["/data"]), AGE] },
        "ServiceAccount" => const { &[NAME, size("Secrets", &["/secrets"]), AGE] },
        "ResourceQuota" => const { &[NAME, computed("Request", |it| policy::usage(it, false)), computed("Limit", |it| policy::usage(it, true)), AGE] },
        "RoleBinding" | "ClusterRoleBinding" => const { &[
            NAME, computed("Role", |binding| reference(&binding["roleRef"])), AGE,
            computed("Users", |it| policy::subjects(it, "User")).wide(),
            computed("Groups", |it| policy::subjects(it, "Group")).wide(),
            computed("ServiceAccounts", |it| policy::subjects(it, "ServiceAccount")).wide(),
        ] },
        "Lease" => const { &[NAME, text("Holder", "/spec/holderIdentity", ""), AGE] },
        "PodDisruptionBudget" => const { &[
            NAME, text("Min Available", "/spec/minAvailable", "N/A"), text("Max Unavailable", "/spec/maxUnavailable", "N/A"),
            count("Allowed Disruptions", "/status/disruptionsAllowed"), AGE,
        ] },
        "PersistentVolumeClaim" => const { &[
            NAME, computed("Status", storage::phase), text("Volume", "/spec/volumeName", ""),
            text("Capacity", "/status/capacity/storage", ""), computed("Access Modes", |claim| storage::access_modes(&claim["status"])),
            text("StorageClass", "/spec/storageClassName", ""),
            text("VolumeAttributesClass", "/spec/volumeAttributesClassName", UNSET),
            AGE, text("VolumeMode", "/spec/volumeMode", UNSET).wide(),
        ] },
        "PersistentVolume" => const { &[
            NAME, text("Capacity", "/spec/capacity/storage", ""), computed("Access Modes", |volume| storage::access_modes(&volume["spec"])),
            text("Reclaim Policy", "/spec/persistentVolumeReclaimPolicy", ""), computed("Status", storage::phase), computed("Claim", storage::claim),
            text("StorageClass", "/spec/storageClassName", ""), text("VolumeAttributesClass", "/spec/volumeAttributesClassName", UNSET),
            text("Reason", "/status/reason", ""), AGE, text("VolumeMode", "/spec/volumeMode", UNSET).wide(),
        ] },
        "StorageClass" => const { &[
            computed("Name", storage::class_name), text("Provisioner", "/provisioner", ""), text("ReclaimPolicy", "/reclaimPolicy", ""),
            text("VolumeBindingMode", "/volumeBindingMode", ""), flag("AllowVolumeExpansion", "/allowVolumeExpansion"), AGE,
        ] },
        "CSIDriver" => const { &[
            NAME, flag("AttachRequired", "/spec/attachRequired"), flag("PodInfoOnMount", "/spec/podInfoOnMount"),
            flag("StorageCapacity", "/spec/storageCapacity"),
            computed("TokenRequests", |driver| or(&joined(each(&driver["spec"]["tokenRequests"], "audience")), UNSET)),
            flag("RequiresRepublish", "/spec/requiresRepublish"),
            computed("Modes", |driver| or(&joined(driver["spec"]["volumeLifecycleModes"].items().iter().map(Fields::text)), NONE)), AGE,
        ] },
        "CSINode" => const { &[NAME, size("Drivers", &["/spec/drivers"]), AGE] },
        "VolumeAttributesClass" => const { &[NAME, text("DriverName", "/driverName", ""), AGE] },
        "VolumeAttachment" => const { &[
            NAME, text("Attacher", "/spec/attacher", ""), text("PV", "/spec/source/persistentVolumeName", ""),
            text("Node", "/spec/nodeName", ""), flag("Attached", "/status/attached"), AGE,
        ] },
        "Event" => const { &[
            timed("Last Seen", event::last_seen), text("Type", "/type", ""), text("Reason", "/reason", ""), computed("Object", event::object),
            text("Subobject", "/involvedObject/fieldPath", "").wide(), computed("Source", event::source).wide(),
            computed("Message", |event| event["message"].text().trim().into()),
            timed("First Seen", event::first_seen).wide(), number("Count", event::count).wide(), NAME.wide(),
        ] },
        "HorizontalPodAutoscaler" => const { &[
            NAME, computed("Reference", |autoscaler| reference(&autoscaler["spec"]["scaleTargetRef"])), computed("Targets", autoscaler::targets),
            text("MinPods", "/spec/minReplicas", UNSET), count("MaxPods", "/spec/maxReplicas"), count("Replicas", "/status/currentReplicas"), AGE,
        ] },
        "PodTemplate" => const { &[
            NAME, computed("Containers", |template| joined(each(&template["template"]["spec"]["containers"], "name"))),
            computed("Images", |template| joined(each(&template["template"]["spec"]["containers"], "image"))),
            computed("Pod Labels", |template| selector(&template["template"]["metadata"]["labels"])),
        ] },
        "PriorityClass" => const { &[
            NAME, count("Value", "/value"), flag("Global-Default", "/globalDefault"), AGE, text("PreemptionPolicy", "/preemptionPolicy", ""),
        ] },
        "APIService" => const { &[NAME, computed("Service", network::backend), computed("Available", network::availability), AGE] },
        "RuntimeClass" => const { &[NAME, text("Handler", "/handler", ""), AGE] },
        "IngressClass" => const { &[NAME, text("Controller", "/spec/controller", ""), computed("Parameters", network::class_parameters), AGE] },
        "CertificateSigningRequest" => const { &[
            NAME, AGE, text("SignerName", "/spec/signerName", NONE), text("Requestor", "/spec/username", ""),
            computed("RequestedDuration", policy::requested_duration), computed("Condition", policy::request_condition),
        ] },
        "MutatingWebhookConfiguration" | "ValidatingWebhookConfiguration" => const { &[NAME, size("Webhooks", &["/webhooks"]), AGE] },
        "ValidatingAdmissionPolicy" => const { &[NAME, size("Validations", &["/spec/validations"]), computed("ParamKind", policy::param_kind), AGE] },
        "ValidatingAdmissionPolicyBinding" => const { &[
            NAME, text("PolicyName", "/spec/policyName", ""), computed("ParamRef", policy::param_ref), AGE,
        ] },
        _ => const { &[NAME, text("Created At", "/metadata/creationTimestamp", "").of_type("date")] },
    }
}
