//! Sets of a Job's completion indexes, written as `1,3-5`.

use std::fmt;
use std::ops::RangeInclusive;

use range_set_blaze::RangeSetBlaze;
use serde::{Deserialize, Serialize};

/// A set of numbers, kept as ranges.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct CompletionIndexes(pub RangeSetBlaze<u32>);

impl CompletionIndexes {
    /// Whether it has this one.
    pub fn contains(&self, index: u32) -> bool {
        self.0.contains(index)
    }

    /// How many it has.
    pub fn count(&self) -> u32 {
        self.0.len().try_into().unwrap_or(u32::MAX)
    }

    /// These and some more.
    pub fn with(&self, more: impl IntoIterator<Item = u32>) -> Self {
        self.union(&Self(more.into_iter().collect()))
    }

    /// Those of both.
    pub fn union(&self, other: &Self) -> Self {
        Self(&self.0 | &other.0)
    }

    /// Those that are less than `end`.
    pub fn below(&self, end: u32) -> Self {
        Self(&self.0 - RangeSetBlaze::from_iter([end..=u32::MAX]))
    }

    /// The numbers less than `end` that it lacks, in order.
    pub fn gaps(&self, end: u32) -> impl Iterator<Item = u32> + use<> {
        (!&self.0).into_iter().take_while(move |index| *index < end)
    }
}

impl From<String> for CompletionIndexes {
    /// The server checks the text. What it let through unchecked counts as no index.
    fn from(text: String) -> Self {
        let range = |part: &str| {
            let (first, last) = part.split_once('-').unwrap_or((part, part));
            Some(first.parse().ok()?..=last.parse::<u32>().ok()?)
        };
        Self(text.split(',').filter_map(range).collect())
    }
}

impl From<CompletionIndexes> for String {
    fn from(indexes: CompletionIndexes) -> Self {
        indexes.to_string()
    }
}

impl fmt::Display for CompletionIndexes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (place, (first, last)) in self.0.ranges().map(RangeInclusive::into_inner).enumerate() {
            write!(f, "{}{first}", if place == 0 { "" } else { "," })?;
            match last - first {
                0 => {}
                1 => write!(f, ",{last}")?,
                _ => write!(f, "-{last}")?,
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn only_three_in_a_row_are_written_as_a_range() {
        assert_eq!(CompletionIndexes::default().with([7, 0, 1, 5, 3, 4]).to_string(), "0,1,3-5,7");
    }

    #[test]
    fn ranges_agree_with_a_plain_set() {
        for seed in 0..200 {
            let mut rng = fastrand::Rng::with_seed(seed);
            let (plain, end): (BTreeSet<_>, _) =
                ((0..15).map(|_| rng.u32(..20)).collect(), rng.u32(..22));
            let indexes = CompletionIndexes::from(
                CompletionIndexes::default().with(plain.clone()).to_string(),
            );
            assert!((0..22).all(|it| indexes.contains(it) == plain.contains(&it)));
            assert!(indexes.gaps(end).eq((0..end).filter(|it| !plain.contains(it))));
            assert_eq!(indexes.below(end).count() as usize, plain.range(..end).count());
        }
    }
}
