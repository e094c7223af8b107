use super::*;

fn runs(text: &str, zone: Option<&str>, after: &str, count: usize) -> Vec<String> {
    let schedule = Schedule::new(text, zone).unwrap();
    let all = std::iter::successors(Some(after.parse().unwrap()), |time| schedule.next(*time));
    all.skip(1).take(count).map(|time| schedule.local(time)).collect()
}

#[test]
fn every_form_of_the_grammar_is_read() {
    // A Thursday.
    for (text, expected) in [
        ("*/20 * * * *", "01-01T00:20"),
        ("10/25 3 ? * ?", "01-01T03:10"),
        ("0 9-17/4 * FEB mon-Fri", "02-02T09:00"),
        ("0 0 13 * fri", "01-02T00:00"),
        ("0 0 */2 * fri", "01-02T00:00"),
        ("0 0 * * sat,,sun", "01-03T00:00"),
        ("@weekly", "01-04T00:00"),
        ("@every 1.5h30m", "01-01T02:00"),
    ] {
        assert_eq!(
            runs(text, None, "2026-01-01T00:00:00Z", 1),
            [format!("2026-{expected}:00Z")],
            "{text}"
        );
    }
    assert_eq!(runs("0 0 29 2 *", None, "2096-03-01T00:00:00Z", 1), ["2104-02-29T00:00:00Z"]);
    assert!(runs("0 0 30 2 *", None, "2026-01-01T00:00:00Z", 1).is_empty());
}

#[test]
fn what_the_server_refuses_is_refused() {
    for text in [
        "",
        "* * * *",
        "0 0 * * * *",
        "60 * * * *",
        "* * 0 * *",
        "* * * * 7",
        "5-1 * * * *",
        "*/0 * * * *",
        "0 0 L * *",
        "@reboot",
        "@every 1d",
        "TZ=UTC",
    ] {
        assert!(matches!(Schedule::new(text, None), Err(InvalidSchedule::Grammar(_))), "{text}");
    }
    for zone in ["Mars/Olympus", "europe/berlin", "Local", ""] {
        assert!(
            matches!(Schedule::new("@daily", Some(zone)), Err(InvalidSchedule::Zone(_))),
            "{zone}"
        );
    }
}

#[test]
fn an_hour_that_is_skipped_has_no_run_and_one_that_is_repeated_has_one() {
    let berlin = |after| runs("30 2 * * *", Some("Europe/Berlin"), after, 2);
    assert_eq!(
        berlin("2026-03-28T00:00:00Z"),
        ["2026-03-28T02:30:00+01:00", "2026-03-30T02:30:00+02:00"]
    );
    assert_eq!(
        berlin("2026-10-24T12:00:00Z"),
        ["2026-10-25T02:30:00+02:00", "2026-10-26T02:30:00+01:00"]
    );
    assert_eq!(
        runs("30 * * * *", Some("Europe/Berlin"), "2026-10-25T00:00:00Z", 2),
        ["2026-10-25T02:30:00+02:00", "2026-10-25T02:30:00+01:00"]
    );
    assert_eq!(
        runs("CRON_TZ=Asia/Kathmandu @daily", Some("UTC"), "2026-01-01T00:00:00Z", 1),
        ["2026-01-02T00:00:00+05:45"]
    );
}

#[test]
fn skipping_ahead_finds_what_trying_every_minute_does() {
    for seed in 0..60 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let zone =
            ["America/Santiago", "Australia/Lord_Howe", "Antarctica/Troll", "Pacific/Chatham"]
                [rng.usize(..4)];
        let text =
            format!("{}/20 {}/{} * * {}/2", rng.u8(..20), rng.u8(..4), rng.u8(1..9), rng.u8(..3));
        let schedule = Schedule::new(&text, Some(zone)).unwrap();
        let Rhythm::Calendar(calendar) = &schedule.rhythm else { unreachable!() };
        let year = Timestamp::from_second(1_767_225_600).unwrap();
        let change = schedule.zone.following(year).nth(rng.usize(..4)).unwrap().timestamp();
        let minutes = (-2000..2000).map(|minute| change.as_millisecond() + minute * MINUTE_MS);
        let matches = |ms: &i64| {
            calendar.minutes_to_skip(
                schedule.zone.to_datetime(Timestamp::from_millisecond(*ms).unwrap()),
            ) == 0
        };
        let mut shown = std::collections::BTreeSet::new();
        let is_first = |ms: &i64| {
            shown.insert(schedule.zone.to_datetime(Timestamp::from_millisecond(*ms).unwrap()))
        };
        let expected: Vec<_> =
            minutes.filter(matches).filter(is_first).map(Time::from_unix_ms).collect();
        let [before, end] =
            [-2001, 1999].map(|it| Time::from_unix_ms(change.as_millisecond() + it * MINUTE_MS));
        let found = std::iter::successors(schedule.next(before), |it| schedule.next(*it));
        assert!(found.take_while(|it| *it <= end).eq(expected.clone()), "{text} in {zone}");
        assert_eq!(schedule.latest(before, end).as_ref(), expected.last(), "{text} in {zone}");
    }
}
