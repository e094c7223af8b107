//! The kinds that CustomResourceDefinitions add.
//!
//! ```text
//!  a definition ─> status       which of its names are accepted
//!               ─> Registry ─> one CustomKind for each version ─> structural   pruning and defaults
//!                                                              ─> validation   OpenAPI's keywords
//!                                                              ─> rules        CEL
//! ```

mod cause;
mod correlation;
pub(crate) mod field_path;
mod registry;
pub(crate) mod rules;
pub(crate) mod status;
pub(crate) mod structural;
pub(crate) mod validation;

use std::cmp::Reverse;
use std::sync::OnceLock;

use rollcall_objects::Kind;
use rollcall_objects::schema::Mismatch;
use serde_json::Value;

pub(crate) use self::registry::Registry;
use self::rules::Rules;
use self::structural::Schema;
use crate::Fields;
use crate::errors::Result;

/// One version of a custom kind.
#[derive(Debug)]
pub struct CustomKind {
    /// Its names.
    pub kind: Kind,
    /// Whether clients may ask for it.
    pub is_served: bool,
    /// Whether it has the `status` subresource.
    pub has_status: bool,
    /// The definition's `subresources.scale`, or null.
    pub scale: Value,
    /// The definition's `status.acceptedNames`.
    pub names: Value,
    /// Its `openAPIV3Schema`.
    pub schema: Value,
    /// Its `additionalPrinterColumns`.
    pub columns: Value,
    /// What every request for a deprecated version is warned of.
    pub deprecation_warning: Option<String>,
    /// As field selectors name them, such as `spec.color`.
    pub selectable_fields: Vec<String>,
    is_storage: bool,
    // Operators install many large definitions and use few, so these wait for the first object.
    structural: OnceLock<Schema>,
    rules: OnceLock<Rules>,
}

impl CustomKind {
    /// The versions that a definition describes, the preferred one first.
    pub fn all_of(definition: &Value) -> Vec<Self> {
        let (spec, accepted) = (&definition["spec"], &definition["status"]["acceptedNames"]);
        let names = if accepted["kind"].text().is_empty() { &spec["names"] } else { accepted };
        let mut versions: Vec<_> = spec["versions"].items().iter().collect();
        versions.sort_by_key(|version| (Reverse(maturity(version)), version["name"].text()));
        let selectable =
            |field: &Value| Some(field["jsonPath"].text().strip_prefix('.')?.to_owned());
        let read = |(index, version): (usize, &&Value)| Self {
            kind: Kind::new(
                &format!("{}/{}", spec["group"].text(), version["name"].text()),
                names["kind"].text(),
                spec["names"]["plural"].text(),
                spec["scope"] == "Namespaced",
            ),
            is_served: version["served"] == true,
            has_status: version["subresources"]["status"].is_object(),
            scale: version["subresources"]["scale"].clone(),
            names: names.clone(),
            schema: version["schema"]["openAPIV3Schema"].clone(),
            columns: version["additionalPrinterColumns"].clone(),
            deprecation_warning: (version["deprecated"] == true)
                .then(|| deprecation_warning(spec, version, &versions[..index])),
            selectable_fields: version["selectableFields"]
                .items()
                .iter()
                .filter_map(selectable)
                .collect(),
            is_storage: version["storage"] == true,
            structural: OnceLock::new(),
            rules: OnceLock::new(),
        };
        versions.iter().enumerate().map(read).collect()
    }

    /// Drops the fields that the schema lacks, and returns the paths of the first few.
    pub(crate) fn conform(&self, object: &mut Value) -> Result<Vec<String>, Mismatch> {
        self.structural().prune_resource(object)
    }

    pub(crate) fn fill_defaults(&self, object: &mut Value) -> Result<()> {
        self.structural().fill_defaults(object)
    }

    pub(crate) fn structural(&self) -> &Schema {
        self.structural.get_or_init(|| Schema::compile(&self.schema))
    }

    pub(crate) fn rules(&self) -> &Rules {
        self.rules.get_or_init(|| Rules::compile(&self.schema))
    }
}

/// `v2` is above `v1`, that above `v3beta1`, and that above any alpha.
fn maturity(version: &Value) -> Option<(u8, u32, u32)> {
    let rest = version["name"].text().strip_prefix('v')?;
    let split = [("beta", 1), ("alpha", 0)]
        .into_iter()
        .find_map(|(word, stage)| Some((stage, rest.split_once(word)?)));
    let (stage, (major, minor)) = split.unwrap_or((2, (rest, "0")));
    Some((stage, major.parse().ok()?, minor.parse().ok()?))
}

fn deprecation_warning(spec: &Value, version: &Value, preferred: &[&Value]) -> String {
    if let Some(text) = version["deprecationWarning"].as_str() {
        return text.to_owned();
    }
    let (group, kind) = (spec["group"].text(), spec["names"]["kind"].text());
    let named = |version: &Value| format!("{group}/{} {kind}", version["name"].text());
    match preferred.iter().find(|other| other["served"] == true && other["deprecated"] != true) {
        Some(successor) => format!("{} is deprecated; use {}", named(version), named(successor)),
        None => format!("{} is deprecated", named(version)),
    }
}
