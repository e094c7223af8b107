//! Checks of lists, and of fields that may be absent.

use std::collections::HashSet;
use std::fmt::Display;

use serde_json::Value;

use super::format::Format;
use super::{FieldPath, Shown, is_semantically_equal};
use crate::Fields;

impl<'a> FieldPath<'a> {
    /// Whether it is there, even as an empty string, as a Go pointer can be.
    pub(crate) fn exists(&self) -> bool {
        !self.value.is_null()
    }

    /// The length of a list.
    pub(crate) fn count(&self) -> usize {
        self.value.items().len()
    }

    /// The items of a list of strings.
    pub(crate) fn texts(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.value.items().iter().map(Value::text)
    }

    pub(crate) fn lists(&self, text: &str) -> bool {
        self.texts().any(|item| item == text)
    }

    pub(crate) fn require_saying(&self, detail: impl Display) -> &Self {
        if !self.is_set() {
            self.missing(detail);
        }
        self
    }

    pub(crate) fn require_conforming(&self, format: Format) {
        self.require().conforms_if_set(format);
    }

    /// An empty string is checked too.
    pub(crate) fn conforms_if_present(&self, format: Format) {
        if self.exists() {
            self.conforms(format);
        }
    }

    pub(crate) fn one_of_if_present(&self, values: &[&str]) {
        if self.exists() {
            self.one_of(values);
        }
    }

    /// In a list, `*` must stand alone.
    pub(crate) fn wildcard_alone(&self, others: &str) {
        self.invalid_if(
            self.count() > 1 && self.lists("*"),
            format_args!("if '*' is present, must not specify other {others}"),
        );
    }

    /// Like [`Self::unique`], where empty strings count too.
    pub(crate) fn distinct(&self, seen: &mut HashSet<String>) {
        if !seen.insert(self.text().to_owned()) {
            self.duplicate();
        }
    }

    /// No two items of a list have the same value in a field.
    pub(crate) fn distinct_by(&self, field: &str) {
        let mut seen = HashSet::new();
        self.items().for_each(|item| item.get(field).distinct(&mut seen));
    }

    /// No two strings of a list are the same.
    pub(crate) fn distinct_items(&self) {
        let mut seen = HashSet::new();
        self.items().for_each(|item| item.distinct(&mut seen));
    }

    /// Whether this is an update, and it changes the value.
    pub(crate) fn differs_from(&self, old: Option<&Value>) -> bool {
        old.is_some_and(|old| !is_semantically_equal(old, self.value))
    }

    /// Shows an absent value as `null`, as for a Go pointer, list or map.
    pub(crate) fn invalid_or_null(&self, detail: impl Display) {
        self.invalid_showing(Shown(self.value), detail);
    }
}
