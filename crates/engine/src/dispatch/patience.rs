//! How long reports wait for newer ones. The slower the server answers, the fewer it is sent.

use std::time::Duration;

use rollcall_objects::Time;

pub(super) const SHORTEST_HOLD: Duration = Duration::from_millis(200);
const LONGEST: Duration = Duration::from_secs(10);
/// What a write may take on a healthy server, with the rest that a driver takes between turns.
const USUAL: Duration = Duration::from_millis(20);
/// A hold lasts as long as this many writes take beyond that.
const WRITES_PER_HOLD: u32 = 40;
/// Each answer moves the hold by this part of the difference.
const SMOOTHING: u32 = 8;

#[derive(Default)]
pub(crate) struct Patience {
    hold: Duration,
    as_of: Time,
}

impl Patience {
    /// Takes note of how long a status took to write. Other writes may be slow because of a
    /// webhook, which says nothing about the server.
    pub(crate) fn observe(&mut self, took: Duration, now: Time) {
        let wanted = took.saturating_sub(USUAL).saturating_mul(WRITES_PER_HOLD).min(LONGEST);
        self.hold = (self.remembered(now) * (SMOOTHING - 1) + wanted) / SMOOTHING;
        self.as_of = now;
    }

    /// The longest that a routine status waits for a newer one to replace it.
    pub(crate) fn hold(&self, now: Time) -> Duration {
        self.remembered(now).max(SHORTEST_HOLD)
    }

    /// A busy spell is over when nothing was written for longer than anything is held.
    fn remembered(&self, now: Time) -> Duration {
        if now.since(self.as_of) > 2 * LONGEST { Duration::ZERO } else { self.hold }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hold_grows_with_a_slow_server_and_ends_with_the_spell() {
        let (mut patience, now) = (Patience::default(), Time::default());
        let mut after = |answers, milliseconds| {
            (0..answers).for_each(|_| patience.observe(Duration::from_millis(milliseconds), now));
            patience.hold(now).as_millis()
        };
        assert_eq!(after(100, 25), 200);
        assert!(after(1, 60_000) < 1500, "one timeout is no busy spell");
        assert!((990..=1010).contains(&after(100, 45)));
        assert!((9990..=10_000).contains(&after(100, 60_000)));
        assert_eq!(patience.hold(now.plus_seconds(21)), SHORTEST_HOLD);
    }
}
