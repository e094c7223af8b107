//! The JSONPath of a printer column, in kubectl's dialect. A column shows only the first match.

use std::cmp::Ordering;

use rollcall_api::Fields;
use serde_json::Value;

/// Each step recurses, and `..` multiplies the work of those after it.
const MAX_STEPS: usize = 100;
const MAX_DESCENTS: usize = 1;
/// The longer ones first.
const OPERATORS: [&str; 6] = ["==", "!=", "<=", ">=", "<", ">"];

pub(super) struct JsonPath(Vec<Step>);

enum Step {
    /// `.name` or `['name']`
    Field(String),
    /// `.*`
    Children,
    /// `..`
    Descendants,
    /// `[0]`, `[-1:]` or `[*]`. A negative position counts from the end.
    Slice(i64, Option<i64>),
    /// `[?(@.name)]` or `[?(@.name == "text")]`
    Filter(JsonPath, Option<(&'static str, Value)>),
}

impl JsonPath {
    /// `None` for a path that is malformed or too long, which then matches nothing.
    pub(super) fn parse(mut rest: &str) -> Option<Self> {
        let mut steps = Vec::new();
        while !rest.is_empty() && steps.len() < MAX_STEPS {
            let step;
            (step, rest) = if let Some(after) = rest.strip_prefix("[?(") {
                let (filter, after) = after.split_once(")]")?;
                (Step::filter(filter)?, after)
            } else if let Some(after) = rest.strip_prefix('[') {
                let (selector, after) = after.split_once(']')?;
                (Step::bracketed(selector)?, after)
            } else if rest.starts_with("..") {
                (Step::Descendants, &rest[1..])
            } else {
                Step::dotted(rest.strip_prefix('.')?)
            };
            steps.extend(
                Some(step).filter(|step| !matches!(step, Step::Field(name) if name.is_empty())),
            );
        }
        let descents = steps.iter().filter(|step| matches!(step, Step::Descendants)).count();
        (rest.is_empty() && descents <= MAX_DESCENTS).then_some(Self(steps))
    }

    pub(super) fn find<'a>(&self, value: &'a Value) -> Option<&'a Value> {
        follow(&self.0, value)
    }
}

impl Step {
    /// With what follows it.
    fn dotted(text: &str) -> (Self, &str) {
        let mut ends = text.match_indices(['.', '[']).map(|(at, _)| at);
        let (name, rest) =
            text.split_at(ends.find(|at| !text[..*at].ends_with('\\')).unwrap_or(text.len()));
        (if name == "*" { Self::Children } else { Self::Field(name.replace('\\', "")) }, rest)
    }

    fn bracketed(selector: &str) -> Option<Self> {
        if let Some(name) = unquoted(selector) {
            return Some(Self::Field(name.replace('\\', "")));
        }
        let position =
            |text: &str| if text.is_empty() { Some(None) } else { text.parse().ok().map(Some) };
        Some(match selector.split_once(':') {
            _ if selector == "*" => Self::Slice(0, None),
            Some((start, end)) => Self::Slice(position(start)?.unwrap_or(0), position(end)?),
            None => {
                let index: i64 = selector.parse().ok()?;
                Self::Slice(index, index.checked_add(1).filter(|end| *end != 0))
            }
        })
    }

    fn filter(text: &str) -> Option<Self> {
        let (path, test) = text.split_at(text.find(['=', '!', '<', '>']).unwrap_or(text.len()));
        let path = JsonPath::parse(path.trim().strip_prefix('@')?)?;
        if test.is_empty() {
            return Some(Self::Filter(path, None));
        }
        let operator = OPERATORS.into_iter().find(|operator| test.starts_with(operator))?;
        let operand = test[operator.len()..].trim();
        let operand = unquoted(operand).map(Value::from).or_else(|| operand.parse().ok())?;
        Some(Self::Filter(path, Some((operator, operand))))
    }
}

fn follow<'a>(steps: &[Step], value: &'a Value) -> Option<&'a Value> {
    let Some((step, rest)) = steps.split_first() else { return Some(value) };
    let mut children = value.items().iter().chain(value.entries().map(|(_, child)| child));
    match step {
        Step::Field(name) => follow(rest, value.get(name)?),
        Step::Children => children.find_map(|child| follow(rest, child)),
        Step::Descendants => {
            follow(rest, value).or_else(|| children.find_map(|child| follow(steps, child)))
        }
        Step::Slice(start, end) => {
            let length = value.items().len() as i64;
            let position = |at: i64| usize::try_from(if at < 0 { at + length } else { at }).ok();
            let items = value.items().get(position(*start)?..position(end.unwrap_or(length))?)?;
            items.iter().find_map(|item| follow(rest, item))
        }
        Step::Filter(path, test) => {
            let holds = |found: &Value| {
                test.as_ref().is_none_or(|(operator, operand)| compares(found, operator, operand))
            };
            value
                .items()
                .iter()
                .filter(|item| path.find(item).is_some_and(holds))
                .find_map(|item| follow(rest, item))
        }
    }
}

/// Values of different types do not compare.
fn compares(left: &Value, operator: &str, right: &Value) -> bool {
    let order = match (left, right) {
        (Value::String(left), Value::String(right)) => Some(left.cmp(right)),
        (Value::Bool(left), Value::Bool(right)) => Some(left.cmp(right)),
        (Value::Number(left), Value::Number(right)) => left.as_f64().partial_cmp(&right.as_f64()),
        _ => None,
    };
    match order {
        None => false,
        Some(Ordering::Less) => operator.starts_with(['<', '!']),
        Some(Ordering::Greater) => operator.starts_with(['>', '!']),
        Some(Ordering::Equal) => ["==", "<=", ">="].contains(&operator),
    }
}

fn unquoted(text: &str) -> Option<&str> {
    ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_paths_that_definitions_use_are_followed() {
        let object = json!({"a.io/b": 1, "list": [{"type": "Old"}, {"type": "Ready", "is": 2}]});
        for (path, expected) in [
            (r".a\.io/b", Some(1)),
            ("['a.io/b']", Some(1)),
            (".list[1].is", Some(2)),
            (".list[-1].is", Some(2)),
            (".list[-3:].is", None),
            (".list[*].is", Some(2)),
            (r#".list[?(@.type == "Ready")].is"#, Some(2)),
            (".list[?(@.type=='Old')].is", None),
            (".list[", None),
        ] {
            let found = JsonPath::parse(path).and_then(|path| path.find(&object));
            assert_eq!(found.and_then(Value::as_i64), expected, "{path}");
        }
    }
}
