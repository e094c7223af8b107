//! `rollcall explain`: where live rollouts stand, and why.

mod decisions;
mod explanation;
mod lingering;
mod podless;
mod room;
mod status_counts;
mod steps;
mod workload;

use std::collections::BTreeMap;
use std::sync::Arc;

use rollcall_objects::codec::Encoded;
use rollcall_objects::{Kind, LabelSelector, ObjectMeta};
use rollcall_workloads::rollout;

use self::decisions::{decide_once, waiting};
use self::explanation::awaited;
pub use self::explanation::{Explanation, Revision, State};
pub(crate) use self::lingering::{Lingering, lingering};
use self::room::Replay;
pub use self::steps::Steps;
use self::workload::assess;
use crate::diagnosis::{Diagnosis, overlaps};
use crate::error::Error;
use crate::object::ObjectRef;
use crate::options::Options;
use crate::snapshot::{AnyWorkload, Budgets, Snapshot, WorkloadHistory};

/// Explains each of these workloads that the snapshot has. If it `plays`, a lack of room is checked
/// by a forecast, which also finds its fixes.
pub fn explain(
    snapshot: &Snapshot,
    names: &[ObjectRef],
    plays: bool,
    options: &Options,
) -> Result<Vec<Explanation>, Error> {
    let engine = decide_once(snapshot, names, options)?;
    let overlaps = overlaps(snapshot.workloads.values().map(|it| &**it), &names.iter().collect());
    let budgets = names.iter().filter(|name| name.kind == Kind::POD_DISRUPTION_BUDGET);
    let budgets = Budgets::of(snapshot, budgets.map(|name| &name.key.namespace))?;
    let of_workload = |workload: &Arc<AnyWorkload>| {
        let history = WorkloadHistory::of(workload, snapshot)?;
        let diagnosis = Diagnosis::new(snapshot, &history, options);
        let (mut explanation, _) = assess(&diagnosis, waiting(&engine, &workload.name))?;
        explanation
            .warnings
            .splice(..0, overlaps.get(&workload.name).into_iter().flatten().cloned());
        let ObjectRef { kind, key } = &workload.name;
        explanation.take_steps(&diagnosis, rollout::standing(&engine, *kind, key));
        Ok(explanation)
    };
    let (mut all, mut crowded) = (Vec::new(), BTreeMap::new());
    for name in names {
        let explanation = match snapshot.workloads.get(name) {
            Some(workload) => Some(of_workload(workload)?),
            None => {
                podless::explain(snapshot, name, waiting(&engine, name), &budgets, &of_workload)?
            }
        };
        if plays && explanation.as_ref().is_some_and(|explanation| explanation.lacks_room) {
            crowded.insert(name, all.len());
        }
        all.extend(explanation);
    }
    for pool in Replay::pools(snapshot, crowded.keys().copied()) {
        let replay = match Replay::play(snapshot, &pool, options) {
            Err(Error::TooLarge(cause)) => {
                let warning = format!("no fix was tried out, as {cause}");
                pool.iter().for_each(|it| all[crowded[&it.name]].warnings.push(warning.clone()));
                continue;
            }
            replay => replay?,
        };
        let stalls = replay.all_stalls();
        for workload in pool {
            let history = WorkloadHistory::of(workload, snapshot)?;
            let diagnosis = Diagnosis::new(snapshot, &history, options);
            let (_, Some(cause)) = assess(&diagnosis, waiting(&engine, &workload.name))? else {
                continue;
            };
            let explanation = &mut all[crowded[&workload.name]];
            match replay.stalls(&workload.name) {
                true => explanation.try_out(&diagnosis, &cause, &stalls)?,
                false => explanation.take_room(&diagnosis, &cause),
            }
        }
    }
    Ok(all)
}

impl Snapshot {
    /// Whether it has this workload, CronJob or budget, with labels that the selector matches.
    pub fn has_matching(&self, name: &ObjectRef, selector: &LabelSelector) -> Result<bool, Error> {
        let Some(json) = self.json(name) else { return Ok(false) };
        Ok(selector.matches(&Encoded::json(&json).metadata::<ObjectMeta>()?.labels))
    }
}
