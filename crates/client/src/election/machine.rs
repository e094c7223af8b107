//! Leader election, as a state machine with no I/O and no clock.
//!
//! No time in the Lease is ever compared with ours, so clocks may be set apart: a Lease has
//! expired when we have seen it unchanged for its whole duration.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use rollcall_objects::{Action, Time, Version};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Election;
use crate::Marks;

/// On a released Lease: how far a successor's watches must have come for it to have seen our writes.
const MARKS: &str = "rollcall/written-up-to";

#[derive(Deserialize)]
pub(super) struct Lease {
    metadata: Metadata,
    #[serde(default)]
    spec: Spec,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    resource_version: Version,
    #[serde(default)]
    annotations: BTreeMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    holder_identity: String,
    lease_duration_seconds: u32,
    lease_transitions: i32,
}

/// What to do about the Lease as it was just read.
#[derive(Debug, PartialEq)]
pub(super) enum Move {
    /// Another copy leads.
    Yield(String),
    /// Write this; if that succeeds, we lead. The marks are those of a clean hand-over.
    Claim(Action, Option<Marks>),
}

pub(super) struct Elector {
    election: Election,
    /// The state in which another copy was last seen to hold it, and until when that stands.
    sighting: Option<Sighting>,
}

struct Sighting {
    version: Version,
    holder: String,
    expires: Instant,
}

impl Elector {
    pub(super) fn new(election: Election) -> Self {
        Self { election, sighting: None }
    }

    pub(super) fn consider(&mut self, lease: Option<&Lease>, now: Instant, time: Time) -> Move {
        let Election { identity, lease: key, lease_duration, .. } = &self.election;
        match lease.map(|lease| (lease.metadata.resource_version, &lease.spec)) {
            Some((_, spec))
                if spec.holder_identity.is_empty() || spec.holder_identity == *identity =>
            {
                self.sighting = None
            }
            Some((version, spec))
                if self.sighting.as_ref().is_none_or(|it| it.version != version) =>
            {
                let expires = now + Duration::from_secs(spec.lease_duration_seconds.into());
                self.sighting =
                    Some(Sighting { version, holder: spec.holder_identity.clone(), expires });
            }
            // The holder of a Lease that was deleted does not know so yet.
            _ => {}
        }
        if let Some(sighting) = self.sighting.as_ref().filter(|it| now < it.expires) {
            return Move::Yield(sighting.holder.clone());
        }

        let seconds = lease_duration.as_millis().div_ceil(1000).min(i32::MAX as u128);
        let mut spec = json!({"holderIdentity": identity, "leaseDurationSeconds": seconds, "renewTime": micro_time(time)});
        if lease.is_none_or(|lease| lease.spec.holder_identity != *identity) {
            spec["acquireTime"] = micro_time(time);
            spec["leaseTransitions"] =
                json!(lease.map_or(0, |it| it.spec.lease_transitions.saturating_add(1)));
        }
        match lease {
            None => Move::Claim(
                Action::Create(json!({"metadata": {"name": key.name}, "spec": spec}).to_string()),
                None,
            ),
            Some(lease) => {
                // Marks that cannot be read cost a fresh list, as no marks do.
                let marks = lease
                    .metadata
                    .annotations
                    .get(MARKS)
                    .and_then(|it| serde_json::from_str(it).ok());
                Move::Claim(
                    patch(lease, spec, None),
                    marks.filter(|_| lease.spec.holder_identity.is_empty()),
                )
            }
        }
    }

    /// The write that gives the Lease up, if we hold it.
    pub(super) fn release(&self, lease: &Lease, marks: Option<&Marks>) -> Option<Action> {
        let spec = json!({"holderIdentity": "", "leaseDurationSeconds": 1});
        (lease.spec.holder_identity == self.election.identity).then(|| patch(lease, spec, marks))
    }
}

fn patch(lease: &Lease, spec: Value, marks: Option<&Marks>) -> Action {
    let annotations = json!({MARKS: marks.map(|marks| json!(marks).to_string())});
    let metadata =
        json!({"resourceVersion": lease.metadata.resource_version, "annotations": annotations});
    Action::Patch(json!({"metadata": metadata, "spec": spec}).to_string())
}

fn micro_time(time: Time) -> Value {
    time.to_string().replace('Z', &format!(".{:03}000Z", time.unix_ms().rem_euclid(1000))).into()
}

#[cfg(test)]
mod tests {
    use rollcall_objects::Key;

    use super::*;

    fn elector() -> Elector {
        let [lease_duration, renew_deadline, retry_period] = [15, 10, 2].map(Duration::from_secs);
        let (lease, identity) = (Key::new("kube-system", "rollcall"), "us".to_owned());
        Elector::new(Election { lease, identity, lease_duration, renew_deadline, retry_period })
    }

    fn lease(version: u64, holder: &str) -> Lease {
        let metadata =
            json!({"resourceVersion": Version(version), "annotations": {MARKS: r#"{"pods":"7"}"#}});
        Lease::deserialize(json!({"metadata": metadata, "spec": {"holderIdentity": holder, "leaseDurationSeconds": 30}})).unwrap()
    }

    #[test]
    fn a_lease_is_taken_only_after_its_own_duration_without_a_renewal_even_if_it_is_deleted() {
        for is_deleted in [false, true] {
            let (mut elector, start) = (elector(), Instant::now());
            let mut claims_at = |second, version| {
                let lease = Some(lease(version, "them")).filter(|_| !is_deleted || second <= 20);
                let now = start + Duration::from_secs(second);
                matches!(
                    elector.consider(lease.as_ref(), now, Time::default()),
                    Move::Claim(_, None)
                )
            };
            assert_eq!(
                [claims_at(0, 1), claims_at(20, 2), claims_at(49, 2), claims_at(50, 2)],
                [false, false, false, true]
            );
        }
    }

    #[test]
    fn a_released_lease_is_taken_at_once_with_its_marks_and_on_condition_of_its_version() {
        let Move::Claim(Action::Patch(patch), marks) =
            elector().consider(Some(&lease(5, "")), Instant::now(), Time::default())
        else {
            panic!("it was not claimed")
        };
        assert_eq!(marks, Some([("pods".to_owned(), Version(7))].into()));
        assert_eq!(
            patch.parse::<Value>().unwrap()["metadata"],
            json!({"resourceVersion": "5", "annotations": {MARKS: null}})
        );
    }

    #[test]
    fn only_the_holder_releases() {
        assert!(elector().release(&lease(1, "us"), None).is_some());
        assert!(elector().release(&lease(1, "them"), None).is_none());
    }
}
