//! Numbers of pods that may be given as a percentage.

use serde::Deserialize;

use crate::Text;

/// A count or a percentage, such as `maxSurge`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(untagged)]
pub enum IntOrPercent {
    /// `3`.
    Count(#[serde(deserialize_with = "crate::count::count")] u32),
    /// `"25%"`.
    Percent(Text),
}

/// Which way a fraction of a pod goes.
#[derive(Clone, Copy, Debug)]
pub enum Rounding {
    /// 25% of 10 is 3.
    Up,
    /// 25% of 10 is 2.
    Down,
}

/// A string that is not a percentage.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is neither a whole number nor a percentage such as \"25%\"")]
pub struct InvalidPercent(Text);

impl Default for IntOrPercent {
    fn default() -> Self {
        Self::Count(0)
    }
}

impl IntOrPercent {
    /// The number of pods, out of `total`.
    pub fn of(&self, total: u32, rounding: Rounding) -> Result<u32, InvalidPercent> {
        let text = match self {
            Self::Count(count) => return Ok(*count),
            Self::Percent(text) => text,
        };
        let percent = text.strip_suffix('%').and_then(|digits| digits.parse::<u64>().ok());
        let hundredths =
            percent.ok_or_else(|| InvalidPercent(text.clone()))?.saturating_mul(total.into());
        let pods = match rounding {
            Rounding::Up => hundredths.div_ceil(100),
            Rounding::Down => hundredths / 100,
        };
        Ok(pods.try_into().unwrap_or(u32::MAX))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentages_round_as_asked_and_never_overflow() {
        let of =
            |text: &str, total, rounding| IntOrPercent::Percent(text.into()).of(total, rounding);
        assert_eq!(of("25%", 10, Rounding::Up), Ok(3));
        assert_eq!(of("25%", 10, Rounding::Down), Ok(2));
        assert_eq!(of("25%", 8, Rounding::Up), Ok(2));
        assert_eq!(of("9000000000000000000%", u32::MAX, Rounding::Up), Ok(u32::MAX));
        assert!(of("25", 10, Rounding::Up).is_err());
    }

    #[test]
    fn a_percentage_is_the_nearest_whole_number_on_the_side_asked_for() {
        for seed in 0..2000 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let (percent, total) = (rng.u64(..300), rng.u32(..) >> rng.u32(2..32));
            let amount = IntOrPercent::Percent(format!("{percent}%").into());
            let hundredths = |rounding| u64::from(amount.of(total, rounding).unwrap()) * 100;
            let (down, up) = (hundredths(Rounding::Down), hundredths(Rounding::Up));
            let exact = percent * u64::from(total);
            assert!((down..down + 100).contains(&exact), "{percent}% of {total}");
            assert!((exact..exact + 100).contains(&up), "{percent}% of {total}");
        }
    }
}
