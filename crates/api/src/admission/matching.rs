//! Which writes a webhook, a policy or a policy's binding is about.

use rollcall_objects::{Key, Kind, LabelSelector, Labels, Text};
use serde::Deserialize;
use serde_json::Value;

use crate::attributes::{Attributes, Operation};
use crate::errors::Result;
use crate::state::State;
use crate::{Fields, Subresource, conversion};

/// A policy's `matchConstraints`, a binding's `matchResources`, or the same fields of a webhook.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct MatchResources {
    namespace_selector: LabelSelector,
    object_selector: LabelSelector,
    #[serde(alias = "rules")]
    resource_rules: Vec<Rule>,
    exclude_resource_rules: Vec<Rule>,
    match_policy: Text,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Rule {
    operations: Vec<Text>,
    api_groups: Vec<Text>,
    api_versions: Vec<Text>,
    resources: Vec<Text>,
    resource_names: Vec<Text>,
    scope: Text,
}

impl MatchResources {
    /// The version of the kind in which the write is to be reviewed, or None if it does not match.
    /// Without rules, every resource matches.
    pub(crate) fn matches(
        &self,
        attributes: &Attributes<'_>,
        object: &Value,
    ) -> Result<Option<Kind>> {
        let kind = match &*self.resource_rules {
            [] => Some(attributes.kind),
            rules => self.first_match(rules, attributes),
        };
        let is_selected = kind.is_some()
            && self.first_match(&self.exclude_resource_rules, attributes).is_none()
            && self.selects_object(attributes, object)
            && self.selects_namespace(attributes, object)?;
        Ok(kind.filter(|_| is_selected))
    }

    /// Whether it has rules. A webhook that has none is never called.
    pub(crate) fn has_rules(&self) -> bool {
        !self.resource_rules.is_empty()
    }

    /// Whether a rule names this resource, in any version and for any operation.
    pub(crate) fn names(&self, kind: Kind, subresource: Subresource) -> bool {
        self.resource_rules.iter().any(|rule| rule.names(kind, subresource))
    }

    fn first_match(&self, rules: &[Rule], attributes: &Attributes<'_>) -> Option<Kind> {
        if rules.iter().any(|rule| rule.matches(attributes.kind, attributes)) {
            return Some(attributes.kind);
        }
        if rules.is_empty() || self.match_policy == "Exact" {
            return None;
        }
        let versions = conversion::versions(attributes.state, attributes.kind);
        rules
            .iter()
            .find_map(|rule| versions.iter().copied().find(|kind| rule.matches(*kind, attributes)))
    }

    fn selects_object(&self, attributes: &Attributes<'_>, object: &Value) -> bool {
        let mut objects =
            [object].into_iter().chain(attributes.old).filter(|object| !object.is_null());
        self.object_selector.is_empty()
            || objects.any(|object| self.object_selector.matches(&labels_of(object)))
    }

    fn selects_namespace(&self, attributes: &Attributes<'_>, object: &Value) -> Result<bool> {
        let (name, selector) = (namespace_of(attributes), &self.namespace_selector);
        if selector.is_empty() || name.is_empty() && attributes.kind != Kind::NAMESPACE {
            return Ok(true);
        }
        let is_being_written = attributes.kind == Kind::NAMESPACE
            && attributes.subresource == Subresource::None
            && attributes.operation != Operation::Delete;
        if is_being_written {
            return Ok(selector.matches(&labels_of(object)));
        }
        let State { store, .. } = attributes.state;
        Ok(selector.matches(&store.find(Kind::NAMESPACE, &Key::cluster_scoped(name))?.labels))
    }
}

impl Rule {
    fn matches(&self, kind: Kind, attributes: &Attributes<'_>) -> bool {
        let is_in_scope = match &*self.scope {
            "Namespaced" => kind.is_namespaced(),
            "Cluster" => !kind.is_namespaced(),
            _ => true,
        };
        is_in_scope
            && has(&self.operations, attributes.operation.name())
            && has(&self.api_versions, kind.version())
            && self.names(kind, attributes.subresource)
            && (self.resource_names.is_empty()
                || self.resource_names.contains(&attributes.key.name))
    }

    fn names(&self, kind: Kind, subresource: Subresource) -> bool {
        let is_named = |pattern: &Text| {
            let (resource, part) = pattern.split_once('/').unwrap_or((pattern, ""));
            ["*", kind.plural()].contains(&resource) && ["*", subresource.name()].contains(&part)
        };
        has(&self.api_groups, kind.group()) && self.resources.iter().any(is_named)
    }
}

/// Webhooks and policies never see the objects that configure them, so a bad one can be removed.
pub(crate) fn is_exempt(kind: Kind) -> bool {
    kind.group() == "admissionregistration.k8s.io"
}

/// For admission, a Namespace is in itself.
pub(crate) fn namespace_of<'a>(attributes: &Attributes<'a>) -> &'a Text {
    if attributes.kind == Kind::NAMESPACE {
        &attributes.key.name
    } else {
        &attributes.key.namespace
    }
}

fn has(patterns: &[Text], name: &str) -> bool {
    patterns.iter().any(|pattern| *pattern == "*" || *pattern == name)
}

fn labels_of(object: &Value) -> Labels {
    object["metadata"]["labels"].entries().map(|(key, value)| (&**key, value.text())).collect()
}
