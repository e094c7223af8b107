//! Labels, and the selectors that match them.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Text, null_as_default};

/// A set of labels, sorted by key and cheap to clone.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Labels(pub(crate) Arc<[(Text, Text)]>);

impl Labels {
    /// The value of one label.
    pub fn get(&self, key: &str) -> Option<&Text> {
        let index = self.0.binary_search_by(|(other, _)| (**other).cmp(key)).ok()?;
        self.0.get(index).map(|(_, value)| value)
    }

    /// Keys and values, in the order of the keys.
    pub fn iter(&self) -> impl Iterator<Item = (&Text, &Text)> {
        self.0.iter().map(|(key, value)| (key, value))
    }

    /// Whether there is no label.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether every one of `others` is here, with the same value.
    pub fn includes(&self, others: &Self) -> bool {
        others.iter().all(|(key, value)| self.get(key) == Some(value))
    }

    /// These labels, with one added or replaced.
    pub fn with(&self, key: &str, value: &str) -> Self {
        self.0.iter().cloned().chain([(key.into(), value.into())]).collect()
    }
}

impl<K: Into<Text>, V: Into<Text>> FromIterator<(K, V)> for Labels {
    fn from_iter<I: IntoIterator<Item = (K, V)>>(pairs: I) -> Self {
        let mut sorted = BTreeMap::new();
        sorted.extend(pairs.into_iter().map(|(key, value)| (key.into(), value.into())));
        Self(sorted.into_iter().collect())
    }
}

impl Serialize for Labels {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl<'de> Deserialize<'de> for Labels {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let sorted: BTreeMap<Text, Text> = null_as_default(deserializer)?;
        Ok(Self(sorted.into_iter().collect()))
    }
}

/// How a [`Requirement`] tests a value.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Operator {
    /// The value is one of those listed.
    In,
    /// The value is absent, or none of those listed.
    NotIn,
    /// There is a value.
    Exists,
    /// There is no value.
    DoesNotExist,
    /// The value is a greater integer. For nodes only.
    Gt,
    /// The value is a lesser integer. For nodes only.
    Lt,
    /// An operator of a newer Kubernetes. It matches nothing.
    #[serde(untagged)]
    Unknown(Text),
}

impl Default for Operator {
    fn default() -> Self {
        Self::Unknown(Text::default())
    }
}

/// One test of one label.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Requirement {
    /// The label to test.
    pub key: Text,
    /// The test.
    pub operator: Operator,
    /// What the operator compares with.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<Text>,
}

impl Requirement {
    /// Whether the labels pass the test.
    pub fn matches(&self, labels: &Labels) -> bool {
        self.accepts(labels.get(&self.key))
    }

    pub(crate) fn accepts(&self, value: Option<&Text>) -> bool {
        let is_listed = || value.is_some_and(|value| self.values.contains(value));
        let numbers = || Some((value?.parse::<i64>().ok()?, self.values.first()?.parse().ok()?));
        match self.operator {
            Operator::In => is_listed(),
            Operator::NotIn => !is_listed(),
            Operator::Exists => value.is_some(),
            Operator::DoesNotExist => value.is_none(),
            Operator::Gt => numbers().is_some_and(|(value, bound)| value > bound),
            Operator::Lt => numbers().is_some_and(|(value, bound)| value < bound),
            Operator::Unknown(_) => false,
        }
    }
}

/// A label selector. An empty one matches everything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct LabelSelector {
    /// Labels that must be present with these values.
    #[serde(skip_serializing_if = "Labels::is_empty")]
    pub match_labels: Labels,
    /// Further tests, all of which must pass.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub match_expressions: Vec<Requirement>,
}

impl LabelSelector {
    /// Whether the labels are selected.
    pub fn matches(&self, labels: &Labels) -> bool {
        labels.includes(&self.match_labels)
            && self.match_expressions.iter().all(|test| test.matches(labels))
    }

    /// Whether it makes no test at all.
    pub fn is_empty(&self) -> bool {
        self.match_labels.is_empty() && self.match_expressions.is_empty()
    }
}

impl From<Labels> for LabelSelector {
    fn from(match_labels: Labels) -> Self {
        Self { match_labels, match_expressions: Vec::new() }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_operator_judges_present_and_absent_labels() {
        let labels: Labels = [("tier", "web"), ("cores", "8")].into_iter().collect();
        for (key, operator, value, expected) in [
            ("tier", "In", "web", true),
            ("tier", "In", "db", false),
            ("zone", "In", "a", false),
            ("tier", "NotIn", "web", false),
            ("zone", "NotIn", "a", true),
            ("tier", "Exists", "", true),
            ("zone", "Exists", "", false),
            ("zone", "DoesNotExist", "", true),
            ("cores", "Gt", "7", true),
            ("cores", "Gt", "8", false),
            ("cores", "Lt", "10", true),
            ("tier", "Lt", "10", false),
            ("tier", "Resembles", "web", false),
        ] {
            let wire = json!({"key": key, "operator": operator, "values": [value]});
            let test = Requirement::deserialize(&wire).unwrap();
            assert_eq!(test.matches(&labels), expected, "{wire}");
            assert_eq!(json!(test), wire);
        }
    }

    #[test]
    fn a_later_value_replaces_an_earlier_one() {
        let labels: Labels = [("b", "1"), ("a", "2")].into_iter().collect();
        assert_eq!(json!(labels.with("b", "3")), json!({"a": "2", "b": "3"}));
    }
}
