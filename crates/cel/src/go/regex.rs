//! Translates RE2's syntax, as Go reads it, into that of the `regex` crate.
//!
//! They differ in small ways that real patterns meet: in Go `\d`, `\w`, `\s` and `\b` are ASCII, a
//! brace or a nested bracket can be a plain character, and `a**` is an error.

use regex::{Regex, RegexBuilder};

const MAX_REPEAT: u32 = 1000;
/// Enough for `\pL{1,253}`.
const MAX_COMPILED_BYTES: usize = 32 << 20;
const POSIX_CLASSES: &str =
    "alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit";

/// Compiles a pattern of Go's `regexp`, or returns Go's error.
pub fn compile_regex(pattern: &str) -> Result<Regex, String> {
    let translated = Translator::translate(pattern)?;
    let built = RegexBuilder::new(&translated).size_limit(MAX_COMPILED_BYTES).build();
    built.map_err(|_| error("expression too large", pattern))
}

/// Only reads the pattern, which takes far less time.
pub fn check_regex(pattern: &str) -> Result<(), String> {
    Translator::translate(pattern).map(drop)
}

fn error(what: &str, part: &str) -> String {
    format!("error parsing regexp: {what}: `{part}`")
}

/// What an escape or a character stands for.
enum Atom {
    Char(char),
    /// In a form that is valid both inside and outside brackets.
    Class(String),
}

struct Translator<'a> {
    rest: &'a str,
    output: String,
    open_groups: usize,
    /// Whether there is something for a repetition to apply to.
    has_operand: bool,
}

impl<'a> Translator<'a> {
    fn translate(pattern: &'a str) -> Result<String, String> {
        let mut it =
            Self { rest: pattern, output: String::new(), open_groups: 0, has_operand: false };
        while !it.rest.is_empty() {
            it.repetition()?;
            it.item(pattern)?;
        }
        if it.open_groups > 0 {
            return Err(error("missing closing )", pattern));
        }
        Ok(it.output)
    }

    fn next(&mut self) -> Option<char> {
        let mut chars = self.rest.chars();
        let next = chars.next();
        self.rest = chars.as_str();
        next
    }

    fn take(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    /// What has been read since `start` was left to read.
    fn since(&self, start: &'a str) -> &'a str {
        &start[..start.len() - self.rest.len()]
    }

    fn emit(&mut self, atom: Atom) {
        match atom {
            Atom::Char(c) if c.is_ascii_alphanumeric() => self.output.push(c),
            Atom::Char(c) => self.output += &format!("\\x{{{:x}}}", u32::from(c)),
            Atom::Class(class) => self.output += &class,
        }
    }

    fn repetition(&mut self) -> Result<(), String> {
        let start = self.rest;
        if !self.repetition_operator()? {
            return Ok(());
        }
        if !self.has_operand {
            return Err(error("missing argument to repetition operator", self.since(start)));
        }
        self.output += self.since(start);
        if self.repetition_operator()? {
            return Err(error("invalid nested repetition operator", self.since(start)));
        }
        Ok(())
    }

    fn repetition_operator(&mut self) -> Result<bool, String> {
        let start = self.rest;
        if let Some((min, max, rest)) = counts(start) {
            self.rest = rest;
            if min > max || max > MAX_REPEAT {
                return Err(error("invalid repeat count", self.since(start)));
            }
        } else if !["*", "+", "?"].iter().any(|operator| self.take(operator)) {
            return Ok(false);
        }
        self.take("?");
        Ok(true)
    }

    fn item(&mut self, pattern: &str) -> Result<(), String> {
        let start = self.rest;
        self.has_operand = !start.starts_with(['|', '(']);
        if self.take("\\Q") {
            let literal;
            (literal, self.rest) = self.rest.split_once("\\E").unwrap_or((self.rest, ""));
            literal.chars().for_each(|c| self.emit(Atom::Char(c)));
        } else if self.take("\\b") || self.take("\\B") {
            self.output += &format!("(?-u:{})", self.since(start));
        } else if ["\\A", "\\z", "^", "$", ".", "|"].iter().any(|same| self.take(same)) {
            self.output += self.since(start);
        } else if self.take("(") {
            self.group(start)?;
        } else if self.take(")") {
            self.open_groups =
                self.open_groups.checked_sub(1).ok_or_else(|| error("unexpected )", pattern))?;
            self.output.push(')');
        } else if self.take("[") {
            self.class(start)?;
        } else if let Some(atom) = self.atom()? {
            self.emit(atom);
        }
        Ok(())
    }

    /// Nothing reads captures, so every group becomes one without.
    fn group(&mut self, start: &'a str) -> Result<(), String> {
        let mut flags = "";
        if self.take("?P<") || self.take("?<") {
            let (name, rest) = self.rest.split_once('>').unwrap_or_default();
            self.rest = rest;
            if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
                return Err(error("invalid named capture", self.since(start)));
            }
        } else if self.take("?") {
            let length = self.rest.find(|c| !"imsU-".contains(c)).unwrap_or(self.rest.len());
            (flags, self.rest) = self.rest.split_at(length);
            let is_valid = !flags.ends_with('-') && flags.matches('-').count() < 2;
            match self.next().filter(|_| is_valid) {
                Some(':') => {}
                Some(')') if flags.is_empty() => return Ok(()),
                Some(')') => {
                    self.output += self.since(start);
                    return Ok(());
                }
                _ => return Err(error("invalid or unsupported Perl syntax", self.since(start))),
            }
        }
        self.open_groups += 1;
        self.output += &format!("(?{flags}:");
        Ok(())
    }

    fn class(&mut self, start: &str) -> Result<(), String> {
        let opening = if self.take("^") { "[^" } else { "[" };
        self.output += opening;
        // The first member may be a closing bracket.
        loop {
            let member = self.rest;
            let low = self.posix_class()?.map_or_else(|| self.atom(), |class| Ok(Some(class)))?;
            match low.ok_or_else(|| error("missing closing ]", start))? {
                Atom::Char(low)
                    if self.rest.len() > 1 && !self.rest.starts_with("-]") && self.take("-") =>
                {
                    let high_start = self.rest;
                    match self.atom()? {
                        Some(Atom::Char(high)) if high >= low => {
                            self.emit(Atom::Char(low));
                            self.output.push('-');
                            self.emit(Atom::Char(high));
                        }
                        Some(Atom::Class(_)) => {
                            Err(error("invalid escape sequence", &high_start[..2]))?
                        }
                        _ => Err(error("invalid character class range", self.since(member)))?,
                    }
                }
                atom => self.emit(atom),
            }
            if self.take("]") {
                self.output.push(']');
                return Ok(());
            }
        }
    }

    fn posix_class(&mut self) -> Result<Option<Atom>, String> {
        let start = self.rest;
        let Some((name, rest)) = start.strip_prefix("[:").and_then(|it| it.split_once(":]")) else {
            return Ok(None);
        };
        self.rest = rest;
        if !POSIX_CLASSES.split(' ').any(|known| known == name.strip_prefix('^').unwrap_or(name)) {
            return Err(error("invalid character class range", self.since(start)));
        }
        Ok(Some(Atom::Class(self.since(start).into())))
    }

    fn atom(&mut self) -> Result<Option<Atom>, String> {
        let start = self.rest;
        if !self.take("\\") {
            return Ok(self.next().map(Atom::Char));
        }
        let letter =
            self.next().ok_or_else(|| error("trailing backslash at end of expression", ""))?;
        let negation = if letter.is_ascii_uppercase() { "^" } else { "" };
        let class = |members: &str| Some(Atom::Class(format!("[{negation}{members}]")));
        let atom = match letter {
            'd' | 'D' => class("0-9"),
            'w' | 'W' => class("0-9A-Za-z_"),
            's' | 'S' => class("\\t\\n\\f\\r "),
            'p' | 'P' => {
                let property = self.unicode_property();
                class(
                    &property
                        .ok_or_else(|| error("invalid character class range", self.since(start)))?,
                )
            }
            'x' => self.braced_or(2).and_then(|digits| code_point(digits, 16)),
            '0'..='7' => {
                let more =
                    self.rest.bytes().take(2).take_while(|it| (b'0'..=b'7').contains(it)).count();
                self.rest = &self.rest[more..];
                // One digit alone would be a back-reference.
                code_point(&self.since(start)[1..], 8).filter(|_| letter == '0' || more > 0)
            }
            _ if letter.is_ascii() && !letter.is_ascii_alphanumeric() => Some(Atom::Char(letter)),
            _ => super::control_character(letter).filter(|_| letter != 'b').map(Atom::Char),
        };
        atom.map(Some).ok_or_else(|| error("invalid escape sequence", self.since(start)))
    }

    /// What is between braces, or else that many characters.
    fn braced_or(&mut self, count: usize) -> Option<&'a str> {
        let argument;
        (argument, self.rest) = match self.rest.strip_prefix('{') {
            Some(rest) => rest.split_once('}')?,
            None => self.rest.split_at_checked(count)?,
        };
        Some(argument)
    }

    fn unicode_property(&mut self) -> Option<String> {
        let name = self.braced_or(1)?;
        let (letter, name) = name.strip_prefix('^').map_or(('p', name), |name| ('P', name));
        let property = format!("\\{letter}{{{name}}}");
        let is_name = name.chars().all(|c| c.is_ascii_alphabetic() || c == '_');
        (is_name && Regex::new(&property).is_ok()).then_some(property)
    }
}

fn code_point(digits: &str, radix: u32) -> Option<Atom> {
    let code = u32::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?;
    char::from_u32(code).map(Atom::Char)
}

/// The bounds of `{n}`, `{n,}` or `{n,m}`, and what follows. Any other brace is a plain character.
fn counts(text: &str) -> Option<(u32, u32, &str)> {
    let inner = text.strip_prefix('{')?;
    let (counts, rest) = inner.split_at(inner.find(|c: char| !c.is_ascii_digit() && c != ',')?);
    let number = |digits: &str| {
        let is_plain = digits == "0"
            || digits.starts_with(|c| ('1'..='9').contains(&c)) && !digits.contains(',');
        is_plain.then(|| digits.parse().unwrap_or(u32::MAX))
    };
    let (min, max) = counts.split_once(',').unwrap_or((counts, ""));
    Some((number(min)?, number(if max.is_empty() { min } else { max })?, rest.strip_prefix('}')?))
}
