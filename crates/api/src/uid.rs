//! The UIDs of objects and of reviews.

use fastrand::Rng;

/// A UUID of version 4.
pub(crate) fn generate(rng: &mut Rng) -> String {
    let hex = format!("{:032x}", rng.u128(..));
    format!("{}-{}-4{}-a{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..])
}
