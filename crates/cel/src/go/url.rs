//! URLs as `net/url` reads them. It follows RFC 3986 loosely, and normalizes almost nothing, so a
//! parser of the WHATWG's standard would give other answers.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, percent_encode};

use super::quote;

/// Allowed in a host, a user's name and a path alike.
const COMMON_MARKS: &str = "-._~!$&'()*+,;=:%";
const ESCAPED_IN_PATH: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~')
    .remove(b'$')
    .remove(b'&')
    .remove(b'+')
    .remove(b',')
    .remove(b'/')
    .remove(b':')
    .remove(b';')
    .remove(b'=')
    .remove(b'@');

/// A parsed URL.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Url {
    /// In lower case.
    pub scheme: String,
    /// With its password.
    pub user: String,
    /// With its port.
    pub host: String,
    pub(crate) escaped_path: String,
    /// What follows a scheme without a slash, as in `mailto:`.
    opaque: String,
    /// Without its question mark.
    pub query: String,
    /// Without its hash sign.
    pub fragment: String,
}

/// An absolute URL or an absolute path, as `url.ParseRequestURI` reads it, or Go's error.
pub fn parse_request_uri(text: &str) -> Result<Url, String> {
    Url::read(text, true).map_err(|why| format!("parse {}: {why}", quote(text)))
}

impl Url {
    /// As `url.Parse` reads it, or Go's error.
    pub fn parse(text: &str) -> Result<Self, String> {
        let (rest, fragment) = text.split_once('#').unwrap_or((text, ""));
        let url = bad_escape(fragment).map_or_else(|| Self::read(rest, false), Err);
        let url = url.map_err(|why| format!("parse {}: {why}", quote(text)))?;
        Ok(Self { fragment: fragment.into(), ..url })
    }

    pub(crate) fn hostname_and_port(&self) -> (&str, &str) {
        let split = self.host.rsplit_once(':').filter(|(_, port)| is_port(port));
        let (name, port) = split.unwrap_or((&self.host, ""));
        (name.strip_prefix('[').and_then(|name| name.strip_suffix(']')).unwrap_or(name), port)
    }

    fn read(text: &str, is_request: bool) -> Result<Self, String> {
        match text {
            "" if is_request => Err("empty url")?,
            "*" => return Ok(Self { escaped_path: text.into(), ..Self::default() }),
            _ if text.contains(|c: char| c.is_ascii_control()) => {
                Err("net/url: invalid control character in URL")?
            }
            _ if text.starts_with(':') => Err("missing protocol scheme")?,
            _ => {}
        }
        let is_scheme = |scheme: &str| {
            scheme.starts_with(|c: char| c.is_ascii_alphabetic()) && stray(scheme, "+-.").is_none()
        };
        let (scheme, rest) =
            text.split_once(':').filter(|(it, _)| is_scheme(it)).unwrap_or(("", text));
        let (mut path, query) = rest.split_once('?').unwrap_or((rest, ""));
        let mut url =
            Self { scheme: scheme.to_ascii_lowercase(), query: query.into(), ..Self::default() };
        if !path.starts_with('/') {
            return match scheme {
                "" if is_request => Err("invalid URI for request".into()),
                "" if path.split('/').next().is_some_and(|first| first.contains(':')) => {
                    Err("first path segment in URL cannot contain colon".into())
                }
                _ => Ok(Self { opaque: path.into(), ..url }),
            };
        }
        let can_have_host = !scheme.is_empty() || !is_request && !path.starts_with("///");
        if let Some(rest) = path.strip_prefix("//").filter(|_| can_have_host) {
            let authority;
            (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
            let (user, host) = authority.rsplit_once('@').unwrap_or(("", authority));
            (url.user, url.host) = (user.into(), read_host(host)?);
            if stray(user, &format!("{COMMON_MARKS}@")).is_some() {
                return Err("net/url: invalid userinfo".into());
            }
        }
        if let Some(why) = bad_escape(&url.user).or_else(|| bad_escape(path)) {
            return Err(why);
        }
        url.escaped_path = match stray(path, &format!("{COMMON_MARKS}@/[]")) {
            None => path.into(),
            Some(_) => {
                percent_encode(&percent_decode_str(path).collect::<Vec<_>>(), ESCAPED_IN_PATH)
                    .to_string()
            }
        };
        Ok(url)
    }
}

fn read_host(host: &str) -> Result<String, String> {
    let port = match host.strip_prefix('[') {
        Some(rest) => rest.rsplit_once(']').ok_or("missing ']' in host")?.1,
        None => host.rfind(':').map_or("", |colon| &host[colon..]),
    };
    if !port.is_empty() && !port.strip_prefix(':').is_some_and(is_port) {
        return Err(format!("invalid port {} after host", quote(port)));
    }
    // Only a percent sign and what is not ASCII may be escaped here.
    let is_needless = |code: &&str| code != &"%25" && code.as_bytes()[1] < b'8';
    let mut escapes = host.match_indices('%').filter_map(|(start, _)| host.get(start..start + 3));
    if let Some(why) = bad_escape(host).or_else(|| escapes.find(is_needless).map(invalid_escape)) {
        return Err(why);
    }
    let ascii: String = host.chars().filter(char::is_ascii).collect();
    match stray(&ascii, &format!("{COMMON_MARKS}[]<>\"")) {
        Some(c) => Err(format!("invalid character {} in host name", quote(&c.to_string()))),
        None => Ok(percent_decode_str(host).decode_utf8_lossy().into()),
    }
}

fn is_port(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// The first character that is no letter, no digit and none of the marks.
fn stray(text: &str, marks: &str) -> Option<char> {
    text.chars().find(|c| !c.is_ascii_alphanumeric() && !marks.contains(*c))
}

/// Go's error for the first percent sign that two hex digits do not follow.
pub(crate) fn bad_escape(text: &str) -> Option<String> {
    let mut escapes =
        text.match_indices('%').map(|(start, _)| &text[start..text.floor_char_boundary(start + 3)]);
    escapes.find(|code| code.bytes().filter(u8::is_ascii_hexdigit).count() < 2).map(invalid_escape)
}

fn invalid_escape(code: &str) -> String {
    format!("invalid URL escape {}", quote(code))
}
