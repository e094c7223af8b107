//! Label selectors as text: `app=web,tier in (a,b),!canary`.

#[cfg(test)]
mod oracle;
#[cfg(test)]
mod properties;

use std::fmt;
use std::str::FromStr;

use crate::{LabelSelector, Operator, Requirement, Text, names};

/// Text that is not a label selector.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "unable to parse requirement {0:?}; write it as key=value, key!=value, key in (a,b), key or !key"
)]
pub struct InvalidSelector(String);

impl FromStr for LabelSelector {
    type Err = InvalidSelector;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut is_in_list = false;
        let ends_requirement = |character| {
            is_in_list = character == '(' || is_in_list && character != ')';
            character == ',' && !is_in_list
        };
        let parts = text.split(ends_requirement).filter(|_| !text.trim().is_empty());
        let parsed =
            parts.map(|it| requirement(it.trim()).ok_or_else(|| InvalidSelector(it.to_owned())));
        Ok(Self { match_expressions: parsed.collect::<Result<_, _>>()?, ..Self::default() })
    }
}

fn requirement(text: &str) -> Option<Requirement> {
    let (key, rest) = match text.strip_prefix('!') {
        Some(key) => (key.trim(), None),
        None => {
            let end = text.find(|it: char| it.is_whitespace() || "=!<>(".contains(it));
            let (key, rest) = text.split_at(end.unwrap_or(text.len()));
            (key, Some(rest.trim()))
        }
    };
    let (operator, values) = rest.map_or(Some((Operator::DoesNotExist, Vec::new())), test)?;
    let is_valid = names::is_qualified(key) && values.iter().all(|it| names::is_label_value(it));
    is_valid.then(|| Requirement { key: key.into(), operator, values })
}

fn test(text: &str) -> Option<(Operator, Vec<Text>)> {
    use Operator::{Exists, Gt, In, Lt, NotIn};
    if text.is_empty() {
        return Some((Exists, Vec::new()));
    }
    let signs =
        [("==", In), ("=", In), ("!=", NotIn), (">", Gt), ("<", Lt), ("in", In), ("notin", NotIn)];
    let (sign, operator) = signs.into_iter().find(|(sign, _)| text.starts_with(sign))?;
    let operand = text[sign.len()..].trim();
    let values = match sign {
        "in" | "notin" => operand.strip_prefix('(')?.strip_suffix(')')?.split(',').collect(),
        ">" | "<" => vec![operand.parse::<i64>().ok().and(Some(operand))?],
        _ => vec![operand],
    };
    Some((operator, values.into_iter().map(|value| value.trim().into()).collect()))
}

impl fmt::Display for LabelSelector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let labels = self.match_labels.iter().map(|(key, value)| (key, format!("{key}={value}")));
        let tests = self.match_expressions.iter().map(|Requirement { key, operator, values }| {
            let mut values = values.clone();
            values.sort();
            let values = values.join(",");
            let text = match operator {
                Operator::In => format!("{key} in ({values})"),
                Operator::NotIn => format!("{key} notin ({values})"),
                Operator::Exists => format!("{key}"),
                Operator::DoesNotExist => format!("!{key}"),
                Operator::Gt => format!("{key}>{values}"),
                Operator::Lt => format!("{key}<{values}"),
                Operator::Unknown(name) => format!("{key} {name} ({values})"),
            };
            (key, text)
        });
        let mut parts: Vec<_> = labels.chain(tests).collect();
        parts.sort_by_key(|(key, _)| *key);
        f.write_str(&parts.into_iter().map(|(_, text)| text).collect::<Vec<_>>().join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_is_read() {
        for (text, meaning) in [
            ("", ""),
            ("a=1, b == 2,c!=", "a in (1),b in (2),c notin ()"),
            ("x.io/tier in (web, db),zone notin(a)", "x.io/tier in (db,web),zone notin (a)"),
            ("in,! canary,cores>4", "!canary,cores>4,in"),
        ] {
            assert_eq!(text.parse::<LabelSelector>().unwrap().to_string(), meaning);
        }
    }

    #[test]
    fn anything_else_is_refused() {
        for text in ["a,", "=1", "a=b=c", "a in b", "a in (b", "a b", "!a=b", "a>x", "é=1"] {
            assert!(text.parse::<LabelSelector>().is_err(), "{text}");
        }
    }
}
