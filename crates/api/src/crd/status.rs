//! The status of a CustomResourceDefinition. A real server's controllers write it a moment after
//! each change, and here it is part of the write.

use std::collections::HashSet;

use rollcall_cel::go::{parse_request_uri, quote};
use serde_json::{Value, json};

use super::Registry;
use crate::Fields;
use crate::errors::aggregate;
use crate::json::Edit;

pub(crate) const ESTABLISHED: &str = "Established";
pub(super) const NAMES_ACCEPTED: &str = "NamesAccepted";
pub(crate) const APPROVAL_ANNOTATION: &str = "api-approved.kubernetes.io";
const APPROVAL_POLICY: &str = "https://github.com/kubernetes/enhancements/pull/1111";

/// What a definition in one of Kubernetes' own groups says of its review.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Approval {
    Approved,
    Unapproved,
    Missing,
    Invalid,
}

impl Approval {
    /// With its explanation. `None` if the group is not protected.
    pub(crate) fn of(definition: &Value) -> Option<(Self, String)> {
        let group = format!(".{}", definition["spec"]["group"].text());
        if !group.ends_with(".k8s.io") && !group.ends_with(".kubernetes.io") {
            return None;
        }
        let annotation = definition["metadata"]["annotations"][APPROVAL_ANNOTATION].text();
        let demand =
            format!("protected groups must have approval annotation {APPROVAL_ANNOTATION:?}");
        Some(match parse_request_uri(annotation) {
            _ if annotation.is_empty() => {
                (Self::Missing, format!("{demand}, see {APPROVAL_POLICY}"))
            }
            _ if annotation.starts_with("unapproved") => {
                (Self::Unapproved, format!("not approved: {}", quote(annotation)))
            }
            Ok(url) if !url.host.is_empty() => {
                (Self::Approved, format!("approved in {annotation}"))
            }
            _ => {
                let choices = r#"either a URL or a reason starting with "unapproved""#;
                (Self::Invalid, format!("{demand} with {choices}, see {APPROVAL_POLICY}"))
            }
        })
    }
}

/// Records the storage version, accepts the names that are free, and sets the conditions.
pub(crate) fn update(definition: &mut Value, registry: &Registry, now: &Value) {
    let mut status =
        Some(definition.remove("status")).filter(Value::is_object).unwrap_or_else(|| json!({}));
    let mut stored = status["storedVersions"].items().to_vec();
    let storage =
        definition["spec"]["versions"].items().iter().find(|version| version["storage"] == true);
    stored.extend(
        storage.map(|version| &version["name"]).filter(|name| !stored.contains(name)).cloned(),
    );
    status.set("storedVersions", stored);

    if let Some((approval, message)) = Approval::of(definition) {
        let reason = match approval {
            Approval::Approved => "ApprovedAnnotation",
            Approval::Unapproved => "UnapprovedAnnotation",
            Approval::Missing => "MissingAnnotation",
            Approval::Invalid => "InvalidAnnotation",
        };
        let condition = (approval == Approval::Approved, reason, &*message);
        set_condition(&mut status, "KubernetesAPIApprovalPolicyConformant", condition, now);
    }

    let conflict = accept_names(definition, &mut status, registry);
    let names = conflict
        .as_ref()
        .map_or((true, "NoConflicts", "no conflicts found"), |(reason, message)| {
            (false, reason, message)
        });
    set_condition(&mut status, NAMES_ACCEPTED, names, now);
    if conflict.is_none() {
        set_condition(
            &mut status,
            ESTABLISHED,
            (true, "InitialNamesAccepted", "the initial names have been accepted"),
            now,
        );
    } else if condition(&status, ESTABLISHED).is_none() {
        set_condition(
            &mut status,
            ESTABLISHED,
            (false, "NotAccepted", "not all names are accepted"),
            now,
        );
    }
    definition.set("status", status);
}

/// Sets the condition of a definition that is being deleted.
pub(crate) fn set_terminating(definition: &mut Value, reason: &str, message: &str) {
    let since = definition["metadata"]["deletionTimestamp"].clone();
    if let Some(status) = definition.get_mut("status") {
        set_condition(status, "Terminating", (true, reason, message), &since);
    }
}

/// Whether a definition has this condition, and it is false.
pub(crate) fn is_false(definition: &Value, r#type: &str) -> bool {
    condition(&definition["status"], r#type).is_some_and(|condition| condition["status"] == "False")
}

/// Returns the reason and the message of the last conflict.
fn accept_names(
    definition: &Value,
    status: &mut Value,
    registry: &Registry,
) -> Option<(&'static str, String)> {
    let (spec, mut conflict) = (&definition["spec"], None);
    let taken = registry.names_taken(definition["metadata"]["name"].text(), spec["group"].text());
    let mut accepted = Some(status.remove("acceptedNames"))
        .filter(Value::is_object)
        .unwrap_or_else(|| json!({"kind": "", "plural": ""}));
    for (field, taken, reason) in [
        ("plural", &taken.resources, "PluralConflict"),
        ("singular", &taken.resources, "SingularConflict"),
        ("shortNames", &taken.resources, "ShortNamesConflict"),
        ("kind", &taken.kinds, "KindConflict"),
        ("listKind", &taken.kinds, "ListKindConflict"),
    ] {
        let wanted = &spec["names"][field];
        let held: HashSet<_> = one_or_many(&accepted[field]).collect();
        let clashes =
            one_or_many(wanted).filter(|name| taken.contains(name) && !held.contains(name));
        match &clashes.map(|name| format!("{name:?} is already in use")).collect::<Vec<_>>()[..] {
            [] => accepted.set(field, wanted.clone()),
            messages => conflict = Some((reason, aggregate(messages))),
        }
    }
    accepted.set("categories", spec["names"]["categories"].clone());
    status.set("acceptedNames", accepted);
    conflict
}

fn one_or_many(names: &Value) -> impl Iterator<Item = &str> {
    names.as_str().into_iter().chain(names.items().iter().map(Value::text))
}

fn condition<'a>(status: &'a Value, r#type: &str) -> Option<&'a Value> {
    status["conditions"].items().iter().find(|condition| condition["type"] == r#type)
}

fn set_condition(
    status: &mut Value,
    r#type: &str,
    (is_true, reason, message): (bool, &str, &str),
    now: &Value,
) {
    let truth = if is_true { "True" } else { "False" };
    let unchanged = condition(status, r#type).filter(|old| old["status"] == truth);
    let since = unchanged.map_or(now, |old| &old["lastTransitionTime"]);
    let new = json!({"type": r#type, "status": truth, "reason": reason, "message": message, "lastTransitionTime": since});
    let mut conditions = status["conditions"].items().to_vec();
    match conditions.iter_mut().find(|old| old["type"] == r#type) {
        Some(old) => *old = new,
        None => conditions.push(new),
    }
    status.set("conditions", conditions);
}
