//! Addresses as `netip.ParseAddr` reads them. The standard library decides; this words the refusal.

use std::net::{IpAddr, Ipv4Addr};

use super::quote;

/// The address, and whether it has a zone.
pub(crate) fn parse_ip(text: &str) -> Result<(IpAddr, bool), String> {
    let why = match text.chars().find(|c| ".:%".contains(*c)) {
        None => "unable to parse IP".into(),
        Some('%') => "missing IPv6 address".into(),
        Some('.') => match text.parse::<Ipv4Addr>() {
            Ok(address) => return Ok((address.into(), false)),
            Err(_) => ipv4_flaw(text),
        },
        Some(_) => {
            let (bare, zone) =
                text.split_once('%').map_or((text, None), |(it, zone)| (it, Some(zone)));
            match bare.parse::<IpAddr>() {
                _ if zone == Some("") => "zone must be a non-empty string".into(),
                Ok(address) => return Ok((address, zone.is_some())),
                Err(_) => ipv6_flaw(bare),
            }
        }
    };
    Err(format!("ParseAddr({}): {why}", quote(text)))
}

fn at(why: &str, rest: &str) -> String {
    format!("{why} (at {})", quote(rest))
}

fn ipv4_flaw(text: &str) -> String {
    let mut rest = text;
    for field in 1.. {
        let after = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        let digits = &rest[..rest.len() - after.len()];
        return match after.strip_prefix('.') {
            _ if digits.len() > 1 && digits.starts_with('0') => {
                "IPv4 field has octet with leading zero".into()
            }
            _ if !digits.is_empty() && digits.parse::<u8>().is_err() => {
                "IPv4 field has value >255".into()
            }
            None if after.is_empty() => break,
            None => at("unexpected character", after),
            Some(next) if digits.is_empty() || next.is_empty() => {
                at("IPv4 field must have at least one digit", after)
            }
            Some(_) if field == 4 => "IPv4 address too long".into(),
            Some(next) => {
                rest = next;
                continue;
            }
        };
    }
    "IPv4 address too short".into()
}

fn ipv6_flaw(text: &str) -> String {
    let (mut rest, mut has_gap) =
        text.strip_prefix("::").map_or((text, false), |rest| (rest, true));
    for _ in 0..8 {
        let after = rest.trim_start_matches(|c: char| c.is_ascii_hexdigit());
        return match (rest.len() - after.len(), after.strip_prefix(':')) {
            (0, _) => at("each colon-separated field must have at least one digit", rest),
            (5.., _) => at("each group must have 4 or less digits", rest),
            (_, None) if after.starts_with('.') && rest.parse::<Ipv4Addr>().is_err() => {
                ipv4_flaw(rest)
            }
            (_, None) if after.starts_with('.') => {
                at("embedded IPv4 address must replace the final 2 fields of the address", rest)
            }
            (_, None) if after.is_empty() && has_gap => {
                "the :: must expand to at least one field of zeros".into()
            }
            (_, None) if after.is_empty() => "address string too short".into(),
            (_, None) => at("unexpected character, want colon", after),
            (_, Some("")) => at("colon must be followed by more characters", after),
            (_, Some(next)) if has_gap && next.starts_with(':') => {
                at("multiple :: in address", next)
            }
            (_, Some(next)) => {
                has_gap |= next.starts_with(':');
                rest = next.strip_prefix(':').unwrap_or(next);
                continue;
            }
        };
    }
    at("trailing garbage after address", rest)
}
