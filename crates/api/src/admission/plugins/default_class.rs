//! DefaultStorageClass and DefaultIngressClass: what names no class gets the default one.

use std::cmp::Reverse;

use rollcall_objects::{Key, Kind};
use serde_json::Value;

use crate::Fields;
use crate::attributes::Attributes;
use crate::errors::Result;
use crate::json::Edit;

/// How one kind names its class.
struct Classes {
    kind: Kind,
    /// The annotations that mark the default class.
    marks: &'static [&'static str],
    /// The field of the spec, and the annotation that did its job in older versions.
    field: &'static str,
    annotation: &'static str,
}

const STORAGE: Classes = Classes {
    kind: Kind::STORAGE_CLASS,
    marks: &[
        "storageclass.kubernetes.io/is-default-class",
        "storageclass.beta.kubernetes.io/is-default-class",
    ],
    field: "storageClassName",
    annotation: "volume.beta.kubernetes.io/storage-class",
};

const INGRESS: Classes = Classes {
    kind: Kind::INGRESS_CLASS,
    marks: &["ingressclass.kubernetes.io/is-default-class"],
    field: "ingressClassName",
    annotation: "kubernetes.io/ingress.class",
};

pub(super) fn of_claim(attributes: &Attributes<'_>, claim: &mut Value) -> Result<()> {
    if attributes.creates(Kind::PERSISTENT_VOLUME_CLAIM) {
        STORAGE.fill(attributes, claim)
    } else {
        Ok(())
    }
}

pub(super) fn of_ingress(attributes: &Attributes<'_>, ingress: &mut Value) -> Result<()> {
    if attributes.creates(Kind::INGRESS) { INGRESS.fill(attributes, ingress) } else { Ok(()) }
}

/// The StorageClass that a claim names.
pub(super) fn storage_class_of(claim: &Value) -> Option<&str> {
    STORAGE.named_by(claim)
}

impl Classes {
    fn named_by<'a>(&self, object: &'a Value) -> Option<&'a str> {
        let annotation = object["metadata"]["annotations"][self.annotation].as_str();
        annotation.or(object["spec"][self.field].as_str())
    }

    /// Of several defaults the newest counts, and of those the first by name.
    fn fill(&self, attributes: &Attributes<'_>, object: &mut Value) -> Result<()> {
        if self.named_by(object).is_some() {
            return Ok(());
        }
        let classes = attributes.state.store.from(self.kind, Key::default());
        let classes = classes.map(|class| class.view::<Value>()).collect::<Result<Vec<_>>>()?;
        let newest = classes
            .iter()
            .map(|class| &class["metadata"])
            .filter(|metadata| {
                self.marks.iter().any(|mark| metadata["annotations"][mark] == "true")
            })
            .min_by_key(|metadata| Reverse(metadata["creationTimestamp"].text()));
        if let Some(metadata) = newest {
            object["spec"].set(self.field, metadata["name"].clone());
        }
        Ok(())
    }
}
