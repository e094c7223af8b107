//! Knows the pods of the present template although their ControllerRevision is lost, or is in an
//! older server's form. Taking those for old would restart them.

use std::collections::BTreeSet;

use rollcall_engine::Context;
use rollcall_objects::Text;
use rollcall_objects::apps::{CONTROLLER_REVISIONS, StatefulSet};
use rollcall_objects::pod::PODS;

use crate::common::history::{Convention, HASH_LABEL, History};
use crate::common::naming::LONGEST_LABEL;
use crate::common::revision_data::stock_hash;
use crate::common::{Decision, Invalid};

pub(super) const CONVENTION: Convention = Convention {
    hash_label: "controller.kubernetes.io/hash",
    mark: |revision| &revision.meta.key.name,
    // Each pod has its revision's name as a label.
    longest_name: LONGEST_LABEL,
    counts_used: false,
};

/// The decision for a template that no revision stands for.
pub(super) fn record(
    set: &StatefulSet,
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
    let names = usual_names(set, history)?;
    history.record(reported.into_iter().chain(&names).find(is_lost), &set.annotations, context.now)
}

/// What rollcall and stock would name a revision of the present template.
pub(super) fn usual_names(set: &StatefulSet, history: &History<'_>) -> Result<Vec<Text>, Invalid> {
    let (template, mut names) = (&set.spec.template, Vec::new());
    for collisions in BTreeSet::from([0, set.status.collision_count.unwrap_or(0)]) {
        names.push(history.name_for(&template.hash(collisions)).into());
        names.push(format!("{}-{}", set.meta.key.name, stock_hash(template, collisions)?).into());
    }
    Ok(names)
}
