//! The parts of timestamps and durations.

use jiff::tz::TimeZone;

use super::{Args, Function, function};
use crate::cost::Tariff;
use crate::error::Result;
use crate::go::{self, Timestamp};
use crate::value::Value;

const OF_TIMESTAMP: &str = "timestamp.() -> int; timestamp.(string) -> int";
const CLOCK_PARTS: &str = "getHours getMinutes getSeconds getMilliseconds";

pub(super) const FUNCTIONS: &[Function] = &[
    function(
        "getFullYear getMonth getDayOfYear getDayOfMonth getDate getDayOfWeek",
        OF_TIMESTAMP,
        Tariff::Unit,
        part,
    ),
    function(CLOCK_PARTS, OF_TIMESTAMP, Tariff::Unit, part),
    function(CLOCK_PARTS, "duration.() -> int", Tariff::Unit, whole_units),
];

pub(crate) fn parse_timestamp(text: &str) -> Result<Timestamp> {
    let invalid = "type conversion error from 'string' to 'google.protobuf.Timestamp'";
    Ok(Timestamp::parse(text).ok_or(invalid)?.checked_add(0).ok_or("timestamp overflow")?)
}

fn part<'a>(args: &Args<'_, 'a>) -> Result<Value<'a>> {
    let Value::Timestamp(timestamp) = args.value(0)? else { return Err(args.unsupported()) };
    let offset = if args.values.len() > 1 { offset_in(args.string(1)?, timestamp)? } else { 0 };
    let civil = timestamp.civil_at(offset).ok_or("timestamp overflow")?;
    Ok(Value::Int(match args.name {
        "getFullYear" => civil.year().into(),
        "getMonth" => (civil.month() - 1).into(),
        "getDayOfYear" => (civil.day_of_year() - 1).into(),
        "getDayOfMonth" => (civil.day() - 1).into(),
        "getDate" => civil.day().into(),
        "getDayOfWeek" => civil.weekday().to_sunday_zero_offset().into(),
        "getHours" => civil.hour().into(),
        "getMinutes" => civil.minute().into(),
        "getSeconds" => civil.second().into(),
        _ => civil.millisecond().into(),
    }))
}

/// Seconds east of UTC, of a zone such as `Europe/Paris` or `-08:00`.
fn offset_in(zone: &str, timestamp: &Timestamp) -> Result<i64> {
    if let Some((hours, minutes)) = zone.split_once(':') {
        let number = |text: &str| {
            let invalid = format!("strconv.Atoi: parsing {}: invalid syntax", go::quote(text));
            text.parse::<i32>().map(i64::from).or(Err(invalid))
        };
        let sign = if zone.starts_with('-') { -1 } else { 1 };
        return Ok(number(hours)? * 3600 + sign * number(minutes)? * 60);
    }
    if ["", "UTC", "Local"].contains(&zone) {
        return Ok(0);
    }
    let found = TimeZone::get(zone).ok().filter(|found| found.iana_name() == Some(zone));
    let found = found.ok_or_else(|| format!("unknown time zone {zone}"))?;
    let instant = jiff::Timestamp::from_second(timestamp.unix_seconds());
    Ok(found.to_offset(instant.unwrap_or(jiff::Timestamp::MAX)).seconds().into())
}

fn whole_units<'a>(args: &Args<'_, 'a>) -> Result<Value<'a>> {
    let Value::Duration(nanos) = args.value(0)? else { return Err(args.unsupported()) };
    let millis_per_unit = match args.name {
        "getHours" => 3_600_000,
        "getMinutes" => 60_000,
        "getSeconds" => 1000,
        _ => 1,
    };
    Ok(Value::Int(nanos / 1_000_000 / millis_per_unit))
}
