//! Kubernetes' library of semantic versions.

use super::{Args, Function, comparison, function};
use crate::cost::Tariff::{Scan, Unit};
use crate::error::Result;
use crate::go::quote;
use crate::value::{Opaque, Value};

pub(super) const FUNCTIONS: &[Function] = &[
    function("semver", "(string) -> Semver; (string, bool) -> Semver", Scan, |args| {
        Ok(Opaque::Semver(parse(args)?).into())
    }),
    function("isSemver", "(string) -> bool; (string, bool) -> bool", Scan, |args| {
        Ok(parse(args).is_ok().into())
    }),
    function("isGreaterThan isLessThan", "Semver.(Semver) -> bool", Unit, compare),
    function("compareTo", "Semver.(Semver) -> int", Unit, compare),
    function("major minor patch", "Semver.() -> int", Unit, |args| {
        let [major, minor, patch] = at(args, 0)?.numbers.map(u64::cast_signed);
        Ok(Value::Int(match args.name {
            "major" => major,
            "minor" => minor,
            _ => patch,
        }))
    }),
];

/// Its fields are in the order of their precedence. Build metadata has none, and is dropped.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Semver {
    numbers: [u64; 3],
    is_release: bool,
    prerelease: Vec<Identifier>,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Identifier {
    Number(u64),
    Text(String),
}

impl Semver {
    fn parse(text: &str) -> Result<Self, String> {
        let [major, minor, rest] = match text.splitn(3, '.').collect::<Vec<_>>()[..] {
            [""] => Err("Version string empty")?,
            [major, minor, rest] => [major, minor, rest],
            _ => Err("No Major.Minor.Patch elements found")?,
        };
        let (rest, build) = split_off(rest, '+');
        let (patch, prerelease) = split_off(rest, '-');
        let numbers = [number("Major", major)?, number("Minor", minor)?, number("Patch", patch)?];
        let prerelease = prerelease.into_iter().map(identifier).collect::<Result<Vec<_>, _>>()?;
        match build.into_iter().find(|part| part.is_empty() || !is_word(part)) {
            None => Ok(Self { numbers, is_release: prerelease.is_empty(), prerelease }),
            Some("") => Err("Build meta data is empty".into()),
            Some(part) => {
                Err(format!("Invalid character(s) found in build meta data {}", quote(part)))
            }
        }
    }
}

/// What comes before the mark, and the dotted parts after it.
fn split_off(text: &str, mark: char) -> (&str, Vec<&str>) {
    text.split_once(mark)
        .map_or((text, Vec::new()), |(head, tail)| (head, tail.split('.').collect()))
}

fn is_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_word(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
}

fn number(part: &str, text: &str) -> Result<u64, String> {
    let quoted = quote(text);
    if !is_digits(text) {
        return Err(format!(
            "Invalid character(s) found in {} number {quoted}",
            part.to_lowercase()
        ));
    }
    if text.len() > 1 && text.starts_with('0') {
        return Err(match part {
            "" => format!("Numeric PreRelease version must not contain leading zeroes {quoted}"),
            _ => format!("{part} number must not contain leading zeroes {quoted}"),
        });
    }
    let why = if text.is_empty() { "invalid syntax" } else { "value out of range" };
    text.parse().or(Err(format!("strconv.ParseUint: parsing {quoted}: {why}")))
}

fn identifier(text: &str) -> Result<Identifier, String> {
    match text {
        "" => Err("Prerelease is empty".into()),
        _ if is_digits(text) => number("", text).map(Identifier::Number),
        _ if is_word(text) => Ok(Identifier::Text(text.to_owned())),
        _ => Err(format!("Invalid character(s) found in prerelease {}", quote(text))),
    }
}

/// Without a `v` and leading zeros, and with all three numbers.
fn normalize(text: &str) -> Result<String, String> {
    let trim = |part: &str| match part.trim_start_matches('0') {
        _ if part.len() < 2 => part.to_owned(),
        rest if rest.starts_with(|c: char| c.is_ascii_digit()) => rest.to_owned(),
        rest => format!("0{rest}"),
    };
    let mut parts: Vec<_> =
        text.strip_prefix('v').unwrap_or(text).splitn(3, '.').map(trim).collect();
    if parts.len() < 3 && parts.last().is_some_and(|last| last.contains(['+', '-'])) {
        return Err("short version cannot contain PreRelease/Build meta data".into());
    }
    parts.resize(3, "0".into());
    Ok(parts.join("."))
}

fn parse(args: &Args) -> Result<Semver> {
    Ok(match (args.string(0)?, args.values.get(1)) {
        (text, Some(Value::Bool(true))) => Semver::parse(&normalize(text)?)?,
        (text, _) => Semver::parse(text)?,
    })
}

fn at<'c>(args: &Args<'c, '_>, index: usize) -> Result<&'c Semver> {
    args.opaque(index, |it| if let Opaque::Semver(version) = it { Some(version) } else { None })
}

fn compare<'a>(args: &Args<'_, 'a>) -> Result<Value<'a>> {
    Ok(comparison(args.name, at(args, 0)?.cmp(at(args, 1)?)))
}
