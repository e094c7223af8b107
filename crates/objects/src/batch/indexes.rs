//! Sets of a Job's completion indexes, written as `1,3-5`.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A set of numbers, kept as ranges.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub struct CompletionIndexes(Vec<(u32, u32)>);

impl CompletionIndexes {
    /// Whether it has this one.
    pub fn contains(&self, index: u32) -> bool {
        let place = self.0.partition_point(|(_, last)| *last < index);
        self.0.get(place).is_some_and(|(first, _)| *first <= index)
    }

    /// How many it has.
    pub fn count(&self) -> u32 {
        self.0
            .iter()
            .fold(0, |sum, (first, last)| sum.saturating_add(last - first).saturating_add(1))
    }

    /// These and some more.
    pub fn with(&self, more: impl IntoIterator<Item = u32>) -> Self {
        Self::of(self.0.iter().copied().chain(more.into_iter().map(|it| (it, it))).collect())
    }

    /// Those of both.
    pub fn union(&self, other: &Self) -> Self {
        Self::of([&*self.0, &*other.0].concat())
    }

    /// Those that are less than `end`.
    pub fn below(&self, end: u32) -> Self {
        let ranges = self.0.iter().filter(|(first, _)| *first < end);
        Self(ranges.map(|(first, last)| (*first, (*last).min(end - 1))).collect())
    }

    /// The numbers less than `end` that it lacks, in order.
    pub fn gaps(&self, end: u32) -> impl Iterator<Item = u32> {
        let starts = [0].into_iter().chain(self.0.iter().map(|(_, last)| last.saturating_add(1)));
        let ends = self.0.iter().map(|(first, _)| *first).chain([end]);
        starts.zip(ends).flat_map(move |(from, to)| from..to.min(end))
    }

    fn of(mut ranges: Vec<(u32, u32)>) -> Self {
        ranges.sort_unstable();
        ranges.dedup_by(|next, kept| {
            let touches = next.0 <= kept.1.saturating_add(1);
            if touches {
                kept.1 = kept.1.max(next.1);
            }
            touches
        });
        Self(ranges)
    }
}

impl From<String> for CompletionIndexes {
    /// The server checks the text. What it let through unchecked counts as no index.
    fn from(text: String) -> Self {
        let range = |part: &str| {
            let (first, last) = part.split_once('-').unwrap_or((part, part));
            Some((first.parse().ok()?, last.parse().ok()?)).filter(|(first, last)| first <= last)
        };
        Self::of(text.split(',').filter_map(range).collect())
    }
}

impl From<CompletionIndexes> for String {
    fn from(indexes: CompletionIndexes) -> Self {
        indexes.to_string()
    }
}

impl fmt::Display for CompletionIndexes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (place, (first, last)) in self.0.iter().enumerate() {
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
