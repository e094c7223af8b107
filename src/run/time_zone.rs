//! The zone in which a CronJob without `timeZone` runs.

use rollcall_objects::batch::TimeZone;

/// The zone that kube-controller-manager would have here: that of `TZ`, or else of `/etc/localtime`.
pub(super) fn of_process() -> TimeZone {
    let name = std::env::var("TZ").ok();
    let is_file = |name: &str| name.trim_start_matches(':').starts_with('/');
    match (TimeZone::try_system(), name) {
        // Go reads no rule such as `CST-8`. Another zone than stock's would double or drop a run.
        (Ok(zone), name) if zone.iana_name().is_some() || name.as_deref().is_none_or(is_file) => {
            zone
        }
        (_, Some(name)) if !name.is_empty() => {
            tracing::warn!("TZ={name:?} names no time zone, so CronJobs without one run in UTC");
            TimeZone::UTC
        }
        // A container often has no zone at all.
        _ => TimeZone::UTC,
    }
}
