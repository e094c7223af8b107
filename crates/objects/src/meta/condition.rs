//! The conditions in a workload's status.

use serde::{Deserialize, Serialize};

use crate::{Text, Time};

/// Whether a condition holds.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(from = "Text")]
pub enum ConditionStatus {
    /// It does.
    True,
    /// It does not.
    False,
    /// Nobody can say.
    Unknown,
    /// The server accepts any text here, and conditions of others are written back unchanged.
    #[serde(untagged)]
    Other(Text),
}

impl From<Text> for ConditionStatus {
    fn from(text: Text) -> Self {
        match &*text {
            "True" => Self::True,
            "False" => Self::False,
            "Unknown" => Self::Unknown,
            _ => Self::Other(text),
        }
    }
}

impl Default for ConditionStatus {
    fn default() -> Self {
        Self::Other(Text::default())
    }
}

/// One condition.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Condition {
    /// What it is about, such as `Available`.
    pub r#type: Text,
    /// Whether it holds.
    pub status: ConditionStatus,
    /// Why, in one word.
    pub reason: Text,
    /// Why, for people.
    pub message: Text,
    /// When it was last refreshed. Only Deployments have this field.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_update_time: Option<Time>,
    /// When it was last checked. Only Jobs and pods have this field.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_probe_time: Option<Time>,
    /// The generation that it is about. Only newer kinds have this field.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// When `status` last changed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_transition_time: Option<Time>,
}

impl Condition {
    /// A condition that has just taken this status.
    pub fn new(
        r#type: &str,
        status: ConditionStatus,
        reason: &str,
        message: &str,
        now: Time,
    ) -> Self {
        Self {
            r#type: r#type.into(),
            status,
            reason: reason.into(),
            message: message.into(),
            last_update_time: None,
            last_probe_time: None,
            observed_generation: None,
            last_transition_time: Some(now.whole_seconds()),
        }
    }
}

/// The conditions of one object, at most one for each type.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Conditions(Vec<Condition>);

impl Conditions {
    /// All of them, in their stored order.
    pub fn iter(&self) -> impl Iterator<Item = &Condition> {
        self.0.iter()
    }

    /// The condition of a type.
    pub fn get(&self, r#type: &str) -> Option<&Condition> {
        self.0.iter().find(|condition| condition.r#type == r#type)
    }

    /// The condition of a type, if it is true.
    pub fn holding(&self, r#type: &str) -> Option<&Condition> {
        self.get(r#type).filter(|condition| condition.status == ConditionStatus::True)
    }

    /// Sets a condition, unless its status and reason already stand.
    pub fn set(&mut self, condition: Condition) {
        let stands =
            |old: &Condition| old.status == condition.status && old.reason == condition.reason;
        if !self.get(&condition.r#type).is_some_and(stands) {
            self.refresh(condition);
        }
    }

    /// Sets a condition. Its transition time moves only if its status changes.
    pub fn refresh(&mut self, mut condition: Condition) {
        if let Some(old) = self.get(&condition.r#type).filter(|old| old.status == condition.status)
        {
            condition.last_transition_time = old.last_transition_time;
        }
        self.remove(&condition.r#type);
        self.0.push(condition);
    }

    /// Whether both have the same types, each with the same status.
    pub fn agree_with(&self, other: &Self) -> bool {
        let agrees = |it: &Condition| other.get(&it.r#type).is_some_and(|o| o.status == it.status);
        self.0.len() == other.0.len() && self.0.iter().all(agrees)
    }

    /// Puts a condition in the place of the one of its type.
    pub fn replace(&mut self, condition: &Condition) {
        let old = self.0.iter_mut().filter(|old| old.r#type == condition.r#type);
        old.for_each(|old| old.clone_from(condition));
    }

    /// Removes the condition of a type.
    pub fn remove(&mut self, r#type: &str) {
        self.0.retain(|condition| condition.r#type != r#type);
    }
}
