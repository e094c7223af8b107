//! What each of a client's verbs costs the sandbox, beside etcd and kube-apiserver.

use std::time::{Duration, Instant};

use anyhow::Result;
use rollcall_fixtures::Manifest;
use serde_json::json;

use super::player::play;
use super::script::{Call, Step, collection};
use super::testbed::Contender;
use super::{Bench, manifests, report};
use crate::api::Api;
use crate::control_plane::{ControlPlane, ServerOptions};
use crate::wait::{TIMEOUT, eventually};

const OBJECTS: usize = 500;
const PAGE: usize = 50;
/// Reads are cheap, so each object is read this often.
const READS: usize = 5;
/// So many objects take every verb first, so that nothing is measured at its first use.
const WARM_UP: usize = 20;
const REST: Duration = Duration::from_secs(2);

pub(super) async fn run(bench: &Bench) -> Result<()> {
    let deployment = |name: &str| manifests::deployment(name, 0);
    for (title, make) in [
        ("a Deployment", deployment as fn(&str) -> Manifest),
        ("a custom resource with CEL rules", manifests::pipeline),
    ] {
        let objects = manifests::many(WARM_UP + bench.size(OBJECTS), make);
        let job = async |contender| measure(bench, contender, &objects).await;
        let verbs = ["create", "get", "patch", "apply", "paged list"];
        report::print(
            &format!("server CPU for {title}, µs an object"),
            &bench.contest_without_workers(job).await?,
            verbs.map(|verb| (verb, Some(0.1))),
        );
    }
    Ok(())
}

async fn measure(bench: &Bench, contender: Contender, objects: &[Manifest]) -> Result<[f64; 5]> {
    let plane = match contender {
        Contender::Stock { .. } => {
            let server = ServerOptions { is_memory_measured: true, ..ServerOptions::default() };
            ControlPlane::start_with(&bench.binaries, server).await?
        }
        Contender::Rollcall => {
            let flags = ["--nodes=0", "--controllers="].map(String::from);
            ControlPlane::start_sandbox(&bench.binaries, &bench.rollcall, &flags).await?
        }
    };
    let (api, (first, rest)) = (plane.api().await?, objects.split_at(WARM_UP));
    define_pipelines(&api).await?;
    for (steps, _) in verbs(first, first.len()) {
        play(&api, &steps).await?;
    }
    let before = plane.cpu_seconds()?;
    tokio::time::sleep(REST).await;
    let idle_share = (plane.cpu_seconds()? - before) / REST.as_secs_f64();

    let mut figures = [0.0; 5];
    for ((steps, count), figure) in verbs(rest, objects.len()).iter().zip(&mut figures) {
        let (before, began) = (plane.cpu_seconds()?, Instant::now());
        plane.supervise(play(&api, steps)).await?;
        let seconds = plane.cpu_seconds()? - before - idle_share * began.elapsed().as_secs_f64();
        *figure = seconds * 1e6 / *count as f64;
    }
    Ok(figures)
}

async fn define_pipelines(api: &Api) -> Result<()> {
    let definition = manifests::pipeline_definition();
    api.create(&collection(&definition), &definition).await?;
    let path = collection(&manifests::pipeline("any"));
    eventually("the definition to be served", TIMEOUT, async || api.get(&path).await.map(drop))
        .await
}

/// The steps of each verb, and how many objects they handle. A list then finds `total` objects.
fn verbs(objects: &[Manifest], total: usize) -> [(Vec<Step>, usize); 5] {
    let each = |times: usize, call: fn(&Manifest) -> Call| {
        let send = |_| Step::Send(objects.iter().map(call).collect());
        ((0..times).map(send).collect(), times * objects.len())
    };
    let list = |_| Step::Page { path: collection(&objects[0]), limit: PAGE, total };
    [
        each(1, Call::create),
        each(READS, Call::get),
        each(1, |object| Call::patch(object, &json!({"spec": {"minReadySeconds": 1}}))),
        each(1, |object| Call::apply(&object.clone().min_ready(2))),
        ((0..READS).map(list).collect(), READS * total),
    ]
}
