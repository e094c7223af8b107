//! `rollcall explain --watch`: asks again and again, until the answer is final.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::Result;
use rollcall_forecast::State;
use rollcall_objects::Key;

use super::{Answer, Format, Question, text};
use crate::terminal;

const SHORTEST_PAUSE: Duration = Duration::from_millis(500);
/// Readings may fail for this long, as while an API server restarts.
const LONGEST_OUTAGE: Duration = Duration::from_secs(10);
/// In a large cluster, it reads for at most a fifth of the time.
const PAUSE_PER_READING: u32 = 4;

pub(super) async fn follow(question: &Question, format: Format) -> Result<State> {
    let (mut followed, mut last, mut eraser) = (BTreeSet::new(), None::<Answer>, String::new());
    let (mut was_stuck, mut answered) = (false, Instant::now());
    loop {
        let began = Instant::now();
        let answer = match question.ask(&followed).await {
            Err(_) if last.is_some() && answered.elapsed() < LONGEST_OUTAGE => {
                tokio::time::sleep(SHORTEST_PAUSE).await;
                continue;
            }
            answer => answer?,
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
                Format::Json => serde_json::to_string(&answer)? + "\n",
                Format::Text if output.is_terminal() || is_final => {
                    std::mem::replace(&mut eraser, output.eraser()) + &output.text
                }
                Format::Text => news(last.as_ref(), &answer),
            })?;
            last = Some(answer);
        }
        if is_final {
            return Ok(state);
        }
        tokio::time::sleep(SHORTEST_PAUSE.max(began.elapsed() * PAUSE_PER_READING)).await;
    }
}

/// A line for each workload whose counts have changed.
fn news(last: Option<&Answer>, answer: &Answer) -> String {
    let known: BTreeSet<_> = last.iter().flat_map(|it| &it.workloads).map(text::gist).collect();
    let changed = answer.workloads.iter().filter(|it| !known.contains(&text::gist(it)));
    let lines = changed.map(|it| {
        text::gist(it) + &it.cause.as_ref().map(|it| format!("; {it}")).unwrap_or_default()
    });
    lines.map(|line| terminal::plain(&line) + "\n").collect()
}
