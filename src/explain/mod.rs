//! `rollcall explain`: where a live rollout stands, and why it is stuck.

mod text;
mod watch;

use std::collections::BTreeSet;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use rollcall_client::ApiClient;
use rollcall_forecast::{Explanation, ObjectRef, Options, State};
use rollcall_objects::{Key, Kind, Text};
use rollcall_workloads::WorkloadController;
use serde::Serialize;

use crate::config_flags::ConfigFlags;
use crate::plan::{NEEDS_ATTENTION, duration};
use crate::snapshot::{SnapshotReader, WORKLOADS};
use crate::{process, terminal};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The workload, such as deploy/web or ds agent [default: every one that is not whole]
    #[arg(value_name = "KIND/NAME", num_args = 0..=2)]
    workload: Vec<String>,

    /// The namespace [default: the context's]
    #[arg(short, long)]
    namespace: Option<String>,

    /// Look in every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,

    /// Follow the rollout until it completes, or is stuck
    #[arg(short, long)]
    watch: bool,

    /// With --watch, give up with an error after this long, such as 5m
    #[arg(long, value_name = "DURATION", value_parser = duration, requires = "watch")]
    timeout: Option<Duration>,

    /// How to print it. With --watch, JSON is one line for each change
    #[arg(short, long, value_enum, value_name = "FORMAT", default_value = "text")]
    output: Format,

    #[command(flatten)]
    config_flags: ConfigFlags,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

/// What was asked about.
struct Question {
    server: ApiClient,
    namespaces: BTreeSet<Text>,
    kind: Option<Kind>,
    name: Option<Text>,
    options: Options,
}

#[derive(PartialEq, Serialize)]
struct Answer {
    /// That of the worst workload.
    state: State,
    workloads: Vec<Explanation>,
    /// How many more were looked at, and are whole.
    healthy: usize,
    warnings: Vec<String>,
}

pub(crate) fn run(args: &Args) -> Result<ExitCode> {
    let (kind, name) = subject(&args.workload)?;
    let state = process::block_on(async {
        let server = args.config_flags.connect().await?;
        let namespace = match &args.namespace {
            _ if args.all_namespaces => Text::default(),
            Some(namespace) => namespace.as_str().into(),
            None => server.namespace().clone(),
        };
        let options =
            Options { kubectl_flags: args.config_flags.kubectl_flags(), ..Options::default() };
        let question = Question { server, namespaces: [namespace].into(), kind, name, options };
        if args.watch {
            let patience = args.timeout.filter(|it| !it.is_zero()).unwrap_or(Duration::MAX);
            let followed =
                tokio::time::timeout(patience, watch::follow(&question, args.output)).await;
            return followed.ok().context("the rollout is still on its way after --timeout")?;
        }
        let answer = question.ask(&BTreeSet::new()).await?;
        terminal::print(&match args.output {
            Format::Text => text::draw(&answer).text,
            Format::Json => serde_json::to_string_pretty(&answer)? + "\n",
        })?;
        Ok(answer.state)
    })?;
    Ok(if state == State::Stuck { ExitCode::from(NEEDS_ATTENTION) } else { ExitCode::SUCCESS })
}

impl Question {
    /// Whole workloads are left out, unless they were named or are among those to `keep`.
    async fn ask(&self, keep: &BTreeSet<(&str, Key)>) -> Result<Answer> {
        let mut reader = SnapshotReader::new(&self.server, &self.namespaces);
        // A budget is no workload, so it is explained only when asked for.
        let others: &[_] = match self.kind {
            None | Some(Kind::CRON_JOB) => &[Kind::CRON_JOB, Kind::JOB],
            Some(Kind::JOB) => &[Kind::JOB],
            Some(Kind::POD_DISRUPTION_BUDGET) => &[Kind::POD_DISRUPTION_BUDGET],
            Some(_) => &[],
        };
        reader.read([&WORKLOADS, others, &[Kind::POD, Kind::EVENT, Kind::NODE]].concat()).await?;
        reader.read_particulars().await?;
        let sets = self.kind.is_none_or(|it| it == Kind::DEPLOYMENT).then_some(Kind::REPLICA_SET);
        if let Some(kind) = self
            .kind
            .into_iter()
            .chain([Kind::POD])
            .chain(sets)
            .find(|it| reader.denied.contains(it))
        {
            bail!(
                "permission refused: these credentials may not list {} {}",
                kind.qualified_plural(),
                self.place()
            );
        }
        let is_asked = |name: &&ObjectRef| {
            self.kind.is_none_or(|it| it == name.kind)
                && self.name.as_ref().is_none_or(|it| *it == name.key.name)
        };
        let names: Vec<_> =
            reader.snapshot.names(self.name.is_some()).filter(is_asked).cloned().collect();
        if let (Some(kind), Some(name), []) = (self.kind, &self.name, &*names) {
            bail!("there is no {kind} {name:?} {}", self.place());
        }
        let mut all = rollcall_forecast::explain(&reader.snapshot, &names, false, &self.options)?;
        if all.iter().any(|it| it.lacks_room) {
            reader.read_room().await?;
            reader.read_node_news().await?;
            all = rollcall_forecast::explain(&reader.snapshot, &names, true, &self.options)?;
        }
        let (workloads, healthy): (Vec<_>, Vec<_>) = all.into_iter().partition(|it| {
            self.name.is_some()
                || it.state != State::Complete
                || keep.contains(&(it.kind, Key::new(&it.namespace, &it.name)))
        });
        // An overlap is worth knowing of before it does harm.
        let overlaps: BTreeSet<_> = healthy.iter().flat_map(|it| &it.warnings).collect();
        let overlaps = overlaps
            .into_iter()
            .filter(|it| workloads.iter().all(|shown| !shown.warnings.contains(it)));
        Ok(Answer {
            state: workloads.iter().map(|it| it.state).max().unwrap_or(State::Complete),
            warnings: reader.snapshot.warnings().iter().chain(overlaps).cloned().collect(),
            healthy: healthy.len(),
            workloads,
        })
    }

    fn place(&self) -> String {
        let namespace = self.namespaces.first().filter(|it| !it.is_empty());
        namespace
            .map_or("across all namespaces".to_owned(), |it| format!("in the namespace {it:?}"))
    }
}

/// `deploy/web`, `deployment.apps web`, or a kind alone.
fn subject(words: &[String]) -> Result<(Option<Kind>, Option<Text>)> {
    let (kind, name) = match words {
        [] => return Ok((None, None)),
        [both] => both.split_once('/').map_or((&**both, None), |(kind, name)| (kind, Some(name))),
        [kind, name, ..] => (&**kind, Some(&**name)),
    };
    ensure!(!kind.contains('/') && name != Some(""), "name one workload, such as deploy/web");
    let word = kind.split('.').next().unwrap_or_default().to_lowercase();
    let is_called = |kind: &Kind| {
        kind.resource().is_some_and(|it| {
            [it.name, it.singular_name].iter().chain(&it.short_names).any(|it| *it == word)
        })
    };
    let Some(kind) =
        WorkloadController::ALL.map(WorkloadController::kind).into_iter().find(is_called)
    else {
        bail!(
            "{kind:?} is not a kind that it can explain; give deploy, sts, ds, rs, rc, job, cronjob or pdb, as in deploy/web"
        );
    };
    Ok((Some(kind), name.map(Text::from)))
}
