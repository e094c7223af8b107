//! What must hold on a real node. Each check needs the ones before it to have run.

use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use rollcall_fixtures::{Manifest, daemon_set, deployment};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::images::{WEB, WEB_PORT};
use super::isolation::NODE_NAME;
use super::runtime::Node;
use crate::api::{Api, Fields, Kind};
use crate::cluster::Cluster;
use crate::e2e::namespace::{Namespace, becomes, condition, is, is_serving};
use crate::e2e::{report, summary};
use crate::wait::{TIMEOUT, eventually};

const LEASE: &str = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/rollcall";

pub(super) async fn run_all(cluster: &Cluster, node: &Node<'_>) -> Result<ExitCode> {
    let api = &cluster.plane.api().await?;
    let is_ready = async || {
        let node = api.get(&Kind::Node.object("", NODE_NAME)).await?;
        Ok(condition(&node, "Ready").unwrap_or_default())
    };
    becomes("the node", is_ready, "True KubeletReady").await?;
    let (replicas, daemons) = (deployment("web").replicas(2), daemon_set("web"));
    let results = [
        report("the_static_pod_leads", the_static_pod_leads(api, node)).await,
        report("a_deployment_serves_each_revision", serves(cluster, replicas, 2)).await,
        report("a_daemon_set_serves_each_revision", serves(cluster, daemons, 1)).await,
        report("the_static_pod_never_restarted", the_static_pod_never_restarted(api)).await,
        report("removing_it_releases_the_lease", removing_it_releases_the_lease(api, node)).await,
    ];
    summary(results.iter().filter(|passed| **passed).count(), results.len(), "")
}

async fn the_static_pod_leads(api: &Api, node: &Node<'_>) -> Result<()> {
    node.install_rollcall().await?;
    // The API server takes the mirror pod only if its priority is that of its class.
    eventually("the static pod to be ready", TIMEOUT, async || {
        let pod = mirror_pod(api).await?;
        ensure!(is_serving(&pod), "its status is {}", pod["status"]);
        Ok(())
    })
    .await?;
    becomes("the Lease to be held", async || is_lease_held(api).await, true).await
}

async fn the_static_pod_never_restarted(api: &Api) -> Result<()> {
    let pod = mirror_pod(api).await?;
    ensure!(is_serving(&pod), "its status is {}", pod["status"]);
    is("restarts", &pod["status"]["containerStatuses"][0]["restartCount"], &json!(0))
}

/// As a container's first process, rollcall gets SIGTERM only if it handles it.
async fn removing_it_releases_the_lease(api: &Api, node: &Node<'_>) -> Result<()> {
    is("the Lease is held", is_lease_held(api).await?, true)?;
    node.remove_rollcall()?;
    becomes("the Lease to be held", async || is_lease_held(api).await, false).await
}

/// Takes a workload through an update and an undo, and asks each of its pods what it runs.
async fn serves(cluster: &Cluster, workload: Manifest, pods: usize) -> Result<()> {
    let kind = workload.text("/kind").to_lowercase();
    let (ns, target) = (Namespace::create(cluster, &kind).await?, format!("{kind}/web"));
    let [first, second] = WEB;
    let probe = json!({"httpGet": {"port": WEB_PORT}, "periodSeconds": 1});
    let container = json!({"image": first, "imagePullPolicy": "Never", "readinessProbe": probe});
    // The server ignores SIGTERM.
    let workload =
        workload.container(container).pod_spec(json!({"terminationGracePeriodSeconds": 1}));
    let answers = async || {
        ns.rolled_out(&target).await?;
        let mut answers = Vec::new();
        for pod in ns.live_pods().await? {
            answers.push(front_page(pod.text("/status/podIP")).await?);
        }
        anyhow::Ok(answers)
    };
    ns.apply(&workload).await?;
    is("the answers at first", answers().await?, vec![first; pods])?;
    ns.kubectl(&format!("set image {target} main={second}")).await?;
    is("the answers after the update", answers().await?, vec![second; pods])?;
    ns.kubectl(&format!("rollout undo {target}")).await?;
    is("the answers after the undo", answers().await?, vec![first; pods])
}

async fn front_page(address: &str) -> Result<String> {
    let stream = TcpStream::connect((address, WEB_PORT)).await;
    let mut stream = stream.with_context(|| format!("no pod answers at {address:?}"))?;
    let mut reply = String::new();
    stream.write_all(b"GET / HTTP/1.0\r\n\r\n").await?;
    stream.read_to_string(&mut reply).await?;
    Ok(reply.lines().last().unwrap_or_default().to_owned())
}

async fn mirror_pod(api: &Api) -> Result<Value> {
    api.get(&Kind::Pod.object("kube-system", &format!("rollcall-{NODE_NAME}"))).await
}

async fn is_lease_held(api: &Api) -> Result<bool> {
    Ok(!api.get(LEASE).await?.text("/spec/holderIdentity").is_empty())
}
