//! The keywords for strings and numbers.

use std::cmp::Ordering;
use std::fmt::{self, Display};

use rollcall_cel::go::format_float;
use serde_json::Value;

use super::constraints::{Bound, Constraints};
use super::walk::Walk;
use crate::validation::{Quoted, Shown};

/// How far a float may be from a multiple, relative to its size.
const TOLERANCE: f64 = 2e-9;

impl Walk {
    pub(super) fn check_string(&mut self, text: &str, constraints: &Constraints) {
        self.checks += 1;
        self.check_length_and_pattern(text, constraints);
        if let Some((name, conforms)) = &constraints.format {
            self.checks += 1;
            if !conforms(text) {
                self.wrong_type(name, text);
            }
        }
    }

    /// Only the first that fails is reported.
    fn check_length_and_pattern(&mut self, text: &str, constraints: &Constraints) {
        if let Some(range) = &constraints.length {
            let (length, min, max) = (text.chars().count() as i64, *range.start(), *range.end());
            if length > max {
                let plural = if max == 1 { "" } else { "s" };
                return self.fail("FieldValueTooLong", |_| {
                    format!("Too long: may not be more than {max} byte{plural}")
                });
            }
            if length < min {
                return self
                    .invalid(Quoted(text), format_args!("should be at least {min} chars long"));
            }
        }
        let Some(pattern) = &constraints.pattern else { return };
        let source = &pattern.source;
        match pattern.regex() {
            Ok(regex) if regex.is_match(text) => {}
            Ok(_) => self.invalid(Quoted(text), format_args!("should match '{source}'")),
            Err(error) => self.invalid(
                Quoted(text),
                format_args!("should match '{source}, but pattern is invalid: {error}'"),
            ),
        }
    }

    pub(super) fn check_number(&mut self, number: &Value, constraints: &Constraints) {
        self.checks += 2;
        if let Some(factor) = constraints.multiple_of {
            self.check_multiple(number, factor);
        }
        for (bound, outside, side) in [
            (constraints.minimum, Ordering::Less, "greater"),
            (constraints.maximum, Ordering::Greater, "less"),
        ] {
            let Some(Bound { limit, is_exclusive }) = bound else { continue };
            let order = match number.as_i64() {
                Some(integer) => Some(integer.cmp(&(limit as i64))),
                None => number.as_f64().and_then(|float| float.partial_cmp(&limit)),
            };
            if order == Some(outside) || is_exclusive && order == Some(Ordering::Equal) {
                let (or_equal, limit) =
                    (if is_exclusive { "" } else { " or equal to" }, beside(number, limit));
                self.invalid(
                    shown(number),
                    format_args!("should be {side} than{or_equal} {limit}"),
                );
            }
        }
    }

    fn check_multiple(&mut self, number: &Value, factor: f64) {
        let is_multiple = match (number.as_i64(), number.as_f64()) {
            (Some(integer), _) if factor >= 1. => integer % factor as i64 == 0,
            (None, Some(float)) if factor > 0. => {
                let times = if factor < 1. { 1. / factor * float } else { float / factor };
                times.fract().abs() <= times.abs() * TOLERANCE
            }
            _ => {
                let factor = beside(number, factor);
                return self.fail("FieldValueInvalid", |path| {
                    format!("Invalid value: {factor}: factor MultipleOf declared for {path} must be positive: {factor}")
                });
            }
        };
        if !is_multiple {
            self.invalid(
                shown(number),
                format_args!("should be a multiple of {}", beside(number, factor)),
            );
        }
    }
}

/// A value as an error shows it. Go writes a large float with an exponent.
pub(super) fn shown(value: &Value) -> impl Display {
    fmt::from_fn(move |f| match value.as_f64().filter(|_| !value.is_i64()) {
        Some(float) => f.write_str(&format_float(float)),
        None => Shown(value).fmt(f),
    })
}

/// Beside an integer, the real server cuts off a limit's fraction.
fn beside(number: &Value, limit: f64) -> String {
    if number.is_i64() { (limit as i64).to_string() } else { format_float(limit) }
}
