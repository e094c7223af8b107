//! What the kinds that hold a pod template ask of it.

use serde_json::Value;

use super::{annotations, features, spec};
use crate::attributes::Attributes;
use crate::validation::{FieldPath, metadata};

/// Drops the fields whose feature is off.
pub(crate) fn prepare(template: &mut Value, old: Option<&Value>, attributes: &Attributes<'_>) {
    if let Some(spec) = template.get_mut("spec") {
        features::drop_disabled(spec, old.map(|old| &old["spec"]), attributes);
    }
}

/// A template that an update leaves as it was passes, even if it came from a more lenient server.
pub(crate) fn check(template: &FieldPath<'_>, old: Option<&Value>) {
    if old == Some(template.value) {
        return;
    }
    // The real server leaves `metadata` out of these paths.
    let [labels, notes] = ["labels", "annotations"]
        .map(|field| template.get(field).with_value(&template.value["metadata"][field]));
    let spec = template.get("spec");
    metadata::labels(&labels);
    metadata::annotations(&notes);
    annotations::check(&notes, spec.value);
    spec::check(&spec, None);
    annotations::check_agreement(notes.value, &spec);
    let ephemeral = spec.get("ephemeralContainers");
    ephemeral.forbid_if(ephemeral.is_set(), "ephemeral containers not allowed in pod template");
}
