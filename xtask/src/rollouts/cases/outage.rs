//! Releases whose guard is killed. Each case has three acts: before, during and after.

use std::time::Duration;

use anyhow::Result;

use crate::rollouts::guard::Way;
use crate::rollouts::trial::Trial;

const OUTAGE: Duration = Duration::from_secs(5);

pub(super) async fn hold(trial: &mut Trial<'_>) -> Result<()> {
    trial.install().await?;
    trial.release("app:2", 2).await?;
    trial.holds(1, 2).await
}

/// The step goes on holding, and the promotion waits for the guard.
pub(super) async fn promote(trial: &mut Trial<'_>) -> Result<()> {
    trial.promote(2).await?;
    trial.stays(OUTAGE).await;
    trial.allow(3);
    Ok(())
}

pub(super) async fn go_on(trial: &mut Trial<'_>) -> Result<()> {
    trial.holds(2, 3).await?;
    trial.finish().await
}

pub(super) async fn install(trial: &mut Trial<'_>) -> Result<()> {
    trial.install().await
}

/// With neither a guard nor the policy, nothing holds stock.
pub(super) async fn release(trial: &mut Trial<'_>) -> Result<()> {
    trial.release("app:2", 0).await?;
    if trial.way() == Way::Beside {
        return trial.runs_only("app:2").await;
    }
    trial.stays(OUTAGE).await;
    trial.allow(2);
    Ok(())
}

pub(super) async fn catch_up(trial: &mut Trial<'_>) -> Result<()> {
    if trial.way() == Way::Beside {
        trial.tells("RolloutMissed").await?;
        return trial.completes().await;
    }
    trial.holds(1, 2).await?;
    trial.finish().await
}
