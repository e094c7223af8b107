//! OpenAPI's keywords: the walk through a value, and the checks of types, lists and objects.

use std::fmt::{Display, Write};
use std::ops::RangeInclusive;

use rollcall_objects::status::StatusCause;
use serde_json::{Map, Value};

use super::Constraints;
use super::scalars::shown;
use crate::Fields;
use crate::crd::cause::{self, MAX_CAUSES, MAX_KEY_CHARS};
use crate::crd::correlation::Old;
use crate::crd::structural::Schema;
use crate::validation::{FieldPath, Quoted};

/// A long list under a schema with many alternatives or required fields costs their product. The
/// largest object needs far fewer under any ordinary schema.
const MAX_STEPS: usize = 5_000_000;
const BYTES_PER_STEP: usize = 64;

impl Schema {
    /// Reports where a value breaks OpenAPI's keywords. A part that is as it was in `old` may.
    pub(crate) fn validate(&self, at: &FieldPath<'_>, old: Option<&Value>) {
        let mut walk = Walk {
            root: at.to_string(),
            steps_left: MAX_STEPS,
            max_causes: MAX_CAUSES,
            ..Walk::default()
        };
        walk.visit(Place { value: at.value, schema: self, old: Old::of(old) });
        if walk.steps_left == 0 {
            let detail = format_args!(
                "rollcall's sandbox checks a value against its schema in at most {MAX_STEPS} steps"
            );
            return at.include([cause::forbidden(&walk.root, detail)]);
        }
        at.include(walk.causes);
    }
}

/// A value, with what is needed to check it.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub(super) value: &'a Value,
    pub(super) schema: &'a Schema,
    pub(super) old: Old<'a>,
}

#[derive(Default)]
pub(super) struct Walk {
    /// The field at which the walk began. Causes name it, and their messages do not.
    pub(super) root: String,
    /// From there to the current value.
    pub(super) path: String,
    pub(super) causes: Vec<StatusCause>,
    pub(super) max_causes: usize,
    pub(super) steps_left: usize,
    /// Also counts those beyond the limit.
    pub(super) failures: usize,
    /// How many checks were made. Of several alternatives that fail, the real server explains the
    /// one that got furthest by this count.
    pub(super) checks: usize,
}

impl Walk {
    fn visit(&mut self, place: Place) {
        let (causes, failures) = (self.causes.len(), self.failures);
        self.check(place);
        // The stored object was converted, so its `apiVersion` says nothing of a change.
        let is_type_meta = self.root.is_empty() && ["apiVersion", "kind"].contains(&&*self.path);
        if self.failures > failures
            && !is_type_meta
            && place.old.is_same_as(place.value, place.schema)
        {
            self.causes.truncate(causes);
            self.failures = failures;
        }
    }

    pub(super) fn check(&mut self, place: Place) {
        let Place { value, schema, .. } = place;
        let own_steps = 1 + schema.constraints.required.len() + schema.constraints.all_of.len();
        let size = value.as_str().map_or(0, |text| text.len() / BYTES_PER_STEP)
            + value.as_object().map_or(0, Map::len);
        self.steps_left = self.steps_left.saturating_sub(own_steps + size);
        if self.steps_left == 0 {
            return;
        }
        self.check_type(value, schema);
        if !value.is_null() {
            self.checks += 4;
            self.check_alternatives(value, &schema.constraints);
        }
        match value {
            Value::String(text) => self.check_string(text, &schema.constraints),
            Value::Number(_) => self.check_number(value, &schema.constraints),
            Value::Array(_) => self.check_list(place),
            _ => {}
        }
        self.check_enum(value, &schema.constraints);
        if value.is_object() {
            self.check_object(place);
        }
    }

    fn check_type(&mut self, value: &Value, schema: &Schema) {
        let wanted = if schema.is_int_or_string { "integer,string" } else { schema.r#type };
        let format = schema.constraints.format.as_ref().map(|(name, _)| name);
        if wanted.is_empty() && format.is_none() {
            return;
        }
        let (found, found_format) = match value {
            Value::Null => ("null", ""),
            Value::Bool(_) => ("boolean", ""),
            Value::Number(number) if number.is_i64() => ("integer", "int64"),
            Value::Number(_) => ("number", "float64"),
            Value::String(_) => ("string", ""),
            Value::Array(_) => ("array", ""),
            Value::Object(_) => ("object", ""),
        };
        let is_numeric = wanted.contains("integer") || wanted == "number";
        let fits = match value {
            Value::Null => schema.is_nullable || wanted.is_empty(),
            // A format spares these the check of their type, as on a real server.
            Value::String(_) | Value::Array(_) if format.is_some() && !is_numeric => true,
            _ => wanted.contains(found) || (wanted, found) == ("number", "integer"),
        };
        self.checks += 1 + usize::from(fits);
        match (value, format) {
            _ if fits => {}
            (Value::Bool(_) | Value::Number(_) | Value::Object(_), Some(format)) => {
                self.wrong_type(format, found_format)
            }
            _ => self.wrong_type(wanted, found),
        }
    }

    fn check_enum(
        &mut self,
        value: &Value,
        Constraints { allowed, allowed_set, .. }: &Constraints,
    ) {
        if allowed.is_empty() || !value.is_null() && allowed_set.contains(value) {
            return;
        }
        self.fail("FieldValueNotSupported", |_| {
            let quoted = |value: &Value| {
                Quoted(&value.as_str().map_or_else(|| value.to_string(), str::to_owned)).to_string()
            };
            let values: Vec<_> = allowed.iter().map(quoted).collect();
            format!("Unsupported value: {}: supported values: {}", shown(value), values.join(", "))
        });
    }

    fn check_list(&mut self, Place { value, schema, old }: Place) {
        self.checks += 2;
        if let Some(item_schema) = &schema.items {
            for (index, (value, old)) in
                value.items().iter().zip(old.items(value, schema)).enumerate()
            {
                let item = Place { value, schema: item_schema, old };
                self.within(format_args!("[{index}]"), |walk| walk.visit(item));
            }
        }
        self.check_count(value.items().len(), &schema.constraints.item_count, "items");
    }

    fn check_object(&mut self, Place { value, schema, old }: Place) {
        self.checks += 1;
        self.check_count(value.entries().count(), &schema.constraints.property_count, "properties");
        for (name, value) in value.entries() {
            let is_property = schema.properties.contains_key(name);
            if schema.is_closed && !is_property {
                self.fail("FieldValueInvalid", |path| {
                    format!(
                        "Invalid value: {}: {path}.{name} in body is a forbidden property",
                        Quoted(name)
                    )
                });
            } else if let Some(schema) = schema.field(name) {
                let field = Place { value, schema, old: old.field(name) };
                let dot = if is_property && self.path.is_empty() { "" } else { "." };
                self.within(format_args!("{dot}{name:.MAX_KEY_CHARS$}"), |walk| walk.visit(field));
            }
        }
        for name in schema.constraints.required.iter().filter(|name| value.get(name).is_none()) {
            self.within(format_args!(".{name}"), |walk| {
                walk.fail("FieldValueRequired", |_| "Required value".into())
            });
        }
    }

    fn check_count(&mut self, count: usize, range: &Option<RangeInclusive<i64>>, what: &str) {
        let Some((min, max)) = range.clone().map(RangeInclusive::into_inner) else { return };
        if (count as i64) < min {
            self.invalid(count, format_args!("should have at least {min} {what}"));
        }
        if count as i64 > max {
            let plural = if max == 1 { "" } else { "s" };
            self.fail("FieldValueTooMany", |_| {
                format!("Too many: {count}: must have at most {max} item{plural}")
            });
        }
    }

    fn within(&mut self, step: impl Display, check: impl FnOnce(&mut Self)) {
        let length = self.path.len();
        if write!(self.path, "{step}").is_ok() {
            check(self);
        }
        self.path.truncate(length);
    }

    pub(super) fn wrong_type(&mut self, wanted: &str, found: &str) {
        let found = Quoted(found);
        self.fail("FieldValueTypeInvalid", |path| {
            format!("Invalid value: {found}: {path} in body must be of type {wanted}: {found}")
        });
    }

    pub(super) fn invalid(&mut self, shown: impl Display, detail: impl Display) {
        self.fail("FieldValueInvalid", |path| {
            format!("Invalid value: {shown}: {path} in body {detail}")
        });
    }

    /// Reports the current value. The message is made from its path.
    pub(super) fn fail(&mut self, reason: &'static str, message: impl FnOnce(&str) -> String) {
        self.failures += 1;
        if self.causes.len() < self.max_causes {
            let field = cause::child(&self.root, self.path.strip_prefix('.').unwrap_or(&self.path));
            self.causes.push(cause::new(reason, &field, message(&self.path)));
        }
    }
}
