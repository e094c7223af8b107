//! A field of an object, with its path. Its methods record errors, like `field.ErrorList`.

use std::cell::RefCell;
use std::collections::HashSet;
use std::fmt;
use std::fmt::Display;
use std::ops::RangeInclusive;

use rollcall_objects::status::StatusCause;
use rollcall_objects::{Quantity, names};
use serde_json::Value;

use crate::Fields;

/// Bounds the size of the error for an object with many invalid fields.
const MAX_CAUSES: usize = 100;

#[derive(Clone, Copy)]
pub(crate) struct FieldPath<'a> {
    pub(crate) value: &'a Value,
    parent: Option<(&'a FieldPath<'a>, Segment<'a>)>,
    causes: &'a RefCell<Vec<StatusCause>>,
}

#[derive(Clone, Copy)]
enum Segment<'a> {
    Field(&'a str),
    Key(&'a str),
    Index(usize),
}

impl<'a> FieldPath<'a> {
    /// Runs a check from the root of a value, and returns what it reported.
    pub(crate) fn errors_of(value: &Value, check: impl FnOnce(&FieldPath<'_>)) -> Vec<StatusCause> {
        let causes = RefCell::default();
        check(&FieldPath { value, parent: None, causes: &causes });
        causes.into_inner()
    }

    pub(crate) fn get(&'a self, field: &'a str) -> Self {
        self.child(&self.value[field], Segment::Field(field))
    }

    /// The field, if it is there.
    pub(crate) fn find(&'a self, field: &'a str) -> Option<Self> {
        Some(self.get(field)).filter(Self::is_set)
    }

    pub(crate) fn items(&'a self) -> impl Iterator<Item = Self> {
        self.value
            .items()
            .iter()
            .enumerate()
            .map(|(index, item)| self.child(item, Segment::Index(index)))
    }

    pub(crate) fn key(&'a self, key: &'a str) -> Self {
        self.child(&self.value[key], Segment::Key(key))
    }

    pub(crate) fn entries(&'a self) -> impl Iterator<Item = (&'a str, Self)> {
        self.value.entries().map(|(key, value)| (&**key, self.child(value, Segment::Key(key))))
    }

    /// The same path with another value, for one that has no path of its own, such as a map key.
    pub(crate) fn with_value(&self, value: &'a Value) -> Self {
        Self { value, ..*self }
    }

    pub(crate) fn text(&self) -> &'a str {
        self.value.text()
    }

    pub(crate) fn is_set(&self) -> bool {
        !self.value.is_null() && self.value != ""
    }

    pub(crate) fn invalid(&self, detail: impl Display) {
        self.invalid_as("FieldValueInvalid", detail);
    }

    pub(crate) fn invalid_as(&self, reason: &'static str, detail: impl Display) {
        self.report(reason, format_args!("Invalid value: {}: {detail}", self.shown()));
    }

    pub(crate) fn invalid_if(&self, is_invalid: bool, detail: impl Display) {
        if is_invalid {
            self.invalid(detail);
        }
    }

    pub(crate) fn forbid_if(&self, is_forbidden: bool, detail: &str) {
        if is_forbidden {
            self.report("FieldValueForbidden", format_args!("Forbidden: {detail}"));
        }
    }

    pub(crate) fn missing(&self, detail: &str) {
        let colon = if detail.is_empty() { "" } else { ": " };
        self.report("FieldValueRequired", format_args!("Required value{colon}{detail}"));
    }

    pub(crate) fn not_found(&self) {
        self.report("FieldValueNotFound", format_args!("Not found: {}", self.shown()));
    }

    pub(crate) fn duplicate(&self) {
        self.report("FieldValueDuplicate", format_args!("Duplicate value: {}", self.shown()));
    }

    pub(crate) fn at_most_bytes(&self, size: usize, max: usize) {
        if size > max {
            self.report(
                "FieldValueTooLong",
                format_args!("Too long: may not be more than {max} bytes"),
            );
        }
    }

    pub(crate) fn require(&self) -> &Self {
        if !self.is_set() {
            self.missing("");
        }
        self
    }

    pub(crate) fn one_of(&self, values: &[&str]) {
        if !values.contains(&self.text()) {
            self.unsupported(values.iter().map(|value| format!("{value:?}")));
        }
    }

    pub(crate) fn unsupported(&self, values: impl Iterator<Item = impl ToString>) {
        let list = values.map(|value| value.to_string()).collect::<Vec<_>>().join(", ");
        let message = format!("Unsupported value: {}: supported values: {list}", self.shown());
        self.report("FieldValueNotSupported", message);
    }

    /// For a number or a quantity.
    pub(crate) fn not_negative(&self) {
        let is_negative =
            self.value.int() < 0 || self.text().parse().is_ok_and(Quantity::is_negative);
        self.invalid_if(is_negative, "must be greater than or equal to 0");
    }

    pub(crate) fn within(&self, range: RangeInclusive<i64>) {
        let is_outside = self.value.is_number() && !range.contains(&self.value.int());
        self.invalid_if(
            is_outside,
            format_args!("must be between {} and {}, inclusive", range.start(), range.end()),
        );
    }

    /// A port's number or name.
    pub(crate) fn port(&self) {
        self.within(1..=65_535);
        let name = self.text();
        let is_name = name.len() <= 15
            && names::is_dns_label(name)
            && !name.contains("--")
            && name.contains(char::is_alphabetic);
        let rule = "must be at most 15 lower case letters, digits and single hyphens, with at least one letter";
        self.invalid_if(self.value.is_string() && !is_name, rule);
    }

    pub(crate) fn dns_label(&self) -> &Self {
        let rule = "a lowercase RFC 1123 label must consist of at most 63 lower case alphanumeric characters or '-', and must start and end with an alphanumeric character";
        self.invalid_if(self.is_set() && !names::is_dns_label(self.text()), rule);
        self
    }

    pub(crate) fn dns_subdomain(&self) {
        let rule = "a lowercase RFC 1123 subdomain must consist of at most 253 lower case alphanumeric characters, '-' or '.', and must start and end with an alphanumeric character";
        self.invalid_if(self.is_set() && !names::is_dns_subdomain(self.text()), rule);
    }

    pub(crate) fn unique(&self, seen: &mut HashSet<String>) {
        if self.is_set() && !seen.insert(self.text().to_owned()) {
            self.duplicate();
        }
    }

    /// On an update, the value must be as it was.
    pub(crate) fn immutable(&self, old: Option<&Value>) {
        self.invalid_if(old.is_some_and(|old| old != self.value), "field is immutable");
    }

    fn child(&'a self, value: &'a Value, step: Segment<'a>) -> Self {
        Self { value, parent: Some((self, step)), causes: self.causes }
    }

    fn shown(&self) -> String {
        format!("{:.300}", self.value.to_string())
    }

    fn report(&self, reason: &'static str, message: impl Display) {
        let mut causes = self.causes.borrow_mut();
        if causes.len() < MAX_CAUSES {
            causes.push(StatusCause {
                reason: reason.into(),
                message: message.to_string(),
                field: self.to_string(),
            });
        }
    }
}

impl Display for FieldPath<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.parent {
            None => Ok(()),
            Some((Self { parent: None, .. }, Segment::Field(name))) => write!(f, "{name}"),
            Some((parent, Segment::Field(name))) => write!(f, "{parent}.{name}"),
            Some((parent, Segment::Key(key))) => write!(f, "{parent}[{key}]"),
            Some((parent, Segment::Index(index))) => write!(f, "{parent}[{index}]"),
        }
    }
}
