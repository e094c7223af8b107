//! Measures how far behind a manager is.
//!
//! On a busy machine, silence may only mean that nothing has had the CPU. So a pod of a spare
//! workload keeps turning ready and unready. Once a turn shows in the workload's status, the
//! manager and the mirror have both dealt with what came before it.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::mirror::Mirror;
use super::stage::Stage;
use super::state::Health;
use super::story::{NodeShape, Step, StorySettings};
use crate::api::{Fields, Kind};
use crate::wait::eventually;

const MIN_PERIOD: Duration = Duration::from_millis(300);
const TIMEOUT: Duration = Duration::from_secs(90);

/// Keeps [`Mirror::caught_up_to`] moving. Ends only with an error.
pub(super) async fn beat(mirror: &Mirror) -> Result<()> {
    tokio::try_join!(
        beat_through(mirror, Kind::Deployment, "/status/readyReplicas"),
        beat_through(mirror, Kind::DaemonSet, "/status/numberReady"),
    )?;
    Ok(())
}

/// The kind whose heartbeat vouches for stories about `kind`.
pub(super) fn carrier(kind: Kind) -> Kind {
    if kind == Kind::DaemonSet { kind } else { Kind::Deployment }
}

async fn beat_through(mirror: &Mirror, kind: Kind, ready_count: &str) -> Result<()> {
    let namespace = format!("heartbeat-{kind}").to_lowercase();
    let mut stage =
        Stage::open(mirror, &namespace, StorySettings { kind, pods_linger: false }).await?;
    stage.perform(&Step::Create { nodes: vec![NodeShape::Plain], patch: json!({}) }).await?;
    let what = format!("the {kind} controller to answer");

    for health in [Health::Available, Health::Unready].into_iter().cycle() {
        let pod = eventually(&what, TIMEOUT, async || {
            stage.read().await?;
            Ok(stage.state().pods().next().context("there is no pod")?.key.to_owned())
        });
        let step = Step::Report { pods: vec![pod.await?], health };
        let sent = Instant::now();
        stage.perform(&step).await?;
        eventually(&what, TIMEOUT, async || {
            stage.read().await?;
            let counted = stage.state().workload().number(ready_count);
            ensure!(counted == i64::from(health.is_ready()), "{ready_count} stays at {counted}");
            Ok(())
        })
        .await?;
        mirror.note_caught_up(kind, sent);
        tokio::time::sleep_until((sent + MIN_PERIOD).into()).await;
    }
    Ok(())
}
