//! Simulated nodes: Node objects, and the kubelet that reports on their pods.

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use crate::api::{Api, Kind};

/// The image that simulated nodes cannot pull.
pub(crate) const BROKEN_IMAGE: &str = "app:broken";

pub(super) async fn create(api: &Api, count: usize) -> Result<()> {
    let resources = json!({"cpu": "32", "memory": "128Gi", "pods": "250"});
    for number in 1..=count {
        let name = format!("node-{number}");
        let labels = json!({"kubernetes.io/hostname": name, "kubernetes.io/os": "linux"});
        let node = json!({
            "metadata": {"name": name, "labels": labels},
            "status": {
                "capacity": resources,
                "allocatable": resources,
                "conditions": [{"type": "Ready", "status": "True", "reason": "KubeletReady"}],
            },
        });
        api.create(&Kind::Node.everywhere(), &node).await?;
    }
    Ok(())
}

pub(super) async fn run_kubelets(_kubeconfig: &Path) -> Result<()> {
    std::future::pending().await
}
