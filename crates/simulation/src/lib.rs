//! The shipping engine and workload controllers, under random users and faults, from one seed.
//!
//! ```text
//!  users, kubelets ──> in-memory API ──> watches that lag, break and expire ──> engine
//!                           ^                                                     │
//!                           └── requests that fail, vanish or land late <─────────┘
//! ```
//!
//! - `story` is what happens to the cluster, and `faults` and `webhook` what goes wrong on the way.
//! - `run` is the clock, and `manager` the process under test.
//! - `check` judges each write, and the end. It shares no code with the controllers.

mod check;
mod faults;
mod journal;
mod manager;
mod run;
mod story;
mod webhook;

pub use check::{Rule, Violation};
pub use journal::{Journal, Tally};

/// Which controllers a story is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ControllerSet {
    /// Those that run by default.
    Default,
    /// Those that are turned on by name.
    OptIn,
    /// The controller `rollout`, with those that obey it.
    Guarded,
}

impl ControllerSet {
    /// What selects it on the command line, before `--seed`.
    pub fn flag(self) -> &'static str {
        match self {
            Self::Default => "",
            Self::OptIn => "--opt-in ",
            Self::Guarded => "--guarded ",
        }
    }
}

/// Plays one seed, and tells the journal what happens.
pub fn simulate(
    controllers: ControllerSet,
    seed: u64,
    journal: &mut Journal,
) -> Result<(), Violation> {
    run::Simulation::new(controllers, seed, journal)?.play()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_seeds_break_no_rule_and_meet_every_fault() {
        let mut journal = Journal::default();
        for (controllers, seeds) in [
            (ControllerSet::Default, 0..120),
            (ControllerSet::OptIn, 0..60),
            (ControllerSet::Guarded, 0..20),
        ] {
            let flag = controllers.flag();
            for seed in seeds {
                if let Err(violation) = simulate(controllers, seed, &mut journal) {
                    panic!("{violation}\nreplay it: cargo xtask simulate {flag}--seed {seed}");
                }
            }
        }
        let unmet: Vec<_> =
            journal::EXPECTED.iter().filter(|it| !journal.tally.contains_key(*it)).collect();
        assert!(unmet.is_empty(), "never met: {unmet:?}");
    }

    /// A change to the stories gives these seeds other meanings, and the faults must be found again.
    #[test]
    fn the_guarded_seeds_that_once_found_a_fault_break_no_rule() {
        for (seed, fault) in [
            (71, "a rollback gives pods to a template that has no record"),
            (153, "scaling grows the set of an aborted release"),
            (626, "a StatefulSet that waits for a record never adopts its revision"),
            (770, "a step is ignored once the other revisions are gone"),
        ] {
            if let Err(violation) = simulate(ControllerSet::Guarded, seed, &mut Journal::default())
            {
                panic!("seed {seed}, in which once {fault}: {violation}");
            }
        }
    }

    #[test]
    fn a_seed_replays_exactly() {
        for seed in 0..13 {
            let [first, second] = [(); 2].map(|()| {
                let mut journal = Journal::with_lines();
                let controllers = match seed {
                    ..7 => ControllerSet::Default,
                    7..10 => ControllerSet::OptIn,
                    _ => ControllerSet::Guarded,
                };
                simulate(controllers, seed, &mut journal).unwrap();
                journal.lines.unwrap()
            });
            assert!(first.len() > 10 && first == second, "seed {seed}");
        }
    }
}
