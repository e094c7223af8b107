//! Instants. Nothing here reads a clock.

#[cfg(test)]
mod properties;

use std::fmt;
use std::ops::Add;
use std::str::FromStr;
use std::time::Duration;

use jiff::SignedDuration;
use jiff::civil::{DateTime, datetime};
use serde::de::Visitor;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

const EPOCH: DateTime = datetime(1970, 1, 1, 0, 0, 0, 0);
/// The ends of the years 0000 to 9999.
const EARLIEST: Time = Time::from_unix_ms(-62_167_219_200_000);
const LATEST: Time = Time::from_unix_ms(253_402_300_799_000);

/// An instant, to the millisecond. It is written as Kubernetes writes times: in whole seconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time {
    unix_ms: i64,
}

impl Time {
    /// The instant that many milliseconds after 1970 began.
    pub const fn from_unix_ms(unix_ms: i64) -> Self {
        Self { unix_ms }
    }

    /// Milliseconds since 1970 began.
    pub const fn unix_ms(self) -> i64 {
        self.unix_ms
    }

    /// The instant as it reads after a round trip through the API.
    pub const fn whole_seconds(self) -> Self {
        Self::from_unix_ms(self.unix_ms - self.unix_ms.rem_euclid(1000))
    }

    /// The instant that many seconds later.
    pub fn plus_seconds(self, seconds: u32) -> Self {
        self + Duration::from_secs(seconds.into())
    }

    /// How long ago `earlier` was; zero if it is in fact later.
    pub fn since(self, earlier: Self) -> Duration {
        let ms = self.unix_ms.saturating_sub(earlier.unix_ms);
        Duration::from_millis(ms.try_into().unwrap_or(0))
    }
}

impl Add<Duration> for Time {
    type Output = Self;

    fn add(self, duration: Duration) -> Self {
        let ms = duration.as_millis().try_into().unwrap_or(i64::MAX);
        Self::from_unix_ms(self.unix_ms.saturating_add(ms))
    }
}

/// `jiff::Timestamp` ends a day short of 9999-12-31, which Kubernetes accepts.
pub(crate) fn read_utc(text: &str) -> Result<DateTime, jiff::Error> {
    DateTime::strptime("%Y-%m-%dT%H:%M:%S%.fZ", text).and_then(within_rfc_3339)
}

/// The date and time in UTC, that long after 1970 began.
pub(crate) fn utc_at(since_1970: SignedDuration) -> Result<DateTime, jiff::Error> {
    EPOCH.checked_add(since_1970).and_then(within_rfc_3339)
}

/// No client could read a negative year back.
fn within_rfc_3339(civil: DateTime) -> Result<DateTime, jiff::Error> {
    match civil.year() {
        0.. => Ok(civil),
        year => Err(jiff::Error::from_args(format_args!("the year {year} is before 0000"))),
    }
}

impl FromStr for Time {
    type Err = jiff::Error;

    /// Reads a time in UTC, the only zone that an API server writes.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let ms = read_utc(text)?.duration_since(EPOCH).as_nanos().div_euclid(1_000_000);
        Ok(Self::from_unix_ms(ms.try_into().unwrap_or(i64::MAX)))
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let civil = EPOCH.saturating_add(SignedDuration::from_millis(self.unix_ms));
        write!(f, "{civil:.0}Z")
    }
}

impl Serialize for Time {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Time {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(IN_UNIX_MS, TimeVisitor)
    }
}

/// Asking for this type lets protobuf, which has a number, give that and not text.
pub(crate) const IN_UNIX_MS: &str = "Time";

struct TimeVisitor;

impl<'de> Visitor<'de> for TimeVisitor {
    type Value = Time;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a time")
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, inner: D) -> Result<Time, D::Error> {
        inner.deserialize_str(self)
    }

    fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<Time, E> {
        // An offset can carry a time that the server accepts past either end of RFC 3339.
        let year = text.get(1..).and_then(|rest| text.get(..=rest.find('-')?)?.parse::<i64>().ok());
        match year {
            Some(..0) => Ok(EARLIEST),
            Some(10_000..) => Ok(LATEST),
            _ => text.parse().map_err(E::custom),
        }
    }

    fn visit_i64<E>(self, unix_ms: i64) -> Result<Time, E> {
        Ok(Time::from_unix_ms(unix_ms).clamp(EARLIEST, LATEST))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_year_that_kubernetes_accepts_survives_a_round_trip() {
        for text in ["0001-01-01T00:00:01Z", "2026-02-28T13:04:05Z", "9999-12-31T23:59:59Z"] {
            assert_eq!(text.parse::<Time>().unwrap().to_string(), text);
        }
    }

    #[test]
    fn a_time_beyond_those_years_is_read_as_the_nearest_within_them() {
        let read = |text: &str| Time::deserialize(serde_json::json!(text)).unwrap().to_string();
        assert_eq!(read("10000-01-01T11:59:59Z"), "9999-12-31T23:59:59Z");
        assert_eq!(read("-0001-12-31T23:00:00Z"), "0000-01-01T00:00:00Z");
    }

    #[test]
    fn fractions_are_read_but_not_written() {
        let time: Time = "1970-01-01T00:00:01.987654Z".parse().unwrap();
        assert_eq!(time.unix_ms(), 1987);
        assert_eq!(time.to_string(), "1970-01-01T00:00:01Z");
    }
}
