//! `rollcall explain`: where live rollouts stand, and why.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rollcall_engine::{Engine, Update};
use rollcall_objects::codec::Encoded;
use rollcall_objects::{Kind, ResourceVersion, Text};
use rollcall_workloads::{Waiting, WorkloadController};
use serde::Serialize;

use crate::change::Object;
use crate::diagnosis::{Case, Cause, Search, count};
use crate::plan::WORK_FOR_FIXES;
use crate::play::Scene;
use crate::survey::{Breed, Lineage, Workload, overlaps};
use crate::{Error, Fix, Name, Options, Snapshot, podless};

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
    /// What to do, if it is stuck.
    pub fixes: Vec<Fix>,
    /// What else may be a mistake.
    pub warnings: Vec<String>,
    /// Whether a pod lacks room, which can be judged only with all the cluster's pods.
    #[serde(skip)]
    pub lacks_room: bool,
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

/// Explains each of these workloads that the snapshot has. If it `plays`, a lack of room is checked
/// by a forecast, which also finds its fixes.
pub fn explain(
    snapshot: &Snapshot,
    names: &[Name],
    plays: bool,
    options: &Options,
) -> Result<Vec<Explanation>, Error> {
    let (engine, work_left) = (listen_in(snapshot, names), Cell::new(WORK_FOR_FIXES));
    let waiting = |name: &Name| engine.waiting::<Waiting>(name.kind, &name.key);
    let of_workload = |it: &Arc<Workload>| {
        explain_workload(snapshot, it, waiting(&it.name), plays.then_some(&work_left), options)
    };
    let explained = names.iter().map(|name| match snapshot.workloads.get(name) {
        Some(workload) => of_workload(workload).map(Some),
        None => podless::explain(snapshot, name, waiting(name), &of_workload),
    });
    explained.filter_map(Result::transpose).collect()
}

/// With `work_left`, a lack of room is played.
fn explain_workload(
    snapshot: &Snapshot,
    workload: &Arc<Workload>,
    waiting: Option<&Waiting>,
    work_left: Option<&Cell<usize>>,
    options: &Options,
) -> Result<Explanation, Error> {
    let name = &workload.name;
    let lineage = Lineage::of(workload, snapshot);
    let case = Case::new(snapshot, &lineage, options);
    let mut it = Explanation {
        wanted_pods: workload.wanted,
        revisions: revisions(&case),
        warnings: overlaps(snapshot, [name]),
        ..Explanation::of(name)
    };
    it.standing = it.standing_of(workload);
    let is_whole = match workload.breed {
        // A partition keeps old pods, and a Job that is complete has none.
        Breed::StatefulSet | Breed::Job => waiting.is_none(),
        Breed::Deployment | Breed::DaemonSet | Breed::Replicated => it.is_whole(),
    };
    if !(workload.is_observed && is_whole) {
        let waiting = waiting.unwrap_or(&Waiting::Writing);
        let cause = case.cause(waiting);
        it.state = if cause.passes() { State::Progressing } else { State::Stuck };
        let refused = Waiting::Refused(String::new());
        it.waiting = awaited(if matches!(cause, Cause::Refused(_)) { &refused } else { waiting });
        (it.reason, it.cause, it.evidence) =
            (Some(cause.reason()), Some(case.describe(&cause)), cause.evidence());
        (it.fixes, it.lacks_room) =
            (case.advice(&cause), cause.is_lack_of_room() && workload.breed != Breed::Job);
        if let Some(work_left) = work_left.filter(|_| it.lacks_room) {
            it.try_out(&case, &cause, work_left)?;
        }
        if cause.reason() == "Quota" {
            let delay = "kube-controller-manager retries a refused pod ever more slowly, so a fix may take minutes to show";
            it.warnings.push(delay.to_owned());
        }
        if workload.is_past_its_deadline() {
            it.warnings.push(
                "it has gone without progress for longer than progressDeadlineSeconds".to_owned(),
            );
        }
    }
    Ok(it)
}

impl Explanation {
    /// Of something that is complete, and has no pod.
    pub(crate) fn of(name: &Name) -> Self {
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
            lacks_room: false,
        }
    }

    fn standing_of(&self, workload: &Workload) -> String {
        let (new, old): (Vec<&Revision>, Vec<_>) =
            self.revisions.iter().partition(|it| it.is_current);
        let (available, wanted) =
            (new.iter().map(|it| it.available).sum::<u32>(), self.wanted_pods);
        match old.iter().map(|it| it.pods as usize).sum() {
            _ if workload.breed == Breed::Job => {
                format!("{} of {wanted} pods succeeded", workload.succeeded)
            }
            0 => format!("{available} of {wanted} pods available"),
            old if workload.partition > 0 => format!(
                "{available} of {wanted} new pods available, {} left, with partition {}",
                count(old, "old pod"),
                workload.partition
            ),
            old => format!(
                "{available} of {wanted} new pods available, {} left",
                count(old, "old pod")
            ),
        }
    }

    fn is_whole(&self) -> bool {
        let (current, old): (Vec<&Revision>, _) =
            self.revisions.iter().partition(|it| it.is_current);
        let has_all = |count: fn(&Revision) -> u32| {
            current.iter().map(|it| count(it)).sum::<u32>() == self.wanted_pods
        };
        old.iter().all(|it| it.pods == 0) && has_all(|it| it.pods) && has_all(|it| it.available)
    }

    /// A verdict of the scheduler or the quota may be out of date, and a forecast tells.
    fn try_out(
        &mut self,
        case: &Case<'_>,
        cause: &Cause<'_>,
        work_left: &Cell<usize>,
    ) -> Result<(), Error> {
        let workload = &case.lineage.workload;
        let wanted = [Object { name: workload.name.clone(), value: workload.json.parse()? }];
        let scene = Scene::new(case.snapshot, &wanted, case.options)?;
        if scene.play(&wanted, 0)?.waiting(&workload.name).is_some() {
            let proved = Search { scene: &scene, wanted: &wanted, tie_breaks: &[0], work_left }
                .fixes(case, cause)?;
            if !proved.is_empty() {
                self.fixes = proved;
            }
            return Ok(());
        }
        let is_blind = match cause {
            Cause::Refused(_) => case.snapshot.unseen.contains(&Kind::RESOURCE_QUOTA),
            _ => case.snapshot.nodes.is_empty(),
        };
        if is_blind || case.is_long_ago(case.last_change()) {
            self.warnings
                .push("by what could be seen there is room, so no fix was tried out".to_owned());
        } else {
            self.cause = Some("a pod found no room, but there is some now".to_owned());
            (self.state, self.fixes) = (State::Progressing, Vec::new());
        }
        Ok(())
    }
}

/// Has the real controllers decide about these workloads' namespaces. Nothing is sent.
fn listen_in(snapshot: &Snapshot, names: &[Name]) -> Engine {
    let mut engine = Engine::new(0);
    let settings = crate::play::settings();
    WorkloadController::ALL
        .iter()
        .for_each(|controller| controller.add_with(&settings, &mut engine));
    let namespaces: BTreeSet<_> = names.iter().map(|it| &it.key.namespace).collect();
    for kind in engine.kinds() {
        let mut tell = |update: Update<'_>| engine.handle_update(kind, update, snapshot.now);
        tell(Update::ListBegan);
        let mut list = |json: &str| tell(Update::Listed(Encoded::Json(json)));
        for namespace in &namespaces {
            snapshot.workloads_in(kind, namespace).for_each(|it| list(&it.json));
            snapshot.others_in(kind, namespace).for_each(|(_, json)| list(json));
            snapshot.pods_in(namespace).filter(|_| kind == Kind::POD).for_each(|it| list(&it.json));
        }
        snapshot
            .nodes
            .values()
            .filter(|_| kind == Kind::NODE)
            .for_each(|it| list(&it.manifest().to_string()));
        tell(Update::ListEnded(ResourceVersion::default()));
    }
    engine.advance(snapshot.now);
    engine
}

pub(crate) fn awaited(waiting: &Waiting) -> Option<String> {
    Some(match waiting {
        Waiting::Writing | Waiting::ReplicaSetStatus => "its own next write".to_owned(),
        Waiting::Refused(_) => "the API server to accept what it creates".to_owned(),
        Waiting::BackingOff(_) => "a pause between failing pods to end".to_owned(),
        Waiting::Availability { available, wanted } => {
            format!("its pods to be available: {available} of {wanted} are")
        }
        Waiting::BudgetSpent { max_surge, max_unavailable } => {
            format!(
                "a new pod to be available, with maxSurge {max_surge} and maxUnavailable {max_unavailable} spent"
            )
        }
        Waiting::OldPodsEnding => "old pods to end".to_owned(),
        Waiting::Paused => "the rollout to be resumed".to_owned(),
        Waiting::ManualDeletion(_) => "someone to delete the old pods".to_owned(),
        Waiting::Turn(pod) => format!("the pod {pod} to be available"),
        Waiting::Occupied(kind, name) => format!("the {kind} {name} to go"),
        Waiting::Suspended => "someone to resume it".to_owned(),
        Waiting::OtherManager(name) => format!("its own controller, {name}"),
        Waiting::Completions { .. } => "its pods to succeed".to_owned(),
        Waiting::Failed(_) => return None,
        Waiting::EarlierRun(job) => format!("the Job {job} to finish"),
        Waiting::NoDisruption { wanted, .. } => format!("more than {wanted} pods to be healthy"),
        Waiting::Invalid(_) => "a spec that it can carry out".to_owned(),
    })
}

fn revisions(case: &Case<'_>) -> Vec<Revision> {
    let (lineage, now) = (case.lineage, case.snapshot.now);
    let current =
        Revision { number: lineage.current_revision(), is_current: true, ..Revision::default() };
    let mut all = BTreeMap::from([((true, 0), current)]);
    for (it, vintage) in &case.pods {
        let place = (vintage.is_current, if vintage.is_current { 0 } else { vintage.revision });
        let revision = all
            .entry(place)
            .or_insert(Revision { number: vintage.revision, ..Revision::default() });
        if it.pod.meta.deleting {
            revision.terminating += 1;
        } else {
            revision.pods += 1;
            revision.ready += u32::from(it.pod.is_ready);
            revision.available +=
                u32::from(it.pod.is_available(lineage.workload.min_ready_seconds, now));
        }
    }
    all.into_values().rev().collect()
}
