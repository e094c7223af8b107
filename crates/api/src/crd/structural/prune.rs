//! Pruning: what an object loses when it is decoded.

use std::fmt::{self, Display};

use rollcall_objects::schema::Mismatch;
use serde_json::{Map, Value, json};

use super::{RESOURCE_FIELDS, Schema, object_meta};
use crate::crd::cause::{self, MAX_KEY_CHARS};
use crate::validation::Shown;

const MAX_UNKNOWN_FIELDS: usize = 100;
/// Beyond this, a float no longer stands for one integer.
const MAX_EXACT_INTEGER: f64 = (1_u64 << 53) as f64;

/// Built on the stack, and written out only for a field that is dropped.
enum Path<'a> {
    Root,
    Field(&'a Path<'a>, &'a str),
    Index(&'a Path<'a>, usize),
}

/// The paths of what was dropped.
#[derive(Default)]
pub(crate) struct Pruned {
    pub(crate) fields: Vec<String>,
    metadata: Vec<String>,
    /// The first resource whose `apiVersion`, `kind` or `metadata` is of the wrong type.
    pub(crate) mismatch: Option<Mismatch>,
}

impl Schema {
    /// Drops the fields of a whole object that the schema lacks, and returns the paths of the first
    /// few, in the order in which the real server names them.
    pub(crate) fn prune_resource(&self, object: &mut Value) -> Result<Vec<String>, Mismatch> {
        let Value::Object(fields) = object else {
            return Err(Mismatch { path: String::new(), cause: "expected an object".to_owned() });
        };
        let mut pruned = Pruned::default();
        pruned.coerce_resource(fields, &Path::Root);
        let mut unknown = std::mem::take(&mut pruned.metadata);
        pruned.prune_fields(fields, self, &Path::Root, true, self.preserves_unknown_fields);
        pruned.fields.sort();
        unknown.extend(pruned.fields.into_iter().chain(pruned.metadata));
        pruned.mismatch.map_or(Ok(unknown), Err)
    }

    /// Prunes an object that may be older than the schema. Nothing in it can be refused any more.
    pub(crate) fn prune_stored(&self, object: &mut Value) {
        if let Value::Object(fields) = object {
            Pruned::default().prune_fields(
                fields,
                self,
                &Path::Root,
                true,
                self.preserves_unknown_fields,
            );
        }
    }

    /// Prunes a part of an object.
    pub(crate) fn prune(&self, value: &mut Value) -> Pruned {
        let mut pruned = Pruned::default();
        pruned.prune(value, self, &Path::Root, false);
        pruned
    }
}

impl Pruned {
    /// A list that preserves unknown fields passes that on to its items.
    fn prune(&mut self, value: &mut Value, schema: &Schema, path: &Path, is_preserved: bool) {
        let is_preserved = is_preserved || schema.preserves_unknown_fields;
        match value {
            Value::Array(items) => {
                for (index, item) in items.iter_mut().enumerate() {
                    self.prune(item, schema.item(), &Path::Index(path, index), is_preserved);
                }
            }
            Value::Object(fields) => {
                if schema.is_embedded_resource {
                    self.coerce_resource(fields, path);
                }
                self.prune_fields(fields, schema, path, schema.is_embedded_resource, is_preserved);
            }
            scalar => respell_numbers(scalar),
        }
    }

    fn prune_fields(
        &mut self,
        fields: &mut Map<String, Value>,
        schema: &Schema,
        path: &Path,
        is_resource: bool,
        is_preserved: bool,
    ) {
        fields.retain(|name, field| match schema.field(name) {
            _ if is_resource && RESOURCE_FIELDS.contains(&&**name) => true,
            Some(schema) if field.is_null() => schema.is_nullable || schema.default.is_some(),
            Some(schema) => {
                self.prune(field, schema, &Path::Field(path, name), false);
                true
            }
            None if is_preserved => {
                respell_numbers(field);
                true
            }
            None => {
                if self.fields.len() < MAX_UNKNOWN_FIELDS {
                    self.fields.push(Path::Field(path, name).to_string());
                }
                false
            }
        });
    }

    /// Reads a resource's `metadata` as that of any object.
    fn coerce_resource(&mut self, fields: &mut Map<String, Value>, path: &Path) {
        if self.mismatch.is_some() {
            return;
        }
        for name in ["apiVersion", "kind"] {
            if let Some(value) = fields.get(name).filter(|value| !value.is_string()) {
                let cause = format!("Invalid value: {}: must be a string", Shown(value));
                self.mismatch = Some(Mismatch { path: Path::Field(path, name).to_string(), cause });
            }
        }
        let Some((metadata, message)) = fields.get_mut("metadata").zip(object_meta()) else {
            return;
        };
        if metadata.is_null() {
            *metadata = json!({});
        }
        let within = |inner: &str| cause::child(&Path::Field(path, "metadata").to_string(), inner);
        match message.conform(metadata) {
            Ok(dropped) => {
                let room = MAX_UNKNOWN_FIELDS.saturating_sub(self.metadata.len());
                self.metadata.extend(dropped.iter().take(room).map(|inner| within(inner)));
            }
            Err(mismatch) => {
                self.mismatch = Some(Mismatch { path: within(&mismatch.path), ..mismatch })
            }
        }
    }
}

/// Go writes `1.0` as `1`, so the two must not count as a change, and both pass as an integer.
pub(crate) fn respell_numbers(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(respell_numbers),
        Value::Object(fields) => fields.values_mut().for_each(respell_numbers),
        Value::Number(number) if number.is_f64() => {
            let whole = number
                .as_f64()
                .filter(|float| float.fract() == 0. && float.abs() < MAX_EXACT_INTEGER);
            if let Some(whole) = whole {
                *value = (whole as i64).into();
            }
        }
        _ => {}
    }
}

impl Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Root => Ok(()),
            Self::Field(Self::Root, name) => write!(f, "{name:.MAX_KEY_CHARS$}"),
            Self::Field(parent, name) => write!(f, "{parent}.{name:.MAX_KEY_CHARS$}"),
            Self::Index(parent, index) => write!(f, "{parent}[{index}]"),
        }
    }
}
