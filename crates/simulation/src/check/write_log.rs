//! One controller's writes, each judged by what its engine had been told plus the writes before.

use std::rc::Rc;
use std::time::Duration;

use rollcall_objects::status::StatusError;
use rollcall_objects::{Action, Kind, Request, ResourceVersion, Time};

use super::{ClusterState, Effect, Object, Rule, Verdict, VersionedState, judge};
use crate::Journal;

/// An API server gives up on a request after this long, so no client need allow for it any longer.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);
/// A live read that is throttled is tried for 10 s.
const READ_TIMEOUT: Duration = Duration::from_secs(12);

pub(crate) struct WriteLog {
    /// The kind that the controller runs.
    pub(crate) writer: Kind,
    /// Its writes that have no definite answer yet.
    open: Vec<PendingWrite>,
    /// What those writes did, as of which version, though it may not have heard.
    landed: Vec<(Request, ResourceVersion, Option<Rc<Object>>)>,
    /// What it knew at each moment since writes began to wait for a place in its lane.
    earlier: Vec<(Time, ClusterState)>,
    /// What it knew when it began each recent live read, on which a write may have waited.
    before_reads: Vec<(Time, ClusterState)>,
    /// Whether the store was restored, and the process has yet to find out.
    is_misled: bool,
}

struct PendingWrite {
    request: Request,
    effect: Effect,
    is_unanswered: bool,
    /// Until when a try that has timed out must be taken to be in transit.
    adrift_until: Option<Time>,
    /// The version of its object as it was first sent.
    seen: Option<ResourceVersion>,
    /// Whether it has landed, or is known to have been overtaken, so that no earlier try still can.
    is_spent: bool,
    /// The UID of whoever controlled its object, or of the StatefulSet that a claim is named for.
    owner: Option<String>,
    /// Whether a read has followed it, so that sending it again is a new decision.
    is_given_up: bool,
    /// Whether it is a pod's creation that was left adrift. Only its name then guards against a double.
    is_abandoned: bool,
    predates_restore: bool,
    not_before: Time,
}

impl PendingWrite {
    fn is_in_transit(&self) -> bool {
        let is_adrift = self.adrift_until.is_some() && !self.is_spent && !self.is_abandoned;
        !self.predates_restore && (self.is_unanswered || is_adrift)
    }
}

impl WriteLog {
    pub(crate) fn new(writer: Kind) -> Self {
        let (open, landed, earlier, before_reads) = Default::default();
        Self { writer, open, landed, earlier, before_reads, is_misled: false }
    }

    /// The store is restored, or the process finds that out. No write so far is on its way any more.
    pub(crate) fn note_restore(&mut self, is_misled: bool) {
        self.is_misled = is_misled;
        self.landed.clear();
        for open in &mut self.open {
            (open.predates_restore, open.not_before) = (true, Time::default());
        }
    }

    pub(crate) fn predates_restore(&self, request: &Request) -> bool {
        self.open.iter().any(|open| open.request == *request && open.predates_restore)
    }

    /// Forgets the writes that the server must have given up on. If one lands now, it is a stray.
    pub(crate) fn expire(&mut self, now: Time) {
        let is_over = |open: &mut PendingWrite| {
            !open.is_unanswered && open.adrift_until.is_some_and(|until| until <= now)
        };
        for open in self.open.extract_if(.., is_over) {
            self.landed.retain(|(request, ..)| *request != open.request);
        }
    }

    pub(crate) fn note_overtaken(&mut self, told: &VersionedState) {
        for open in &mut self.open {
            open.is_spent |= told.state.version_of(&open.request) != open.seen;
        }
    }

    /// Judges a request as it leaves the engine: also in `truth`, if that is given.
    pub(crate) fn sent(
        &mut self,
        request: &Request,
        told: &VersionedState,
        truth: Option<&ClusterState>,
        now: Time,
        journal: &mut Journal,
    ) -> Verdict {
        self.before_reads.retain(|(then, _)| now.since(*then) < READ_TIMEOUT);
        if request.action.verb() == "get" {
            if self
                .open
                .iter()
                .all(|open| (open.request.kind, &open.request.key) != (request.kind, &request.key))
            {
                let known = self.known(told);
                self.before_reads.push((now, known));
            }
            let is_read = |it: &&mut PendingWrite| {
                (it.request.kind, &it.request.key) == (request.kind, &request.key)
            };
            for open in self.open.iter_mut().filter(is_read) {
                open.is_given_up |= !open.is_in_transit();
                open.is_abandoned |= request.kind == Kind::POD
                    && !open.is_unanswered
                    && matches!(open.effect, Effect::Create(_));
            }
            return Ok(());
        }
        let name = &request.key.name;
        let controller = told.state.named(request.kind, name).and_then(Object::controller);
        let set = name
            .strip_prefix("data-")
            .and_then(|it| told.state.named(Kind::STATEFUL_SET, it.split('-').next()?));
        let owner = controller.map(|it| it.uid.clone()).or(set.map(|it| it.metadata.uid.clone()));
        // An object's next owner may want the same, and has not been asked to wait.
        let is_resend = |it: &&mut PendingWrite| {
            it.request == *request && !it.is_given_up && (now >= it.not_before || it.owner == owner)
        };
        if let Some(open) = self.open.iter_mut().find(is_resend) {
            (open.is_unanswered, open.is_abandoned) = (true, false);
            return Rule::RetryAfter
                .require(now >= open.not_before, format_args!("{name} is tried again early"));
        }
        // Of two patches of one version, only one can land.
        let seen = told.state.version_of(request);
        let is_patch = |request: &Request| matches!(request.action, Action::Patch(_));
        for open in self.open.iter_mut().filter(|open| !open.is_unanswered && open.seen == seen) {
            let is_same_object =
                (open.request.kind, &open.request.key) == (request.kind, &request.key);
            open.is_spent |= is_same_object && is_patch(request) && is_patch(&open.request);
        }
        let effect = Effect::of(request, &told.state)?;
        if !matches!(effect, Effect::Other) && !self.is_misled {
            let known = self.known(told);
            let was_right = || {
                self.earlier.iter().chain(&self.before_reads).find_map(|(then, state)| {
                    judge(self.writer, &effect, state, *then).ok().flatten()
                })
            };
            // A pod need not wait its turn behind one whose deletion timed out.
            let is_adrift = self.open.iter().any(|open| open.adrift_until.is_some());
            let sort = judge(self.writer, &effect, &known, now).or_else(|violation| {
                match (was_right(), violation.rule, &effect) {
                    (None, Rule::Order, Effect::Create(_)) if is_adrift => {
                        judge(self.writer, &effect, &told.state, now)
                    }
                    (sort, ..) => sort.map(Some).ok_or(violation),
                }
            })?;
            sort.into_iter().for_each(|sort| journal.count(sort));
            if let Some(truth) =
                truth.filter(|_| self.earlier.is_empty() && self.before_reads.is_empty())
            {
                judge(self.writer, &effect, &self.with_writes_in_transit(truth.clone()), now)?;
                journal.count("judged: against the truth");
            }
            self.earlier
                .iter_mut()
                .chain(&mut self.before_reads)
                .for_each(|(_, state)| state.apply(&effect));
        }
        self.open.retain(|open| open.request != *request);
        self.open.push(PendingWrite {
            request: request.clone(),
            effect,
            is_unanswered: true,
            adrift_until: None,
            seen,
            is_spent: false,
            owner,
            is_given_up: false,
            is_abandoned: false,
            predates_restore: self.is_misled,
            not_before: now,
        });
        Ok(())
    }

    /// Whether a try of this write has timed out.
    pub(crate) fn has_timed_out(&self, request: &Request) -> bool {
        self.open.iter().any(|open| open.request == *request && open.adrift_until.is_some())
    }

    /// Notes what a write has done, and says whether it was still open.
    pub(crate) fn landed(
        &mut self,
        request: &Request,
        version: ResourceVersion,
        object: Option<&Rc<Object>>,
    ) -> bool {
        let Some(open) = self.open.iter_mut().find(|open| open.request == *request) else {
            return false;
        };
        open.is_spent = true;
        self.landed.push((request.clone(), version, object.cloned()));
        true
    }

    pub(crate) fn answered(&mut self, request: &Request, failure: Option<&StatusError>, now: Time) {
        if request.action == Action::Get && failure.is_some_and(StatusError::is_not_found) {
            self.landed.retain(|(it, ..)| (it.kind, &it.key) != (request.kind, &request.key));
        }
        let indefinite = failure.filter(|error| error.code.is_none_or(|code| code >= 429));
        self.open.retain(|open| open.request != *request || indefinite.is_some());
        for open in self.open.iter_mut().filter(|open| open.request == *request) {
            if indefinite.is_some_and(|error| error.code.is_none_or(|code| code > 500)) {
                open.adrift_until = Some(now + REQUEST_TIMEOUT);
            }
            open.is_unanswered = false;
            open.not_before = now + indefinite.and_then(|it| it.retry_after).unwrap_or_default();
        }
    }

    /// A write that waits for its turn was decided on what is known now, or was known before.
    pub(crate) fn note_backlog(&mut self, has_backlog: bool, told: &VersionedState, now: Time) {
        if has_backlog {
            let known = self.known(told);
            self.earlier.push((now, known));
        } else {
            self.earlier.clear();
        }
    }

    fn known(&mut self, told: &VersionedState) -> ClusterState {
        self.landed.retain(|(it, version, _)| told.is_newer(it.kind, &it.key.name, *version));
        let mut state = told.state.clone();
        let is_abandoned = |request: &Request| {
            self.open.iter().any(|open| open.request == *request && open.is_abandoned)
        };
        for (request, _, object) in
            self.landed.iter().filter(|(request, ..)| !is_abandoned(request))
        {
            state.put(
                request.kind,
                &request.key.name,
                object.as_ref().filter(|it| !told.is_buried(it)),
            );
        }
        self.with_writes_in_transit(state)
    }

    fn with_writes_in_transit(&self, mut state: ClusterState) -> ClusterState {
        for PendingWrite { request, effect, .. } in self.open.iter().filter(|it| it.is_in_transit())
        {
            let version = state.version_of(request);
            // The server will refuse the deletion of a version that is past.
            let is_void = matches!(&request.action, Action::Delete(how) if how.preconditions.resource_version.is_some_and(|it| Some(it) < version));
            if !is_void {
                state.apply(effect);
            }
        }
        state
    }
}
