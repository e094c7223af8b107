//! The life of a CustomResourceDefinition. It is established at once, and outlasts its objects.

use rollcall_objects::status::StatusError;
use rollcall_objects::{DeleteOptions, Key, Kind, Time};
use serde_json::{Value, json};

use crate::json::Edit;
use crate::{Api, Fields, Options};

pub(crate) const CLEANUP: &str = "customresourcecleanup.apiextensions.k8s.io";
const KIND: Kind = Kind::CUSTOM_RESOURCE_DEFINITION;

pub(crate) fn fill_defaults(spec: &mut Value) {
    let kind = spec["names"]["kind"].text().to_owned();
    spec["names"].fill("singular", kind.to_lowercase());
    spec["names"].fill("listKind", kind + "List");
    spec.fill("conversion", json!({"strategy": "None"}));
}

/// Gives it the status that a real server's controllers would, a moment later.
pub(crate) fn establish(definition: &mut Value) {
    let since = definition["metadata"]["creationTimestamp"].clone();
    let holds = |topic, reason, message| json!({"type": topic, "status": "True", "reason": reason, "message": message, "lastTransitionTime": since});
    let mut stored = definition["status"]["storedVersions"].items().to_vec();
    for version in definition["spec"]["versions"].items().iter().filter(|it| it["storage"] == true)
    {
        stored.extend((!stored.contains(&version["name"])).then(|| version["name"].clone()));
    }
    definition["status"] = json!({
        "acceptedNames": definition["spec"]["names"],
        "storedVersions": stored,
        "conditions": [
            holds("NamesAccepted", "NoConflicts", "no conflicts found"),
            holds("Established", "InitialNamesAccepted", "the initial names have been accepted"),
        ],
    });
}

impl Api {
    /// No object can be created while its definition is going.
    pub(crate) fn check_definition(&self, kind: Kind) -> Result<(), StatusError> {
        match self.going_definition(kind) {
            Some(_) => Err(StatusError::new(
                405,
                "MethodNotAllowed",
                "create not allowed while custom resource definition is terminating",
            )),
            None => Ok(()),
        }
    }

    /// Deletes the objects of a definition whose deletion has begun.
    pub(crate) fn empty_definition(&mut self, name: &str, now: Time) -> Result<(), StatusError> {
        let Some(home) = self.registry.0.get(name).map(|it| it.home) else { return Ok(()) };
        for key in self.all(home).map(|it| it.key.clone()).collect::<Vec<_>>() {
            self.delete(home, &key, &DeleteOptions::default(), Options::default(), now)?;
        }
        self.release_definition(home);
        Ok(())
    }

    /// Lets a kind's definition go, if that waited only for its objects.
    pub(crate) fn release_definition(&mut self, kind: Kind) {
        let Some(mut definition) =
            (self.store.count(kind) == 0).then(|| self.going_definition(kind)).flatten()
        else {
            return;
        };
        let others =
            definition["metadata"]["finalizers"].items().iter().filter(|it| *it != CLEANUP);
        definition["metadata"]["finalizers"] = others.cloned().collect();
        self.commit(
            KIND,
            &Key::global(kind.qualified_plural()),
            &mut definition,
            Options::default(),
        );
    }

    fn going_definition(&self, kind: Kind) -> Option<Value> {
        self.registry.definition_of(kind)?;
        let stored = self.get(KIND, &Key::global(kind.qualified_plural()))?;
        // Definitions are large, and hardly ever going.
        let metadata: Value =
            rollcall_objects::codec::Encoded::json(&stored.json).metadata().ok()?;
        metadata["deletionTimestamp"].is_string().then(|| stored.value().ok()).flatten()
    }
}
