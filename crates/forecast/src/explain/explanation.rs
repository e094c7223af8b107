//! An explanation, as values.

use rollcall_objects::Text;
use rollcall_workloads::Waiting;
use serde::Serialize;

use super::Steps;
use crate::diagnosis::{Fix, Outlook};
use crate::object::ObjectRef;
use crate::snapshot::{AnyWorkload, Lookup, TypedWorkload};
use crate::words::count;

/// Where one workload stands. Its JSON is the format that `docs/explain.md` describes.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Explanation {
    /// `Deployment`.
    pub kind: &'static str,
    /// Its namespace.
    pub namespace: Text,
    /// Its name.
    pub name: Text,
    /// Whether it will get there by itself.
    pub state: State,
    /// Where it stands, in a few words.
    pub standing: String,
    /// How many pods it should have.
    pub wanted_pods: u32,
    /// The present template, and each other that has pods. Newest first.
    pub revisions: Vec<Revision>,
    /// What its controller is waiting for.
    pub waiting: Option<String>,
    /// The kind of the cause, in one word.
    pub reason: Option<&'static str>,
    /// Why that has not come.
    pub cause: Option<String>,
    /// What Kubernetes itself said of it.
    pub evidence: Option<String>,
    /// Whether the cause may yet pass by itself, so that it is worth waiting for the deadline.
    pub may_pass: bool,
    /// What to do, if it is stuck.
    pub fixes: Vec<Fix>,
    /// What else may be a mistake.
    pub warnings: Vec<String>,
    /// Its release, while the controller `rollout` has that in hand.
    pub rollout: Option<Steps>,
    /// The aborted revision that the present template is the way back from.
    #[serde(skip)]
    pub(crate) undone_revision: Option<i64>,
    /// Whether a pod lacks room, which can be judged only with all the cluster's pods.
    #[serde(skip)]
    pub lacks_room: bool,
    /// What a live cluster could add to the cause.
    #[serde(skip)]
    pub lookups: Vec<Lookup>,
    #[serde(skip)]
    pub(crate) outlook: Outlook,
}

/// Whether a workload will get there by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum State {
    /// Every wanted pod is current and available.
    Complete,
    /// It is waiting for something that time will bring.
    Progressing,
    /// It needs someone's help.
    Stuck,
}

/// The pods of one template.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Revision {
    /// As in `kubectl rollout history`, or 0 if it has none.
    pub number: i64,
    /// Whether it is the present template.
    pub is_current: bool,
    /// Pods that are not being deleted.
    pub pods: u32,
    /// Those that are ready.
    pub ready: u32,
    /// Those that are available.
    pub available: u32,
    /// Pods that are being deleted.
    pub terminating: u32,
}

impl Explanation {
    /// Of something that is complete, and has no pod.
    pub(crate) fn of(name: &ObjectRef) -> Self {
        Self {
            kind: name.kind.name(),
            namespace: name.key.namespace.clone(),
            name: name.key.name.clone(),
            state: State::Complete,
            standing: String::new(),
            wanted_pods: 0,
            revisions: Vec::new(),
            waiting: None,
            reason: None,
            cause: None,
            evidence: None,
            fixes: Vec::new(),
            warnings: Vec::new(),
            may_pass: false,
            rollout: None,
            undone_revision: None,
            lacks_room: false,
            lookups: Vec::new(),
            outlook: Outlook::Settled,
        }
    }

    /// As it is for someone who waits for the rollout's end, as `kubectl rollout status` does. What
    /// may pass is progress until the deadline. A timeout takes the place of a default deadline.
    #[must_use]
    pub fn watched(mut self, has_timeout: bool) -> Self {
        let is_awaited = matches!(self.outlook, Outlook::Fresh | Outlook::MayPass)
            || self.outlook == Outlook::PastDefaultDeadline && has_timeout;
        if is_awaited {
            (self.state, self.fixes) = (State::Progressing, Vec::new());
        } else if self.outlook == Outlook::PastDeadline {
            self.state = State::Stuck;
        }
        self
    }

    pub(super) fn standing_of(&self, workload: &AnyWorkload) -> String {
        let (new, old): (Vec<&Revision>, Vec<_>) =
            self.revisions.iter().partition(|it| it.is_current);
        let (available, wanted) =
            (new.iter().map(|it| it.available).sum::<u32>(), self.wanted_pods);
        if let TypedWorkload::Job(job) = &workload.kind {
            return format!("{} of {wanted} pods succeeded", job.status.succeeded);
        }
        match old.iter().map(|it| it.pods as usize).sum() {
            0 => format!("{available} of {wanted} pods available"),
            old if workload.partition() > 0 && !workload.is_held() => format!(
                "{available} of {wanted} new pods available, {} left, with partition {}",
                count(old, "old pod"),
                workload.partition()
            ),
            old => format!(
                "{available} of {wanted} new pods available, {} left",
                count(old, "old pod")
            ),
        }
    }

    pub(super) fn is_whole(&self) -> bool {
        let (current, old): (Vec<&Revision>, _) =
            self.revisions.iter().partition(|it| it.is_current);
        let has_all = |count: fn(&Revision) -> u32| {
            current.iter().map(|it| count(it)).sum::<u32>() == self.wanted_pods
        };
        old.iter().all(|it| it.pods == 0) && has_all(|it| it.pods) && has_all(|it| it.available)
    }
}

/// What a controller is waiting for, in words.
pub(super) fn awaited(waiting: &Waiting) -> Option<String> {
    Some(match waiting {
        Waiting::Writing | Waiting::ReplicaSetStatus => "its own next write".to_owned(),
        Waiting::Refused(_) => "the API server to accept what it creates".to_owned(),
        Waiting::BackingOff(_) => "a pause between failing pods to end".to_owned(),
        Waiting::Availability { available, wanted } => {
            format!("its pods to be available: {available} of {wanted} are")
        }
        Waiting::RollingLimitsReached { max_surge, max_unavailable } => {
            format!(
                "a new pod to be available, with maxSurge {max_surge} and maxUnavailable {max_unavailable} spent"
            )
        }
        Waiting::OldPodsEnding => "old pods to end".to_owned(),
        Waiting::Paused => "the rollout to be resumed".to_owned(),
        Waiting::Held => "the rollout controller to let it go on".to_owned(),
        Waiting::ManualDeletion(_) => "someone to delete the old pods".to_owned(),
        Waiting::OrderedPod(pod) => format!("the pod {pod} to be available"),
        Waiting::Occupied(kind, name) => format!("the {kind} {name} to go"),
        Waiting::Suspended => "someone to resume it".to_owned(),
        Waiting::OtherManager(name) => format!("its own controller, {name}"),
        Waiting::Completions { .. } => "its pods to succeed".to_owned(),
        Waiting::Failed(_) => return None,
        Waiting::EarlierRun(job) => format!("the Job {job} to finish"),
        Waiting::NoDisruption { wanted, .. } => format!("more than {wanted} pods to be healthy"),
        Waiting::StockFault(_) => "kube-controller-manager to go on".to_owned(),
        Waiting::Invalid(_) => "a spec that it can carry out".to_owned(),
    })
}
