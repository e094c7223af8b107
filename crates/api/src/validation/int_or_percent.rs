//! Fields that hold a count or a percentage, such as `maxUnavailable`.

use super::{FieldPath, format};

/// A count that is not negative, or a percentage.
pub(crate) fn check(path: &FieldPath<'_>) {
    match path.value.as_str() {
        Some(_) => path.conforms(format::percent),
        None => path.not_negative(),
    }
}

/// Like [`check`], for a part of a whole.
pub(crate) fn check_share(path: &FieldPath<'_>) {
    check(path);
    path.invalid_if(percent(path) > Some(100), "must not be greater than 100%");
}

/// The count or the percentage. Text that is no number counts as 0.
pub(crate) fn number(path: &FieldPath<'_>) -> i64 {
    percent(path).or_else(|| path.text().parse().ok()).unwrap_or_else(|| path.int())
}

fn percent(path: &FieldPath<'_>) -> Option<i64> {
    let digits = path.text().strip_suffix('%').filter(|_| format::percent(path.text()).is_empty());
    digits.map(|digits| digits.parse().unwrap_or(i64::MAX))
}
