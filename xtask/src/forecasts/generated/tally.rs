//! What was found in each case, and in all.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

const MAX_UNKNOWN_PERCENT: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Finding {
    FalseCompletes,
    FalseStall,
    WrongError,
    FewerAvailable,
    ExplainDisagrees,
    FixFails,
    NotPlayed,
    Unknown,
    StallInSomeRuns,
    FixWorks,
    FixIsAdvice,
    NoFix,
}

impl Finding {
    const FAULTS: [Self; 7] = [
        Self::FalseCompletes,
        Self::FalseStall,
        Self::WrongError,
        Self::FewerAvailable,
        Self::ExplainDisagrees,
        Self::FixFails,
        Self::NotPlayed,
    ];
    const OTHERS: [Self; 5] =
        [Self::Unknown, Self::StallInSomeRuns, Self::FixWorks, Self::FixIsAdvice, Self::NoFix];

    fn label(self) -> &'static str {
        match self {
            Self::FalseCompletes => "false \"completes\"",
            Self::FalseStall => "false stall",
            Self::WrongError => "wrong error",
            Self::FewerAvailable => "fewer available than forecast",
            Self::ExplainDisagrees => "explain disagrees",
            Self::FixFails => "the fix fails",
            Self::NotPlayed => "could not be played",
            Self::Unknown => "unknown",
            Self::StallInSomeRuns => "stalls in some runs, and really completed",
            Self::FixWorks => "the first fix works",
            Self::FixIsAdvice => "the first fix is advice, with nothing to run",
            Self::NoFix => "no fix is offered",
        }
    }
}

/// How a case really ended.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Ending {
    #[default]
    Unplayed,
    Completes,
    Stalls,
    Refused,
}

/// One case.
#[derive(Default)]
pub(super) struct Report {
    pub(super) name: String,
    pub(super) features: Vec<&'static str>,
    pub(super) ending: Ending,
    pub(super) findings: Vec<(Finding, String)>,
    /// How many workloads' fewest available pods were compared, and how many were as forecast.
    pub(super) figures: u32,
    pub(super) exact_figures: u32,
    pub(super) took: Duration,
    pub(super) evidence: Option<PathBuf>,
}

impl Report {
    pub(super) fn add(&mut self, finding: Finding, detail: String) {
        self.findings.push((finding, detail));
    }

    fn has(&self, wanted: Finding) -> bool {
        self.findings.iter().any(|(finding, _)| *finding == wanted)
    }

    fn fails(&self) -> bool {
        Finding::FAULTS.into_iter().any(|fault| self.has(fault))
    }

    pub(super) fn deserves_a_look(&self) -> bool {
        self.fails()
            || [Finding::Unknown, Finding::StallInSomeRuns, Finding::NoFix]
                .into_iter()
                .any(|finding| self.has(finding))
    }
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (result, features) =
            (if self.fails() { "FAILED" } else { "ok" }, self.features.join(", "));
        let Self { name, ending, took, .. } = self;
        write!(formatter, "{result:7} {name} ({took:.0?}) {ending:?}: {features}")?;
        for (finding, detail) in &self.findings {
            let detail = detail.split_whitespace().collect::<Vec<_>>().join(" ");
            write!(formatter, "\n          {}: {detail:.400}", finding.label())?;
        }
        self.evidence
            .iter()
            .try_for_each(|folder| write!(formatter, "\n          see {}", folder.display()))
    }
}

/// All cases.
pub(super) struct Tally(pub(super) Vec<Report>);

impl Tally {
    fn count(&self, test: impl Fn(&Report) -> bool) -> usize {
        self.0.iter().filter(|report| test(report)).count()
    }

    fn has_too_many_unknowns(&self) -> bool {
        self.count(|report| report.has(Finding::Unknown)) * 100 > self.0.len() * MAX_UNKNOWN_PERCENT
    }

    pub(super) fn passes(&self) -> bool {
        self.count(Report::fails) == 0 && !self.has_too_many_unknowns()
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [completed, stalled, refused] = [Ending::Completes, Ending::Stalls, Ending::Refused]
            .map(|ending| self.count(|report| report.ending == ending));
        writeln!(
            formatter,
            "On the real cluster {completed} completed, {stalled} stalled, and kubectl refused {refused}."
        )?;
        for finding in Finding::FAULTS.into_iter().chain(Finding::OTHERS) {
            writeln!(
                formatter,
                "{:5}  {}",
                self.count(|report| report.has(finding)),
                finding.label()
            )?;
        }
        let figures: u32 = self.0.iter().map(|report| report.figures).sum();
        let exact: u32 = self.0.iter().map(|report| report.exact_figures).sum();
        writeln!(
            formatter,
            "The fewest available pods were exactly as forecast for {exact} of {figures} workloads."
        )?;
        if self.has_too_many_unknowns() {
            writeln!(formatter, "More than {MAX_UNKNOWN_PERCENT}% are unknown.")?;
        }
        let failed = self.count(Report::fails);
        write!(formatter, "{} passed, {failed} failed", self.0.len() - failed)
    }
}
