//! The real server's words for what is wrong with a name. Each function gives nothing for a valid one.

use super::{is_lower_case_word, is_word};

/// The pattern of one part of a DNS name.
pub const WORD: &str = "[a-z0-9]([-a-z0-9]*[a-z0-9])?";
const NAME: &str = "([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]";
/// How the rules of most names end.
pub const ENDS: &str = "and must start and end with an alphanumeric character";

/// Words a rule as `validation.RegexError` does.
pub fn regex_error(rule: &str, pattern: &str, examples: &[&str]) -> String {
    let examples: Vec<_> = examples.iter().map(|example| format!("'{example}', ")).collect();
    let lead = if examples.is_empty() { "" } else { "e.g. " };
    format!("{rule} ({lead}{}regex used for validation is '{pattern}')", examples.join(" or "))
}

/// For a text that is longer than `max` bytes, or is not well formed.
pub fn faults(
    text: &str,
    max: usize,
    is_formed: bool,
    rule: impl FnOnce() -> String,
) -> Vec<String> {
    let length = (text.len() > max).then(|| format!("must be no more than {max} characters"));
    length.into_iter().chain((!is_formed).then(rule)).collect()
}

/// Whether it is a DNS subdomain, but for its length.
pub fn is_dotted(text: &str) -> bool {
    text.split('.').all(is_lower_case_word)
}

/// An RFC 1123 label.
pub fn dns_label(text: &str) -> Vec<String> {
    faults(text, 63, is_lower_case_word(text), || {
        if is_dotted(text) {
            return "must not contain dots".to_owned();
        }
        let rule = format!(
            "a lowercase RFC 1123 label must consist of lower case alphanumeric characters or '-', {ENDS}"
        );
        regex_error(&rule, WORD, &["my-name", "123-abc"])
    })
}

/// An RFC 1123 subdomain.
pub fn dns_subdomain(text: &str) -> Vec<String> {
    faults(text, 253, is_dotted(text), || {
        let rule = format!(
            "a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '-' or '.', {ENDS}"
        );
        regex_error(&rule, &format!(r"{WORD}(\.{WORD})*"), &["example.com"])
    })
}

/// An RFC 1035 label, which starts with a letter.
pub fn dns_1035_label(text: &str) -> Vec<String> {
    faults(text, 63, is_lower_case_word(text) && text.starts_with(char::is_alphabetic), || {
        let rule = "a DNS-1035 label must consist of lower case alphanumeric characters or '-', start with an alphabetic character, and end with an alphanumeric character";
        regex_error(rule, "[a-z]([-a-z0-9]*[a-z0-9])?", &["my-name", "abc-123"])
    })
}

/// The key of a label, or a finalizer: a name, perhaps after a domain and a slash.
pub fn qualified_name(text: &str) -> Vec<String> {
    let rule = || {
        let rule = format!("must consist of alphanumeric characters, '-', '_' or '.', {ENDS}");
        regex_error(&rule, NAME, &["MyName", "my.name", "123-abc"])
    };
    let empty = || "must be non-empty".to_owned();
    let (prefix_faults, name) = match text.split_once('/') {
        None => (Vec::new(), text),
        Some((_, name)) if name.contains('/') => {
            let prefix =
                "with an optional DNS subdomain prefix and '/' (e.g. 'example.com/MyName')";
            return vec![format!("a qualified name {} {prefix}", rule())];
        }
        Some(("", name)) => (vec![empty()], name),
        Some((prefix, name)) => (dns_subdomain(prefix), name),
    };
    let name_faults =
        name.is_empty().then(empty).into_iter().chain(faults(name, 63, is_label_word(name), rule));
    let prefix_faults = prefix_faults.iter().map(|fault| format!("prefix part {fault}"));
    prefix_faults.chain(name_faults.map(|fault| format!("name part {fault}"))).collect()
}

/// The value of a label.
pub fn label_value(text: &str) -> Vec<String> {
    faults(text, 63, text.is_empty() || is_label_word(text), || {
        let rule = format!(
            "a valid label must be an empty string or consist of alphanumeric characters, '-', '_' or '.', {ENDS}"
        );
        regex_error(&rule, &format!("({NAME})?"), &["MyValue", "my_value", "12345"])
    })
}

fn is_label_word(text: &str) -> bool {
    is_word(text, u8::is_ascii_alphanumeric, b"-_.")
}
