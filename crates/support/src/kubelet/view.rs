//! A pod as its kubelet sees it.

use rollcall_objects::{Annotations, Meta, Phase, Text, Time, WireMeta, impl_view};
use serde::Deserialize;

use super::annotations;
use super::status::{PULL_FAILING, State};

/// A pod as its kubelet sees it.
#[derive(PartialEq, Deserialize)]
#[serde(from = "Wire")]
pub struct HostedPod {
    pub(super) meta: Meta,
    pub(super) node: Option<Text>,
    pub(super) containers: Vec<Container>,
    pub(super) script: Script,
    /// What was last reported.
    pub(super) state: Option<State>,
    deletion: Option<Deletion>,
}

impl_view!(HostedPod);

#[derive(PartialEq, Deserialize)]
pub(super) struct Container {
    pub(super) name: Text,
    #[serde(default)]
    pub(super) image: Text,
}

#[derive(PartialEq)]
pub(super) struct Script {
    pub(super) start_seconds: u32,
    stop_seconds: u32,
    pub(super) turns_ready: bool,
    pub(super) fails: bool,
}

#[derive(PartialEq)]
struct Deletion {
    deadline: Time,
    grace_seconds: i64,
}

impl HostedPod {
    /// When its containers have stopped, if it is being deleted.
    pub(super) fn stops_at(&self) -> Option<Time> {
        let Deletion { deadline, grace_seconds } = self.deletion.as_ref()?;
        let spare_ms = grace_seconds
            .saturating_sub(self.script.stop_seconds.into())
            .max(0)
            .saturating_mul(1000);
        Some(Time::from_unix_ms(deadline.unix_ms().saturating_sub(spare_ms)))
    }

    /// Once its grace period is 0, only finalizers keep it.
    pub(super) fn awaits_kubelet_to_delete(&self) -> bool {
        self.deletion.as_ref().is_some_and(|deletion| deletion.grace_seconds > 0)
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Wire {
    metadata: WireMeta<Annotations>,
    spec: Spec,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    node_name: Option<Text>,
    containers: Vec<Container>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    phase: Phase,
    container_statuses: Vec<ContainerStatus>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ContainerStatus {
    ready: bool,
    state: ContainerState,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct ContainerState {
    waiting: Waiting,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Waiting {
    reason: String,
}

impl From<Wire> for HostedPod {
    fn from(Wire { metadata, spec, status }: Wire) -> Self {
        let text = |name| metadata.annotations.get(name).map(String::as_str);
        let seconds = |name| text(name).and_then(|text| text.parse().ok()).unwrap_or(0);
        let script = Script {
            start_seconds: seconds(annotations::START_SECONDS),
            stop_seconds: seconds(annotations::STOP_SECONDS),
            turns_ready: text(annotations::READY) != Some("false"),
            fails: text(annotations::FAIL) == Some("true"),
        };
        let state = match (status.phase, status.container_statuses.first()) {
            (Phase::Failed, _) => Some(State::Failed),
            (Phase::Succeeded, _) => Some(State::Succeeded),
            (Phase::Running, Some(container)) => Some(State::Running { is_ready: container.ready }),
            (Phase::Pending, Some(it)) if it.state.waiting.reason == PULL_FAILING => {
                Some(State::PullFailing)
            }
            (Phase::Pending, Some(_)) => Some(State::Creating),
            _ => None,
        };
        let grace_seconds = metadata.deletion_grace_period_seconds.unwrap_or(0);
        let deletion =
            metadata.deletion_timestamp.map(|deadline| Deletion { deadline, grace_seconds });
        Self {
            meta: metadata.meta(),
            node: spec.node_name,
            containers: spec.containers,
            script,
            state,
            deletion,
        }
    }
}
