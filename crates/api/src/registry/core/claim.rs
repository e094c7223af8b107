//! PersistentVolumeClaims.

use rollcall_objects::Quantity;
use serde_json::Value;

use crate::Fields;
use crate::attributes::Attributes;
use crate::json::{Edit, quantity};
use crate::registry::Strategy;
use crate::validation::{FieldPath, Quoted, format, is_semantically_equal, metadata, resources};

const CLASS_ANNOTATION: &str = "volume.beta.kubernetes.io/storage-class";
const ACCESS_MODES: [&str; 4] =
    ["ReadOnlyMany", "ReadWriteMany", "ReadWriteOnce", "ReadWriteOncePod"];
pub(super) const VOLUME_MODES: [&str; 2] = ["Block", "Filesystem"];
const RESIZE_STATES: [&str; 5] = [
    "ControllerResizeInProgress",
    "ControllerResizeInfeasible",
    "NodeResizeInProgress",
    "NodeResizeInfeasible",
    "NodeResizePending",
];

pub(in crate::registry) const CLAIM: Strategy =
    Strategy { returns_deleted_object: true, prepare, validate, warnings, ..Strategy::PLAIN };

pub(in crate::registry) const STATUS: Strategy =
    Strategy { validate: validate_status, ..Strategy::PLAIN };

/// Makes `dataSource` and `dataSourceRef` agree.
fn prepare(claim: &mut Value, attributes: &Attributes<'_>) {
    claim["status"].fill("phase", "Pending");
    let had = |field| attributes.old_spec().is_some_and(|old| old.get(field).is_some());
    let spec = &mut claim["spec"];
    let has_namespace = |reference: &Value| !reference["namespace"].text().is_empty();
    // Sources in other namespaces are behind a feature gate that is off.
    if spec.get("dataSourceRef").is_some_and(has_namespace) && !had("dataSourceRef") {
        spec.remove("dataSourceRef");
    }
    // Alone, the older field only knows two kinds, and any other is dropped.
    let is_known = |source: &Value| {
        matches!(
            (source["apiGroup"].text(), source["kind"].text()),
            ("", "PersistentVolumeClaim") | ("snapshot.storage.k8s.io", "VolumeSnapshot")
        )
    };
    match (spec.get("dataSource").cloned(), spec.get("dataSourceRef").cloned()) {
        (Some(source), None) if is_known(&source) || had("dataSource") => {
            spec.set("dataSourceRef", source)
        }
        (Some(_), None) => drop(spec.remove("dataSource")),
        (None, Some(mut reference)) if !has_namespace(&reference) => {
            reference.remove("namespace");
            spec.set("dataSource", reference);
        }
        _ => {}
    }
}

fn validate(claim: &FieldPath<'_>, attributes: &Attributes<'_>) {
    check_spec(&claim.get("spec"));
    if let Some(old) = attributes.old {
        check_update(claim, old);
    }
}

/// The spec of a claim, or of a template for one.
pub(in crate::registry) fn check_spec(spec: &FieldPath<'_>) {
    access_modes(spec.get("accessModes").require_saying("at least 1 access mode is required"));
    metadata::selector(&spec.get("selector"));
    let amounts = spec.get("resources");
    positive(amounts.key("storage").with_value(&amounts.value["requests"]["storage"]).require());
    spec.get("storageClassName").dns_subdomain();
    spec.get("volumeMode").one_of_if_present(&VOLUME_MODES);
    let (source, reference) = (spec.get("dataSource"), spec.get("dataSourceRef"));
    [source, reference].iter().filter(|path| path.exists()).for_each(data_source);
    if source.exists() && reference.exists() {
        // The real server shows a path here, which prints as an empty object.
        if reference.get("namespace").is_set() {
            spec.invalid_showing(
                "{}",
                "may not be specified when dataSourceRef.namespace is specified",
            );
        } else if ["apiGroup", "kind", "name"]
            .iter()
            .any(|field| source.value[field] != reference.value[field])
        {
            spec.invalid_showing("{}", "must match dataSourceRef");
        }
    }
    spec.get("volumeAttributesClassName").dns_subdomain();
}

pub(in crate::registry) fn access_modes(modes: &FieldPath<'_>) {
    modes.value.items().iter().for_each(|mode| modes.with_value(mode).one_of(&ACCESS_MODES));
    modes.forbid_if(
        modes.lists("ReadWriteOncePod") && ACCESS_MODES[..3].iter().any(|mode| modes.lists(mode)),
        "may not use ReadWriteOncePod with other access modes",
    );
}

pub(super) fn positive(amount: &FieldPath<'_>) {
    let is_empty = quantity(amount.value).is_some_and(|amount| amount <= Quantity::default());
    amount.invalid_if(is_empty, "must be greater than zero");
}

pub(super) fn valid_size(amount: &FieldPath<'_>) {
    if let Some(size) = quantity(amount.value).filter(|size| size.is_negative()) {
        amount.invalid_showing(
            size.nanos().div_euclid(1_000_000_000),
            "must be a valid resource quantity",
        );
    }
}

fn data_source(source: &FieldPath<'_>) {
    source.get("name").require();
    let (kind, group) = (source.get("kind"), source.get("apiGroup"));
    if kind.require().text() != "PersistentVolumeClaim" && !group.is_set() {
        let rule = "must be 'PersistentVolumeClaim' when referencing the default apiGroup";
        source.invalid_showing(Quoted(kind.text()), rule);
    }
    group.dns_subdomain();
    source.get("namespace").dns_label();
}

/// A claim is given its volume and its class once. When it is bound, it may be resized.
fn check_update(claim: &FieldPath<'_>, old: &Value) {
    let (spec, old_spec, status) = (claim.get("spec"), &old["spec"], &old["status"]);
    let [annotation, old_annotation] =
        [claim.value, old].map(|claim| &claim["metadata"]["annotations"][CLASS_ANNOTATION]);
    let class = &spec.value["storageClassName"];
    let gains_class = old_spec["storageClassName"].is_null()
        && (old_annotation.is_null() || old_annotation == class);
    if !(gains_class && annotation.is_null()) {
        claim
            .get("metadata.annotations")
            .get(CLASS_ANNOTATION)
            .with_value(annotation)
            .invalid_if(annotation.text() != old_annotation.text(), "field is immutable");
    }

    let is_bound = status["phase"] == "Bound";
    let fixed_part = |spec: &Value| {
        let mut spec = spec.clone();
        for (field, may_change) in [
            ("volumeName", old_spec["volumeName"].is_null()),
            ("storageClassName", gains_class),
            ("volumeAttributesClassName", is_bound),
            // A claim from an older cluster gains this on its first update.
            ("dataSourceRef", old_spec["dataSourceRef"].is_null()),
        ] {
            if may_change {
                spec.remove(field);
            }
        }
        if let Some(requests) = spec.pointer_mut("/resources/requests").filter(|_| is_bound) {
            requests.remove("storage");
        }
        spec
    };
    spec.forbid_if(
        !is_semantically_equal(&fixed_part(spec.value), &fixed_part(old_spec)),
        "spec is immutable after creation except resources.requests and volumeAttributesClassName for bound claims",
    );
    let [size, old_size, capacity] = [
        &spec.value["resources"]["requests"],
        &old_spec["resources"]["requests"],
        &status["capacity"],
    ]
    .map(|list| quantity(&list["storage"]).unwrap_or_default());
    spec.get("resources.requests.storage").forbid_if(
        size < old_size && size <= capacity,
        "field can not be less than status.capacity",
    );
    claim
        .get("volumeMode")
        .with_value(&spec.value["volumeMode"])
        .immutable(Some(&old_spec["volumeMode"]));

    let attributes_class = spec.get("volumeAttributesClassName");
    let value = if attributes_class.exists() { "empty string" } else { "nil" };
    attributes_class.forbid_if(
        status.get("currentVolumeAttributesClassName").is_some()
            && !attributes_class.is_set()
            && *attributes_class.value != old_spec["volumeAttributesClassName"],
        format_args!(
            "update to {value} is forbidden when status.currentVolumeAttributesClassName is not nil"
        ),
    );
}

fn validate_status(claim: &FieldPath<'_>, _: &Attributes<'_>) {
    let status = claim.get("status");
    status.get("capacity").entries().for_each(|(_, amount)| valid_size(&amount));
    let (states, allocated) =
        (status.get("allocatedResourceStatuses"), status.get("allocatedResources"));
    for (name, state) in states.value.entries() {
        resource_key(&states, name);
        if !RESIZE_STATES.contains(&state.text()) {
            states
                .with_value(&Value::from(&**name))
                .unsupported(RESIZE_STATES.iter().map(|state| Quoted(state)));
        }
    }
    for (name, amount) in allocated.entries() {
        if allocated.passes(|| resource_key(&allocated, name)) {
            valid_size(&amount);
        }
    }
}

fn resource_key(list: &FieldPath<'_>, name: &str) {
    let is_native = !name.contains('/') || name.contains("kubernetes.io/");
    if list.passes(|| list.text_conforms(name, format::qualified_name)) && is_native {
        list.with_value(&Value::from(name)).one_of(&["storage"]);
    }
}

fn warnings(claim: &Value, _: &Attributes<'_>) -> Vec<String> {
    FieldPath::warnings_of(claim, |claim| {
        warn_of_class_annotation(claim);
        warn_of_spec(&claim.get("spec"));
    })
}

/// The spec of a claim, or of a template for one.
pub(in crate::registry) fn warn_of_spec(spec: &FieldPath<'_>) {
    for list in ["requests", "limits"] {
        resources::warn_of_fractional_bytes(&spec.get("resources").get(list).key("storage"));
    }
}

pub(super) fn warn_of_class_annotation(object: &FieldPath<'_>) {
    let metadata = object.get("metadata");
    let annotations = metadata.get("annotations");
    if annotations.key(CLASS_ANNOTATION).exists() {
        let advice = "deprecated since v1.8; use \"storageClassName\" attribute instead";
        annotations.key(CLASS_ANNOTATION).warn(advice);
    }
}
