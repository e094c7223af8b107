//! OwnerReferencesPermissionEnforcement: an owner reference can get an object deleted, or hold up
//! its owner's deletion, so setting one takes the right to do those things.

use std::collections::HashSet;

use rollcall_objects::Kind;
use rollcall_objects::rbac::Access;
use serde_json::Value;

use super::{forbidden, served_kind};
use crate::attributes::{Attributes, Operation};
use crate::errors::Result;
use crate::{Fields, authz};

pub(super) fn validate(attributes: &Attributes<'_>, object: &Value) -> Result<()> {
    let Attributes { state, operation, kind, subresource, key, old, .. } = *attributes;
    let (new, old) = (owners(object), old.map(owners).unwrap_or_default());
    if operation == Operation::Delete || new == old {
        return Ok(());
    }
    let require = |access: Access<'_>, refusal: &str| {
        let decision = authz::authorize(state, attributes.user(), &access);
        let cause = || format!("cannot set {refusal}: {}, <nil>", decision.reason);
        if decision.is_allowed { Ok(()) } else { Err(forbidden(attributes, object, cause())) }
    };
    if operation == Operation::Update {
        let deletion = Access::to("delete", kind, &key.namespace);
        let deletion = Access { subresource: subresource.name(), name: &key.name, ..deletion };
        require(deletion, "an ownerRef on a resource you can't delete")?;
    }

    let finalizing = |kind, namespace, name| Access {
        subresource: "finalizers",
        name,
        ..Access::to("update", kind, namespace)
    };
    let anything = Access { group: "*", ..finalizing(Kind::ANY, "", "*") };
    if authz::authorize(state, attributes.user(), &anything).is_allowed {
        return Ok(());
    }
    let blocked: HashSet<_> = blocking(old).map(|owner| owner["uid"].text()).collect();
    for owner in blocking(new).filter(|owner| !blocked.contains(owner["uid"].text())) {
        let [api_version, name] = ["apiVersion", "kind"].map(|field| owner[field].text());
        let Some(kind) = served_kind(state, api_version, name) else {
            let cause = format!(
                "cannot set blockOwnerDeletion in this case because cannot find RESTMapping for APIVersion {api_version} Kind {name}: no matches for kind {name:?} in version {api_version:?}"
            );
            return Err(forbidden(attributes, object, cause));
        };
        let namespace = if kind.is_namespaced() { &*key.namespace } else { "" };
        require(
            finalizing(kind, namespace, owner["name"].text()),
            "blockOwnerDeletion if an ownerReference refers to a resource you can't set finalizers on",
        )?;
    }
    Ok(())
}

fn owners(object: &Value) -> &[Value] {
    object["metadata"]["ownerReferences"].items()
}

fn blocking(owners: &[Value]) -> impl Iterator<Item = &Value> {
    owners.iter().filter(|owner| owner["blockOwnerDeletion"] == true)
}
