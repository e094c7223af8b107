//! CustomResourceDefinitions: their names, their list of versions, and what may change.

use std::collections::HashSet;

use rollcall_objects::schema::Schema;
use serde_json::{Value, json};

use super::{conversion, version};
use crate::Fields;
use crate::crd::status::{self, APPROVAL_ANNOTATION, Approval};
use crate::crd::validation::extensions::kind_name;
use crate::json::Edit;
use crate::validation::format::{self, Format};
use crate::validation::{FieldPath, Shown};

pub(super) fn set_defaults(definition: &mut Value) {
    let storage =
        definition["spec"]["versions"].items().iter().find(|version| version["storage"] == true);
    let stored = storage.map(|version| json!([version["name"]]));
    definition
        .get_mut("status")
        .into_iter()
        .for_each(|status| status.fill("storedVersions", stored.clone()));
    let Some(spec) = definition.get_mut("spec") else { return };
    if let Some(names) = spec.get_mut("names").filter(|names| !names["kind"].text().is_empty()) {
        let kind = names["kind"].text().to_owned();
        names.fill("singular", kind.to_lowercase());
        names.fill("listKind", kind + "List");
    }
    spec.fill("conversion", json!({"strategy": "None"}));
    if let Some(service) = spec.pointer_mut("/conversion/webhook/clientConfig/service") {
        service.fill("port", 443);
    }
}

pub(super) fn check(root: &FieldPath<'_>, old: Option<&Value>) {
    let (metadata, spec) = (root.get("metadata"), root.get("spec"));
    let (names, group, scope) = (spec.get("names"), spec.get("group"), spec.get("scope"));
    if old.is_none() {
        let expected = format!("{}.{}", names.get("plural").text(), group.text());
        for name in ["generateName", "name"].into_iter().filter_map(|field| metadata.find(field)) {
            name.invalid_if(name.text() != expected, r#"must be spec.names.plural+"."+spec.group"#);
        }
    }
    let name = metadata.get("name");
    let is_built_in =
        Schema::get().stored_kinds().any(|kind| *kind.qualified_plural() == *name.text());
    name.invalid_if(is_built_in, "is the name of a built-in resource");
    if group.require().is_set() && conforms(&group, format::dns_subdomain) {
        group.invalid_if(!group.text().contains('.'), "should be a domain with at least one dot");
    }
    scope.require_one_of(&["Cluster", "Namespaced"]);
    check_versions(&spec, old.map(|old| &old["spec"]));
    for field in ["plural", "singular", "kind", "listKind"] {
        names.get(field).require();
    }
    check_names(&names);
    version::check_shared(&spec, old.map(|old| &old["spec"]));
    conversion::check(&spec, old);

    if let Some(old) = old {
        let old_spec = &old["spec"];
        if !status::is_false(old, status::ESTABLISHED) {
            scope.immutable(Some(&old_spec["scope"]));
            names.get("kind").immutable(Some(&old_spec["names"]["kind"]));
        }
        group.immutable(Some(&old_spec["group"]));
        names.get("plural").immutable(Some(&old_spec["names"]["plural"]));
    }
    check_stored_versions(&root.get("status").get("storedVersions"), &spec.value["versions"]);
    check_approval(root, old);
    let preserves = spec.get("preserveUnknownFields");
    preserves.invalid_if(
        *preserves.value == true && old.is_none_or(|old| old["spec"]["preserveUnknownFields"] != true),
        "cannot set to true, set x-kubernetes-preserve-unknown-fields to true in spec.versions[*].schema instead",
    );
}

pub(super) fn check_status(root: &FieldPath<'_>) {
    check_names(&root.get("status").get("acceptedNames"));
}

/// Reports all faults as one, and returns whether there are none.
fn conforms(field: &FieldPath<'_>, format: Format) -> bool {
    let faults = format(field.text());
    field.invalid_if(!faults.is_empty(), faults.join(","));
    faults.is_empty()
}

fn check_names(names: &FieldPath<'_>) {
    let labels = |list: &FieldPath<'_>| {
        list.items().for_each(|label| _ = conforms(&label, format::dns_1035_label))
    };
    for name in ["plural", "singular"].into_iter().filter_map(|field| names.find(field)) {
        conforms(&name, format::dns_1035_label);
    }
    let (kind, list_kind) = (names.get("kind"), names.get("listKind"));
    kind_name(&kind);
    kind_name(&list_kind);
    labels(&names.get("shortNames"));
    list_kind.invalid_if(
        kind.is_set() && kind.value == list_kind.value,
        "kind and listKind may not be the same",
    );
    labels(&names.get("categories"));
}

fn check_versions(spec: &FieldPath<'_>, old_spec: Option<&Value>) {
    let versions = spec.get("versions");
    for version in versions.items() {
        version.get("schema").get("openAPIV3Schema").require();
    }
    versions.items().for_each(|version| _ = conforms(&version.get("name"), format::dns_1035_label));
    version::check_own(&versions, old_spec);

    let all = versions.value.items();
    let brief =
        |version: &Value| json!({"name": version["name"], "storage": version["storage"] == true});
    let shown = || if all.is_empty() { Value::Null } else { all.iter().map(brief).collect() };
    if all.iter().map(|version| version["name"].text()).collect::<HashSet<_>>().len() < all.len() {
        versions.invalid_showing(Shown(&shown()), "must contain unique version names");
    }
    if all.iter().filter(|version| version["storage"] == true).count() != 1 {
        versions.invalid_showing(
            Shown(&shown()),
            "must have exactly one version marked as storage version",
        );
    }
    // The real server keeps a copy of the first name in a field of its own.
    if let Some(first) =
        all.first().map(|first| &first["name"]).filter(|name| !name.text().is_empty())
    {
        conforms(&spec.get("version").with_value(first), format::dns_1035_label);
    }
}

fn check_stored_versions(stored: &FieldPath<'_>, versions: &Value) {
    if stored.value.items().is_empty() {
        return stored.invalid_showing("null", "must have at least one stored version");
    }
    let mut stored_names: HashSet<_> = stored.value.items().iter().map(Value::text).collect();
    for name in versions
        .items()
        .iter()
        .filter(|version| version["storage"] == true)
        .map(|version| version["name"].text())
    {
        stored.invalid_if(
            !stored_names.remove(name),
            format_args!("must have the storage version {name}"),
        );
    }
    let names: HashSet<_> = versions.items().iter().map(|version| version["name"].text()).collect();
    for gone in stored.items().filter(|version| !names.contains(version.text())) {
        let name = gone.text();
        gone.invalid(format_args!(
            "missing from spec.versions; {name} was previously a storage version, and must remain in spec.versions until a storage migration ensures no data remains persisted in {name} and removes {name} from status.storedVersions"
        ));
    }
}

fn check_approval(root: &FieldPath<'_>, old: Option<&Value>) {
    let Some((approval, explanation)) = Approval::of(root.value) else { return };
    let metadata = root.get("metadata");
    let annotations = metadata.get("annotations");
    match approval {
        _ if old.and_then(Approval::of).is_some_and(|(before, _)| before == approval) => {}
        Approval::Missing => annotations.key(APPROVAL_ANNOTATION).missing(explanation),
        Approval::Invalid => annotations.key(APPROVAL_ANNOTATION).invalid(explanation),
        Approval::Approved | Approval::Unapproved => {}
    }
}
