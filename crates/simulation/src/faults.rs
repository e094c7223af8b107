//! The faults of one run. Each kind is off in some runs, so that the others get to matter.

use std::time::Duration;

use fastrand::Rng;
use rollcall_objects::Action;
use rollcall_objects::status::StatusError;

/// The longest that a watch lags, or that a write is on its way.
const MINUTES_MS: u64 = 180_000;

#[derive(Debug, Default)]
pub(crate) struct FaultProfile {
    /// The longest usual delay of a request, and of its reply. Without any, no watch lags either.
    pub(crate) latency_ms: u64,
    /// How many requests of a controller may be unanswered, if there is a limit.
    pub(crate) lane_width: Option<usize>,
    /// Each in a hundred requests.
    pub(crate) refusals: u8,
    pub(crate) timeouts: u8,
    pub(crate) crashes: u8,
    /// Whether watches break or expire, and the process freezes.
    pub(crate) has_outages: bool,
    /// Whether the store is backed up, and restored.
    pub(crate) has_restores: bool,
    /// Whether admission refuses one kind of write for long.
    pub(crate) has_webhook: bool,
    /// How far a node's clock may be off.
    pub(crate) skew_ms: i64,
}

/// What becomes of one request.
pub(crate) struct Delivery {
    pub(crate) fault: Option<&'static str>,
    /// When the server acts on it, if ever.
    pub(crate) lands_after: Option<Duration>,
    /// When its sender hears, and what, unless that is the server's answer.
    pub(crate) failure: Option<(Duration, StatusError)>,
}

/// Short times are as likely as long ones: each power of two gets the same share.
pub(crate) fn up_to(rng: &mut Rng, most_ms: u64) -> Duration {
    let bits = rng.u32(..=most_ms.checked_ilog2().map_or(0, |bits| bits + 1));
    Duration::from_millis(rng.u64(..=most_ms.min((1 << bits) - 1)))
}

pub(crate) fn minutes(rng: &mut Rng) -> Duration {
    Duration::from_millis(rng.u64(..=MINUTES_MS))
}

impl FaultProfile {
    pub(crate) fn pick(rng: &mut Rng) -> Self {
        let has_lag = rng.u8(..5) > 0;
        let mut rate = |most| if rng.bool() { rng.u8(1..=most) } else { 0 };
        let (refusals, timeouts, crashes) = (rate(50), rate(50), rate(6));
        Self {
            latency_ms: if has_lag { rng.u64(1..=500) } else { 0 },
            lane_width: (has_lag && rng.u8(..4) == 0).then(|| rng.usize(1..=3)),
            refusals,
            timeouts,
            crashes,
            has_outages: has_lag && rng.bool(),
            has_restores: rng.u8(..5) == 0,
            has_webhook: rng.u8(..4) == 0,
            skew_ms: if rng.u8(..3) == 0 { 90_000 } else { 0 },
        }
    }

    pub(crate) fn has_lag(&self) -> bool {
        self.latency_ms > 0
    }

    /// The most that one kind's watch lags in this run.
    pub(crate) fn watch_lag_ms(&self, rng: &mut Rng) -> u64 {
        match rng.u8(..4) {
            _ if !self.has_lag() => 0,
            0 => rng.u64(..=MINUTES_MS),
            1 => rng.u64(..=3000),
            _ => self.latency_ms,
        }
    }

    pub(crate) fn delivery(&self, action: &Action, rng: &mut Rng) -> Delivery {
        let (there, back) = (up_to(rng, self.latency_ms), up_to(rng, self.latency_ms));
        let fail = |fault, lands_after, waited, failure| Delivery {
            fault: Some(fault),
            lands_after,
            failure: Some((there + waited, failure)),
        };
        if rng.u8(..100) < self.refusals {
            let internal = StatusError::new(500, "InternalError", "the server failed");
            return match rng.u8(..4) {
                0 if action.verb() != "get" => fail(
                    "fault: conflict",
                    None,
                    back,
                    StatusError::new(409, "Conflict", "modified"),
                ),
                1 => fail("fault: 500, applied", Some(there), back, internal),
                2 => fail("fault: 500, not applied", None, back, internal),
                _ => {
                    let busy = StatusError::new(429, "TooManyRequests", "the server is busy");
                    let retry_after = Some(Duration::from_secs(rng.u64(1..=8)));
                    fail("fault: 429", None, back, StatusError { retry_after, ..busy })
                }
            };
        }
        if rng.u8(..100) < self.timeouts {
            let failure = match rng.choice([None, Some(502), Some(503), Some(504)]).flatten() {
                Some(code) => StatusError::new(code, "Timeout", "a proxy gave up"),
                None => StatusError::unanswered("no answer"),
            };
            let waited = up_to(rng, 70_000);
            let late = there + waited + up_to(rng, MINUTES_MS) + Duration::from_millis(1);
            return match rng.u8(..3) {
                0 => fail("fault: timeout, applied", Some(there), waited, failure),
                1 => fail("fault: timeout, applied late", Some(late), waited, failure),
                _ => fail("fault: timeout, not applied", None, waited, failure),
            };
        }
        Delivery { fault: None, lands_after: Some(there), failure: None }
    }
}
