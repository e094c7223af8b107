//! How the cost of each function depends on its arguments.

use super::{LIST, Meter, Size, sum};
use crate::error::Result;
use crate::library::formats::MAX_PATTERN_LENGTH;
use crate::value::{Opaque, Value};

/// So that an expression can make two checks at most.
const AUTHORIZATION_CHECK: u64 = 350_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Tariff {
    Unit,
    /// `dyn()`, whose result is its argument.
    Identity,
    Index,
    Equality,
    /// Of two strings.
    Comparison,
    Concatenation,
    ListConcatenation,
    Membership,
    /// One pass over the first argument.
    Scan,
    DoubleScan,
    /// One pass, with a result that is no larger.
    Transformation,
    Encoding,
    Decoding,
    Quoting,
    Affix,
    Substring,
    Match,
    Find,
    Replace,
    Split,
    Join,
    /// One pass over a list and its items.
    Traversal,
    /// That many comparisons of each item of one list with each of another.
    Sets(u64),
    /// The cost of comparing addresses, and whether the second is parsed first.
    Containment(u64, bool),
    Validation,
    Selector,
    Authorization,
}

/// What the estimate knows of a call.
pub(super) struct Arguments {
    pub(super) sizes: Vec<Size>,
    /// Of the first argument, if it is a list: how long its items are, if they are text.
    pub(super) items: Option<Option<u64>>,
    /// The last argument, if it is a literal number.
    pub(super) literal_limit: Option<u64>,
}

impl Tariff {
    /// The most that a call costs, and the size of its result if that is known.
    pub(super) fn estimate(self, arguments: &Arguments) -> (u64, Option<Size>) {
        let size = |index: usize| arguments.sizes.get(index).copied().unwrap_or(Size::UNKNOWN);
        let (first, second) = (size(0).max, size(1).max);
        let result = match self {
            Self::Concatenation | Self::ListConcatenation => Some(Size {
                min: size(0).min.saturating_add(size(1).min),
                max: first.saturating_add(second),
            }),
            Self::Transformation => Some(size(0)),
            Self::Encoding => Some(Size::up_to(first.saturating_mul(4))),
            Self::Quoting => Some(Size::up_to(sum([first, first, 2]))),
            Self::Decoding | Self::Find => Some(Size::up_to(first)),
            Self::Split => Some(Size::up_to(arguments.literal_limit.unwrap_or(first))),
            Self::Replace => Some(Size::up_to(replaced(first, size(1).min, size(2).max))),
            Self::Join => {
                let item = arguments.items.flatten().unwrap_or(0);
                let separator = if arguments.sizes.len() > 1 { second } else { 0 };
                let separators = separator.saturating_mul(first.saturating_sub(1));
                Some(Size::up_to(sum([first.saturating_mul(item), separators])))
            }
            _ => None,
        };
        let cost = match (self, arguments.items) {
            (Self::Affix, _) => scan(second),
            (Self::Join, _) => scan(result.map_or(0, |size| size.max)),
            (Self::Traversal, Some(item)) => first.saturating_mul(1 + item.map_or(0, scan)),
            (Self::Validation, _) => scan(second).saturating_mul(MAX_PATTERN_LENGTH / 4),
            _ => self.of_sizes(first, second),
        };
        (cost, result)
    }

    /// Whether cel-go charges a single unit in its place, if `dyn` has left several overloads open.
    pub(crate) fn needs_known_overload(self) -> bool {
        use Tariff::{Comparison, Concatenation, Decoding, Encoding, Membership};
        matches!(self, Comparison | Concatenation | Membership | Encoding | Decoding)
    }

    /// What a call costs, as far as that is known before it runs.
    pub(crate) fn before(self, args: &[Value], meter: &Meter) -> Result<u64> {
        Ok(match (self, args) {
            (Self::Unit | Self::Index, _) => 1,
            (Self::Join, _) => 0,
            (Self::Traversal, [list, ..]) => traversal(list, meter)?,
            (Self::Validation, [Value::Opaque(format), text]) => match **format {
                Opaque::Format(format) => matching(actual_size(text), format.pattern_length),
                _ => 1,
            },
            _ => {
                let size = |index: usize| args.get(index).map_or(1, actual_size);
                self.of_sizes(size(0), size(1))
            }
        })
    }

    /// The rest of it.
    pub(crate) fn after(self, result: &Value) -> u64 {
        if self == Self::Join { scale(actual_size(result), 0.2) } else { 0 }
    }

    fn of_sizes(self, first: u64, second: u64) -> u64 {
        match self {
            Self::Unit | Self::Identity | Self::Index | Self::ListConcatenation => 1,
            Self::Equality | Self::Comparison => scan(first.min(second)),
            Self::Concatenation => scan(first.saturating_add(second)),
            Self::Membership => second,
            Self::DoubleScan | Self::Replace | Self::Split => scale(first, 0.2),
            Self::Substring => scan(first).saturating_mul(scan(second)),
            Self::Match | Self::Find => matching(first, second),
            Self::Sets(passes) => sum([1, first.saturating_mul(second).saturating_mul(passes)]),
            Self::Containment(cost, parses) => cost + if parses { scan(second) } else { 0 },
            // Each requirement takes two characters at least, and is a list and a struct.
            Self::Selector => sum([LIST, scan(second), second.div_ceil(2).saturating_mul(50)]),
            Self::Authorization => AUTHORIZATION_CHECK,
            _ => scan(first),
        }
    }
}

/// In floating point, so that it rounds as the server does.
fn scale(size: u64, factor: f64) -> u64 {
    (size as f64 * factor).ceil() as u64
}

fn scan(size: u64) -> u64 {
    scale(size, 0.1)
}

fn matching(text: u64, pattern: u64) -> u64 {
    scan(text.saturating_add(1)).saturating_mul(scale(pattern, 0.25))
}

/// The longest that a text can become.
fn replaced(text: u64, shortest_match: u64, replacement: u64) -> u64 {
    match shortest_match {
        0 => sum([text.saturating_add(1).saturating_mul(replacement), text]),
        _ if replacement <= shortest_match => text,
        _ => text.div_ceil(shortest_match).saturating_mul(replacement),
    }
}

fn actual_size(value: &Value) -> u64 {
    match value {
        Value::Optional(Some(inner)) => actual_size(inner),
        _ => value.size().map_or(1, |size| size as u64),
    }
}

fn traversal(value: &Value, meter: &Meter) -> Result<u64> {
    meter.work(1)?;
    match value {
        Value::List(list) => list.iter().map(|item| traversal(&item?, meter)).sum(),
        Value::Map(map) => {
            let entry_cost = |(key, value)| Ok(traversal(&key, meter)? + traversal(&value, meter)?);
            map.iter().map(|entry| entry.and_then(entry_cost)).sum()
        }
        _ => Ok(value.as_bytes().map_or(1, |bytes| bytes.len() as u64 / 10)),
    }
}
