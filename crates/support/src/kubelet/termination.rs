//! How a deleted pod goes: it turns unready, its containers end, and its kubelet removes it.

use std::convert::Infallible;
use std::time::Duration;

use rollcall_engine::{Decision, Write};
use rollcall_objects::node::NodeInfo;
use rollcall_objects::pod::PodPhase;
use rollcall_objects::{DeleteOptions, Kind, Time};

use super::script::Script;
use super::stage::PodStage;
use super::{Kubelets, Memory};
use crate::Detail;
use crate::views::KubeletPod;

/// The exit code of a process that SIGTERM has ended.
const TERMINATED: u8 = 143;
/// The longest that a container which is slow to stop goes on passing its probes after SIGTERM.
const DRAIN_TIME: Duration = Duration::from_secs(2);

impl Kubelets {
    /// The next step for a pod whose grace period of so many seconds ends at `deadline`.
    pub(super) fn terminate(
        &mut self,
        pod: &KubeletPod,
        node: &NodeInfo,
        (deadline, grace_seconds): (Time, i64),
        memory: &mut Memory,
        now: Time,
    ) -> Decision<Infallible> {
        let (script, is_full) = (Script::read(pod), self.detail == Detail::Full);
        let began = deadline.unix_ms().saturating_sub(grace_seconds.saturating_mul(1000));
        let stopped = (Time::from_unix_ms(began) + script.stop).min(deadline);
        if stopped > now && grace_seconds != 0 && !script.stop.is_zero() {
            let drained = *memory.stopping_since.get_or_insert(now)
                + pre_stop_sleep(pod)
                + DRAIN_TIME.min(script.stop / 2);
            return match is_full && pod.summary.are_containers_ready {
                true if drained > now => Decision::revisit_at(drained.min(stopped)),
                true => {
                    let stage = PodStage::Running { are_probes_passing: false };
                    Decision {
                        revisit: Some(stopped),
                        ..self.report(pod, node, stage, memory, now)
                    }
                }
                false => Decision::revisit_at(stopped),
            };
        }
        if !pod.is_finished() && (is_full || grace_seconds == 0) {
            let stage = match pod.summary.phase {
                PodPhase::Pending if is_full => PodStage::Aborted { reason: None },
                // A task that is cut short has not done its work.
                _ => PodStage::Ended(if script.run.is_some() { TERMINATED } else { 0 }),
            };
            return self.report(pod, node, stage, memory, now);
        }
        // Once its grace period is 0, only finalizers keep it.
        let at_once = DeleteOptions { grace_period_seconds: Some(0), ..DeleteOptions::default() };
        Decision::write(
            (grace_seconds != 0).then(|| Write::delete_with(Kind::POD, &pod.meta, at_once)),
        )
    }
}

fn pre_stop_sleep(pod: &KubeletPod) -> Duration {
    let sleeps = pod.spec.containers.iter().filter_map(|it| it.lifecycle.pre_stop.sleep.as_ref());
    let longest = sleeps.filter_map(|sleep| u32::try_from(sleep.seconds).ok()).max();
    Duration::from_secs(longest.unwrap_or(0).into())
}
