//! A pod, cut down to what decides where it goes and why it is not ready.

use std::time::Duration;

use rollcall_objects::pod::{Pod, PodResources};
use rollcall_objects::{Condition, ConditionStatus, LabelSelector, Labels, Text, Time};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

pub(crate) struct Resident {
    pub(crate) pod: Pod,
    /// A valid pod, without its variables, probes and volumes.
    pub(crate) json: Box<str>,
    pub(crate) footprint: PodResources,
    pub(crate) node_selector: Labels,
    /// The pods that it must not be near.
    pub(crate) shuns: Vec<LabelSelector>,
    pub(crate) images: Vec<Text>,
    pub(crate) finalizers: Vec<Text>,
    /// When the grace period of its deletion ends.
    pub(crate) grace_ends: Option<Time>,
    /// When its node took it on.
    pub(crate) started: Option<Time>,
    /// Since when it has been on a node without being ready.
    pub(crate) unready_since: Option<Time>,
    pub(crate) trouble: Option<Trouble>,
}

/// What a pod's own status says is wrong with it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Trouble {
    /// The scheduler's message.
    Unschedulable(Text),
    Gated,
    ImagePull {
        container: Text,
        image: Text,
        message: String,
    },
    CrashLoop {
        container: Text,
        exit: Option<Exit>,
        is_init: bool,
    },
    /// A container cannot be made, as when its ConfigMap is missing.
    Configuration {
        container: Text,
        message: String,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Exit {
    pub(crate) exit_code: i32,
    pub(crate) reason: Text,
}

/// A struct that passes some fields through unread, reads others, and drops the rest.
macro_rules! slim {
    ($name:ident { $($raw:ident)* } { $($typed:ident: $type:ty,)* }) => {
        #[derive(Default, Serialize, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        struct $name {
            $(#[serde(skip_serializing_if = "Option::is_none")] $raw: Option<Box<RawValue>>,)*
            $($typed: $type,)*
        }
    };
}

slim!(Slim {} { metadata: Metadata, spec: Spec, status: Status, });
slim!(Metadata {
    namespace name uid resource_version creation_timestamp deletion_timestamp
    deletion_grace_period_seconds labels owner_references
} { annotations: Annotations, finalizers: Vec<Text>, });
slim!(Spec {
    node_name node_selector affinity tolerations topology_spread_constraints scheduling_gates
    host_network overhead priority_class_name active_deadline_seconds termination_grace_period_seconds
} { containers: Vec<Container>, init_containers: Vec<Container>, });
slim!(Container { resources ports restart_policy } { name: Text, image: Text, });
slim!(Status { phase start_time } {
    conditions: Vec<Condition>,
    container_statuses: Vec<ContainerStatus>,
    init_container_statuses: Vec<ContainerStatus>,
});

#[derive(Default, Serialize, Deserialize)]
struct Annotations {
    #[serde(
        rename = "controller.kubernetes.io/pod-deletion-cost",
        skip_serializing_if = "Option::is_none"
    )]
    deletion_cost: Option<String>,
    #[serde(
        rename = "batch.kubernetes.io/job-completion-index",
        skip_serializing_if = "Option::is_none"
    )]
    completion_index: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ContainerStatus {
    name: Text,
    restart_count: i32,
    #[serde(skip_serializing)]
    state: State,
    #[serde(skip_serializing)]
    last_state: State,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct State {
    waiting: Option<Waiting>,
    terminated: Option<Exit>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Waiting {
    reason: String,
    message: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Affinity {
    pod_anti_affinity: Terms,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Terms {
    required_during_scheduling_ignored_during_execution: Vec<Term>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Term {
    label_selector: Option<LabelSelector>,
}

impl Resident {
    pub(crate) fn read(json: &str) -> Result<Self, serde_json::Error> {
        let slim: Slim = serde_json::from_str(json)?;
        let json = serde_json::to_string(&slim)?;
        let pod: Pod = serde_json::from_str(&json)?;
        let Slim { metadata, spec, status } = &slim;
        let affinity: Affinity = read(&spec.affinity)?;
        let terms = affinity.pod_anti_affinity.required_during_scheduling_ignored_during_execution;
        let started = read(&status.start_time)?;
        let lapse = status.conditions.iter().find(|it| it.r#type == "Ready");
        let lapse = lapse.and_then(|it| it.last_transition_time);
        Ok(Self {
            footprint: rollcall_objects::field_of(&json, "spec")?,
            node_selector: read(&spec.node_selector)?,
            shuns: terms.into_iter().filter_map(|term| term.label_selector).collect(),
            images: spec.all_containers().map(|it| it.image.clone()).collect(),
            finalizers: metadata.finalizers.clone(),
            grace_ends: read(&metadata.deletion_timestamp)?,
            started,
            unready_since: lapse.max(started).filter(|_| !pod.is_ready),
            trouble: if pod.is_ready { None } else { trouble(spec, status) },
            json: json.into(),
            pod,
        })
    }

    /// How long it took to turn ready, unless it has restarted since.
    pub(crate) fn startup(&self) -> Option<Duration> {
        Some(self.pod.ready_since?.since(self.started?)).filter(|_| self.pod.restarts == 0)
    }

    /// The latest time that it tells of, bar the end of a grace period.
    pub(crate) fn last_change(&self) -> Time {
        [self.pod.ready_since, self.unready_since]
            .into_iter()
            .flatten()
            .fold(self.pod.meta.created, Ord::max)
    }

    /// Whether its status shows a trouble that the node's next try is unlikely to end.
    pub(crate) fn has_lasting_trouble(&self) -> bool {
        const HICCUPS: [&str; 5] =
            ["timeout", "connection reset", "Too Many Requests", "Unavailable", "QPS exceeded"];
        match &self.trouble {
            Some(Trouble::ImagePull { message, .. }) => {
                HICCUPS.iter().all(|it| !message.contains(it))
            }
            trouble => trouble.is_some(),
        }
    }

    /// The node on which it takes room.
    pub(crate) fn host(&self) -> Option<&Text> {
        self.pod.node.as_ref().filter(|_| self.pod.is_bound && !self.pod.is_finished())
    }
}

impl Spec {
    fn all_containers(&self) -> impl Iterator<Item = &Container> {
        self.init_containers.iter().chain(&self.containers)
    }
}

fn read<T: DeserializeOwned + Default>(
    raw: &Option<Box<RawValue>>,
) -> Result<T, serde_json::Error> {
    raw.as_ref().map_or_else(|| Ok(T::default()), |raw| serde_json::from_str(raw.get()))
}

fn trouble(spec: &Spec, status: &Status) -> Option<Trouble> {
    if spec.scheduling_gates.is_some() {
        return Some(Trouble::Gated);
    }
    let is_refusal =
        |it: &&Condition| it.r#type == "PodScheduled" && it.status == ConditionStatus::False;
    if let Some(refusal) = status.conditions.iter().find(is_refusal) {
        // After its objections, the scheduler says what it tried in order to make room.
        let tried = [" no new claims to deallocate", " preemption:"];
        let end = tried.iter().filter_map(|it| refusal.message.find(it)).min();
        let objections = end.map_or(&*refusal.message, |end| &refusal.message[..end]);
        return Some(Trouble::Unschedulable(objections.into()));
    }
    let inits = status.init_container_statuses.iter().map(|it| (it, true));
    let mut containers = inits.chain(status.container_statuses.iter().map(|it| (it, false)));
    containers.find_map(|(it, is_init)| {
        let (container, waiting) = (it.name.clone(), it.state.waiting.as_ref());
        let message = waiting.map(|it| it.message.clone()).unwrap_or_default();
        let exit = it.state.terminated.as_ref().or(it.last_state.terminated.as_ref());
        let crash_loop =
            || Trouble::CrashLoop { container: it.name.clone(), exit: exit.cloned(), is_init };
        match waiting.map_or("", |it| &it.reason) {
            "ErrImagePull" | "ImagePullBackOff" | "InvalidImageName" | "ErrImageNeverPull" => {
                let image = spec.all_containers().find(|it| it.name == container)?.image.clone();
                Some(Trouble::ImagePull { container, image, message })
            }
            "CrashLoopBackOff" => Some(crash_loop()),
            "CreateContainerConfigError" | "CreateContainerError" | "RunContainerError" => {
                Some(Trouble::Configuration { container, message })
            }
            // Between its pauses, a container that keeps crashing is running or has just ended.
            _ => {
                (it.restart_count >= 2 && exit.is_some_and(|it| it.exit_code != 0)).then(crash_loop)
            }
        }
    })
}
