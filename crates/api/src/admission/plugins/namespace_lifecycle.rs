//! NamespaceLifecycle: nothing is created in a namespace that is absent or terminating, and the
//! system's namespaces stay.

use rollcall_objects::{Key, Kind};
use serde_json::Value;

use super::forbidden;
use crate::attributes::{Attributes, Operation};
use crate::errors::Result;

const IMMORTAL: [&str; 3] = ["default", "kube-public", "kube-system"];

/// It changes nothing, but runs with the mutating plugins so that it comes before any webhook.
pub(super) fn admit(attributes: &Attributes<'_>, object: &mut Value) -> Result<()> {
    let Attributes { state, operation, kind, key: Key { namespace, name }, .. } = *attributes;
    if operation == Operation::Delete && kind == Kind::NAMESPACE && IMMORTAL.contains(&&**name) {
        return Err(forbidden(attributes, object, "this namespace may not be deleted"));
    }
    // A review stores nothing, and must not tell whether a namespace exists.
    if operation != Operation::Create
        || !kind.is_namespaced()
        || kind.group() == "authorization.k8s.io"
    {
        return Ok(());
    }
    if !state.store.find(Kind::NAMESPACE, &Key::cluster_scoped(namespace))?.is_terminating {
        return Ok(());
    }
    let cause = format!(
        "unable to create new content in namespace {namespace} because it is being terminated"
    );
    let detail = format!("namespace {namespace} is being terminated");
    let error = forbidden(attributes, object, cause);
    Err(error.because("NamespaceTerminating", "metadata.namespace", detail))
}
