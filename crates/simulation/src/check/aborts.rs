//! An abort always ends on the good revision, and any other release rests only where it may.

use std::collections::{BTreeMap, BTreeSet};

use rollcall_objects::Kind;

use super::release::{ABORT, CHECK, ON_FAILURE, PROMOTE, Record, Release};
use super::{AppliedWrite, ClusterState, Judged, Object, Rule, Step, Verdict, count};
use crate::Journal;
use crate::story::{ROLLBACK_TO, UNWELL_IMAGE};

const KINDS: [Kind; 3] = [Kind::DEPLOYMENT, Kind::DAEMON_SET, Kind::STATEFUL_SET];

/// For each workload's UID, the images that may count as its last good one: that of the last
/// release to complete, and any that has since finished, or served without being on trial.
#[derive(Clone, Default)]
pub(super) struct GoodImages(BTreeMap<String, BTreeSet<String>>);

fn releases(state: &ClusterState) -> impl Iterator<Item = Release<'_>> {
    state.iter().filter(|it| KINDS.contains(&it.kind)).map(move |it| Release::of(state, it))
}

impl GoodImages {
    pub(super) fn observe(&mut self, truth: &ClusterState) {
        for release in releases(truth) {
            let good = self.0.entry(release.workload.uid().to_owned()).or_default();
            for revision in release.revisions() {
                let needed = match Record::however_stale(revision) {
                    Some(Record { phase: "Finishing", .. }) => release.reported_size().max(1),
                    Some(record) if record.is_on_trial() => continue,
                    _ => 1,
                };
                if !good.contains(revision.image())
                    && count(release.pods_of(revision).filter(|pod| pod.is_ready())) >= needed
                {
                    good.insert(revision.image().to_owned());
                }
            }
        }
    }

    pub(super) fn judge(&mut self, write: &AppliedWrite<'_>) -> Judged {
        let (Some(old), Some(new)) = (write.old, write.new) else { return Ok(None) };
        if KINDS.contains(&new.kind) {
            return judge_template(Release::of(write.truth, old), new);
        }
        let (Some(record), Some(owner)) = (Record::of(new), write.truth.controller_of(new)) else {
            return Ok(None);
        };
        let (release, before) = (Release::of(write.truth, owner), Record::of(old));
        let is_current = release.current().is_some_and(|current| current.uid() == new.uid());
        let good = self.0.entry(owner.uid().to_owned()).or_default();
        if record.phase == "Complete" {
            if is_current && release.pods().next().is_some() {
                good.clear();
            }
            good.insert(new.image().to_owned());
            return Ok(None);
        }
        let is_named_anew = before.is_none_or(|before| before.stable != record.stable);
        let stable = record.stable.and_then(|hash| release.with_hash(hash));
        let Some(stable) = stable.filter(|_| is_named_anew && is_current) else { return Ok(None) };
        let (kind, name, image) = (owner.kind, new.name(), stable.image());
        Rule::Abort.require(
            good.contains(image),
            format_args!("{kind}: {name} takes {image} for the last good one, and not {good:?}"),
        )?;
        Ok(Some("judged: stable revision named"))
    }
}

/// An abort leaves the spec as written, unless the policy is `undo`.
fn judge_template(old: Release<'_>, new: &Object) -> Judged {
    if old.workload.image() == new.image() || old.annotation(ROLLBACK_TO).is_some() {
        return Ok(None);
    }
    Rule::Abort.require(
        old.annotation(ON_FAILURE) == Some("undo")
            && old.stable().is_none_or(|stable| stable.image() == new.image()),
        format_args!("{} {} is given the template of {}", new.kind, new.name(), new.image()),
    )?;
    Ok(Some("judged: template restored"))
}

pub(super) fn judge_pruning(&Step { before, owner, object, .. }: &Step<'_>) -> Verdict {
    Rule::Abort.require(
        Release::of(before, owner).stable().is_none_or(|stable| stable.uid() != object.uid()),
        format_args!("{} is pruned while an abort would need it", object.name()),
    )
}

/// Judges each release at rest, before any user has promoted or mended it.
pub(crate) fn judge_releases(truth: &ClusterState, journal: &mut Journal) -> Verdict {
    for release in releases(truth) {
        let require = |rule: Rule, holds, what: &str| {
            let (kind, name) = (release.workload.kind, release.workload.name());
            rule.require(holds, format_args!("{kind} {name} at rest: {what}"))
        };
        if !release.is_guarded() {
            let is_clean = release.revisions().all(|it| Record::however_stale(it).is_none());
            require(Rule::Convergence, is_clean, "a record outlives the annotations")?;
            continue;
        }
        let Some(record) = release.record() else {
            return require(Rule::Convergence, false, "its release has no record");
        };
        if !record.is_on_trial() {
            continue;
        }
        let Some(stable) = release.stable() else {
            return require(Rule::Abort, false, "it has nothing to go back to");
        };
        let is_asked = release.annotation(ABORT) == Some(&record.release.to_string());
        require(Rule::Abort, !is_asked || record.phase == "Aborted", "its abort is ignored")?;
        let (wanted, new) = (release.wanted(), count(release.pods_of(release.workload)));
        let (rule, goal, sort) = match record.phase {
            "Aborted" => {
                require(
                    Rule::Abort,
                    release.annotation(ON_FAILURE) != Some("undo"),
                    "it is not undone",
                )?;
                let mut conditions = release.workload.status.conditions.iter();
                let is_told = release.workload.kind != Kind::DEPLOYMENT
                    || conditions.any(|it| it.r#type == "Progressing" && it.status == "False");
                require(Rule::Abort, is_told, "its status hides the abort")?;
                (Rule::Abort, 0, "judged: abort at rest")
            }
            "Step" => {
                require(
                    Rule::Convergence,
                    wanted == 0 || awaits_user(release, record),
                    "its step does not end",
                )?;
                (Rule::Step, release.goal(record.step, wanted), "judged: step at rest")
            }
            "Stopped" => {
                let most = record.most(wanted).unwrap_or(0);
                require(Rule::Step, new <= most, "it has gone on since it was stopped")?;
                continue;
            }
            "Finishing" if wanted == 0 => continue,
            _ => return require(Rule::Convergence, false, "it neither finishes nor fails"),
        };
        let (old, all) = (count(release.pods_of(stable)), count(release.pods()));
        let found =
            format!("{new} of its {all} pods are new and {old} stable, for {goal} of {wanted}");
        // A node that takes no pod keeps the stable one that it has.
        let is_sized = all == wanted || all > wanted && release.workload.kind == Kind::DAEMON_SET;
        require(rule, is_sized && new == goal && old == all - new, &found)?;
        require(rule, release.pods().all(Object::is_ready), "a pod is not ready")?;
        journal.count(sort);
    }
    Ok(())
}

fn awaits_user(release: Release<'_>, record: Record<'_>) -> bool {
    let stages = release.stages().unwrap_or_default();
    let is_manual = stages.get(record.step - 1).is_some_and(|stage| stage.hold.is_none());
    let is_unwell = release.annotation(CHECK).is_some() && release.workload.image() == UNWELL_IMAGE;
    let promotion = format!("{}:{}", record.release, record.step);
    is_manual && !is_unwell && release.annotation(PROMOTE) != Some(&promotion)
}
