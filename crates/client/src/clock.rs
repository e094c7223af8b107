//! The one place that reads the time of day.

use std::time::SystemTime;

use rollcall_objects::Time;

/// The time of day.
pub fn wall_clock() -> Time {
    Time::default() + SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default()
}
