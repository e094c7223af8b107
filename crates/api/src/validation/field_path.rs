//! A field of an object, with its path. Its methods record errors, like `field.ErrorList`.

use std::cell::{Cell, RefCell};
use std::fmt::{self, Display};

use rollcall_objects::status::StatusCause;
use serde_json::Value;

use super::go::Shown;
use crate::Fields;

/// Bounds the size of the error for an object with many invalid fields.
const MAX_CAUSES: usize = 100;

#[derive(Clone, Copy)]
pub(crate) struct FieldPath<'a> {
    pub(crate) value: &'a Value,
    parent: Option<(&'a FieldPath<'a>, Segment<'a>)>,
    report: &'a Report,
}

#[derive(Clone, Copy)]
enum Segment<'a> {
    Field(&'a str),
    Key(&'a str),
    Index(usize),
}

#[derive(Default)]
struct Report {
    causes: RefCell<Vec<StatusCause>>,
    /// With those that are repeated or beyond the limit.
    count: Cell<usize>,
}

/// Walking.
impl<'a> FieldPath<'a> {
    /// Runs a check from the root of a value, and returns what it reported.
    pub(crate) fn errors_of(value: &Value, check: impl FnOnce(&FieldPath<'_>)) -> Vec<StatusCause> {
        let report = Report::default();
        check(&FieldPath { value, parent: None, report: &report });
        report.causes.into_inner()
    }

    /// Runs a check that calls [`Self::warn`], and returns its warnings.
    pub(crate) fn warnings_of(value: &Value, check: impl FnOnce(&FieldPath<'_>)) -> Vec<String> {
        let line = |StatusCause { field, message, .. }| {
            if field.is_empty() { message } else { format!("{field}: {message}") }
        };
        Self::errors_of(value, check).into_iter().map(line).collect()
    }

    pub(crate) fn root(&self) -> &FieldPath<'a> {
        self.parent.map_or(self, |(parent, _)| parent.root())
    }

    pub(crate) fn get(&'a self, field: &'a str) -> Self {
        self.child(&self.value[field], Segment::Field(field))
    }

    /// The field, if it is there and is not an empty string.
    pub(crate) fn find(&'a self, field: &'a str) -> Option<Self> {
        Some(self.get(field)).filter(Self::is_set)
    }

    /// The field, even if it is an empty string, as a Go pointer can be.
    pub(crate) fn present(&'a self, field: &'a str) -> Option<Self> {
        Some(self.get(field)).filter(|child| !child.value.is_null())
    }

    pub(crate) fn index(&'a self, index: usize) -> Self {
        self.child(&self.value[index], Segment::Index(index))
    }

    pub(crate) fn items(&'a self) -> impl Iterator<Item = Self> {
        (0..self.value.items().len()).map(|index| self.index(index))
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

    pub(crate) fn int(&self) -> i64 {
        self.value.int()
    }

    pub(crate) fn is_set(&self) -> bool {
        !self.value.is_null() && self.value != ""
    }

    fn child(&'a self, value: &'a Value, step: Segment<'a>) -> Self {
        Self { value, parent: Some((self, step)), report: self.report }
    }
}

/// Reporting. An absent value is shown as `""`.
impl FieldPath<'_> {
    pub(crate) fn invalid(&self, detail: impl Display) {
        self.invalid_as("FieldValueInvalid", detail);
    }

    pub(crate) fn invalid_as(&self, reason: &'static str, detail: impl Display) {
        self.report(reason, format_args!("Invalid value: {}", self.shown()), detail);
    }

    pub(crate) fn invalid_if(&self, is_invalid: bool, detail: impl Display) {
        if is_invalid {
            self.invalid(detail);
        }
    }

    /// Shows another value than the field's: `0`, `"null"`, a [`Quoted`] or a [`Shown`].
    pub(crate) fn invalid_showing(&self, shown: impl Display, detail: impl Display) {
        self.report("FieldValueInvalid", format_args!("Invalid value: {shown}"), detail);
    }

    /// Shows no value.
    pub(crate) fn invalid_omitted(&self, detail: impl Display) {
        self.report("FieldValueInvalid", "Invalid value", detail);
    }

    pub(crate) fn forbidden(&self, detail: impl Display) {
        self.report("FieldValueForbidden", "Forbidden", detail);
    }

    pub(crate) fn forbid_if(&self, is_forbidden: bool, detail: impl Display) {
        if is_forbidden {
            self.forbidden(detail);
        }
    }

    pub(crate) fn missing(&self, detail: impl Display) {
        self.report("FieldValueRequired", "Required value", detail);
    }

    pub(crate) fn not_found(&self) {
        self.report("FieldValueNotFound", "Not found", self.shown());
    }

    pub(crate) fn duplicate(&self) {
        self.report("FieldValueDuplicate", "Duplicate value", self.shown());
    }

    /// Shows another value than the field's.
    pub(crate) fn duplicate_showing(&self, shown: impl Display) {
        self.report("FieldValueDuplicate", "Duplicate value", shown);
    }

    pub(crate) fn unsupported(&self, values: impl Iterator<Item = impl ToString>) {
        let list = values.map(|value| value.to_string()).collect::<Vec<_>>().join(", ");
        let lead = format_args!("Unsupported value: {}", self.shown());
        self.report("FieldValueNotSupported", lead, format_args!("supported values: {list}"));
    }

    /// For [`Self::warnings_of`]. At the root, the warning names no field.
    pub(crate) fn warn(&self, text: impl Display) {
        self.report("", text, "");
    }

    /// Reports `lead: detail`, or the lead alone. The same cause counts once.
    pub(crate) fn report(&self, reason: &'static str, lead: impl Display, detail: impl Display) {
        self.report.count.update(|count| count + 1);
        let mut causes = self.report.causes.borrow_mut();
        // Repeats cost time too, so they are bounded as well.
        if causes.len() >= MAX_CAUSES || self.report.count.get() > 10 * MAX_CAUSES {
            return;
        }
        let detail = detail.to_string();
        let message = format!("{lead}{}{detail}", if detail.is_empty() { "" } else { ": " });
        let field = self.to_string();
        if !causes.iter().any(|cause| cause.field == field && cause.message == message) {
            causes.push(StatusCause { reason: reason.into(), message, field });
        }
    }

    /// Reports causes that name their fields themselves.
    pub(crate) fn include(&self, more: impl IntoIterator<Item = StatusCause>) {
        let mut causes = self.report.causes.borrow_mut();
        for cause in more {
            self.report.count.update(|count| count + 1);
            if causes.len() < MAX_CAUSES && !causes.contains(&cause) {
                causes.push(cause);
            }
        }
    }

    /// Whether such a cause has been reported, for any field.
    pub(crate) fn has_cause(&self, is_such: impl Fn(&StatusCause) -> bool) -> bool {
        self.report.causes.borrow().iter().any(is_such)
    }

    /// Runs a check, and says whether it reported nothing.
    pub(crate) fn passes(&self, check: impl FnOnce()) -> bool {
        let before = self.report.count.get();
        check();
        self.report.count.get() == before
    }

    /// Runs a check, and reports only the errors that the old value lacks. Returns the others.
    pub(crate) fn ratcheting(
        &self,
        old: Option<&Value>,
        check: impl Fn(&FieldPath<'_>),
    ) -> Vec<StatusCause> {
        let start = self.report.causes.borrow().len();
        let is_valid = self.passes(|| check(self));
        let Some(old) = old.filter(|_| !is_valid) else { return Vec::new() };
        let known = Self::errors_of(old, check);
        self.report.causes.borrow_mut().extract_if(start.., |cause| known.contains(cause)).collect()
    }

    /// Whether further errors would be dropped, so that a costly search for them can end.
    pub(crate) fn is_report_full(&self) -> bool {
        self.report.count.get() > 10 * MAX_CAUSES || self.report.causes.borrow().len() >= MAX_CAUSES
    }

    fn shown(&self) -> impl Display {
        fmt::from_fn(|f| match self.value {
            Value::Null => f.write_str("\"\""),
            value => Shown(value).fmt(f),
        })
    }
}

impl Display for FieldPath<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.parent {
            None => Ok(()),
            Some((Self { parent: None, .. }, Segment::Field(name))) => write!(f, "{name}"),
            Some((parent, Segment::Field(name))) => write!(f, "{parent}.{name}"),
            Some((parent, Segment::Key(key))) => write!(f, "{parent}[{key:.1000}]"),
            Some((parent, Segment::Index(index))) => write!(f, "{parent}[{index}]"),
        }
    }
}
