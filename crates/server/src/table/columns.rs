//! The columns of each common kind. Any other has a name and a time of creation.

use rollcall_api::Fields;
use rollcall_objects::{Kind, Time};
use serde_json::Value;

use super::cells::{NONE, abridged, age, each, has_condition, joined, or, selector};
use super::pod;

#[derive(Clone, Copy)]
pub(super) struct Column {
    pub(super) name: &'static str,
    pub(super) r#type: &'static str,
    /// Whether only `-o wide` shows it.
    pub(super) is_wide: bool,
    content: Content,
}

#[derive(Clone, Copy)]
enum Content {
    /// The text at a JSON pointer, or else this.
    Text(&'static str, &'static str),
    Count(&'static str),
    /// How many items or entries these have.
    Size(&'static [&'static str]),
    Computed(fn(&Value) -> String),
    Timed(fn(&Value, Time) -> String),
}

impl Column {
    pub(super) fn cell(&self, object: &Value, now: Time) -> Value {
        let at = |pointer| object.pointer(pointer).unwrap_or(&Value::Null);
        match self.content {
            Content::Text(pointer, otherwise) => match at(pointer) {
                Value::Number(number) => number.to_string().into(),
                value => or(value.text(), otherwise).into(),
            },
            Content::Count(pointer) => at(pointer).int().into(),
            Content::Size(pointers) => pointers
                .iter()
                .map(|it| at(it).items().len() + at(it).entries().count())
                .sum::<usize>()
                .into(),
            Content::Computed(make) => make(object).into(),
            Content::Timed(make) => make(object, now).into(),
        }
    }

    const fn new(name: &'static str, content: Content) -> Self {
        let is_number = matches!(content, Content::Count(_) | Content::Size(_));
        Self { name, r#type: if is_number { "integer" } else { "string" }, is_wide: false, content }
    }

    const fn wide(self) -> Self {
        Self { is_wide: true, ..self }
    }
}

const fn text(name: &'static str, pointer: &'static str, otherwise: &'static str) -> Column {
    Column::new(name, Content::Text(pointer, otherwise))
}

const fn count(name: &'static str, pointer: &'static str) -> Column {
    Column::new(name, Content::Count(pointer))
}

const fn size(name: &'static str, pointers: &'static [&'static str]) -> Column {
    Column::new(name, Content::Size(pointers))
}

const fn computed(name: &'static str, make: fn(&Value) -> String) -> Column {
    Column::new(name, Content::Computed(make))
}

const fn timed(name: &'static str, make: fn(&Value, Time) -> String) -> Column {
    Column::new(name, Content::Timed(make))
}

const UNKNOWN: &str = "<unknown>";
const NAME: Column = text("Name", "/metadata/name", "");
const AGE: Column = timed("Age", |it, now| {
    age(&it["metadata"]["creationTimestamp"], now).unwrap_or(UNKNOWN.into())
});
const CONTAINERS: Column = computed("Containers", |it| joined(each(containers(it), "name"))).wide();
const IMAGES: Column = computed("Images", |it| joined(each(containers(it), "image"))).wide();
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
        "ControllerRevision" => const { &[NAME, computed("Controller", controller), count("Revision", "/revision"), AGE] },
        "Job" => const { &[
            NAME, computed("Status", job_status), computed("Completions", completions), timed("Duration", duration),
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
            computed("External-IP", external_addresses), computed("Port(s)", service_ports), AGE, SELECTOR,
        ] },
        "Endpoints" => const { &[NAME, computed("Endpoints", endpoints), AGE] },
        "EndpointSlice" => const { &[
            NAME, text("AddressType", "/addressType", ""),
            computed("Ports", |slice| abridged(slice["ports"].items().iter().map(|port| port["port"].to_string()).collect(), "<unset>")),
            computed("Endpoints", slice_addresses), AGE,
        ] },
        "Ingress" => const { &[
            NAME, text("Class", "/spec/ingressClassName", NONE),
            computed("Hosts", |ingress| or(&joined(each(&ingress["spec"]["rules"], "host").filter(|host| !host.is_empty())), "*")),
            computed("Address", |it| joined(each(&it["status"]["loadBalancer"]["ingress"], "ip"))),
            computed("Ports", |it| if it["spec"]["tls"].is_array() { "80, 443" } else { "80" }.into()), AGE,
        ] },
        "NetworkPolicy" => const { &[NAME, computed("Pod-Selector", |it| selector(&it["spec"]["podSelector"])), AGE] },
        "Node" => const { &[
            NAME, computed("Status", node_status), computed("Roles", roles), AGE,
            text("Version", "/status/nodeInfo/kubeletVersion", ""),
            computed("Internal-IP", |it| address(it, "InternalIP")).wide(),
            computed("External-IP", |it| address(it, "ExternalIP")).wide(),
            text("OS-Image", "/status/nodeInfo/osImage", UNKNOWN).wide(),
            text("Kernel-Version", "/status/nodeInfo/kernelVersion", UNKNOWN).wide(),
            text("Container-Runtime", "/status/nodeInfo/containerRuntimeVersion", UNKNOWN).wide(),
        ] },
        "Namespace" => const { &[NAME, text("Status", "/status/phase", ""), AGE] },
        "ConfigMap" => const { &[NAME, size("Data", &["/data", "/binaryData"]), AGE] },
        "Secret" => const { &[NAME, text("Type", "/type", ""), size("Data", &["/data"]), AGE] },
        "ServiceAccount" => const { &[NAME, size("Secrets", &["/secrets"]), AGE] },
        "ResourceQuota" => const { &[NAME, computed("Request", |it| usage(it, false)), computed("Limit", |it| usage(it, true)), AGE] },
        "RoleBinding" | "ClusterRoleBinding" => const { &[
            NAME, computed("Role", |it| format!("{}/{}", it["roleRef"]["kind"].text(), it["roleRef"]["name"].text())), AGE,
            computed("Users", |it| subjects(it, "User")).wide(),
            computed("Groups", |it| subjects(it, "Group")).wide(),
            computed("ServiceAccounts", |it| subjects(it, "ServiceAccount")).wide(),
        ] },
        "Lease" => const { &[NAME, text("Holder", "/spec/holderIdentity", ""), AGE] },
        "PodDisruptionBudget" => const { &[
            NAME, text("Min Available", "/spec/minAvailable", "N/A"), text("Max Unavailable", "/spec/maxUnavailable", "N/A"),
            count("Allowed Disruptions", "/status/disruptionsAllowed"), AGE,
        ] },
        "PersistentVolumeClaim" => const { &[
            NAME, text("Status", "/status/phase", ""), text("Volume", "/spec/volumeName", ""),
            text("Capacity", "/status/capacity/storage", ""), computed("Access Modes", access_modes),
            text("StorageClass", "/spec/storageClassName", ""),
            text("VolumeAttributesClass", "/spec/volumeAttributesClassName", "<unset>"),
            AGE, text("VolumeMode", "/spec/volumeMode", "<unset>").wide(),
        ] },
        "PersistentVolume" => const { &[
            NAME, text("Capacity", "/spec/capacity/storage", ""), text("Reclaim Policy", "/spec/persistentVolumeReclaimPolicy", ""),
            text("Status", "/status/phase", ""), text("Claim", "/spec/claimRef/name", ""), text("StorageClass", "/spec/storageClassName", ""), AGE,
        ] },
        "StorageClass" => const { &[
            NAME, text("Provisioner", "/provisioner", ""), text("ReclaimPolicy", "/reclaimPolicy", ""),
            text("VolumeBindingMode", "/volumeBindingMode", ""), AGE,
        ] },
        "Event" if kind == Kind::EVENT => const { &[
            timed("Last Seen", |it, now| seen(it, "lastTimestamp", now)),
            text("Type", "/type", ""), text("Reason", "/reason", ""),
            computed("Object", |it| format!("{}/{}", it["involvedObject"]["kind"].text().to_lowercase(), it["involvedObject"]["name"].text())),
            text("Subobject", "/involvedObject/fieldPath", "").wide(),
            text("Source", "/source/component", "").wide(),
            text("Message", "/message", ""),
            timed("First Seen", |it, now| seen(it, "firstTimestamp", now)).wide(),
            count("Count", "/count").wide(), NAME.wide(),
        ] },
        _ => const { &[NAME, Column { r#type: "date", ..text("Created At", "/metadata/creationTimestamp", "") }] },
    }
}

fn containers(workload: &Value) -> &Value {
    &workload["spec"].get("jobTemplate").unwrap_or(workload)["spec"]["template"]["spec"]["containers"]
}

fn controller(object: &Value) -> String {
    let owner =
        object["metadata"]["ownerReferences"].items().iter().find(|it| it["controller"] == true);
    owner.map_or(NONE.to_owned(), |owner| {
        let group =
            owner["apiVersion"].text().split_once('/').map(|(group, _)| format!(".{group}"));
        format!(
            "{}{}/{}",
            owner["kind"].text().to_lowercase(),
            group.unwrap_or_default(),
            owner["name"].text()
        )
    })
}

fn job_status(job: &Value) -> String {
    let conditions = ["Complete", "Failed", "Suspended", "FailureTarget", "SuccessCriteriaMet"];
    conditions.into_iter().find(|it| has_condition(job, it)).unwrap_or("Running").to_owned()
}

fn completions(job: &Value) -> String {
    match (
        job["status"]["succeeded"].int(),
        job["spec"]["completions"].as_i64(),
        job["spec"]["parallelism"].int(),
    ) {
        (done, None, parallelism @ 2..) => format!("{done}/1 of {parallelism}"),
        (done, wanted, _) => format!("{done}/{}", wanted.unwrap_or(1)),
    }
}

fn duration(job: &Value, now: Time) -> String {
    age(&job["status"]["startTime"], job["status"]["completionTime"].text().parse().unwrap_or(now))
        .unwrap_or_default()
}

fn external_addresses(service: &Value) -> String {
    let spec = &service["spec"];
    let balanced = each(&service["status"]["loadBalancer"]["ingress"], "ip");
    let addresses = joined(balanced.chain(spec["externalIPs"].items().iter().map(Fields::text)));
    match spec["type"].text() {
        "ExternalName" => spec["externalName"].text().to_owned(),
        "LoadBalancer" => or(&addresses, "<pending>"),
        _ => or(&addresses, NONE),
    }
}

fn service_ports(service: &Value) -> String {
    let ports = service["spec"]["ports"].items().iter().map(|port| {
        let node_port = port.get("nodePort").map(|port| format!(":{port}")).unwrap_or_default();
        format!("{}{node_port}/{}", port["port"], port["protocol"].text())
    });
    or(&joined(ports), NONE)
}

fn endpoints(endpoints: &Value) -> String {
    let mut all = Vec::new();
    for subset in endpoints["subsets"].items() {
        let ports: Vec<_> =
            subset["ports"].items().iter().map(|it| format!(":{}", it["port"])).collect();
        for port in if ports.is_empty() { vec![String::new()] } else { ports } {
            all.extend(each(&subset["addresses"], "ip").map(|ip| format!("{ip}{port}")));
        }
    }
    abridged(all, if endpoints["subsets"].is_array() { "" } else { NONE })
}

fn slice_addresses(slice: &Value) -> String {
    let addresses = slice["endpoints"].items().iter().flat_map(|it| it["addresses"].items());
    abridged(addresses.map(|it| it.text().to_owned()).collect(), "<unset>")
}

fn node_status(node: &Value) -> String {
    let is_known = each(&node["status"]["conditions"], "type").any(|it| it == "Ready");
    let state = if has_condition(node, "Ready") {
        "Ready"
    } else if is_known {
        "NotReady"
    } else {
        "Unknown"
    };
    joined(
        [state]
            .into_iter()
            .chain((node["spec"]["unschedulable"] == true).then_some("SchedulingDisabled")),
    )
}

fn roles(node: &Value) -> String {
    let labels = node["metadata"]["labels"].entries();
    or(&joined(labels.filter_map(|(key, _)| key.strip_prefix("node-role.kubernetes.io/"))), NONE)
}

fn address(node: &Value, kind: &str) -> String {
    let found = node["status"]["addresses"].items().iter().find(|it| it["type"] == kind);
    found.map_or(NONE, |it| it["address"].text()).to_owned()
}

fn usage(quota: &Value, of_limits: bool) -> String {
    let status = &quota["status"];
    let names =
        status["hard"].entries().filter(|(name, _)| name.starts_with("limits.") == of_limits);
    let parts = names.map(|(name, hard)| {
        format!("{name}: {}/{}", or(status["used"][name].text(), "0"), hard.text())
    });
    parts.collect::<Vec<_>>().join(", ")
}

fn access_modes(claim: &Value) -> String {
    let short = [
        ("ReadWriteOnce", "RWO"),
        ("ReadOnlyMany", "ROX"),
        ("ReadWriteMany", "RWX"),
        ("ReadWriteOncePod", "RWOP"),
    ];
    let modes = claim["status"]["accessModes"].items();
    joined(
        short
            .into_iter()
            .filter(|(mode, _)| modes.iter().any(|given| given == mode))
            .map(|(_, short)| short),
    )
}

fn seen(event: &Value, field: &str, now: Time) -> String {
    age(&event[field], now).or_else(|| age(&event["eventTime"], now)).unwrap_or(UNKNOWN.into())
}

fn subjects(binding: &Value, kind: &str) -> String {
    let subjects = binding["subjects"].items().iter().filter(|it| it["kind"] == kind);
    let names = subjects.map(|it| match kind {
        "ServiceAccount" => format!("{}/{}", it["namespace"].text(), it["name"].text()),
        _ => it["name"].text().to_owned(),
    });
    names.collect::<Vec<_>>().join(", ")
}
