//! Where one workload stands, from what its controller waits for.

use std::collections::BTreeMap;

use rollcall_objects::Kind;
use rollcall_objects::status::AdmissionError;
use rollcall_workloads::Waiting;

use super::status_counts::StatusCounts;
use super::{Explanation, Revision, State, awaited};
use crate::diagnosis::{Cause, Diagnosis, Outlook};
use crate::error::Error;
use crate::snapshot::{Lookup, Snapshot};

pub(super) const PAST_DEADLINE: &str =
    "it has gone without progress for longer than progressDeadlineSeconds";

/// The explanation, and its cause unless the workload is complete.
pub(super) fn assess<'a>(
    diagnosis: &Diagnosis<'a>,
    waiting: Option<&Waiting>,
) -> Result<(Explanation, Option<Cause<'a>>), Error> {
    let workload = &diagnosis.history.workload;
    let mut explanation = Explanation {
        wanted_pods: workload.wanted,
        revisions: revisions(diagnosis),
        ..Explanation::of(&workload.name)
    };
    let counts = StatusCounts::if_blind(diagnosis)?;
    explanation.standing = match &counts {
        Some(counts) => counts.standing(workload),
        None => explanation.standing_of(workload),
    };
    let is_whole = match (&counts, workload.name.kind) {
        (Some(counts), _) => counts.is_whole(workload),
        // A partition keeps old pods, and a Job that is complete has none.
        (None, Kind::STATEFUL_SET | Kind::JOB) => waiting.is_none() && !workload.is_held(),
        (None, _) => explanation.is_whole(),
    };
    let cause = (!(workload.is_observed && is_whole)).then(|| {
        let waiting = match waiting {
            None | Some(Waiting::Paused | Waiting::ManualDeletion(_)) if workload.is_held() => {
                &Waiting::Held
            }
            waiting => waiting.unwrap_or(&Waiting::Writing),
        };
        let cause = diagnosis.cause(waiting);
        let cause = match &counts {
            Some(counts) => counts.correct(cause, diagnosis),
            None => cause,
        };
        explanation.take_cause(diagnosis, &cause, waiting);
        cause
    });
    if explanation.reason != Some("CrashLoop") {
        explanation.warnings.extend(diagnosis.restart_warning());
    }
    Ok((explanation, cause))
}

impl Explanation {
    fn take_cause<'a>(&mut self, diagnosis: &Diagnosis<'a>, cause: &Cause<'a>, waiting: &Waiting) {
        let workload = &diagnosis.history.workload;
        self.outlook = diagnosis.outlook(cause);
        let has_waited_enough =
            self.outlook == Outlook::PastDeadline && matches!(cause, Cause::NodeComing);
        self.state = match cause.passes() && !has_waited_enough {
            true => State::Progressing,
            false => State::Stuck,
        };
        self.may_pass = self.outlook == Outlook::MayPass;
        self.waiting = match cause.reason() {
            "Refused" | "Webhook" | "Quota" => awaited(&Waiting::Refused(Default::default())),
            _ => awaited(waiting),
        };
        (self.reason, self.cause) = (Some(cause.reason()), Some(diagnosis.describe(cause)));
        (self.evidence, self.fixes) = (cause.evidence(), diagnosis.advice(cause));
        self.lacks_room =
            (cause.is_lack_of_room() || cause.is_volume_in_use()) && !workload.is(Kind::JOB);
        self.lookups = lookups(diagnosis, cause);
        if matches!(cause, Cause::Quota(_)) {
            let delay = "kube-controller-manager retries a refused pod ever more slowly, so a fix may take minutes to show";
            self.warnings.push(delay.to_owned());
        }
        if self.outlook == Outlook::PastDeadline {
            self.warnings.push(PAST_DEADLINE.to_owned());
        }
    }
}

/// What would tell more about a cause. Few rollouts need it, so it is not read beforehand.
fn lookups(diagnosis: &Diagnosis<'_>, cause: &Cause<'_>) -> Vec<Lookup> {
    let namespace = &diagnosis.history.workload.name.key.namespace;
    let mut lookups = match cause {
        Cause::Missing(missing) => vec![Lookup::Object(missing.object.clone())],
        Cause::Refused(_, Some(AdmissionError::LimitRange(_))) => {
            vec![Lookup::List(Kind::LIMIT_RANGE, namespace.clone())]
        }
        // rollcall's controllers get past these.
        Cause::StockFault(_) | Cause::OldPodNotReady(_) => {
            vec![Lookup::Object(Snapshot::manager_lease())]
        }
        _ => Vec::new(),
    };
    let pod = cause.pod().or_else(|| diagnosis.staying(true).find(|it| !it.pod.is_bound));
    for name in pod.iter().flat_map(|pod| &pod.spec.claims) {
        let claim = diagnosis.claim(name).unwrap_or_default().spec;
        let related = [
            (Kind::PERSISTENT_VOLUME_CLAIM, name.clone()),
            (Kind::STORAGE_CLASS, claim.storage_class_name),
            (Kind::PERSISTENT_VOLUME, claim.volume_name.unwrap_or_default()),
        ];
        let named = related.into_iter().filter(|(_, name)| !name.is_empty());
        lookups.extend(named.map(|(kind, name)| Lookup::Object(diagnosis.sibling(kind, &name))));
    }
    lookups.retain(|lookup| !diagnosis.snapshot.has_looked_up(lookup));
    lookups
}

fn revisions(diagnosis: &Diagnosis<'_>) -> Vec<Revision> {
    let (history, now) = (diagnosis.history, diagnosis.snapshot.now);
    let current =
        Revision { number: history.current_number, is_current: true, ..Revision::default() };
    let mut all = BTreeMap::from([((true, 0), current)]);
    for (it, of) in &diagnosis.pods {
        let place = (of.is_current, if of.is_current { 0 } else { of.number });
        let revision =
            all.entry(place).or_insert(Revision { number: of.number, ..Revision::default() });
        if it.pod.meta.deleting {
            revision.terminating += 1;
        } else {
            revision.pods += 1;
            revision.ready += u32::from(it.pod.is_ready);
            revision.available +=
                u32::from(it.pod.is_available(history.workload.min_ready_seconds, now));
        }
    }
    all.into_values().rev().collect()
}
