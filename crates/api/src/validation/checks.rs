//! The checks of a single field that most kinds need.

use std::collections::HashSet;
use std::fmt::Display;
use std::ops::RangeInclusive;

use rollcall_objects::Quantity;
use serde_json::Value;

use super::format::{self, Format};
use super::{FieldPath, Quoted, Shown, is_semantically_equal};
use crate::Fields;

impl FieldPath<'_> {
    pub(crate) fn require(&self) -> &Self {
        if !self.is_set() {
            self.missing("");
        }
        self
    }

    /// An absent field counts as an empty string.
    pub(crate) fn conforms(&self, format: Format) {
        self.text_conforms(self.text(), format);
    }

    pub(crate) fn conforms_if_set(&self, format: Format) {
        if self.is_set() {
            self.conforms(format);
        }
    }

    /// For a text that has no path of its own, such as a map key.
    pub(crate) fn text_conforms(&self, text: &str, format: Format) {
        format(text).iter().for_each(|fault| self.invalid_showing(Quoted(text), fault));
    }

    pub(crate) fn dns_label(&self) -> &Self {
        self.conforms_if_set(format::dns_label);
        self
    }

    pub(crate) fn dns_subdomain(&self) {
        self.conforms_if_set(format::dns_subdomain);
    }

    /// The values are listed in this order.
    pub(crate) fn one_of(&self, values: &[&str]) {
        if !values.contains(&self.text()) {
            self.unsupported(values.iter().map(|value| Quoted(value)));
        }
    }

    /// Forbids each of these fields that is there.
    pub(crate) fn forbid_fields(&self, fields: &[&str], detail: impl Display) {
        fields
            .iter()
            .filter_map(|field| self.present(field))
            .for_each(|field| field.forbidden(&detail));
    }

    /// An absent or empty field is reported as required.
    pub(crate) fn require_one_of(&self, values: &[&str]) {
        if self.require().is_set() {
            self.one_of(values);
        }
    }

    pub(crate) fn at_most_bytes(&self, size: usize, max: usize) {
        if size > max {
            let detail = format_args!("may not be more than {max} byte{}", plural(max));
            self.report("FieldValueTooLong", "Too long", detail);
        }
    }

    /// For a list or a map.
    pub(crate) fn at_most_items(&self, max: usize) {
        let count = self.value.as_object().map_or(self.value.items().len(), |map| map.len());
        if count > max {
            let detail = format_args!("must have at most {max} item{}", plural(max));
            self.report("FieldValueTooMany", format_args!("Too many: {count}"), detail);
        }
    }

    /// For a number or a quantity.
    pub(crate) fn not_negative(&self) {
        let is_negative = self.int() < 0
            || self.text().starts_with('-') && self.text().parse().is_ok_and(Quantity::is_negative);
        self.invalid_if(is_negative, "must be greater than or equal to 0");
    }

    /// An absent number counts as 0.
    pub(crate) fn positive(&self) {
        if self.int() <= 0 {
            self.invalid_showing(self.int(), "must be greater than zero");
        }
    }

    /// An absent number passes.
    pub(crate) fn within(&self, range: RangeInclusive<i64>) {
        let is_outside = self.value.is_number() && !range.contains(&self.int());
        self.invalid_if(
            is_outside,
            format_args!("must be between {} and {}, inclusive", range.start(), range.end()),
        );
    }

    /// A port's number or name.
    pub(crate) fn port(&self) {
        self.within(1..=65_535);
        if self.value.is_string() {
            self.conforms(format::port_name);
        }
    }

    pub(crate) fn unique(&self, seen: &mut HashSet<String>) {
        if self.is_set() {
            self.distinct(seen);
        }
    }

    /// Like [`Self::immutable`], but a removed string is shown as `null` too.
    pub(crate) fn immutable_pointer(&self, old: &Value) {
        if !is_semantically_equal(old, self.value) {
            self.invalid_showing(Shown(self.value), "field is immutable");
        }
    }

    /// On an update, the value must be as it was. A removed string is shown as `""`, and any other
    /// removed value as `null`.
    pub(crate) fn immutable(&self, old: Option<&Value>) {
        match old.filter(|old| !is_semantically_equal(old, self.value)) {
            Some(Value::String(_)) => self.invalid("field is immutable"),
            Some(_) => self.invalid_showing(Shown(self.value), "field is immutable"),
            None => {}
        }
    }
}

fn plural(count: usize) -> &'static str {
    if count == 1 { "" } else { "s" }
}
