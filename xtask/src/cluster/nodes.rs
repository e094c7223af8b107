//! Simulated nodes: Node objects, and the kubelet that reports on their pods.

use std::path::Path;

use anyhow::Result;
use rollcall_client::{RateLimit, Server, Target};
use rollcall_engine::Engine;
use rollcall_support::{Kubelets, simulated_node};

use crate::api::{Api, Kind};

/// The image that simulated nodes cannot pull.
pub(crate) const BROKEN_IMAGE: &str = "app:broken";

pub(super) async fn create(api: &Api, count: usize) -> Result<()> {
    for number in 1..=count {
        api.create(&Kind::Node.everywhere(), &simulated_node(&format!("node-{number}"))).await?;
    }
    Ok(())
}

/// Ends only with an error.
pub(super) async fn run_kubelets(kubeconfig: &Path) -> Result<()> {
    let mut engine = Engine::new(fastrand::u64(..));
    engine.add(Kubelets { broken_images: vec![BROKEN_IMAGE.into()] });
    let target = Target { kubeconfig: Some(kubeconfig.to_owned()), context: None };
    let server = Server::connect(&target).await?;
    rollcall_client::drive(engine, server, RateLimit { per_second: 5000.0, burst: 5000 }).await;
    Ok(())
}
