//! `rollcall explain`: where live rollouts stand, and why.

mod explanation;
#[allow(dead_code, reason = "for plan")]
pub(crate) mod lingering;
mod podless;

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rollcall_engine::{Engine, Update};
use rollcall_objects::codec::Encoded;
use rollcall_objects::{Kind, ResourceVersion};
use rollcall_workloads::{Waiting, WorkloadController};

use self::explanation::awaited;
pub use self::explanation::{Explanation, Revision, State};
pub(crate) use self::lingering::{Lingering, lingering};
use crate::diagnosis::{Cause, Diagnosis, FixSearch, WORK_FOR_FIXES, overlaps};
use crate::error::Error;
use crate::object::{Object, ObjectRef};
use crate::options::Options;
use crate::simulation::{Scenario, settings};
use crate::snapshot::{AnyWorkload, Snapshot, WorkloadHistory};

/// Explains each of these workloads that the snapshot has. If it `plays`, a lack of room is checked
/// by a forecast, which also finds its fixes.
pub fn explain(
    snapshot: &Snapshot,
    names: &[ObjectRef],
    plays: bool,
    options: &Options,
) -> Result<Vec<Explanation>, Error> {
    let (engine, work_left) = (decide_once(snapshot, names), Cell::new(WORK_FOR_FIXES));
    let waiting = |name: &ObjectRef| WorkloadController::of(name.kind)?.waiting(&engine, &name.key);
    let of_workload = |it: &Arc<AnyWorkload>| {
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
    workload: &Arc<AnyWorkload>,
    waiting: Option<&Waiting>,
    work_left: Option<&Cell<usize>>,
    options: &Options,
) -> Result<Explanation, Error> {
    let name = &workload.name;
    let history = WorkloadHistory::of(workload, snapshot)?;
    let diagnosis = Diagnosis::new(snapshot, &history, options);
    let mut it = Explanation {
        wanted_pods: workload.wanted,
        revisions: revisions(&diagnosis),
        warnings: overlaps(snapshot, [name]),
        ..Explanation::of(name)
    };
    it.standing = it.standing_of(workload);
    let is_whole = match name.kind {
        // A partition keeps old pods, and a Job that is complete has none.
        Kind::STATEFUL_SET | Kind::JOB => waiting.is_none(),
        _ => it.is_whole(),
    };
    if !(workload.is_observed && is_whole) {
        let waiting = waiting.unwrap_or(&Waiting::Writing);
        let cause = diagnosis.cause(waiting);
        it.state = if cause.passes() { State::Progressing } else { State::Stuck };
        let refused = Waiting::Refused(Default::default());
        it.waiting = awaited(if matches!(cause, Cause::Refused(..) | Cause::Quota(_)) {
            &refused
        } else {
            waiting
        });
        (it.reason, it.cause, it.evidence) =
            (Some(cause.reason()), Some(diagnosis.describe(&cause)), cause.evidence());
        (it.fixes, it.lacks_room) =
            (diagnosis.advice(&cause), cause.is_lack_of_room() && !workload.is(Kind::JOB));
        if let Some(work_left) = work_left.filter(|_| it.lacks_room) {
            it.try_out(&diagnosis, &cause, work_left)?;
        }
        if matches!(cause, Cause::Quota(_)) {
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
    /// A verdict of the scheduler or the quota may be out of date, and a forecast tells.
    fn try_out(
        &mut self,
        diagnosis: &Diagnosis<'_>,
        cause: &Cause<'_>,
        work_left: &Cell<usize>,
    ) -> Result<(), Error> {
        let workload = &diagnosis.history.workload;
        let wanted = [Object { name: workload.name.clone(), value: workload.json.parse()? }];
        let scenario = Scenario::new(diagnosis.snapshot, &wanted, diagnosis.options)?;
        if scenario.run(&wanted, 0)?.waiting(&workload.name).is_some() {
            let proved = FixSearch {
                scenario: &scenario,
                wanted: &wanted,
                tie_breaks: &[0],
                stalled: &[],
                work_left,
            }
            .fixes(diagnosis, cause)?;
            if !proved.is_empty() {
                self.fixes = proved;
            }
            return Ok(());
        }
        let is_blind = match cause {
            Cause::Quota(_) => diagnosis.snapshot.unlisted_kinds.contains(&Kind::RESOURCE_QUOTA),
            _ => diagnosis.snapshot.nodes.is_empty(),
        };
        if is_blind || diagnosis.is_overdue(diagnosis.last_change()) {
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
fn decide_once(snapshot: &Snapshot, names: &[ObjectRef]) -> Engine {
    let mut engine = Engine::new(0);
    let settings = settings(snapshot, &Options::default());
    WorkloadController::ALL
        .iter()
        .for_each(|controller| controller.add_with(&settings, &mut engine));
    let namespaces: BTreeSet<_> = names.iter().map(|it| &it.key.namespace).collect();
    for kind in engine.kinds() {
        let mut tell = |update: Update<'_>| engine.handle_update(kind, update, snapshot.now);
        tell(Update::ListBegan);
        let mut list = |json: &str| tell(Update::Listed(Encoded::json(json)));
        for namespace in &namespaces {
            snapshot.workloads_in(kind, namespace).for_each(|it| list(&it.json));
            snapshot.others_in(kind, namespace).for_each(|(_, json)| list(json));
            snapshot.pods_in(namespace).filter(|_| kind == Kind::POD).for_each(|it| list(&it.json));
        }
        snapshot
            .nodes
            .values()
            .filter(|_| kind == Kind::NODE)
            .for_each(|it| list(&it.object().value.to_string()));
        tell(Update::ListEnded(ResourceVersion::default()));
    }
    engine.advance(snapshot.now);
    engine
}

fn revisions(diagnosis: &Diagnosis<'_>) -> Vec<Revision> {
    let (history, now) = (diagnosis.history, diagnosis.snapshot.now);
    let current =
        Revision { number: history.current_number, is_current: true, ..Revision::default() };
    let mut all = BTreeMap::from([((true, 0), current)]);
    for (it, of) in &diagnosis.pods {
        let place = (of.is_current, if of.is_current { 0 } else { of.number });
        let revision =
            all.entry(place).or_insert(Revision { number: of.number, ..Revision::default() });
        if it.pod.meta.deleting {
            revision.terminating += 1;
        } else {
            revision.pods += 1;
            revision.ready += u32::from(it.pod.is_ready);
            revision.available +=
                u32::from(it.pod.is_available(history.workload.min_ready_seconds, now));
        }
    }
    all.into_values().rev().collect()
}
