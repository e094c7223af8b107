//! A pod or a template as the standards see it, and the words for what is wrong with it.

use std::collections::BTreeSet;
use std::fmt;

use serde_json::Value;

use crate::Fields;

#[derive(Clone, Copy)]
pub(super) struct Pod<'a> {
    pub(super) annotations: &'a Value,
    pub(super) spec: &'a Value,
}

/// One rule that a pod breaks.
pub(super) struct Violation {
    pub(super) reason: &'static str,
    pub(super) detail: String,
}

/// The parts of a pod that break a rule. It displays as `pod and containers "a", "b"`.
#[derive(Default)]
pub(super) struct Culprits<'a> {
    is_pod: bool,
    pub(super) containers: Vec<&'a str>,
    /// What they have that they must not.
    pub(super) values: BTreeSet<String>,
}

impl<'a> Pod<'a> {
    pub(super) fn new(pod: &'a Value) -> Self {
        Self { annotations: &pod["metadata"]["annotations"], spec: &pod["spec"] }
    }

    pub(super) fn containers(self) -> impl Iterator<Item = &'a Value> {
        let lists = ["initContainers", "containers", "ephemeralContainers"];
        lists.into_iter().flat_map(move |list| self.spec[list].items())
    }

    /// The containers in which `find` finds something.
    pub(super) fn containers_with<I: IntoIterator<Item: ToString>>(
        self,
        find: impl Fn(&'a Value) -> I,
    ) -> Culprits<'a> {
        let mut culprits = Culprits::default();
        for container in self.containers() {
            if culprits.note(find(container)) {
                culprits.containers.push(container["name"].text());
            }
        }
        culprits
    }

    /// The containers whose security context is like that.
    pub(super) fn containers_where(self, is_bad: impl Fn(&Value) -> bool) -> Culprits<'a> {
        self.containers_with(|container| is_bad(&container["securityContext"]).then_some(""))
    }

    /// The pod and the containers in whose security context `find` finds something.
    pub(super) fn contexts_with<I: IntoIterator<Item: ToString>>(
        self,
        find: impl Fn(&'a Value) -> I,
    ) -> Culprits<'a> {
        let mut culprits = self.containers_with(|container| find(&container["securityContext"]));
        culprits.is_pod = culprits.note(find(&self.spec["securityContext"]));
        culprits
    }

    /// The pod and the containers whose security context is like that.
    pub(super) fn contexts_where(self, is_bad: impl Fn(&Value) -> bool) -> Culprits<'a> {
        self.contexts_with(|context| is_bad(context).then_some(""))
    }
}

impl Culprits<'_> {
    /// Returns whether there were any.
    fn note(&mut self, values: impl IntoIterator<Item: ToString>) -> bool {
        let mut values = values.into_iter().map(|value| value.to_string()).peekable();
        let is_any = values.peek().is_some();
        self.values.extend(values);
        is_any
    }

    pub(super) fn any(self) -> Option<Self> {
        (!self.values.is_empty()).then_some(self)
    }

    /// The violation, if there is a culprit. `must` is the rest of a sentence about them.
    pub(super) fn must(self, must: &str, reason: &'static str) -> Option<Violation> {
        Some(Violation { reason, detail: format!("{} must {must}", self.any()?) })
    }

    /// `container "a" uses hostPort`, or `containers "a", "b" use hostPorts`.
    pub(super) fn use_of(&self, noun: &str) -> String {
        let verb = if self.containers.len() == 1 { "uses" } else { "use" };
        format!("{self} {verb} {}", plural(noun, self.values.len()))
    }
}

impl fmt::Display for Culprits<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.is_pod, self.containers.is_empty()) {
            (_, true) => f.write_str("pod"),
            (true, false) => write!(f, "pod and {}", named("container", &self.containers)),
            (false, false) => f.write_str(&named("container", &self.containers)),
        }
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.reason, self.detail)
    }
}

pub(super) fn plural(noun: &str, count: usize) -> String {
    format!("{noun}{}", if count == 1 { "" } else { "s" })
}

/// `volumes "a", "b"`.
pub(super) fn named(noun: &str, names: &[&str]) -> String {
    format!("{} {}", plural(noun, names.len()), quoted(names))
}

pub(super) fn quoted(items: impl IntoIterator<Item: fmt::Display>) -> String {
    joined(items.into_iter().map(|item| format!("\"{item}\"")))
}

pub(super) fn joined(items: impl IntoIterator<Item: ToString>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
