//! A token bucket.

use std::time::Duration;

use tokio::time::Instant;

/// How fast each controller may send requests.
#[derive(Clone, Copy, Debug)]
pub struct RateLimit {
    /// The steady rate.
    pub per_second: f64,
    /// How many may go at once after a rest.
    pub burst: u32,
}

pub(crate) struct RateLimiter {
    interval: Duration,
    /// How far ahead of the steady rate a burst may run.
    lead: Duration,
    /// When the bucket will be full again.
    full_at: Instant,
}

impl RateLimiter {
    pub(crate) fn new(limit: RateLimit, now: Instant) -> Self {
        const SLOWEST: Duration = Duration::from_secs(3600);
        let interval = Duration::try_from_secs_f64(limit.per_second.recip())
            .map_or(SLOWEST, |it| it.min(SLOWEST));
        Self { interval, lead: interval * limit.burst.saturating_sub(1), full_at: now }
    }

    /// When the next request may go, if not now.
    pub(crate) fn blocked_until(&self, now: Instant) -> Option<Instant> {
        let excess = self.full_at.saturating_duration_since(now).saturating_sub(self.lead);
        (!excess.is_zero()).then(|| now + excess)
    }

    pub(crate) fn take(&mut self, now: Instant) {
        self.full_at = self.full_at.max(now) + self.interval;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_goes_at_once_and_the_rest_at_the_steady_rate() {
        let start = Instant::now();
        let (mut limiter, mut now) =
            (RateLimiter::new(RateLimit { per_second: 4.0, burst: 3 }, start), start);
        let sent_at_ms = [(); 5].map(|()| {
            now = limiter.blocked_until(now).unwrap_or(now);
            limiter.take(now);
            (now - start).as_millis()
        });
        assert_eq!(sent_at_ms, [0, 0, 0, 250, 500]);
    }
}
