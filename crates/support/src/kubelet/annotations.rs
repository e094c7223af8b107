//! The annotations that script a simulated pod. They may change while it runs.

/// How many seconds it takes to start. The default is 0.
pub const START_SECONDS: &str = "rollcall/start-seconds";
/// How many seconds it takes to stop, within its grace period. The default is 0.
pub const STOP_SECONDS: &str = "rollcall/stop-seconds";
/// With `"false"`, it runs but is not ready.
pub const READY: &str = "rollcall/ready";
/// With `"true"`, it fails for good, as if evicted.
pub const FAIL: &str = "rollcall/fail";
