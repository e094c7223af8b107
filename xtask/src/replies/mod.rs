//! Sends the same requests, valid and invalid, to the sandbox and to the real kube-apiserver, and
//! compares the replies. No controller runs on either side.

mod case;
mod gist;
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
use crate::control_plane::{Binaries, ControlPlane};

pub(crate) async fn compare(binaries: &Binaries, rollcall: &Path) -> Result<()> {
    let real = ControlPlane::start(binaries).await?;
    let sandbox = ControlPlane::start_sandbox(
        binaries,
        rollcall,
        &["--nodes=0".into(), "--controllers=".into()],
    )
    .await?;
    let (real_api, sandbox_api) = (real.api().await?, sandbox.api().await?);
    let cases = [objects::cases(), validation::cases(), verbs::cases()].concat();
    let mut differing = 0;
    for case in &cases {
        let (expected, found) = tokio::try_join!(ask(&real_api, case), ask(&sandbox_api, case))?;
        differing += usize::from(report(&case.to_string(), &expected, &found));
    }
    let (decoded, misread) = protobuf::check_all(&real_api).await?;
    println!(
        "{} requests compared, {differing} differ; {decoded} objects read as protobuf, {misread} differ",
        cases.len()
    );
    ensure!(differing + misread == 0, "the sandbox does not answer as the real server does");
    Ok(())
}

async fn ask(api: &Api, case: &Case) -> Result<Value> {
    let request = http::Request::builder().method(&case.method).uri(&case.path);
    let request = request.header("content-type", case.content_type).header("accept", case.accept);
    gist::of(&api.exchange(request.body(case.body.clone().into_bytes())?).await?)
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
