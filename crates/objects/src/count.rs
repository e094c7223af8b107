//! Counts. Go keeps them signed, and the server does not check every one.

use serde::{Deserialize, Deserializer};

/// Reads a count. Less than none is none.
pub(crate) fn count<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u32, D::Error> {
    optional_count(deserializer).map(Option::unwrap_or_default)
}

/// Reads a count that may be absent.
pub(crate) fn optional_count<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<u32>, D::Error> {
    Ok(Option::<i64>::deserialize(deserializer)?.map(clamp))
}

/// Reads a history limit. A negative one keeps everything, as no limit does.
pub(crate) fn limit<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<u32>, D::Error> {
    Ok(Option::<i64>::deserialize(deserializer)?.filter(|limit| *limit >= 0).map(clamp))
}

fn clamp(number: i64) -> u32 {
    number.max(0).try_into().unwrap_or(u32::MAX)
}
