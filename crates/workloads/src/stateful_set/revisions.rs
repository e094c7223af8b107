//! Knows the pods of the present template although their ControllerRevision is lost, or is in an
//! older server's form. Taking those for old would restart them.

use std::collections::BTreeSet;

use rollcall_engine::Context;
use rollcall_objects::Text;
use rollcall_objects::apps::{CONTROLLER_REVISIONS, StatefulSet};
use rollcall_objects::pod::PODS;

use crate::common::history::History;
use crate::invalid::Invalid;
use crate::revisions::HASH_LABEL;
use crate::waiting::Decision;

/// The decision for a template that no revision stands for, though the `remembered` one did.
pub(super) fn record(
    set: &StatefulSet,
    remembered: Option<&Text>,
    history: &History<'_>,
    context: &Context<'_>,
) -> Result<Decision, Invalid> {
    // With no edit since the status, only a newer server's defaults can have changed the template.
    let reported = Some(&set.status.update_revision)
        .filter(|name| !name.is_empty() && set.status.observed_generation == set.meta.generation);
    if let Some(write) = reported.and_then(|name| history.extend(name)) {
        return Ok(Decision::write([write]));
    }
    let pods = context.cluster.objects(PODS);
    let pods = pods.controlled_by(&set.meta).chain(pods.orphans(&set.meta.key.namespace));
    let in_use: BTreeSet<_> = pods.filter_map(|pod| pod.meta.labels.get(HASH_LABEL)).collect();
    let is_lost = |name: &&Text| {
        let revisions = context.cluster.objects(CONTROLLER_REVISIONS);
        in_use.contains(name) && revisions.get(&set.meta.key.sibling(*name)).is_none()
    };
    let names = history.revisions.usual_names()?;
    history.record(
        reported.into_iter().chain(remembered).chain(&names).find(is_lost),
        &set.annotations,
        context.now,
    )
}
