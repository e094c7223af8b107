//! Lets events gather before they are handled, as a network card does with its interrupts.
//!
//! Waking up to cold caches costs several times what handling one event does. So whenever the
//! process runs out of work, it rests for a moment that is short beside the server's own delay.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use rollcall_client::wall_clock;
use rollcall_engine::Engine;
use tokio::runtime::Builder;

const SHORTEST_MS: u64 = 10;
const LONGEST_MS: u64 = 40;
/// That makes a rest about a fifth of the time that a write takes.
const RESTS_PER_HOLD: u32 = 200;

#[derive(Clone, Default)]
pub(super) struct Rest {
    milliseconds: Arc<AtomicU64>,
}

impl Rest {
    pub(super) fn runtime(&self) -> Builder {
        let (mut runtime, rest) = (Builder::new_current_thread(), self.clone());
        runtime.on_thread_park(move || {
            std::thread::sleep(Duration::from_millis(rest.milliseconds.load(Ordering::Relaxed)));
        });
        runtime
    }

    /// There is no rest until the caches are filled, as a list gains nothing by it.
    pub(super) fn suit(&self, engine: &Engine) {
        let fitting = (engine.patience(wall_clock()) / RESTS_PER_HOLD).as_millis();
        let fitting = u64::try_from(fitting).unwrap_or(LONGEST_MS).clamp(SHORTEST_MS, LONGEST_MS);
        self.milliseconds.store(if engine.is_synced() { fitting } else { 0 }, Ordering::Relaxed);
    }
}
