//! What becomes of an unhealthy node: its conditions turn into taints, which evict its pods.

mod taint_eviction;

use std::convert::Infallible;

use rollcall_engine::{Context, Controller, Decision, Setup, Verb, Write};
use rollcall_objects::node::{NODE_INFOS, NodeInfo, Taint, TaintEffect};
use rollcall_objects::{Kind, Source, Time};
use serde_json::json;

pub(crate) use self::taint_eviction::TaintEviction;

/// Keeps the taints that stand for a node's conditions, and for its cordon.
pub(crate) struct NodeLifecycle;

impl Controller for NodeLifecycle {
    type Subject = NodeInfo;
    type Memory = ();
    type Wait = Infallible;

    fn name(&self) -> &'static str {
        "node-controller"
    }

    fn subjects(&self) -> Source<NodeInfo> {
        NODE_INFOS
    }

    fn set_up(&self, setup: &mut Setup<'_, Self>) {
        setup.write(Kind::NODE, &[Verb::Patch]);
    }

    fn decide(
        &mut self,
        info: &NodeInfo,
        (): &mut (),
        context: &Context<'_>,
    ) -> Decision<Infallible> {
        let (wanted, mut taints) = (wanted_taints(info, context.now), info.node.taints.clone());
        let is_among = |taint: &Taint, all: &[Taint]| {
            all.iter().any(|other| other.key == taint.key && other.effect == taint.effect)
        };
        taints.retain(|taint| !is_ours(taint) || is_among(taint, &wanted));
        taints.extend(wanted.into_iter().filter(|taint| !is_among(taint, &info.node.taints)));
        Decision::write(set_taints(info, &taints))
    }
}

/// The write that gives a node these taints, if it has others.
pub(crate) fn set_taints(info: &NodeInfo, taints: &[Taint]) -> Option<Write> {
    let patch = || json!({"spec": {"taints": Some(taints).filter(|taints| !taints.is_empty())}});
    (taints != info.node.taints).then(|| Write::patch(Kind::NODE, &info.node.meta, patch()))
}

fn wanted_taints(info: &NodeInfo, now: Time) -> Vec<Taint> {
    let cordon = info.is_unschedulable.then(|| Taint::no_schedule(Taint::UNSCHEDULABLE));
    let evicting = info.condition_taints.iter().filter(|taint| is_about_readiness(taint));
    let evicting = evicting.map(|taint| Taint { effect: TaintEffect::NoExecute, ..taint.clone() });
    let taints = info.condition_taints.iter().cloned().chain(cordon).chain(evicting);
    taints.map(|taint| Taint { time_added: Some(now.whole_seconds()), ..taint }).collect()
}

fn is_about_readiness(taint: &Taint) -> bool {
    [Taint::NOT_READY, Taint::UNREACHABLE].contains(&&*taint.key)
}

/// A taint without a time is admission's, on a new node, or else a user's, who plays a node's
/// trouble with `kubectl taint`.
fn is_ours(taint: &Taint) -> bool {
    let is_known = match taint.effect {
        TaintEffect::NoSchedule if taint.key == Taint::NOT_READY => return true,
        TaintEffect::NoSchedule => {
            taint.key == Taint::UNSCHEDULABLE
                || Taint::BY_CONDITION.iter().any(|(.., key)| taint.key == *key)
        }
        TaintEffect::NoExecute => is_about_readiness(taint),
        TaintEffect::PreferNoSchedule => false,
    };
    is_known && taint.time_added.is_some()
}
