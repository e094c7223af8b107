//! Spaces out decisions that look at many pods, so that a burst of changes costs few of them.

use std::time::Duration;

use rollcall_objects::Time;

/// A decision about fewer objects than this is made at every change.
const FEW: usize = 100;
const REST_PER_OBJECT: Duration = Duration::from_micros(100);

#[derive(Default)]
pub(crate) struct Throttle(Time);

impl Throttle {
    /// When the next decision may be made, if not now.
    pub(crate) fn paused_until(&self, now: Time) -> Option<Time> {
        Some(self.0).filter(|until| *until > now)
    }

    pub(crate) fn looked_at(&mut self, objects: usize, now: Time) {
        if objects >= FEW {
            self.0 = now + REST_PER_OBJECT.saturating_mul(objects.try_into().unwrap_or(u32::MAX));
        }
    }
}
