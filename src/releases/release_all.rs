//! `rollcall release-all`: leaves no workload that needs the controller `rollout`.
//!
//! One write takes both the policy and the hold away, so a controller that still runs has no
//! ground to hold the workload again.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rollcall_client::{ApiClient, ListScope};
use rollcall_objects::codec::Encoded;
use rollcall_objects::status::StatusError;
use rollcall_objects::{Key, Kind};
use rollcall_workloads::rollout::{HELD, Phase, Progress, Release, Subject};
use serde_json::{Value, json};

use super::workload::{Revisions, Workload, patch};
use crate::config_flags::ConfigFlags;
use crate::{process, terminal};

/// The status of a workload in mid-rollout changes often.
const MOST_ATTEMPTS: u32 = 20;
const CONFLICT_PAUSE: Duration = Duration::from_millis(20);

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Only the workloads of this namespace [default: every namespace]
    #[arg(short, long)]
    namespace: Option<String>,

    /// Say what it would do, and change nothing
    #[arg(long)]
    dry_run: bool,

    #[command(flatten)]
    config_flags: ConfigFlags,
}

pub(crate) fn run(args: &Args) -> Result<ExitCode> {
    // An unset variable in a script must not widen it to the whole cluster.
    ensure!(
        args.namespace.as_deref() != Some(""),
        "--namespace is empty; name one, or leave it out"
    );
    process::block_on(async {
        let server = args.config_flags.connect().await?;
        let (namespace, mut released, mut failed) = (args.namespace.as_deref(), 0, 0);
        let note = if args.dry_run { " (dry run)" } else { "" };
        for (kind, key) in find(&server, namespace.unwrap_or_default()).await? {
            match release(&server, kind, &key, args.dry_run).await {
                Ok(None) => {}
                Ok(Some(deeds)) => {
                    released += 1;
                    say(&format!("{kind} {key}: {deeds}{note}"))?;
                }
                Err(error) => {
                    failed += 1;
                    process::tell(format_args!("error: cannot release {kind} {key}: {error:#}"));
                }
            }
        }
        ensure!(failed == 0, "released {}, and failed on {failed}{note}", workloads(released));
        let place =
            namespace.map_or("any namespace".to_owned(), |name| format!("the namespace {name:?}"));
        say(&match (released, args.dry_run) {
            (0, _) => format!("No workload in {place} has a rollout policy or a hold."),
            (_, true) => format!("Would release {}.", workloads(released)),
            (_, false) => format!("Released {}.", workloads(released)),
        })?;
        Ok(ExitCode::SUCCESS)
    })
}

/// The workloads that have a policy or a hold, or may have since they cannot be read.
async fn find(server: &ApiClient, namespace: &str) -> Result<Vec<(Kind, Key)>> {
    let mut found = Vec::new();
    for kind in Subject::KINDS {
        let listed = server.list(kind, ListScope { namespace, ..ListScope::default() }, |json| {
            if !Workload::decode(kind, json).is_ok_and(|workload| is_free(&workload)) {
                let identity = Encoded::json(json).identity().map_err(StatusError::unanswered)?;
                found.push((kind, identity.key));
            }
            Ok(())
        });
        listed.await.with_context(|| format!("cannot list {}", kind.plural()))?;
    }
    Ok(found)
}

fn is_free(workload: &Workload) -> bool {
    workload.release(&Revisions::default()).withdrawal().is_none()
}

/// Says what it did, unless nothing was left to do.
async fn release(
    server: &ApiClient,
    kind: Kind,
    key: &Key,
    is_dry_run: bool,
) -> Result<Option<String>> {
    for attempt in 1..=MOST_ATTEMPTS {
        let Some(workload) = Workload::read(server, kind, key).await? else { return Ok(None) };
        let revisions = workload.revisions(server).await?;
        let (release, meta) = (workload.release(&revisions), workload.subject().meta());
        let Some(mut withdrawal) = release.withdrawal() else { return Ok(None) };
        let deeds = describe(&withdrawal, release.progress());
        if is_dry_run {
            return Ok(Some(deeds));
        }
        withdrawal["metadata"]["resourceVersion"] = json!(meta.version);
        match patch(server, kind, meta, withdrawal).await {
            Err(failure) if failure.is_conflict() => {
                tokio::time::sleep(CONFLICT_PAUSE * attempt).await;
            }
            Err(failure) if failure.is_not_found() => return Ok(None),
            reply => {
                ensure!(
                    is_free(&Workload::decode(kind, &reply?)?),
                    "an admission policy or a webhook has put its annotations back"
                );
                erase(server, &release, workload.subject().revision_kind()).await;
                return Ok(Some(deeds));
            }
        }
    }
    bail!("it kept changing; run this again")
}

/// Removes the records, which would mislead a later policy. Without one they hold nothing back.
async fn erase(server: &ApiClient, release: &Release<'_>, kind: Kind) {
    for (revision, erasure) in release.erasures() {
        if let Err(failure) = patch(server, kind, revision, erasure).await
            && !failure.is_not_found()
        {
            let key = &revision.key;
            process::tell(format_args!(
                "warning: {kind} {key} keeps its rollcall/ labels: {failure}"
            ));
        }
    }
}

fn describe(withdrawal: &Value, progress: Option<Progress>) -> String {
    let annotations = withdrawal["metadata"]["annotations"].as_object();
    let (holds, policy): (Vec<_>, Vec<_>) =
        annotations.into_iter().flatten().map(|(name, _)| &**name).partition(|name| *name == HELD);
    let is_restored = withdrawal.pointer("/spec/template").is_some();
    let fate = progress.and_then(|Progress { revision, phase, .. }| match phase {
        _ if is_restored => {
            Some(format!("restored the last good template in place of revision {revision}"))
        }
        Phase::Complete | Phase::Unguarded => None,
        _ => Some(format!("revision {revision} goes on to all pods")),
    });
    let deeds = [
        (!policy.is_empty()).then(|| format!("removed {}", policy.join(", "))),
        (!holds.is_empty()).then(|| "lifted its hold".to_owned()),
        fate,
    ];
    deeds.into_iter().flatten().collect::<Vec<_>>().join("; ")
}

fn workloads(count: u32) -> String {
    format!("{count} workload{}", if count == 1 { "" } else { "s" })
}

fn say(line: &str) -> Result<()> {
    terminal::print(&(terminal::plain(line) + "\n"))
}
