//! RBAC's roles and bindings, and which requests a rule matches.

use serde::{Deserialize, Serialize};

use crate::{Kind, ObjectMeta, Text, impl_view, null_as_default};

/// The API group of roles and bindings.
pub const GROUP: &str = "rbac.authorization.k8s.io";

/// What a request does, in RBAC's terms.
#[derive(Clone, Copy, Debug, Default)]
pub struct Access<'a> {
    /// Such as `list`. For a non-resource URL it is the HTTP method, in lower case.
    pub verb: &'a str,
    /// The non-resource URL. With one, the fields below are not read.
    pub path: Option<&'a str>,
    /// Empty for the core group.
    pub group: &'a str,
    /// The plural, such as `pods`.
    pub resource: &'a str,
    /// Empty for the main resource.
    pub subresource: &'a str,
    /// Empty at the cluster scope.
    pub namespace: &'a str,
    /// Empty for a collection, and for a creation.
    pub name: &'a str,
}

impl<'a> Access<'a> {
    /// A verb on the objects of a kind in a namespace.
    pub fn to(verb: &'a str, kind: Kind, namespace: &'a str) -> Self {
        Self { verb, group: kind.group(), resource: kind.plural(), namespace, ..Self::default() }
    }
}

/// One rule of a role.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PolicyRule {
    /// Its verbs, or `*`.
    #[serde(deserialize_with = "null_as_default")]
    pub verbs: Vec<Text>,
    /// Its API groups, or `*`.
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "Vec::is_empty")]
    pub api_groups: Vec<Text>,
    /// Such as `pods`, `pods/log`, `*/scale` or `*`.
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "Vec::is_empty")]
    pub resources: Vec<Text>,
    /// If there are any, the rule holds only for these objects.
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "Vec::is_empty")]
    pub resource_names: Vec<Text>,
    /// Paths, each of which may end in `*`.
    #[serde(rename = "nonResourceURLs")]
    #[serde(deserialize_with = "null_as_default", skip_serializing_if = "Vec::is_empty")]
    pub non_resource_urls: Vec<Text>,
}

impl PolicyRule {
    /// Whether it matches a request. The namespace is for the binding to match.
    pub fn allows(&self, access: &Access<'_>) -> bool {
        let lists = |list: &[Text], wanted| list.iter().any(|item| *item == "*" || *item == wanted);
        lists(&self.verbs, access.verb)
            && match access.path {
                Some(path) => self.non_resource_urls.iter().any(|url| url_matches(url, path)),
                None => {
                    lists(&self.api_groups, access.group)
                        && self.resources.iter().any(|pattern| resource_matches(pattern, access))
                        && (self.resource_names.is_empty()
                            || self.resource_names.iter().any(|name| *name == access.name))
                }
            }
    }
}

fn url_matches(pattern: &str, path: &str) -> bool {
    pattern == path || pattern.ends_with('*') && path.starts_with(pattern.trim_end_matches('*'))
}

fn resource_matches(pattern: &str, Access { resource, subresource, .. }: &Access<'_>) -> bool {
    match pattern.split_once('/') {
        _ if pattern == "*" => true,
        _ if subresource.is_empty() => pattern == *resource,
        Some((parent, child)) => (parent == "*" || parent == *resource) && child == *subresource,
        None => false,
    }
}

/// A Role or a ClusterRole.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Role {
    /// Its metadata.
    #[serde(rename = "metadata")]
    pub meta: ObjectMeta,
    /// What it allows.
    #[serde(default, deserialize_with = "null_as_default")]
    pub rules: Vec<PolicyRule>,
}

impl_view!(Role);

/// A RoleBinding or a ClusterRoleBinding.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RoleBinding {
    /// Its metadata.
    #[serde(rename = "metadata")]
    pub meta: ObjectMeta,
    /// The role that it grants.
    #[serde(default, deserialize_with = "null_as_default")]
    pub role_ref: RoleRef,
    /// To whom.
    #[serde(default, deserialize_with = "null_as_default")]
    pub subjects: Vec<Subject>,
}

impl_view!(RoleBinding);

impl RoleBinding {
    /// The first of its subjects that is this user, or one of the user's groups.
    pub fn subject_for(&self, username: &str, groups: &[impl AsRef<str>]) -> Option<&Subject> {
        self.subjects.iter().find(|subject| match &*subject.kind {
            "User" => subject.name == username,
            "Group" => groups.iter().any(|group| subject.name == group.as_ref()),
            "ServiceAccount" => {
                split_service_account(username) == Some((self.namespace_of(subject), &subject.name))
            }
            _ => false,
        })
    }

    /// A ServiceAccount that names no namespace is in the binding's.
    pub fn namespace_of<'a>(&'a self, subject: &'a Subject) -> &'a str {
        if subject.namespace.is_empty() { &self.meta.key.namespace } else { &subject.namespace }
    }
}

/// The role of a binding.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct RoleRef {
    /// `Role` or `ClusterRole`.
    pub kind: Text,
    /// Its name.
    pub name: Text,
}

/// Someone to whom a binding grants its role.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(default)]
pub struct Subject {
    /// `User`, `Group` or `ServiceAccount`.
    pub kind: Text,
    /// Its name.
    pub name: Text,
    /// A ServiceAccount's namespace.
    pub namespace: Text,
}

/// The name under which a ServiceAccount is authenticated.
pub fn service_account_username(namespace: &str, name: &str) -> String {
    format!("system:serviceaccount:{namespace}:{name}")
}

/// The groups of a namespace's ServiceAccounts, besides `system:authenticated`.
pub fn service_account_groups(namespace: &str) -> [String; 2] {
    ["system:serviceaccounts".to_owned(), format!("system:serviceaccounts:{namespace}")]
}

/// The namespace and the name in a ServiceAccount's username.
pub fn split_service_account(username: &str) -> Option<(&str, &str)> {
    let (namespace, name) = username.strip_prefix("system:serviceaccount:")?.split_once(':')?;
    (!namespace.is_empty() && !name.is_empty() && !name.contains(':')).then_some((namespace, name))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_wildcard_stands_for_a_whole_resource_or_for_the_parent_of_a_subresource() {
        for (pattern, subresource, is_allowed) in [
            ("pods", "", true),
            ("pods", "log", false),
            ("pods/log", "", false),
            ("pods/log", "log", true),
            ("pods/*", "log", false),
            ("*/log", "log", true),
            ("*/log", "", false),
            ("*", "log", true),
        ] {
            let rule = json!({"verbs": ["get"], "apiGroups": [""], "resources": [pattern]});
            let access = Access { subresource, ..Access::to("get", Kind::POD, "default") };
            let rule = PolicyRule::deserialize(rule).unwrap();
            assert_eq!(rule.allows(&access), is_allowed, "{pattern} for {subresource:?}");
        }
    }
}
