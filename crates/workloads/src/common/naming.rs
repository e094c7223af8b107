//! Names for the objects that stand for one template: ReplicaSets and revisions.

use std::time::Duration;

use rollcall_engine::{Backoff, Event, Write};
use rollcall_objects::{Key, Kind, ObjectMeta, Time};
use serde_json::json;

use super::Owner;
use crate::Waiting;
use crate::waiting::Decision;

/// Records that the name for the current template is taken, which gives it another.
///
/// The holder is read first. An earlier workload of this name may have left it to us, unheard.
pub(crate) fn count_collision(
    owner: &Owner<'_>,
    so_far: Option<u32>,
    (kind, holder): (Kind, Key),
) -> Write {
    let patch = json!({"status": {"collisionCount": so_far.unwrap_or(0).saturating_add(1)}});
    Write::patch_status(owner.kind, owner.meta, patch).after_reading(kind, holder)
}

/// The decision to wait before counting a collision with an object that was only just made.
///
/// If a webhook rewrites labels, each object that we make is a stranger and takes the next name.
pub(crate) fn collision_pause(
    holder: &ObjectMeta,
    so_far: Option<u32>,
    now: Time,
) -> Option<Decision> {
    const BACKOFF: Backoff =
        Backoff { first: Duration::from_secs(10), cap: Duration::from_secs(3600) };
    let until = holder.created + BACKOFF.after(so_far?.checked_sub(1).filter(|it| *it > 0)?);
    let message =
        "The name for the template is taken again and again; does a webhook rewrite its labels?";
    (until > now).then(|| Decision {
        waiting: Some(Waiting::BackingOff(until)),
        warning: Some(Event::warning("FailedCreate", message)),
        ..Decision::revisit_at(until)
    })
}
