//! Applies a round's schedule to the requests that pass a proxy, and keeps a log of them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use http::{Method, Request, StatusCode, Uri};

use super::schedule::{Fault, REFUSED_IMAGE, RequestFaults, WatchFaults};

/// Lines of a trace, each with its time.
pub(super) type Log = Vec<(Instant, String)>;

/// What a request is about.
#[derive(Debug, PartialEq)]
pub(super) struct RequestTarget {
    /// Empty for a request that spans all namespaces.
    namespace: String,
    pub(super) resource: String,
    pub(super) is_watch: bool,
    /// Whether it asks for all objects of the kind as they are now.
    is_list: bool,
}

impl RequestTarget {
    pub(super) fn of(uri: &Uri) -> Self {
        let segments: Vec<_> = uri.path().split('/').skip(1).collect();
        let (namespace, rest) = match segments.as_slice() {
            ["api", _, rest @ ..] | ["apis", _, _, rest @ ..] => match rest {
                ["namespaces", namespace, rest @ ..] => (*namespace, rest),
                _ => ("", rest),
            },
            _ => ("", &[][..]),
        };
        let has = |parameter| uri.query().unwrap_or("").split('&').any(|part| part == parameter);
        let is_watch = has("watch=true") || has("watch=1");
        Self {
            namespace: namespace.to_owned(),
            resource: rest.first().copied().unwrap_or("").to_owned(),
            is_watch,
            is_list: namespace.is_empty() && (!is_watch || has("sendInitialEvents=true")),
        }
    }
}

struct Round {
    start: Instant,
    watches: WatchFaults,
    /// By namespace; the empty one is for requests that span them all.
    requests: HashMap<String, RequestFaults>,
    /// The kinds that have been listed since their watch expired.
    listed_again: HashSet<String>,
    logs: HashMap<String, Log>,
}

impl Round {
    fn has_expired(&self, resource: &str) -> bool {
        let expires = self.watches.0.get(resource).and_then(|faults| faults.expires);
        expires.is_some_and(|time| time <= self.start.elapsed())
            && !self.listed_again.contains(resource)
    }

    fn log(&mut self, target: &RequestTarget, line: String) {
        if self.requests.contains_key(&target.namespace) && target.resource != "events" {
            self.logs.entry(target.namespace.clone()).or_default().push((Instant::now(), line));
        }
    }
}

#[derive(Default)]
pub(super) struct Injector {
    round: Mutex<Option<Round>>,
    counts: Mutex<BTreeMap<String, usize>>,
}

impl Injector {
    /// Starts a round. `requests` is by namespace, where the empty one is for lists.
    pub(super) fn begin(
        &self,
        start: Instant,
        watches: WatchFaults,
        requests: HashMap<String, RequestFaults>,
    ) {
        let (listed_again, logs) = Default::default();
        *lock(&self.round) = Some(Round { start, watches, requests, listed_again, logs });
    }

    /// The requests of this round in `namespace`, and its lists and watches.
    pub(super) fn log(&self, namespace: &str) -> Log {
        self.ask(|round| {
            let logs = [namespace, ""].into_iter().filter_map(|name| round.logs.get(name));
            Some(logs.flatten().cloned().collect())
        })
    }

    /// How often each fault has been injected.
    pub(super) fn counts(&self) -> BTreeMap<String, usize> {
        lock(&self.counts).clone()
    }

    pub(super) fn fault_for(
        &self,
        target: &RequestTarget,
        request: &Request<Vec<u8>>,
    ) -> Option<Fault> {
        let (method, body) = (request.method(), String::from_utf8_lossy(request.body()));
        let is_refused =
            method == Method::POST && target.resource == "pods" && body.contains(REFUSED_IMAGE);
        let fault = self.ask(|round| {
            let faults = round.requests.get_mut(&target.namespace)?;
            let fault = match faults.next(round.start.elapsed(), method, &target.resource) {
                None => is_refused.then_some(Fault::WebhookDown),
                fault => fault,
            };
            let shown = if body.starts_with('{') { &body } else { "" };
            let verdict = fault.map_or(String::new(), |fault| format!("{fault:.1?}: "));
            round.log(target, format!("> {verdict}{method} {} {shown:.400}", request.uri()));
            Some(fault)
        })?;
        let name = format!("{fault:?}");
        self.count(name.split(['(', ' ']).next().unwrap_or(&name));
        Some(fault)
    }

    pub(super) fn note_served(&self, target: &RequestTarget, request: &str, status: StatusCode) {
        if let Some(round) = &mut *lock(&self.round) {
            if target.is_list && round.has_expired(&target.resource) {
                round.listed_again.insert(target.resource.clone());
            }
            round.log(target, format!("< {} {request}", status.as_u16()));
        }
    }

    /// Whether this is a watch from a version that the server is to have forgotten.
    pub(super) fn has_expired(&self, target: &RequestTarget) -> bool {
        let resumes = target.is_watch && !target.is_list;
        let has_expired = resumes && self.ask(|round| Some(round.has_expired(&target.resource)));
        if has_expired {
            self.count("WatchExpired");
        }
        has_expired
    }

    /// How late an event of this kind is that happens now.
    pub(super) fn lag(&self, resource: &str) -> Duration {
        let lag =
            self.ask(|round| Some(round.watches.0.get(resource)?.lag_at(round.start.elapsed())));
        if !lag.is_zero() {
            self.count("LateEvent");
        }
        lag
    }

    /// Whether a watch that was opened then is to be cut off now.
    pub(super) fn has_cut(&self, resource: &str, opened: Instant) -> bool {
        let has_cut = self.ask(|round| {
            let open = opened.saturating_duration_since(round.start)..round.start.elapsed();
            Some(round.watches.0.get(resource)?.cuts(&open))
        });
        if has_cut {
            self.count("WatchBroken");
        }
        has_cut
    }

    /// The answer is the default where no round is under way or it has none.
    fn ask<T: Default>(&self, question: impl FnOnce(&mut Round) -> Option<T>) -> T {
        lock(&self.round).as_mut().and_then(question).unwrap_or_default()
    }

    fn count(&self, fault: &str) {
        *lock(&self.counts).entry(fault.to_owned()).or_default() += 1;
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
