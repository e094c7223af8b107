//! Who may do what.

mod escalation;
mod rbac;
mod reviews;

use rollcall_objects::rbac::Access;
use rollcall_objects::status::StatusError;

pub(crate) use self::escalation::check_escalation;
pub(crate) use self::reviews::{review_access, review_rules};
use crate::UserInfo;
pub use crate::config::Mode;
use crate::errors::Result;
use crate::state::State;
use crate::validation::Quoted;

/// Whether a user may do something.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Decision {
    /// The answer.
    pub is_allowed: bool,
    /// Which binding allows it, or what went wrong in looking for one. It may be empty.
    pub reason: String,
}

/// Asks each authorizer in turn, until one allows.
pub(crate) fn authorize(state: &State, user: &UserInfo, access: &Access<'_>) -> Decision {
    let allow = Decision { is_allowed: true, reason: String::new() };
    let deny = |reason: &str| Decision { is_allowed: false, reason: reason.to_owned() };
    if user.is_privileged() {
        return allow;
    }
    let mut reasons = Vec::new();
    for mode in &state.config.authorization {
        let decision = match mode {
            Mode::AlwaysAllow => return allow,
            Mode::AlwaysDeny => deny("Everything is forbidden."),
            Mode::Node if user.is_in("system:nodes") => {
                deny("rollcall's sandbox does not support the Node authorizer")
            }
            Mode::Node => continue,
            Mode::Rbac => rbac::authorize(&state.store, user, access),
        };
        if decision.is_allowed {
            return decision;
        }
        reasons.extend(Some(decision.reason).filter(|reason| !reason.is_empty()));
    }
    deny(&reasons.join("\n"))
}

pub(crate) fn require_access(state: &State, user: &UserInfo, access: &Access<'_>) -> Result<()> {
    match authorize(state, user, access) {
        Decision { is_allowed: true, .. } => Ok(()),
        Decision { reason, .. } => Err(forbidden(user, access, &reason)),
    }
}

fn forbidden(user: &UserInfo, access: &Access<'_>, reason: &str) -> StatusError {
    let Access { verb, group, resource, subresource, namespace, name, .. } = *access;
    let target = match access.path {
        Some(path) => format!("path {path:?}"),
        None => {
            let slash = if subresource.is_empty() { "" } else { "/" };
            let resource = format!("{resource}{slash}{subresource}");
            let scope = match namespace {
                "" => "at the cluster scope".to_owned(),
                _ => format!("in the namespace {namespace:?}"),
            };
            format!("resource {resource:?} in API group {group:?} {scope}")
        }
    };
    let refusal = format!("User {:?} cannot {verb} {target}", user.username);
    let refusal = refusal.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let colon = if reason.is_empty() { "" } else { ": " };
    StatusError::forbidden_resource(group, resource, name, format!("{refusal}{colon}{reason}"))
}

/// A list of strings, as Go's `%q` prints it.
pub fn quoted(items: &[impl AsRef<str>]) -> String {
    format!(
        "[{}]",
        items.iter().map(|item| Quoted(item.as_ref()).to_string()).collect::<Vec<_>>().join(" ")
    )
}
