//! Compares a forecast with what the real cluster did. It knows nothing of how the case was made.

use std::collections::BTreeMap;

use serde_json::Value;

use super::real::WorkloadOutcome;
use super::tally::{Finding, Report};
use crate::api::Fields;

/// What `rollcall plan` or `rollcall explain` said.
pub(super) struct Answer {
    pub(super) code: Option<i32>,
    /// Null if it printed none.
    pub(super) json: Value,
    pub(super) printed: String,
}

impl Answer {
    pub(super) fn workloads(&self) -> impl Iterator<Item = &Value> {
        self.json.items("/workloads").iter()
    }

    pub(super) fn is_forecast(&self) -> bool {
        matches!(self.code, Some(0 | 3 | 4))
    }
}

/// `refusal` is kubectl's error.
pub(super) fn judge_refusal(forecast: &Answer, refusal: &str, file: &str, report: &mut Report) {
    if forecast.code == Some(4) {
        report.add(Finding::Unknown, format!("kubectl fails: {refusal}"));
    } else if forecast.code != Some(1) {
        let code = forecast.code;
        report.add(
            Finding::WrongError,
            format!("plan exits with {code:?}, but kubectl fails: {refusal}"),
        );
    } else if !forecast.printed.contains(file) {
        report.add(Finding::WrongError, format!("the error names no file: {}", forecast.printed));
    }
}

/// A workload that the forecast leaves out is thereby said to complete.
pub(super) fn judge_outcomes(
    forecast: &Answer,
    namespace: &str,
    outcomes: &BTreeMap<String, WorkloadOutcome>,
    report: &mut Report,
) {
    if forecast.code == Some(4) {
        let unknowns = forecast.workloads().flat_map(|workload| workload.items("/unknowns"));
        let unknowns: Vec<_> = unknowns.map(|unknown| unknown.text("/what")).collect();
        report.add(Finding::Unknown, unknowns.join("; "));
    }
    let is_own = |said: &Value| said["namespace"] == namespace;
    for (name, real) in outcomes {
        let said = forecast.workloads().find(|said| is_own(said) && said["name"] == **name);
        let verdict = said.map_or("completes", |said| said.text("/verdict"));
        if real.stalls && verdict == "completes" {
            let how = if real.blocks_drain { "blocks the drain" } else { "stalls" };
            report.add(Finding::FalseCompletes, format!("{name} {how}"));
        }
        if let (Some(said), Some(fewest)) = (said, real.fewest_available)
            && verdict != "unknown"
        {
            let promised = said.number("/minAvailable");
            if (fewest as i64) < promised {
                report.add(
                    Finding::FewerAvailable,
                    format!("{name} fell to {fewest}, not {promised}"),
                );
            }
            report.figures += 1;
            report.exact_figures += u32::from(fewest as i64 == promised);
        }
    }
    for said in forecast.workloads().filter(|said| said["verdict"] == "stalls") {
        let name = said.text("/name");
        if is_own(said) && outcomes.get(name).is_some_and(|real| real.stalls) {
            continue;
        }
        let (stalled, runs) = (said.number("/stalledRuns"), forecast.json.number("/runs"));
        let is_possible = is_own(said) && stalled < runs;
        let finding = if is_possible { Finding::StallInSomeRuns } else { Finding::FalseStall };
        report
            .add(finding, format!("{name}, in {stalled} of {runs} runs: {}", said.text("/cause")));
    }
    let stalls = forecast.workloads().any(|said| said["verdict"] == "stalls");
    if stalls != (forecast.code == Some(3)) {
        report.add(
            Finding::WrongError,
            format!("the exit code {:?} is not the verdict's", forecast.code),
        );
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::api::Kind;

    /// The findings when `web` is forecast to stall in some of 8 runs, with 2 pods available.
    fn findings(stalled_runs: u32, stalls: bool, fewest: usize) -> Vec<Finding> {
        let (verdict, code) = if stalled_runs > 0 { ("stalls", 3) } else { ("completes", 0) };
        let web = json!({"namespace": "shop", "name": "web", "verdict": verdict, "stalledRuns": stalled_runs, "minAvailable": 2});
        let forecast = Answer {
            code: Some(code),
            json: json!({"runs": 8, "workloads": [web]}),
            printed: String::new(),
        };
        let real = WorkloadOutcome {
            kind: Kind::Deployment,
            stalls,
            blocks_drain: false,
            fewest_available: Some(fewest),
        };
        let mut report = Report::default();
        judge_outcomes(&forecast, "shop", &[("web".to_owned(), real)].into(), &mut report);
        report.findings.into_iter().map(|(finding, _)| finding).collect()
    }

    #[test]
    fn each_kind_of_miss_is_told_apart() {
        assert_eq!(findings(0, false, 2), []);
        assert_eq!(findings(8, true, 3), []);
        assert_eq!(findings(0, true, 2), [Finding::FalseCompletes]);
        assert_eq!(findings(8, false, 2), [Finding::FalseStall]);
        assert_eq!(findings(3, false, 2), [Finding::StallInSomeRuns]);
        assert_eq!(findings(0, false, 1), [Finding::FewerAvailable]);
    }
}
