//! Which workloads were asked about.

use std::collections::BTreeSet;

use anyhow::{Result, bail, ensure};
use rollcall_forecast::{ObjectRef, Snapshot};
use rollcall_objects::codec::Encoded;
use rollcall_objects::manifest::{Document, Manifest};
use rollcall_objects::{Annotations, Key, Kind, LabelSelector, Text, WireMeta};
use rollcall_workloads::WorkloadController;

/// A workload must meet every part that is given.
pub(super) struct Question {
    /// An empty name stands for all.
    pub(super) namespaces: BTreeSet<Text>,
    pub(super) kind: Option<Kind>,
    pub(super) name: Option<Text>,
    pub(super) selector: Option<LabelSelector>,
    /// The workloads of some manifests.
    pub(super) listed: Option<BTreeSet<ObjectRef>>,
    /// Whether to show the budgets that block drains as well.
    pub(super) has_budgets: bool,
}

impl Question {
    /// Whether it is about particular workloads, which are shown even if they are complete.
    pub(super) fn is_particular(&self) -> bool {
        self.name.is_some() || self.listed.is_some()
    }

    /// Whether the objects of a kind are among those asked about. A budget is no workload.
    pub(super) fn covers(&self, kind: Kind) -> bool {
        match (&self.listed, self.kind) {
            (Some(listed), _) => listed.iter().any(|name| name.kind == kind),
            (None, Some(asked)) => asked == kind,
            (None, None) => kind != Kind::POD_DISRUPTION_BUDGET,
        }
    }

    /// A pipeline must not take a slip in a name or a label for success, so that is an error.
    pub(super) fn workloads(&self, snapshot: &Snapshot) -> Result<Vec<ObjectRef>> {
        let all: BTreeSet<_> = snapshot.names(self.is_particular()).collect();
        if let Some(ObjectRef { kind, key }) =
            self.listed.iter().flatten().find(|it| !all.contains(it))
        {
            bail!("there is no {kind} {:?} in the namespace {:?}", key.name, key.namespace);
        }
        let is_asked = |name: &&ObjectRef| match &self.listed {
            Some(listed) => listed.contains(name),
            None => {
                self.covers(name.kind) && self.name.as_ref().is_none_or(|it| *it == name.key.name)
            }
        };
        let names = self.selected(snapshot, all.into_iter().filter(is_asked))?;
        match (self.kind, &self.name, &self.selector, &*names) {
            (Some(kind), Some(name), _, []) => {
                bail!("there is no {kind} {name:?} {}", self.place())
            }
            (.., Some(selector), []) => {
                bail!("no workload {} has the labels {selector}", self.place())
            }
            _ => Ok(names),
        }
    }

    pub(super) fn budgets(&self, snapshot: &Snapshot) -> Result<Vec<ObjectRef>> {
        let is_budget =
            |name: &&ObjectRef| self.has_budgets && name.kind == Kind::POD_DISRUPTION_BUDGET;
        self.selected(snapshot, snapshot.names(false).filter(is_budget))
    }

    pub(super) fn place(&self) -> String {
        match self.namespaces.iter().map(|name| format!("{name:?}")).collect::<Vec<_>>() {
            _ if self.namespaces.contains("") => "across all namespaces".to_owned(),
            names => format!("in the namespace {}", names.join(" or ")),
        }
    }

    fn selected<'a>(
        &self,
        snapshot: &Snapshot,
        names: impl Iterator<Item = &'a ObjectRef>,
    ) -> Result<Vec<ObjectRef>> {
        let mut selected = Vec::new();
        for name in names {
            let is_near =
                self.namespaces.contains("") || self.namespaces.contains(&name.key.namespace);
            let matches = |selector| snapshot.has_matching(name, selector);
            if is_near && self.selector.as_ref().map_or(Ok(true), matches)? {
                selected.push(name.clone());
            }
        }
        Ok(selected)
    }
}

/// The workloads of some manifests, without Helm's hooks, which do not last.
pub(super) fn workloads_of(files: &[Manifest], namespace: &Text) -> Result<BTreeSet<ObjectRef>> {
    let mut names = BTreeSet::new();
    for document in Document::read(files)? {
        let kind = Kind::built_in(&document.api_version, &document.kind);
        let is_workload = |kind: &Kind| {
            WorkloadController::of(*kind).is_some() && *kind != Kind::POD_DISRUPTION_BUDGET
        };
        let Some(kind) = kind.filter(is_workload) else { continue };
        let metadata: WireMeta<Option<Annotations>> = Encoded::json(&document.json)
            .metadata()
            .map_err(|cause| document.origin.error("metadata", cause))?;
        if metadata.annotations.is_none_or(|annotations| !annotations.contains_key("helm.sh/hook"))
        {
            let own = Some(&*document.namespace).filter(|own| !own.is_empty());
            names.insert(ObjectRef {
                kind,
                key: Key::new(own.unwrap_or(namespace), &*document.name),
            });
        }
    }
    ensure!(!names.is_empty(), "the manifests hold no workload");
    Ok(names)
}

/// `deploy/web`, `deployment.apps web`, or a kind alone.
pub(crate) fn subject(words: &[String]) -> Result<(Option<Kind>, Option<Text>)> {
    let (kind, name) = match words {
        [] => return Ok((None, None)),
        [both] => both.split_once('/').map_or((&**both, None), |(kind, name)| (kind, Some(name))),
        [kind, name, ..] => (&**kind, Some(&**name)),
    };
    ensure!(!kind.contains('/') && name != Some(""), "name one workload, such as deploy/web");
    let word = kind.split('.').next().unwrap_or_default().to_lowercase();
    let is_called = |kind: &Kind| {
        kind.resource().is_some_and(|it| {
            [it.name, it.singular_name].iter().chain(&it.short_names).any(|it| *it == word)
        })
    };
    let Some(kind) =
        WorkloadController::ALL.map(WorkloadController::kind).into_iter().find(is_called)
    else {
        bail!(
            "{kind:?} is not a kind that it can explain; give deploy, sts, ds, rs, rc, job, cronjob or pdb, as in deploy/web"
        );
    };
    Ok((Some(kind), name.map(Text::from)))
}
