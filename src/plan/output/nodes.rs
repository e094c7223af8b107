//! What a forecast says of nodes: those that are drained, lost and added.

use rollcall_forecast::{DrainOutcome, DrainedNode, Forecast, Verdict, count};

use super::summary::{Tone, few, time};
use super::table::{Row, Table};

const MOST_NAMES: usize = 5;

/// For the conclusion.
pub(super) fn sentences(forecast: &Forecast) -> impl Iterator<Item = String> {
    let drain = forecast.drain.as_ref().map(|drain| format!("{}.", drain_title(drain)));
    let lost: Vec<&str> = forecast.lost_nodes.iter().map(|name| &**name).collect();
    let lost = (!lost.is_empty())
        .then(|| format!("Lost: {} ({}).", count(lost.len(), "node"), few(&lost, MOST_NAMES)));
    let added = forecast.new_nodes.map(|number| format!("New nodes needed: {number}."));
    [drain, lost, added].into_iter().flatten()
}

pub(super) fn drain_title(drain: &DrainOutcome) -> String {
    let emptied = drain.nodes.iter().filter(|node| node.seconds.is_some()).count();
    let fate = match drain.verdict {
        Verdict::Completes => format!("completes in {}", time(drain.seconds)),
        Verdict::Unknown => "is unknown".to_owned(),
        Verdict::Stalls => format!("stalls, with {emptied} emptied"),
    };
    format!("The drain of {} {fate}", count(drain.nodes.len(), "node"))
}

/// The nodes at which a drain stops, in words.
pub(super) fn blocked(drain: &DrainOutcome) -> Option<String> {
    let blocked = drain.nodes.iter().filter(|node| is_blocked(node));
    let names: Vec<&str> = blocked.map(|node| &*node.name).collect();
    (!names.is_empty()).then(|| format!("blocked at {}", few(&names, MOST_NAMES)))
}

fn is_blocked(node: &DrainedNode) -> bool {
    node.seconds.is_none() && !node.blocking_pods.is_empty()
}

/// A row for each node, in the order of the drain.
pub(super) fn drain_table(drain: &DrainOutcome) -> Table {
    let row = |node: &DrainedNode| {
        let (tone, state) = match node.seconds {
            Some(seconds) => (Tone::Good, format!("empty after {}", time(seconds))),
            None if is_blocked(node) => (Tone::Bad, "blocked".to_owned()),
            None => (Tone::Neutral, "not reached".to_owned()),
        };
        let blockers = few(&node.blocking_pods, MOST_NAMES);
        Row {
            tone,
            cells: vec![node.name.to_string(), state, node.evictions.to_string(), blockers],
        }
    };
    Table::new(&["Node", "State", "Evictions", "Blocked by"], drain.nodes.iter().map(row).collect())
}
