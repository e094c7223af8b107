//! The baseline standard, which prevents known ways to gain privileges.

use std::collections::BTreeSet;

use serde_json::Value;

use super::labels::{Level, Standard};
use super::pod::{Pod, Violation, joined, named, plural, quoted};
use crate::Fields;

const DEFAULT_CAPABILITIES: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];

/// Each with the minor version since which it is allowed.
const SYSCTLS: [(&str, u64); 12] = [
    ("kernel.shm_rmid_forced", 0),
    ("net.ipv4.ip_local_port_range", 0),
    ("net.ipv4.ip_unprivileged_port_start", 0),
    ("net.ipv4.ping_group_range", 0),
    ("net.ipv4.tcp_syncookies", 0),
    ("net.ipv4.ip_local_reserved_ports", 27),
    ("net.ipv4.tcp_fin_timeout", 29),
    ("net.ipv4.tcp_keepalive_intvl", 29),
    ("net.ipv4.tcp_keepalive_probes", 29),
    ("net.ipv4.tcp_keepalive_time", 29),
    ("net.ipv4.tcp_rmem", 32),
    ("net.ipv4.tcp_wmem", 32),
];

/// For the restricted standard it leaves out the rules of which that has stricter ones.
pub(super) fn violations(pod: Pod<'_>, standard: Standard) -> Vec<Violation> {
    let is_replaced = |minor| standard.level == Level::Restricted && standard.is_since(minor);
    let seccomp = if standard.is_since(19) { seccomp_fields } else { seccomp_annotations };
    let capabilities = added_capabilities(pod, &DEFAULT_CAPABILITIES)
        .map(|detail| Violation { reason: "non-default capabilities", detail });
    let violations = [
        app_armor(pod),
        capabilities.filter(|_| !is_replaced(22)),
        host_namespaces(pod),
        host_paths(pod).filter(|_| !is_replaced(0)),
        host_ports(pod),
        handler_hosts(pod).filter(|_| standard.is_since(34)),
        pod.containers_where(|context| context["privileged"] == true)
            .must("not set securityContext.privileged=true", "privileged"),
        proc_mount(pod),
        se_linux(pod, standard),
        seccomp(pod).filter(|_| !is_replaced(19)),
        sysctls(pod, standard),
        pod.contexts_where(|context| context["windowsOptions"]["hostProcess"] == true)
            .must("not set securityContext.windowsOptions.hostProcess=true", "hostProcess"),
    ];
    violations.into_iter().flatten().collect()
}

/// The type of an AppArmor or seccomp profile, if it does not confine.
fn unconfined<'a>(context: &'a Value, profile: &str) -> Option<&'a str> {
    let profile_type = context.get(profile)?["type"].text();
    (!matches!(profile_type, "RuntimeDefault" | "Localhost")).then_some(profile_type)
}

fn is_confining(annotation: &str) -> bool {
    annotation == "runtime/default" || annotation.starts_with("localhost/")
}

fn app_armor(pod: Pod<'_>) -> Option<Violation> {
    let fields = pod.contexts_with(|context| unconfined(context, "appArmorProfile")).any();
    let annotations = pod.annotations.entries().filter(|(key, value)| {
        key.starts_with("container.apparmor.security.beta.kubernetes.io/")
            && !(value.text().is_empty() || is_confining(value.text()))
    });
    let annotations: BTreeSet<_> =
        annotations.map(|(key, value)| format!("{key}={value}")).collect();
    let mut setters: Vec<_> = fields.iter().map(ToString::to_string).collect();
    setters.extend((!annotations.is_empty()).then(|| plural("annotation", annotations.len())));
    let values: Vec<_> =
        fields.iter().flat_map(|fields| &fields.values).chain(&annotations).collect();
    let reason = match values.len() {
        0 => return None,
        1 => "forbidden AppArmor profile",
        _ => "forbidden AppArmor profiles",
    };
    let detail = format!(
        "{} must not set AppArmor profile type to {}",
        setters.join(" and "),
        quoted(values)
    );
    Some(Violation { reason, detail })
}

/// What to say of containers that add capabilities besides these.
pub(super) fn added_capabilities(pod: Pod<'_>, allowed: &[&str]) -> Option<String> {
    let culprits = pod.containers_with(|container| {
        let added = container["securityContext"]["capabilities"]["add"].items();
        added.iter().map(Value::text).filter(|name| !allowed.contains(name))
    });
    let culprits = culprits.any()?;
    let added = quoted(&culprits.values);
    Some(format!("{culprits} must not include {added} in securityContext.capabilities.add"))
}

fn host_namespaces(pod: Pod<'_>) -> Option<Violation> {
    let shared =
        ["hostNetwork", "hostPID", "hostIPC"].into_iter().filter(|field| pod.spec[field] == true);
    let detail = joined(shared.map(|field| format!("{field}=true")));
    (!detail.is_empty()).then_some(Violation { reason: "host namespaces", detail })
}

fn host_paths(pod: Pod<'_>) -> Option<Violation> {
    let volumes =
        pod.spec["volumes"].items().iter().filter(|volume| volume["hostPath"].is_object());
    let names: Vec<_> = volumes.map(|volume| volume["name"].text()).collect();
    (!names.is_empty())
        .then(|| Violation { reason: "hostPath volumes", detail: named("volume", &names) })
}

fn host_ports(pod: Pod<'_>) -> Option<Violation> {
    let culprits = pod.containers_with(|container| {
        let ports = container["ports"].items().iter().map(|port| port["hostPort"].int());
        ports.filter(|port| *port != 0)
    });
    let culprits = culprits.any()?;
    let detail = format!("{} {}", culprits.use_of("hostPort"), joined(&culprits.values));
    Some(Violation { reason: "hostPort", detail })
}

/// A probe or a hook that names a host makes the kubelet call it.
fn handler_hosts(pod: Pod<'_>) -> Option<Violation> {
    const REASON: &str = "probe or lifecycle host";
    let culprits = pod.containers_with(|container| {
        let probes =
            ["livenessProbe", "readinessProbe", "startupProbe"].map(|name| &container[name]);
        let hooks = ["postStart", "preStop"].map(|name| &container["lifecycle"][name]);
        let actions = probes
            .into_iter()
            .chain(hooks)
            .flat_map(|handler| [&handler["httpGet"], &handler["tcpSocket"]]);
        actions.filter_map(|action| action["host"].as_str())
    });
    let mut culprits = culprits.any()?;
    culprits.containers.sort_unstable();
    let detail = format!("{} {}", culprits.use_of(REASON), quoted(&culprits.values));
    Some(Violation { reason: REASON, detail })
}

fn proc_mount(pod: Pod<'_>) -> Option<Violation> {
    let culprits = pod.containers_with(|container| {
        container["securityContext"]["procMount"].as_str().filter(|mount| *mount != "Default")
    });
    let must = format!("not set securityContext.procMount to {}", quoted(&culprits.values));
    culprits.must(&must, "procMount")
}

fn se_linux(pod: Pod<'_>, standard: Standard) -> Option<Violation> {
    let is_allowed = |name: &str| {
        matches!(name, "container_t" | "container_init_t" | "container_kvm_t")
            || name == "container_engine_t" && standard.is_since(31)
    };
    let bad_type = |context: &Value| {
        context["seLinuxOptions"]["type"]
            .as_str()
            .filter(|name| !is_allowed(name))
            .map(String::from)
    };
    let sets = |context: &Value, field: &str| context["seLinuxOptions"][field].is_string();
    let is_bad = |context: &Value| {
        bad_type(context).is_some() || sets(context, "user") || sets(context, "role")
    };
    let culprits = pod.contexts_where(is_bad).any()?;
    let types = pod.contexts_with(bad_type).any();
    let types = types
        .map(|types| format!("{} {}", plural("type", types.values.len()), quoted(&types.values)));
    let fields = ["user", "role"].into_iter().filter_map(|field| {
        pod.contexts_where(|context| sets(context, field))
            .any()
            .map(|_| format!("{field} may not be set"))
    });
    let faults = types.into_iter().chain(fields).collect::<Vec<_>>().join("; ");
    let detail = format!("{culprits} set forbidden securityContext.seLinuxOptions: {faults}");
    Some(Violation { reason: "seLinuxOptions", detail })
}

pub(super) fn seccomp_fields(pod: Pod<'_>) -> Option<Violation> {
    let culprits = pod.contexts_with(|context| unconfined(context, "seccompProfile"));
    let must =
        format!("not set securityContext.seccompProfile.type to {}", quoted(&culprits.values));
    culprits.must(&must, "seccompProfile")
}

fn seccomp_annotations(pod: Pod<'_>) -> Option<Violation> {
    let keys = pod.containers().map(|container| {
        format!("container.seccomp.security.alpha.kubernetes.io/{}", container["name"].text())
    });
    let keys = keys.chain(["seccomp.security.alpha.kubernetes.io/pod".to_owned()]);
    let annotations = keys.filter_map(|key| {
        let value = pod.annotations[&key].as_str()?;
        (!is_confining(value) && value != "docker/default").then(|| format!("{key}={value:?}"))
    });
    let annotations: BTreeSet<_> = annotations.collect();
    let detail =
        format!("forbidden {} {}", plural("annotation", annotations.len()), joined(&annotations));
    (!annotations.is_empty()).then_some(Violation { reason: "seccompProfile", detail })
}

fn sysctls(pod: Pod<'_>, standard: Standard) -> Option<Violation> {
    let is_allowed =
        |name| SYSCTLS.iter().any(|&(safe, minor)| safe == name && standard.is_since(minor));
    let names =
        pod.spec["securityContext"]["sysctls"].items().iter().map(|sysctl| sysctl["name"].text());
    let detail = joined(names.filter(|name| !is_allowed(*name)));
    (!detail.is_empty()).then_some(Violation { reason: "forbidden sysctls", detail })
}
