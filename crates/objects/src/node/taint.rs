//! Taints, and the tolerations that answer them.

use serde::{Deserialize, Serialize};

use crate::{ConditionStatus, Text, Time};

/// What a taint does to pods that do not tolerate it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum TaintEffect {
    /// None may come.
    NoSchedule,
    /// None may come or stay.
    NoExecute,
    /// It excludes no pod. An effect of a newer Kubernetes is read as this one.
    #[default]
    #[serde(other)]
    PreferNoSchedule,
}

/// A mark on a node that repels pods.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Taint {
    /// Its name.
    pub key: Text,
    /// Its value, often empty.
    pub value: Text,
    /// What it does.
    pub effect: TaintEffect,
    /// When a controller added it. Only some NoExecute taints say.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_added: Option<Time>,
}

impl Taint {
    /// The key for a node whose `Ready` condition is false.
    pub const NOT_READY: &str = "node.kubernetes.io/not-ready";
    /// The key for a node whose `Ready` condition is unknown.
    pub const UNREACHABLE: &str = "node.kubernetes.io/unreachable";
    /// The key for a cordoned node.
    pub const UNSCHEDULABLE: &str = "node.kubernetes.io/unschedulable";
    /// The type and status of each condition that calls for a taint, and that taint's key.
    pub const BY_CONDITION: [(&str, ConditionStatus, &str); 6] = [
        ("Ready", ConditionStatus::False, Self::NOT_READY),
        ("Ready", ConditionStatus::Unknown, Self::UNREACHABLE),
        ("MemoryPressure", ConditionStatus::True, "node.kubernetes.io/memory-pressure"),
        ("DiskPressure", ConditionStatus::True, "node.kubernetes.io/disk-pressure"),
        ("PIDPressure", ConditionStatus::True, "node.kubernetes.io/pid-pressure"),
        ("NetworkUnavailable", ConditionStatus::True, "node.kubernetes.io/network-unavailable"),
    ];

    /// A NoSchedule taint without a value.
    pub fn no_schedule(key: &str) -> Self {
        Self { key: key.into(), effect: TaintEffect::NoSchedule, ..Self::default() }
    }
}

/// A pod's consent to some taints.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Toleration {
    /// The taint's name; empty for every name.
    #[serde(skip_serializing_if = "str::is_empty")]
    pub key: Text,
    /// `Exists`, `Gt`, `Lt`, or `Equal`, which empty means too.
    #[serde(skip_serializing_if = "str::is_empty")]
    pub operator: Text,
    /// The taint's value, or the bound on it.
    #[serde(skip_serializing_if = "str::is_empty")]
    pub value: Text,
    /// The taint's effect; none for every effect.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub effect: Option<TaintEffect>,
    /// For how long the pod may stay despite a NoExecute taint; none for ever.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub toleration_seconds: Option<i64>,
}

impl Toleration {
    /// Whether it covers the taint.
    pub fn tolerates(&self, taint: &Taint) -> bool {
        // As for the scheduler, `07` and `+7` are no numbers.
        let number = |text: &str| text.parse::<i64>().ok().filter(|it| it.to_string() == text);
        let numbers = || number(&taint.value).zip(number(&self.value));
        let value_fits = match &*self.operator {
            "" | "Equal" => self.value == taint.value,
            "Gt" => numbers().is_some_and(|(value, bound)| value > bound),
            "Lt" => numbers().is_some_and(|(value, bound)| value < bound),
            operator => operator == "Exists",
        };
        value_fits
            && (self.key.is_empty() || self.key == taint.key)
            && self.effect.is_none_or(|effect| effect == taint.effect)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_numeric_toleration_compares_plain_integers() {
        let tolerates = |value: &str, operator: &str, bound: &str| {
            let (operator, bound) = (operator.into(), bound.into());
            Toleration { operator, value: bound, ..Toleration::default() }
                .tolerates(&Taint { value: value.into(), ..Taint::default() })
        };
        assert!(tolerates("950", "Gt", "90") && tolerates("-1", "Lt", "0"));
        assert!(!tolerates("90", "Gt", "90") && !tolerates("0950", "Gt", "90"));
    }
}
