//! The conditions that say why a namespace has not gone yet.

use std::collections::BTreeMap;

use rollcall_objects::status::StatusError;
use rollcall_objects::{Condition, ConditionStatus, Conditions, Time};

use super::namespace_contents::Contents;

/// The conditions of a namespace that still has these contents. `refusal` is that of a deletion.
pub(super) fn updated(
    old: &Conditions,
    contents: &Contents,
    refusal: Option<&StatusError>,
    now: Time,
) -> Conditions {
    let resources = contents
        .kinds
        .iter()
        .map(|(kind, count)| (format!("{}.{} has", kind.plural(), kind.group()), *count));
    let finalizers = contents.finalizers.iter().map(|(name, count)| (format!("{name} in"), *count));
    let failure =
        refusal.map(|error| format!("Failed to delete all resource types, 1 remaining: {error}"));
    let all = [
        (
            "NamespaceDeletionDiscoveryFailure",
            ("ResourcesDiscovered", "All resources successfully discovered"),
            None,
        ),
        (
            "NamespaceDeletionGroupVersionParsingFailure",
            ("ParsedGroupVersions", "All legacy kube types successfully parsed"),
            None,
        ),
        (
            "NamespaceDeletionContentFailure",
            ("ContentDeleted", "All content successfully deleted, may be waiting on finalization"),
            failure.map(|message| ("ContentDeletionFailed", message)),
        ),
        (
            "NamespaceContentRemaining",
            ("ContentRemoved", "All content successfully removed"),
            tally(resources).map(|list| {
                ("SomeResourcesRemain", format!("Some resources are remaining: {list}"))
            }),
        ),
        (
            "NamespaceFinalizersRemaining",
            ("ContentHasNoFinalizers", "All content-preserving finalizers finished"),
            tally(finalizers).map(|list| {
                (
                    "SomeFinalizersRemain",
                    format!("Some content in the namespace has finalizers remaining: {list}"),
                )
            }),
        ),
    ];
    let mut conditions = old.clone();
    for (r#type, (reason, message), trouble) in all {
        conditions.refresh(match trouble {
            Some((reason, message)) => {
                Condition::new(r#type, ConditionStatus::True, reason, &message, now)
            }
            None => Condition::new(r#type, ConditionStatus::False, reason, message, now),
        });
    }
    conditions
}

fn tally(names: impl Iterator<Item = (String, usize)>) -> Option<String> {
    let mut counts = BTreeMap::<_, usize>::new();
    names.for_each(|(name, count)| *counts.entry(name).or_default() += count);
    let parts: Vec<_> =
        counts.iter().map(|(name, count)| format!("{name} {count} resource instances")).collect();
    (!parts.is_empty()).then(|| parts.join(", "))
}
