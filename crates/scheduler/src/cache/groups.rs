//! Finds the placed pods that a term selects, and those whose terms select a pod, without a scan.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use rollcall_objects::pod::PodAffinityTerm;
use rollcall_objects::{Labels, Operator, Text};

use super::Slot;
use super::pod_group::{PodGroup, PodsByNode, adjust};

/// A key and a value.
type Label = (Text, Text);
type Placed<'a> = (&'a PodGroup, &'a PodsByNode);

/// Each group that has a pod, under a number of its own.
#[derive(Clone, Debug, Default)]
pub(crate) struct Groups {
    numbers: HashMap<PodGroup, u64>,
    all: BTreeMap<u64, (PodGroup, PodsByNode)>,
    by_label: Shelves,
    /// By the labels that their terms require. A term that requires none is under a blank one.
    by_term: Shelves,
}

#[derive(Clone, Debug, Default)]
struct Shelves(HashMap<Label, BTreeSet<u64>>);

impl Groups {
    /// Counts a pod onto a node, or off it.
    pub(super) fn adjust(&mut self, group: &PodGroup, node: Slot, change: i32) {
        let number = self.numbers.get(group).copied().unwrap_or_else(|| self.add(group));
        let Some((_, pods)) = self.all.get_mut(&number) else { return };
        adjust(pods, &node, change);
        if pods.is_empty() {
            self.all.remove(&number);
            self.numbers.remove(group);
            self.by_label.remove(owned(&group.labels), number);
            self.by_term.remove(wanted(group), number);
        }
    }

    /// The groups whose labels a term selects, whatever their namespace.
    pub(crate) fn selected_by<'a>(
        &'a self,
        term: &'a PodAffinityTerm,
    ) -> impl Iterator<Item = Placed<'a>> {
        let shelves = required(term).map(|label| self.by_label.0.get(&label));
        let fewest = shelves.min_by_key(|shelf| shelf.map(BTreeSet::len));
        let listed = fewest.flatten().into_iter().flatten().filter_map(|it| self.all.get(it));
        let unlisted = fewest.is_none().then(|| self.all.values()).into_iter().flatten();
        let candidates = listed.chain(unlisted).map(|(group, pods)| (group, pods));
        candidates.filter(|(group, _)| term.selects(&group.labels))
    }

    /// The groups of which a term may select a pod with these labels.
    pub(crate) fn concerned_with(&self, labels: &Labels) -> impl Iterator<Item = Placed<'_>> {
        let mut numbers = BTreeSet::<&u64>::new();
        if !self.by_term.0.is_empty() {
            let labels = owned(labels).chain([Label::default()]);
            numbers.extend(labels.filter_map(|label| self.by_term.0.get(&label)).flatten());
        }
        numbers.into_iter().filter_map(|it| self.all.get(it)).map(|(group, pods)| (group, pods))
    }

    fn add(&mut self, group: &PodGroup) -> u64 {
        let number = self.all.last_key_value().map_or(0, |(last, _)| last + 1);
        self.numbers.insert(group.clone(), number);
        self.all.insert(number, (group.clone(), PodsByNode::new()));
        owned(&group.labels).for_each(|label| self.by_label.add(label, number));
        for term in group.terms() {
            // Any one would do. Many terms may share another, such as a release's name.
            let rarest = required(term).min_by_key(|it| self.by_term.0.get(it).map(BTreeSet::len));
            self.by_term.add(rarest.unwrap_or_default(), number);
        }
        number
    }
}

impl Shelves {
    fn add(&mut self, label: Label, number: u64) {
        self.0.entry(label).or_default().insert(number);
    }

    fn remove(&mut self, labels: impl Iterator<Item = Label>, number: u64) {
        for label in labels {
            if self.0.get_mut(&label).is_some_and(|it| it.remove(&number) && it.is_empty()) {
                self.0.remove(&label);
            }
        }
    }
}

fn owned(labels: &Labels) -> impl Iterator<Item = Label> {
    labels.iter().map(|(key, value)| (key.clone(), value.clone()))
}

/// The labels that every pod has which a term selects.
fn required(term: &PodAffinityTerm) -> impl Iterator<Item = Label> {
    term.label_selector.iter().flat_map(|selector| {
        let single = selector.match_expressions.iter().filter_map(|test| match &*test.values {
            [only] if test.operator == Operator::In => Some((test.key.clone(), only.clone())),
            _ => None,
        });
        owned(&selector.match_labels).chain(single)
    })
}

/// Every label that a group may be shelved under for its terms.
fn wanted(group: &PodGroup) -> impl Iterator<Item = Label> {
    group.terms().flat_map(|term| required(term).chain([Label::default()]))
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use serde_json::json;

    use super::*;

    fn labels(rng: &mut Rng) -> Labels {
        let all = ["a", "b", "c"].map(|key| (key, rng.u8(..3).to_string()));
        all.into_iter().filter(|(_, value)| value != "0").collect()
    }

    fn term(rng: &mut Rng) -> PodAffinityTerm {
        let test = json!({
            "key": rng.choice(["a", "b"]), "operator": rng.choice(["In", "NotIn"]),
            "values": rng.choice([vec!["1"], vec!["1", "2"]]),
        });
        let tests = Vec::from_iter(rng.bool().then_some(test));
        let selector =
            json!({"matchLabels": rng.bool().then(|| labels(rng)), "matchExpressions": tests});
        serde_json::from_value(json!({"labelSelector": (rng.u8(..9) > 0).then_some(selector)}))
            .unwrap()
    }

    #[test]
    fn it_finds_what_a_scan_finds_and_keeps_nothing_of_pods_that_are_gone() {
        let (mut rng, node) = (Rng::with_seed(1), 0);
        let (mut groups, mut placed) = (Groups::default(), Vec::<PodGroup>::new());
        for _ in 0..2000 {
            if rng.usize(..20) < placed.len() {
                groups.adjust(&placed.swap_remove(rng.usize(..placed.len())), node, -1);
            } else {
                placed.push(PodGroup {
                    namespace: Text::default(),
                    labels: labels(&mut rng),
                    is_terminating: false,
                    anti_affinity: Vec::from_iter(rng.bool().then(|| term(&mut rng))),
                    preferences: Vec::from_iter(rng.bool().then(|| (1, term(&mut rng)))),
                });
                groups.adjust(placed.last().unwrap(), node, 1);
            }
            let (term, labels) = (term(&mut rng), labels(&mut rng));
            let found: u32 = groups.selected_by(&term).map(|(_, pods)| pods[&node]).sum();
            assert_eq!(found as usize, placed.iter().filter(|it| term.selects(&it.labels)).count());
            let selects = |group: &PodGroup| group.terms().any(|term| term.selects(&labels));
            let concerned = groups.concerned_with(&labels).filter(|(group, _)| selects(group));
            let found: u32 = concerned.map(|(_, pods)| pods[&node]).sum();
            assert_eq!(found as usize, placed.iter().filter(|group| selects(group)).count());
        }
        placed.iter().for_each(|group| groups.adjust(group, node, -1));
        assert_eq!(groups.numbers.len() + groups.by_label.0.len() + groups.by_term.0.len(), 0);
    }
}
