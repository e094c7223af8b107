//! What a release does to the main workload, beside its image, and what came before it.

use rollcall_fixtures::Manifest;
use serde_json::json;

use super::draft::{Draft, NODE_CPU, ZONES, millicores, requesting};
use super::{ZONE, references};
use crate::api::Kind;
use crate::cluster::BROKEN_IMAGE;

pub(super) fn scale(draft: &mut Draft) {
    if draft.kind == Kind::DaemonSet {
        return;
    }
    draft.note("scaled");
    let replicas = draft.replicas.saturating_add_signed(draft.pick(&[-2, -1, 1, 2, 3]));
    draft.change(|workload| workload.replicas(replicas));
    if draft.chance(35) {
        draft.change(|workload| workload.image("app:1"));
    }
}

pub(super) fn resize(draft: &mut Draft) {
    let cpu = draft.pick(&[100, 500, 800, 1100, 1900]);
    if draft.chance(25) {
        draft.note("pod-level resources");
        let requests = json!({"cpu": millicores(cpu + draft.cpu)});
        draft.change(|workload| workload.pod_spec(json!({"resources": {"requests": requests}})));
    } else {
        draft.note("resized");
        draft.change(|workload| workload.container(requesting(cpu)));
    }
}

pub(super) fn move_pods(draft: &mut Draft) {
    draft.note("moved to a zone");
    let zone = draft.pick(&ZONES);
    draft.change(|workload| workload.pod_spec(json!({"nodeSelector": {ZONE: zone}})));
}

pub(super) fn rename(draft: &mut Draft) {
    draft.note("renamed");
    draft.change(|workload| {
        workload.metadata(json!({"name": "shop"})).selector(json!({"app": "shop"}))
    });
    if draft.chance(75) {
        draft.note("prune");
        draft.flags.prune = true;
    }
}

pub(super) fn bad_release(draft: &mut Draft) {
    if draft.chance(50) {
        draft.note("broken image");
        draft.change(|workload| workload.image(BROKEN_IMAGE));
    } else {
        draft.note("crashing");
        draft.change(crashing);
    }
}

fn crashing(workload: Manifest) -> Manifest {
    workload.pod_annotation("rollcall/crash", "true")
}

/// An earlier release has gone wrong. The new one may or may not bear on the cause.
pub(super) fn stuck_now(draft: &mut Draft) {
    draft.note("stuck now");
    let sound = std::mem::replace(&mut draft.new, draft.old.clone().image("app:bad"));
    let mut missing = None;
    match draft.rng.u32(..7) {
        0 | 1 => draft.change(|workload| workload.image(BROKEN_IMAGE)),
        2 => draft.change(crashing),
        3 => draft.change(|workload| {
            workload
                .container(requesting(2 * NODE_CPU))
                .container(json!({"resources": {"limits": null}}))
        }),
        _ => missing = Some(references::refer(draft)),
    }
    draft.interim.push(draft.new.clone());
    if !draft.is_release {
        return;
    }
    let resized = draft.replicas.saturating_add_signed(draft.pick(&[-1, 1, 2])).max(1);
    match (draft.rng.u32(..10), missing) {
        (0..4, Some(missing)) => {
            draft.note("what it lacks arrives");
            draft.leading.push(missing);
        }
        (0 | 4, _) => {
            draft.note("an unrelated edit");
            draft.change(|workload| workload.pod_annotation("release", "3"));
        }
        (5, _) => draft.note("applied again"),
        (6, _) if draft.kind != Kind::DaemonSet => {
            draft.note("scaled in mid-rollout");
            draft.change(|workload| workload.replicas(resized));
        }
        (1 | 7, _) if draft.kind == Kind::Deployment => {
            draft.note("Recreate in mid-rollout");
            draft.new = sound.recreate();
            if draft.chance(50) {
                draft.change(|workload| workload.replicas(resized));
            }
        }
        (2 | 8, _) => {
            draft.note("reverted");
            draft.new = draft.old.clone();
        }
        _ => {
            draft.note("a new release");
            draft.new = sound;
        }
    }
}
