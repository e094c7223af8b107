//! Finds the selectors that match some labels, without trying them all.

use std::collections::HashMap;

use rollcall_objects::{LabelSelector, Labels, Operator, Text};

/// A namespace, a key and a value.
type Label = (Text, Text, Text);

/// Values, each with a selector. A selector is filed under the rarest label that it requires.
pub(crate) struct SelectorIndex<T> {
    entries: Vec<(LabelSelector, T)>,
    by_label: HashMap<Label, Vec<usize>>,
    /// Those that require no label, by namespace.
    others: HashMap<Text, Vec<usize>>,
}

impl<T> SelectorIndex<T> {
    /// Of each selector's namespace, the selector, and its value.
    pub(crate) fn new(entries: impl IntoIterator<Item = (Text, LabelSelector, T)>) -> Self {
        let entries: Vec<_> = entries.into_iter().collect();
        let mut counts = HashMap::<_, usize>::new();
        for (namespace, selector, _) in &entries {
            let labels = requirements(namespace, selector).flatten();
            labels.for_each(|label| *counts.entry(label).or_default() += 1);
        }
        let mut index =
            Self { entries: Vec::new(), by_label: HashMap::new(), others: HashMap::new() };
        for (place, (namespace, selector, value)) in entries.into_iter().enumerate() {
            let commonness = |labels: &Vec<_>| labels.iter().map(|label| counts[label]).max();
            match requirements(&namespace, &selector).min_by_key(commonness) {
                Some(labels) => labels
                    .into_iter()
                    .for_each(|label| index.by_label.entry(label).or_default().push(place)),
                None => index.others.entry(namespace.clone()).or_default().push(place),
            }
            index.entries.push((selector, value));
        }
        index
    }

    /// The values whose selectors match an object of this namespace, in the order that they were given.
    pub(crate) fn matching(&self, namespace: &Text, labels: &Labels) -> Vec<&T> {
        let own = labels.iter().map(|(key, value)| (namespace.clone(), key.clone(), value.clone()));
        let filed = own.filter_map(|label| self.by_label.get(&label));
        let mut places: Vec<_> = filed.chain(self.others.get(namespace)).flatten().collect();
        places.sort();
        places.dedup();
        let entries = places.into_iter().map(|place| &self.entries[*place]);
        entries.filter(|(selector, _)| selector.matches(labels)).map(|(_, value)| value).collect()
    }
}

/// Lists of labels. What the selector matches has one label of each.
fn requirements(namespace: &Text, selector: &LabelSelector) -> impl Iterator<Item = Vec<Label>> {
    let label = move |key: &Text, value: &Text| (namespace.clone(), key.clone(), value.clone());
    let tests = selector.match_expressions.iter().filter(|test| test.operator == Operator::In);
    let listed =
        tests.map(move |test| test.values.iter().map(|value| label(&test.key, value)).collect());
    selector.match_labels.iter().map(move |(key, value)| vec![label(key, value)]).chain(listed)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_finds_what_trying_every_selector_does() {
        let tests = ["a=1", "a=2", "b=1", "a in (1,2)", "b in (2,2)", "a!=1", "b", "!a"];
        let (mut rng, mut found) = (fastrand::Rng::with_seed(0), 0);
        let entry = |place| {
            let parts: Vec<_> =
                (0..rng.usize(..3)).map(|_| tests[rng.usize(..tests.len())]).collect();
            (Text::from(["x", "y"][place % 2]), parts.join(",").parse().unwrap(), place)
        };
        let entries: Vec<(_, LabelSelector, usize)> = (0..200).map(entry).collect();
        let index = SelectorIndex::new(entries.clone());
        for values in (0..9).map(|number| [number / 3, number % 3]) {
            let labels = ["a", "b"].into_iter().zip(values).filter(|(_, value)| *value > 0);
            let labels: Labels = labels.map(|(key, value)| (key, format!("{value}"))).collect();
            let tried = entries
                .iter()
                .filter(|(own, selector, _)| *own == "x" && selector.matches(&labels));
            let tried: Vec<_> = tried.map(|(.., place)| place).collect();
            assert_eq!(index.matching(&"x".into(), &labels), tried, "{labels:?}");
            found += tried.len();
        }
        assert!(found > 200, "{found}");
    }
}
