//! `matches`, `find` and `findAll`.

use std::sync::OnceLock;

use regex::Regex;

use super::{Args, Function, function, strings};
use crate::cost::Tariff;
use crate::error::Result;
use crate::go;
use crate::value::Value;

pub(super) const FUNCTIONS: &[Function] = &[
    function("matches", "(string, string) -> bool", Tariff::Unit, search),
    function("matches", "string.(string) -> bool", Tariff::Match, search),
    function("find", "string.(string) -> string", Tariff::Find, search),
    function(
        "findAll",
        "string.(string) -> list(string); string.(string, int) -> list(string)",
        Tariff::Find,
        search,
    ),
];

/// The work of compiling a pattern that is only known at run time: once, and for each byte.
const COMPILE_STEPS: (usize, usize) = (2000, 100);

/// A valid regular expression. It is compiled when first used, as most rules never run.
#[derive(Debug)]
pub(crate) struct Pattern {
    source: String,
    compiled: OnceLock<Result<Regex, String>>,
}

impl Pattern {
    pub(crate) fn new(source: &str) -> Result<Self, String> {
        go::check_regex(source)?;
        Ok(Self { source: source.to_owned(), compiled: OnceLock::new() })
    }

    fn compiled(&self) -> Result<&Regex, String> {
        self.compiled.get_or_init(|| go::compile_regex(&self.source)).as_ref().map_err(Clone::clone)
    }
}

fn search<'a>(args: &Args<'_, 'a>) -> Result<Value<'a>> {
    if args.pattern.is_none() && !matches!(args.value(0)?, Value::String(_)) {
        return Err(args.unsupported());
    }
    let (text, source) = (args.string(0)?, args.string(1)?);
    args.meter.work(text.len().saturating_mul(1 + source.len() / 16))?;
    let computed;
    let regex = match args.pattern {
        Some(literal) => literal.compiled()?,
        None => {
            args.meter.work(COMPILE_STEPS.0 + COMPILE_STEPS.1 * source.len())?;
            let prefix = if args.name == "matches" { "" } else { "Illegal regex: " };
            computed = go::compile_regex(source).map_err(|error| format!("{prefix}{error}"))?;
            &computed
        }
    };
    match args.name {
        "matches" => Ok(regex.is_match(text).into()),
        "find" => Ok(Value::string(regex.find(text).map_or("", |found| found.as_str()))),
        _ => {
            let found = regex.find_iter(text).take(strings::limit(args, 2));
            let copy = |found: regex::Match| {
                args.meter.allocate_values(2).map(|()| Value::string(found.as_str()))
            };
            Value::list(found.map(copy).collect::<Result<Vec<_>>>()?)
        }
    }
}
