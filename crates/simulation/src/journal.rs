//! What happened in a run: always as counts, and for a replay line by line.

use std::collections::BTreeMap;
use std::fmt::Arguments;

use rollcall_objects::Time;

/// How often each thing happened.
pub type Tally = BTreeMap<&'static str, u64>;

/// A set of seeds that lacks one of these proves less than it claims.
#[cfg(test)]
pub(crate) const EXPECTED: [&str; 34] = [
    "fault: 429",
    "fault: 500, applied",
    "fault: 500, not applied",
    "fault: conflict",
    "fault: crash",
    "fault: freeze",
    "fault: lasting refusal",
    "fault: quota refusal",
    "fault: restore",
    "fault: timeout, applied",
    "fault: timeout, applied late",
    "fault: timeout, not applied",
    "fault: watch broken",
    "fault: watch expired",
    "judged: abort at rest",
    "judged: adoption",
    "judged: against the truth",
    "judged: claim collected",
    "judged: daemon pod created",
    "judged: daemon pod deleted",
    "judged: finalizer removed",
    "judged: member created",
    "judged: member deleted",
    "judged: pod deleted",
    "judged: progress under a refusal",
    "judged: release recorded",
    "judged: revision pruned",
    "judged: run started",
    "judged: stable revision named",
    "judged: step at rest",
    "judged: task pod created",
    "judged: set grown",
    "judged: set shrunk",
    "judged: work begun",
];

/// The record of one run or of many.
#[derive(Default)]
pub struct Journal {
    /// The faults that struck, and the writes that were judged.
    pub tally: Tally,
    /// Every step, if that was asked for.
    pub lines: Option<Vec<String>>,
}

impl Journal {
    /// One that also keeps every step.
    pub fn with_lines() -> Self {
        Self { lines: Some(Vec::new()), ..Self::default() }
    }

    pub(crate) fn count(&mut self, what: &'static str) {
        *self.tally.entry(what).or_default() += 1;
    }

    pub(crate) fn note(&mut self, now: Time, line: Arguments<'_>) {
        if let Some(lines) = &mut self.lines {
            let ms = now.unix_ms() % 86_400_000;
            lines.push(format!("{:5}.{:03} {line}", ms / 1000, ms % 1000));
        }
    }
}
