//! Resource quantities, such as `250m` and `1.5Gi`, without floating point.

#[cfg(test)]
mod oracle;
#[cfg(test)]
mod properties;

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::iter::Sum;
use std::ops::{Add, Sub};
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Text;

const BINARY_SUFFIXES: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
/// Each is a thousand times the one before, from 10^-9.
const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const NANOS_PER_UNIT: i128 = 1_000_000_000;

/// An amount of each resource.
pub type ResourceList = BTreeMap<Text, Quantity>;

/// An exact amount of a resource. Like Kubernetes, it rounds up to a billionth.
#[derive(Clone, Copy, Debug, Default)]
pub struct Quantity {
    nanos: i128,
    /// Whether it is written with suffixes such as `Mi`. This is no part of its value.
    is_binary: bool,
}

/// Text that is not a quantity.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a quantity such as 2, 250m or 1.5Gi")]
pub struct InvalidQuantity(String);

impl Quantity {
    /// That many whole units.
    pub fn whole(units: u64) -> Self {
        Self { nanos: i128::from(units) * NANOS_PER_UNIT, is_binary: false }
    }

    /// So many thousandths.
    pub const fn millis(millis: u64) -> Self {
        Self { nanos: millis as i128 * (NANOS_PER_UNIT / 1000), is_binary: false }
    }

    /// Whether it is less than nothing.
    pub fn is_negative(self) -> bool {
        self.nanos < 0
    }

    /// That many times as much.
    pub fn times(self, count: u32) -> Self {
        Self { nanos: self.nanos.saturating_mul(count.into()), ..self }
    }

    /// The amount in billionths.
    pub fn nanos(self) -> i128 {
        self.nanos
    }

    /// Amounts beyond 10^29 saturate, far above the 2^63 where Kubernetes caps them.
    fn parse(text: &str) -> Option<Self> {
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let number_ends = unsigned.find(|c: char| !c.is_ascii_digit() && c != '.');
        let (number, suffix) = unsigned.split_at(number_ends.unwrap_or(unsigned.len()));
        let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
        let digits = whole.chars().chain(fraction.chars()).rev().map(|it| it.to_digit(10));
        let mut digits = digits.collect::<Option<Vec<_>>>().filter(|it| !it.is_empty())?;

        let mut exponent = 9 - i64::try_from(fraction.len()).ok()?;
        let index_in = |suffixes: &[&str]| {
            suffixes.iter().zip(0_u32..).find(|it| *it.0 == suffix).map(|it| it.1)
        };
        if let Some(index) = index_in(&BINARY_SUFFIXES) {
            (0..=index).for_each(|_| multiply(&mut digits, 1024));
        } else if let Some(index) = index_in(&DECIMAL_SUFFIXES) {
            exponent += 3 * i64::from(index) - 9;
        } else {
            exponent += i64::from(suffix.strip_prefix(['e', 'E'])?.parse::<i32>().ok()?);
        }

        let nanos = scaled_up_to_whole(&digits, exponent);
        let nanos = if text.starts_with('-') { -nanos } else { nanos };
        Some(Self { nanos, is_binary: suffix.ends_with('i') })
    }
}

/// Multiplies a number of any length, whose least digit comes first.
fn multiply(digits: &mut Vec<u32>, factor: u32) {
    let mut carry = 0;
    for digit in digits.iter_mut() {
        let product = *digit * factor + carry;
        (*digit, carry) = (product % 10, product / 10);
    }
    while carry > 0 {
        digits.push(carry % 10);
        carry /= 10;
    }
}

/// Such a number times a power of ten, rounded up. It saturates only after the division.
fn scaled_up_to_whole(digits: &[u32], exponent: i64) -> i128 {
    let places = usize::try_from(-exponent.min(0)).unwrap_or(usize::MAX);
    let (fraction, whole) = digits.split_at(places.min(digits.len()));
    let append =
        |number: i128, digit: &u32| number.saturating_mul(10).saturating_add((*digit).into());
    let scale = 10_i128.saturating_pow(exponent.max(0).try_into().unwrap_or(u32::MAX));
    let has_remainder = fraction.iter().any(|digit| *digit != 0);
    whole.iter().rev().fold(0, append).saturating_mul(scale).saturating_add(has_remainder.into())
}

impl FromStr for Quantity {
    type Err = InvalidQuantity;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::parse(text).ok_or_else(|| InvalidQuantity(text.to_owned()))
    }
}

impl fmt::Display for Quantity {
    /// Writes the largest suffix of its family that leaves a whole number, as the server does.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let decimal = DECIMAL_SUFFIXES.iter().zip((0..).map(|n| 1000_i128.pow(n)));
        let binary = BINARY_SUFFIXES.iter().zip((1..).map(|n| 1024_i128.pow(n) * NANOS_PER_UNIT));
        let is_exact = |(_, unit): &(&&str, i128)| self.nanos % unit == 0;
        // Without a binary suffix it would be read back as decimal, so it is written as such.
        let binary = binary.take_while(is_exact).last().filter(|_| self.is_binary);
        let form =
            binary.or_else(|| decimal.take_while(is_exact).last()).filter(|_| self.nanos != 0);
        let (suffix, unit) = form.unwrap_or((&"", NANOS_PER_UNIT));
        write!(f, "{}{suffix}", self.nanos / unit)
    }
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Self) -> bool {
        self.nanos == other.nanos
    }
}

impl Eq for Quantity {}

impl PartialOrd for Quantity {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Quantity {
    fn cmp(&self, other: &Self) -> Ordering {
        self.nanos.cmp(&other.nanos)
    }
}

impl Hash for Quantity {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.nanos.hash(state);
    }
}

impl Add for Quantity {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let is_binary = if self.nanos == 0 { other.is_binary } else { self.is_binary };
        Self { nanos: self.nanos.saturating_add(other.nanos), is_binary }
    }
}

impl Sub for Quantity {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { nanos: self.nanos.saturating_sub(other.nanos), ..self }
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
        for (spelling, canonical) in [
            ("0.25", "250m"),
            (".5", "500m"),
            ("1000m", "1"),
            ("1.5Gi", "1536Mi"),
            ("1073741824", "1073741824"),
            ("1024Mi", "1Gi"),
            ("0.5Ki", "512"),
            ("12e6", "12M"),
            ("1E", "1E"),
            ("1E3", "1k"),
            ("-1500m", "-1500m"),
            ("0.0000000001", "1n"),
            ("0Mi", "0"),
        ] {
            assert_eq!(quantity(spelling), quantity(canonical));
            assert_eq!(quantity(spelling).to_string(), canonical);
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
