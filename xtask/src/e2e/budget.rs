//! A Deployment's surge and availability budgets, checked after every write of a rollout.

use anyhow::{Context, Result, ensure};
use futures_util::TryStreamExt;
use rollcall_fixtures::{Manifest, deployment};

use super::namespace::{Namespace, image, is, is_serving};
use crate::api::{Fields, Kind};

/// The Deployment whose budgets are checked.
pub(crate) fn web() -> Manifest {
    deployment("web").replicas(6).surge(2).unavailable(1)
}

/// Runs `rollout`, which must take [`web`] from `app:1` to `app:2`.
pub(crate) async fn holds_during(
    ns: &Namespace<'_>,
    rollout: impl Future<Output = Result<()>>,
) -> Result<()> {
    let mut sets = ns.states(Kind::ReplicaSet).await?;
    let mut pods = ns.states(Kind::Pod).await?;
    rollout.await?;
    is("pods", ns.images().await?, ["app:2"; 6])?;
    is("sets", ns.sizes().await?, [0, 6])?;

    loop {
        let sets = sets.try_next().await?.context("the watch ended")?;
        let sizes: Vec<_> = sets.iter().map(|set| set.number("/spec/replicas")).collect();
        ensure!(sizes.iter().sum::<i64>() <= 8, "sets of {sizes:?} exceed the surge");
        let size_of = |wanted| {
            let set = sets.iter().find(|set| image(&set["spec"]["template"]) == wanted);
            set.map(|set| set.number("/spec/replicas"))
        };
        if size_of("app:1") == Some(0) && size_of("app:2") == Some(6) {
            break;
        }
    }
    loop {
        let mut pods = pods.try_next().await?.context("the watch ended")?;
        pods.retain(is_serving);
        ensure!(pods.len() >= 5, "only {} pods were serving", pods.len());
        if pods.iter().all(|pod| image(pod) == "app:2") {
            return Ok(());
        }
    }
}
