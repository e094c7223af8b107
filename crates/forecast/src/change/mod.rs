//! New manifests, and what each object is once kubectl has applied them.

mod apply;
mod deployed;
mod dry_run;
mod kinds;
mod lookups;
mod prune;

use std::collections::{BTreeMap, BTreeSet};

use rollcall_objects::manifest::{Document, Manifest};
use rollcall_objects::{Kind, Text};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

pub(crate) use self::apply::Applied;
pub use self::dry_run::DryRun;
pub(crate) use self::dry_run::pod_of;
pub(crate) use self::kinds::{defined_kinds, stored_form};
pub(crate) use self::prune::pruned;
use crate::error::Error;
use crate::object::ObjectRef;
use crate::snapshot::AnyWorkload;

const HOOK: &str = "helm.sh/hook";
const HOOK_DELETE_POLICY: &str = "helm.sh/hook-delete-policy";

/// Manifests to apply. There may be none.
#[derive(Default)]
pub struct Change<'a> {
    entries: Vec<Entry<'a>>,
    /// Helm makes these by itself, for a moment or only in its tests.
    hooks: Vec<Entry<'a>>,
    /// The kinds that its CustomResourceDefinitions define.
    defined: Vec<Kind>,
    /// The namespace that `-n` names, if it does.
    binding_namespace: Option<Text>,
}

struct Entry<'a> {
    document: Document<'a>,
    /// Its own, or the default. An object of a kind without namespaces ignores it.
    namespace: Text,
    built_in: Option<Kind>,
    summary: Summary,
}

/// What tells whether a manifest of any kind bears on pods.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Summary {
    metadata: SummaryMetadata,
    spec: SummarySpec,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SummaryMetadata {
    annotations: Option<BTreeMap<String, Value>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct SummarySpec {
    template: Option<Template>,
    job_template: Option<IgnoredAny>,
    replicas: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Template {
    OfPods {
        #[serde(rename = "spec")]
        _spec: IgnoredAny,
    },
    Other(IgnoredAny),
}

impl Entry<'_> {
    fn is(&self, name: &ObjectRef) -> bool {
        self.built_in == Some(name.kind)
            && name.key.name == &*self.document.name
            && (!name.kind.is_namespaced() || name.key.namespace == self.namespace)
    }

    fn annotation(&self, name: &str) -> Option<&str> {
        self.summary.metadata.annotations.as_ref()?.get(name)?.as_str()
    }

    /// Whether it makes pods that no simulation plays.
    fn is_uncovered(&self) -> bool {
        let SummarySpec { template, job_template, replicas } = &self.summary.spec;
        let makes_pods = job_template.or(*replicas).is_some()
            || matches!(template, Some(Template::OfPods { .. }));
        makes_pods && !self.built_in.is_some_and(AnyWorkload::is_simulated)
    }
}

impl<'a> Change<'a> {
    /// Objects that name no namespace go into this one. If it `is_binding`, none may name another.
    pub fn read(files: &'a [Manifest], namespace: Text, is_binding: bool) -> Result<Self, Error> {
        Self::of(Document::read(files)?, &namespace, is_binding)
    }

    pub(crate) fn of(
        documents: Vec<Document<'a>>,
        default: &Text,
        is_binding: bool,
    ) -> Result<Self, Error> {
        let mut change = Self {
            defined: defined_kinds(&documents)?,
            binding_namespace: is_binding.then(|| default.clone()),
            ..Self::default()
        };
        for document in documents {
            let own = Some(&*document.namespace).filter(|own| !own.is_empty());
            let entry = Entry {
                namespace: own.map_or_else(|| default.clone(), Text::from),
                built_in: Kind::built_in(&document.api_version, &document.kind),
                // A custom kind may have any form, and the API names the faults of a built-in one.
                summary: serde_json::from_str(&document.json).unwrap_or_default(),
                document,
            };
            if entry.annotation(HOOK).is_some() {
                change.hooks.push(entry);
            } else if entry.document.name.is_empty() {
                let cause = "it is missing, and kubectl apply needs one";
                return Err(entry.document.origin.error("metadata.name", cause).into());
            } else {
                change.entries.push(entry);
            }
        }
        Ok(change)
    }

    /// Whether it has a workload of this kind.
    pub fn has_workload(&self, kind: Kind) -> bool {
        AnyWorkload::is_simulated(kind) && self.has_kind(kind)
    }

    fn has_kind(&self, kind: Kind) -> bool {
        self.entries.iter().any(|entry| entry.built_in == Some(kind))
    }

    /// The namespaces that it touches.
    pub fn namespaces(&self) -> BTreeSet<Text> {
        let entries = self.entries.iter();
        let namespaced = entries.filter(|entry| entry.built_in.is_none_or(Kind::is_namespaced));
        namespaced.map(|entry| entry.namespace.clone()).collect()
    }

    /// Its objects that make pods, and that no forecast covers.
    pub(crate) fn uncovered(&self) -> Vec<String> {
        let uncovered = self.entries.iter().filter(|entry| entry.is_uncovered());
        uncovered
            .map(|Entry { document, .. }| format!("{} {}", document.kind, document.name))
            .collect()
    }

    /// Whether its manifest of a workload has `replicas`.
    pub(crate) fn sets_replicas(&self, name: &ObjectRef) -> bool {
        self.entries.iter().any(|entry| entry.is(name) && entry.summary.spec.replicas.is_some())
    }

    pub(crate) fn has_hooks(&self) -> bool {
        !self.hooks.is_empty()
    }

    /// Whether Helm makes this object before the release, and leaves it there.
    pub(crate) fn has_hook(&self, name: &ObjectRef) -> bool {
        self.hooks.iter().any(|hook| {
            hook.is(name)
                && hook.annotation(HOOK).is_some_and(|moments| moments.contains("pre-"))
                && hook
                    .annotation(HOOK_DELETE_POLICY)
                    .is_none_or(|policy| !policy.contains("succeeded"))
        })
    }

    /// A custom resource, a Job or a hook that names an object, and so may well create it, as a
    /// Certificate does its Secret.
    pub(crate) fn likely_creator_of(&self, name: &ObjectRef) -> Option<String> {
        let active =
            self.entries.iter().filter(|entry| entry.built_in.is_none() || entry.is_uncovered());
        let is_in_name = |letter: char| letter.is_ascii_alphanumeric() || "-.".contains(letter);
        let hooks = self
            .hooks
            .iter()
            .filter(|hook| hook.built_in.is_none_or(|kind| matches!(kind, Kind::JOB | Kind::POD)));
        let mut naming = active.chain(hooks).filter(|Entry { document, .. }| {
            document.json.split(|letter| !is_in_name(letter)).any(|word| name.key.name == word)
        });
        let creator = naming.find(|entry| !entry.refers_to(name))?;
        Some(format!("{} {}", creator.document.kind, creator.document.name))
    }
}

impl Entry<'_> {
    /// Whether it is a Job that needs the object itself.
    fn refers_to(&self, name: &ObjectRef) -> bool {
        let job = self.built_in.filter(|kind| *kind == Kind::JOB);
        let job = job.and_then(|kind| AnyWorkload::read(kind, &self.document.json).ok());
        let needs = job.and_then(|job| crate::snapshot::Needs::of_workload(&job).ok());
        needs.is_some_and(|needs| needs.of_kind(name.kind).any(|own| own.key.name == name.key.name))
    }
}
