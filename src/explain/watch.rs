//! `rollcall explain --watch`: asks again and again, until the answer is final.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use rollcall_forecast::{Explanation, State};
use rollcall_objects::Key;

use super::{Answer, Cluster, Format, text};
use crate::terminal;

const SHORTEST_PAUSE: Duration = Duration::from_millis(500);
/// Readings may fail for this long, as while an API server restarts.
const LONGEST_OUTAGE: Duration = Duration::from_secs(10);
/// In a large cluster, it reads for at most a fifth of the time.
const PAUSE_PER_READING: u32 = 4;

pub(super) async fn follow(
    cluster: &Cluster,
    format: Format,
    timeout: Option<Duration>,
) -> Result<State> {
    let mut last = None;
    let polls = poll(cluster, format, timeout.is_some(), &mut last);
    if let Ok(ending) = tokio::time::timeout(timeout.unwrap_or(Duration::MAX), polls).await {
        return ending;
    }
    let mut workloads = last.iter().flat_map(|answer| &answer.workloads);
    let awaited =
        workloads.find_map(|it| Some(format!(": {}: {}", text::name(it), it.cause.as_ref()?)));
    bail!("the rollout is still on its way after --timeout{}", awaited.unwrap_or_default())
}

/// `last` is the answer that was last shown.
async fn poll(
    cluster: &Cluster,
    format: Format,
    has_timeout: bool,
    last: &mut Option<Answer>,
) -> Result<State> {
    let (mut followed, mut eraser) = (BTreeSet::new(), String::new());
    let (mut was_stuck, mut answered) = (false, Instant::now());
    loop {
        let began = Instant::now();
        let answer = match cluster.ask(&followed).await {
            Err(_) if last.is_some() && answered.elapsed() < LONGEST_OUTAGE => {
                tokio::time::sleep(SHORTEST_PAUSE).await;
                continue;
            }
            answer => answer?.watched(has_timeout, last.as_ref()),
        };
        answered = Instant::now();
        followed
            .extend(answer.workloads.iter().map(|it| (it.kind, Key::new(&it.namespace, &it.name))));
        // Kinds are read one after another, so one reading may show a state that never was.
        let is_doubtful = answer.state == State::Stuck && !was_stuck;
        let (state, is_final) = (answer.state, answer.state != State::Progressing && !is_doubtful);
        was_stuck = state == State::Stuck;
        if !is_doubtful && last.as_ref() != Some(&answer) {
            let output = text::draw(&answer);
            terminal::print(&match format {
                Format::Json => terminal::json(&serde_json::to_string(&answer)?),
                Format::Text if output.is_terminal() || is_final => {
                    std::mem::replace(&mut eraser, output.eraser()) + &output.text
                }
                Format::Text => news(last.as_ref(), &answer),
            })?;
            *last = Some(answer);
        }
        if is_final {
            return Ok(state);
        }
        tokio::time::sleep(SHORTEST_PAUSE.max(began.elapsed() * PAUSE_PER_READING)).await;
    }
}

/// A line for each workload whose counts have changed, or whose kind of cause has.
fn news(last: Option<&Answer>, answer: &Answer) -> String {
    let gist = |it: &Explanation| (text::gist(it), it.reason);
    let known: BTreeSet<_> = last.iter().flat_map(|it| &it.workloads).map(gist).collect();
    let changed = answer.workloads.iter().filter(|it| !known.contains(&gist(it)));
    let lines = changed.map(|it| {
        text::gist(it) + &it.cause.as_ref().map(|it| format!("; {it}")).unwrap_or_default()
    });
    lines.map(|line| terminal::plain(&line) + "\n").collect()
}
