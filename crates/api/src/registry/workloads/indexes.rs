//! Lists of completion indexes, such as `1,3-5`.

use std::ops::RangeInclusive;

use crate::validation::{FieldPath, Quoted};

/// Checks a list of the field `name`, and returns how many indexes it has, or 0 if it is invalid.
pub(super) fn check(list: &FieldPath<'_>, name: &str, completions: i64) -> i64 {
    count(list.text(), completions).unwrap_or_else(|cause| {
        list.invalid(format_args!("error parsing {name}: {cause}"));
        0
    })
}

fn count(list: &str, completions: i64) -> Result<i64, String> {
    let (mut total, mut last) = (0, None);
    for text in list.split(',').filter(|_| !list.is_empty()) {
        let (start, end) = interval(text, completions)?.into_inner();
        if let Some(previous) = last.replace(end).filter(|previous| *previous >= start) {
            return Err(out_of_order(previous, start));
        }
        total += end - start + 1;
    }
    Ok(total)
}

/// The first index that is in both lists. Invalid intervals are skipped.
pub(super) fn first_shared(lists: [&str; 2], completions: i64) -> Option<i64> {
    let [mut left, mut right] = lists.map(|list| {
        list.split(',').filter_map(move |text| interval(text, completions).ok()).peekable()
    });
    loop {
        let (one, other) = (left.peek()?, right.peek()?);
        if one.start() <= other.end() && other.start() <= one.end() {
            return Some(*one.start().max(other.start()));
        }
        let _passed = if one.start() <= other.start() { left.next() } else { right.next() };
    }
}

fn interval(text: &str, completions: i64) -> Result<RangeInclusive<i64>, String> {
    let index = |word: &str| match word.parse() {
        Ok(index) if index < completions => Ok(index),
        Ok(_) => Err(format!("too large index: {}", Quoted(word))),
        Err(_) => Err(format!("cannot convert string to integer for index: {}", Quoted(word))),
    };
    match text.split_once('-') {
        None => index(text).map(|only| only..=only),
        Some((_, end)) if end.contains('-') => Err(format!(
            "the fragment {} violates the requirement that an index interval can have at most two parts separated by '-'",
            Quoted(text)
        )),
        Some((start, end)) => match (index(start)?, index(end)?) {
            (start, end) if start < end => Ok(start..=end),
            (start, end) => Err(out_of_order(start, end)),
        },
    }
}

fn out_of_order(previous: i64, current: i64) -> String {
    format!("non-increasing order, previous: {previous}, current: {current}")
}
