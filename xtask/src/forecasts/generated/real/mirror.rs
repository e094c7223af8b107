//! One watch of each kind, sorted into the state of each case.

use std::cell::{RefCell, RefMut};
use std::collections::BTreeMap;
use std::pin::pin;

use anyhow::{Result, bail, ensure};
use futures_util::TryStreamExt;
use futures_util::future::try_join_all;

use super::state::State;
use crate::api::{Api, Fields, Kind};
use crate::forecasts::generated::case::CASE_LABEL;

const KINDS: [Kind; 10] = [
    Kind::Node,
    Kind::Pod,
    Kind::Deployment,
    Kind::ReplicaSet,
    Kind::DaemonSet,
    Kind::StatefulSet,
    Kind::PersistentVolumeClaim,
    Kind::PodDisruptionBudget,
    Kind::ResourceQuota,
    Kind::HorizontalPodAutoscaler,
];

#[derive(Default)]
pub(super) struct Mirror(RefCell<BTreeMap<String, State>>);

impl Mirror {
    /// Ends only with an error.
    pub(super) async fn follow(&self, api: &Api) -> Result<()> {
        try_join_all(KINDS.map(|kind| self.follow_kind(api, kind))).await.map(drop)
    }

    /// It must not be held across an `await`.
    pub(super) fn of(&self, case: &str) -> RefMut<'_, State> {
        RefMut::map(self.0.borrow_mut(), |cases| cases.entry(case.to_owned()).or_default())
    }

    async fn follow_kind(&self, api: &Api, kind: Kind) -> Result<()> {
        let mut events = pin!(api.list_and_watch(kind).await?);
        while let Some(mut event) = events.try_next().await? {
            ensure!(event["type"] != "ERROR", "the watch of {} failed: {event}", kind.plural());
            let object = event["object"].take();
            let case = match kind {
                Kind::Node => object["metadata"]["labels"][CASE_LABEL].text(""),
                _ => object.text("/metadata/namespace"),
            };
            if event["type"] != "BOOKMARK" {
                self.of(case).note(kind, object, event["type"] == "DELETED");
            }
        }
        bail!("the watch of {} ended", kind.plural())
    }
}
