//! The standard functions of strings, and cel-go's extensions in their version 2. Positions count
//! characters.

use super::{Args, Function, function};
use crate::cost::Tariff;
use crate::error::Result;
use crate::go;
use crate::value::Value;

const TEST: &str = "string.(string) -> bool";

pub(super) const FUNCTIONS: &[Function] = &[
    function("contains", TEST, Tariff::Substring, |args| {
        Ok(args.string(0)?.contains(args.string(1)?).into())
    }),
    function("startsWith", TEST, Tariff::Affix, |args| {
        Ok(args.string(0)?.starts_with(args.string(1)?).into())
    }),
    function("endsWith", TEST, Tariff::Affix, |args| {
        Ok(args.string(0)?.ends_with(args.string(1)?).into())
    }),
    function("charAt", "string.(int) -> string", Tariff::Unit, |args| {
        let rest = from(args, args.optional_int(1).unwrap_or(0))?;
        Ok(Value::string(rest.chars().take(1).collect::<String>()))
    }),
    function(
        "indexOf lastIndexOf",
        "string.(string) -> int; string.(string, int) -> int",
        Tariff::Traversal,
        index_of,
    ),
    function("lowerAscii upperAscii trim", "string.() -> string", Tariff::Transformation, |args| {
        let text = args.string(0)?;
        Ok(match args.name {
            "lowerAscii" => Value::string(text.to_ascii_lowercase()),
            "upperAscii" => Value::string(text.to_ascii_uppercase()),
            _ => Value::string(text.trim()),
        })
    }),
    function(
        "substring",
        "string.(int) -> string; string.(int, int) -> string",
        Tariff::Transformation,
        substring,
    ),
    function(
        "replace",
        "string.(string, string) -> string; string.(string, string, int) -> string",
        Tariff::Replace,
        replace,
    ),
    function(
        "split",
        "string.(string) -> list(string); string.(string, int) -> list(string)",
        Tariff::Split,
        split,
    ),
    function(
        "join",
        "list(string).() -> string; list(string).(string) -> string",
        Tariff::Join,
        join,
    ),
    function("strings.quote", "(string) -> string", Tariff::Quoting, |args| {
        let mut quoted = String::from('"');
        for c in args.string(0)?.chars() {
            match go::escape_letter(c) {
                Some(letter) => quoted.extend(['\\', letter]),
                None => quoted.push(c),
            }
        }
        Ok(Value::string(quoted + "\""))
    }),
];

/// Where the character at that position starts. The end of the text has a position too.
fn byte_offset(text: &str, position: i64) -> Option<usize> {
    let mut offsets = text.char_indices().map(|(offset, _)| offset).chain([text.len()]);
    offsets.nth(position.try_into().ok()?)
}

/// The first argument, from that position.
fn from<'c>(args: &Args<'c, '_>, position: i64) -> Result<&'c str> {
    let text = args.string(0)?;
    args.meter.work(text.len() / 4)?;
    let offset =
        byte_offset(text, position).ok_or_else(|| format!("index out of range: {position}"))?;
    Ok(&text[offset..])
}

fn index_of<'a>(args: &Args<'_, 'a>) -> Result<Value<'a>> {
    let (text, wanted, is_forward) = (args.string(0)?, args.string(1)?, args.name == "indexOf");
    let start = match args.optional_int(2) {
        Some(position) if wanted.is_empty() => return Ok(Value::Int(position)),
        Some(position @ ..0) => Err(format!("index out of range: {position}"))?,
        Some(position) => byte_offset(text, position).filter(|offset| *offset < text.len()),
        None => Some(if is_forward { 0 } else { text.len() }),
    };
    let found = start.and_then(|start| match is_forward {
        true => text[start..].find(wanted).map(|offset| start + offset),
        false => text[..text.floor_char_boundary(start + wanted.len())].rfind(wanted),
    });
    Ok(found.map_or(Value::Int(-1), |offset| Value::count(text[..offset].chars().count())))
}

fn substring<'a>(args: &Args<'_, 'a>) -> Result<Value<'a>> {
    let (start, end) = (args.optional_int(1).unwrap_or(0), args.optional_int(2));
    if let Some(end) = end.filter(|end| start > *end) {
        return Err(format!("invalid substring range. start: {start}, end: {end}").into());
    }
    let rest = from(args, start)?;
    let after = end.map_or(Ok(""), |end| from(args, end))?;
    Ok(Value::string(&rest[..rest.len() - after.len()]))
}

/// A limit that is left out or negative is none.
pub(super) fn limit(args: &Args, index: usize) -> usize {
    args.optional_int(index).and_then(|limit| limit.try_into().ok()).unwrap_or(usize::MAX)
}

fn replace<'a>(args: &Args<'_, 'a>) -> Result<Value<'a>> {
    let (text, old, new) = (args.string(0)?, args.string(1)?, args.string(2)?);
    let count = text.matches(old).take(limit(args, 3)).count();
    args.meter.allocate_bytes(count.saturating_mul(new.len()))?;
    Ok(Value::string(text.replacen(old, new, count)))
}

fn split<'a>(args: &Args<'_, 'a>) -> Result<Value<'a>> {
    let (text, separator, limit) = (args.string(0)?, args.string(1)?, limit(args, 2));
    if !separator.is_empty() {
        return Value::list(text.splitn(limit, separator).map(Value::string));
    }
    let parts = text.char_indices().take(limit).enumerate().map(|(index, (start, c))| {
        &text[start..if index + 1 == limit { text.len() } else { start + c.len_utf8() }]
    });
    Value::list(parts.map(Value::string))
}

fn join<'a>(args: &Args<'_, 'a>) -> Result<Value<'a>> {
    let separator = if args.values.len() > 1 { args.string(1)? } else { "" };
    let mut joined = String::new();
    for (index, item) in args.list(0)?.iter().enumerate() {
        let text = match item? {
            Value::String(text) => text,
            other => Err(format!("join: invalid input: {other}"))?,
        };
        args.meter.allocate_bytes(4 + separator.len() + text.len())?;
        joined.extend([if index > 0 { separator } else { "" }, &text]);
    }
    Ok(Value::string(joined))
}
