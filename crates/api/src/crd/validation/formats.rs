//! The values of `format` that kube-apiserver 1.34 enforces.

use std::net::Ipv6Addr;
use std::sync::LazyLock;

use regex::Regex;
use rollcall_cel::go::parse_request_uri;
use rollcall_cel::strfmt;

/// Whether a text has the format.
pub(crate) type Format = fn(&str) -> bool;

/// Hyphens in the name do not count, so `date-time` is `datetime`.
pub(crate) fn named(name: &str) -> Option<Format> {
    Some(match &*name.replace('-', "") {
        "bsonobjectid" => |text| is_hex(text, 24),
        "byte" => strfmt::is_base64,
        "cidr" => is_cidr,
        "creditcard" => is_credit_card,
        "date" => |text| strfmt::parse_date(text).is_some(),
        "datetime" => strfmt::is_date_time,
        "duration" => |text| strfmt::parse_duration(text).is_some(),
        "email" => is_email,
        "hexcolor" => |text| {
            [3, 6].iter().any(|length| is_hex(text.strip_prefix('#').unwrap_or(text), *length))
        },
        "hostname" => is_hostname,
        "ipv4" => |text| text.contains('.') && address_bits(text).is_some(),
        "ipv6" => |text| text.parse::<Ipv6Addr>().is_ok(),
        "isbn" => |text| is_isbn10(text) || is_isbn13(text),
        "isbn10" => is_isbn10,
        "isbn13" => is_isbn13,
        "mac" => is_mac,
        "password" => |_| true,
        "rgbcolor" => is_rgb_color,
        "ssn" => is_ssn,
        "uri" => |text| parse_request_uri(text).is_ok(),
        "uuid" => strfmt::is_uuid,
        "uuid3" => |text| is_uuid_of(text, '3', "0123456789abcdef"),
        "uuid4" => |text| is_uuid_of(text, '4', "89ab"),
        "uuid5" => |text| is_uuid_of(text, '5', "89ab"),
        _ => return None,
    })
}

fn is_hex(text: &str, length: usize) -> bool {
    text.len() == length && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_at_most(digits: &str, max: u32) -> bool {
    is_digits(digits) && digits.parse().is_ok_and(|number: u32| number <= max)
}

fn is_uuid_of(text: &str, version: char, variants: &str) -> bool {
    let digit = |index| {
        text.chars()
            .filter(|digit| *digit != '-')
            .nth(index)
            .map(|digit| digit.to_ascii_lowercase())
    };
    strfmt::is_uuid(text)
        && digit(12) == Some(version)
        && digit(16).is_some_and(|variant| variants.contains(variant))
}

/// The size of an IP address. Its decimal parts may have leading zeros.
fn address_bits(text: &str) -> Option<u32> {
    let is_ipv4 = |text: &str| {
        text.split('.').count() == 4 && text.split('.').all(|part| is_at_most(part, 255))
    };
    match text.rsplit_once(':') {
        None => is_ipv4(text).then_some(32),
        Some((head, tail)) if is_ipv4(tail) => {
            format!("{head}:0:0").parse::<Ipv6Addr>().is_ok().then_some(128)
        }
        Some(_) => text.parse::<Ipv6Addr>().is_ok().then_some(128),
    }
}

fn is_cidr(text: &str) -> bool {
    text.split_once('/').is_some_and(|(address, length)| {
        address_bits(address).is_some_and(|bits| is_at_most(length, bits))
    })
}

fn is_mac(text: &str) -> bool {
    [(':', 2), ('-', 2), ('.', 4)].into_iter().any(|(separator, digits)| {
        let bytes = text.split(separator).count() * digits / 2;
        [6, 8, 20].contains(&bytes) && text.split(separator).all(|group| is_hex(group, digits))
    })
}

/// A name of one label may have a hyphen only as its second character, as on a real server.
fn is_hostname(text: &str) -> bool {
    static PATTERN: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let symbol = r"[0-9\p{S}\p{L}]";
        Regex::new(&format!(r"^({symbol}-?{symbol}*|({symbol}(-*{symbol})*\.)+\p{{L}}{{2,}})$"))
            .ok()
    });
    text.len() <= 255
        && text.split('.').all(|label| label.len() <= 63)
        && PATTERN.as_ref().is_some_and(|pattern| pattern.is_match(text))
}

/// One mailbox of RFC 5322: an address, alone or in angle brackets after a name.
fn is_email(text: &str) -> bool {
    static PATTERN: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let (letter, quoted) = (r#"[^\x00-\x20\x7f()<>\[\]:;@\\,."]"#, r#""([^"\\\r\n]|\\.)+""#);
        let (atoms, comment) = (format!(r"{letter}+(\.{letter}+)*"), r"\([^()]*\)");
        let address = format!(r"({atoms}|{quoted})@[ \t]*({atoms}|\[[0-9a-fA-F.:]+\])");
        let name = format!(r"({letter}|{quoted}|[. \t])*");
        Regex::new(&format!(r"^[ \t]*({address}|{name}<{address}>)([ \t]|{comment})*$")).ok()
    });
    PATTERN.as_ref().is_some_and(|pattern| pattern.is_match(text))
}

fn is_rgb_color(text: &str) -> bool {
    let is_level =
        |level: &str| is_at_most(level, 255) && (level == "0" || !level.starts_with('0'));
    let levels = text.strip_prefix("rgb(").and_then(|rest| rest.strip_suffix(')'));
    levels.is_some_and(|levels| {
        levels.split(',').count() == 3 && levels.split(',').map(str::trim_ascii).all(is_level)
    })
}

fn is_ssn(text: &str) -> bool {
    text.split(['-', ' '])
        .map(|group| is_digits(group).then_some(group.len()))
        .eq([3, 2, 4].map(Some))
}

fn is_isbn10(text: &str) -> bool {
    let digit = |(index, digit): (usize, char)| {
        if (index, digit) == (9, 'X') { Some(10) } else { digit.to_digit(10) }
    };
    let digits: Option<Vec<_>> = isbn_characters(text).enumerate().map(digit).collect();
    digits.is_some_and(|digits| digits.len() == 10 && weighted_sum(&digits, 1..) % 11 == 0)
}

fn is_isbn13(text: &str) -> bool {
    let digits: Option<Vec<_>> = isbn_characters(text).map(|digit| digit.to_digit(10)).collect();
    digits.is_some_and(|digits| {
        digits.len() == 13 && weighted_sum(&digits, [1, 3].into_iter().cycle()) % 10 == 0
    })
}

fn isbn_characters(text: &str) -> impl Iterator<Item = char> {
    text.chars().filter(|character| *character != '-' && !character.is_ascii_whitespace())
}

fn weighted_sum(digits: &[u32], weights: impl Iterator<Item = u32>) -> u32 {
    digits.iter().zip(weights).map(|(digit, weight)| digit * weight).sum()
}

/// The number of a known issuer, with Luhn's checksum. Only the digits count.
fn is_credit_card(text: &str) -> bool {
    let number: String = text.chars().filter(char::is_ascii_digit).collect();
    let prefixes = match number.len() {
        13 => "4",
        14 => "300 301 302 303 304 305 36 38",
        15 => "34 37 1800 2131",
        16 => "35 4 51 52 53 54 55 6011 65",
        _ => return false,
    };
    let weighted = number
        .bytes()
        .rev()
        .zip([1, 2].into_iter().cycle())
        .map(|(digit, weight)| u32::from(digit - b'0') * weight);
    let sum: u32 = weighted.map(|product| product / 10 + product % 10).sum();
    sum.is_multiple_of(10) && prefixes.split(' ').any(|prefix| number.starts_with(prefix))
}
