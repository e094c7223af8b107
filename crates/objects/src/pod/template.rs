//! Pod templates: kept byte for byte, compared by meaning.

mod defaults;

use std::collections::BTreeMap;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use super::spec::WithSpec;
use crate::names::NAME_ALPHABET;
use crate::pod::NodeConstraints;
use crate::{Interner, Kind, Labels, Quantity, null_as_default};

pub use self::defaults::fill_pod_defaults;

/// The label that tells the ReplicaSets of a Deployment apart. It is no part of a template's meaning.
pub const TEMPLATE_HASH_LABEL: &str = "pod-template-hash";

const HASH_LENGTH: usize = 10;

/// A pod template as the server sent it, with every field, known to rollcall or not.
///
/// `==` compares bytes; [`PodTemplate::equal_ignore_hash`] compares meaning.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct PodTemplate(Arc<Shared>);

#[derive(Default)]
struct Shared {
    json: Box<str>,
    /// Worked out on first use: most templates that arrive are already in the pool.
    facts: OnceLock<Facts>,
    /// Its meaning with every default filled in. Few templates are asked for that.
    defaulted: OnceLock<[u8; 32]>,
}

/// The fields of a template, each unread.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct PodParts<'a> {
    /// Those of its metadata.
    #[serde(borrow, deserialize_with = "null_as_default")]
    pub metadata: BTreeMap<String, &'a RawValue>,
    /// Those of its spec.
    #[serde(borrow, deserialize_with = "null_as_default")]
    pub spec: BTreeMap<String, &'a RawValue>,
}

struct Facts {
    labels: Labels,
    meaning: [u8; 32],
}

impl PodTemplate {
    /// The template's fields, to build an object from.
    ///
    /// What is no JSON object has no fields, and the server will refuse a pod made from it.
    pub fn fields(&self) -> Map<String, Value> {
        serde_json::from_str(&self.0.json).unwrap_or_default()
    }

    /// What a pod takes from it beside its labels, as text.
    pub fn pod_parts(&self) -> PodParts<'_> {
        serde_json::from_str(&self.0.json).unwrap_or_default()
    }

    /// The labels that it gives to pods.
    pub fn labels(&self) -> &Labels {
        &self.facts().labels
    }

    /// Reads the fields that `T` has, such as a [`super::PodTemplateSpec`].
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T, serde_json::Error> {
        serde_json::from_str(&self.0.json)
    }

    /// Shares it, and with it whatever was already worked out about it.
    pub(crate) fn share(&mut self, interner: &mut Interner) {
        interner.share(&mut self.0);
    }

    /// Which nodes its pods may be on.
    pub fn node_constraints(&self) -> Result<NodeConstraints, serde_json::Error> {
        serde_json::from_str(&self.0.json).map(|WithSpec { spec }| spec)
    }

    /// Whether both make the same pods, whatever their hash labels, key order, null fields and
    /// spelling of quantities.
    pub fn equal_ignore_hash(&self, other: &Self) -> bool {
        self.facts().meaning == other.facts().meaning
    }

    /// Like [`PodTemplate::equal_ignore_hash`], also if one was stored by an older server, which did
    /// not yet fill in some default.
    pub fn means_the_same_with_defaults(&self, other: &Self) -> bool {
        self.equal_ignore_hash(other) || self.defaulted() == other.defaulted()
    }

    /// Whether `fuller` is this template with nothing changed but fields added.
    pub fn is_part_of(&self, fuller: &Self) -> bool {
        is_part_of(&canonical(self.value()), &canonical(fuller.value()))
    }

    /// Ten characters that stand for the template's meaning, after so many name collisions.
    ///
    /// Clusters store this in names and labels, so it must never change.
    pub fn hash(&self, collisions: u32) -> String {
        let digest = Sha256::new()
            .chain_update(self.facts().meaning)
            .chain_update(collisions.to_be_bytes())
            .finalize();
        let mut number = digest.iter().take(16).fold(0_u128, |n, byte| n << 8 | u128::from(*byte));
        let base = NAME_ALPHABET.len() as u128;
        let mut next_character = || {
            let digit = (number % base) as usize;
            number /= base;
            char::from(NAME_ALPHABET[digit])
        };
        (0..HASH_LENGTH).map(|_| next_character()).collect()
    }

    fn value(&self) -> Value {
        Value::Object(self.fields())
    }

    fn facts(&self) -> &Facts {
        self.0.facts.get_or_init(|| {
            let template = self.value();
            let labels = template["metadata"]["labels"].as_object().into_iter().flatten();
            let labels = labels.filter_map(|(k, v)| Some((&**k, v.as_str()?))).collect();
            Facts { labels, meaning: digest(template) }
        })
    }

    fn defaulted(&self) -> &[u8; 32] {
        self.0.defaulted.get_or_init(|| {
            let mut template = self.value();
            let spec = Kind::POD.message().and_then(|pod| pod.field("spec")?.shape.message());
            if let Some((spec, message)) = template.get_mut("spec").zip(spec) {
                defaults::fill_all(spec, message);
            }
            digest(template)
        })
    }
}

fn digest(template: Value) -> [u8; 32] {
    Sha256::digest(canonical(template).to_string()).into()
}

fn canonical(mut template: Value) -> Value {
    // A ControllerRevision holds its template as a patch.
    template.as_object_mut().and_then(|fields| fields.remove("$patch"));
    if let Some(Value::Object(labels)) = template.pointer_mut("/metadata/labels") {
        labels.remove(TEMPLATE_HASH_LABEL);
    }
    normalise(&mut template, false);
    template.sort_all_objects();
    template
}

fn is_part_of(part: &Value, whole: &Value) -> bool {
    match (part, whole) {
        (Value::Object(part), Value::Object(_)) => {
            part.iter().all(|(name, value)| is_part_of(value, &whole[name]))
        }
        (Value::Array(part), Value::Array(whole)) => {
            part.len() == whole.len() && part.iter().zip(whole).all(|(a, b)| is_part_of(a, b))
        }
        _ => part == whole,
    }
}

/// Removes what servers and clients write differently for one template.
fn normalise(value: &mut Value, is_quantity: bool) {
    match value {
        Value::Object(fields) => fields.retain(|key, value| {
            // The keys of these maps are the user's, so they name no field.
            if !matches!(&**key, "labels" | "annotations" | "nodeSelector" | "matchLabels") {
                let holds_quantities =
                    matches!(&**key, "limits" | "requests" | "overhead" | "sizeLimit" | "divisor");
                normalise(value, is_quantity || holds_quantities);
            }
            // Other empty objects mean something: `emptyDir: {}` is a kind of volume.
            let is_empty = value.as_object().is_some_and(Map::is_empty);
            !(value.is_null() || is_empty && matches!(&**key, "labels" | "metadata"))
        }),
        Value::Array(items) => items.iter_mut().for_each(|item| normalise(item, false)),
        Value::String(text) if is_quantity => {
            if let Ok(quantity) = text.parse::<Quantity>() {
                *text = format!("{}n", quantity.nanos());
            }
        }
        _ => {}
    }
}

impl<'de> Deserialize<'de> for PodTemplate {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = Box::<RawValue>::deserialize(deserializer)?.into();
        Ok(Self(Arc::new(Shared { json, ..Shared::default() })))
    }
}

impl fmt::Debug for PodTemplate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.json)
    }
}

impl PartialEq for Shared {
    fn eq(&self, other: &Self) -> bool {
        self.json == other.json
    }
}

impl Eq for Shared {}

impl Hash for Shared {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.json.hash(state);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const WEB: &str = r#"{"metadata":{"labels":{"app":"web"}},"spec":{"containers":[
        {"name":"web","image":"web:1","resources":{"limits":{"memory":"1Gi"}},"args":["1Gi"]}]}}"#;

    fn template(json: &str) -> PodTemplate {
        serde_json::from_str(json).unwrap()
    }

    #[test]
    fn spelling_is_no_part_of_meaning() {
        for (from, to) in [
            (r#""app":"web""#, r#""pod-template-hash":"x","app":"web""#),
            (r#"{"labels""#, r#"{"creationTimestamp":null,"labels""#),
            (r#"{"metadata""#, r#"{"$patch":"replace","metadata""#),
            (r#""memory":"1Gi""#, r#""memory":"1073741824""#),
            (r#""name":"web","image":"web:1""#, r#""image":"web:1", "name":"\u0077eb""#),
        ] {
            let other = template(&WEB.replace(from, to));
            assert_ne!(other, template(WEB));
            assert!(other.equal_ignore_hash(&template(WEB)), "{to}");
        }
    }

    #[test]
    fn every_other_change_is() {
        for (from, to) in [
            ("web:1", "web:2"),
            (r#"["1Gi"]"#, r#"["1073741824"]"#),
            (r#""spec":{"#, r#""spec":{"fieldOfTheFuture":{},"#),
        ] {
            assert!(!template(&WEB.replace(from, to)).equal_ignore_hash(&template(WEB)), "{to}");
        }
    }

    #[test]
    fn only_a_field_at_its_default_may_be_lacking() {
        for (field, is_default) in [
            (r#""imagePullPolicy":"IfNotPresent""#, true),
            (r#""imagePullPolicy":"Always""#, false),
            (r#""terminationMessagePolicy":"File""#, true),
            (r#""restartPolicy":"Always""#, false),
            (r#""fieldOfTheFuture":1"#, false),
        ] {
            let fuller = template(&WEB.replace(r#""args""#, &format!(r#"{field},"args""#)));
            assert_eq!(template(WEB).means_the_same_with_defaults(&fuller), is_default, "{field}");
            assert!(template(WEB).is_part_of(&fuller) && !fuller.is_part_of(&template(WEB)));
        }
    }

    #[test]
    fn the_hash_that_clusters_have_stored_never_changes() {
        assert_eq!([template(WEB).hash(0), template(WEB).hash(1)], ["ns8dp4kwst", "9jckfpth4n"]);
    }
}
