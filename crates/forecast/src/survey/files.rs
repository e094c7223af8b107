//! A snapshot from files: a dump of a cluster, plain manifests, or both.

use rollcall_objects::codec::Encoded;
use rollcall_objects::{Kind, Text, Time, field_of};
use rollcall_world::{Document, Manifest};
use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Snapshot, Workload};
use crate::play::bring_up;
use crate::{Change, Error, Options};

impl Snapshot {
    /// Objects with a UID are taken as they are. The others are applied to those, and brought up.
    pub fn from_files(
        files: Vec<Manifest>,
        namespace: &Text,
        options: &Options,
        now: Time,
    ) -> Result<Self, Error> {
        let (mut snapshot, mut others) = (Self::new(now), Vec::new());
        for file in files {
            match dumped_items(&file.bytes) {
                Some(items) => {
                    items.into_iter().try_for_each(|item| snapshot.add_dumped(item.get()))?
                }
                None => others.push(file),
            }
        }
        let (dumped, plain): (Vec<_>, _) =
            Document::read(&others)?.into_iter().partition(Document::is_from_dump);
        dumped.into_iter().try_for_each(|it| snapshot.add_dumped(&it.object.to_string()))?;
        snapshot.note_what_the_dump_lacks();
        snapshot.now = snapshot.latest_time().unwrap_or(now);

        let wanted = Change::of(plain, namespace, false)?.resolve(&snapshot)?;
        let (mut running, fixed): (Vec<_>, Vec<_>) = wanted
            .into_iter()
            .partition(|it| it.name.kind == Kind::POD || Workload::is_kind(it.name.kind));
        for object in fixed {
            snapshot.add(object.name.kind, &object.value.to_string())?;
        }
        running.sort_by_key(|it| it.name.kind != Kind::POD);
        bring_up(&mut snapshot, &running, options)?;
        Ok(snapshot)
    }

    fn add_dumped(&mut self, json: &str) -> Result<(), Error> {
        let [api_version, name]: [String; 2] =
            [field_of(json, "apiVersion")?, field_of(json, "kind")?];
        let kind =
            Self::KINDS.into_iter().find(|it| it.name() == name && it.api_version() == api_version);
        kind.map_or(Ok(()), |kind| self.add(kind, json))
    }

    /// A dump is judged as of its own time, so that it gives the same forecast on any day.
    fn latest_time(&self) -> Option<Time> {
        let pods = self.pods.values().map(|it| it.last_change());
        let workloads = self.workloads.values().map(|it| it.last_change());
        pods.chain(workloads).chain(self.nodes.values().filter_map(|it| it.heard)).max()
    }

    fn note_what_the_dump_lacks(&mut self) {
        if self.others.keys().all(|name| name.kind != Kind::PRIORITY_CLASS) {
            self.miss(Kind::PRIORITY_CLASS);
        }
        let has = |kind| self.workloads.keys().any(|name| name.kind == kind);
        let lacks_sets = has(Kind::DEPLOYMENT) && !has(Kind::REPLICA_SET);
        let lacks_pods = self.pods.is_empty() && self.workloads.values().any(|it| it.wanted > 0);
        for (kind, is_lacking) in [(Kind::POD, lacks_pods), (Kind::REPLICA_SET, lacks_sets)] {
            if is_lacking {
                self.miss(kind);
                self.warn(format!(
                    "the dump holds no {}, so its workloads are taken to be whole and healthy",
                    kind.plural()
                ));
            }
        }
    }
}

/// The items of what `kubectl get -o json` prints, undecoded: a large cluster's would not fit otherwise.
fn dumped_items(bytes: &[u8]) -> Option<Vec<&RawValue>> {
    #[derive(Deserialize)]
    struct List<'a> {
        kind: &'a str,
        #[serde(borrow)]
        items: Vec<&'a RawValue>,
    }
    let List { kind, items } = serde_json::from_slice(bytes).ok()?;
    let is_dumped =
        |item: &&RawValue| Encoded::Json(item.get()).identity().is_ok_and(|it| !it.uid.is_empty());
    (kind == "List" && items.iter().all(is_dumped)).then_some(items)
}
