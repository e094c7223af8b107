//! How a property whose name is no identifier is spelled in an expression: `a-b` is `a__dash__b`.

use std::borrow::Cow;

const RESERVED: &str = "true false null in as break const continue else for function if import \
    let loop package namespace return var void while";
const ESCAPES: [(&str, &str); 4] =
    [("__", "__underscores__"), (".", "__dot__"), ("-", "__dash__"), ("/", "__slash__")];

pub(crate) fn is_reserved(word: &str) -> bool {
    RESERVED.split(' ').any(|reserved| reserved == word)
}

/// `None` for a name that cannot be selected at all.
pub(crate) fn escape(property: &str) -> Option<String> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_.-/".contains(c);
    if property.chars().next()?.is_ascii_digit() || !property.chars().all(is_allowed) {
        return None;
    }
    if is_reserved(property) {
        return Some(format!("__{property}__"));
    }
    Some(
        ESCAPES.iter().fold(property.to_owned(), |name, (raw, escaped)| name.replace(raw, escaped)),
    )
}

/// The property that a name selects.
pub(crate) fn unescape(name: &str) -> Cow<'_, str> {
    if !name.contains("__") {
        return name.into();
    }
    let between_underscores = name.strip_prefix("__").and_then(|rest| rest.strip_suffix("__"));
    if let Some(word) = between_underscores.filter(|word| is_reserved(word)) {
        return word.into();
    }
    let (mut property, mut rest) = (String::new(), name);
    while let Some(next) = rest.chars().next() {
        if let Some((raw, escaped)) = ESCAPES.iter().find(|(_, text)| rest.starts_with(text)) {
            property.push_str(raw);
            rest = &rest[escaped.len()..];
        } else {
            property.push(next);
            rest = &rest[next.len_utf8()..];
        }
    }
    property.into()
}
