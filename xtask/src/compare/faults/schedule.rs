//! Which faults happen when, drawn from a seed.
//!
//! A manager has one watch of each kind for all namespaces, so the stories of a round share its
//! [`WatchFaults`]. Each story has [`RequestFaults`] of its own.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Range;
use std::time::Duration;

use fastrand::Rng;
use http::Method;

use crate::api::Kind;

/// For how long after the start of a round faults are injected.
pub(super) const FAULTY_PERIOD: Duration = Duration::from_secs(20);
/// The longest that a watch event, a request or a reply is held.
pub(super) const MAX_DELAY: Duration = Duration::from_secs(4);
/// Admission fails on pods of this image even after the faults have ended. Only an edit escapes it.
pub(super) const REFUSED_IMAGE: &str = "app:refused";

/// What becomes of one request.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fault {
    /// 429.
    Throttled {
        retry_after: bool,
    },
    /// This status, and the server never sees the request.
    FailsBefore(u16),
    /// This status, though the server has carried the request out.
    FailsAfter(u16),
    /// 504 at once, and the server carries the request out this much later.
    LandsLate(Duration),
    /// The server carries the request out, and the connection breaks.
    ReplyLost,
    SlowRequest(Duration),
    SlowReply(Duration),
    /// An admission webhook's 403.
    Denied,
    /// The 500 for an admission webhook that cannot be reached.
    WebhookDown,
}

/// What happens to the watches of one kind.
#[derive(Debug, Default)]
pub(super) struct KindFaults {
    /// Events that happen in such a period arrive this much later.
    late: Vec<(Range<Duration>, Duration)>,
    breaks: Option<Duration>,
    /// From then on the server has forgotten the manager's version, and it must list again.
    pub(super) expires: Option<Duration>,
}

impl KindFaults {
    pub(super) fn lag_at(&self, time: Duration) -> Duration {
        let current = self.late.iter().find(|(period, _)| period.contains(&time));
        current.map_or(Duration::ZERO, |(_, lag)| *lag)
    }

    /// Whether a watch that has been open for this period has been cut off.
    pub(super) fn cuts(&self, open: &Range<Duration>) -> bool {
        [self.breaks, self.expires].iter().flatten().any(|time| open.contains(time))
    }
}

/// The faults of all watches, by the kind's name in paths.
#[derive(Default)]
pub(super) struct WatchFaults(pub(super) BTreeMap<String, KindFaults>);

impl WatchFaults {
    pub(super) fn new(round: u64, kinds: &[Kind]) -> Self {
        let mut rng = Rng::with_seed(round);
        let mut draw = |kind: &Kind| {
            let mut late = Vec::new();
            let mut time = between(&mut rng, Duration::ZERO..2 * MAX_DELAY);
            while time < FAULTY_PERIOD {
                let end = time + between(&mut rng, MAX_DELAY / 4..2 * MAX_DELAY);
                let lag = between(&mut rng, MAX_DELAY / 10..MAX_DELAY);
                late.push((time..end.min(FAULTY_PERIOD), lag));
                time = end + between(&mut rng, MAX_DELAY / 2..2 * MAX_DELAY);
            }
            // Stock waits longer before each further list, so more expiries would only blind it.
            let [breaks, expires] = [2, 4].map(|one_in| {
                (rng.u32(..one_in) == 0).then(|| between(&mut rng, Duration::ZERO..FAULTY_PERIOD))
            });
            (kind.plural(), KindFaults { late, breaks, expires })
        };
        // With its pods late stock itself loses and doubles much, which would excuse the subject.
        let is_faulty = |kind: &&Kind| **kind != Kind::Pod || round.is_multiple_of(2);
        Self(kinds.iter().filter(is_faulty).map(&mut draw).collect())
    }
}

impl fmt::Display for WatchFaults {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(resource, faults)| writeln!(f, "{resource}: {faults:.1?}"))
    }
}

/// For a while, admission refuses one kind of write.
#[derive(Debug)]
struct Refusal {
    kind: Kind,
    method: Method,
    period: Range<Duration>,
    fault: Fault,
}

/// The faults of the requests in one namespace, or of those that span all namespaces.
pub(super) struct RequestFaults {
    rng: Rng,
    percent: u32,
    /// Whether the server is overloaded but fails nothing, which stock takes without harm.
    is_only_slow: bool,
    refusals: Vec<Refusal>,
}

impl RequestFaults {
    /// For lists, and the opening of watches.
    pub(super) fn of_lists(round: u64) -> Self {
        let rng = Rng::with_seed(round).fork();
        Self { rng, percent: 20, is_only_slow: false, refusals: Vec::new() }
    }

    /// For a story about a workload of this kind.
    pub(super) fn of_story(seed: u64, workload: Kind) -> Self {
        let mut rng = Rng::with_seed(seed).fork();
        if rng.u32(..4) == 0 {
            return Self { rng, percent: 70, is_only_slow: true, refusals: Vec::new() };
        }
        let dependent = match workload {
            Kind::Deployment => Kind::ReplicaSet,
            Kind::DaemonSet => Kind::ControllerRevision,
            Kind::StatefulSet if rng.bool() => Kind::ControllerRevision,
            Kind::StatefulSet => Kind::PersistentVolumeClaim,
            Kind::CronJob => Kind::Job,
            _ => Kind::Pod,
        };
        let refusals = (0..rng.u32(..4)).map(|_| {
            let start = between(&mut rng, Duration::ZERO..FAULTY_PERIOD);
            Refusal {
                kind: [Kind::Pod, Kind::Pod, dependent, workload][rng.usize(..4)],
                method: [Method::POST, Method::PATCH, Method::DELETE][rng.usize(..3)].clone(),
                period: start..start + between(&mut rng, MAX_DELAY / 2..2 * MAX_DELAY),
                fault: if rng.bool() { Fault::Denied } else { Fault::WebhookDown },
            }
        });
        let refusals = refusals.collect();
        Self { percent: [0, 15, 30, 45][rng.usize(..4)], is_only_slow: false, refusals, rng }
    }

    /// The fault of the next request, which comes `time` after the start of the round.
    pub(super) fn next(
        &mut self,
        time: Duration,
        method: &Method,
        resource: &str,
    ) -> Option<Fault> {
        if time >= FAULTY_PERIOD {
            return None;
        }
        if self.rng.u32(..100) < self.percent {
            return Some(self.any_fault());
        }
        // Admission sees both as an update.
        let method = if method == Method::PUT { &Method::PATCH } else { method };
        let refusal = self.refusals.iter().find(|refusal| {
            refusal.period.contains(&time)
                && refusal.method == method
                && refusal.kind.plural() == resource
        });
        refusal.map(|refusal| refusal.fault)
    }

    fn any_fault(&mut self) -> Fault {
        let code = [500, 502, 503, 504][self.rng.usize(..4)];
        let delay = between(&mut self.rng, MAX_DELAY / 20..MAX_DELAY / 2);
        match self.rng.u32(..if self.is_only_slow { 3 } else { 10 }) {
            0 => Fault::SlowRequest(delay),
            1 => Fault::SlowReply(delay),
            2 => Fault::Throttled { retry_after: true },
            3 => Fault::Throttled { retry_after: false },
            4..6 => Fault::FailsBefore(code),
            6..8 => Fault::FailsAfter(code),
            8 => Fault::LandsLate(delay),
            _ => Fault::ReplyLost,
        }
    }
}

pub(super) fn between(rng: &mut Rng, range: Range<Duration>) -> Duration {
    range.start + (range.end - range.start).mul_f64(rng.f64())
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::mem::discriminant;

    use super::*;

    fn faults_of(seed: u64, period: Range<u64>) -> Vec<Fault> {
        let mut faults = RequestFaults::of_story(seed, Kind::Job);
        let times = (period.start * 10..period.end * 10).map(|it| Duration::from_millis(it * 100));
        times.filter_map(|time| faults.next(time, &Method::POST, "pods")).collect()
    }

    #[test]
    fn seeds_give_every_fault_repeatably_and_none_after_the_faulty_period() {
        let all = |period: Range<u64>| -> Vec<_> {
            (1..=40).flat_map(|seed| faults_of(seed, period.clone())).collect()
        };
        assert_eq!(all(0..20), all(0..20));
        assert_eq!(all(0..20).iter().map(discriminant).collect::<HashSet<_>>().len(), 9);
        assert_eq!(all(20..40), []);
    }
}
