//! One case from start to end: the forecast, the real thing, `explain`, and the first fix.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tokio::process::Command;

use super::case::{Case, Disruption, RELEASE_SELECTOR};
use super::evidence::Evidence;
use super::judge::{Answer, judge_outcomes, judge_refusal};
use super::real::{Stage, Testbed, WorkloadOutcome};
use super::tally::{Ending, Finding, Report};
use crate::api::Fields;
use crate::cluster::BROKEN_IMAGE;
use crate::control_plane::{User, output_of};

const MANIFESTS: &str = "new.yaml";
const ANSWER_TIMEOUT: Duration = Duration::from_secs(300);
/// `explain` gives some causes a minute to pass by themselves.
const EXPLAIN_TIMEOUT: Duration = Duration::from_secs(75);
const EXPLAIN_PERIOD: Duration = Duration::from_secs(10);

type Outcomes = BTreeMap<String, WorkloadOutcome>;

struct Player<'a> {
    testbed: &'a Testbed,
    case: &'a Case,
    evidence: &'a Evidence<'a>,
    stage: Stage<'a>,
    report: &'a mut Report,
}

pub(super) async fn play(testbed: &Testbed, case: &Case, evidence: &Path) -> Report {
    let start = Instant::now();
    let mut report =
        Report { name: case.name.clone(), features: case.features.clone(), ..Report::default() };
    if let Err(error) = play_and_remove(testbed, case, evidence, &mut report).await {
        report.add(Finding::NotPlayed, format!("{error:#}"));
    }
    Report { took: start.elapsed(), ..report }
}

async fn play_and_remove(
    testbed: &Testbed,
    case: &Case,
    parent: &Path,
    report: &mut Report,
) -> Result<()> {
    let evidence = Evidence::create(parent, &case.name)?;
    let stage = Stage::new(testbed, case, &evidence);
    let mut player = Player { testbed, case, evidence: &evidence, stage, report };
    if let Err(error) = player.play().await {
        player.report.add(Finding::NotPlayed, format!("{error:#}"));
    }
    if player.report.deserves_a_look() {
        player.report.evidence = Some(evidence.folder.clone());
        evidence.dump(&testbed.api, "end.json").await?;
    }
    player.stage.remove().await?;
    if report.evidence.is_none() { evidence.discard() } else { Ok(()) }
}

impl Player<'_> {
    async fn play(&mut self) -> Result<()> {
        let (case, flags) = (self.case, &self.case.flags);
        self.stage.set_up(self.evidence).await?;
        let forecast = self.forecast().await?;
        // A forecast that completes must do so with the nodes that it counted.
        let new_nodes = match forecast.code {
            Some(0) => u32::try_from(forecast.json.number("/newNodes"))?,
            _ => u32::MAX,
        };
        let new_nodes = new_nodes.min(flags.max_new_nodes.unwrap_or_default());

        if !case.manifests.is_empty() {
            if let Err(refusal) =
                self.stage.apply(&self.evidence.path(MANIFESTS), flags.prune).await
            {
                self.report.ending = Ending::Refused;
                judge_refusal(&forecast, &format!("{refusal:#}"), MANIFESTS, self.report);
                return Ok(());
            }
            self.stage.play_out(new_nodes).await?;
        }
        if let Some(disruption) = &flags.disruption {
            self.stage.disrupt(disruption).await?;
            self.stage.play_out(new_nodes).await?;
        }
        let outcomes = self.stage.outcomes().await?;
        let stalls = outcomes.values().any(|outcome| outcome.stalls);
        self.report.ending = if stalls { Ending::Stalls } else { Ending::Completes };
        self.evidence.write("outcomes.txt", &format!("{outcomes:#?}\n"))?;
        if !forecast.is_forecast() {
            self.report.add(Finding::WrongError, forecast.printed);
            return Ok(());
        }
        judge_outcomes(&forecast, &case.name, &outcomes, self.report);

        let really_stalls =
            |said: &&Value| outcomes.get(said.text("/name")).is_some_and(|real| real.stalls);
        let stalled =
            forecast.workloads().filter(|said| said["verdict"] == "stalls").filter(really_stalls);
        let stalled: Vec<_> = stalled.collect();
        for said in &stalled {
            self.compare_with_explain(said, &outcomes[said.text("/name")]).await?;
        }
        match stalled.iter().find(|said| !said.items("/fixes").is_empty()).or(stalled.first()) {
            Some(said) => self.try_fix(said, &outcomes).await,
            None => Ok(()),
        }
    }

    async fn forecast(&self) -> Result<Answer> {
        let (flags, mut arguments) =
            (&self.case.flags, vec![format!("--namespace={}", self.case.name)]);
        if !self.case.manifests.is_empty() {
            self.evidence.write_manifests(MANIFESTS, &self.case.manifests)?;
            arguments.extend(["-f".into(), MANIFESTS.into()]);
        }
        if flags.prune {
            arguments.extend(["--prune", "-l", RELEASE_SELECTOR].map(String::from));
        }
        // Until a pod has tried, nothing in a cluster shows that an image cannot be pulled.
        if !self.stage.has_failed_pull() {
            arguments.push(format!("--broken-image={BROKEN_IMAGE}"));
        }
        arguments.extend(flags.max_new_nodes.map(|nodes| format!("--max-new-nodes={nodes}")));
        match &flags.disruption {
            Some(Disruption::Drain { selector, parallel }) => {
                arguments.extend([format!("--drain={selector}"), format!("--parallel={parallel}")]);
            }
            Some(Disruption::Lose { selector }) => arguments.push(format!("--lose={selector}")),
            None => {}
        }
        let replay = shlex::try_join(arguments.iter().map(String::as_str))?;
        self.evidence
            .write("replay.sh", &format!("rollcall plan --from before.json {replay} \"$@\"\n"))?;
        self.evidence.dump(&self.testbed.api, "before.json").await?;

        arguments.extend(flags.server_dry_run.then(|| "--server-dry-run".into()));
        self.ask("plan", &arguments).await
    }

    /// Runs rollcall on the live cluster, and keeps what it prints.
    async fn ask(&self, subcommand: &str, arguments: &[String]) -> Result<Answer> {
        let cluster = &self.testbed.cluster;
        let mut command = Command::new(cluster.rollcall.as_ref().context("no rollcall binary")?);
        command.args([subcommand, "-o", "json"]).args(arguments).current_dir(&self.evidence.folder);
        command.env("KUBECONFIG", cluster.plane.kubeconfig(User::Admin)).kill_on_drop(true);
        let output = tokio::time::timeout(ANSWER_TIMEOUT, command.output()).await;
        let output = output.with_context(|| format!("{subcommand} does not end"))??;
        let json = serde_json::from_slice(&output.stdout).unwrap_or_default();
        let printed = String::from_utf8(output.stdout)?;
        self.evidence.write(&format!("{subcommand}.json"), &printed)?;
        Ok(Answer {
            code: output.status.code(),
            json,
            printed: printed + &String::from_utf8(output.stderr)?,
        })
    }

    async fn compare_with_explain(&mut self, said: &Value, real: &WorkloadOutcome) -> Result<()> {
        // A blocked drain is no state of the workload, so `explain` cannot see it.
        if real.blocks_drain {
            return Ok(());
        }
        let (name, start) = (said.text("/name"), Instant::now());
        let arguments =
            [format!("{}/{name}", real.kind.plural()), format!("--namespace={}", self.case.name)];
        let mut answer = self.ask("explain", &arguments).await?;
        while answer.json["state"] == "progressing" && start.elapsed() < EXPLAIN_TIMEOUT {
            tokio::time::sleep(EXPLAIN_PERIOD).await;
            answer = self.ask("explain", &arguments).await?;
        }
        let explained = &answer.json["workloads"][0];
        if answer.code != Some(3) || explained["reason"] != said["reason"] {
            let (state, reason) = (&explained["state"], &explained["reason"]);
            let detail =
                format!("{name} is {state} for {reason}, and plan said {}", said["reason"]);
            self.report.add(Finding::ExplainDisagrees, detail);
        }
        Ok(())
    }

    /// If the first fix is only advice, the first that can be run must work.
    async fn try_fix(&mut self, said: &Value, before: &Outcomes) -> Result<()> {
        let (name, fixes) = (said.text("/name"), said.items("/fixes"));
        let Some(first) = fixes.first() else {
            self.report.add(Finding::NoFix, format!("{name}: {}", said.text("/cause")));
            return Ok(());
        };
        if !can_run(first) {
            self.report.add(
                Finding::FixIsAdvice,
                format!("{}: {}", said.text("/reason"), first.text("/change")),
            );
        }
        let Some(fix) = fixes.iter().find(|fix| can_run(fix)) else { return Ok(()) };
        self.evidence.dump(&self.testbed.api, "stalled.json").await?;
        let change = fix.text("/change");
        match self.check_fix(name, fix, before).await {
            Err(error) => self.report.add(Finding::FixFails, format!("{change}: {error:#}")),
            Ok(()) if can_run(first) => self.report.add(Finding::FixWorks, change.to_owned()),
            Ok(()) => {}
        }
        Ok(())
    }

    async fn check_fix(&mut self, name: &str, fix: &Value, before: &Outcomes) -> Result<()> {
        let (claims, flags) = (self.stage.claims(), &self.case.flags);
        self.stage.interrupt_drain();
        if let Some(command) = fix["command"].as_str() {
            output_of(self.testbed.cluster.plane.shell(command)).await?;
        }
        for (count, model) in nodes_to_add(fix) {
            for _ in 0..count {
                self.stage.join_copy_of(model).await?;
            }
        }
        self.stage.play_out(flags.max_new_nodes.unwrap_or_default()).await?;
        ensure!(claims.is_subset(&self.stage.claims()), "it deleted a claim");
        for (other, after) in self.stage.outcomes().await?.iter().filter(|(_, after)| after.stalls)
        {
            ensure!(other != name, "{name} still stalls: {after:?}");
            // A drain that gets further may meet what it had not reached.
            let is_drain = matches!(flags.disruption, Some(Disruption::Drain { .. }));
            ensure!(
                is_drain || before.get(other).is_some_and(|was| was.stalls),
                "now {other} stalls"
            );
        }
        Ok(())
    }
}

/// A command that only shows something, or opens an editor, is advice.
fn can_run(fix: &Value) -> bool {
    let is_for_a_person = |word: &str| ["describe", "edit", "get", "logs"].contains(&word);
    match fix["command"].as_str() {
        Some(command) => fix["isProved"] == true || !command.split(' ').any(is_for_a_person),
        None => !nodes_to_add(fix).is_empty(),
    }
}

/// The numbers and models in "add 2 nodes like a and 1 node like b", which kubectl cannot do.
fn nodes_to_add(fix: &Value) -> Vec<(u32, &str)> {
    let words: Vec<_> = fix.text("/change").split([' ', ',']).collect();
    let additions = words.windows(4).filter_map(|words| match *words {
        [count, "node" | "nodes", "like", model] => Some((count.parse().ok()?, model)),
        _ => None,
    });
    additions.collect()
}
