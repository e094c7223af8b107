//! The differences from stock that rollcall has on purpose.
//!
//! Each names stock's fault, rollcall's exact remedy, and the fields that the remedy may touch. So
//! another wrong answer in the same situation is still reported, and so is anything else that differs.

mod cron_job;
mod daemon_set;
mod deployment;
mod rollout;
mod scope;
mod stateful_set;
#[cfg(test)]
mod tests;

use super::diff::{Difference, differences};
use super::state::State;
use super::story::Step;

const ALL: [&[Documented]; 4] = [
    deployment::DOCUMENTED,
    daemon_set::DOCUMENTED,
    stateful_set::DOCUMENTED,
    cron_job::DOCUMENTED,
];

/// The last state on which the sides agreed, and where one step took each of them.
pub(super) struct Fork<'a> {
    pub(super) before: &'a State,
    pub(super) step: &'a Step,
    pub(super) stock: &'a State,
    pub(super) subject: &'a State,
}

struct Documented {
    name: &'static str,
    /// Whether stock shows the fault, and the subject exactly the remedy.
    applies: fn(&Fork) -> bool,
    /// What may then differ.
    scope: fn(&Difference) -> bool,
}

impl Fork<'_> {
    /// The name of a documented difference, if such differences explain all that differs.
    pub(super) fn documented_as(&self) -> Option<&'static str> {
        let applying: Vec<_> = ALL.into_iter().flatten().filter(|it| (it.applies)(self)).collect();
        let explain = |difference| applying.iter().find(|known| (known.scope)(difference));
        let found = differences(self.stock, self.subject);
        let explanations: Vec<_> = found.iter().map(explain).collect::<Option<_>>()?;
        explanations.first().map(|documented| documented.name)
    }
}
