//! Nobody may grant a permission that they lack, unless they may `escalate` or `bind`.

use std::collections::{BTreeMap, BTreeSet};

use rollcall_objects::Kind;
use rollcall_objects::rbac::{Access, GROUP, PolicyRule, RoleRef};
use rollcall_objects::status::StatusError;
use serde::Deserialize;
use serde_json::Value;

use super::rbac::{UserRoles, find_role};
use super::{authorize, quoted};
use crate::attributes::Attributes;
use crate::errors::Result;
use crate::{Fields, UserInfo};

/// A rule grants the product of its lists, and each permission in it is checked on its own.
const MAX_PERMISSIONS: usize = 100_000;

/// Refuses a role or a binding that grants what its author does not have. It runs after mutating
/// admission, and before validation.
pub(crate) fn check_escalation(attributes: &Attributes<'_>, object: &Value) -> Result<()> {
    let Attributes { kind, old, .. } = *attributes;
    if kind.group() != GROUP
        || attributes.user().is_privileged()
        || old.is_some_and(|old| changes_only_ownership(old, object))
    {
        return Ok(());
    }
    match kind {
        Kind::ROLE | Kind::CLUSTER_ROLE => check_role(attributes, object),
        _ => check_binding(attributes, object),
    }
}

fn check_role(attributes: &Attributes<'_>, role: &Value) -> Result<()> {
    let Attributes { state, kind, key, old, .. } = *attributes;
    // A creation's URL has no name, so `resourceNames` cannot allow it.
    let name = if old.is_some() { &key.name } else { "" };
    let escalate = Access { name, ..Access::to("escalate", kind, &key.namespace) };
    if authorize(state, attributes.user(), &escalate).is_allowed {
        return Ok(());
    }
    let rules = Option::<Vec<_>>::deserialize(&role["rules"]).map_err(StatusError::bad_request)?;
    let held = UserRoles::of(&state.store, attributes.user(), &key.namespace);
    let refuse = |cause: &str| forbidden(attributes, role, cause);
    confirm(attributes.user(), &held, &rules.unwrap_or_default())
        .map_err(|cause| refuse(&cause))?;

    let aggregates =
        |role: &Value| !role["aggregationRule"]["clusterRoleSelectors"].items().is_empty();
    let everything = [
        Access { verb: "*", group: "*", resource: "*", ..Access::default() },
        Access { verb: "*", path: Some("*"), ..Access::default() },
    ];
    if (aggregates(role) || old.is_some_and(aggregates))
        && !everything.iter().all(|access| holds(&held, access))
    {
        return Err(refuse("must have cluster-admin privileges to use the aggregationRule"));
    }
    Ok(())
}

fn check_binding(attributes: &Attributes<'_>, binding: &Value) -> Result<()> {
    let Attributes { state, kind, key, .. } = *attributes;
    let role = Option::<RoleRef>::deserialize(&binding["roleRef"]);
    let role = role.map_err(StatusError::bad_request)?.unwrap_or_default();
    let role_kind = match &*role.kind {
        "ClusterRole" => Kind::CLUSTER_ROLE,
        "Role" => Kind::ROLE,
        other => {
            let message = format!("unsupported role reference kind: {other:?}");
            return Err(StatusError::new(500, "", message));
        }
    };
    let bind = Access { name: &role.name, ..Access::to("bind", role_kind, &key.namespace) };
    if authorize(state, attributes.user(), &bind).is_allowed {
        return Ok(());
    }
    let granted = find_role(&state.store, &role, &key.namespace);
    // The real server blames the binding's resource, under the role's name.
    let granted = granted.ok_or_else(|| StatusError::not_found(kind, &role.name))?;
    confirm(
        attributes.user(),
        &UserRoles::of(&state.store, attributes.user(), &key.namespace),
        &granted.rules,
    )
    .map_err(|cause| forbidden(attributes, binding, &cause))
}

/// The real server refuses before it generates a name, so its message has none.
fn forbidden(attributes: &Attributes<'_>, object: &Value, cause: &str) -> StatusError {
    let is_generated = attributes.is_creation() && object["metadata"]["generateName"].is_string();
    let name = if is_generated { "" } else { &attributes.key.name };
    StatusError::forbidden_resource(GROUP, attributes.kind.plural(), name, cause)
}

/// The garbage collector must be able to edit any role's owners and finalizers.
fn changes_only_ownership(old: &Value, new: &Value) -> bool {
    const OWNERSHIP: [&str; 4] = ["ownerReferences", "finalizers", "managedFields", "selfLink"];
    // The server fills these in later, if the client left them out.
    const SERVERS: [&str; 4] = ["uid", "resourceVersion", "creationTimestamp", "generation"];
    let agree = |old: &Value, new: &Value, except: &[&str]| {
        let mut fields = old.entries().chain(new.entries()).map(|(name, _)| name);
        fields.all(|name| except.contains(&&**name) || old[name] == new[name])
    };
    agree(old, new, &["metadata"])
        && agree(&old["metadata"], &new["metadata"], &[OWNERSHIP, SERVERS].concat())
}

/// Lists what these rules grant beyond those held.
fn confirm(user: &UserInfo, held: &UserRoles, granted: &[PolicyRule]) -> Result<(), String> {
    let mut all = granted.iter().flat_map(permissions);
    let (mut lines, mut verbs) = (BTreeSet::new(), BTreeMap::<_, Vec<_>>::new());
    for access in all.by_ref().take(MAX_PERMISSIONS).filter(|access| !holds(held, access)) {
        let Access { verb, group, resource, name, .. } = access;
        match access.path {
            Some(path) => {
                lines.insert(format!("{{NonResourceURLs:[{path:?}], Verbs:[{verb:?}]}}"));
            }
            None => verbs.entry((group, resource, name)).or_default().push(verb),
        }
    }
    if all.next().is_some() {
        return Err(format!(
            "rollcall's sandbox checks at most {MAX_PERMISSIONS} permissions of a role for escalation"
        ));
    }
    lines.extend(verbs.into_iter().map(|((group, resource, name), verbs)| {
        let names =
            if name.is_empty() { String::new() } else { format!("ResourceNames:[{name:?}], ") };
        format!(
            "{{APIGroups:[{group:?}], Resources:[{resource:?}], {names}Verbs:{}}}",
            quoted(&verbs)
        )
    }));
    if lines.is_empty() {
        return Ok(());
    }
    let (name, groups) = (&user.username, quoted(&user.groups));
    let errors = held.error("s").map(|error| format!("; resolution errors: [{error}]"));
    Err(format!(
        "user {name:?} (groups={groups}) is attempting to grant RBAC permissions not currently held:\n{}{}",
        Vec::from_iter(lines).join("\n"),
        errors.unwrap_or_default(),
    ))
}

/// Each single thing that a rule allows. A wildcard stays as it is, and only a wildcard matches it.
fn permissions(rule: &PolicyRule) -> impl Iterator<Item = Access<'_>> {
    let any_name = rule.resource_names.is_empty().then_some("");
    let names = move || rule.resource_names.iter().map(|name| &**name).chain(any_name);
    let on_resources = move |verb| {
        rule.api_groups.iter().flat_map(move |group| {
            rule.resources.iter().flat_map(move |resource| {
                names().map(move |name| Access { verb, group, resource, name, ..Access::default() })
            })
        })
    };
    let on_paths = move |verb| {
        let paths = rule.non_resource_urls.iter();
        paths.map(move |path| Access { verb, path: Some(path), ..Access::default() })
    };
    rule.verbs.iter().flat_map(move |verb| on_resources(&**verb).chain(on_paths(&**verb)))
}

fn holds(held: &UserRoles, access: &Access<'_>) -> bool {
    let (resource, subresource) = access.resource.split_once('/').unwrap_or((access.resource, ""));
    let access = Access { resource, subresource, ..*access };
    // A rule for the name "" allows lists, but not every object.
    let is_wide_enough =
        |rule: &PolicyRule| !access.name.is_empty() || rule.resource_names.is_empty();
    held.rules().any(|rule| is_wide_enough(rule) && rule.allows(&access))
}
