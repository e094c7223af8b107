//! The forms that names and labels must have.

pub mod format;

/// The characters of generated names: no vowel, so that no word appears by chance.
pub const NAME_ALPHABET: &[u8; 27] = b"bcdfghjklmnpqrstvwxz2456789";

/// An RFC 1123 label, such as the name of a namespace or a container.
pub fn is_dns_label(text: &str) -> bool {
    text.len() <= 63 && is_lower_case_word(text)
}

/// An RFC 1123 subdomain, such as the name of most objects.
pub fn is_dns_subdomain(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(is_lower_case_word)
}

/// The key of a label, or a finalizer: a name, perhaps after a domain and a slash.
pub fn is_qualified(text: &str) -> bool {
    let (prefix, name) = text.split_once('/').map_or((None, text), |(it, name)| (Some(it), name));
    prefix.is_none_or(is_dns_subdomain) && !name.is_empty() && is_label_value(name)
}

/// The value of a label.
pub fn is_label_value(text: &str) -> bool {
    text.is_empty() || text.len() <= 63 && is_word(text, u8::is_ascii_alphanumeric, b"-_.")
}

fn is_lower_case_word(text: &str) -> bool {
    is_word(text, |it| it.is_ascii_lowercase() || it.is_ascii_digit(), b"-")
}

fn is_word(text: &str, is_letter: fn(&u8) -> bool, inner: &[u8]) -> bool {
    let bytes = text.as_bytes();
    bytes.first().is_some_and(is_letter)
        && bytes.last().is_some_and(is_letter)
        && bytes.iter().all(|byte| is_letter(byte) || inner.contains(byte))
}
