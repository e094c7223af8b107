//! Builds and runs the deterministic simulation, as it is or with a guard of the product broken.

use std::fs;
use std::path::Path;
use std::process::{ExitCode, Stdio};

use anyhow::{Context, Result, ensure};
use tokio::process::Command;

#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub(crate) struct Options {
    /// Break each of some guards in a copy of the source, and see that the simulation notices
    #[arg(long)]
    mutants: bool,
    /// For the simulation: --seeds N, --seed N, --help
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    arguments: Vec<String>,
}

struct Mutant {
    guard: &'static str,
    /// Under `crates/`.
    file: &'static str,
    sound: &'static str,
    broken: &'static str,
}

const MUTANTS: [Mutant; 17] = [
    Mutant {
        guard: "a new set grows only into the room that the surge leaves",
        file: "workloads/src/deployment/rolling.rs",
        sound: "size.saturating_add(room)",
        broken: "size.saturating_add(room + 1)",
    },
    Mutant {
        guard: "a set's status is checked against its pods",
        file: "workloads/src/deployment/availability.rs",
        sound: "if is_misled &&",
        broken: "if false && is_misled &&",
    },
    Mutant {
        guard: "Recreate waits for terminating pods",
        file: "workloads/src/deployment/recreate.rs",
        sound: "!pod.is_finished()",
        broken: "pod.is_active()",
    },
    Mutant {
        guard: "a daemon pod waits for the last one on its node to end",
        file: "workloads/src/daemon_set/node_state.rs",
        sound: "else { pods.is_empty() }",
        broken: "else { staying.is_empty() }",
    },
    Mutant {
        guard: "an adoption follows a live read of the owner",
        file: "workloads/src/common/controller_ref_manager.rs",
        sound: "adoption.after_reading(self.kind, self.meta.key.clone())",
        broken: "adoption",
    },
    Mutant {
        guard: "a confirmed write lies over a lagging watch",
        file: "engine/src/cache/store.rs",
        sound: "is_newer && meta.version > self.reached",
        broken: "is_newer && meta.version > self.reached && held.is_some()",
    },
    Mutant {
        guard: "a write that may still land holds back those like it",
        file: "engine/src/dispatch/flight.rs",
        sound: "attempt.is_adrift |= failure.may_land_late()",
        broken: "attempt.is_adrift |= false",
    },
    Mutant {
        guard: "a Job's pod keeps its finalizer until the stored status lists it",
        file: "workloads/src/job/tracking.rs",
        sound: "Entry::Success => (Some(&mut succeeded), Some(&mut self.succeeded))",
        broken: "Entry::Success => (Some(&mut succeeded), None)",
    },
    Mutant {
        guard: "an ordered StatefulSet waits for each pod",
        file: "workloads/src/stateful_set/steps.rs",
        sound: "- &self.members.healthy).first()",
        broken: "- &self.members.roster.present).first()",
    },
    Mutant {
        guard: "a claim gets an owner only after a live read of its StatefulSet",
        file: "workloads/src/stateful_set/storage.rs",
        sound: "if wanted.is_some() {",
        broken: "if false {",
    },
    Mutant {
        guard: "every pod that is down counts against a StatefulSet's maxUnavailable",
        file: "workloads/src/stateful_set/update.rs",
        sound: "spec.replicas - healthy",
        broken: "healthy - healthy",
    },
    Mutant {
        guard: "a StatefulSet's pods do not restart when their revision is lost",
        file: "workloads/src/stateful_set/revisions.rs",
        sound: "in_use.contains(name) &&",
        broken: "false && in_use.contains(name) &&",
    },
    Mutant {
        guard: "a Job's surplus pod is counted if it succeeds before it is deleted",
        file: "workloads/src/job/job_pod.rs",
        sound: r#"[JobPod::SURPLUS] = json!("true")"#,
        broken: "[JobPod::SURPLUS] = Value::Null",
    },
    Mutant {
        guard: "a Job counts the finished pods that it adopts",
        file: "workloads/src/job/job_pod.rs",
        sound: "was_counted = is_own &&",
        broken: "was_counted = (is_own || true) &&",
    },
    Mutant {
        guard: "a revision is kept for a pod that is yet to be adopted",
        file: "workloads/src/common/history.rs",
        sound: "&& self.is_on_any_pod(hash)",
        broken: "&& self.is_on_any_pod(hash) && false",
    },
    Mutant {
        guard: "a write that timed out is not resent for ever",
        file: "engine/src/dispatch/flight.rs",
        sound: "failure.may_land_late() && !is_harmless && attempt.may_resend && age < DOUBT_TIMEOUT",
        broken: "attempt.is_adrift",
    },
    Mutant {
        guard: "after a restore, no version from before it is trusted",
        file: "engine/src/cache/store.rs",
        sound: "distrusts_held: true",
        broken: "distrusts_held: false",
    },
];

/// Only stories of guarded releases reach these.
const ROLLOUT_MUTANTS: [Mutant; 13] = [
    Mutant {
        guard: "a Deployment's new set stops at its step",
        file: "workloads/src/deployment/canary.rs",
        sound: "limit.new_pods(replicas)",
        broken: "(limit.new_pods(replicas) + 1)",
    },
    Mutant {
        guard: "a DaemonSet gives the new template to the step's nodes alone",
        file: "workloads/src/daemon_set/canary.rs",
        sound: "limit.new_pods(set.status.desired_number_scheduled)",
        broken: "(limit.new_pods(set.status.desired_number_scheduled) + 1)",
    },
    Mutant {
        guard: "a StatefulSet gives the new template to the step's ordinals alone",
        file: "workloads/src/stateful_set/members.rs",
        sound: "limit.new_pods(self.set.spec.replicas)",
        broken: "limit.new_pods(self.set.spec.replicas) + 1",
    },
    Mutant {
        guard: "no pod moves until the release has a record",
        file: "workloads/src/release/allowance.rs",
        sound: "self.others().next().is_none()",
        broken: "self.others().next().is_none() || true",
    },
    Mutant {
        guard: "a hold begins once the step's pods are available",
        file: "workloads/src/rollout/progress.rs",
        sound: "goal.saturating_sub(available)",
        broken: "goal.saturating_sub(available.max(new))",
    },
    Mutant {
        guard: "a hold lasts for its time",
        file: "workloads/src/rollout/judge.rs",
        sound: "end.filter(|end| *end <= now)",
        broken: "end.map(|end| end.min(now))",
    },
    Mutant {
        guard: "a promotion is for one step of one revision",
        file: "workloads/src/rollout/judge.rs",
        sound: r#"self.is_asked(PROMOTE, &format!("{}:{number}", record.release))"#,
        broken: "subject.annotations().contains_key(PROMOTE)",
    },
    Mutant {
        guard: "only a release that mends a broken one goes straight through",
        file: "workloads/src/release/census.rs",
        sound: "failing > self.count(hash) / 2",
        broken: "failing >= self.count(hash) / 9",
    },
    Mutant {
        guard: "an abort takes every new pod back",
        file: "workloads/src/release/allowance.rs",
        sound: "(Amount::Count(0), stable)",
        broken: "(record.pods, stable)",
    },
    Mutant {
        guard: "a release that was overtaken is not the good revision",
        file: "workloads/src/release/revisions.rs",
        sound: "record.stable.as_deref() == Some(other.hash)",
        broken: "other.hash == previous.hash",
    },
    Mutant {
        guard: "the good revision outlasts the history's limit",
        file: "workloads/src/release/allowance.rs",
        sound: "*stable == hash",
        broken: "*stable == hash && false",
    },
    Mutant {
        guard: "an abort leaves the template as written",
        file: "workloads/src/rollout/controller.rs",
        sound: "policy.on_failure == OnFailure::Undo",
        broken: "policy.on_failure != OnFailure::Hold",
    },
    Mutant {
        guard: "the way to a step stays within maxUnavailable",
        file: "workloads/src/deployment/canary.rs",
        sound: "rollout.limits.min_available()",
        broken: "rollout.limits.min_available().saturating_sub(1)",
    },
];

/// Each with the flag of the stories that reach it.
fn mutants() -> impl Iterator<Item = (&'static Mutant, Option<&'static str>)> {
    let flag = |mutant: &Mutant| {
        ["/job/", "/stateful_set/"].iter().any(|it| mutant.file.contains(it)).then_some("--opt-in")
    };
    let guarded = ROLLOUT_MUTANTS.iter().map(|mutant| (mutant, Some("--guarded")));
    MUTANTS.iter().map(move |mutant| (mutant, flag(mutant))).chain(guarded)
}

pub(crate) async fn run(options: &Options) -> Result<ExitCode> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let has_passed = match options.mutants {
        true => try_mutants(&root, &options.arguments).await?,
        false => simulation(&root, &options.arguments).status().await?.success(),
    };
    Ok(if has_passed { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn try_mutants(root: &Path, arguments: &[String]) -> Result<bool> {
    let copy = root.join("target/mutants");
    fs::create_dir_all(&copy)?;
    let sources = ["Cargo.lock", "Cargo.toml", "benches", "crates", "src", "xtask"];
    let copied =
        Command::new("cp").current_dir(root).arg("-R").args(sources).arg(&copy).status().await?;
    ensure!(copied.success(), "cannot copy the source to {copy:?}");

    let mut caught = 0;
    for (mutant, flag) in mutants() {
        let file = copy.join("crates").join(mutant.file);
        let original = fs::read_to_string(&file)?;
        fs::write(&file, mutant.apply(&original)?)?;
        let mut run = simulation(&copy, arguments);
        let run = run.args(flag).stdout(Stdio::piped()).spawn()?;
        let output = run.wait_with_output().await?;
        fs::write(&file, original)?;
        let report = String::from_utf8_lossy(&output.stdout);
        ensure!(!report.is_empty(), "the mutant of {} does not build", mutant.file);
        match report.lines().find_map(|line| line.split_once("; replay it with")) {
            Some((violation, replay)) => {
                let seed = replay.rsplit(' ').next().unwrap_or_default();
                println!("caught  {}\n        seed {seed}: {violation}", mutant.guard);
                caught += 1;
            }
            None => println!("MISSED  {}", mutant.guard),
        }
    }
    let all = mutants().count();
    println!("{caught} of {all} caught");
    Ok(caught == all)
}

/// Each workspace has its own target folder. In a shared one, cargo would take a mutant for the source.
fn simulation(workspace: &Path, arguments: &[String]) -> Command {
    let mut cargo = crate::cargo::command();
    cargo.current_dir(workspace).args([
        "run",
        "--quiet",
        "--profile=simulate",
        "-p",
        "rollcall-simulation",
    ]);
    cargo.arg("--target-dir").arg(workspace.join("target")).arg("--").args(arguments);
    cargo
}

impl Mutant {
    fn apply(&self, source: &str) -> Result<String> {
        let (before, after) = source
            .split_once(self.sound)
            .with_context(|| format!("{} has lost {:?}", self.file, self.sound))?;
        Ok([before, self.broken, after].concat())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_mutant_still_finds_its_guard() {
        for (mutant, _) in mutants() {
            let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates").join(mutant.file);
            mutant.apply(&fs::read_to_string(file).unwrap()).unwrap();
        }
    }
}
