//! `rollcall explain`: where live rollouts stand, and why.

mod explanation;
mod lingering;
mod podless;
mod room;
mod status_counts;
mod steps;
mod workload;

use std::cell::Cell;
use std::collections::BTreeSet;
use std::sync::Arc;

use rollcall_engine::{Engine, Update};
use rollcall_objects::codec::Encoded;
use rollcall_objects::{Kind, LabelSelector, ObjectMeta, ResourceVersion};
use rollcall_workloads::{Waiting, WorkloadController, rollout};

use self::explanation::awaited;
pub use self::explanation::{Explanation, Revision, State};
pub(crate) use self::lingering::{Lingering, lingering};
pub use self::steps::Steps;
use self::workload::assess;
use crate::diagnosis::{Diagnosis, WORK_FOR_FIXES};
use crate::error::Error;
use crate::object::ObjectRef;
use crate::options::Options;
use crate::simulation::settings;
use crate::snapshot::{AnyWorkload, Snapshot, WorkloadHistory};

/// Explains each of these workloads that the snapshot has. If it `plays`, a lack of room is checked
/// by a forecast, which also finds its fixes.
pub fn explain(
    snapshot: &Snapshot,
    names: &[ObjectRef],
    plays: bool,
    options: &Options,
) -> Result<Vec<Explanation>, Error> {
    let (engine, work_left) = (decide_once(snapshot, names, options), Cell::new(WORK_FOR_FIXES));
    let of_workload = |workload: &Arc<AnyWorkload>| {
        let history = WorkloadHistory::of(workload, snapshot)?;
        let diagnosis = Diagnosis::new(snapshot, &history, options);
        let (mut explanation, cause) = assess(&diagnosis, waiting(&engine, &workload.name))?;
        let ObjectRef { kind, key } = &workload.name;
        explanation.take_steps(&diagnosis, rollout::standing(&engine, *kind, key));
        if let Some(cause) = cause.filter(|_| plays && explanation.lacks_room) {
            explanation.try_out(&diagnosis, &cause, &work_left)?;
        }
        Ok(explanation)
    };
    let explained = names.iter().map(|name| match snapshot.workloads.get(name) {
        Some(workload) => of_workload(workload).map(Some),
        None => podless::explain(snapshot, name, waiting(&engine, name), &of_workload),
    });
    explained.filter_map(Result::transpose).collect()
}

impl Snapshot {
    /// Whether it has this workload, CronJob or budget, with labels that the selector matches.
    pub fn has_matching(&self, name: &ObjectRef, selector: &LabelSelector) -> Result<bool, Error> {
        let Some(json) = self.json(name) else { return Ok(false) };
        Ok(selector.matches(&Encoded::json(&json).metadata::<ObjectMeta>()?.labels))
    }
}

fn waiting<'a>(engine: &'a Engine, name: &ObjectRef) -> Option<&'a Waiting> {
    WorkloadController::of(name.kind)?.waiting(engine, &name.key)
}

/// Has the real controllers decide about these workloads' namespaces. Nothing is sent.
fn decide_once(snapshot: &Snapshot, names: &[ObjectRef], options: &Options) -> Engine {
    let mut engine = Engine::new(0);
    let settings = settings(snapshot, options);
    let mut controllers = Vec::from(WorkloadController::ALL);
    if !snapshot.has_rollout_controller() {
        controllers.retain(|controller| *controller != WorkloadController::Rollout);
    }
    WorkloadController::add_all(&controllers, &settings, &mut engine);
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
