//! Resource quantities, such as `250m` and `1.5Gi`, without floating point.

use std::fmt;
use std::iter::Sum;
use std::ops::Add;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

const BINARY_SUFFIXES: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
/// Each is a thousand times the one before, from 10^-9.
const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const NANOS_PER_UNIT: i128 = 1_000_000_000;

/// An exact amount of a resource. Like Kubernetes, it rounds up to a billionth.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Quantity {
    nanos: i128,
}

/// Text that is not a quantity.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a quantity such as 2, 250m or 1.5Gi")]
pub struct InvalidQuantity(String);

impl Quantity {
    /// That many whole units.
    pub fn whole(units: u64) -> Self {
        Self { nanos: i128::from(units) * NANOS_PER_UNIT }
    }

    pub(crate) fn nanos(self) -> i128 {
        self.nanos
    }

    /// Amounts beyond 10^29 saturate, far above the 2^63 where Kubernetes caps them.
    fn parse(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let number_ends = unsigned.find(|c: char| !c.is_ascii_digit() && c != '.');
        let (number, suffix) = unsigned.split_at(number_ends.unwrap_or(unsigned.len()));
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let mut nanos: u128 = format!("{whole}{fraction}").parse().ok()?;

        let mut exponent = 9 - i64::try_from(fraction.len()).ok()?;
        let index_in = |suffixes: &[&str]| {
            suffixes.iter().zip(0_u32..).find(|it| *it.0 == suffix).map(|it| it.1)
        };
        if let Some(index) = index_in(&BINARY_SUFFIXES) {
            nanos = nanos.saturating_mul(1024_u128.pow(index + 1));
        } else if let Some(index) = index_in(&DECIMAL_SUFFIXES) {
            exponent += 3 * i64::from(index) - 9;
        } else {
            exponent += i64::from(suffix.strip_prefix(['e', 'E'])?.parse::<i32>().ok()?);
        }

        let scale = 10_u128.saturating_pow(exponent.unsigned_abs().try_into().ok()?);
        nanos = if exponent < 0 { nanos.div_ceil(scale) } else { nanos.saturating_mul(scale) };
        let nanos = i128::try_from(nanos).unwrap_or(i128::MAX);
        Some(Self { nanos: if text.starts_with('-') { -nanos } else { nanos } })
    }
}

impl FromStr for Quantity {
    type Err = InvalidQuantity;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::parse(text).ok_or_else(|| InvalidQuantity(text.to_owned()))
    }
}

impl fmt::Display for Quantity {
    /// Writes the shortest exact form, with a binary suffix if that is shorter.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let decimal = DECIMAL_SUFFIXES.iter().zip((0..).map(|n| 1000_i128.pow(n)));
        let binary = BINARY_SUFFIXES.iter().zip((1..).map(|n| 1024_i128.pow(n) * NANOS_PER_UNIT));
        let exact = decimal.chain(binary).filter(|(_, unit)| self.nanos % unit == 0);
        let forms = exact.map(|(suffix, unit)| format!("{}{suffix}", self.nanos / unit));
        f.write_str(&forms.min_by_key(String::len).unwrap_or_default())
    }
}

impl Add for Quantity {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { nanos: self.nanos.saturating_add(other.nanos) }
    }
}

impl Sum for Quantity {
    fn sum<I: Iterator<Item = Self>>(quantities: I) -> Self {
        quantities.fold(Self::default(), Add::add)
    }
}

impl Serialize for Quantity {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Quantity {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn quantity(text: &str) -> Quantity {
        text.parse().unwrap()
    }

    #[test]
    fn spellings_of_one_amount_are_equal() {
        for (spelling, shortest) in [
            ("0.25", "250m"),
            (".5", "500m"),
            ("1000m", "1"),
            ("1.5Gi", "1536Mi"),
            ("1073741824", "1Gi"),
            ("12e6", "12M"),
            ("1E", "1E"),
            ("1E3", "1k"),
            ("-1500m", "-1500m"),
            ("0.0000000001", "1n"),
            ("0Mi", "0"),
        ] {
            assert_eq!(quantity(spelling), quantity(shortest));
            assert_eq!(quantity(spelling).to_string(), shortest);
        }
    }

    #[test]
    fn extreme_exponents_saturate() {
        assert!(quantity("1e2000000000") > quantity("9Ei"));
        assert_eq!(quantity("1e-2000000000"), quantity("1n"));
    }

    #[test]
    fn other_text_is_refused() {
        for text in ["", "Gi", "1 Gi", "1gi", "1.2.3", "1e", "--1", "١"] {
            assert!(text.parse::<Quantity>().is_err(), "{text:?}");
        }
    }
}
