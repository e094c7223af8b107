//! A ReplicationController whose pods the API server refuses.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use rollcall_fixtures::workload;

use crate::api::Kind;
use crate::e2e::namespace::{Namespace, becomes, condition, is};

/// After this long, stock's doubling back-off would not try again for another 9 s.
const REFUSAL: Duration = Duration::from_secs(11);
/// rollcall promises 2 s; the rest is for a busy machine.
const RECOVERY: Duration = Duration::from_secs(6);

pub(super) async fn refusal_is_reported_and_recovery_is_prompt(ns: &Namespace<'_>) -> Result<()> {
    let pods = async || Ok(ns.pod_names().await?.len());
    let failure = async || {
        let legacy = ns.get(Kind::ReplicationController, "legacy").await?;
        Ok(condition(&legacy, "ReplicaFailure"))
    };
    ns.kubectl("create quota pods --hard=pods=2").await?;
    // A quota binds only once its controller has written a status.
    ns.kubectl("wait quota/pods --for=jsonpath={.status.used.pods}=0").await?;

    ns.apply(&workload(Kind::ReplicationController, "legacy").replicas(3)).await?;
    becomes("ReplicaFailure", failure, Some("True FailedCreate".to_owned())).await?;
    tokio::time::sleep(REFUSAL).await;
    is("pods under the quota", pods().await?, 2)?;
    let described = ns.kubectl("describe replicationcontroller/legacy").await?;
    ensure!(described.contains("exceeded quota"), "no event names the quota:\n{described}");

    ns.kubectl(r#"patch quota/pods -p {"spec":{"hard":{"pods":"3"}}}"#).await?;
    let raised = Instant::now();
    becomes("the third pod", pods, 3).await?;
    let delay = raised.elapsed();
    ensure!(delay < RECOVERY, "the pod came {delay:.1?} after the quota was raised");
    becomes("ReplicaFailure to clear", failure, None).await
}
