//! `'%s of %d'.format([a, b])`, as in version 2 of cel-go's string extensions.

use super::{Args, Function, function};
use crate::cost::{Meter, Tariff};
use crate::error::Result;
use crate::go;
use crate::value::Value;

pub(super) const FUNCTIONS: &[Function] =
    &[function("format", "string.(list(dyn)) -> string", Tariff::Scan, format)];

/// No double has more digits after its point.
const MAX_PRECISION: usize = 1100;

pub(crate) enum Piece<'a> {
    Text(&'a str),
    Clause(Clause),
}

/// Such as `%.2f`.
pub(crate) struct Clause {
    verb: char,
    precision: usize,
}

/// The pieces of a template that has that many arguments.
pub(crate) fn pieces(
    template: &str,
    arguments: usize,
) -> impl Iterator<Item = Result<Piece<'_>, String>> {
    let (mut rest, mut used) = (template, 0);
    std::iter::from_fn(move || {
        let (piece, after) = match rest.find('%') {
            None if rest.is_empty() => return None,
            Some(0) if rest.starts_with("%%") => (Ok(Piece::Text("%")), &rest[2..]),
            Some(0) if rest.len() == 1 && used < arguments => {
                (Err("unexpected end of string".into()), "")
            }
            Some(0) if used >= arguments => (Err(format!("index {used} out of range")), ""),
            Some(0) => {
                used += 1;
                match clause(&rest[1..]) {
                    Ok((clause, after)) => (Ok(Piece::Clause(clause)), after),
                    Err(why) => (Err(format!("could not parse formatting clause: {why}")), ""),
                }
            }
            end => {
                let (text, after) = rest.split_at(end.unwrap_or(rest.len()));
                (Ok(Piece::Text(text)), after)
            }
        };
        rest = after;
        Some(piece)
    })
}

fn clause(text: &str) -> Result<(Clause, &str), String> {
    let (mut precision, mut rest) = (6, text);
    if let Some(digits) = text.strip_prefix('.') {
        let problem = |what: &str| format!("error while parsing precision: {what}");
        let end = digits.find(|c: char| !c.is_ascii_digit());
        let (digits, after) = digits
            .split_at(end.ok_or_else(|| problem("could not find end of precision specifier"))?);
        let not_a_number = format!(
            "error while converting precision to integer: strconv.Atoi: parsing {digits:?}: invalid syntax"
        );
        (precision, rest) = (digits.parse::<usize>().or(Err(problem(&not_a_number)))?, after);
    }
    let mut chars = rest.chars();
    match chars.next().unwrap_or_default() {
        verb if "sdfebxXo".contains(verb) => {
            Ok((Clause { verb, precision: precision.min(MAX_PRECISION) }, chars.as_str()))
        }
        other => Err(format!("unrecognized formatting clause \"{other}\"")),
    }
}

impl Clause {
    /// Why it cannot format a value of that type, if it cannot.
    pub(crate) fn refusal(&self, type_name: &str) -> Option<String> {
        let (types, rule) = match self.verb {
            'd' => ("int uint", "decimal clause can only be used on integers"),
            'o' => ("int uint", "octal clause can only be used on integers"),
            'b' => ("int uint bool", "only integers and bools can be formatted as binary"),
            'f' => ("double string", "fixed-point clause can only be used on doubles"),
            'e' => ("double string", "scientific clause can only be used on doubles"),
            'x' | 'X' => (
                "int uint string bytes",
                "only integers, byte buffers, and strings can be formatted as hex",
            ),
            _ => (
                "list map int uint double bool string bytes type null_type google.protobuf.Timestamp google.protobuf.Duration",
                "string clause can only be used on strings, bools, bytes, ints, doubles, maps, lists, types, durations, and timestamps",
            ),
        };
        let is_allowed = type_name == "dyn" || types.split(' ').any(|name| name == type_name);
        (!is_allowed).then(|| format!("error during formatting: {rule}, was given {type_name}"))
    }

    fn format(&self, value: &Value, meter: &Meter) -> Result<String> {
        if let Some(refusal) = self.refusal(value.type_name()) {
            return Err(refusal.into());
        }
        Ok(match (self.verb, value) {
            ('s', Value::List(_) | Value::Map(_)) => nested(value, meter)?,
            ('s' | 'd', _) => value.to_string(),
            ('f' | 'e', Value::Double(number)) => self.double(*number),
            ('f' | 'e', _) => match &*value.to_string() {
                text @ ("NaN" | "Infinity" | "-Infinity") => {
                    self.double(text.parse().unwrap_or(f64::NAN))
                }
                _ => Err(self.refusal("").unwrap_or_default() + "string")?,
            },
            (_, Value::Bool(value)) => u8::from(*value).to_string(),
            (_, Value::Int(number)) => {
                self.integer(if *number < 0 { "-" } else { "" }, number.unsigned_abs())
            }
            (_, Value::Uint(number)) => self.integer("", *number),
            (verb, _) => {
                let bytes = value.as_bytes().unwrap_or_default();
                let hex: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
                if verb == 'X' { hex.to_uppercase() } else { hex }
            }
        })
    }

    fn integer(&self, sign: &str, magnitude: u64) -> String {
        match self.verb {
            'b' => format!("{sign}{magnitude:b}"),
            'o' => format!("{sign}{magnitude:o}"),
            'x' => format!("{sign}{magnitude:x}"),
            _ => format!("{sign}{magnitude:X}"),
        }
    }

    /// cel-go writes numbers for the locale `en_US`, with commas and superscripts.
    fn double(&self, number: f64) -> String {
        let sign = if number < 0. { "-" } else { "" };
        if !number.is_finite() {
            return if number.is_nan() { "NaN".into() } else { format!("{sign}∞") };
        }
        if self.verb == 'e' {
            let text = format!("{number:.6e}");
            let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
            let (minus, digits) = exponent.strip_prefix('-').map_or(("", exponent), |it| ("⁻", it));
            let raise = |digit: char| "⁰¹²³⁴⁵⁶⁷⁸⁹".chars().nth(digit.to_digit(10)? as usize);
            let digits: String = format!("{digits:0>2}").chars().filter_map(raise).collect();
            let text = format!("{mantissa}×10{minus}{digits}");
            return format!("{text:>0$}", self.precision);
        }
        let mut text = format!("{:.1$}", number.abs(), self.precision);
        for position in (1..text.find('.').unwrap_or(text.len())).rev().skip(2).step_by(3) {
            text.insert(position, ',');
        }
        format!("{sign}{text}")
    }
}

/// A list, a map or a value in one, much as it would be written in an expression.
fn nested(value: &Value, meter: &Meter) -> Result<String> {
    let text = match value {
        Value::List(list) => {
            let items =
                list.iter().map(|item| nested(&item?, meter)).collect::<Result<Vec<_>>>()?;
            format!("[{}]", items.join(", "))
        }
        Value::Map(map) => {
            let entry = |(key, value)| Ok((nested(&key, meter)?, nested(&value, meter)?));
            let mut entries =
                map.iter().map(|it| it.and_then(entry)).collect::<Result<Vec<_>>>()?;
            entries.sort();
            let entries: Vec<_> =
                entries.iter().map(|(key, value)| format!("{key}:{value}")).collect();
            format!("{{{}}}", entries.join(", "))
        }
        Value::String(text) => go::quote(text),
        Value::Bytes(_) => format!("b{}", go::quote(&value.to_string())),
        Value::Double(number) if number.is_finite() => format!("{number:.6}"),
        Value::Double(_) => format!("\"{value}\""),
        Value::Timestamp(_) => format!("timestamp(\"{value}\")"),
        Value::Duration(_) => format!("duration(\"{value}\")"),
        Value::Optional(_) | Value::Opaque(_) | Value::Variables => Err(format!(
            "error during formatting: no formatting function for {}",
            value.type_name()
        ))?,
        _ => value.to_string(),
    };
    meter.allocate_bytes(size_of::<String>() + text.len())?;
    Ok(text)
}

fn format<'a>(args: &Args<'_, 'a>) -> Result<Value<'a>> {
    let list = args.list(1)?;
    let (mut values, mut text) = (list.iter(), String::new());
    for piece in pieces(args.string(0)?, list.len()) {
        match piece? {
            Piece::Text(piece) => text.push_str(piece),
            Piece::Clause(clause) => {
                let formatted =
                    clause.format(&values.next().unwrap_or(Ok(Value::Null))?, args.meter)?;
                args.meter.allocate_bytes(formatted.len())?;
                text.push_str(&formatted);
            }
        }
    }
    Ok(Value::string(text))
}
