//! A copy of one control plane's objects, kept by watches and sorted by story.
//!
//! Stories look at their objects many times a second; lists would cost the API server more than
//! the controllers do.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::pin::pin;
use std::rc::Rc;
use std::time::Instant;

use anyhow::{Result, bail};
use futures_util::TryStreamExt;
use futures_util::stream::FuturesUnordered;
use serde_json::{Value, json};

use crate::api::{Api, Fields, Kind};

/// One story's objects as the server sent them, by kind and name.
pub(super) type Objects = BTreeMap<(Kind, String), Rc<Value>>;

/// One write to an object.
#[derive(Clone)]
pub(super) struct Change {
    pub(super) kind: Kind,
    pub(super) object: Rc<Value>,
    pub(super) is_removal: bool,
    pub(super) version: u64,
    pub(super) seen: Instant,
}

impl Change {
    pub(super) fn apply_to(&self, objects: &mut Objects) {
        let key = (self.kind, self.object.text("/metadata/name").to_owned());
        if self.is_removal {
            objects.remove(&key);
        } else {
            objects.insert(key, self.object.clone());
        }
    }
}

struct Namespace {
    objects: Objects,
    history: Vec<Change>,
    changed: Instant,
}

pub(super) struct Mirror {
    pub(super) api: Api,
    pub(super) runs_stock: bool,
    namespaces: RefCell<HashMap<String, Namespace>>,
    versions: RefCell<BTreeMap<Kind, u64>>,
    caught_up: RefCell<BTreeMap<Kind, Instant>>,
}

impl Mirror {
    /// Follows `kinds` from now: what exists already belongs to no story.
    pub(super) async fn new(api: Api, runs_stock: bool, kinds: &[Kind]) -> Result<Self> {
        let mut versions = BTreeMap::new();
        for &kind in kinds {
            let list = api.get(&kind.everywhere()).await?;
            versions.insert(kind, list.text("/metadata/resourceVersion").parse()?);
        }
        Ok(Self {
            api,
            runs_stock,
            namespaces: RefCell::default(),
            versions: RefCell::new(versions),
            caught_up: RefCell::default(),
        })
    }

    /// Keeps the copy current. Ends only with an error.
    pub(super) async fn follow(&self) -> Result<()> {
        let kinds: Vec<_> = self.versions.borrow().keys().copied().collect();
        let watches = kinds.into_iter().map(|kind| self.follow_kind(kind));
        watches.collect::<FuturesUnordered<_>>().try_collect().await
    }

    /// Creates `namespace`, and starts keeping its objects and the nodes labelled with it.
    pub(super) async fn create_namespace(&self, namespace: &str) -> Result<()> {
        let empty =
            Namespace { objects: Objects::new(), history: Vec::new(), changed: Instant::now() };
        self.namespaces.borrow_mut().insert(namespace.to_owned(), empty);
        let object = json!({"metadata": {"name": namespace}});
        self.api.create(&Kind::Namespace.everywhere(), &object).await.map(drop)
    }

    /// Forgets a story about this kind, and removes what would cost later ones time, owners first.
    pub(super) async fn clear_namespace(&self, namespace: &str, workload: Kind) -> Result<()> {
        self.namespaces.borrow_mut().remove(namespace);
        let at_once = json!({"gracePeriodSeconds": 0, "propagationPolicy": "Background"});
        let nodes = format!("{}?labelSelector=story%3D{namespace}", Kind::Node.everywhere());
        let kinds = [workload, Kind::ReplicaSet, Kind::Job, Kind::Pod];
        for path in kinds.map(|kind| kind.collection(namespace)).iter().chain([&nodes]) {
            self.api.delete(path, &at_once).await?;
        }
        Ok(())
    }

    pub(super) fn objects(&self, namespace: &str) -> Objects {
        let namespaces = self.namespaces.borrow();
        let found = namespaces.get(namespace);
        found.map(|it| it.objects.clone()).unwrap_or_default()
    }

    /// Every write so far, in the order in which the server made them. All kinds share one etcd,
    /// so their resourceVersions count on one scale.
    pub(super) fn history(&self, namespace: &str) -> Vec<Change> {
        let namespaces = self.namespaces.borrow();
        let mut history = namespaces.get(namespace).map_or(Vec::new(), |it| it.history.clone());
        history.sort_by_key(|change| change.version);
        history
    }

    pub(super) fn last_change(&self, namespace: &str) -> Option<Instant> {
        Some(self.namespaces.borrow().get(namespace)?.changed)
    }

    /// The resourceVersion that the watch on `kind` has reached.
    pub(super) fn version(&self, kind: Kind) -> u64 {
        self.versions.borrow().get(&kind).copied().unwrap_or(0)
    }

    /// Up to when the controller of `kind` is known to have reacted, and this copy to show it.
    pub(super) fn caught_up_to(&self, kind: Kind) -> Option<Instant> {
        self.caught_up.borrow().get(&kind).copied()
    }

    pub(super) fn note_caught_up(&self, kind: Kind, time: Instant) {
        self.caught_up.borrow_mut().insert(kind, time);
    }

    async fn follow_kind(&self, kind: Kind) -> Result<()> {
        loop {
            let mut events = pin!(self.api.watch(kind, self.version(kind)).await?);
            while let Some(event) = events.try_next().await? {
                self.record(kind, event)?;
            }
        }
    }

    fn record(&self, kind: Kind, mut event: Value) -> Result<()> {
        let object = event["object"].take();
        if event["type"] == "ERROR" {
            bail!("the watch on {kind} failed: {}", object.text("/message"));
        }
        let version = object.text("/metadata/resourceVersion").parse()?;
        self.versions.borrow_mut().insert(kind, version);

        let story = match kind {
            Kind::Node => object.text("/metadata/labels/story"),
            _ => object.text("/metadata/namespace"),
        };
        if let Some(namespace) = self.namespaces.borrow_mut().get_mut(story) {
            namespace.changed = Instant::now();
            let is_removal = event["type"] == "DELETED";
            let seen = namespace.changed;
            let change = Change { kind, object: Rc::new(object), is_removal, version, seen };
            change.apply_to(&mut namespace.objects);
            namespace.history.push(change);
        }
        Ok(())
    }
}

pub(super) fn of_kind(objects: &Objects, kind: Kind) -> impl Iterator<Item = &Value> {
    let matching = objects.iter().filter(move |(key, _)| key.0 == kind);
    matching.map(|(_, object)| &**object)
}
