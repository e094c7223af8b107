//! What the stories and their checks read from an object.

use anyhow::Result;
use serde_json::Value;

use crate::api::{Fields, Kind, status_code};
use crate::compare::mirror::{Objects, of_kind};

pub(super) trait Object: Fields {
    fn name(&self) -> &str {
        self.text("/metadata/name")
    }

    fn uid(&self) -> &str {
        self.text("/metadata/uid")
    }

    fn path(&self, kind: Kind) -> String {
        kind.object(self.text("/metadata/namespace"), self.name())
    }

    /// A field of its owner reference; no object of a story has two.
    fn owner(&self, field: &str) -> &str {
        self.items("/metadata/ownerReferences")
            .first()
            .and_then(|it| it[field].as_str())
            .unwrap_or("")
    }

    fn is_terminating(&self) -> bool {
        !self.text("/metadata/deletionTimestamp").is_empty()
    }

    fn phase(&self) -> &str {
        self.text("/status/phase")
    }

    fn has_ended(&self) -> bool {
        matches!(self.phase(), "Succeeded" | "Failed")
    }

    fn is_active(&self) -> bool {
        !self.is_terminating() && !self.has_ended()
    }

    fn has_condition(&self, name: &str) -> bool {
        let mut conditions = self.items("/status/conditions").iter();
        conditions.any(|condition| condition["type"] == name && condition["status"] == "True")
    }

    /// The number that ends the name of a StatefulSet's pod or claim.
    fn ordinal(&self) -> Option<i64> {
        self.name().rsplit('-').next()?.parse().ok()
    }

    /// Empty but for the pod of an Indexed Job.
    fn completion_index(&self) -> &str {
        self.text("/metadata/annotations/batch.kubernetes.io~1job-completion-index")
    }

    /// Whether the stories' DaemonSets are to run on this node.
    fn is_in_pool(&self) -> bool {
        self.text("/metadata/labels/pool") == "main"
    }
}

impl Object for Value {}

pub(super) fn active_pods(objects: &Objects) -> impl Iterator<Item = &Value> {
    of_kind(objects, Kind::Pod).filter(|pod| pod.is_active())
}

pub(super) fn count<T>(items: impl Iterator<Item = T>) -> i64 {
    items.map(|_| 1).sum()
}

/// For a write that another may have overtaken: `None` if the object has changed or gone.
pub(super) fn unless_overtaken<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if matches!(status_code(&error), Some(404 | 409)) => Ok(None),
        result => result.map(Some),
    }
}
