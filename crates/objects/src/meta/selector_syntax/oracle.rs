//! What must hold of any text read as a selector. The fuzzer shares this file.

use std::collections::BTreeMap;

use crate::{LabelSelector, Labels, names};

/// Compares the parser with a naive matcher. Returns whether the text is a selector.
pub(crate) fn check(text: &str, labels: &BTreeMap<&str, &str>) -> bool {
    let parsed = text.parse::<LabelSelector>().ok();
    let subject: Labels = labels.iter().map(|(key, value)| (*key, *value)).collect();
    let verdict = parsed.as_ref().map(|it| it.matches(&subject));
    assert_eq!(verdict, selects(text, labels), "{text:?} on {labels:?}");
    let Some(selector) = parsed else { return false };
    let printed = selector.to_string();
    assert_eq!(selects(&printed, labels), verdict, "{text:?} is printed as {printed:?}");
    assert_eq!(printed.parse::<LabelSelector>().map(|it| it.to_string()), Ok(printed));
    true
}

/// Judges the labels straight from the tokens. `None` if the text is not a selector.
fn selects(text: &str, labels: &BTreeMap<&str, &str>) -> Option<bool> {
    let tokens = tokens(text);
    let (mut verdict, mut start, mut depth) = (true, 0, 0);
    for (at, token) in tokens.iter().enumerate() {
        depth += i32::from(*token == "(") - i32::from(*token == ")");
        if *token == "," && depth == 0 {
            verdict &= passes(&tokens[start..at], labels)?;
            start = at + 1;
        }
    }
    Some(tokens.is_empty() || verdict & passes(&tokens[start..], labels)?)
}

fn passes(tokens: &[&str], labels: &BTreeMap<&str, &str>) -> Option<bool> {
    let label = |key: &str| names::is_qualified(key).then(|| labels.get(key).copied());
    let is = |key: &str, value: &[&str]| {
        let text = value.concat();
        (value.len() <= 1 && names::is_label_value(&text)).then_some(label(key)? == Some(&text))
    };
    match tokens {
        [key] => Some(label(key)?.is_some()),
        ["!", key] => Some(label(key)?.is_none()),
        [key, "=" | "==", value @ ..] => is(key, value),
        [key, "!=", value @ ..] => Some(!is(key, value)?),
        [key, word @ ("in" | "notin"), "(", list @ .., ")"] => {
            let mut values = list.split(|it| *it == ",");
            let is_listed = values.try_fold(false, |found, value| Some(found | is(key, value)?))?;
            Some(is_listed == (*word == "in"))
        }
        [key, sign @ (">" | "<"), bound] if names::is_label_value(bound) => {
            let bound: i64 = bound.parse().ok()?;
            let number = label(key)?.and_then(|it| it.parse::<i64>().ok());
            Some(number.is_some_and(|it| if *sign == ">" { it > bound } else { it < bound }))
        }
        _ => None,
    }
}

fn tokens(text: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    for mut rest in text.split_whitespace() {
        while !rest.is_empty() {
            let length = match rest.find(['=', '!', '<', '>', '(', ')', ',']) {
                Some(0) if rest.starts_with("==") || rest.starts_with("!=") => 2,
                Some(0) => 1,
                word => word.unwrap_or(rest.len()),
            };
            tokens.push(&rest[..length]);
            rest = &rest[length..];
        }
    }
    tokens
}
