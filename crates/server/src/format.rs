//! The forms in which a client can ask for objects. All are JSON.

use std::borrow::Cow;

use rollcall_api::ListPage;
use rollcall_objects::status::StatusError;
use rollcall_objects::{Kind, Time};
use serde_json::{Value, json};

use crate::query::Query;
use crate::served::Served;
use crate::table;

pub(crate) const META: &str = "meta.k8s.io/v1";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Format {
    Whole,
    Metadata,
    Table(Attachment),
}

/// What each row of a table carries besides its cells.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Attachment {
    None,
    Metadata,
    Object,
}

impl Format {
    /// The first form in an `Accept` header that we have.
    pub(crate) fn negotiate(accept: &str, query: &Query) -> Result<Self, StatusError> {
        let attachment = match query.text("includeObject") {
            "None" => Attachment::None,
            "Object" => Attachment::Object,
            _ => Attachment::Metadata,
        };
        let format = accept.split(',').find_map(|range| {
            let mut parts = range.split(';').map(str::trim);
            parts
                .next()
                .filter(|it| matches!(*it, "" | "*/*" | "application/*" | "application/json"))?;
            match parts.clone().find_map(|part| part.strip_prefix("as=")) {
                None => Some(Self::Whole),
                Some(_) if !parts.any(|part| part == "v=v1") => None,
                Some("Table") => Some(Self::Table(attachment)),
                Some(other) => other.starts_with("PartialObjectMetadata").then_some(Self::Metadata),
            }
        });
        format.ok_or_else(|| {
            StatusError::new(
                406,
                "NotAcceptable",
                "rollcall's sandbox answers only in application/json",
            )
        })
    }

    pub(crate) fn one<'a>(
        self,
        served: &Served,
        json: &'a str,
        now: Time,
    ) -> Result<Cow<'a, str>, StatusError> {
        let decode = || decode(served, json);
        Ok(match self {
            Self::Whole if served.custom.is_some() => decode()?.to_string().into(),
            Self::Whole => json.into(),
            Self::Metadata => metadata_of(decode()?).to_string().into(),
            Self::Table(attachment) => {
                let object = decode()?;
                let metadata = json!({"resourceVersion": object["metadata"]["resourceVersion"]});
                table::render(served, &metadata, &table::row(served, object, attachment, now))
                    .into()
            }
        })
    }

    pub(crate) fn list(
        self,
        served: &Served,
        page: &ListPage,
        now: Time,
    ) -> Result<String, StatusError> {
        let mut metadata = json!({"resourceVersion": page.version});
        if let Some(token) = &page.next {
            metadata["continue"] = json!(token);
        }
        if let Some(count) = page.remaining {
            metadata["remainingItemCount"] = json!(count);
        }
        let items = page.items.iter().map(|item| match self {
            Self::Table(attachment) => {
                Ok(table::row(served, decode(served, &item.json)?, attachment, now).into())
            }
            _ => self.one(served, &item.json, now),
        });
        let items = items.collect::<Result<Vec<_>, StatusError>>()?.join(",");
        if let Self::Table(_) = self {
            return Ok(table::render(served, &metadata, &items));
        }
        let (api_version, name) = self.label(served.kind);
        Ok(format!(
            r#"{{"apiVersion":"{api_version}","kind":"{name}List","metadata":{metadata},"items":[{items}]}}"#
        ))
    }

    /// The API version and kind of one object in this form.
    pub(crate) fn label(self, kind: Kind) -> (&'static str, &'static str) {
        match self {
            Self::Whole => (kind.api_version(), kind.name()),
            Self::Metadata => (META, "PartialObjectMetadata"),
            Self::Table(_) => (META, "Table"),
        }
    }
}

/// A custom object is shown in the version that was asked for, whichever wrote it.
fn decode(served: &Served, json: &str) -> Result<Value, StatusError> {
    let mut object: Value = json.parse().map_err(StatusError::internal)?;
    if served.custom.is_some() && object["kind"] == served.kind.name() {
        object["apiVersion"] = served.kind.api_version().into();
    }
    Ok(object)
}

pub(crate) fn metadata_of(mut object: Value) -> Value {
    let mut partial = json!({"apiVersion": META, "kind": "PartialObjectMetadata"});
    partial["metadata"] = object["metadata"].take();
    partial
}
