//! Each documented difference has a case that it accepts, and wrong answers to it that it rejects.

mod deployment;
mod other_kinds;

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{ALL, Fork};
use crate::api::Kind;
use crate::compare::state::{Health, Object, State};
use crate::compare::story::{Step, merge};

struct Case {
    name: &'static str,
    before: State,
    stock: State,
    subject: State,
    /// Other answers of the subject, each consistent in itself.
    wrong: Vec<State>,
}

impl Case {
    fn judge(&self, stock: &State, subject: &State) -> Option<&'static str> {
        let step = Step::Edit { template: None, patch: json!({}) };
        Fork { before: &self.before, step: &step, stock, subject }.documented_as()
    }
}

fn cases() -> impl Iterator<Item = Case> {
    deployment::cases().into_iter().chain(other_kinds::cases())
}

fn template(tag: &str) -> Value {
    json!({"spec": {"containers": [{"image": format!("app:{tag}")}]}})
}

fn pod(tag: &str, health: Health) -> Value {
    let mut pod = template(tag);
    pod["metadata"] = json!({"ownerReferences": [{"name": "app"}]});
    pod["status"] = json!({"message": (health != Health::Pending).then(|| health.name())});
    pod
}

impl State {
    /// Changes the first object of this kind.
    fn edited(mut self, kind: Kind, edit: impl FnOnce(&mut Object)) -> Self {
        edit(self.objects.iter_mut().find(|(key, _)| key.0 == kind).unwrap().1);
        self
    }

    fn patched(self, kind: Kind, patch: Value) -> Self {
        self.edited(kind, |object| merge(&mut object.body, &patch))
    }
}

#[test]
fn every_documented_difference_accepts_its_case() {
    for case in cases() {
        assert_eq!(case.judge(&case.stock, &case.subject), Some(case.name));
    }
    let names: BTreeSet<_> = ALL.into_iter().flatten().map(|documented| documented.name).collect();
    assert_eq!(cases().map(|case| case.name).collect::<BTreeSet<_>>(), names);
}

#[test]
fn stocks_fault_is_not_accepted_from_the_subject() {
    for case in cases() {
        assert_eq!(case.judge(&case.subject, &case.stock), None, "{}", case.name);
    }
}

#[test]
fn another_remedy_is_rejected() {
    for case in cases() {
        for (number, wrong) in case.wrong.iter().enumerate() {
            assert_eq!(case.judge(&case.stock, wrong), None, "{}: answer {number}", case.name);
        }
    }
}

#[test]
fn the_remedy_excuses_no_other_difference_in_any_object() {
    let edits: [fn(&mut Object); 4] = [
        |object| object.body["metadata"]["labels"]["stray"] = json!("label"),
        |object| object.body["metadata"]["finalizers"] = json!(["stray"]),
        |object| object.body["spec"]["stray"] = json!(true),
        |object| object.reasons = Some(vec!["Warning Stray".to_owned()]),
    ];
    for case in cases() {
        for key in case.subject.objects.keys() {
            for (number, edit) in edits.iter().enumerate() {
                let mut wrong = case.subject.clone();
                edit(wrong.objects.get_mut(key).unwrap());
                let verdict = case.judge(&case.stock, &wrong);
                assert_eq!(verdict, None, "{}: edit {number} of {key:?}", case.name);
            }
        }
    }
}

#[test]
fn the_remedy_excuses_no_missing_or_extra_object() {
    for case in cases() {
        for key in case.subject.objects.keys() {
            let mut wrong = case.subject.clone();
            wrong.objects.remove(key);
            assert_eq!(case.judge(&case.stock, &wrong), None, "{}: without {key:?}", case.name);
        }
        for kind in [Kind::Pod, Kind::ReplicaSet, Kind::ControllerRevision] {
            let wrong = case.subject.clone().with(kind, "stray", pod("v9", Health::Pending));
            assert_eq!(case.judge(&case.stock, &wrong), None, "{}: a stray {kind}", case.name);
        }
    }
}
