//! Where two states differ.

use std::collections::BTreeSet;
use std::fmt;

use serde_json::{Value, json};

use super::state::State;
use crate::api::Kind;

#[derive(Debug, PartialEq)]
pub(super) struct Difference {
    pub(super) kind: Kind,
    pub(super) key: String,
    /// The field, or empty when only one side has the object.
    pub(super) path: String,
    pub(super) stock: Option<Value>,
    pub(super) subject: Option<Value>,
}

pub(super) fn differences(stock: &State, subject: &State) -> Vec<Difference> {
    let mut found = Vec::new();
    let keys: BTreeSet<_> = stock.objects.keys().chain(subject.objects.keys()).collect();
    for key in keys {
        let mut report = |path: &str, stock: Option<&Value>, subject: Option<&Value>| {
            found.push(Difference {
                kind: key.0,
                key: key.1.clone(),
                path: path.to_owned(),
                stock: stock.cloned(),
                subject: subject.cloned(),
            });
        };
        match (stock.objects.get(key), subject.objects.get(key)) {
            (Some(stock), Some(subject)) => {
                walk("", Some(&stock.body), Some(&subject.body), &mut report);
                if let (Some(stock), Some(subject)) = (&stock.reasons, &subject.reasons) {
                    let (stock, subject) = (json!(stock), json!(subject));
                    walk(" events", Some(&stock), Some(&subject), &mut report);
                }
            }
            (stock, subject) => {
                let present = json!("present");
                report("", stock.and(Some(&present)), subject.and(Some(&present)));
            }
        }
    }
    found
}

/// Reports each place where two values differ.
pub(crate) fn walk(
    path: &str,
    stock: Option<&Value>,
    subject: Option<&Value>,
    report: &mut impl FnMut(&str, Option<&Value>, Option<&Value>),
) {
    match (stock, subject) {
        _ if stock == subject => {}
        (Some(Value::Object(stock)), Some(Value::Object(subject))) => {
            for field in stock.keys().chain(subject.keys()).collect::<BTreeSet<_>>() {
                let path = format!("{path}.{field}");
                walk(&path, stock.get(field), subject.get(field), report);
            }
        }
        _ => report(path, stock, subject),
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let show = |side: &Option<Value>| side.as_ref().map_or("absent".into(), Value::to_string);
        write!(
            formatter,
            "{} [{}]{}: stock {}, subject {}",
            self.kind,
            self.key,
            self.path,
            show(&self.stock),
            show(&self.subject)
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn set(body: Value) -> State {
        State::default().with(Kind::ReplicaSet, "app", body)
    }

    fn with_reasons(reasons: Option<&str>) -> State {
        let mut state = set(json!({}));
        for object in state.objects.values_mut() {
            object.reasons = reasons.map(|reason| vec![reason.to_owned()]);
        }
        state
    }

    fn lines(stock: &State, subject: &State) -> Vec<String> {
        let found = differences(stock, subject);
        found.iter().map(ToString::to_string).collect()
    }

    #[test]
    fn each_changed_missing_or_extra_field_gets_a_line() {
        let stock = set(json!({"spec": {"replicas": 2, "same": 1}, "status": {"ready": 1}}));
        let subject = set(json!({"spec": {"replicas": 3, "same": 1}, "status": {"extra": 0}}));
        assert_eq!(
            lines(&stock, &subject),
            [
                "ReplicaSet [app].spec.replicas: stock 2, subject 3",
                "ReplicaSet [app].status.extra: stock absent, subject 0",
                "ReplicaSet [app].status.ready: stock 1, subject absent",
            ]
        );
    }

    #[test]
    fn an_extra_object_is_one_line() {
        let subject = set(json!({})).with(Kind::Pod, "v1 Pending", json!({"spec": {}}));
        assert_eq!(
            lines(&set(json!({})), &subject),
            [r#"Pod [v1 Pending]: stock absent, subject "present""#]
        );
    }

    #[test]
    fn event_reasons_count_until_some_may_have_been_dropped() {
        let subject = with_reasons(Some("B"));
        assert_eq!(
            lines(&with_reasons(Some("A")), &subject),
            [r#"ReplicaSet [app] events: stock ["A"], subject ["B"]"#]
        );
        assert!(lines(&with_reasons(None), &subject).is_empty());
    }
}
