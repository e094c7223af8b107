//! What happens to the cluster apart from the controllers: its users, and its nodes.

mod guarded;
mod kubelets;
mod manifests;
mod meddling;
mod opt_in;
mod users;

use std::rc::Rc;

use fastrand::Rng;
pub(crate) use kubelets::Kubelets;
use rollcall_objects::{Action, DeleteOptions, Key, Kind, PropagationPolicy, Request};
use serde_json::Value;
pub(crate) use users::Users;

use crate::check::{ClusterState, Object};

/// Its pods never turn ready.
const BROKEN_IMAGE: &str = "app:broken";
/// Its pods never turn ready either, and keep restarting.
const CRASHING_IMAGE: &str = "app:crashing";
/// Its pods turn ready, and fail a release's check.
pub(crate) const UNWELL_IMAGE: &str = "app:unwell";
/// Its pods fail as they start, until the faults stop.
const FAILING_IMAGE: &str = "app:failing";
/// A pod with this label runs to an end.
const TASK_LABEL: &str = "task";
pub(crate) const ROLLBACK_TO: &str = "deprecated.deployment.rollback.to";

fn never_starts(image: &str) -> bool {
    [BROKEN_IMAGE, CRASHING_IMAGE].contains(&image)
}

fn request(kind: Kind, name: &str, action: Action) -> Request {
    Request { kind, key: Key::new(if kind.is_namespaced() { "default" } else { "" }, name), action }
}

fn create(kind: Kind, name: &str, mut object: Value) -> Request {
    object["metadata"]["name"] = name.into();
    request(kind, name, Action::Create(object.to_string()))
}

fn patch(object: &Object, patch: Value) -> Request {
    request(object.kind, object.name(), Action::Patch(patch.to_string()))
}

fn patch_status(object: &Object, status: Value) -> Request {
    request(object.kind, object.name(), Action::PatchStatus(format!(r#"{{"status":{status}}}"#)))
}

fn delete(object: &Object, how: DeleteOptions) -> Request {
    request(object.kind, object.name(), Action::Delete(how))
}

fn orphan(owner: &Object) -> Request {
    delete_with(owner, PropagationPolicy::Orphan)
}

/// Deletes it in any of the three ways.
fn delete_somehow(object: &Object, rng: &mut Rng) -> Request {
    use PropagationPolicy::{Background, Foreground, Orphan};
    delete_with(object, one_of(rng, [Background, Foreground, Orphan]))
}

fn delete_with(object: &Object, policy: PropagationPolicy) -> Request {
    delete(object, DeleteOptions { propagation_policy: Some(policy), ..DeleteOptions::default() })
}

fn any<'a>(
    truth: &'a ClusterState,
    rng: &mut Rng,
    test: impl Fn(&Object) -> bool,
) -> Option<&'a Object> {
    rng.choice(truth.iter().map(Rc::as_ref).filter(|it| test(it)).collect::<Vec<_>>())
}

fn one_of<T: Copy, const N: usize>(rng: &mut Rng, choices: [T; N]) -> T {
    choices[rng.usize(..N)]
}
