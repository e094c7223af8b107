//! What a request asks for, by its method and URL alone. Both authorization and routing go by this.

use http::{Method, Uri};
use percent_encoding::percent_decode_str;
use rollcall_objects::Key;
use rollcall_objects::rbac::Access;

use crate::query::Query;

pub(crate) struct RequestInfo {
    /// RBAC's verb.
    pub(crate) verb: String,
    /// The path, decoded.
    pub(crate) path: String,
    /// None for a non-resource URL.
    pub(crate) resource: Option<ResourcePath>,
    pub(crate) query: Query,
}

/// A path under `/api/v1` or `/apis/GROUP/VERSION`.
pub(crate) struct ResourcePath {
    pub(crate) api_version: String,
    pub(crate) plural: String,
    /// A collection's has an empty name.
    pub(crate) key: Key,
    pub(crate) subresource: Option<String>,
    /// Whether the path goes on after the subresource, as only a proxy's may.
    pub(crate) has_suffix: bool,
}

impl RequestInfo {
    pub(crate) fn parse(method: &Method, uri: &Uri) -> Self {
        let path = percent_decode_str(uri.path()).decode_utf8_lossy().into_owned();
        let raw_query = uri.query().unwrap_or_default();
        let mut query = Query::parse(raw_query);
        let (api_version, rest) = match &*segments(&path) {
            ["api", version, rest @ ..] => ((*version).to_owned(), rest.to_vec()),
            ["apis", group, version, rest @ ..] => (format!("{group}/{version}"), rest.to_vec()),
            _ => (String::new(), Vec::new()),
        };
        let is_legacy_watch = matches!(*rest, ["watch", _, ..]) && method == Method::GET;
        let rest = &rest[usize::from(is_legacy_watch)..];
        let Some(mut resource) = ResourcePath::parse(api_version, rest) else {
            return Self { verb: method.as_str().to_lowercase(), path, resource: None, query };
        };
        if is_legacy_watch && resource.subresource.is_none() {
            query = as_watch(raw_query, query.text("fieldSelector"), &resource.key.name);
            resource.key.name = "".into();
        }
        let verb = match (method, resource.key.name.is_empty()) {
            (&Method::GET | &Method::HEAD, true) if query.flag("watch") => "watch",
            (&Method::GET | &Method::HEAD, true) => "list",
            (&Method::GET | &Method::HEAD, false) => "get",
            (&Method::POST, _) => "create",
            (&Method::PUT, _) => "update",
            (&Method::PATCH, _) => "patch",
            (&Method::DELETE, true) => "deletecollection",
            (&Method::DELETE, false) => "delete",
            _ => "",
        };
        Self { verb: verb.to_owned(), path, resource: Some(resource), query }
    }

    pub(crate) fn access(&self) -> Access<'_> {
        let verb = &*self.verb;
        let Some(ResourcePath { api_version, plural, key, subresource, .. }) = &self.resource
        else {
            return Access { verb, path: Some(&self.path), ..Access::default() };
        };
        let name = match verb {
            "list" | "watch" => selected_name(self.query.text("fieldSelector")),
            _ => &key.name,
        };
        // A namespace is inside itself, so that its own RoleBindings may let someone read it.
        let is_namespace = plural == "namespaces" && key.namespace.is_empty();
        Access {
            verb,
            path: None,
            group: api_version.split_once('/').map_or("", |(group, _)| group),
            resource: plural,
            subresource: subresource.as_deref().unwrap_or_default(),
            namespace: if is_namespace { &key.name } else { &key.namespace },
            name,
        }
    }
}

impl ResourcePath {
    fn parse(api_version: String, path: &[&str]) -> Option<Self> {
        let (namespace, path) = match path {
            ["namespaces", namespace, path @ ..]
                if !matches!(path, [] | ["status" | "finalize"]) =>
            {
                (*namespace, path)
            }
            _ => ("", path),
        };
        Some(Self {
            api_version,
            plural: (*path.first()?).to_owned(),
            key: Key::new(namespace, path.get(1).copied().unwrap_or_default()),
            subresource: path.get(2).map(|name| (*name).to_owned()),
            has_suffix: path.len() > 3,
        })
    }
}

pub(crate) fn segments(path: &str) -> Vec<&str> {
    path.split('/').filter(|segment| !segment.is_empty()).collect()
}

/// The query that does what a path with `/watch/` does.
fn as_watch(query: &str, field_selector: &str, name: &str) -> Query {
    let mut own = form_urlencoded::Serializer::new(String::new());
    own.append_pair("watch", "true");
    let of_name = (!name.is_empty()).then(|| format!("metadata.name={name}"));
    let terms =
        of_name.as_deref().into_iter().chain(Some(field_selector).filter(|text| !text.is_empty()));
    own.append_pair("fieldSelector", &terms.collect::<Vec<_>>().join(","));
    let others = form_urlencoded::parse(query.as_bytes());
    own.extend_pairs(others.filter(|(name, _)| name != "watch" && name != "fieldSelector"));
    Query::parse(&own.finish())
}

/// The one name that a field selector allows, if any. RBAC's `resourceNames` then apply to a list.
fn selected_name(selector: &str) -> &str {
    // After a backslash, a comma may be part of a value.
    let mut terms = selector.split(',').take_while(|term| !term.contains('\\'));
    let name = terms.find_map(|term| term.strip_prefix("metadata.name="));
    name.map_or("", |name| name.strip_prefix('=').unwrap_or(name))
}
