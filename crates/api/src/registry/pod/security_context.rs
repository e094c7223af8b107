//! The security contexts of a pod and of its containers.

use std::collections::HashSet;

use super::windows;
use crate::Fields;
use crate::validation::{FieldPath, format};

const SYSCTL_SEGMENT: &str = "[a-z0-9]([-_a-z0-9]*[a-z0-9])?";
pub(super) const MAX_APP_ARMOR_PROFILE_BYTES: usize = 4095;
const PROFILE_TYPES: [&str; 3] = ["Localhost", "RuntimeDefault", "Unconfined"];

pub(super) fn of_pod(spec: &FieldPath<'_>) {
    let context = spec.get("securityContext");
    for field in ["fsGroup", "runAsUser", "runAsGroup"] {
        id(&context.get(field));
    }
    context.get("supplementalGroups").items().for_each(|group| id(&group));
    let sharing =
        context.get("shareProcessNamespace").with_value(&spec.value["shareProcessNamespace"]);
    sharing.invalid_if(
        *sharing.value == true && spec.value["hostPID"] == true,
        "ShareProcessNamespace and HostPID cannot both be enabled",
    );
    sysctls(&context.get("sysctls"), spec);
    context.get("fsGroupChangePolicy").one_of_if_present(&["Always", "OnRootMismatch"]);
    seccomp(&context);
    windows::options(&context.get("windowsOptions"));
    app_armor(&context);
    context.get("supplementalGroupsPolicy").one_of_if_present(&["Merge", "Strict"]);
    context.get("seLinuxChangePolicy").one_of_if_present(&["Recursive"]);
}

pub(super) fn of_container(container: &FieldPath<'_>, has_host_users: bool) {
    let Some(context) = container.find("securityContext") else { return };
    id(&context.get("runAsUser"));
    id(&context.get("runAsGroup"));
    let proc_mount = context.get("procMount");
    proc_mount.one_of_if_present(&["Default", "Unmasked"]);
    proc_mount.invalid_if(
        has_host_users && proc_mount.text() == "Unmasked",
        "`hostUsers` must be false to use `Unmasked`",
    );
    seccomp(&context);
    if context.value["allowPrivilegeEscalation"] == false {
        let rule = "cannot set `allowPrivilegeEscalation` to false and";
        context.invalid_if(
            context.value["privileged"] == true,
            format_args!("{rule} `privileged` to true"),
        );
        context.invalid_if(
            context.value["capabilities"]["add"]
                .items()
                .iter()
                .any(|added| added == "CAP_SYS_ADMIN"),
            format_args!("{rule} `capabilities.Add` CAP_SYS_ADMIN"),
        );
    }
    windows::options(&context.get("windowsOptions"));
    app_armor(&context);
}

/// A user's or a group's.
pub(super) fn id(id: &FieldPath<'_>) {
    id.within(0..=i32::MAX.into());
}

fn seccomp(context: &FieldPath<'_>) {
    let Some(profile) = context.find("seccompProfile") else { return };
    let file = profile.get("localhostProfile");
    match (profile_type(&profile, "seccompProfile"), file.value.is_null()) {
        ("Localhost", true) => file.missing("must be set when seccomp type is Localhost"),
        ("Localhost", false) => file.conforms(format::descending_path),
        (_, true) => {}
        (_, false) => {
            file.with_value(profile.value).invalid("can only be set when seccomp type is Localhost")
        }
    }
}

fn app_armor(context: &FieldPath<'_>) {
    let Some(profile) = context.find("appArmorProfile") else { return };
    let name = profile.get("localhostProfile");
    match profile_type(&profile, "appArmorProfile") {
        "Localhost" if !name.is_set() => {
            name.missing("must be set when AppArmor type is Localhost")
        }
        "Localhost" => {
            name.invalid_if(
                name.text().trim() != name.text(),
                "must not be padded with whitespace",
            );
            name.at_most_bytes(name.text().len(), MAX_APP_ARMOR_PROFILE_BYTES);
        }
        "RuntimeDefault" | "Unconfined" => {
            name.invalid_if(
                !name.value.is_null(),
                "can only be set when AppArmor type is Localhost",
            );
        }
        _ => {}
    }
}

fn profile_type<'a>(profile: &FieldPath<'a>, field: &str) -> &'a str {
    match profile.find("type") {
        Some(given) => given.one_of(&PROFILE_TYPES),
        None => profile.get("type").missing(format_args!("type is required when {field} is set")),
    }
    profile.value["type"].text()
}

fn sysctls(sysctls: &FieldPath<'_>, spec: &FieldPath<'_>) {
    let is_segment =
        |segment: &str| rollcall_objects::names::format::is_dotted(&segment.replace('_', "-"));
    let mut names = HashSet::new();
    for sysctl in sysctls.items() {
        let name = sysctl.get("name");
        if name.text().len() <= 253 && name.text().split(['.', '/']).all(is_segment) {
            name.unique(&mut names);
        } else if name.require().is_set() {
            name.invalid(format_args!(
                r"must have at most 253 characters and match regex ^({SYSCTL_SEGMENT}[\./])*{SYSCTL_SEGMENT}$"
            ));
        }
        if let Some(field) = host_namespace(name.text()).filter(|field| spec.value[field] == true) {
            name.invalid(format_args!("may not be specified when '{field}' is true"));
        }
    }
}

/// The field by which a pod would share the sysctl with its node.
fn host_namespace(name: &str) -> Option<&'static str> {
    let name = name.replace('/', ".");
    let of_kernel = name.strip_prefix("kernel.").unwrap_or_default();
    let is_ipc = matches!(
        of_kernel,
        "sem"
            | "shm"
            | "shmall"
            | "shmmax"
            | "shmmni"
            | "shm_rmid_forced"
            | "msg"
            | "msgmax"
            | "msgmnb"
            | "msgmni"
    );
    if name.starts_with("net.") {
        Some("hostNetwork")
    } else {
        (is_ipc || name.starts_with("fs.mqueue.")).then_some("hostIPC")
    }
}
