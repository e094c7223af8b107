//! Never past the step: a release has no more pods than its record allows, and earns each record.

use std::time::Duration;

use rollcall_objects::{Kind, Time};

use super::daemon_set::wanted_nodes;
use super::release::{ABORT, CHECK, PROMOTE, Record, Release, share};
use super::{Object, Rule, Step, Verdict, count};
use crate::story::UNWELL_IMAGE;

/// A pod that is not ready at this age is failing.
const STARTING_TIME: Duration = Duration::from_secs(120);

/// Judges a write that grows a guarded workload's ReplicaSet, or gives it a pod.
pub(super) fn judge_growth(&Step { before, after, owner, object, .. }: &Step<'_>) -> Verdict {
    let (release, image) = (Release::of(before, owner), object.image());
    let [had, has] = [before, after].map(|state| pods_with(Release::of(state, owner), image));
    if has <= had {
        return Ok(());
    }
    let own = release.revisions().filter(|revision| revision.image() == image);
    let record = own.max_by_key(|revision| revision.number()).and_then(Record::of);
    let most = if image == owner.image() {
        // A template that comes back starts again, if any release has begun in between.
        let stands = |record: &Record<'_>| {
            release.revisions().filter_map(Record::of).all(|it| it.release <= record.release)
        };
        // The first revision that has ever been used need not wait for its record.
        let is_past = |it: &Object| {
            it.image() != image && (Record::of(it).is_some() || pods_with(release, it.image()) > 0)
        };
        let unrecorded = release.revisions().any(is_past).then_some(0);
        record.filter(stands).map_or(unrecorded, |record| record.most(release.wanted()))
    } else {
        // A release that another has overtaken earns nothing more.
        record.and_then(|record| record.most(release.wanted()))
    };
    let Some(most) = most else { return Ok(()) };
    Rule::Step.require(
        has <= most,
        format_args!("{} {} gets {has} pods of {image}, over {most}", owner.kind, owner.name()),
    )
}

/// As with the budgets, a node or an ordinal that is no longer wanted is in no count.
fn pods_with(release: Release<'_>, image: &str) -> i64 {
    let Release { state, workload } = release;
    let pods = release.pods().filter(|pod| pod.image() == image);
    match workload.kind {
        Kind::DEPLOYMENT => {
            release.revisions().filter(|set| set.image() == image).map(Object::replicas).sum()
        }
        Kind::DAEMON_SET => {
            count(pods.filter(|pod| wanted_nodes(state, workload).any(|it| Some(it) == pod.node())))
        }
        _ => count(pods.filter(|pod| pod.ordinal() < workload.replicas())),
    }
}

/// One change of a record.
struct Claim<'a> {
    release: Release<'a>,
    revision: &'a Object,
    new: Record<'a>,
    wanted: i64,
    now: Time,
}

/// Judges a write that turns a revision into `written`.
pub(super) fn judge_record(step: &Step<'_>, written: &Object) -> Verdict {
    let &Step { before, owner, object: revision, now, .. } = step;
    let (release, name) = (Release::of(before, owner), revision.name());
    let Some(new) = Record::however_stale(written) else {
        return Rule::Step.require(!release.is_guarded(), format_args!("{name} loses its record"));
    };
    let claim = Claim { release, revision, new, wanted: release.reported_size(), now };
    claim.require(release.is_guarded(), "nothing asks for a record")?;
    claim.require(revision.image() == owner.image(), "it is not the present template")?;
    let old = Record::of(revision);
    claim.judge_move(old)?;
    claim.judge_pods(old)?;
    claim.judge_excuse(old)?;
    claim.judge_hold(old)?;
    claim.judge_failure(old)
}

impl Claim<'_> {
    fn require(&self, holds: bool, objection: &str) -> Verdict {
        let (kind, name) = (self.release.workload.kind, self.revision.name());
        let Record { phase, step, .. } = self.new;
        Rule::Step.require(
            holds,
            format_args!(
                "{kind}: {name} is recorded as {phase} at step {step}, though {objection}"
            ),
        )
    }

    fn judge_move(&self, old: Option<Record<'_>>) -> Verdict {
        let steps = self.release.stages().map(|stages| stages.len());
        let from = match (old, self.new.phase) {
            (None, "Unguarded") => return self.judge_exemption(),
            (Some(Record { failure: None | Some("InvalidPolicy"), .. }), "Unguarded")
                if self.release.stable().is_none() =>
            {
                return self.judge_exemption();
            }
            (None | Some(Record { phase: "Unguarded" | "Finishing", .. }), "Complete") => {
                let is_whole = self.release.pods().all(|pod| pod.image() == self.revision.image())
                    && self.release.available(self.revision, self.now) >= self.expected();
                return self.require(is_whole, "not every pod is new and available");
            }
            (Some(Record { phase: "Aborted", .. }), phase) if phase != "Aborted" => {
                return Err(Rule::Abort.broken(format!("{} goes on", self.revision.name())));
            }
            (_, "Stopped") => {
                let from = old.map_or(1, |old| old.step + usize::from(old.phase == "Finishing"));
                return self.require(self.new.step <= from, "it has not come so far");
            }
            (_, "Aborted") | (Some(Record { phase: "Finishing", .. }), "Finishing") => {
                return Ok(());
            }
            (None, "Step" | "Finishing") => 1,
            (Some(old @ Record { phase: "Step", .. }), "Step" | "Finishing") => {
                old.step + usize::from(self.has_passed(old))
            }
            (Some(old @ Record { failure: Some("InvalidPolicy"), .. }), "Step" | "Finishing") => {
                old.step
            }
            _ => return self.require(false, "nothing leads there"),
        };
        let Some(steps) = steps else { return self.require(false, "its policy cannot be read") };
        let to = if self.new.phase == "Step" { self.new.step } else { steps + 1 };
        self.require(to <= from, &format!("it has not passed step {from}"))
    }

    fn has_passed(&self, old: Record<'_>) -> bool {
        let (release, stages) = (self.release, self.release.stages().unwrap_or_default());
        let hold = stages.iter().take(old.step).nth(old.step - 1).and_then(|stage| stage.hold);
        let has_held = old.holding.zip(hold).is_some_and(|(since, hold)| since + hold <= self.now);
        let is_unwell =
            release.annotation(CHECK).is_some() && self.revision.image() == UNWELL_IMAGE;
        let is_promoted =
            release.annotation(PROMOTE) == Some(&format!("{}:{}", old.release, old.step));
        self.has_pods_for(old.step) && (is_promoted || has_held && !is_unwell)
    }

    fn has_pods_for(&self, step: usize) -> bool {
        let reach = self.wanted - self.release.workload.spec.strategy.rolling_update.partition;
        let goal = self.release.goal(step, self.wanted).min(reach).min(self.expected());
        self.release.available(self.revision, self.now) >= goal
    }

    /// How many pods can be available.
    fn expected(&self) -> i64 {
        (self.wanted - self.new.excused).max(self.wanted.min(1))
    }

    /// A DaemonSet need not wait for more nodes than served before its release began.
    fn judge_excuse(&self, old: Option<Record<'_>>) -> Verdict {
        let pods = count(self.release.pods());
        let unready = count(self.release.pods().filter(|pod| !pod.is_ready()));
        let most = match old {
            _ if self.release.workload.kind != Kind::DAEMON_SET => 0,
            Some(old) => old.excused,
            None => unready + (self.wanted - pods).max(0),
        };
        self.require(self.new.excused <= most, "it excuses nodes that are well")
    }

    /// A release goes straight through if it has no pods to reach, or nothing sound to go back to.
    fn judge_exemption(&self) -> Verdict {
        let release = self.release;
        // Whether it is indeed the last good one is judged as the write lands.
        let is_return = self.new.stable == self.revision.hash();
        if is_return || self.wanted == 0 && release.pods().next().is_none() {
            return Ok(());
        }
        let others = || release.revisions().filter(|other| other.name() != self.revision.name());
        let recorded = others().filter_map(|other| Some((other, Record::of(other)?)));
        let named = recorded.max_by_key(|(_, record)| record.release).and_then(|(last, record)| {
            if record.phase == "Complete" { Some(last) } else { release.with_hash(record.stable?) }
        });
        let serving = others().filter(|other| {
            !Record::of(other).is_some_and(|record| record.is_on_trial())
                && release.pods_of(other).next().is_some()
        });
        let mut fallbacks = serving.chain(named).peekable();
        let is_failing = |pod: &Object| {
            let created = pod.metadata.creation_timestamp.unwrap_or_default();
            !pod.is_ready() && (pod.restarts() > 0 || created + STARTING_TIME <= self.now)
        };
        // Pods that are only starting excuse nothing, unless their revision has yet to serve.
        let is_ailing = |it: &Object| {
            let (available, pods) = (release.available(it, self.now), count(release.pods_of(it)));
            let is_untried = available == 0 && named.is_none_or(|named| named.uid() != it.uid());
            2 * available < pods && (is_untried || release.pods_of(it).any(is_failing))
        };
        self.require(
            fallbacks.peek().is_none() || fallbacks.any(is_ailing),
            "an earlier revision works",
        )
    }

    fn judge_pods(&self, old: Option<Record<'_>>) -> Verdict {
        let Self { new, wanted, .. } = *self;
        let most = match new.phase {
            _ if old.is_some_and(|old| (old.phase, old.pods) == (new.phase, new.pods)) => wanted,
            "Step" => self.release.goal(new.step, wanted),
            "Stopped" => count(self.release.pods_of(self.revision))
                .min(old.map_or(0, |old| old.most(wanted).unwrap_or(wanted))),
            _ => wanted,
        };
        self.require(share(new.pods, wanted) <= most, &format!("that allows only {most} pods"))
    }

    fn judge_hold(&self, old: Option<Record<'_>>) -> Verdict {
        let is_kept =
            old.is_some_and(|it| (it.step, it.holding) == (self.new.step, self.new.holding));
        let Some(since) = self.new.holding.filter(|_| !is_kept) else { return Ok(()) };
        self.require(since >= self.now, "its hold cannot have begun so early")?;
        self.require(self.has_pods_for(self.new.step), "its hold begins without its pods")
    }

    fn judge_failure(&self, old: Option<Record<'_>>) -> Verdict {
        let (release, name) = (self.release, self.revision.name());
        let has_cause = match self.new.failure {
            failure if old.is_some_and(|old| old.failure == failure) => true,
            Some("Requested") => release.annotation(ABORT) == Some(&self.new.release.to_string()),
            Some("CheckFailed") => self.revision.image() == UNWELL_IMAGE,
            Some("CrashLoop") => release.pods_of(self.revision).any(|pod| pod.restarts() > 5),
            Some("InvalidPolicy") => release.stages().is_none(),
            _ => true,
        };
        Rule::Abort.require(has_cause, format_args!("{name} fails without cause"))?;
        Rule::Abort.require(
            old.is_none_or(|old| old.stable == self.new.stable) || release.stable().is_none(),
            format_args!("{name} changes the revision that it would go back to"),
        )
    }
}
