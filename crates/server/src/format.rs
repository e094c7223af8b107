//! The formats in which a client can ask for objects. All are JSON.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use rollcall_api::ListPage;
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
struct List<'a> {
    api_version: &'a str,
    kind: String,
    metadata: Value,
    items: Vec<Item<'a>>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Item<'a> {
    Whole(Cow<'a, RawValue>),
    Fields(BTreeMap<&'a str, &'a RawValue>),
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

    pub(crate) fn one<'a>(
        self,
        resource: &ApiResource,
        json: &'a str,
        now: Time,
    ) -> Result<Cow<'a, RawValue>> {
        let decode = || decode(json);
        let converted = match self {
            Self::Object => {
                return serde_json::from_str(json)
                    .map(Cow::Borrowed)
                    .map_err(StatusError::internal);
            }
            Self::Metadata => encode(&metadata_of(decode()?)),
            Self::Table(include) => {
                let object = decode()?;
                let metadata = json!({"resourceVersion": object["metadata"]["resourceVersion"]});
                encode(&Table::new(resource, metadata, vec![row(resource, object, include, now)?]))
            }
        };
        converted.map(Cow::Owned)
    }

    /// `objects` are the page's items, in the version that was asked for.
    pub(crate) fn list(
        self,
        resource: &ApiResource,
        page: &ListPage,
        objects: &[Arc<str>],
        now: Time,
    ) -> Result<HttpResponse> {
        let mut metadata = json!({"resourceVersion": page.version});
        if page.next.is_some() || resource.custom.is_some() && self == Self::Object {
            metadata["continue"] = json!(page.next.as_deref().unwrap_or_default());
        }
        if let Some(count) = page.remaining {
            metadata["remainingItemCount"] = json!(count);
        }
        let objects = objects.iter().map(|json| &**json);
        let body = if let Self::Table(include) = self {
            let rows = objects.map(|json| row(resource, decode(json)?, include, now));
            serde_json::to_vec(&Table::new(resource, metadata, rows.collect::<Result<_, _>>()?))
        } else {
            let item = |json| match self {
                Self::Object if resource.custom.is_none() => without_type_meta(json),
                _ => self.one(resource, json, now).map(Item::Whole),
            };
            let items = objects.map(item).collect::<Result<_, _>>()?;
            let (api_version, kind) = self.type_meta(resource.kind);
            let custom = resource.custom.as_ref().filter(|_| self == Self::Object);
            let kind = custom
                .and_then(|custom| custom.names["listKind"].as_str())
                .map_or_else(|| format!("{kind}List"), str::to_owned);
            serde_json::to_vec(&List { api_version, kind, metadata, items })
        };
        Ok(response::new(
            200,
            response::JSON,
            response::full_body(body.map_err(StatusError::internal)?),
        ))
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

fn decode(json: &str) -> Result<Value> {
    json.parse().map_err(StatusError::internal)
}

/// The items of a built-in kind's list say neither their kind nor their version.
fn without_type_meta(json: &str) -> Result<Item<'_>> {
    let mut fields: BTreeMap<_, _> = serde_json::from_str(json).map_err(StatusError::internal)?;
    fields.retain(|name, _| !matches!(*name, "apiVersion" | "kind"));
    Ok(Item::Fields(fields))
}

fn metadata_of(mut object: Value) -> Value {
    let mut partial = json!({"apiVersion": META, "kind": "PartialObjectMetadata"});
    partial["metadata"] = object["metadata"].take();
    partial
}
