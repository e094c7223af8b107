//! A write as webhooks and policies see it.

use std::borrow::Cow;
use std::slice;

use rollcall_cel::admission::Inputs;
use rollcall_objects::Kind;
use serde_json::{Value, json};

use super::matching::namespace_of;
use crate::attributes::{Attributes, Operation};
use crate::conversion;
use crate::errors::Result;
use crate::json::Edit;

/// An `AdmissionRequest`, in the version of the kind that a rule matched.
pub(crate) struct AdmissionRequest<'a> {
    /// All its fields but `uid`, `object` and `oldObject`.
    pub(crate) request: Value,
    /// Null for a deletion.
    pub(crate) object: Cow<'a, Value>,
    /// Null for a creation.
    pub(crate) old_object: Cow<'a, Value>,
}

impl<'a> AdmissionRequest<'a> {
    /// It may need a conversion webhook, so its error must not be ignored.
    pub(crate) fn new(attributes: &Attributes<'a>, kind: Kind, object: &'a Value) -> Result<Self> {
        let in_version = |object: &'a Value| -> Result<_> {
            let mut object = Cow::Borrowed(object);
            if kind != attributes.kind {
                conversion::convert(
                    attributes.state,
                    kind,
                    slice::from_mut(object.to_mut()),
                    attributes.options,
                )?;
            }
            Ok(object)
        };
        let body = attributes.schema.for_body(attributes.subresource).kind();
        let given = |text: &str| Some(text.to_owned()).filter(|text| !text.is_empty());
        let mut request = json!({
            "kind": group_version_kind(if body == attributes.kind { kind } else { body }),
            "resource": group_version_resource(kind),
            "requestKind": group_version_kind(body),
            "requestResource": group_version_resource(attributes.kind),
            "operation": attributes.operation.name(),
            "userInfo": attributes.user(),
            "dryRun": attributes.options.dry_run,
            "options": options_of(attributes),
        });
        request.set("subResource", given(attributes.subresource.name()));
        request.set("requestSubResource", given(attributes.subresource.name()));
        request.set("name", given(&attributes.key.name));
        request.set("namespace", given(namespace_of(attributes)));
        Ok(Self {
            request,
            object: in_version(object)?,
            old_object: in_version(attributes.old.unwrap_or(&Value::Null))?,
        })
    }

    /// The values of `request`, `object` and `oldObject` in an expression.
    pub(crate) fn inputs(&self) -> Inputs<'_> {
        Inputs {
            request: &self.request,
            object: &self.object,
            old_object: &self.old_object,
            ..Inputs::default()
        }
    }
}

fn options_of(attributes: &Attributes<'_>) -> Value {
    let given = attributes.options.context.map(|context| &context.options);
    let mut options = given.filter(|options| options.is_object()).cloned().unwrap_or(json!({}));
    let kind = match attributes.operation {
        Operation::Create => "CreateOptions",
        Operation::Update => "UpdateOptions",
        Operation::Delete => "DeleteOptions",
    };
    options.set("apiVersion", "meta.k8s.io/v1");
    options.set("kind", kind);
    options.set("dryRun", attributes.options.dry_run.then_some(vec!["All"]));
    options
}

fn group_version_kind(kind: Kind) -> Value {
    json!({"group": kind.group(), "version": kind.version(), "kind": kind.name()})
}

fn group_version_resource(kind: Kind) -> Value {
    json!({"group": kind.group(), "version": kind.version(), "resource": kind.plural()})
}
