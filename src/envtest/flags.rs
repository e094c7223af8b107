//! A Go program's command line. Each flag is taken out as it is read, so that none goes unnoticed.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::str::FromStr;
use std::{env, fs};

use anyhow::{Context, Result, anyhow, bail, ensure};

use crate::process;

/// Lists the flags that are dropped, with a warning, where they would be refused.
const IGNORE_VARIABLE: &str = "ROLLCALL_IGNORE_FLAGS";

/// The values of each flag, in order.
pub(super) struct Flags(BTreeMap<String, Vec<String>>);

impl Flags {
    /// Reads this process's: `--name=value`, `--name value`, or `--name` for `true`.
    pub(super) fn of_process() -> Result<Self> {
        let words = env::args_os().skip(1).map(|word| word.into_string());
        let words: Result<Vec<_>, _> = words.collect();
        let words = words.map_err(|word| anyhow!("the argument {word:?} is not UTF-8"))?;
        // envtest's templates leave empty words behind.
        let mut words = words.into_iter().filter(|word| !word.is_empty()).peekable();
        let mut flags = BTreeMap::<_, Vec<_>>::new();
        while let Some(word) = words.next() {
            ensure!(word.starts_with('-'), "the argument {word:?} is not a flag");
            let flag = word.trim_start_matches('-');
            let (name, value) = match flag.split_once('=') {
                Some((name, value)) => (name, Some(value.to_owned())),
                None => (flag, words.next_if(|next| !next.starts_with('-'))),
            };
            flags
                .entry(name.replace('_', "-"))
                .or_default()
                .push(value.unwrap_or("true".to_owned()));
        }
        for name in env::var(IGNORE_VARIABLE).unwrap_or_default().split(',') {
            if let Some((name, _)) = flags.remove_entry(name.trim().trim_start_matches('-')) {
                process::tell(format_args!(
                    "warning: --{name} is ignored, as {IGNORE_VARIABLE} asks"
                ));
            }
        }
        Ok(Self(flags))
    }

    pub(super) fn asks_for_help(&self) -> bool {
        self.0.contains_key("help") || self.0.contains_key("h")
    }

    /// Every value of a flag that may be repeated.
    pub(super) fn all(&mut self, name: &str) -> Vec<String> {
        self.0.remove(name).unwrap_or_default()
    }

    /// The items of a flag that may be repeated, and holds a list with commas.
    pub(super) fn list(&mut self, name: &str) -> Vec<String> {
        let values = self.all(name);
        let items = values.iter().flat_map(|value| value.split(',')).map(str::trim);
        items.filter(|item| !item.is_empty()).map(String::from).collect()
    }

    /// The last value, unless it is empty.
    pub(super) fn text(&mut self, name: &str) -> Option<String> {
        self.all(name).pop().filter(|value| !value.is_empty())
    }

    pub(super) fn parsed<T: FromStr<Err: Display>>(&mut self, name: &str) -> Result<Option<T>> {
        let parse =
            |text: String| text.parse().map_err(|cause| anyhow!("--{name}={text}: {cause}"));
        self.text(name).map(parse).transpose()
    }

    pub(super) fn switch(&mut self, name: &str) -> Result<Option<bool>> {
        let parse = |text: String| parse_bool(&text).with_context(|| format!("--{name}"));
        self.text(name).map(parse).transpose()
    }

    /// The text of the file that a flag names.
    pub(super) fn file(&mut self, name: &str) -> Result<Option<String>> {
        self.text(name).map(|path| read(name, &path)).transpose()
    }

    /// Drops flags that have no bearing on rollcall. A name may end in `*`.
    pub(super) fn ignore(&mut self, patterns: &[&str]) {
        let matches = |name: &str, pattern: &str| match pattern.strip_suffix('*') {
            Some(prefix) => name.starts_with(prefix),
            None => name == pattern,
        };
        self.0.retain(|name, _| !patterns.iter().any(|pattern| matches(name, pattern)));
    }

    /// Refuses any value of a flag but the one that says what rollcall does anyway.
    pub(super) fn allow_only(&mut self, name: &str, supported: &str) -> Result<()> {
        match self.text(name) {
            Some(value) if !value.eq_ignore_ascii_case(supported) => {
                Err(unsupported(name, format!("--{name}={value}, only {supported}")))
            }
            _ => Ok(()),
        }
    }

    /// Refuses a flag that nothing has read.
    pub(super) fn finish(self) -> Result<()> {
        match self.0.iter().find(|(_, values)| values.iter().any(|value| !value.is_empty())) {
            Some((name, _)) => Err(unsupported(name, format!("the flag --{name}"))),
            None => Ok(()),
        }
    }
}

/// The error for what a flag asks and rollcall cannot do.
pub(super) fn unsupported(flag: &str, what: impl Display) -> anyhow::Error {
    anyhow!(
        "rollcall does not support {what}; to run without that flag, set {IGNORE_VARIABLE}={flag}"
    )
}

pub(super) fn read(flag: &str, path: &str) -> Result<String> {
    fs::read_to_string(path).with_context(|| format!("--{flag}: cannot read {path:?}"))
}

pub(super) fn parse_bool(text: &str) -> Result<bool> {
    match &*text.trim().to_lowercase() {
        "true" | "t" | "1" => Ok(true),
        "false" | "f" | "0" => Ok(false),
        _ => bail!("{text:?} is neither true nor false"),
    }
}
