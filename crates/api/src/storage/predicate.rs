//! Which objects a list or a watch is about.

use std::borrow::Cow;

use rollcall_objects::codec::Json;
use rollcall_objects::status::StatusError;
use rollcall_objects::{Interner, Kind, LabelSelector, Text};
use serde::Serialize;
use serde_json::Value;

use crate::errors::Result;
use crate::json::Edit;
use crate::{Stored, WatchCacheEvent};

/// The objects of one kind in a namespace, or in all, that two selectors match.
#[derive(Clone, Debug)]
pub struct SelectionPredicate {
    /// The kind.
    pub kind: Kind,
    /// Empty for all namespaces.
    pub(crate) namespace: Text,
    labels: LabelSelector,
    fields: Vec<FieldRequirement>,
}

#[derive(Clone, Debug)]
struct FieldRequirement {
    field: Selectable,
    value: String,
    is_equal: bool,
}

#[derive(Clone, Debug)]
enum Selectable {
    Name,
    Namespace,
    /// An index into [`selectable`].
    Own(usize),
    /// The path of one of a definition's `selectableFields`.
    Custom(String),
}

/// The `type` of a watch event.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum EventType {
    /// The object is new, or has begun to match.
    Added,
    /// It has changed.
    Modified,
    /// It is gone, or no longer matches.
    Deleted,
}

impl SelectionPredicate {
    /// Reads the `labelSelector` and the `fieldSelector` of a request. `custom_fields` are those that
    /// a definition makes selectable.
    pub fn new(
        kind: Kind,
        custom_fields: &[String],
        namespace: &str,
        labels: &str,
        fields: &str,
    ) -> Result<Self> {
        let tests = terms(fields).into_iter().filter(|term| !term.is_empty());
        Ok(Self {
            kind,
            namespace: namespace.into(),
            labels: labels.parse().map_err(StatusError::bad_request)?,
            fields: tests
                .map(|term| FieldRequirement::parse(kind, custom_fields, term))
                .collect::<Result<_, _>>()?,
        })
    }

    /// What a watcher is told of a change, if anything.
    pub fn event_for(&self, change: &WatchCacheEvent) -> Result<Option<(EventType, Json)>> {
        let before = change.previous.as_ref().filter(|previous| self.matches(previous));
        let event = match (before, !change.is_deletion && self.matches(&change.object)) {
            (None, false) => return Ok(None),
            (None, true) => EventType::Added,
            (Some(_), true) => EventType::Modified,
            (Some(_), false) if change.is_deletion => EventType::Deleted,
            // An object that stops matching is reported in the last state that matched.
            (Some(before), false) => {
                let mut object = before.value()?;
                object["metadata"].set("resourceVersion", change.object.version.to_string());
                return Ok(Some((EventType::Deleted, object.to_string().into())));
            }
        };
        Ok(Some((event, change.object.json.clone())))
    }

    pub(crate) fn matches(&self, object: &Stored) -> bool {
        let passes = |test: &FieldRequirement| {
            let value = match &test.field {
                Selectable::Name => &object.key.name,
                Selectable::Namespace => &object.key.namespace,
                Selectable::Own(index) => &object.fields[*index],
                Selectable::Custom(path) => &object
                    .value()
                    .map(|whole| Text::from(&*text_at(&whole, path, "")))
                    .unwrap_or_default(),
            };
            (**value == test.value) == test.is_equal
        };
        (self.namespace.is_empty() || self.namespace == object.key.namespace)
            && self.fields.iter().all(passes)
            && self.labels.matches(&object.labels)
    }

    pub(crate) fn has_selector(&self) -> bool {
        !(self.labels.is_empty() && self.fields.is_empty())
    }
}

impl FieldRequirement {
    fn parse(kind: Kind, custom_fields: &[String], term: &str) -> Result<Self> {
        let invalid = || {
            StatusError::bad_request(format!(
                "invalid field selector {term:?}; write it as field=value or field!=value"
            ))
        };
        let (name, value) = term.split_once('=').ok_or_else(invalid)?;
        let (name, value, is_equal) = match name.strip_suffix('!') {
            Some(name) => (name, value, false),
            None => (name, value.strip_prefix('=').unwrap_or(value), true),
        };
        let field = match name.trim() {
            "metadata.name" => Selectable::Name,
            "metadata.namespace" => Selectable::Namespace,
            name if custom_fields.iter().any(|field| field == name) => {
                Selectable::Custom(name.into())
            }
            name => Selectable::Own(position_of(kind, name).ok_or_else(|| {
                StatusError::bad_request(format!("field label not supported: {name}"))
            })?),
        };
        let value = value.replace(r"\,", ",").replace(r"\=", "=").replace(r"\\", r"\");
        Ok(Self { field, value, is_equal })
    }
}

/// Where a field is among a stored object's. An event of `events.k8s.io` is stored as a core one.
fn position_of(kind: Kind, field: &str) -> Option<usize> {
    let find = |kind, field: &str| selectable(kind).iter().position(|(name, _)| *name == field);
    match (field, field.strip_prefix("regarding.")) {
        _ if kind.group() != "events.k8s.io" => find(kind, field),
        (_, Some(rest)) => find(Kind::EVENT, &format!("involvedObject.{rest}")),
        ("reportingController", _) => find(Kind::EVENT, "reportingComponent"),
        ("reason" | "type", _) => find(Kind::EVENT, field),
        _ => None,
    }
}

/// Splits at each comma that has no backslash before it.
fn terms(selector: &str) -> Vec<&str> {
    let mut is_escaped = false;
    let ends_term = |character| {
        let was_escaped = is_escaped;
        is_escaped = character == '\\' && !was_escaped;
        character == ',' && !was_escaped
    };
    selector.split(ends_term).collect()
}

/// If `object` lacks its spec, those values come from `same_spec`. Most equal those of `model`.
pub(super) fn selectable_values(
    kind: Kind,
    object: &Value,
    same_spec: Option<&Stored>,
    model: Option<&Stored>,
    pool: &mut Interner,
) -> Box<[Text]> {
    let value_of = |(index, (name, absent)): (usize, &(&str, &str))| {
        let is_shared = name.starts_with("spec.") && *name != "spec.nodeName";
        if let Some(stored) = same_spec.filter(|it| is_shared && it.json.spec().is_some()) {
            return stored.fields[index].clone();
        }
        let path = match *name {
            "source" => "source.component",
            "status.successful" => "status.succeeded",
            name => name,
        };
        let text = text_at(object, path, absent);
        let known = model.map(|model| &model.fields[index]).filter(|known| **known == &*text);
        known.cloned().unwrap_or_else(|| pool.text(&text))
    };
    selectable(kind).iter().enumerate().map(value_of).collect()
}

fn text_at<'a>(object: &'a Value, path: &str, absent: &'a str) -> Cow<'a, str> {
    match path.split('.').fold(object, |value, step| &value[step]) {
        Value::Null => absent.into(),
        Value::String(text) => text.into(),
        other => other.to_string().into(),
    }
}

/// The fields of a kind that a selector may name, each with its value when it is absent.
fn selectable(kind: Kind) -> &'static [(&'static str, &'static str)] {
    match kind {
        Kind::POD => &[
            ("spec.nodeName", ""),
            ("spec.restartPolicy", ""),
            ("spec.schedulerName", ""),
            ("spec.serviceAccountName", ""),
            ("spec.hostNetwork", "false"),
            ("status.phase", ""),
            ("status.podIP", ""),
            ("status.nominatedNodeName", ""),
        ],
        Kind::EVENT => &[
            ("involvedObject.kind", ""),
            ("involvedObject.namespace", ""),
            ("involvedObject.name", ""),
            ("involvedObject.uid", ""),
            ("involvedObject.apiVersion", ""),
            ("involvedObject.resourceVersion", ""),
            ("involvedObject.fieldPath", ""),
            ("reason", ""),
            ("reportingComponent", ""),
            ("source", ""),
            ("type", ""),
        ],
        Kind::NAMESPACE => &[("status.phase", "")],
        Kind::NODE => &[("spec.unschedulable", "false")],
        Kind::SECRET => &[("type", "")],
        Kind::SERVICE => &[("spec.clusterIP", ""), ("spec.type", "")],
        Kind::REPLICA_SET | Kind::REPLICATION_CONTROLLER => &[("status.replicas", "0")],
        Kind::JOB => &[("status.successful", "0")],
        _ => match (kind.group(), kind.name()) {
            ("certificates.k8s.io", "CertificateSigningRequest") => &[("spec.signerName", "")],
            ("resource.k8s.io", "ResourceSlice") => &[("spec.nodeName", ""), ("spec.driver", "")],
            _ => &[],
        },
    }
}
