//! The formats in which a client can ask for objects. All are JSON.

use rollcall_api::ListPage;
use rollcall_objects::codec::Json;
use rollcall_objects::status::StatusError;
use rollcall_objects::{Kind, Time};
use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Value, json};

use crate::api_resource::ApiResource;
use crate::query::Query;
use crate::response::{self, HttpResponse, Result};
use crate::table;

const META: &str = "meta.k8s.io/v1";

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Format {
    Object,
    Metadata,
    Table(IncludeObject),
}

/// What each row of a table carries besides its cells.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum IncludeObject {
    None,
    Metadata,
    Object,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Table {
    api_version: &'static str,
    kind: &'static str,
    metadata: Value,
    column_definitions: Value,
    rows: Vec<Box<RawValue>>,
}

impl Format {
    /// The first supported format in an `Accept` header.
    pub(crate) fn negotiate(accept: &str, query: &Query) -> Result<Self> {
        let include = match query.text("includeObject") {
            "None" => IncludeObject::None,
            "Object" => IncludeObject::Object,
            _ => IncludeObject::Metadata,
        };
        let format = accept.split(',').find_map(|range| {
            let mut parts = range.split(';').map(str::trim);
            parts.next().filter(|media_type| {
                matches!(*media_type, "" | "*/*" | "application/*" | "application/json")
            })?;
            match parts.clone().find_map(|part| part.strip_prefix("as=")) {
                None => Some(Self::Object),
                Some(_) if !parts.any(|part| part == "v=v1") => None,
                Some("Table") => Some(Self::Table(include)),
                Some(other) => other.starts_with("PartialObjectMetadata").then_some(Self::Metadata),
            }
        });
        let message = "rollcall's sandbox answers only in application/json";
        format.ok_or_else(|| StatusError::new(406, "NotAcceptable", message))
    }

    pub(crate) fn one(self, resource: &ApiResource, json: Json, now: Time) -> Result<Json> {
        let converted = match self {
            Self::Object => return Ok(json),
            Self::Metadata => {
                encode(&metadata_of(json.head().parse().map_err(StatusError::internal)?))
            }
            Self::Table(include) => {
                let object = decode(&json)?;
                let metadata = json!({"resourceVersion": object["metadata"]["resourceVersion"]});
                encode(&Table::new(resource, metadata, vec![row(resource, object, include, now)?]))
            }
        };
        Ok(String::from(Box::<str>::from(converted?)).into())
    }

    /// `objects` are the page's items, in the version that was asked for.
    pub(crate) fn list(
        self,
        resource: &ApiResource,
        page: &ListPage,
        objects: &[Json],
        now: Time,
    ) -> Result<HttpResponse> {
        let mut metadata = json!({"resourceVersion": page.version});
        if page.next.is_some() || resource.custom.is_some() && self == Self::Object {
            metadata["continue"] = json!(page.next.as_deref().unwrap_or_default());
        }
        if let Some(count) = page.remaining {
            metadata["remainingItemCount"] = json!(count);
        }
        let body = if let Self::Table(include) = self {
            let rows = objects.iter().map(|json| row(resource, decode(json)?, include, now));
            let table = Table::new(resource, metadata, rows.collect::<Result<_, _>>()?);
            serde_json::to_string(&table).map_err(StatusError::internal)?
        } else {
            let (api_version, kind) = self.type_meta(resource.kind);
            let custom = resource.custom.as_ref().filter(|_| self == Self::Object);
            let kind = custom
                .and_then(|custom| custom.names["listKind"].as_str())
                .map_or_else(|| format!("{kind}List"), str::to_owned);
            let [api_version, kind] = [api_version, &kind].map(Value::from);
            let start = format!(
                r#"{{"apiVersion":{api_version},"kind":{kind},"metadata":{metadata},"items":["#
            );
            let items = objects.iter().map(|json| self.one(resource, json.clone(), now));
            // The items of a built-in kind's list say neither their kind nor their version.
            let is_typed = self != Self::Object || resource.custom.is_some();
            let pieces_of = if is_typed { Json::pieces } else { Json::pieces_without_type };
            let (items, mut pieces) = (items.collect::<Result<Vec<_>>>()?, vec![&*start]);
            for (place, item) in items.iter().enumerate() {
                pieces.extend((place > 0).then_some(",").into_iter().chain(pieces_of(item)));
            }
            pieces.push("]}");
            pieces.concat()
        };
        Ok(response::new(200, response::JSON, response::full_body(body)))
    }

    /// The API version and kind of one object in this format.
    pub(crate) fn type_meta(self, kind: Kind) -> (&'static str, &'static str) {
        match self {
            Self::Object => (kind.api_version(), kind.name()),
            Self::Metadata => (META, "PartialObjectMetadata"),
            Self::Table(_) => (META, "Table"),
        }
    }
}

impl Table {
    fn new(resource: &ApiResource, metadata: Value, rows: Vec<Box<RawValue>>) -> Self {
        let column_definitions = table::column_definitions(resource);
        Self { api_version: META, kind: "Table", metadata, column_definitions, rows }
    }
}

/// Each row is encoded at once, so that a long table does not hold every object as a `Value`.
fn row(
    resource: &ApiResource,
    object: Value,
    include: IncludeObject,
    now: Time,
) -> Result<Box<RawValue>> {
    let mut row = json!({"cells": table::cells(resource, &object, now)?});
    row["object"] = match include {
        IncludeObject::None => Value::Null,
        IncludeObject::Metadata => metadata_of(object),
        IncludeObject::Object => object,
    };
    encode(&row)
}

fn encode(value: &impl Serialize) -> Result<Box<RawValue>> {
    to_raw_value(value).map_err(StatusError::internal)
}

fn decode(json: &Json) -> Result<Value> {
    json.parse().map_err(StatusError::internal)
}

fn metadata_of(mut object: Value) -> Value {
    let mut partial = json!({"apiVersion": META, "kind": "PartialObjectMetadata"});
    partial["metadata"] = object["metadata"].take();
    partial
}
