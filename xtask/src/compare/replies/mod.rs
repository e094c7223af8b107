//! Sends the same requests, valid and invalid, to the sandbox and to the real kube-apiserver, and
//! compares the replies. No controller runs on either side.

mod apply;
mod case;
mod comparable;
mod custom;
mod objects;
mod protobuf;
mod validation;
mod verbs;

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::Value;

use self::case::Case;
use crate::api::Api;
use crate::compare::diff::walk;
use crate::control_plane::{Binaries, ControlPlane, ServerOptions};

pub(crate) async fn compare(binaries: &Binaries, rollcall: &Path) -> Result<()> {
    let server = ServerOptions { has_default_admission: true, ..ServerOptions::default() };
    let real = ControlPlane::start_with(binaries, server).await?;
    let sandbox = ControlPlane::start_sandbox(
        binaries,
        rollcall,
        &["--nodes=0".into(), "--controllers=".into()],
    )
    .await?;
    let (real_api, sandbox_api) = (real.api().await?, sandbox.api().await?);
    let cases =
        [objects::cases(), validation::cases(), apply::cases(), custom::cases(), verbs::cases()]
            .concat();
    let mut differing = 0;
    for case in &cases {
        tokio::time::sleep(case.pause).await;
        let (expected, found) = tokio::try_join!(ask(&real_api, case), ask(&sandbox_api, case))?;
        differing += usize::from(case.is_compared && report(&case.to_string(), &expected, &found));
    }
    let (decoded, misread) = protobuf::check_all(&real_api).await?;
    println!(
        "{} requests compared, {differing} differ; {decoded} objects read as protobuf, {misread} differ",
        cases.iter().filter(|case| case.is_compared).count()
    );
    ensure!(differing + misread == 0, "the sandbox does not answer as the real server does");
    Ok(())
}

async fn ask(api: &Api, case: &Case) -> Result<Value> {
    let request = http::Request::builder().method(&case.method).uri(&case.path);
    let request = request.header("content-type", case.content_type).header("accept", case.accept);
    let reply = api.exchange(request.body(case.body.clone().into_bytes())?).await?;
    comparable::of(&reply, case.path.contains("fieldManager"))
}

/// Prints the differences, and says whether there are any.
fn report(title: &str, real: &Value, sandbox: &Value) -> bool {
    let mut lines = Vec::new();
    let show = |side: Option<&Value>| side.map_or("absent".to_owned(), Value::to_string);
    walk("", Some(real), Some(sandbox), &mut |path, real, sandbox| {
        lines.push(format!("    {path}: real {:.600}, sandbox {:.600}", show(real), show(sandbox)));
    });
    if !lines.is_empty() {
        println!("{title:.300}\n{}", lines.join("\n"));
    }
    !lines.is_empty()
}
