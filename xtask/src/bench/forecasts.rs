//! How long `rollcall plan` takes, as a whole process.

use std::fs::{self, File};
use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};
use tokio::process::Command;

use super::report::verdict;
use super::sandbox::{DEPLOYMENTS, NODES, REPLICAS, deploy};
use super::{Bench, manifests, medians};
use crate::cluster::{Cluster, ClusterSpec, Manager};

pub(super) async fn run(bench: &Bench) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = |name: &str| folder.path().join(name);
    let apart = manifests::deployment("apart", 3).anti_affinity("kubernetes.io/hostname", "apart");
    for (name, workload) in [
        ("usual", manifests::deployment("web", 10)),
        ("stall", apart),
        ("large", manifests::deployment("app-0", REPLICAS)),
    ] {
        fs::write(path(&format!("{name}.old")), workload.to_string())?;
        fs::write(path(name), workload.image("example.com/team/main:2.0.0").to_string())?;
    }
    dump(bench, &path("dump.json"), &path("dump.yaml")).await?;

    println!("\n| rollcall plan | input, MiB | time, s | target |\n| --- | --- | --- | --- |");
    for (title, from, new, code, most) in [
        ("a Deployment of 10 pods", "usual.old", "usual", 0, 0.1),
        ("a stall of 3 pods, with its fixes", "stall.old", "stall", 3, 0.1),
        ("30 pods, from a JSON dump of 1,000 nodes and 30,000 pods", "dump.json", "large", 0, 5.0),
        ("the same, from YAML", "dump.yaml", "large", 0, 5.0),
    ] {
        let [seconds] = medians(bench.repeats, async || {
            let (mut command, began) = (Command::new(&bench.rollcall), Instant::now());
            let output = command
                .args(["plan", "--from"])
                .arg(path(from))
                .arg("-f")
                .arg(path(new))
                .output()
                .await?;
            ensure!(output.status.code() == Some(code), "{title}: {output:?}");
            Ok([began.elapsed().as_secs_f64()])
        })
        .await?;
        let (size, target) = (fs::metadata(path(from))?.len() >> 20, most.to_string());
        println!("| {title} | {size} | {seconds:.3} | {} |", verdict(&target, seconds <= most));
    }
    Ok(())
}

/// What the real kubectl prints of a full sandbox.
async fn dump(bench: &Bench, json: &Path, yaml: &Path) -> Result<()> {
    let plan = ClusterSpec { nodes: NODES, ..ClusterSpec::new(Manager::Sandbox) };
    let cluster = Cluster::launch(plan, &bench.binaries, Some(bench.rollcall.clone())).await?;
    cluster
        .run(deploy(&cluster.plane.api().await?, manifests::deployment, DEPLOYMENTS, REPLICAS))
        .await?;
    for (format, file) in [("json", json), ("yaml", yaml)] {
        let mut kubectl = Command::from(cluster.plane.kubectl());
        kubectl
            .args(["get", "nodes,deployments,replicasets,pods", "-A", "-o", format])
            .stdout(File::create(file)?);
        ensure!(
            kubectl.kill_on_drop(true).status().await?.success(),
            "kubectl could not dump the sandbox"
        );
    }
    Ok(())
}
