//! The sandbox answers the scripts in `tests/replies` as the real kube-apiserver did.

use std::num::NonZero;
use std::path::Path;
use std::thread::available_parallelism;

use anyhow::Result;
use futures_util::{StreamExt, stream};
use rollcall_fixtures::replies::{Script, Server, play};

use crate::sandbox::Sandbox;

impl Server for Sandbox {
    async fn exchange(&self, request: http::Request<Vec<u8>>) -> Result<http::Response<Vec<u8>>> {
        let (head, body) = self.client.send(request.map(Into::into)).await?.into_parts();
        Ok(http::Response::from_parts(head, body.collect_bytes().await?.into()))
    }
}

async fn replay(script: Script) -> Vec<String> {
    let sandbox = Sandbox::start(&["--nodes=0", "--controllers="]).await;
    let reports = play(&script, &sandbox).await.and_then(|outcomes| script.check(&outcomes));
    reports.unwrap_or_else(|error| vec![format!("{}: {error:#}", script.name)])
}

#[tokio::test]
async fn replies_are_those_of_the_real_server() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/replies");
    let replays = stream::iter(Script::find(&folder, &[]).unwrap()).map(replay);
    let at_once = available_parallelism().map_or(1, NonZero::get) + 1;
    let reports = replays.buffer_unordered(at_once).concat().await;
    assert!(reports.is_empty(), "{}\n{} replies differ", reports.join("\n"), reports.len());
}
