//! `rollcall promote` and `rollcall abort`. Each writes one annotation, and sees what comes of it.

use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use rollcall_client::ApiClient;
use rollcall_objects::{Key, Kind, Text};
use rollcall_workloads::rollout::{ABORT, PROMOTE, Phase, Progress, STEPS, Subject, is_guarded};
use serde_json::json;

use super::workload::{Workload, patch};
use crate::config_flags::ConfigFlags;
use crate::explain::question;
use crate::{process, terminal};

/// How long the controller gets to take a release in hand, and again to obey.
const PATIENCE: Duration = Duration::from_secs(5);
const POLL_INTERVAL: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The workload, such as deploy/web, sts/db or ds agent
    #[arg(value_name = "KIND/NAME", num_args = 1..=2, required = true)]
    workload: Vec<String>,

    /// The namespace [default: the context's]
    #[arg(short, long)]
    namespace: Option<String>,

    #[command(flatten)]
    config_flags: ConfigFlags,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Order {
    Promote,
    Abort,
}

struct Target {
    server: ApiClient,
    kind: Kind,
    key: Key,
}

pub(crate) fn run(args: &Args, order: Order) -> Result<ExitCode> {
    let (kind, name) = match question::subject(&args.workload) {
        Ok((Some(kind), Some(name))) if Subject::KINDS.contains(&kind) => (kind, name),
        _ => bail!(
            "name one Deployment, DaemonSet or StatefulSet, as in deploy/web, ds/agent or sts/db"
        ),
    };
    process::block_on(async {
        let server = args.config_flags.connect().await?;
        let named = args.namespace.as_deref().filter(|name| !name.is_empty()).map(Text::from);
        let key = Key::new(named.unwrap_or_else(|| server.namespace().clone()), name);
        let target = Target { server, kind, key };
        let name = format!("{kind} {}", target.key);
        let outcome = target.steer(order).await;
        let outcome = outcome.with_context(|| format!("cannot {} {name}", order.verb()))?;
        terminal::print(&(terminal::plain(&format!("{name}: {outcome}")) + "\n"))?;
        Ok(ExitCode::SUCCESS)
    })
}

impl Target {
    async fn steer(&self, order: Order) -> Result<String> {
        let (workload, before) = poll(async || self.in_hand().await)
            .await?
            .context("the controller rollout has not taken its release in hand; is it running?")?;
        let (annotation, value) = order.annotation(before)?;
        let change = json!({"metadata": {"annotations": {annotation: value}}});
        patch(&self.server, self.kind, workload.subject().meta(), change).await?;

        let Progress { revision, step, .. } = before;
        let outcome = poll(async || self.outcome(order, &workload, before).await).await?;
        match (outcome, order) {
            (Some(outcome), _) => Ok(outcome),
            (None, Order::Promote) => Ok(format!(
                "revision {revision} is still at step {step}; its promotion is stored, and takes effect once the step's pods are available, if the controller rollout is running"
            )),
            (None, Order::Abort) => bail!(
                "the abort of revision {revision} is stored, but the controller rollout has not acted on it; is it running?"
            ),
        }
    }

    async fn read(&self) -> Result<Workload> {
        let workload = Workload::read(&self.server, self.kind, &self.key).await?;
        let workload = workload.context("it does not exist")?;
        ensure!(
            is_guarded(workload.subject().annotations()),
            "it has no rollout policy, such as the annotation {STEPS}"
        );
        Ok(workload)
    }

    /// None until its present template has a record.
    async fn in_hand(&self) -> Result<Option<(Workload, Progress)>> {
        let workload = self.read().await?;
        let revisions = workload.revisions(&self.server).await?;
        let progress = workload.release(&revisions).progress();
        Ok(progress.map(|progress| (workload, progress)))
    }

    /// None while the order has not taken effect, and still may. `asked` is as it was before.
    async fn outcome(
        &self,
        order: Order,
        asked: &Workload,
        before: Progress,
    ) -> Result<Option<String>> {
        // In this order, a template that an abort has restored never shows without that abort.
        let present = self.read().await?;
        let revisions = present.revisions(&self.server).await?;
        let Progress { revision, step, .. } = before;
        let after = asked.progress_of(revision, &revisions).unwrap_or(before);
        let news = match (order, after.phase) {
            (Order::Promote, Phase::Step) if after.step > step => {
                format!("is promoted from step {step} to step {}", after.step)
            }
            (Order::Promote, Phase::Finishing | Phase::Complete) => {
                "is promoted past its last step, and goes to all pods".to_owned()
            }
            (Order::Abort, Phase::Aborted) => {
                "is aborted, and its pods go back to the last good revision".to_owned()
            }
            _ => {
                order.annotation(after)?;
                ensure!(
                    present.release(&revisions).progress().map(|it| it.revision) == Some(revision),
                    "another template has meanwhile replaced revision {revision}"
                );
                return Ok(None);
            }
        };
        Ok(Some(format!("revision {revision} {news}")))
    }
}

impl Order {
    fn verb(self) -> &'static str {
        match self {
            Self::Promote => "promote",
            Self::Abort => "abort",
        }
    }

    /// The name and the value that give this order, or why the release cannot take it.
    fn annotation(
        self,
        Progress { revision, phase, step }: Progress,
    ) -> Result<(&'static str, String)> {
        let obstacle = match (self, phase) {
            (Self::Promote, Phase::Step) => return Ok((PROMOTE, format!("{revision}:{step}"))),
            (Self::Abort, Phase::Step | Phase::Finishing | Phase::Stopped) => {
                return Ok((ABORT, revision.to_string()));
            }
            (Self::Promote, Phase::Finishing) => "has no step left, and is on its way to all pods",
            (Self::Promote, Phase::Stopped) => "has stopped; `rollcall explain` says why",
            (Self::Promote, Phase::Complete) => "is complete",
            (Self::Abort, Phase::Complete) => "is complete; `kubectl rollout undo` goes back",
            (_, Phase::Aborted) => "is already aborted; a new template starts again",
            (_, Phase::Unguarded) => {
                "goes straight through, as there is no other good revision to go back to"
            }
        };
        bail!("revision {revision} {obstacle}")
    }
}

/// Looks until it finds something, or [`PATIENCE`] is over.
async fn poll<T>(look: impl AsyncFn() -> Result<Option<T>>) -> Result<Option<T>> {
    let began = Instant::now();
    loop {
        let (is_last, found) = (began.elapsed() >= PATIENCE, look().await?);
        if is_last || found.is_some() {
            return Ok(found);
        }
        tokio::time::sleep(POLL_INTERVAL).await;
    }
}
