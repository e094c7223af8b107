//! Delays that double.

use std::time::Duration;

/// A delay that doubles with each failure, up to a cap.
#[derive(Clone, Copy, Debug)]
pub struct Backoff {
    /// The delay after one failure.
    pub first: Duration,
    /// The longest delay.
    pub cap: Duration,
}

impl Backoff {
    /// The delay after so many failures in a row; none after none.
    pub fn after(self, failures: u32) -> Duration {
        failures.checked_sub(1).map_or(Duration::ZERO, |doublings| {
            self.first.saturating_mul(2_u32.saturating_pow(doublings)).min(self.cap)
        })
    }
}
