//! Simulated nodes: Node objects, and the kubelet that reports on their pods.

use std::path::Path;

use anyhow::Result;
use rollcall_client::{ApiClient, ClientConfig, Leadership, RateLimit, wall_clock};
use rollcall_engine::Engine;
use rollcall_support::{Detail, SupportConfig, SupportController, simulated_node};

use crate::api::{Api, Kind};

/// The image that simulated nodes cannot pull.
pub(crate) const BROKEN_IMAGE: &str = "app:broken";

pub(super) async fn create(api: &Api, count: usize) -> Result<()> {
    for index in 0..u32::try_from(count)? {
        let node = simulated_node(&format!("node-{}", index + 1), index, wall_clock());
        api.create(&Kind::Node.everywhere(), &node).await?;
    }
    Ok(())
}

/// Ends only with an error.
pub(super) async fn run_kubelets(
    kubeconfig: &Path,
    broken_images: &[&str],
    detail: Detail,
) -> Result<()> {
    let mut engine = Engine::new(fastrand::u64(..));
    let support_config = SupportConfig {
        broken_images: broken_images.iter().map(|it| it.to_string()).collect(),
        detail,
        ..SupportConfig::default()
    };
    SupportController::Kubelet.add_to(&mut engine, &support_config);
    let target = ClientConfig { kubeconfig: Some(kubeconfig.to_owned()), context: None };
    let server = ApiClient::connect(&target).await?;
    let limit = RateLimit { per_second: 5000.0, burst: 5000 };
    rollcall_client::drive(engine, &server, limit, &Leadership::unconditional(), |_| {}).await;
    Ok(())
}
