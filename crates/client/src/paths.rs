//! The paths of the API.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use rollcall_objects::{Key, Kind};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');

/// `/apis/apps/v1/namespaces/default/deployments`; without a namespace, all of them.
pub(crate) fn collection_path(kind: Kind, namespace: &str) -> String {
    let root = if kind.group().is_empty() { "api" } else { "apis" };
    let scope = if namespace.is_empty() {
        String::new()
    } else {
        format!("/namespaces/{}", escape(namespace))
    };
    format!("/{root}/{}{scope}/{}", kind.api_version(), kind.plural())
}

pub(crate) fn object_path(kind: Kind, key: &Key) -> String {
    format!("{}/{}", collection_path(kind, &key.namespace), escape(&key.name))
}

pub(crate) fn escape(text: &str) -> impl std::fmt::Display {
    utf8_percent_encode(text, RESERVED)
}
