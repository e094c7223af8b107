//! The text of a schedule, as kube-apiserver accepts it.

use std::ops::RangeInclusive;
use std::time::Duration;

use super::{Calendar, Rhythm};
use crate::parse_duration;

const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const WEEKDAYS: [&str; 7] = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"];

pub(super) fn parse(text: &str) -> Result<Rhythm, String> {
    if let Some(interval) = text.strip_prefix("@every ") {
        let cause =
            || format!("failed to parse duration {text}: time: invalid duration {interval:?}");
        return seconds(interval)
            .map(|it| Rhythm::Every(Duration::from_secs(it.max(1))))
            .ok_or_else(cause);
    }
    let text = match text {
        "@yearly" | "@annually" => "0 0 1 1 *",
        "@monthly" => "0 0 1 * *",
        "@weekly" => "0 0 * * 0",
        "@daily" | "@midnight" => "0 0 * * *",
        "@hourly" => "0 * * * *",
        _ if text.starts_with('@') => return Err(format!("unrecognized descriptor: {text}")),
        _ => text,
    };
    let fields: Vec<_> = text.split_whitespace().collect();
    let [minutes, hours, days, months, weekdays] = *fields else {
        return Err(format!(
            "expected exactly 5 fields, found {}: [{}]",
            fields.len(),
            fields.join(" ")
        ));
    };
    let is_time_of_day = !minutes.contains(['*', '?']) && !hours.contains(['*', '?']);
    let (minutes, hours) = (field(minutes, 0..=59, &[])?, field(hours, 0..=23, &[])?);
    let (days, months) = (field(days, 1..=31, &[])?, field(months, 1..=12, &MONTHS)?);
    let weekdays = field(weekdays, 0..=6, &WEEKDAYS)?;
    Ok(Rhythm::Calendar(Calendar {
        minutes: minutes.bits,
        hours: hours.bits,
        months: months.bits,
        is_time_of_day,
        is_either_day: !days.has_star && !weekdays.has_star,
        days: days.bits,
        weekdays: weekdays.bits,
    }))
}

#[derive(Default)]
struct Field {
    bits: u64,
    has_star: bool,
}

/// A list of `*`, `5`, `1-5` or `mon-fri`, each with or without a step such as `/2`.
fn field(text: &str, bounds: RangeInclusive<u32>, names: &[&str]) -> Result<Field, String> {
    let (least, most) = (*bounds.start(), *bounds.end());
    let value = |word: &str| {
        let named = names.iter().zip(least..).find(|(name, _)| name.eq_ignore_ascii_case(word));
        named.map_or_else(|| number(word), |(_, value)| Ok(value))
    };
    let mut field = Field::default();
    for part in text.split(',').filter(|part| !part.is_empty()) {
        let (range, step) =
            part.split_once('/').map_or((part, None), |(it, step)| (it, Some(step)));
        let (first, last) =
            range.split_once('-').map_or((range, None), |(it, last)| (it, Some(last)));
        let is_star = matches!(first, "*" | "?");
        let (first, last) = match last {
            _ if is_star => (least, most),
            Some(last) if last.contains('-') => return Err(format!("too many hyphens: {part}")),
            Some(last) => (value(first)?, value(last)?),
            None => (value(first)?, if step.is_some() { most } else { value(first)? }),
        };
        if step.is_some_and(|step| step.contains('/')) {
            return Err(format!("too many slashes: {part}"));
        }
        let step = step.map_or(Ok(1), number)?;
        if let Some(fault) = range_fault(first..=last, step, &bounds) {
            return Err(format!("{fault}: {part}"));
        }
        field.has_star |= is_star && step == 1;
        field.bits |= (first..=last).step_by(step as usize).fold(0, |bits, it| bits | 1 << it);
    }
    Ok(field)
}

fn number(word: &str) -> Result<u32, String> {
    word.parse().map_err(|_| match word.parse::<i64>() {
        Ok(number) if number < 0 => format!("negative number ({number}) not allowed: {word}"),
        _ => format!(
            "failed to parse int from {word}: strconv.Atoi: parsing {word:?}: invalid syntax"
        ),
    })
}

fn range_fault(
    range: RangeInclusive<u32>,
    step: u32,
    bounds: &RangeInclusive<u32>,
) -> Option<String> {
    let ((first, last), (least, most)) = (range.into_inner(), (*bounds.start(), *bounds.end()));
    if first < least {
        Some(format!("beginning of range ({first}) below minimum ({least})"))
    } else if last > most {
        Some(format!("end of range ({last}) above maximum ({most})"))
    } else if first > last {
        Some(format!("beginning of range ({first}) beyond end of range ({last})"))
    } else {
        (step == 0).then(|| "step of range should be a positive number".to_owned())
    }
}

/// The whole seconds of a duration as Go writes it.
fn seconds(text: &str) -> Option<u64> {
    parse_duration(text).map(|nanos| Duration::from_nanos(nanos.max(0).unsigned_abs()).as_secs())
}
