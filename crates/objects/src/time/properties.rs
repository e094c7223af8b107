//! Seeded tests of times against a naive calendar.

use fastrand::Rng;
use serde_json::json;

use crate::{Kind, Time};

fn days_since_1970(year: i64, month: usize, day: i64) -> i64 {
    let leap_years_before = |year: i64| (year + 3) / 4 - (year + 99) / 100 + (year + 399) / 400;
    let february = 28 + leap_years_before(year + 1) - leap_years_before(year);
    let months: i64 = [31, february, 31, 30, 31, 30, 31, 31, 30, 31, 30][..month - 1].iter().sum();
    (year - 1970) * 365 + leap_years_before(year) - leap_years_before(1970) + months + day - 1
}

fn conformed(text: &str) -> Option<String> {
    let mut pod = json!({"status": {"startTime": text}});
    Kind::POD.message().unwrap().conform(&mut pod).ok()?;
    Some(pod["status"]["startTime"].as_str().unwrap().to_owned())
}

#[test]
fn a_time_is_read_as_a_calendar_says_and_written_in_whole_seconds() {
    for seed in 0..2000 {
        let mut rng = Rng::with_seed(seed);
        let (year, month, day) = (rng.i64(0..=9999), rng.usize(1..=12), rng.i64(1..=28));
        let (hour, minute, second) = (rng.i64(0..24), rng.i64(0..60), rng.i64(0..60));
        let micros = rng.i64(0..1_000_000);
        let whole = format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}");
        let seconds = ((days_since_1970(year, month, day) * 24 + hour) * 60 + minute) * 60 + second;
        let time: Time = format!("{whole}.{micros:06}Z").parse().unwrap();
        assert_eq!(time.unix_ms(), seconds * 1000 + micros / 1000, "{whole}.{micros:06}");
        assert_eq!(time.to_string(), format!("{whole}Z"));
    }
}

#[test]
fn a_damaged_time_is_refused_or_stored_in_the_form_that_every_client_reads() {
    let originals = ["0000-01-01T00:00:00+01:00", "2026-01-02T03:04:05Z", "9999-12-31T23:59:59.5Z"];
    let mut accepted = 0;
    for seed in 0..2000 {
        let mut rng = Rng::with_seed(seed);
        let mut text = rng.choice(originals).unwrap().to_owned();
        let at = rng.usize(..text.len());
        let stray = rng.choice(["", " ", "-", "+", "0", "6", "-00", ".", "Z"]).unwrap();
        text.replace_range(at..at + rng.usize(..2), stray);
        let Some(stored) = conformed(&text) else { continue };
        let pattern = stored.replace(|it: char| it.is_ascii_digit(), "0");
        assert_eq!(pattern, "0000-00-00T00:00:00Z", "{text} is stored as {stored}");
        assert_eq!(stored.parse::<Time>().unwrap().to_string(), stored);
        accepted += 1;
    }
    assert!(accepted > 100, "{accepted}");
}

#[test]
fn a_time_is_respelled_if_loose_and_refused_if_before_the_year_zero() {
    assert_eq!(conformed("2026-1-2T3:4:5Z").as_deref(), Some("2026-01-02T03:04:05Z"));
    assert_eq!(conformed("0000-01-01T00:00:00+01:00"), None);
    assert!("-0001-01-01T00:00:00Z".parse::<Time>().is_err());
}
