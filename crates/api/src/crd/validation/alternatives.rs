//! `anyOf`, `oneOf`, `allOf` and `not`.

use std::cmp::Reverse;
use std::fmt::Display;

use serde_json::Value;

use super::Constraints;
use super::walk::{Place, Walk};
use crate::crd::cause::{self, MAX_CAUSES};
use crate::crd::correlation::Old;
use crate::crd::structural::Schema;
use crate::validation::Quoted;

impl Walk {
    pub(super) fn check_alternatives(&mut self, value: &Value, constraints: &Constraints) {
        if !constraints.any_of.is_empty() {
            let (passed, outcome) = self.try_each(&constraints.any_of, value);
            if passed == 0 {
                self.fail_whole("must validate at least one schema (anyOf)");
            }
            outcome.into_iter().for_each(|outcome| self.absorb(outcome));
        }
        if !constraints.one_of.is_empty() {
            let (passed, outcome) = self.try_each(&constraints.one_of, value);
            let demand = "must validate one and only one schema (oneOf)";
            match passed {
                0 => self.fail_whole(format_args!("{demand}. Found none valid")),
                1 => {}
                _ => self.fail_whole(format_args!("{demand}. Found {passed} valid alternatives")),
            }
            outcome.into_iter().filter(|_| passed <= 1).for_each(|outcome| self.absorb(outcome));
        }
        let mut failed = 0;
        for schema in &constraints.all_of {
            let outcome = self.attempt(schema, value);
            failed += usize::from(outcome.failures > 0);
            self.absorb(outcome);
        }
        if failed > 0 {
            let none = if failed == constraints.all_of.len() { ". None validated" } else { "" };
            self.fail_whole(format_args!("must validate all the schemas (allOf){none}"));
        }
        if constraints.not.as_ref().is_some_and(|schema| self.attempt(schema, value).failures == 0)
        {
            self.fail_whole("must not validate the schema (not)");
        }
    }

    /// How many pass, and the first that does, or else the one that got furthest.
    fn try_each(&self, schemas: &[Schema], value: &Value) -> (usize, Option<Self>) {
        let mut passed = 0;
        let outcomes = schemas.iter().map(|schema| self.attempt(schema, value));
        let outcomes = outcomes.inspect(|outcome| passed += usize::from(outcome.failures == 0));
        let best = outcomes
            .min_by_key(|outcome| (outcome.failures > 0).then_some(Reverse(outcome.checks)));
        (passed, best)
    }

    /// Nothing is ratcheted within an alternative.
    fn attempt(&self, schema: &Schema, value: &Value) -> Self {
        let mut walk = Self { root: self.root.clone(), path: self.path.clone(), ..Self::default() };
        walk.check(Place { value, schema, old: Old::Absent });
        walk
    }

    fn absorb(&mut self, other: Self) {
        let room = MAX_CAUSES.saturating_sub(self.causes.len());
        self.causes.extend(other.causes.into_iter().take(room));
        self.failures += other.failures;
        self.checks += other.checks;
    }

    /// The real server names the field only in the message.
    fn fail_whole(&mut self, detail: impl Display) {
        self.failures += 1;
        if self.causes.len() < MAX_CAUSES {
            let detail = format!("{} {detail}", Quoted(&self.path));
            self.causes.push(cause::invalid(&self.root, Quoted(""), detail));
        }
    }
}
