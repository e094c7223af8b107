//! The annotations that script simulated pods. They may change while a pod runs.

/// How many seconds its containers take to start. The default is 0.
pub const START_SECONDS: &str = "rollcall/start-seconds";
/// How many seconds they take to stop, within its grace period. The default is 0.
pub const STOP_SECONDS: &str = "rollcall/stop-seconds";
/// With `"false"`, it runs but is not ready.
pub const READY: &str = "rollcall/ready";
/// With `"true"`, its containers exit with an error each time they start.
pub const CRASH: &str = "rollcall/crash";
/// With `"true"`, it fails for good, as if evicted.
pub const FAIL: &str = "rollcall/fail";
/// For how many seconds its containers run before they end, unless they always restart. By default
/// a Job's pod, a Helm hook and one with `stdinOnce` run for 1, and any other for ever.
pub const RUN_SECONDS: &str = "rollcall/run-seconds";
/// What they then exit with. The default is 0.
pub const EXIT_CODE: &str = "rollcall/exit-code";
/// On a namespace: the objects that its pods do not wait for, as in `secret/tls,configmap/app-*`.
pub const ASSUME_PRESENT: &str = "rollcall/assume-present";
