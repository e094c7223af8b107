//! Nodes that join a case, or leave it.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use rollcall_fixtures::with;
use serde_json::{Value, json};

use super::settle::is_joining;
use super::stage::Stage;
use crate::api::{Fields, Kind};
use crate::control_plane::output_of;
use crate::e2e::namespace::name;
use crate::forecasts::generated::case::{Disruption, HOSTNAME};
use crate::wait::{TIMEOUT, eventually};

impl Stage<'_> {
    pub(super) async fn join(&self, nodes: &[Value]) -> Result<()> {
        for node in nodes {
            self.testbed.api.create(&Kind::Node.everywhere(), node).await?;
        }
        eventually("the nodes to join", TIMEOUT, async || {
            let state = self.state();
            let has_joined =
                |node| state.get(Kind::Node, name(node)).is_some_and(|node| !is_joining(node));
            ensure!(nodes.iter().all(has_joined), "one is missing or tainted");
            Ok(())
        })
        .await
    }

    /// Adds a node like the one that the case began with under this name, and returns its name.
    pub(crate) async fn join_copy_of(&mut self, model: &str) -> Result<String> {
        let found = self.case.nodes.iter().find(|node| name(node) == model);
        let model =
            found.with_context(|| format!("{model} is in a pool that the pods do not select"))?;
        self.copies += 1;
        let copy = format!("{}-new-{}", self.case.name, self.copies);
        let patch = json!({"metadata": {"name": copy, "labels": {HOSTNAME: copy}}});
        self.join(&[with(model.clone(), patch)]).await?;
        Ok(copy)
    }

    /// Plays on until nothing more will happen, with up to `limit` new nodes in all.
    pub(crate) async fn play_out(&mut self, limit: u32) -> Result<()> {
        loop {
            self.settle_with_new_nodes(limit).await?;
            if !self.drain.time_out() {
                return Ok(());
            }
        }
    }

    /// Settles, and acts as a node autoscaler until `limit` nodes have joined.
    ///
    /// It tries a node of each shape, and keeps one only if the scheduler puts a pod on it.
    async fn settle_with_new_nodes(&mut self, limit: u32) -> Result<()> {
        let shape = |node: &Value| {
            let labels =
                with(node["metadata"]["labels"].clone(), json!({HOSTNAME: null, "image": null}));
            json!([labels, node["spec"], node["status"]["allocatable"]]).to_string()
        };
        // A zone that is out gives no new node either.
        let nodes =
            self.case.nodes.iter().filter(|node| !self.lost.iter().any(|lost| lost == name(node)));
        let models: BTreeMap<_, _> = nodes.map(|node| (shape(node), name(node))).collect();
        self.settle().await?;
        'grow: while self.new_nodes < limit && self.state().has_pending_pod() {
            for model in models.values() {
                let node = self.join_copy_of(model).await?;
                self.settle().await?;
                if self.state().used_nodes.contains(&node) {
                    self.new_nodes += 1;
                    continue 'grow;
                }
                self.delete_node(&node).await?;
                let pods = format!(
                    "{}?fieldSelector=spec.nodeName={node}",
                    Kind::Pod.collection(&self.case.name)
                );
                self.testbed.api.delete(&pods, &json!({"gracePeriodSeconds": 0})).await?;
            }
            return self.settle().await;
        }
        Ok(())
    }

    /// Begins a drain, or deletes nodes and leaves their pods to the pod collector.
    pub(crate) async fn disrupt(&mut self, disruption: &Disruption) -> Result<()> {
        let (Disruption::Drain { selector, .. } | Disruption::Lose { selector }) = disruption;
        let list = self
            .testbed
            .api
            .get(&format!("{}?labelSelector={selector}", Kind::Node.everywhere()))
            .await?;
        // A node that has joined since the forecast is not one of those that it was asked about.
        let is_original =
            |node: &&str| self.case.nodes.iter().any(|original| name(original) == *node);
        let nodes: Vec<_> =
            list.items("/items").iter().map(name).filter(is_original).map(String::from).collect();
        if let Disruption::Drain { parallel, .. } = disruption {
            let mut kubectl = self.testbed.cluster.plane.kubectl();
            kubectl.arg("cordon").args(&nodes);
            output_of(kubectl).await?;
            self.drain.start(nodes, *parallel);
        } else {
            for node in &nodes {
                self.delete_node(node).await?;
            }
            self.lost = nodes;
        }
        Ok(())
    }

    async fn delete_node(&self, node: &str) -> Result<()> {
        self.testbed.api.delete(&Kind::Node.object("", node), &json!({})).await?;
        eventually("the node to go", TIMEOUT, async || {
            ensure!(self.state().get(Kind::Node, node).is_none(), "{node} is still there");
            Ok(())
        })
        .await
    }
}
