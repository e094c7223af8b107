//! One case on the real cluster, from its namespace's creation to its removal.

use std::cell::RefMut;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::drain::Drain;
use super::state::State;
use super::{Testbed, policies, storage_driver};
use crate::api::{Fields, Kind};
use crate::control_plane::output_of;
use crate::e2e::namespace::{is_terminating, name};
use crate::forecasts::generated::case::{CASE_LABEL, Case, RELEASE_SELECTOR};
use crate::forecasts::generated::evidence::{CLUSTER_SCOPED, Evidence};
use crate::wait::{TIMEOUT, eventually};

pub(crate) struct Stage<'a> {
    pub(super) testbed: &'a Testbed,
    pub(super) case: &'a Case,
    pub(super) drain: Drain<'a>,
    pub(super) lost: Vec<String>,
    /// How many nodes were ever copied, and how many of them an autoscaler needed.
    pub(super) copies: u32,
    pub(super) new_nodes: u32,
    /// The available pods of each workload, before the change.
    available_before: BTreeMap<String, usize>,
}

/// What became of a workload, or of a bare pod that blocks a drain.
#[derive(Debug)]
pub(crate) struct WorkloadOutcome {
    pub(crate) kind: Kind,
    pub(crate) stalls: bool,
    pub(crate) blocks_drain: bool,
    /// None for a new one.
    pub(crate) fewest_available: Option<usize>,
}

impl<'a> Stage<'a> {
    pub(crate) fn new(testbed: &'a Testbed, case: &'a Case, evidence: &Evidence<'_>) -> Self {
        let drain = Drain::new(testbed, &case.name, evidence.path("drain.log"));
        Self {
            testbed,
            case,
            drain,
            lost: Vec::new(),
            copies: 0,
            new_nodes: 0,
            available_before: BTreeMap::new(),
        }
    }

    pub(super) fn state(&self) -> RefMut<'a, State> {
        self.testbed.mirror.of(&self.case.name)
    }

    /// Makes the cluster that the forecast starts from.
    pub(crate) async fn set_up(&mut self, evidence: &Evidence<'_>) -> Result<()> {
        let (api, case) = (&self.testbed.api, self.case);
        let namespace = json!({"metadata": {"name": case.name, "labels": {CASE_LABEL: case.name}}});
        api.create(&Kind::Namespace.everywhere(), &namespace).await?;
        self.join(&case.nodes).await?;
        let account = format!("/api/v1/namespaces/{}/serviceaccounts/default", case.name);
        eventually("the service account", TIMEOUT, async || api.get_text(&account).await).await?;
        for (index, manifests) in case.history.iter().enumerate() {
            let file = evidence.write_manifests(&format!("history-{index}.yaml"), manifests)?;
            self.apply(&file, false).await?;
            if manifests.iter().any(|manifest| manifest["kind"] == "ValidatingAdmissionPolicy") {
                policies::await_enforcement(api, &case.name).await?;
            }
            self.settle().await?;
        }
        let mut state = self.state();
        state.start_measuring();
        self.available_before = state.fewest_available.clone();
        Ok(())
    }

    pub(crate) async fn apply(&self, file: &Path, prunes: bool) -> Result<()> {
        let mut kubectl = self.testbed.cluster.plane.kubectl();
        kubectl.args(["apply", "--filename"]).arg(file);
        if prunes {
            kubectl.args(["--prune", "--selector", RELEASE_SELECTOR]);
            let kinds = ["Deployment", "DaemonSet", "StatefulSet"];
            kubectl.args(kinds.map(|kind| format!("--prune-allowlist=apps/v1/{kind}")));
        }
        output_of(kubectl).await.map(drop)
    }

    /// By name, once the case has settled.
    ///
    /// A workload of the manifests must be complete. Any other must be no worse off than it was.
    pub(crate) async fn outcomes(&self) -> Result<BTreeMap<String, WorkloadOutcome>> {
        storage_driver::confirm_attachments(self.testbed, &self.case.name).await?;
        let (blockers, mut outcomes) = (self.drain.blockers(), BTreeMap::new());
        let state = self.state();
        for (kind, workload) in state.workloads() {
            let app = name(workload);
            let is_applied = (self.case.manifests.iter())
                .any(|manifest| name(manifest) == app && manifest["kind"] == kind.to_string());
            let mut before = self.available_before.get(app).copied().unwrap_or_default();
            if kind == Kind::DaemonSet {
                // It does not miss the pods of nodes that are gone.
                before = before.min(workload.number("/status/desiredNumberScheduled") as usize);
            }
            let is_short =
                !state.is_complete(kind, workload) && (is_applied || state.available(app) < before);
            let blocks_drain = blockers.contains(app);
            let fewest_available = state.fewest_available.get(app).copied();
            let outcome = WorkloadOutcome {
                kind,
                stalls: is_short || blocks_drain,
                blocks_drain,
                fewest_available,
            };
            outcomes.insert(app.to_owned(), outcome);
        }
        for pod in blockers {
            let bare = WorkloadOutcome {
                kind: Kind::Pod,
                stalls: true,
                blocks_drain: true,
                fewest_available: None,
            };
            outcomes.entry(pod).or_insert(bare);
        }
        Ok(outcomes)
    }

    pub(crate) fn has_failed_pull(&self) -> bool {
        let has_failed = |container: &Value| {
            matches!(container.text("/state/waiting/reason"), "ErrImagePull" | "ImagePullBackOff")
        };
        self.state()
            .all(Kind::Pod)
            .flat_map(|pod| pod.items("/status/containerStatuses"))
            .any(has_failed)
    }

    /// The UIDs of the claims that nothing has deleted.
    pub(crate) fn claims(&self) -> BTreeSet<String> {
        let state = self.state();
        let claims = state.all(Kind::PersistentVolumeClaim).filter(|claim| !is_terminating(claim));
        claims.map(|claim| claim.text("/metadata/uid").to_owned()).collect()
    }

    /// Stops the drain. The next wait for the case to settle runs it again.
    pub(crate) fn interrupt_drain(&mut self) {
        self.drain.rewind();
    }

    pub(crate) async fn remove(mut self) -> Result<()> {
        self.interrupt_drain();
        let (api, case) = (&self.testbed.api, &self.case.name);
        api.delete(&Kind::Namespace.object("", case), &json!({})).await?;
        // The namespace controller would wait 5 s, and then for the pods' grace period.
        for kind in
            [Kind::Deployment, Kind::DaemonSet, Kind::StatefulSet, Kind::ReplicaSet, Kind::Pod]
        {
            api.delete(&kind.collection(case), &json!({"gracePeriodSeconds": 0})).await?;
        }
        for path in CLUSTER_SCOPED {
            let selected = format!("{path}?labelSelector={CASE_LABEL}={case}");
            api.delete(&selected, &json!({})).await.context("cannot remove the case")?;
        }
        eventually("the nodes to go", TIMEOUT, async || {
            ensure!(self.state().all(Kind::Node).next().is_none(), "one is still there");
            Ok(())
        })
        .await
    }
}
