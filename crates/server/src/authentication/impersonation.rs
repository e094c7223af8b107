//! The `Impersonate-*` headers, with which one user acts as another.

use std::sync::Arc;

use http::HeaderMap;
use percent_encoding::percent_decode_str;
use rollcall_api::{Api, UserInfo};
use rollcall_objects::rbac::{Access, service_account_groups, split_service_account};
use rollcall_objects::status::StatusError;

use super::with_implied_group;
use crate::response::Result;

/// The user that the headers ask for, if they ask.
pub(crate) fn requested(headers: &HeaderMap) -> Result<Option<UserInfo>> {
    let mut user = UserInfo::default();
    for (name, value) in headers {
        let Some(part) = name.as_str().strip_prefix("impersonate-") else { continue };
        let value = String::from_utf8_lossy(value.as_bytes()).into_owned();
        match (part, part.strip_prefix("extra-")) {
            ("user", _) if user.username.is_empty() => user.username = value,
            ("uid", _) if user.uid.is_empty() => user.uid = value,
            ("group", _) => user.groups.push(value),
            (_, Some(key)) => {
                let key = percent_decode_str(key).decode_utf8_lossy().into_owned();
                user.extra.entry(key).or_default().push(value);
            }
            _ => {}
        }
    }
    if user.username.is_empty() && user != UserInfo::default() {
        return Err(StatusError::internal(
            "requested groups, a UID or extras without impersonating a user",
        ));
    }
    Ok((!user.username.is_empty()).then_some(user))
}

/// The caller must be allowed to `impersonate` each part of that user.
pub(crate) fn assume(api: &Api, caller: &UserInfo, mut user: UserInfo) -> Result<Arc<UserInfo>> {
    const AUTHENTICATION: &str = "authentication.k8s.io";
    let part = |group, resource, name| Access {
        verb: "impersonate",
        group,
        resource,
        name,
        ..Access::default()
    };
    let account = split_service_account(&user.username);
    let name = match account {
        Some((namespace, name)) => Access { namespace, ..part("", "serviceaccounts", name) },
        None => part("", "users", &user.username),
    };
    let groups = user.groups.iter().map(|group| part("", "groups", group));
    let extra = user.extra.iter().flat_map(|(subresource, values)| {
        values
            .iter()
            .map(|value| Access { subresource, ..part(AUTHENTICATION, "userextras", value) })
    });
    let uid = (!user.uid.is_empty()).then(|| part(AUTHENTICATION, "uids", &user.uid));
    for access in [name].into_iter().chain(groups).chain(extra).chain(uid) {
        api.require_access(caller, &access)?;
    }
    if let Some((namespace, _)) = account.filter(|_| user.groups.is_empty()) {
        user.groups = service_account_groups(namespace).into();
    }
    Ok(with_implied_group(user))
}
