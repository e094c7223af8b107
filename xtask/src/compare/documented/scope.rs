//! What the scopes of documented differences are made of.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::Fork;
use crate::api::{Fields, Kind};
use crate::compare::diff::Difference;
use crate::compare::state::{Object, State, template_named};
use crate::compare::story::merge;

/// The events of a workload that makes and removes pods.
pub(super) const POD_EVENTS: [&str; 2] = ["Normal SuccessfulCreate", "Normal SuccessfulDelete"];

impl Difference {
    /// Whether it is one of these fields of the status.
    pub(super) fn is_in_status(&self, fields: &[&str]) -> bool {
        self.path.strip_prefix(".status.").is_some_and(|field| fields.contains(&field))
    }

    pub(super) fn is_in_condition(&self, name: &str) -> bool {
        self.path.starts_with(&format!(".status.conditions.{name}"))
    }

    /// Whether only one side has the object.
    pub(super) fn is_of_existence(&self) -> bool {
        self.path.is_empty()
    }

    /// Whether it is in events, and only these reasons are on one side alone.
    pub(super) fn is_in_events(&self, allowed: &[&str]) -> bool {
        let (stock, subject) = (reasons(self.stock.as_ref()), reasons(self.subject.as_ref()));
        self.path == " events"
            && stock.symmetric_difference(&subject).all(|it| allowed.contains(it))
    }
}

pub(super) fn reasons(events: Option<&Value>) -> BTreeSet<&str> {
    events.iter().flat_map(|it| it.items("")).filter_map(Value::as_str).collect()
}

impl Fork<'_> {
    /// Whether the subject's pods differ from stock's only in how many there are of each template.
    ///
    /// A pod's key says nothing of which pod it is, so a scope must take in all pods or none. Each
    /// must therefore be like one that stock has or had, or be fresh from the workload's template.
    pub(super) fn pods_differ_only_in_number(&self) -> bool {
        let known = self.stock.of_kind(Kind::Pod).chain(self.before.of_kind(Kind::Pod));
        let known: Vec<_> = known.map(|(_, pod)| lasting_parts(pod)).collect();
        let template = &self.subject.workload()["spec"]["template"];
        let usual: BTreeSet<_> = known.iter().chain([template]).flat_map(field_names).collect();
        let is_fresh = |pod: &Value| {
            pod["status"]["message"].is_null()
                && pod["spec"]["containers"] == template["spec"]["containers"]
                && field_names(pod).is_superset(&field_names(template))
                && (known.is_empty() || field_names(&lasting_parts(pod)).is_subset(&usual))
        };
        let orphans = |state: &State| -> Vec<_> {
            let orphans = state.pods().filter(|pod| !pod.owned);
            orphans.map(|pod| (pod.template.to_owned(), pod.health, pod.terminating)).collect()
        };
        let mut pods = self.subject.objects.iter().filter(|((kind, _), _)| *kind == Kind::Pod);
        orphans(self.stock) == orphans(self.subject)
            && pods.all(|(_, Object { body, reasons, .. })| {
                reasons.iter().all(Vec::is_empty)
                    && (known.contains(&lasting_parts(body)) || is_fresh(body))
            })
    }

    /// Whether the sides keep the same revisions, but for those that the history limit lets go and
    /// the current one, which a side may not have made yet.
    pub(super) fn keeps_history(&self, kind: Kind) -> bool {
        let current = self.stock.current_template();
        let old = |state: &State| -> BTreeSet<_> {
            let templates = state.of_kind(kind).map(|(key, _)| template_named(key));
            templates.filter(|template| *template != current).map(str::to_owned).collect()
        };
        let (stock, subject) = (old(self.stock), old(self.subject));
        let limit = self.stock.workload().number("/spec/revisionHistoryLimit");
        let in_use = |template: &String| self.subject.pods().any(|pod| pod.template == template);
        let is_full =
            |kept: &BTreeSet<_>| i64::try_from(kept.len()).is_ok_and(|count| count >= limit);
        let has_current =
            |state: &State| state.of_kind(kind).any(|(key, _)| template_named(key) == current);
        (has_current(self.subject) || !has_current(self.before) && kind == Kind::ReplicaSet)
            && subject.is_subset(&old(self.before).union(&stock).cloned().collect())
            && stock.difference(&subject).all(|pruned| is_full(&subject) && !in_use(pruned))
            && (subject.is_subset(&stock) || is_full(&stock))
    }
}

/// A pod without its node, its health and its deletion.
fn lasting_parts(pod: &Value) -> Value {
    let passing = json!({
        "metadata": {"deletionTimestamp": null, "deletionGracePeriodSeconds": null},
        "spec": {"nodeName": null, "affinity": null},
        "status": null,
    });
    let mut pod = pod.clone();
    merge(&mut pod, &passing);
    pod
}

/// The labels of a pod or a template, and the fields of its metadata and its spec.
fn field_names(pod: &Value) -> BTreeSet<String> {
    let names = |part| {
        let fields = pod.pointer(part).and_then(Value::as_object).into_iter().flatten();
        fields.map(move |(name, _)| format!("{part}/{name}"))
    };
    ["/metadata", "/metadata/labels", "/spec"].into_iter().flat_map(names).collect()
}
