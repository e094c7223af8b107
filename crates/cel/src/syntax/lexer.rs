//! Splits source text into tokens.

use super::Literal;
use crate::error::Issue;

/// Those of two characters come first.
const SYMBOLS: &str = "== != <= >= && || < > [ ] { } ( ) . , - ! ? : + * / %";

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Class {
    /// Punctuation, and the operator `in`.
    Symbol,
    Identifier,
    /// The parser reads the digits, since it alone knows the sign.
    Int,
    Uint,
    Double,
    Literal(Literal),
    End,
}

#[derive(Clone, Debug)]
pub(super) struct Token<'a> {
    pub(super) class: Class,
    pub(super) text: &'a str,
    pub(super) offset: usize,
}

/// Skips what is no token, and reports it.
pub(super) fn tokenize<'a>(source: &'a str, issues: &mut Vec<Issue>) -> Vec<Token<'a>> {
    let mut tokens = Vec::new();
    let mut rest = source;
    loop {
        rest = rest.trim_start_matches(['\t', ' ', '\r', '\n', '\x0c']);
        let offset = source.len() - rest.len();
        if rest.is_empty() {
            return tokens;
        }
        let length = if rest.starts_with("//") {
            rest.find('\n').unwrap_or(rest.len())
        } else {
            match token(rest) {
                Ok((class, length)) => {
                    tokens.push(Token { class, text: &rest[..length], offset });
                    length
                }
                Err(good) => {
                    let length = good + rest[good..].chars().next().map_or(0, char::len_utf8);
                    let text = &rest[..length];
                    let message = format!("Syntax error: token recognition error at: '{text}'");
                    issues.push(Issue::at(offset, message));
                    length
                }
            }
        };
        rest = &rest[length..];
    }
}

/// The first token and its length; or how many bytes could still have begun one.
fn token(text: &str) -> Result<(Class, usize), usize> {
    let word = run(text, |byte| byte.is_ascii_alphanumeric() || byte == b'_');
    let prefix = text[..word].to_ascii_lowercase();
    if text[word..].starts_with(['"', '\'']) && ["", "r", "b", "br"].contains(&&*prefix) {
        let is_bytes = prefix.starts_with('b');
        return match quoted(&text[word..], prefix.ends_with('r'), is_bytes) {
            Ok((bytes, length)) if is_bytes => {
                Ok((Class::Literal(Literal::Bytes(bytes)), word + length))
            }
            Ok((bytes, length)) => {
                let string = String::from_utf8_lossy(&bytes).into_owned();
                Ok((Class::Literal(Literal::String(string)), word + length))
            }
            Err(_) if word > 0 => Ok((Class::Identifier, word)),
            Err(good) => Err(good),
        };
    }
    if text.strip_prefix('.').unwrap_or(text).starts_with(|c: char| c.is_ascii_digit()) {
        return Ok(number(text));
    }
    let class = match &text[..word] {
        "" => {
            let symbol = SYMBOLS.split(' ').find(|symbol| text.starts_with(symbol));
            let good = usize::from(text.starts_with(['=', '&', '|']));
            return symbol.map(|symbol| (Class::Symbol, symbol.len())).ok_or(good);
        }
        "in" => Class::Symbol,
        "true" => Class::Literal(Literal::Bool(true)),
        "false" => Class::Literal(Literal::Bool(false)),
        "null" => Class::Literal(Literal::Null),
        _ => Class::Identifier,
    };
    Ok((class, word))
}

fn run(text: &str, belongs: impl Fn(u8) -> bool) -> usize {
    text.bytes().take_while(|byte| belongs(*byte)).count()
}

fn number(text: &str) -> (Class, usize) {
    let digits_at = |start: usize| run(&text[start..], |byte| byte.is_ascii_digit());
    let hex = text.strip_prefix("0x").map_or(0, |rest| run(rest, |byte| byte.is_ascii_hexdigit()));
    let whole = if hex > 0 { 2 + hex } else { digits_at(0) };
    let mut end = whole;
    if hex == 0 && text[end..].starts_with('.') && digits_at(end + 1) > 0 {
        end += 1 + digits_at(end + 1);
    }
    if hex == 0 && text[end..].starts_with(['e', 'E']) {
        let exponent = end + 1 + usize::from(text[end + 1..].starts_with(['+', '-']));
        if digits_at(exponent) > 0 {
            end = exponent + digits_at(exponent);
        }
    }
    if end > whole {
        (Class::Double, end)
    } else if text[end..].starts_with(['u', 'U']) {
        (Class::Uint, end + 1)
    } else {
        (Class::Int, end)
    }
}

/// The content of a string or bytes literal, from its opening quote.
fn quoted(text: &str, is_raw: bool, is_bytes: bool) -> Result<(Vec<u8>, usize), usize> {
    let is_triple = text.starts_with("\"\"\"") || text.starts_with("'''");
    let (quote, mut rest) = text.split_at(if is_triple { 3 } else { 1 });
    let mut content = Vec::new();
    while !rest.starts_with(quote) {
        let at = text.len() - rest.len();
        let (next, length) = match rest.chars().next().ok_or(at)? {
            '\n' | '\r' if !is_triple => return Err(at),
            '\r' => ('\n', if rest.starts_with("\r\n") { 2 } else { 1 }),
            '\\' if !is_raw => {
                let (escaped, length) = escape(&rest[1..], is_bytes).ok_or(at + 1)?;
                if let Some(byte) = u8::try_from(escaped).ok().filter(|_| is_bytes) {
                    content.push(byte);
                    rest = &rest[1 + length..];
                    continue;
                }
                (escaped, 1 + length)
            }
            other => (other, other.len_utf8()),
        };
        content.extend(next.encode_utf8(&mut [0; 4]).bytes());
        rest = &rest[length..];
    }
    Ok((content, text.len() - rest.len() + quote.len()))
}

/// What follows a backslash.
fn escape(text: &str, is_bytes: bool) -> Option<(char, usize)> {
    let code = |start: usize, end: usize, radix: u32| {
        let digits = text.get(start..end).filter(|it| it.chars().all(|c| c.is_digit(radix)))?;
        Some((char::from_u32(u32::from_str_radix(digits, radix).ok()?)?, end))
    };
    match text.chars().next()? {
        'x' | 'X' => code(1, 3, 16),
        'u' if !is_bytes => code(1, 5, 16),
        'U' if !is_bytes => code(1, 9, 16),
        '0'..='3' => code(0, 3, 8),
        same @ ('"' | '\'' | '\\' | '?' | '`') => Some((same, 1)),
        letter => Some((crate::go::control_character(letter)?, 1)),
    }
}
