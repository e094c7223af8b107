//! The formats of names, labels and keys. Each gives the real server's words for what is wrong
//! with a text, and nothing if it is valid.

use rollcall_objects::names::format::{ENDS, WORD, is_dotted};
pub(crate) use rollcall_objects::names::format::{
    dns_1035_label, dns_label, dns_subdomain, faults, label_value, qualified_name, regex_error,
};

pub(crate) type Format = fn(&str) -> Vec<String>;

/// The words of each rule that is broken.
pub(crate) fn broken(rules: &[(bool, &str)]) -> Vec<String> {
    rules.iter().filter(|(is_broken, _)| *is_broken).map(|(_, rule)| (*rule).to_owned()).collect()
}

/// Whether it has only ASCII letters, digits and these others, and at least one.
pub(crate) fn consists_of(text: &str, others: &[u8]) -> bool {
    !text.is_empty()
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || others.contains(&byte))
}

pub(crate) fn dns_subdomain_with_underscores(text: &str) -> Vec<String> {
    let is_part = |part: &str| is_dotted(&part.strip_prefix('_').unwrap_or(part).replace('_', "-"));
    faults(text, 253, text.split('.').all(is_part), || {
        let rule = format!(
            "a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '_', '-' or '.', {ENDS}"
        );
        let part = "_?[a-z0-9]([-_a-z0-9]*[a-z0-9])?";
        regex_error(&rule, &format!(r"{part}(\.{part})*"), &["example.com"])
    })
}

pub(crate) fn wildcard_dns_subdomain(text: &str) -> Vec<String> {
    faults(text, 253, text.strip_prefix("*.").is_some_and(is_dotted), || {
        let rule = "a wildcard DNS-1123 subdomain must start with '*.', followed by a valid DNS subdomain, which must consist of lower case alphanumeric characters, '-' or '.' and end with an alphanumeric character";
        regex_error(rule, &format!(r"\*\.{WORD}(\.{WORD})*"), &["*.example.com"])
    })
}

/// Unlike a label's key, it may have capitals in its domain.
pub(crate) fn annotation_key(text: &str) -> Vec<String> {
    if qualified_name(text).is_empty() { Vec::new() } else { qualified_name(&text.to_lowercase()) }
}

/// Any name that can be a segment of a URL's path.
pub(crate) fn path_segment(text: &str) -> Vec<String> {
    broken(&[
        (text == ".", "may not be '.'"),
        (text == "..", "may not be '..'"),
        (text.contains('/'), "may not contain '/'"),
        (text.contains('%'), "may not contain '%'"),
    ])
}

pub(crate) fn port_name(text: &str) -> Vec<String> {
    let is_formed = consists_of(text, b"-") && !text.contains(char::is_uppercase);
    broken(&[
        (text.len() > 15, "must be no more than 15 characters"),
        (!is_formed, "must contain only alpha-numeric characters (a-z, 0-9), and hyphens (-)"),
        (
            !text.bytes().any(|byte| byte.is_ascii_lowercase()),
            "must contain at least one letter (a-z)",
        ),
        (text.contains("--"), "must not contain consecutive hyphens"),
        (text.starts_with('-') || text.ends_with('-'), "must not begin or end with a hyphen"),
    ])
}

/// A key of a ConfigMap or a Secret.
pub(crate) fn config_key(text: &str) -> Vec<String> {
    let mut faults = faults(text, 253, consists_of(text, b"-._"), || {
        let rule = "a valid config key must consist of alphanumeric characters, '-', '_' or '.'";
        regex_error(rule, "[-._a-zA-Z0-9]+", &["key.name", "KEY_NAME", "key-name"])
    });
    faults.extend(broken(&[
        (text == ".", "must not be '.'"),
        (text == "..", "must not be '..'"),
        (text.len() > 2 && text.starts_with(".."), "must not start with '..'"),
    ]));
    faults
}

pub(crate) fn c_identifier(text: &str) -> Vec<String> {
    let is_formed = consists_of(text, b"_") && !text.starts_with(char::is_numeric);
    faults(text, usize::MAX, is_formed, || {
        let rule = "a valid C identifier must start with alphabetic character or '_', followed by a string of alphanumeric characters or '_'";
        regex_error(rule, "[A-Za-z_][A-Za-z0-9_]*", &["my_name", "MY_NAME", "MyName"])
    })
}

pub(crate) fn http_header_name(text: &str) -> Vec<String> {
    faults(text, usize::MAX, consists_of(text, b"-"), || {
        let rule = "a valid HTTP header must consist of alphanumeric characters or '-'";
        regex_error(rule, "[-A-Za-z0-9]+", &["X-Header-Name"])
    })
}

pub(crate) fn percent(text: &str) -> Vec<String> {
    let digits = text.strip_suffix('%').unwrap_or_default();
    let is_formed = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
    faults(text, usize::MAX, is_formed, || {
        let rule = "a valid percent string must be a numeric string followed by an ending '%'";
        regex_error(rule, "[0-9]+%", &["1%", "93%"])
    })
}

pub(crate) fn condition_reason(text: &str) -> Vec<String> {
    let is_formed = consists_of(text, b"_,:")
        && text.starts_with(char::is_alphabetic)
        && !text.ends_with([',', ':']);
    faults(text, usize::MAX, is_formed, || {
        let rule = "a condition reason must start with alphabetic character, optionally followed by a string of alphanumeric characters or '_,:', and must end with an alphanumeric character or '_'";
        let examples = ["my_name", "MY_NAME", "MyName", "ReasonA,ReasonB", "ReasonA:ReasonB"];
        regex_error(rule, "[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?", &examples)
    })
}

/// A path with no `..` in it.
pub(crate) fn path_without_backsteps(text: &str) -> Vec<String> {
    broken(&[(text.split('/').any(|part| part == ".."), "must not contain '..'")])
}

/// A path that stays below its starting point.
pub(crate) fn descending_path(text: &str) -> Vec<String> {
    let mut faults = broken(&[(text.starts_with('/'), "must be a relative path")]);
    faults.extend(path_without_backsteps(text));
    faults
}

/// What follows the domain in a name such as `acme.io/foo`.
pub(crate) fn http_path(text: &str) -> Vec<String> {
    faults(text, usize::MAX, consists_of(text, b"/-._~%!$&'()*+,;=:"), || {
        regex_error("Invalid path", r"[A-Za-z0-9/\-._~%!$&'()*+,;=:]+", &[])
    })
}
