//! The view of a Job.

use serde::{Deserialize, Serialize};

use crate::batch::CompletionIndexes;
use crate::count::{count, optional_count};
use crate::pod::PodTemplate;
use crate::{Condition, Conditions, Interner, LabelSelector, Text, Time, Workload, WorkloadSpec};

/// Pods that run until enough of them have succeeded.
pub type Job = Workload<JobSpec, JobStatus>;

impl WorkloadSpec for JobSpec {
    fn share(&mut self, interner: &mut Interner) {
        interner.share_labels(&mut self.selector.match_labels);
        self.template.share(interner);
    }
}

/// What a Job asks for.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct JobSpec {
    /// How many pods may run at once.
    #[serde(deserialize_with = "count")]
    pub parallelism: u32,
    /// How many must succeed. Without it, no pod comes after the first success.
    #[serde(deserialize_with = "optional_count")]
    pub completions: Option<u32>,
    /// Which pods are its own.
    pub selector: LabelSelector,
    /// What its pods are made from.
    pub template: PodTemplate,
    /// How many failures it outlasts.
    #[serde(deserialize_with = "count")]
    pub backoff_limit: u32,
    /// How many failures each index outlasts.
    #[serde(deserialize_with = "optional_count")]
    pub backoff_limit_per_index: Option<u32>,
    /// How many indexes may fail before the rest are given up.
    #[serde(deserialize_with = "optional_count")]
    pub max_failed_indexes: Option<u32>,
    /// How long it may run.
    #[serde(deserialize_with = "optional_count")]
    pub active_deadline_seconds: Option<u32>,
    /// How long it is kept after its end.
    #[serde(deserialize_with = "optional_count")]
    pub ttl_seconds_after_finished: Option<u32>,
    /// Whether it is on hold.
    pub suspend: bool,
    /// `NonIndexed` or `Indexed`.
    pub completion_mode: Text,
    managed_by: Option<Text>,
    pod_replacement_policy: Text,
    pod_failure_policy: Option<Policy<PodFailureRule>>,
    success_policy: Option<Policy<SuccessRule>>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
struct Policy<Rule> {
    #[serde(
        bound = "Rule: Deserialize<'de>",
        default = "Vec::new",
        deserialize_with = "crate::null_as_default"
    )]
    rules: Vec<Rule>,
}

impl JobSpec {
    /// Whether each completion has a number.
    pub fn is_indexed(&self) -> bool {
        self.completion_mode == "Indexed"
    }

    /// The controller that is to run it, unless that is Kubernetes' own.
    pub fn other_manager(&self) -> Option<&Text> {
        self.managed_by.as_ref().filter(|name| **name != "kubernetes.io/job-controller")
    }

    /// Whether a pod that is being deleted keeps its place until it has ended.
    pub fn waits_for_ending_pods(&self) -> bool {
        self.pod_replacement_policy == "Failed" || self.pod_failure_policy.is_some()
    }

    /// What a failed pod means. The first that matches counts.
    pub fn failure_rules(&self) -> &[PodFailureRule] {
        self.pod_failure_policy.as_ref().map_or(&[], |policy| &policy.rules)
    }

    /// What is success before every index has completed. Any one is enough.
    pub fn success_rules(&self) -> &[SuccessRule] {
        self.success_policy.as_ref().map_or(&[], |policy| &policy.rules)
    }
}

/// One rule of a `podFailurePolicy`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PodFailureRule {
    /// What follows if it matches.
    pub action: PodFailureAction,
    /// It matches by how a container has ended.
    pub on_exit_codes: Option<ExitCodes>,
    /// It matches by the topic and status of one of these.
    #[serde(deserialize_with = "crate::null_as_default")]
    pub on_pod_conditions: Vec<Condition>,
}

/// What a failed pod means.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub enum PodFailureAction {
    /// The Job has failed.
    FailJob,
    /// Its index is not tried again.
    FailIndex,
    /// Nothing.
    Ignore,
    /// One more failure, as without a rule.
    Count,
    /// An action of a newer Kubernetes. Its rule is passed over.
    #[default]
    #[serde(other)]
    Unknown,
}

/// A test of the exit codes other than 0.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ExitCodes {
    /// Only this container's.
    pub container_name: Option<Text>,
    /// `In` or `NotIn`.
    pub operator: Text,
    /// The codes.
    #[serde(deserialize_with = "crate::null_as_default")]
    pub values: Vec<i32>,
}

/// One rule of a `successPolicy`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SuccessRule {
    /// The indexes that count; by default all.
    pub succeeded_indexes: Option<CompletionIndexes>,
    /// How many of them must succeed; by default all.
    #[serde(deserialize_with = "optional_count")]
    pub succeeded_count: Option<u32>,
}

/// What is reported of a Job.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct JobStatus {
    /// Its conditions, and those of others.
    pub conditions: Conditions,
    /// When it last began to run.
    pub start_time: Option<Time>,
    /// When it succeeded.
    pub completion_time: Option<Time>,
    /// Pods that are neither finished nor being deleted.
    #[serde(deserialize_with = "count")]
    pub active: u32,
    /// Those that are ready.
    #[serde(deserialize_with = "optional_count")]
    pub ready: Option<u32>,
    /// Pods that are being deleted and have not finished.
    #[serde(deserialize_with = "optional_count")]
    pub terminating: Option<u32>,
    /// Pods, or indexes, that have succeeded.
    #[serde(deserialize_with = "count")]
    pub succeeded: u32,
    /// Pods that have failed.
    #[serde(deserialize_with = "count")]
    pub failed: u32,
    /// The indexes that have succeeded.
    pub completed_indexes: CompletionIndexes,
    /// The indexes that were given up.
    pub failed_indexes: Option<CompletionIndexes>,
    /// Pods that have ended, and are in neither count yet.
    pub uncounted_terminated_pods: Option<UncountedTerminatedPods>,
}

/// The UIDs of pods between their end and the removal of their finalizer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct UncountedTerminatedPods {
    /// Those that succeeded.
    pub succeeded: Vec<Text>,
    /// Those that failed.
    pub failed: Vec<Text>,
}

impl JobStatus {
    /// `Complete` or `Failed`, if it is either.
    pub fn ending(&self) -> Option<&Condition> {
        self.conditions.holding("Complete").or_else(|| self.conditions.holding("Failed"))
    }
}
