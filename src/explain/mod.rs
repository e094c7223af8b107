//! `rollcall explain`: where a rollout stands, and why it is stuck.

mod answer;
pub(crate) mod question;
mod text;
mod watch;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Result, ensure};
use rollcall_forecast::{Options, Snapshot, State};
use rollcall_objects::{LabelSelector, Text};

use self::answer::{Answer, Cluster};
use self::question::{Question, subject, workloads_of};
use crate::config_flags::ConfigFlags;
use crate::plan::{NEEDS_ATTENTION, duration};
use crate::{manifests, process, terminal};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The workload, such as deploy/web or ds agent [default: every one that is not whole]
    #[arg(value_name = "KIND/NAME", num_args = 0..=2, conflicts_with = "files")]
    workload: Vec<String>,

    /// The workloads of these manifests: files, folders, or - for standard input
    #[arg(short = 'f', long = "filename", value_name = "FILE", num_args = 1..)]
    files: Vec<PathBuf>,

    /// Only the workloads with these labels, such as app=web
    #[arg(short = 'l', long, value_name = "SELECTOR")]
    selector: Option<LabelSelector>,

    /// Read a dump, or manifests that are first brought up [default: the live cluster]
    #[arg(long, value_name = "CURRENT", num_args = 1.., conflicts_with_all = ["kubeconfig", "context", "watch"])]
    from: Vec<PathBuf>,

    /// Read the subfolders of the folders that -f and --from name
    #[arg(short = 'R', long)]
    recursive: bool,

    /// The namespace [default: the context's, or with --from all]
    #[arg(short, long)]
    namespace: Option<String>,

    /// Look in every namespace, and show the budgets that block drains
    #[arg(short = 'A', long, conflicts_with = "files")]
    all_namespaces: bool,

    /// Follow the rollout until it completes, or is stuck for good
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

impl Args {
    /// `default` is the namespace of manifests that name none, and `scope` where to look without -n.
    fn question(&self, default: &Text, scope: &Text) -> Result<(Question, Vec<String>)> {
        let (kind, name) = subject(&self.workload)?;
        let named = self.namespace.as_deref().map(Text::from);
        let manifests = manifests::read(&self.files, self.recursive)?;
        let listed = (!self.files.is_empty())
            .then(|| workloads_of(&manifests.files, named.as_ref().unwrap_or(default)))
            .transpose()?;
        let namespaces = match &listed {
            Some(listed) => listed.iter().map(|name| name.key.namespace.clone()).collect(),
            None if self.all_namespaces => [Text::default()].into(),
            None => [named.unwrap_or_else(|| scope.clone())].into(),
        };
        let (selector, has_budgets) =
            (self.selector.clone(), self.all_namespaces && kind.is_none());
        Ok((Question { namespaces, kind, name, selector, listed, has_budgets }, manifests.warnings))
    }
}

pub(crate) fn run(args: &Args) -> Result<ExitCode> {
    let pipes = args.files.iter().chain(&args.from).filter(|path| *path == Path::new("-"));
    ensure!(pipes.count() <= 1, "standard input can be read only once; name a file for the other");
    subject(&args.workload)?;
    let options =
        Options { kubectl_flags: args.config_flags.kubectl_flags(), ..Options::default() };
    let state = match args.from.is_empty() {
        true => process::block_on(of_cluster(args, options))?,
        false => print(&of_files(args, &options)?, args.output)?,
    };
    Ok(if state == State::Stuck { ExitCode::from(NEEDS_ATTENTION) } else { ExitCode::SUCCESS })
}

async fn of_cluster(args: &Args, options: Options) -> Result<State> {
    let server = args.config_flags.connect().await?;
    let (question, warnings) = args.question(server.namespace(), server.namespace())?;
    let cluster = Cluster { server, question, options, warnings };
    match args.watch {
        true => watch::follow(&cluster, args.output, args.timeout.filter(|it| !it.is_zero())).await,
        false => print(&cluster.ask(&BTreeSet::new()).await?, args.output),
    }
}

fn of_files(args: &Args, options: &Options) -> Result<Answer> {
    let namespace = Text::from(args.namespace.as_deref().unwrap_or("default"));
    let (question, warnings) = args.question(&namespace, &Text::default())?;
    let current = manifests::read(&args.from, args.recursive)?;
    let mut snapshot = Snapshot::from_files(current.files, &namespace, options)?;
    warnings.into_iter().chain(current.warnings).for_each(|warning| snapshot.warn(warning));
    let all =
        rollcall_forecast::explain(&snapshot, &question.workloads(&snapshot)?, true, options)?;
    Answer::new(&snapshot, &question, all, &BTreeSet::new(), options)
}

fn print(answer: &Answer, format: Format) -> Result<State> {
    terminal::print(&match format {
        Format::Text => text::draw(answer).text,
        Format::Json => terminal::json(&serde_json::to_string_pretty(answer)?),
    })?;
    Ok(answer.state)
}
