//! The defaults and status of a CustomResourceDefinition, which is established at once.

use serde_json::{Value, json};

use crate::Fields;
use crate::json::Edit;

pub(crate) fn fill_defaults(spec: &mut Value) {
    let kind = spec["names"]["kind"].text().to_owned();
    spec["names"].fill("singular", kind.to_lowercase());
    spec["names"].fill("listKind", kind + "List");
    spec.fill("conversion", json!({"strategy": "None"}));
}

/// Gives it the status that a real server's controllers would, a moment later.
pub(crate) fn establish(definition: &mut Value) {
    let since = definition["metadata"]["creationTimestamp"].clone();
    let condition = |name, reason, message| json!({"type": name, "status": "True", "reason": reason, "message": message, "lastTransitionTime": since});
    let mut stored = definition["status"]["storedVersions"].items().to_vec();
    for version in definition["spec"]["versions"].items().iter().filter(|it| it["storage"] == true)
    {
        stored.extend((!stored.contains(&version["name"])).then(|| version["name"].clone()));
    }
    definition["status"] = json!({
        "acceptedNames": definition["spec"]["names"],
        "storedVersions": stored,
        "conditions": [
            condition("NamesAccepted", "NoConflicts", "no conflicts found"),
            condition("Established", "InitialNamesAccepted", "the initial names have been accepted"),
        ],
    });
}
