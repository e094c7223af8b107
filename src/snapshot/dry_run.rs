//! `--server-dry-run`: has the server admit each object and one pod of each template.

use anyhow::{Context, Result, bail};
use futures_util::{StreamExt, stream};
use rollcall_forecast::{Change, DryRun, Options};

use super::SnapshotReader;
use super::lookups::AT_ONCE;

impl SnapshotReader<'_> {
    /// Nothing is stored.
    pub(crate) async fn dry_run(&mut self, change: &Change<'_>, options: &Options) -> Result<()> {
        self.send(change, change.dry_runs(&self.snapshot)?).await?;
        self.send(change, change.pod_dry_runs(&self.snapshot, options)?).await
    }

    async fn send(&mut self, change: &Change<'_>, dry_runs: Vec<DryRun>) -> Result<()> {
        let server = self.server;
        let sending = stream::iter(dry_runs).map(async |dry_run| {
            let (kind, key, body) = (dry_run.kind, &dry_run.subject.key, dry_run.body.clone());
            let answer = match dry_run.is_patch {
                true => server.dry_run_patch(kind, key, body).await,
                false => server.dry_run_create(kind, &key.namespace, body).await,
            };
            (dry_run, answer)
        });
        let mut answers = sending.buffered(AT_ONCE);
        while let Some((dry_run, answer)) = answers.next().await {
            match answer {
                Err(refusal) if refusal.is_unauthorized() => {
                    bail!(
                        "permission refused: --server-dry-run needs the rights of the write itself: {refusal}"
                    )
                }
                Err(failure) if failure.code.is_none() || failure.is_throttling() => {
                    return Err(failure)
                        .with_context(|| format!("cannot try {} on the server", dry_run.subject));
                }
                answer => change.note_dry_run(&mut self.snapshot, dry_run, answer),
            }
        }
        Ok(())
    }
}
