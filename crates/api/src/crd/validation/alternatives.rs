//! `anyOf`, `oneOf`, `allOf` and `not`.

use std::cmp::Reverse;
use std::fmt::Display;

use serde_json::Value;

use super::Constraints;
use super::walk::{Place, Walk};
use crate::crd::cause;
use crate::crd::correlation::Old;
use crate::crd::structural::Schema;
use crate::validation::Quoted;

/// How a value fared with one alternative.
struct Attempt<'a> {
    schema: &'a Schema,
    passes: bool,
    checks: usize,
}

impl Walk {
    pub(super) fn check_alternatives(&mut self, value: &Value, constraints: &Constraints) {
        if let (passed, Some(best)) = self.try_each(&constraints.any_of, value) {
            if passed == 0 {
                self.fail_whole("must validate at least one schema (anyOf)");
            }
            self.adopt(&best, value);
        }
        if let (passed, Some(best)) = self.try_each(&constraints.one_of, value) {
            let demand = "must validate one and only one schema (oneOf)";
            match passed {
                0 => self.fail_whole(format_args!("{demand}. Found none valid")),
                1 => {}
                _ => self.fail_whole(format_args!("{demand}. Found {passed} valid alternatives")),
            }
            self.adopt(&best, value);
        }
        let mut failed = 0;
        for schema in &constraints.all_of {
            let before = self.failures;
            self.check_alternative(schema, value);
            failed += usize::from(self.failures > before);
        }
        if failed > 0 {
            let none = if failed == constraints.all_of.len() { ". None validated" } else { "" };
            self.fail_whole(format_args!("must validate all the schemas (allOf){none}"));
        }
        if constraints.not.as_ref().is_some_and(|schema| self.attempt(schema, value).passes) {
            self.fail_whole("must not validate the schema (not)");
        }
    }

    /// Nothing is ratcheted within an alternative.
    fn check_alternative(&mut self, schema: &Schema, value: &Value) {
        self.check(Place { value, schema, old: Old::Absent });
    }

    /// How many pass, and the first that does, or else the one that got furthest.
    fn try_each<'a>(
        &mut self,
        schemas: &'a [Schema],
        value: &Value,
    ) -> (usize, Option<Attempt<'a>>) {
        let (mut passed, affordable) = (0, self.steps_left);
        let attempts = schemas.iter().take(affordable).map(|schema| self.attempt(schema, value));
        let attempts = attempts.inspect(|attempt| passed += usize::from(attempt.passes));
        let best =
            attempts.min_by_key(|attempt| (!attempt.passes).then_some(Reverse(attempt.checks)));
        (passed, best)
    }

    /// Words no causes, since most alternatives are meant to fail.
    fn attempt<'a>(&mut self, schema: &'a Schema, value: &Value) -> Attempt<'a> {
        let mut quiet = Self { steps_left: self.steps_left, max_causes: 0, ..Self::default() };
        quiet.check_alternative(schema, value);
        self.steps_left = quiet.steps_left;
        Attempt { schema, passes: quiet.failures == 0, checks: quiet.checks }
    }

    /// Reports why the chosen alternative fails, if it does.
    fn adopt(&mut self, attempt: &Attempt, value: &Value) {
        if attempt.passes || self.causes.len() >= self.max_causes {
            self.checks += attempt.checks;
        } else {
            self.check_alternative(attempt.schema, value);
        }
    }

    /// The real server names the field only in the message.
    fn fail_whole(&mut self, detail: impl Display) {
        self.failures += 1;
        if self.causes.len() < self.max_causes {
            let detail = format!("{} {detail}", Quoted(&self.path));
            self.causes.push(cause::invalid(&self.root, Quoted(""), detail));
        }
    }
}
