//! What only Windows pods may have, and what they may not.

use super::{containers, each_container};
use crate::validation::{FieldPath, Quoted, format};

const MAX_CREDENTIAL_SPEC_KIB: usize = 64;
const LINUX_FIELDS_OF_POD: [&str; 11] = [
    "appArmorProfile",
    "seLinuxOptions",
    "seccompProfile",
    "fsGroup",
    "fsGroupChangePolicy",
    "sysctls",
    "runAsUser",
    "runAsGroup",
    "supplementalGroups",
    "supplementalGroupsPolicy",
    "seLinuxChangePolicy",
];
const LINUX_FIELDS_OF_CONTAINER: [&str; 10] = [
    "appArmorProfile",
    "seLinuxOptions",
    "seccompProfile",
    "capabilities",
    "readOnlyRootFilesystem",
    "privileged",
    "allowPrivilegeEscalation",
    "procMount",
    "runAsUser",
    "runAsGroup",
];

/// A pod that names its operating system may have none of the other's fields.
pub(super) fn operating_system(spec: &FieldPath<'_>) {
    let Some(os) = spec.find("os") else { return };
    let name = os.get("name");
    let (of_pod, of_container, rule): (&[&str], &[&str], _) = match name.require().text() {
        "" => return,
        "linux" => (
            &["windowsOptions"],
            &["windowsOptions"],
            "windows options cannot be set for a linux pod",
        ),
        "windows" => {
            let rule = "cannot be set for a windows pod";
            spec.forbid_fields(&["hostUsers", "hostPID", "hostIPC", "shareProcessNamespace"], rule);
            (&LINUX_FIELDS_OF_POD, &LINUX_FIELDS_OF_CONTAINER, rule)
        }
        _ => return os.with_value(name.value).one_of(&["linux", "windows"]),
    };
    spec.get("securityContext").forbid_fields(of_pod, rule);
    each_container(spec, |container| {
        container.get("securityContext").forbid_fields(of_container, rule)
    });
}

/// The `windowsOptions` of a security context.
pub(super) fn options(options: &FieldPath<'_>) {
    if let Some(name) = options.present("gmsaCredentialSpecName") {
        name.conforms(format::dns_subdomain);
    }
    if let Some(spec) = options.present("gmsaCredentialSpec") {
        spec.invalid_if(!spec.is_set(), "gmsaCredentialSpec cannot be an empty string");
        spec.invalid_if(
            spec.text().len() > MAX_CREDENTIAL_SPEC_KIB << 10,
            format_args!("gmsaCredentialSpec size must be under {MAX_CREDENTIAL_SPEC_KIB} KiB"),
        );
    }
    if let Some(name) = options.present("runAsUserName") {
        name.conforms(user_name);
    }
}

/// `USER` or `DOMAIN\USER`.
fn user_name(text: &str) -> Vec<String> {
    let malformed = format::broken(&[
        (text.is_empty(), "runAsUserName cannot be an empty string"),
        (
            text.contains(|c: char| c.is_ascii_control()),
            "runAsUserName cannot contain control characters",
        ),
        (text.matches('\\').count() > 1, "runAsUserName cannot contain more than one backslash"),
    ]);
    if let Some(first) = malformed.into_iter().next() {
        return vec![first];
    }
    let (domain, user) =
        text.split_once('\\').map_or((None, text), |(domain, user)| (Some(domain), user));
    let is_domain = |domain: &str| {
        let is_net_bios = (1..=15).contains(&domain.chars().count())
            && !domain.starts_with('.')
            && !domain.contains(|c| r#"/:*?"<>|"#.contains(c));
        is_net_bios
            || domain.to_ascii_lowercase().split('.').all(rollcall_objects::names::is_dns_label)
    };
    format::broken(&[
        (
            domain.is_some_and(|domain| domain.len() >= 256),
            "runAsUserName's Domain length must be under 256 characters",
        ),
        (
            !domain.is_none_or(is_domain),
            "runAsUserName's Domain doesn't match the NetBios nor the DNS format",
        ),
        (user.is_empty(), "runAsUserName's User cannot be empty"),
        (user.len() > 104, "runAsUserName's User length must not be longer than 104 characters"),
        (
            !user.is_empty() && user.trim_matches(['.', ' ']).is_empty(),
            "runAsUserName's User cannot contain only periods or spaces",
        ),
        (
            user.contains(|c| r#""/\:;|=,+*?<>@[]"#.contains(c)),
            r#"runAsUserName's User cannot contain the following characters: "/\:;|=,+*?<>@[]"#,
        ),
    ])
}

/// Either all of a pod's containers are host processes, or none is.
pub(super) fn host_process(spec: &FieldPath<'_>) {
    let setting = |holder: &serde_json::Value| {
        holder["securityContext"]["windowsOptions"]["hostProcess"].as_bool()
    };
    let of_pod = setting(spec.value);
    if let Some(of_pod) = of_pod {
        each_container(spec, |container| {
            container.get("securityContext").get("windowsOptions").get("hostProcess").invalid_if(
                setting(container.value) == Some(!of_pod),
                format_args!(
                    "pod hostProcess value must be identical if both are specified, was {of_pod}"
                ),
            );
        });
    }
    let are_host_processes =
        || containers(spec.value).map(|container| setting(container).or(of_pod) == Some(true));
    if !are_host_processes().any(|is_one| is_one) {
        return;
    }
    if !are_host_processes().all(|is_one| is_one) {
        let rule = "If pod contains any hostProcess containers then all containers must be HostProcess containers";
        spec.invalid_showing(Quoted(""), rule);
    }
    if spec.value["hostNetwork"] != true {
        let rule = "hostNetwork must be true if pod contains any hostProcess containers";
        spec.get("hostNetwork").invalid_showing(false, rule);
    }
}
