//! The keywords of a schema that only constrain a value, and say nothing of its structure.

use std::collections::HashSet;
use std::ops::RangeInclusive;
use std::sync::OnceLock;

use regex::Regex;
use rollcall_cel::go::compile_regex;
use serde_json::Value;

use super::formats::{self, Format};
use crate::Fields;
use crate::crd::structural::{Schema, respell_numbers};

#[derive(Debug, Default)]
pub(crate) struct Constraints {
    /// Its name as the schema spells it. An unknown format counts as none.
    pub(super) format: Option<(String, Format)>,
    pub(super) pattern: Option<Box<Pattern>>,
    /// The values of `enum`, in their order for a message, and as a set.
    pub(super) allowed: Vec<Value>,
    pub(super) allowed_set: HashSet<Value>,
    pub(super) minimum: Option<Bound>,
    pub(super) maximum: Option<Bound>,
    pub(super) multiple_of: Option<f64>,
    pub(super) length: Option<RangeInclusive<i64>>,
    pub(super) item_count: Option<RangeInclusive<i64>>,
    pub(super) property_count: Option<RangeInclusive<i64>>,
    pub(super) required: Vec<String>,
    pub(super) all_of: Vec<Schema>,
    pub(super) any_of: Vec<Schema>,
    pub(super) one_of: Vec<Schema>,
    pub(super) not: Option<Box<Schema>>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Bound {
    pub(super) limit: f64,
    pub(super) is_exclusive: bool,
}

/// Compiled when a value first meets it. Large schemas have hundreds, and an object meets few.
#[derive(Debug)]
pub(super) struct Pattern {
    pub(super) source: String,
    regex: OnceLock<Result<Regex, String>>,
}

impl Constraints {
    pub(crate) fn compile(json: &Value) -> Self {
        let bound = |limit: &str, exclusive: &str| {
            Some(Bound { limit: json[limit].as_f64()?, is_exclusive: json[exclusive] == true })
        };
        let range = |min: &str, max: &str| match (json[min].as_i64(), json[max].as_i64()) {
            (None, None) => None,
            (min, max) => Some(min.unwrap_or(0)..=max.unwrap_or(i64::MAX)),
        };
        let schemas = |keyword: &str| json[keyword].items().iter().map(Schema::compile).collect();
        let pattern =
            |source: &str| Box::new(Pattern { source: source.to_owned(), regex: OnceLock::new() });
        let mut allowed = json["enum"].clone();
        respell_numbers(&mut allowed);
        Self {
            format: json["format"]
                .as_str()
                .and_then(|name| Some((name.to_owned(), formats::named(name)?))),
            pattern: json["pattern"].as_str().map(pattern),
            allowed: allowed.items().to_vec(),
            allowed_set: allowed.items().iter().cloned().collect(),
            minimum: bound("minimum", "exclusiveMinimum"),
            maximum: bound("maximum", "exclusiveMaximum"),
            multiple_of: json["multipleOf"].as_f64(),
            length: range("minLength", "maxLength"),
            item_count: range("minItems", "maxItems"),
            property_count: range("minProperties", "maxProperties"),
            required: json["required"].items().iter().map(|name| name.text().to_owned()).collect(),
            all_of: schemas("allOf"),
            any_of: schemas("anyOf"),
            one_of: schemas("oneOf"),
            not: json.get("not").map(|schema| Box::new(Schema::compile(schema))),
        }
    }
}

impl Pattern {
    pub(super) fn regex(&self) -> Result<&Regex, &String> {
        self.regex.get_or_init(|| compile_regex(&self.source)).as_ref()
    }
}
