//! Rollback by the deprecated annotation. `kubectl rollout undo` is an edit like any other.

use rollcall_engine::{Event, Write};
use rollcall_objects::apps::Deployment;

use super::annotations::ROLLBACK_TO;
use super::{Rollout, annotations, rolling, writes};
use crate::release::Allowance;
use crate::revisions::revision;

/// The revision that the Deployment asks to go back to.
pub(super) fn target(deployment: &Deployment) -> Option<i64> {
    annotations::number(&deployment.annotations, ROLLBACK_TO)
}

/// The next write of a rollback, if one is asked for.
pub(super) fn step(rollout: &Rollout<'_>) -> Option<Write> {
    let target = target(rollout.deployment)?;
    let Some(current) = rollout.sets.current else {
        // The template about to be replaced must have its place in the history first.
        let size = if rollout.recreates() || rollout.allowance != Allowance::Any {
            0
        } else {
            rolling::current_size(rollout.limits, &rollout.sets)
        };
        return Some(writes::create_current(rollout, size));
    };
    let found = match target {
        0 => rollout
            .sets
            .old
            .iter()
            .copied()
            .filter(|set| revision(set) > 0)
            .max_by_key(|set| revision(set)),
        _ => rollout.sets.all().find(|set| revision(set) == target),
    };
    let name = &rollout.deployment.meta.key.name;
    let (restored, notice) = match found {
        None => {
            let which =
                if target == 0 { "earlier revision".into() } else { format!("revision {target}") };
            (
                None,
                Event::warning(
                    "DeploymentRollbackRevisionNotFound",
                    format!("There is no {which} to roll back to"),
                ),
            )
        }
        Some(set)
            if set.meta.uid == current.meta.uid
                || set.spec.template.equal_ignore_hash(&current.spec.template) =>
        {
            let message =
                format!("Revision {} has the present template, so nothing changes", revision(set));
            (None, Event::warning("DeploymentRollbackTemplateUnchanged", message))
        }
        Some(set) => {
            let message = format!("Rolled back deployment {name:?} to revision {}", revision(set));
            (Some(set), Event::normal("DeploymentRollback", message))
        }
    };
    Some(writes::end_rollback(rollout.deployment, restored).on_success(notice))
}
