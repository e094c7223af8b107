//! What the opt-in controllers cost. Each run has a control plane of its own.

use std::time::Instant;

use anyhow::Result;
use jiff::Timestamp;
use serde_json::json;

use super::manifests::{self, indexed, many, yearly};
use super::script::Script;
use super::testbed::{Limit, Testbed};
use super::{Bench, report};
use crate::api::Kind;

const NODES: usize = 100;

pub(super) async fn stateful_set(bench: &Bench) -> Result<()> {
    let pods = bench.size(1000);
    let script =
        cluster(bench).deploy(&[manifests::workload(Kind::StatefulSet, "db").replicas(pods)]);
    run(bench, &format!("a StatefulSet starts {pods} pods in order"), &["statefulset"], script)
        .await
}

pub(super) async fn indexed_job(bench: &Bench) -> Result<()> {
    let pods = bench.size(5000);
    let script = cluster(bench).create(&[indexed(job("batch"), pods)]);
    let title = format!("a fully parallel Indexed Job of {pods} pods");
    run(bench, &title, &["job"], script.until_status(Kind::Job, "succeeded", pods)).await
}

pub(super) async fn cron_jobs(bench: &Bench) -> Result<()> {
    let all = many(bench.size(1000), |name| yearly(name, &job(name)));
    let script = cluster(bench).create(&all).run_missed(&all);
    run(bench, &format!("{} CronJobs run once each", all.len()), &["cronjob", "job"], script).await
}

fn cluster(bench: &Bench) -> Script {
    Script::on_nodes(bench.size(NODES)).create(&[manifests::config()]).measure()
}

/// With a pod of production size.
fn job(name: &str) -> rollcall_fixtures::Manifest {
    let template = &manifests::deployment(name, 1)["spec"]["template"];
    rollcall_fixtures::job(name).spec(json!({"template": template}))
}

async fn run(
    bench: &Bench,
    title: &str,
    controllers: &'static [&'static str],
    script: Script,
) -> Result<()> {
    let job = async |contender| {
        let testbed = Testbed::new(bench, script.nodes).await?.with_controllers(controllers);
        testbed.play(&script.set_up).await?;
        let mut manager = testbed.start(contender, Limit::Lifted)?;
        let before = manager.once_quiet().await?;
        let (since, began) = (Timestamp::now(), Instant::now());
        testbed.play(&script.work).await?;
        let wall = began.elapsed().as_secs_f64();
        let writes = testbed.writes_since(since).await?.len() as f64;
        Ok([wall, manager.usage()?.cpu_seconds - before.cpu_seconds, writes])
    };
    let figures = [("wall time, s", None), ("CPU, s", Some(0.1)), ("API writes", None)];
    report::print(title, &bench.contest(bench.repeats.get(), job).await?, figures);
    Ok(())
}
