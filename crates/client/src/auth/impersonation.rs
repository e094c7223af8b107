//! A kubeconfig's `as`, `as-uid`, `as-groups` and `as-user-extra`.

use http::{HeaderMap, HeaderName, HeaderValue};
use kube::config::AuthInfo;

use crate::paths::escape;

pub(crate) fn impersonation_headers(user: &AuthInfo) -> Result<HeaderMap, String> {
    let mut headers = HeaderMap::new();
    let mut add = |what: &str, values: &[String]| {
        values.iter().filter(|value| !value.is_empty()).try_for_each(|value| {
            let name = HeaderName::try_from(format!("impersonate-{what}")).ok();
            let header = name.zip(HeaderValue::try_from(value).ok());
            let (name, value) = header.ok_or(format!("cannot impersonate the {what} {value:?}"))?;
            headers.try_append(name, value).map(drop).map_err(|cause| cause.to_string())
        })
    };
    add("user", user.impersonate.as_slice())?;
    add("uid", user.impersonate_uid.as_slice())?;
    add("group", user.impersonate_groups.as_deref().unwrap_or_default())?;
    for (key, values) in user.impersonate_user_extra.iter().flatten() {
        add(&format!("extra-{}", escape(key)), values)?;
    }
    Ok(headers)
}
