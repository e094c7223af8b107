//! Text as Go's standard library reads and writes it, where a result or a message depends on that.

mod ip;
mod regex;
mod time;
mod url;

pub use rollcall_objects::parse_duration;

pub(crate) use self::ip::parse_ip;
pub use self::regex::{check_regex, compile_regex};
pub use self::time::Timestamp;
pub(crate) use self::time::seconds;
pub(crate) use self::url::bad_escape as bad_url_escape;
pub use self::url::{Url, parse_request_uri};

const CONTROLS: [(char, char); 7] = [
    ('a', '\x07'),
    ('b', '\x08'),
    ('f', '\x0c'),
    ('n', '\n'),
    ('r', '\r'),
    ('t', '\t'),
    ('v', '\x0b'),
];

/// What a backslash and this letter stand for, such as a line feed for `n`.
pub fn control_character(letter: char) -> Option<char> {
    CONTROLS.iter().find(|(known, _)| *known == letter).map(|(_, control)| *control)
}

/// What follows the backslash, for a character that needs one between double quotes.
pub(crate) fn escape_letter(c: char) -> Option<char> {
    let letter = CONTROLS.iter().find(|(_, control)| *control == c).map(|(letter, _)| *letter);
    letter.or(Some(c).filter(|c| matches!(c, '"' | '\\')))
}

/// As `%q` writes it.
pub fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    for c in text.chars() {
        match escape_letter(c) {
            Some(letter) => quoted.extend(['\\', letter]),
            None if c.is_ascii_control() => quoted += &format!("\\x{:02x}", u32::from(c)),
            None if c.is_control() || c.is_whitespace() && c != ' ' => {
                quoted += &format!("\\u{:04x}", u32::from(c));
            }
            None => quoted.push(c),
        }
    }
    quoted + "\""
}

/// As `%g` writes it: the fewest digits, and an exponent for large and small numbers.
pub fn format_float(number: f64) -> String {
    if number.is_infinite() {
        return if number > 0. { "+Inf" } else { "-Inf" }.into();
    }
    let scientific = format!("{number:e}");
    let parts = scientific.split_once('e');
    match parts.and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((digits, exponent @ (..-4 | 6..))) => format!("{digits}e{exponent:+03}"),
        _ => number.to_string(),
    }
}
