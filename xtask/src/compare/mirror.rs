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
use futures_util::future::try_join_all;
use serde_json::Value;

use crate::api::{Api, Fields, Kind};

/// One story's objects as the server sent them, by kind and name.
pub(super) type Objects = BTreeMap<(Kind, String), Rc<Value>>;

struct Namespace {
    objects: Objects,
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
    /// Starts from now: what exists already belongs to no story.
    pub(super) async fn new(api: Api, runs_stock: bool) -> Result<Self> {
        let mut versions = BTreeMap::new();
        for kind in Kind::WORKLOAD_RELATED {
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
        try_join_all(Kind::WORKLOAD_RELATED.map(|kind| self.follow_kind(kind))).await?;
        Ok(())
    }

    /// Starts keeping the objects of `namespace`, and the nodes labelled with it.
    pub(super) fn open(&self, namespace: &str) {
        let empty = Namespace { objects: Objects::new(), changed: Instant::now() };
        let mut namespaces = self.namespaces.borrow_mut();
        namespaces.insert(namespace.to_owned(), empty);
    }

    pub(super) fn close(&self, namespace: &str) {
        self.namespaces.borrow_mut().remove(namespace);
    }

    pub(super) fn objects(&self, namespace: &str) -> Objects {
        let namespaces = self.namespaces.borrow();
        let found = namespaces.get(namespace);
        found.map(|it| it.objects.clone()).unwrap_or_default()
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
            let key = (kind, object.text("/metadata/name").to_owned());
            if event["type"] == "DELETED" {
                namespace.objects.remove(&key);
            } else {
                namespace.objects.insert(key, Rc::new(object));
            }
        }
        Ok(())
    }
}
