//! What a workload's annotations ask of its releases.

use std::fmt;
use std::time::Duration;

use rollcall_objects::{Annotations, parse_duration};

use super::subject::Subject;

/// The steps of a release, such as `1:5m, 25%:manual`.
pub const STEPS: &str = "rollcall/steps";
/// `abort`, `undo` or `hold`.
pub const ON_FAILURE: &str = "rollcall/on-failure";
/// A PromQL query that must not be 0 while a step holds.
pub const CHECK: &str = "rollcall/check";
/// What `progressDeadlineSeconds` is to a Deployment, for the other two kinds.
pub const PROGRESS_DEADLINE: &str = "rollcall/progress-deadline";
/// `REVISION:STEP` ends the hold of that step.
pub const PROMOTE: &str = "rollcall/promote";
/// `REVISION` aborts that release.
pub const ABORT: &str = "rollcall/abort";

const MOST_STEPS: usize = 100;
const LONGEST_CHECK: usize = 8192;
const DEFAULT_DEADLINE: Duration = Duration::from_secs(600);
const PLACEHOLDERS: [&str; 3] = ["{{namespace}}", "{{workload}}", "{{revision}}"];

/// Whether the controller `rollout` has a say in the releases of a workload.
pub fn is_guarded(annotations: &Annotations) -> bool {
    [STEPS, ON_FAILURE, CHECK].iter().any(|name| annotations.contains_key(*name))
}

/// An annotation that is nearly one of a policy's, and the one that it is like.
pub fn misspelt(annotations: &Annotations) -> Option<(&str, &'static str)> {
    let stems =
        [("step", STEPS), ("on", ON_FAILURE), ("check", CHECK), ("progress", PROGRESS_DEADLINE)];
    annotations.keys().find_map(|name| {
        let word = name.strip_prefix("rollcall/")?.to_lowercase();
        let (_, right) = stems.into_iter().find(|(stem, _)| word.starts_with(stem))?;
        (name != right).then_some((&**name, right))
    })
}

#[derive(Debug, PartialEq)]
pub(crate) struct Policy<'a> {
    pub(crate) steps: Vec<Step>,
    pub(crate) on_failure: OnFailure,
    pub(crate) check: Option<&'a str>,
    pub(crate) deadline: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Step {
    pub(crate) pods: Amount,
    /// None if it holds until it is promoted.
    pub(crate) hold: Option<Duration>,
}

/// How many pods are new.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Amount {
    Count(u32),
    Percent(u8),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum OnFailure {
    Abort,
    Undo,
    Hold,
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{annotation}: {mistake}")]
pub(crate) struct InvalidPolicy {
    annotation: &'static str,
    mistake: String,
}

impl<'a> Policy<'a> {
    pub(crate) fn of(subject: Subject<'a>) -> Result<Self, InvalidPolicy> {
        let annotations = subject.annotations();
        let read = |name: &str| annotations.get(name).map(|text| text.trim());
        let within = |annotation| move |mistake| InvalidPolicy { annotation, mistake };
        if let Some((wrong, right)) = misspelt(annotations) {
            return Err(within(right)(format!("it is misspelt as {}", quoted(wrong))));
        }
        let steps = read(STEPS).map_or(Ok(Vec::new()), steps).map_err(within(STEPS))?;
        let on_failure = match read(ON_FAILURE) {
            None | Some("abort") => OnFailure::Abort,
            Some("undo") => OnFailure::Undo,
            Some("hold") => OnFailure::Hold,
            Some(other) => {
                let mistake = format!("{} is none of abort, undo and hold", quoted(other));
                return Err(within(ON_FAILURE)(mistake));
            }
        };
        let check = read(CHECK).map(|query| check(query, &steps)).transpose();
        let deadline = match (read(PROGRESS_DEADLINE), subject.progress_deadline()) {
            (Some(_), Some(_)) => {
                Err("a Deployment has progressDeadlineSeconds instead".to_owned())
            }
            (Some(text), None) => duration(text)
                .filter(|time| !time.is_zero())
                .ok_or_else(|| format!("{} is not a time such as 90s or 10m", quoted(text))),
            (None, own) => Ok(own.unwrap_or(DEFAULT_DEADLINE)),
        };
        let annotation = if steps.is_empty() { ON_FAILURE } else { STEPS };
        if let Some(strategy) = subject.other_strategy()
            && (!steps.is_empty() || !subject.recreates())
        {
            let mistake = format!("it needs the strategy RollingUpdate, and not {strategy}");
            return Err(within(annotation)(mistake));
        }
        Ok(Self {
            steps,
            on_failure,
            check: check.map_err(within(CHECK))?,
            deadline: deadline.map_err(within(PROGRESS_DEADLINE))?,
        })
    }

    /// The step of this number, from 1. In a small workload, 25% may be fewer pods than an earlier
    /// step of 3, and then those stay.
    pub(crate) fn step(&self, number: u32, wanted: u32) -> Option<Step> {
        let (step, earlier) = self.steps.get(..number as usize)?.split_last()?;
        let amounts = earlier.iter().chain([step]).map(|step| step.pods);
        Some(Step { pods: amounts.max_by_key(|amount| amount.of(wanted))?, hold: step.hold })
    }

    /// Names and hashes hold no character that PromQL's strings must escape.
    pub(crate) fn query(&self, values: [&str; 3]) -> Option<String> {
        let pairs = PLACEHOLDERS.into_iter().zip(values);
        Some(pairs.fold(self.check?.to_owned(), |query, (name, value)| query.replace(name, value)))
    }
}

impl Amount {
    pub(crate) fn of(self, wanted: u32) -> u32 {
        match self {
            Self::Count(count) => count.min(wanted),
            Self::Percent(share) => {
                u32::try_from((u64::from(wanted) * u64::from(share)).div_ceil(100))
                    .unwrap_or(wanted)
            }
        }
    }

    /// `sign` is what ends a percentage.
    pub(crate) fn read(text: &str, sign: &str) -> Option<Self> {
        match text.strip_suffix(sign) {
            Some(share) => {
                share.trim_end().parse().ok().filter(|share| *share <= 100).map(Self::Percent)
            }
            None => text.parse().ok().map(Self::Count),
        }
    }
}

impl fmt::Display for Amount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Count(count) => write!(f, "{count}"),
            Self::Percent(share) => write!(f, "{share}%"),
        }
    }
}

/// YAML's block scalars put each step on a line, with or without its comma.
fn steps(text: &str) -> Result<Vec<Step>, String> {
    let parts = text.split([',', '\n']).map(str::trim).filter(|part| !part.is_empty());
    let steps: Vec<_> = parts.take(MOST_STEPS + 1).map(step).collect::<Result<_, _>>()?;
    if steps.is_empty() || steps.len() > MOST_STEPS {
        return Err(format!("give from 1 to {MOST_STEPS} steps, as in \"1:5m, 25%:manual\""));
    }
    for (earlier, later) in steps.iter().zip(steps.iter().skip(1)) {
        let shrinks = match (earlier.pods, later.pods) {
            (Amount::Count(earlier), Amount::Count(later)) => later < earlier,
            (Amount::Percent(earlier), Amount::Percent(later)) => later < earlier,
            _ => false,
        };
        if shrinks {
            return Err(format!(
                "a step of {} follows one of {}; each gives all the new pods, and not how many more",
                later.pods, earlier.pods
            ));
        }
    }
    Ok(steps)
}

fn step(text: &str) -> Result<Step, String> {
    let Some((pods, hold)) = text.split_once(':') else {
        return Err(format!("the step {} is not PODS:HOLD, such as 25%:5m", quoted(text)));
    };
    let wrong =
        |part: &str, right| format!("in the step {}, {} is {right}", quoted(text), quoted(part));
    let (pods, hold) = (pods.trim(), hold.trim());
    Ok(Step {
        pods: Amount::read(pods, "%")
            .ok_or_else(|| wrong(pods, "neither a number of pods nor a percentage up to 100%"))?,
        hold: (hold != "manual")
            .then(|| {
                duration(hold)
                    .ok_or_else(|| wrong(hold, "neither manual nor a time such as 90s or 5m"))
            })
            .transpose()?,
    })
}

fn check<'a>(query: &'a str, steps: &[Step]) -> Result<&'a str, String> {
    let rest = PLACEHOLDERS.iter().fold(query.to_owned(), |rest, name| rest.replace(name, ""));
    match rest.find("{{").and_then(|at| rest.get(at..)) {
        _ if steps.is_empty() => {
            Err(format!("it is asked while a step holds, so it needs {STEPS}"))
        }
        _ if query.is_empty() || query.len() > LONGEST_CHECK => {
            Err(format!("give a PromQL query of at most {LONGEST_CHECK} bytes"))
        }
        Some(unknown) => Err(format!(
            "{} is none of the placeholders {}",
            quoted(unknown.split_inclusive("}}").next().unwrap_or(unknown)),
            PLACEHOLDERS.join(", ")
        )),
        None => Ok(query),
    }
}

fn duration(text: &str) -> Option<Duration> {
    u64::try_from(parse_duration(text)?).ok().map(Duration::from_nanos)
}

fn quoted(text: &str) -> String {
    format!("{:?}", format!("{text:.60}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steps_are_read_as_people_type_them() {
        let expected = [
            Step { pods: Amount::Count(1), hold: Some(Duration::from_secs(90)) },
            Step { pods: Amount::Percent(25), hold: None },
        ];
        for text in ["1:90s,25%:manual", "1: 1m30s ,\r\n 25 % : manual,", "1:1.5m\n25%:manual\n"] {
            assert_eq!(steps(text).as_deref(), Ok(&expected[..]), "{text:?}");
        }
    }

    #[test]
    fn a_mistake_is_named() {
        for (text, mistake) in [
            ("", "give from 1 to 100 steps"),
            ("25%", "is not PODS:HOLD"),
            ("101%:5m", "\"101%\" is neither a number"),
            ("1:5", "\"5\" is neither manual"),
            ("1:-5m", "\"-5m\" is neither manual"),
            ("50%:5m, 25%:5m", "a step of 25% follows one of 50%"),
        ] {
            assert!(steps(text).unwrap_err().contains(mistake), "{text:?}: {:?}", steps(text));
        }
    }

    #[test]
    fn any_text_is_refused_or_read_as_it_would_be_written() {
        let parts = [
            "0",
            "1",
            "25",
            "4294967296",
            "%",
            ":",
            ",",
            " ",
            "\n",
            "m",
            "h",
            ".",
            "-",
            "é",
            "manual",
            "1:5m,",
        ];
        let (mut random, mut accepted) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..20_000 {
            let text: String =
                (0..random.usize(..7)).map(|_| parts[random.usize(..parts.len())]).collect();
            let Ok(read) = steps(&text) else { continue };
            let written = read.iter().map(|step| match step.hold {
                Some(hold) => format!("{}:{}ns,", step.pods, hold.as_nanos()),
                None => format!("{}:manual,", step.pods),
            });
            assert_eq!(steps(&written.collect::<String>()), Ok(read), "{text:?}");
            accepted += 1;
        }
        assert!(accepted > 100, "{accepted}");
    }
}
