//! Finds the rules that a user's bindings grant.

use std::collections::BTreeSet;
use std::sync::Arc;

use rollcall_objects::rbac::{Access, GROUP, PolicyRule, Role, RoleBinding, RoleRef, Subject};
use rollcall_objects::{Key, Kind};

use super::Decision;
use crate::UserInfo;
use crate::errors::aggregate;
use crate::storage::Store;

/// The roles that a user has in a namespace.
#[derive(Default)]
pub(super) struct UserRoles {
    roles: Vec<Arc<Role>>,
    /// What the user's bindings name and is not there.
    missing: Vec<RoleRef>,
}

impl UserRoles {
    pub(super) fn of(store: &Store, user: &UserInfo, namespace: &str) -> Self {
        let mut found = Self::default();
        for (binding, _) in bindings_of(store, user, namespace) {
            match find_role(store, &binding.role_ref, &binding.meta.key.namespace) {
                Some(role) => found.roles.push(role),
                None => found.missing.push(binding.role_ref.clone()),
            }
        }
        found
    }

    /// Says which roles are missing. The real server writes `role` in some places and `roles` in
    /// others, so the caller gives the `ending`.
    pub(super) fn error(&self, ending: &str) -> Option<String> {
        let describe = |RoleRef { kind, name }: &RoleRef| {
            format!("{}{ending}.{GROUP} {name:?} not found", kind.to_lowercase())
        };
        let errors = Vec::from_iter(self.missing.iter().map(describe).collect::<BTreeSet<_>>());
        (!errors.is_empty()).then(|| aggregate(&errors))
    }

    pub(super) fn rules(&self) -> impl Iterator<Item = &PolicyRule> {
        self.roles.iter().flat_map(|role| &role.rules)
    }
}

pub(super) fn authorize(store: &Store, user: &UserInfo, access: &Access<'_>) -> Decision {
    let grants = |binding: &RoleBinding| {
        let role = find_role(store, &binding.role_ref, &binding.meta.key.namespace);
        role.is_some_and(|role| role.rules.iter().any(|rule| rule.allows(access)))
    };
    match bindings_of(store, user, access.namespace).find(|(binding, _)| grants(binding)) {
        Some((binding, subject)) => Decision {
            is_allowed: true,
            reason: format!("RBAC: allowed by {}", describe(&binding, &subject)),
        },
        None => {
            let error = UserRoles::of(store, user, access.namespace).error("");
            let reason = error.map(|error| format!("RBAC: {error}")).unwrap_or_default();
            Decision { is_allowed: false, reason }
        }
    }
}

/// The role that a binding in this namespace names, if it is there.
pub(super) fn find_role(store: &Store, role: &RoleRef, namespace: &str) -> Option<Arc<Role>> {
    let stored = match &*role.kind {
        "ClusterRole" => store.get(Kind::CLUSTER_ROLE, &Key::cluster_scoped(&role.name)),
        "Role" => store.get(Kind::ROLE, &Key::new(namespace, &role.name)),
        _ => None,
    };
    // The schema has checked every type, and what cannot be read grants nothing.
    stored?.view().ok()
}

/// The cluster's bindings that name the user, and then the namespace's.
fn bindings_of(
    store: &Store,
    user: &UserInfo,
    namespace: &str,
) -> impl Iterator<Item = (Arc<RoleBinding>, Subject)> {
    let local = store.from(Kind::ROLE_BINDING, Key::new(namespace, ""));
    let local = local.take_while(move |binding| binding.key.namespace == namespace);
    store.from(Kind::CLUSTER_ROLE_BINDING, Key::default()).chain(local).filter_map(move |stored| {
        let binding = stored.view::<RoleBinding>().ok()?;
        let subject = binding.subject_for(&user.username, &user.groups)?.clone();
        Some((binding, subject))
    })
}

/// Kubernetes puts the name before the namespace here.
fn describe(binding: &RoleBinding, subject: &Subject) -> String {
    let (Key { namespace, name }, role) = (&binding.meta.key, &binding.role_ref);
    let source = match &**namespace {
        "" => format!("ClusterRoleBinding {name:?}"),
        _ => format!("RoleBinding {:?}", format!("{name}/{namespace}")),
    };
    let grantee = match &*subject.kind {
        "ServiceAccount" => format!("{}/{}", subject.name, binding.namespace_of(subject)),
        _ => subject.name.to_string(),
    };
    format!("{source} of {} {:?} to {} {grantee:?}", role.kind, role.name, subject.kind)
}
