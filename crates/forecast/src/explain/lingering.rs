//! Whether a rollout that is stuck now stays stuck after a change.

use std::collections::BTreeMap;

use rollcall_objects::status::StatusError;

use super::{Explanation, State, explain};
use crate::error::Error;
use crate::object::{Object, ObjectRef};
use crate::options::Options;
use crate::snapshot::Snapshot;

/// A cause that holds a workload up now, and that a change is not known to remove.
pub(crate) struct Lingering {
    /// Whether the change surely leaves it. Otherwise only trying can tell.
    pub(crate) is_certain: bool,
    /// What `explain` says of the workload now.
    pub(crate) explanation: Explanation,
    /// How the API server answers a new pod, if that is the cause.
    pub(crate) refusal: Option<StatusError>,
}

/// The workloads of `wanted` that are stuck for a cause which a simulation would not see.
pub(crate) fn lingering(
    snapshot: &Snapshot,
    wanted: &[Object],
    options: &Options,
) -> Result<BTreeMap<ObjectRef, Lingering>, Error> {
    let names = wanted.iter().map(|object| &object.name);
    let names: Vec<_> =
        names.filter(|name| snapshot.workloads.contains_key(name)).cloned().collect();
    let explained = names.iter().cloned().zip(explain(snapshot, &names, false, options)?);
    let stuck =
        explained.filter(|(_, it)| it.state == State::Stuck && it.reason == Some("NoController"));
    Ok(stuck
        .map(|(name, explanation)| {
            (name, Lingering { is_certain: true, explanation, refusal: None })
        })
        .collect())
}
