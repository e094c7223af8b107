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
    #[serde(rename = "f:spec")]
    spec: SpecFields,
    #[serde(rename = "f:status")]
    status: StatusFields,
}

#[derive(Default, Deserialize)]
struct SpecFields {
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
    /// When kube-controller-manager last wrote the status.
    ///
    /// Its garbage collector has the same name, but writes no status. In k3s the API server has it
    /// too, and writes the evictions into a budget's.
    pub(crate) fn stock_wrote_status(&self) -> Option<Time> {
        self.latest(|entry| {
            entry.manager.is_stock()
                && entry.subresource == "status"
                && entry.fields_v1.status.disrupted_pods.is_none()
        })
    }

    /// A time no earlier than the last edit of a CronJob's schedule or time zone.
    pub(crate) fn schedule_written(&self) -> Option<Time> {
        self.latest(|entry| {
            entry.fields_v1.spec.schedule.or(entry.fields_v1.spec.time_zone).is_some()
        })
    }

    /// Whether a part of the template was written by a client other than rollcall. What a mutating
    /// webhook adds belongs to no manager.
    pub(crate) fn has_foreign_template(&self) -> bool {
        let mut writers = self.0.iter().filter(|entry| entry.fields_v1.spec.template.is_some());
        writers.any(|entry| !entry.manager.is_rollcall())
    }

    fn latest(&self, counts: impl Fn(&Entry) -> bool) -> Option<Time> {
        self.0.iter().filter(|entry| counts(entry)).filter_map(|entry| entry.time).max()
    }
}
