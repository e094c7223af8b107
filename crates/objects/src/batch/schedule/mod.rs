//! When a CronJob runs. The time zones are compiled in, so nothing here reads a file.

mod grammar;
#[cfg(test)]
mod tests;

use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::AmbiguousOffset;
pub use jiff::tz::TimeZone;

use crate::Time;

const MINUTE_MS: i64 = 60_000;
/// A schedule that has no run for this long has none at all: the longest gap is between leap days.
const HORIZON_MS: i64 = 9 * 366 * 24 * 60 * MINUTE_MS;

/// A cron schedule in a time zone.
///
/// It runs at each instant whose local time matches. So a time that daylight saving skips has no
/// run. One that it repeats has only the first, unless the minute or the hour is a wildcard: such a
/// schedule stands for an interval, and keeps it.
#[derive(Clone, Debug)]
pub struct Schedule {
    rhythm: Rhythm,
    zone: TimeZone,
}

/// Why there is no schedule.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum InvalidSchedule {
    /// Its text is at fault.
    #[error("{0}")]
    Grammar(String),
    /// No zone has this name.
    #[error("unknown time zone {0}")]
    Zone(String),
}

#[derive(Clone, Debug)]
enum Rhythm {
    Every(Duration),
    Calendar(Calendar),
}

/// Each field has a bit for each value that matches.
#[derive(Clone, Debug)]
struct Calendar {
    minutes: u64,
    hours: u64,
    days: u64,
    months: u64,
    weekdays: u64,
    /// If both the day and the weekday are restricted, either will do.
    is_either_day: bool,
    /// Whether neither the minute nor the hour is a wildcard.
    is_time_of_day: bool,
}

impl Schedule {
    /// Reads a schedule. A `TZ=` before it outranks `zone`, and without either it is in UTC.
    pub fn new(text: &str, zone: Option<&str>) -> Result<Self, InvalidSchedule> {
        Self::with_default_zone(text, zone, &TimeZone::UTC)
    }

    /// Like [`Schedule::new`], with another zone for a schedule that names none.
    pub fn with_default_zone(
        text: &str,
        zone: Option<&str>,
        default: &TimeZone,
    ) -> Result<Self, InvalidSchedule> {
        let prefixed = ["TZ=", "CRON_TZ="].iter().find_map(|it| text.strip_prefix(it));
        let (zone, text) = match prefixed.map(|rest| rest.split_once(' ').unwrap_or((rest, ""))) {
            // These two are Go's names, which only a prefix may use.
            Some(("Local", rest)) => (None, rest),
            Some(("", rest)) => (Some("UTC"), rest),
            Some((own, rest)) => (Some(own), rest),
            None => (zone, text),
        };
        let zone = zone.map_or_else(
            || Ok(default.clone()),
            |name| {
                let found = TimeZone::get(name).ok().filter(|it| it.iana_name() == Some(name));
                found.ok_or_else(|| InvalidSchedule::Zone(name.to_owned()))
            },
        )?;
        Ok(Self { rhythm: grammar::parse(text.trim()).map_err(InvalidSchedule::Grammar)?, zone })
    }

    /// The first run after a time, if there ever is one.
    pub fn next(&self, after: Time) -> Option<Time> {
        let calendar = match &self.rhythm {
            Rhythm::Every(interval) => return Some(after.whole_seconds() + *interval),
            Rhythm::Calendar(calendar) => calendar,
        };
        let start = after.unix_ms().div_euclid(MINUTE_MS).checked_add(1)?.checked_mul(MINUTE_MS)?;
        let mut ms = start;
        while ms - start < HORIZON_MS {
            let instant = Timestamp::from_millisecond(ms).ok()?;
            match calendar.minutes_to_skip(self.zone.to_datetime(instant)) {
                0 if calendar.is_time_of_day && self.is_repeat(instant) => ms += MINUTE_MS,
                0 => return Some(Time::from_unix_ms(ms)),
                minutes => ms += minutes * MINUTE_MS,
            }
        }
        None
    }

    /// Whether it may have had a run at this time.
    pub fn includes(&self, time: Time) -> bool {
        let before = Time::from_unix_ms(time.unix_ms().saturating_sub(1));
        matches!(self.rhythm, Rhythm::Every(_)) || self.next(before) == Some(time)
    }

    /// The last run after `after` that is due by `now`.
    pub fn latest(&self, after: Time, now: Time) -> Option<Time> {
        let due_after = |time| self.next(time).filter(|next| *next <= now);
        let first = due_after(after)?;
        if let Rhythm::Every(interval) = &self.rhythm {
            let rest = now.since(first).as_millis() % interval.as_millis();
            return Some(Time::from_unix_ms(now.unix_ms() - i64::try_from(rest).ok()?));
        }
        // Halving the span costs the same however many runs were missed.
        let (mut latest, mut none_after) = (first, now);
        while due_after(latest).is_some() {
            let middle = Time::from_unix_ms(latest.unix_ms().midpoint(none_after.unix_ms()));
            match due_after(middle) {
                Some(later) => latest = later,
                None => none_after = middle,
            }
        }
        Some(latest)
    }

    /// A time as the zone's clock shows it, in RFC 3339.
    pub fn local(&self, time: Time) -> String {
        let instant = Timestamp::from_millisecond(time.whole_seconds().unix_ms()).ok();
        match instant.map(|it| (it, self.zone.to_offset(it))).filter(|it| !it.1.is_zero()) {
            Some((instant, offset)) => instant.display_with_offset(offset).to_string(),
            None => time.to_string(),
        }
    }

    /// Reads what [`Self::local`] writes, in any zone.
    pub fn read_local(text: &str) -> Option<Time> {
        Some(Time::from_unix_ms(text.parse::<Timestamp>().ok()?.as_millisecond()))
    }

    /// Whether the zone's clock shows this time for the second time, having been set back.
    fn is_repeat(&self, instant: Timestamp) -> bool {
        let local = self.zone.to_ambiguous_timestamp(self.zone.to_datetime(instant));
        matches!(local.offset(), AmbiguousOffset::Fold { after, .. } if after == self.zone.to_offset(instant))
    }
}

impl Calendar {
    /// How many minutes from this one on cannot match.
    fn minutes_to_skip(&self, local: DateTime) -> i64 {
        let has = |bits: u64, value: i8| bits >> value & 1 == 1;
        let is_the_day = |later: i8| {
            let day = has(self.days, local.day() + later);
            let weekday =
                has(self.weekdays, local.weekday().wrapping_add(later).to_sunday_zero_offset());
            has(self.months, local.month())
                && if self.is_either_day { day || weekday } else { day && weekday }
        };
        // Clocks are changed on a quarter of the hour, and go forward by two hours at the most.
        let rest_of_quarter = 15 - i64::from(local.minute()) % 15;
        if !is_the_day(0) {
            let days =
                (1..=local.days_in_month() - local.day()).take_while(|it| !is_the_day(*it)).last();
            rest_of_quarter
                + 60 * (24 * i64::from(days.unwrap_or(0)) + 21 - i64::from(local.hour())).max(0)
        } else if !has(self.hours, local.hour()) {
            rest_of_quarter
        } else {
            i64::from(!has(self.minutes, local.minute()))
        }
    }
}
