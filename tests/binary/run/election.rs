//! Copies of `rollcall run` that share a Lease, and the pages that tell how they are.

use rustix::process::Signal;
use serde_json::{Value, json};

use super::process::{Rollcall, scale, unmanaged_sandbox};

const LEASE: &str = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/rollcall";
const LEADING: &str = "leader_election_master_status{name=\"rollcall\"}";
/// Longer than any test waits, so only a release can pass it on.
const LONG_LEASE: [&str; 2] =
    ["--leader-elect-lease-duration=20m", "--leader-elect-renew-deadline=10m"];
const SHORT_LEASE: [&str; 3] = [
    "--leader-elect-lease-duration=6s",
    "--leader-elect-renew-deadline=5s",
    "--leader-elect-retry-period=200ms",
];

#[tokio::test]
async fn a_standby_is_ready_and_takes_over_on_a_release() {
    let sandbox = unmanaged_sandbox().await;
    let mut leader = Rollcall::start(&sandbox.kubeconfig, &LONG_LEASE);
    let identity = leader.says("leading, as ").await;
    let standby = Rollcall::start(&sandbox.kubeconfig, &LONG_LEASE);
    standby.says(&format!("standing by while {identity:?}")).await;
    scale(&sandbox, 3).await;
    standby.shows("/readyz", "200 OK").await;
    standby.shows("/metrics", &format!("{LEADING} 0")).await;
    leader.shows("/metrics", &format!("{LEADING} 1")).await;

    leader.signal(Signal::TERM);
    assert_eq!(leader.exit_code().await, Some(0));
    scale(&sandbox, 4).await;
    let spec = &sandbox.get(LEASE).await["spec"];
    assert_eq!(spec["holderIdentity"], standby.says("leading, as ").await);
    assert_eq!(spec["leaseTransitions"], 1);
}

#[tokio::test]
async fn a_release_has_the_successor_wait_also_for_the_writes_of_a_leader_that_crashed() {
    let sandbox = unmanaged_sandbox().await;
    let crashed = Rollcall::start(&sandbox.kubeconfig, &SHORT_LEASE);
    scale(&sandbox, 3).await;
    drop(crashed);
    let mut idle = Rollcall::start(&sandbox.kubeconfig, &LONG_LEASE);
    idle.says("leading, as ").await;
    idle.shows("/readyz", "200 OK").await;
    idle.signal(Signal::TERM);
    assert_eq!(idle.exit_code().await, Some(0));

    let version = |text: &Value| text.as_str()?.parse::<u64>().ok();
    let marks = &sandbox.get(LEASE).await["metadata"]["annotations"]["rollcall/written-up-to"];
    let marks: Value = marks.as_str().unwrap().parse().unwrap();
    let pods = sandbox.list("pods").await;
    let latest = pods.iter().map(|pod| version(&pod["metadata"]["resourceVersion"]).unwrap()).max();
    assert_eq!(version(&marks["pods"]), latest);
}

#[tokio::test]
async fn a_leader_frozen_past_its_lease_takes_not_even_a_free_lease() {
    let sandbox = unmanaged_sandbox().await;
    let mut leader = Rollcall::start(&sandbox.kubeconfig, &SHORT_LEASE);
    scale(&sandbox, 3).await;
    leader.signal(Signal::STOP);
    let mut successor = Rollcall::start(&sandbox.kubeconfig, &LONG_LEASE);
    scale(&sandbox, 4).await;
    successor.signal(Signal::TERM);
    assert_eq!(successor.exit_code().await, Some(0));
    sandbox.patch("deployments/web", json!({"spec": {"replicas": 5}})).await;

    let state = async || (sandbox.get(LEASE).await, sandbox.list("replicasets").await);
    let before = state().await;
    leader.signal(Signal::CONT);
    assert_eq!(leader.exit_code().await, Some(1));
    leader.says("lost the lease").await;
    assert_eq!(state().await, before);
}

#[tokio::test]
async fn without_its_server_a_leader_exits_and_a_standby_is_healthy_but_not_ready() {
    let sandbox = unmanaged_sandbox().await;
    let mut leader = Rollcall::start(&sandbox.kubeconfig, &SHORT_LEASE);
    leader.shows("/metrics", "workqueue_depth{name=\"deployment\"} 0").await;
    let standby = Rollcall::start(&sandbox.kubeconfig, &LONG_LEASE);
    standby.shows("/readyz", "200 OK").await;
    standby.shows("/other", "404 Not Found").await;

    drop(sandbox);
    standby.shows("/readyz", "503 Service Unavailable").await;
    standby.shows("/metrics", "rollcall_watch_up{resource=\"pods\"} 0").await;
    standby.shows("/healthz", "200 OK").await;
    assert_eq!(leader.exit_code().await, Some(1));
    leader.says("not renewed within 5s").await;
}
