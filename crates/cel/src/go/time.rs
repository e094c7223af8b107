//! Timestamps in RFC 3339.

use std::fmt;
use std::ops::RangeInclusive;

use jiff::SignedDuration;
use jiff::civil::DateTime;

const NANOS_PER_SECOND: i64 = 1_000_000_000;
const CIVIL_EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);
/// The years 1 to 9999, to which CEL limits timestamps.
const UNIX_SECONDS: RangeInclusive<i64> = -62_135_596_800..=253_402_300_799;

/// An instant, and the offset from UTC that it was written with.
#[derive(Clone, Copy, Debug)]
pub struct Timestamp {
    since_epoch: SignedDuration,
    offset_seconds: i32,
}

impl Timestamp {
    pub(crate) const EPOCH: Self = Self { since_epoch: SignedDuration::ZERO, offset_seconds: 0 };

    /// Takes only the form `2006-01-02T15:04:05.999+07:00`, where jiff would take many.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let (date, time) = text.split_once('T')?;
        let (time, zone) = time.split_at(time.find(['Z', '+', '-'])?);
        let (time, fraction) = time.split_once(['.', ',']).unwrap_or((time, "0"));
        let ([year, month, day], [hour, minute, second]) =
            (fields(date, '-', [4, 2, 2])?, fields(time, ':', [2, 2, 2])?);
        let [month, day, hour, minute, second] =
            [month, day, hour, minute, second].map(|it| it as i8);
        let nanos = Some(fraction)
            .filter(|it| is_digits(it))
            .and_then(|it| format!("{it:0<9.9}").parse().ok())?;
        let civil = DateTime::new(year, month, day, hour, minute, second, nanos).ok()?;

        let offset_seconds = match zone.split_at(1) {
            ("Z", "") => 0,
            (sign @ ("+" | "-"), offset) => {
                let [hours @ ..=24, minutes @ ..=60] = fields(offset, ':', [2, 2])?.map(i32::from)
                else {
                    return None;
                };
                (hours * 3600 + minutes * 60) * if sign == "-" { -1 } else { 1 }
            }
            _ => return None,
        };
        let offset = SignedDuration::from_secs(offset_seconds.into());
        Some(Self { since_epoch: civil.duration_since(CIVIL_EPOCH) - offset, offset_seconds })
    }

    pub(crate) fn unix_nanos(&self) -> i128 {
        self.since_epoch.as_nanos()
    }

    pub(crate) fn unix_seconds(&self) -> i64 {
        self.since_epoch.as_secs() - i64::from(self.since_epoch.subsec_nanos() < 0)
    }

    pub(crate) fn checked_add(&self, nanos: i128) -> Option<Self> {
        let (total, per_second) = (self.unix_nanos().checked_add(nanos)?, NANOS_PER_SECOND.into());
        let seconds =
            total.div_euclid(per_second).try_into().ok().filter(|it| UNIX_SECONDS.contains(it))?;
        let since_epoch = SignedDuration::new(seconds, total.rem_euclid(per_second) as i32);
        Some(Self { since_epoch, ..*self })
    }

    /// The date and time at that many seconds east of UTC.
    pub(crate) fn civil_at(&self, offset: i64) -> Option<DateTime> {
        CIVIL_EPOCH
            .checked_add(self.since_epoch.checked_add(SignedDuration::from_secs(offset))?)
            .ok()
    }
}

impl fmt::Display for Timestamp {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let civil = self.civil_at(self.offset_seconds.into()).unwrap_or(DateTime::MAX);
        let minutes = self.offset_seconds.abs() / 60;
        match self.offset_seconds {
            0 => write!(f, "{civil}Z"),
            ..0 => write!(f, "{civil}-{:02}:{:02}", minutes / 60, minutes % 60),
            _ => write!(f, "{civil}+{:02}:{:02}", minutes / 60, minutes % 60),
        }
    }
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Numbers of exactly those widths.
fn fields<const N: usize>(text: &str, separator: char, widths: [usize; N]) -> Option<[i16; N]> {
    let mut parts = text.split(separator);
    let mut numbers = [0; N];
    for (number, width) in numbers.iter_mut().zip(widths) {
        *number =
            parts.next().filter(|part| part.len() == width && is_digits(part))?.parse().ok()?;
    }
    parts.next().is_none().then_some(numbers)
}

pub(crate) fn seconds(nanos: i64) -> f64 {
    (nanos / NANOS_PER_SECOND) as f64 + (nanos % NANOS_PER_SECOND) as f64 / 1e9
}
