//! Leader election, as a state machine with no I/O and no clock.
//!
//! No time in the Lease is ever compared with ours, so clocks may be set apart: a Lease has
//! expired when we have seen it unchanged for its whole duration.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use rollcall_objects::{Action, ResourceVersion, Time};
use serde::Deserialize;
use serde_json::{Value, json};

use super::LeaderElection;
use crate::ResourceVersions;

/// On a released Lease: how far a successor's watches must have come for it to have seen our writes.
const MARKS: &str = "rollcall/written-up-to";

#[derive(Clone, Default, Deserialize)]
pub(super) struct Lease {
    metadata: Metadata,
    #[serde(default)]
    spec: Spec,
}

#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    resource_version: ResourceVersion,
    #[serde(default)]
    annotations: BTreeMap<String, String>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    holder_identity: String,
    acquire_time: Option<String>,
    lease_duration_seconds: u32,
    lease_transitions: i32,
}

impl Lease {
    pub(super) fn holder(&self) -> &str {
        &self.spec.holder_identity
    }
}

/// What to do about the Lease as it was just read.
#[derive(Debug, PartialEq)]
pub(super) enum Move {
    /// Another copy leads.
    Yield(String),
    /// Write this; if that succeeds, we lead. The versions are those of a clean hand-over.
    Claim(Action, Option<ResourceVersions>),
}

pub(super) struct Elector {
    election: LeaderElection,
    /// The state in which another copy was last seen to hold it, and until when that stands.
    sighting: Option<Sighting>,
    last_seen: Lease,
}

struct Sighting {
    version: ResourceVersion,
    holder: String,
    expires: Instant,
}

impl Elector {
    pub(super) fn new(election: LeaderElection) -> Self {
        Self { election, sighting: None, last_seen: Lease::default() }
    }

    /// Takes note of each Lease that the server shows, and says whether it is older than the last,
    /// so that etcd has been restored.
    pub(super) fn observe(&mut self, lease: &Lease, now: Instant) -> bool {
        let version = lease.metadata.resource_version;
        let last = std::mem::replace(&mut self.last_seen, lease.clone());
        let (is_restored, holder) =
            (version < last.metadata.resource_version, last.spec.holder_identity);
        // A leader whose whole term the restore has undone may not know so yet.
        if is_restored
            && lease.spec.acquire_time != last.spec.acquire_time
            && !["", &self.election.identity].contains(&holder.as_str())
        {
            let expires = now + self.election.lease_duration;
            self.sighting = Some(Sighting { version, holder, expires });
        }
        is_restored
    }

    pub(super) fn consider(&mut self, lease: Option<&Lease>, now: Instant, time: Time) -> Move {
        let LeaderElection { identity, lease: key, .. } = &self.election;
        match lease.map(|lease| (lease.metadata.resource_version, &lease.spec)) {
            Some((version, spec))
                if spec.holder_identity.is_empty() || spec.holder_identity == *identity =>
            {
                self.sighting.take_if(|sighting| sighting.version != version);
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

        let mut spec = json!({"holderIdentity": identity, "leaseDurationSeconds": self.lease_seconds(), "renewTime": micro_time(time)});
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
                // Versions that cannot be read cost a fresh list, as no versions do. So do versions that are
                // later than the Lease, which are from before a restore.
                let versions = lease.metadata.annotations.get(MARKS);
                let versions =
                    versions.and_then(|json| serde_json::from_str::<ResourceVersions>(json).ok());
                let versions = versions.filter(|versions| {
                    versions.values().all(|mark| *mark <= lease.metadata.resource_version)
                });
                Move::Claim(
                    patch(lease, spec, None),
                    versions.filter(|_| lease.spec.holder_identity.is_empty()),
                )
            }
        }
    }

    /// A JSON patch that renews the Lease if we still hold it. It names no version, so it needs no
    /// read first, even after a renewal whose answer was lost.
    pub(super) fn renewal(&self, time: Time) -> String {
        json!([
            {"op": "test", "path": "/spec/holderIdentity", "value": self.election.identity},
            {"op": "add", "path": "/spec/leaseDurationSeconds", "value": self.lease_seconds()},
            {"op": "add", "path": "/spec/renewTime", "value": micro_time(time)},
        ])
        .to_string()
    }

    fn lease_seconds(&self) -> i32 {
        i32::try_from(self.election.lease_duration.as_millis().div_ceil(1000)).unwrap_or(i32::MAX)
    }

    /// The write that gives the Lease up, if we hold it.
    pub(super) fn release(
        &self,
        lease: &Lease,
        versions: Option<&ResourceVersions>,
    ) -> Option<Action> {
        let spec = json!({"holderIdentity": "", "leaseDurationSeconds": 1});
        (lease.spec.holder_identity == self.election.identity).then(|| patch(lease, spec, versions))
    }
}

fn patch(lease: &Lease, spec: Value, versions: Option<&ResourceVersions>) -> Action {
    let annotations = json!({MARKS: versions.map(|versions| json!(versions).to_string())});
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
        Elector::new(LeaderElection {
            lease,
            identity,
            lease_duration,
            renew_deadline,
            retry_period,
        })
    }

    fn lease(version: u64, holder: &str) -> Lease {
        let metadata = json!({"resourceVersion": ResourceVersion(version), "annotations": {MARKS: r#"{"pods":"7"}"#}});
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
        let Move::Claim(Action::Patch(patch), versions) =
            elector().consider(Some(&lease(9, "")), Instant::now(), Time::default())
        else {
            panic!("it was not claimed")
        };
        assert_eq!(versions, Some([("pods".to_owned(), ResourceVersion(7))].into()));
        assert_eq!(
            patch.parse::<Value>().unwrap()["metadata"],
            json!({"resourceVersion": "9", "annotations": {MARKS: null}})
        );
    }

    #[test]
    fn a_lease_that_a_restore_has_freed_is_left_to_its_last_holder_and_later_marks_are_ignored() {
        let (mut elector, start) = (elector(), Instant::now());
        let mut held = lease(20, "them");
        held.spec.acquire_time = Some("after the backup".to_owned());
        assert!(!elector.observe(&held, start));
        let restored = lease(5, "");
        assert!(elector.observe(&restored, start));
        let mut move_at = |second| {
            elector.consider(Some(&restored), start + Duration::from_secs(second), Time::default())
        };
        assert_eq!(move_at(14), Move::Yield("them".to_owned()));
        assert!(matches!(move_at(15), Move::Claim(_, None)));
    }

    #[test]
    fn only_the_holder_releases() {
        assert!(elector().release(&lease(1, "us"), None).is_some());
        assert!(elector().release(&lease(1, "them"), None).is_none());
    }
}
