//! A run of `plan` or `explain` on files, and what it must answer.

use std::ffi::OsString;
use std::fs;
use std::time::Duration;

use anyhow::{Result, ensure};
use rollcall_fixtures::{Manifest, list};
use serde_json::Value;

use super::{Cost, sandbox};
use crate::api::Fields;
use crate::bench::script::Script;
use crate::bench::{Bench, command};

const DUMPED_KINDS: &str = "nodes,deployments,replicasets,pods,poddisruptionbudgets";

pub(super) struct Invocation {
    /// Separated by spaces.
    pub(super) args: String,
    pub(super) from: State,
    /// The manifests of `-f`, if there are any.
    pub(super) new: Vec<Manifest>,
    pub(super) exit_code: i32,
    pub(super) check: Check,
}

/// The cluster of `--from`.
pub(super) enum State {
    Manifests(Vec<Manifest>),
    /// A sandbox after this script, in this format of kubectl's.
    Dump(Script, &'static str),
}

/// What the weights of the answer's workloads must add up to.
pub(super) struct Check(pub(super) usize, pub(super) fn(&Value) -> i64);

impl Invocation {
    pub(super) async fn cost(self, bench: &Bench, limit: Duration) -> Result<Cost> {
        let folder = tempfile::tempdir()?;
        let write = |name: &str, manifests: Vec<Manifest>| {
            let file = folder.path().join(name);
            fs::write(&file, list(manifests).to_string()).map(|()| file)
        };
        let from = match self.from {
            State::Manifests(manifests) => write("old.json", manifests)?,
            State::Dump(script, format) => {
                let plane = sandbox::start(bench, &script).await?;
                let played = sandbox::play_measured(&plane, &script, limit).await?;
                ensure!(played.is_some(), "the cluster to dump was not ready in time");
                let file = folder.path().join("dump").with_extension(format);
                command::dump(&plane, DUMPED_KINDS, &file).await?;
                file
            }
        };
        let mut args: Vec<OsString> = self.args.split(' ').map(Into::into).collect();
        args.extend(["--output=json".into(), "--from".into(), from.into()]);
        if !self.new.is_empty() {
            args.extend(["-f".into(), write("new.json", self.new)?.into()]);
        }
        let finished = command::run(&bench.rollcall, &args, limit).await?;
        if finished.wall_seconds >= limit.as_secs_f64() {
            return Ok(None);
        }
        finished.expect_code(self.exit_code)?;
        let answer: Value = serde_json::from_slice(&finished.output.stdout)?;
        let Check(total, weight) = self.check;
        let sum: i64 = answer.items("/workloads").iter().map(weight).sum();
        ensure!(usize::try_from(sum) == Ok(total), "the answer accounts for {sum} of {total}");
        Ok(Some([finished.cpu_seconds, finished.peak_mib]))
    }
}
