//! Who has written an object, as far as `metadata.managedFields` says.

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::{Text, Time};

/// The name under which a program writes, which by default is that of its executable.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
pub struct FieldManager(Text);

impl FieldManager {
    /// Whether it is kube-controller-manager, or a program that has it built in.
    pub fn is_stock(&self) -> bool {
        let programs = ["kube-controller-manager", "k3s", "kubelite", "microshift", "hyperkube"];
        programs.iter().any(|program| self.0.starts_with(program))
    }

    /// Whether it is rollcall.
    pub fn is_rollcall(&self) -> bool {
        self.0 == "rollcall"
    }

    /// Whether it is one of kubectl's commands.
    pub fn is_kubectl(&self) -> bool {
        self.0.starts_with("kubectl")
    }
}

impl std::fmt::Display for FieldManager {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.escape_debug().fmt(f)
    }
}

/// A write of a status.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct StatusWrite {
    /// When it was.
    pub time: Time,
    /// Whether the API server recorded an eviction in a budget. In k3s it has stock's name.
    pub is_eviction: bool,
}

/// The entries of `managedFields`, with the few fields whose writer matters to a controller.
#[derive(Default, Deserialize)]
pub struct ManagedFields(Vec<Entry>);

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Entry {
    manager: FieldManager,
    subresource: String,
    time: Option<Time>,
    fields_v1: Fields,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Fields {
    #[serde(rename = "f:metadata")]
    metadata: Option<IgnoredAny>,
    #[serde(rename = "f:spec")]
    spec: SpecFields,
    #[serde(rename = "f:status")]
    status: StatusFields,
}

#[derive(Default, Deserialize)]
struct SpecFields {
    #[serde(rename = "f:jobTemplate")]
    job_template: Option<IgnoredAny>,
    #[serde(rename = "f:suspend")]
    suspend: Option<IgnoredAny>,
    #[serde(rename = "f:template")]
    template: Option<IgnoredAny>,
    #[serde(rename = "f:schedule")]
    schedule: Option<IgnoredAny>,
    #[serde(rename = "f:timeZone")]
    time_zone: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
struct StatusFields {
    #[serde(rename = "f:disruptedPods")]
    disrupted_pods: Option<IgnoredAny>,
}

impl ManagedFields {
    /// The last write of the status under kube-controller-manager's name.
    ///
    /// Its garbage collector has the same name, but writes no status.
    pub(crate) fn stock_wrote_status(&self) -> Option<StatusWrite> {
        let stocks = self.0.iter().filter(|it| it.manager.is_stock() && it.subresource == "status");
        let (time, entry) = stocks.filter_map(|it| Some((it.time?, it))).max_by_key(|it| it.0)?;
        Some(StatusWrite { time, is_eviction: entry.fields_v1.status.disrupted_pods.is_some() })
    }

    /// A time no earlier than the last edit of a CronJob's schedule or time zone, and whether it
    /// is that edit's own, since its writer has no other field.
    pub(crate) fn schedule_written(&self) -> (Option<Time>, bool) {
        let entries = self
            .0
            .iter()
            .filter(|it| it.fields_v1.spec.schedule.or(it.fields_v1.spec.time_zone).is_some());
        entries.max_by_key(|entry| entry.time).map_or((None, false), |entry| {
            let Fields { metadata, spec, .. } = &entry.fields_v1;
            (entry.time, metadata.or(spec.job_template).or(spec.suspend).is_none())
        })
    }

    /// Whether a part of the template was written by a client other than rollcall. What a mutating
    /// webhook adds belongs to no manager.
    pub(crate) fn has_foreign_template(&self) -> bool {
        let mut writers = self.0.iter().filter(|entry| entry.fields_v1.spec.template.is_some());
        writers.any(|entry| !entry.manager.is_rollcall())
    }
}
