//! The string formats of OpenAPI that become values of other types in CEL, as Kubernetes reads them.

use base64::Engine;
use base64::alphabet::{STANDARD, URL_SAFE};
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};

use crate::go::{self, Timestamp};

const LENIENT: GeneralPurposeConfig =
    GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true);
const SECOND: i64 = 1_000_000_000;
/// The abbreviations of each unit, the start of its long name, and its nanoseconds.
const UNITS: [(&[&str], &str, i64); 8] = [
    (&["ns"], "nano", 1),
    (&["us", "µs"], "micro", 1000),
    (&["ms"], "milli", 1_000_000),
    (&["s"], "sec", SECOND),
    (&["m"], "min", 60 * SECOND),
    (&["h", "hr"], "hour", 3600 * SECOND),
    (&["d"], "day", 86_400 * SECOND),
    (&["w", "wk"], "week", 604_800 * SECOND),
];

/// Nanoseconds. Besides Go's form it takes any text with amounts in it, such as `3 days, 2 hours`.
pub fn parse_duration(text: &str) -> Option<i64> {
    if let Some(nanos) = go::parse_duration(text) {
        return Some(nanos);
    }
    let (mut total, mut rest) = (None, text);
    while let Some(start) = rest.find(|c: char| c.is_ascii_digit()) {
        let after = rest[start..].trim_start_matches(|c: char| c.is_ascii_digit());
        let digits = &rest[start..rest.len() - after.len()];
        let after = after.trim_ascii_start();
        rest = after.trim_start_matches(|c: char| c.is_ascii_alphabetic() || c == 'µ');
        let unit = after[..after.len() - rest.len()].to_ascii_lowercase();
        let known =
            UNITS.iter().find(|(short, long, _)| short.contains(&&*unit) || unit.starts_with(long));
        if let Some((_, _, nanos)) = known {
            let amount = digits.parse::<i64>().ok()?.wrapping_mul(*nanos);
            total = Some(amount.wrapping_add(total.unwrap_or(0)));
        }
    }
    total
}

/// The start of a day such as `2006-01-02`, in UTC.
pub fn parse_date(text: &str) -> Option<Timestamp> {
    Timestamp::parse(&format!("{text}T00:00:00Z"))
}

/// RFC 3339. A time without an offset is in UTC, and an empty text is the start of 1970.
pub fn parse_date_time(text: &str) -> Option<Timestamp> {
    if text.is_empty() {
        return Some(Timestamp::EPOCH);
    }
    Timestamp::parse(text).or_else(|| Timestamp::parse(&format!("{text}Z")))
}

/// Whether it passes as `format: date-time`, which needs an offset, but allows lower case.
pub fn is_date_time(text: &str) -> bool {
    let text = text.to_ascii_uppercase();
    // Any digits will do in the offset.
    let is_offset = |offset: &str| {
        matches!(
            offset.as_bytes(),
            [b'+' | b'-', b'0'..=b'9', b'0'..=b'9', b':', b'0'..=b'9', b'0'..=b'9']
        )
    };
    match text.split_at_checked(text.len().saturating_sub(6)) {
        Some((time, offset)) if is_offset(offset) => Timestamp::parse(&format!("{time}Z")),
        _ => Timestamp::parse(&text),
    }
    .is_some()
}

/// Kubernetes decodes `format: byte` with the alphabet for URLs, though it validates with the other.
pub fn parse_bytes(text: &str) -> Option<Vec<u8>> {
    GeneralPurpose::new(&URL_SAFE, LENIENT).decode(text).ok()
}

/// Whether it passes as `format: byte`.
pub fn is_base64(text: &str) -> bool {
    !text.is_empty() && GeneralPurpose::new(&STANDARD, LENIENT).decode(text).is_ok()
}

/// Whether it passes as `format: uuid`, in which each dash may be left out.
pub fn is_uuid(text: &str) -> bool {
    let group = |rest: &'_ str, length: usize| {
        rest.get(..length).is_some_and(|digits| digits.bytes().all(|byte| byte.is_ascii_hexdigit()))
    };
    let mut rest = text;
    for length in [8, 4, 4, 4] {
        if !group(rest, length) {
            return false;
        }
        rest = rest[length..].strip_prefix('-').unwrap_or(&rest[length..]);
    }
    rest.len() == 12 && group(rest, 12)
}
