//! Releases that go well.

use std::time::Duration;

use anyhow::Result;

use crate::api::Kind;
use crate::e2e::namespace::is;
use crate::rollouts::guard::Way;
use crate::rollouts::trial::Trial;
use crate::rollouts::workload::STEPS;

pub(super) async fn manual_then_timed(trial: &mut Trial<'_>) -> Result<()> {
    trial.install().await?;
    trial.release("app:2", 2).await?;
    trial.holds(1, 2).await?;
    trial.finish().await?;
    // The stable image is the new one by now.
    trial.stable = "app:1".to_owned();
    trial.has_held(3, 5)?;
    trial.has_held(5, 5)?;
    for reason in ["RolloutStep", "RolloutHolding", "RolloutComplete"] {
        trial.tells(reason).await?;
    }
    Ok(())
}

/// Without the policy, this measures how far a release gets before it is caught.
pub(super) async fn reach(trial: &mut Trial<'_>) -> Result<()> {
    trial.install().await?;
    trial.release("app:2", 1).await?;
    trial.holds(1, 1).await
}

pub(super) async fn typo(trial: &mut Trial<'_>) -> Result<()> {
    trial.install().await?;
    trial.edit(|manifest| manifest.annotation(STEPS, "2:manaul"));
    trial.release("app:2", 0).await?;
    trial.tells("InvalidRolloutPolicy").await?;
    tokio::time::sleep(Duration::from_secs(3)).await;

    trial.edit(|manifest| manifest.annotation(STEPS, "2:manual"));
    trial.release("app:2", 2).await?;
    trial.holds(1, 2).await
}

pub(super) async fn third_release(trial: &mut Trial<'_>) -> Result<()> {
    trial.install().await?;
    trial.release("app:2", 2).await?;
    trial.holds(1, 2).await?;
    trial.promote(3).await?;
    trial.holds(2, 3).await?;

    trial.release("app:3", 2).await?;
    let mut pods = trial.at_step(2);
    if trial.is_stocks(Kind::DaemonSet) {
        // Stock makes pods of the present template only, so the third pod cannot go back.
        pods.extend([("app:1".to_owned(), 3), ("app:2".to_owned(), 1)]);
    }
    trial.holds_with(1, &pods).await?;
    trial.promote(3).await?;
    trial.holds(2, 3).await?;
    trial.finish().await
}

pub(super) async fn scaling_a_share(trial: &mut Trial<'_>) -> Result<()> {
    scaling(trial, 3, 5).await
}

pub(super) async fn scaling_a_count(trial: &mut Trial<'_>) -> Result<()> {
    scaling(trial, 2, 2).await
}

/// From 6 pods to 10 and back, with so many new ones at each size.
async fn scaling(trial: &mut Trial<'_>, of_six: u32, of_ten: u32) -> Result<()> {
    trial.install().await?;
    trial.release("app:2", of_six).await?;
    trial.holds(1, of_six).await?;

    // Stock scales before the guard hears of it, and gives new nodes the new template.
    match trial.way() {
        Way::Own => trial.allow(of_ten),
        _ => trial.measure(),
    }
    trial.scale(10).await?;
    if trial.is_stocks(Kind::DaemonSet) {
        trial.holds(1, of_six + 4).await?;
        trial.tells("CannotHold").await?;
    } else {
        trial.holds(1, of_ten).await?;
    }
    trial.scale(6).await?;
    trial.holds(1, of_six).await?;
    trial.finish().await
}

/// Up through the point at which the new set becomes the larger, and all the way back.
pub(super) async fn ladder(trial: &mut Trial<'_>) -> Result<()> {
    trial.install().await?;
    trial.release("app:2", 1).await?;
    trial.holds(1, 1).await?;
    for (step, new_pods) in [(2, 3), (3, 5), (4, 7), (5, 9)] {
        trial.promote(new_pods).await?;
        trial.holds(step, new_pods).await?;
    }
    let since = trial.timeline.borrow().history.len().saturating_sub(1);
    trial.rollcall(&["abort", &trial.target()]).await?;
    trial.aborts("Requested").await?;

    let counts = trial.new_pods_since(since);
    let pairs = counts.iter().zip(counts.iter().skip(1));
    let remade = pairs.filter(|(before, after)| after > before).count();
    if trial.way() == Way::Own {
        return is("new pods made after the abort", remade, 0);
    }
    // Stock may win a race at the point where the two sets are of one size.
    trial.measured.push(format!("{remade} new pods were made after the abort"));
    Ok(())
}

pub(super) async fn one_replica(trial: &mut Trial<'_>) -> Result<()> {
    trial.install().await?;
    if trial.way() == Way::Own {
        trial.release("app:2", 1).await?;
        trial.holds(1, 1).await?;
    } else {
        trial.release("app:2", 0).await?;
        trial.holds(1, 0).await?;
        trial.tells("CannotHold").await?;
    }
    trial.finish().await
}
