//! One controller's writes, each judged by what its engine had been told plus the writes before.

use std::rc::Rc;

use rollcall_objects::{Action, Failure, Kind, Request, Time, Version};

use super::{Effect, Knowledge, Object, Picture, Rule, Verdict, judge};
use crate::Journal;

pub(crate) struct Account {
    /// The kind that the controller runs.
    pub(crate) writer: Kind,
    /// Its writes that have no definite answer yet.
    open: Vec<Open>,
    /// What those writes did, as of which version, though it may not have heard.
    landed: Vec<(Request, Version, Option<Rc<Object>>)>,
    /// What it knew at each moment since writes began to wait for a place in its lane.
    earlier: Vec<(Time, Picture)>,
}

struct Open {
    request: Request,
    effect: Effect,
    is_in_transit: bool,
    /// Whether a try has timed out, and so stays in transit.
    is_adrift: bool,
    /// The UID of whoever controlled its object, or of the StatefulSet that a claim is named for.
    owner: Option<String>,
    /// Whether a read has followed it, so that sending it again is a new decision.
    is_given_up: bool,
    not_before: Time,
}

impl Account {
    pub(crate) fn new(writer: Kind) -> Self {
        Self { writer, open: Vec::new(), landed: Vec::new(), earlier: Vec::new() }
    }

    /// Judges a request as it leaves the engine: also in `truth`, if that is given.
    pub(crate) fn sent(
        &mut self,
        request: &Request,
        told: &Knowledge,
        truth: Option<&Picture>,
        now: Time,
        journal: &mut Journal,
    ) -> Verdict {
        if request.action == Action::Get {
            let is_read =
                |it: &&mut Open| (it.request.kind, &it.request.key) == (request.kind, &request.key);
            // While a write may still land it is sent again, so the read is another subject's.
            self.open.iter_mut().filter(is_read).for_each(|it| it.is_given_up |= !it.is_in_transit);
            return Ok(());
        }
        let name = &request.key.name;
        let controller = told.picture.named(request.kind, name).and_then(Object::controller);
        let set = name
            .strip_prefix("data-")
            .and_then(|it| told.picture.named(Kind::STATEFUL_SET, it.split('-').next()?));
        let owner = controller.map(|it| it.uid.clone()).or(set.map(|it| it.metadata.uid.clone()));
        // An object's next owner may want the same, and has not been asked to wait.
        let is_resend = |it: &&mut Open| {
            it.request == *request && !it.is_given_up && (now >= it.not_before || it.owner == owner)
        };
        if let Some(open) = self.open.iter_mut().find(is_resend) {
            open.is_in_transit = true;
            return Rule::RetryAfter
                .require(now >= open.not_before, format_args!("{name} is tried again early"));
        }
        let effect = Effect::of(request, &told.picture)?;
        if !matches!(effect, Effect::Other) {
            let known = self.known(told);
            let was_right = || {
                self.earlier
                    .iter()
                    .find_map(|(then, it)| judge(self.writer, &effect, it, *then).ok().flatten())
            };
            let sort = judge(self.writer, &effect, &known, now)
                .or_else(|violation| was_right().map(Some).ok_or(violation))?;
            sort.into_iter().for_each(|sort| journal.count(sort));
            if let Some(truth) = truth.filter(|_| self.earlier.is_empty()) {
                judge(self.writer, &effect, &self.with_writes_in_transit(truth.clone()), now)?;
                journal.count("judged: against the truth");
            }
            self.earlier.iter_mut().for_each(|(_, picture)| picture.apply(&effect));
        }
        self.open.retain(|open| open.request != *request);
        self.open.push(Open {
            request: request.clone(),
            effect,
            is_in_transit: true,
            is_adrift: false,
            owner,
            is_given_up: false,
            not_before: now,
        });
        Ok(())
    }

    /// Notes what a write has done, and says whether it was still open.
    pub(crate) fn landed(
        &mut self,
        request: &Request,
        version: Version,
        object: Option<&Rc<Object>>,
    ) -> bool {
        let is_open = self.open.iter().any(|open| open.request == *request);
        self.landed.extend(is_open.then(|| (request.clone(), version, object.cloned())));
        is_open
    }

    pub(crate) fn answered(&mut self, request: &Request, failure: Option<&Failure>, now: Time) {
        let indefinite = failure.filter(|it| it.code.is_none_or(|code| code >= 429));
        self.open.retain(|open| open.request != *request || indefinite.is_some());
        for open in self.open.iter_mut().filter(|open| open.request == *request) {
            open.is_adrift |= indefinite.is_some_and(|it| it.code.is_none_or(|code| code > 500));
            open.is_in_transit = open.is_adrift;
            open.not_before = now + indefinite.and_then(|it| it.retry_after).unwrap_or_default();
        }
    }

    /// A write that waits for its turn was decided on what is known now, or was known before.
    pub(crate) fn note_backlog(&mut self, has_backlog: bool, told: &Knowledge, now: Time) {
        if has_backlog {
            let known = self.known(told);
            self.earlier.push((now, known));
        } else {
            self.earlier.clear();
        }
    }

    fn known(&mut self, told: &Knowledge) -> Picture {
        self.landed.retain(|(it, version, _)| told.is_news(it.kind, &it.key.name, *version));
        let mut picture = told.picture.clone();
        for (request, _, object) in &self.landed {
            picture.put(
                request.kind,
                &request.key.name,
                object.as_ref().filter(|it| !told.is_buried(it)),
            );
        }
        self.with_writes_in_transit(picture)
    }

    fn with_writes_in_transit(&self, mut picture: Picture) -> Picture {
        for Open { request, effect, .. } in self.open.iter().filter(|it| it.is_in_transit) {
            let version = picture
                .named(request.kind, &request.key.name)
                .map(|it| it.metadata.resource_version);
            // The server will refuse the deletion of a version that is past.
            let is_void = matches!(&request.action, Action::Delete(how) if how.preconditions.resource_version.is_some_and(|it| Some(it) < version));
            if !is_void {
                picture.apply(effect);
            }
        }
        picture
    }
}
