//! What `rollcall plan` costs as a whole process, beside Python's `json.load` of the same cluster.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::Result;

use super::report::verdict;
use super::sandbox::{self, DEPLOYMENTS, REPLICAS};
use super::testbed::Contender;
use super::{Bench, command, manifests, medians};

const TIMEOUT: Duration = Duration::from_secs(600);
/// For a plan of a few pods, from manifests.
const MOST_SECONDS: f64 = 0.1;

pub(super) async fn run(bench: &Bench) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let path = |name: &str| folder.path().join(name);
    let apart = manifests::deployment("apart", 3).anti_affinity(manifests::HOSTNAME, "apart");
    for (name, workload) in [
        ("usual", manifests::deployment("web", 10)),
        ("stall", apart),
        ("large", manifests::deployment("app-0", REPLICAS)),
    ] {
        fs::write(path(&format!("{name}.old")), workload.to_string())?;
        fs::write(path(name), workload.image("example.com/team/main:2.0.0").to_string())?;
    }
    println!("\n| rollcall plan | wall time, s | target |\n| --- | --- | --- |");
    for (title, from, new, code) in [
        ("a Deployment of 10 pods", "usual.old", "usual", 0),
        ("a stall of 3 pods, with its fixes", "stall.old", "stall", 3),
    ] {
        let [_, wall, _] = plan(bench, &path(from), &path(new), code).await?;
        let target = verdict(&MOST_SECONDS.to_string(), wall <= MOST_SECONDS);
        println!("| {title} | {wall:.3} | {target} |");
    }

    let nodes = 10 * bench.size(DEPLOYMENTS);
    dump(bench, nodes, &path("dump.json"), &path("dump.yaml")).await?;
    let load = async || Ok([command::json_load_seconds(&path("dump.json")).await?]);
    let [python] = medians(bench.repeats, load).await?;
    println!(
        "\n| one rollout, from a dump of {nodes} nodes and {} pods | input, MiB | peak memory, MiB | wall time, s | CPU, s | CPU of `json.load`, s | ratio | target |\n|{}",
        nodes * REPLICAS,
        " --- |".repeat(8)
    );
    for (format, from, most) in [("JSON", "dump.json", 0.5), ("YAML", "dump.yaml", 2.5)] {
        let [cpu, wall, peak] = plan(bench, &path(from), &path("large"), 0).await?;
        let (size, ratio) = (fs::metadata(path(from))?.len() >> 20, cpu / python);
        let target = verdict(&most.to_string(), ratio <= most);
        println!(
            "| {format} | {size} | {peak:.0} | {wall:.2} | {cpu:.2} | {python:.2} | {ratio:.2} | {target} |"
        );
    }
    Ok(())
}

/// CPU seconds, wall seconds and peak MiB.
async fn plan(bench: &Bench, from: &Path, new: &Path, exit_code: i32) -> Result<[f64; 3]> {
    let args = ["plan".into(), "--from".into(), from.into(), "-f".into(), new.into()];
    medians(bench.repeats, async || {
        let finished = command::run(&bench.rollcall, &args, TIMEOUT).await?;
        finished.expect_code(exit_code)?;
        Ok([finished.cpu_seconds, finished.wall_seconds, finished.peak_mib])
    })
    .await
}

/// What the real kubectl prints of a full sandbox.
async fn dump(bench: &Bench, nodes: usize, json: &Path, yaml: &Path) -> Result<()> {
    let plane = sandbox::launch(bench, Contender::Rollcall, nodes).await?.plane;
    sandbox::fill(&plane, nodes).await?;
    let dump = |file| command::dump(&plane, "nodes,deployments,replicasets,pods", file);
    tokio::try_join!(dump(json), dump(yaml)).map(drop)
}
