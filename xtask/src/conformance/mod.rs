//! `cargo xtask conformance`: Kubernetes' own e2e tests of the workloads, from a binary that the
//! user supplies.

mod commands;
mod verdict;

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::Value;
use tokio::process::Command;

use self::verdict::TestState;
use crate::api::Fields;
use crate::cluster::{Cluster, ClusterSpec, Manager};
use crate::control_plane::{RollcallSource, User};

const GROUPS: &str = "Deployment|ReplicaSet|ReplicationController|Daemon set|ControllerRevision|\
    StatefulSet|Job|TTLAfterFinished|CronJob|DisruptionController";
/// These run a command in a container, or need one restarted or refused by its kubelet.
const NEED_CONTAINERS: &str = "provide basic identity|StatefulSetBasic.*matching orphans|predecessor fails|rolling updates and roll backs|\
    predictable order|Burst scaling|recreate evicted|creating a working|are locally restarted";
/// A real API server would dial the pod's address, which is not on this machine.
const DIAL_PODS: &str = "should serve a basic image";
/// Most tests only wait.
const AT_ONCE: usize = 16;
/// The images that the tests rely on being absent.
const MISSING_IMAGES: [&str; 3] = ["*:404", "*:nonexistent", "*:non-existent"];

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Kubernetes' e2e.test binary
    #[arg(long, value_name = "PATH")]
    e2e_test: PathBuf,
    /// What to test
    #[arg(long, value_enum, default_value_t = Manager::Sandbox)]
    manager: Manager,
    /// Run only the tests whose name matches this regular expression
    #[arg(long, default_value = "")]
    focus: String,
    #[command(flatten)]
    rollcall: RollcallSource,
}

pub(crate) async fn run(options: Options) -> Result<ExitCode> {
    ensure!(options.e2e_test.is_file(), "--e2e-test: no file {}", options.e2e_test.display());
    let plan = ClusterSpec {
        broken_images: &MISSING_IMAGES,
        more_of_stock: &["root-ca-cert-publisher"],
        ..ClusterSpec::new(options.manager)
    };
    let cluster = Cluster::start(plan, &options.rollcall).await?;
    let api = cluster.plane.api().await?;
    let _commands = commands::play(&api).await?;
    let mut specs = cluster.run(run_all(&options, &cluster)).await?;
    specs.sort_by_key(name);

    for spec in &specs {
        let reason = spec.text("/Failure/Message").split_whitespace().collect::<Vec<_>>().join(" ");
        println!(
            "{:9}{}{}{reason:.200}",
            spec.text("/State"),
            name(spec),
            if reason.is_empty() { "" } else { ": " }
        );
    }
    let tests: Vec<_> =
        specs.iter().map(|spec| (name(spec), TestState::read(spec.text("/State")))).collect();
    let [passed, failed, skipped] = [TestState::Passed, TestState::Failed, TestState::Skipped]
        .map(|wanted| tests.iter().filter(|(_, state)| *state == wanted).count());
    let surprises =
        verdict::surprises(&tests, &verdict::EXPECTED_FAILURES, !options.focus.is_empty());
    surprises.iter().for_each(|surprise| println!("{surprise}"));
    let verdict = if surprises.is_empty() { "as expected" } else { "NOT as expected" };
    println!("{passed} passed, {failed} failed, {skipped} skipped themselves: {verdict}");
    if surprises.is_empty() {
        return Ok(ExitCode::SUCCESS);
    }
    println!("The logs are in {}", cluster.plane.keep_logs().display());
    Ok(ExitCode::FAILURE)
}

/// Runs each test in a process of its own: side by side, and then those that ask to be alone.
async fn run_all(options: &Options, cluster: &Cluster) -> Result<Vec<Value>> {
    let mut skip = format!("--ginkgo.skip={NEED_CONTAINERS}");
    if options.manager != Manager::Sandbox {
        skip = format!("{skip}|{DIAL_PODS}");
    }
    let focus = format!(r"--ginkgo.focus=\[sig-apps\] ({GROUPS}) .*{}", options.focus);
    let found = ginkgo(0, &["--ginkgo.dry-run", &focus, &skip], options, cluster).await?;
    let mut specs = Vec::new();
    for (is_serial, at_once) in [(false, AT_ONCE), (true, 1)] {
        let chosen = (1..).zip(&found).filter(|(_, it)| name(it).contains("[Serial]") == is_serial);
        let runs = stream::iter(chosen).map(async |(number, spec)| {
            let words = name(spec).replace(|letter: char| !letter.is_alphanumeric(), ".");
            let arguments = [&format!("--ginkgo.focus= {words}$"), "--ginkgo.timeout=7m"];
            let reports = ginkgo(number, &arguments, options, cluster).await?;
            ensure!(!reports.is_empty(), "this test was listed, but did not run: {}", name(spec));
            Ok(reports)
        });
        specs.extend(runs.buffer_unordered(at_once).try_concat().await?);
    }
    Ok(specs)
}

/// Returns the report of each test that the arguments chose.
async fn ginkgo(
    index: usize,
    arguments: &[&str],
    options: &Options,
    cluster: &Cluster,
) -> Result<Vec<Value>> {
    let [report, log] =
        ["json", "log"].map(|it| cluster.plane.logs().join(format!("e2e-{index}.{it}")));
    let log_file = File::create(&log)?;
    let status =
        Command::from(cluster.plane.client(&std::path::absolute(&options.e2e_test)?, User::Admin))
            .args(["--provider=skeleton", "--ginkgo.no-color", "--dump-logs-on-failure=false"])
            .args(arguments)
            .arg(format!("--ginkgo.json-report={}", report.display()))
            .stdout(log_file.try_clone()?)
            .stderr(log_file)
            .kill_on_drop(true)
            .status()
            .await?;
    let report = fs::read_to_string(report)
        .with_context(|| format!("the tests left no report ({status}); see {}", log.display()))?;
    let report: Value = report.parse()?;
    let has_run = |spec: &&Value| {
        spec["LeafNodeType"] == "It"
            && (spec.number("/NumAttempts") > 0 || spec["State"] == "passed")
    };
    Ok(report.items("/0/SpecReports").iter().filter(has_run).cloned().collect())
}

fn name(spec: &Value) -> String {
    let words = spec.items("/ContainerHierarchyTexts").iter().chain([&spec["LeafNodeText"]]);
    words.map(|it| it.text("")).collect::<Vec<_>>().join(" ").replace("[sig-apps] ", "")
}
