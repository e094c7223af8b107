//! `--feature-gates` and `--runtime-config`. The sandbox is Kubernetes with its defaults, so these
//! may only repeat them.

use std::collections::HashMap;

use anyhow::{Context, Result};
use rollcall_objects::schema::Schema;

use super::flags::{Flags, parse_bool, unsupported};
use crate::process;

/// Whether each gate is on by default. `cargo xtask schema` writes it.
const GATES: &str = include_str!("feature_gates.json");

/// Gates that change how a server works, but not what it answers.
const INVISIBLE_GATES: [&str; 8] = [
    "APIResponseCompression",
    "APIServerIdentity",
    "APIServingWithRoutine",
    "ConcurrentWatchObjectDecode",
    "ContextualLogging",
    "DetectCacheInconsistency",
    "ListFromCacheSnapshot",
    "WatchCacheInitializationPostStartHook",
];

/// Versions whose kinds have all reached `v1`. Suites still turn them on for older servers.
const SUPERSEDED_VERSIONS: [&str; 4] = [
    "networking.k8s.io/v1beta1",
    "resource.k8s.io/v1beta1",
    "resource.k8s.io/v1beta2",
    "storage.k8s.io/v1beta1",
];

pub(super) fn check_gates(flags: &mut Flags) -> Result<()> {
    const FLAG: &str = "feature-gates";
    let (items, release) = (flags.list(FLAG), Schema::get().release);
    let defaults: HashMap<&str, bool> = serde_json::from_str(GATES)?;
    for item in &items {
        let setting = item.strip_prefix("kube:").unwrap_or(item).split_once('=');
        let (name, value) =
            setting.with_context(|| format!("--{FLAG}: missing bool value for {item}"))?;
        let is_on = parse_bool(value).with_context(|| format!("--{FLAG}: {name}"))?;
        let default = defaults.get(name.trim());
        let default =
            *default.with_context(|| format!("--{FLAG}: unrecognized feature gate: {name}"))?;
        if is_on != default && !INVISIBLE_GATES.contains(&name.trim()) {
            let what = format!("--{FLAG}={item}, only the defaults of Kubernetes {release}");
            return Err(unsupported(FLAG, what));
        }
    }
    Ok(())
}

pub(super) fn check_runtime_config(flags: &mut Flags) -> Result<()> {
    const FLAG: &str = "runtime-config";
    for item in flags.list(FLAG) {
        let (name, value) = item.split_once('=').unwrap_or((&item, ""));
        let is_on =
            value.is_empty() || parse_bool(value).with_context(|| format!("--{FLAG}: {name}"))?;
        let is_served = matches!(name, "api/ga" | "api/all" | "api/v1")
            || Schema::get().resources.iter().any(|resource| {
                let rest = name.strip_prefix(resource.api_version);
                rest.is_some_and(|rest| {
                    rest.is_empty() || rest.strip_prefix('/') == Some(resource.name)
                })
            });
        if is_on && SUPERSEDED_VERSIONS.contains(&name) {
            process::tell(format_args!(
                "warning: --{FLAG}: rollcall serves the kinds of {name} only in v1, and answers 404 for that version"
            ));
        } else if is_on != is_served || name == "api/all" {
            return Err(unsupported(
                FLAG,
                format!("--{FLAG}={item}, only the stable versions, all of them"),
            ));
        }
    }
    Ok(())
}
