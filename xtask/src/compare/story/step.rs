//! One thing that happens in a story. Pods and nodes are named by their keys in the state, so a
//! step means the same on either side.

use std::fmt;

use jiff::Timestamp;
use serde_json::Value;

use super::manifests::{NodeShape, Template};
use crate::compare::state::Health;

#[derive(Clone, Debug)]
pub(crate) enum Step {
    /// Makes the story's nodes, then its workload with `patch` merged in.
    Create {
        nodes: Vec<NodeShape>,
        patch: Value,
    },
    /// Changes the workload in one write.
    Edit {
        template: Option<Template>,
        patch: Value,
    },
    /// Gives a CronJob a schedule under which a run is due at that time, and waits for it.
    AwaitRun {
        schedule: String,
        due: Timestamp,
    },
    /// As the scheduler and the kubelet: binds these pods and reports on them.
    Report {
        pods: Vec<String>,
        health: Health,
    },
    /// As the kubelet: lets these terminating pods go.
    Reap {
        pods: Vec<String>,
    },
    DeletePod {
        pod: String,
    },
    PatchPod {
        pod: String,
        metadata: Value,
    },
    /// Makes a copy of a pod, without an owner.
    CopyPod {
        pod: String,
    },
    AddNode {
        shape: NodeShape,
    },
    ReshapeNode {
        node: String,
        shape: NodeShape,
    },
    RemoveNode {
        node: String,
    },
}

impl Step {
    /// How many ready pods the step itself may take from their workload.
    pub(crate) fn pods_disrupted(&self) -> i64 {
        match self {
            Self::Report { health, .. } => (!health.is_ready()).into(),
            Self::DeletePod { .. }
            | Self::PatchPod { .. }
            | Self::ReshapeNode { .. }
            | Self::RemoveNode { .. } => 1,
            _ => 0,
        }
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Create { nodes, patch } if nodes.is_empty() => write!(f, "create v1 {patch}"),
            Self::Create { nodes, patch } => write!(f, "create v1 {patch} on nodes {nodes:?}"),
            Self::Edit { template, patch } => match template {
                Some(template) => write!(f, "set template {} {patch}", template.name()),
                None => write!(f, "edit {patch}"),
            },
            Self::AwaitRun { schedule, .. } => write!(f, "wait for the run of {schedule:?}"),
            Self::Report { pods, health } => write!(f, "pods {pods:?} turn {health:?}"),
            Self::Reap { pods } => write!(f, "pods {pods:?} are gone"),
            Self::DeletePod { pod } => write!(f, "delete pod {pod:?}"),
            Self::PatchPod { pod, metadata } => write!(f, "patch pod {pod:?} with {metadata}"),
            Self::CopyPod { pod } => write!(f, "make an orphan copy of pod {pod:?}"),
            Self::AddNode { shape } => write!(f, "add a {shape:?} node"),
            Self::ReshapeNode { node, shape } => write!(f, "{node} turns {shape:?}"),
            Self::RemoveNode { node } => write!(f, "remove {node}"),
        }
    }
}
