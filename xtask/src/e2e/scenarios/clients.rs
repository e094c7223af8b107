//! What kubectl needs of an API server: protobuf bodies, OpenAPI and strategic merge.

use anyhow::{Context, Result, ensure};
use rollcall_fixtures::{deployment, list};
use serde_json::json;

use crate::api::Kind;
use crate::e2e::namespace::{Namespace, is};

pub(super) async fn kubectl_creates_explains_and_validates(ns: &Namespace<'_>) -> Result<()> {
    ns.kubectl("create deployment web --image=app:1 --replicas=2 --port=80").await?;
    ns.kubectl("create secret generic secret --from-literal=key=value").await?;
    ns.rolled_out("deployment/web").await?;
    is("the secret", ns.kubectl("get secret secret -o jsonpath={.data.key}").await?, "dmFsdWU=")?;
    let explained = ns.kubectl("explain deployment.spec.strategy").await?;
    ensure!(explained.contains("rollingUpdate"), "{explained}");

    let typo = deployment("typo").replicas(1).spec(json!({"replica": 2}));
    // kubectl validates a list itself, by OpenAPI 2.
    for manifest in [list([typo.clone()]), typo.json] {
        let error = ns.apply(&manifest).await.err().context("a typo was accepted")?.to_string();
        ensure!(error.contains("unknown field") && error.contains("replica\""), "{error}");
    }
    Ok(())
}

pub(super) async fn kubectl_merges_lists_by_key(ns: &Namespace<'_>) -> Result<()> {
    let with_variables = |names: &[&str]| {
        let env: Vec<_> = names.iter().map(|name| json!({"name": name})).collect();
        deployment("web").replicas(1).container(json!({"env": env}))
    };
    ns.apply(&with_variables(&["A", "B"])).await?;
    ns.kubectl("set env deployment/web BY_HAND=1").await?;
    ns.apply(&with_variables(&["C", "A"])).await?;
    let web = ns.get(Kind::Deployment, "web").await?;
    let variables = &web["spec"]["template"]["spec"]["containers"][0]["env"];
    is(
        "variables",
        variables,
        &json!([{"name": "BY_HAND", "value": "1"}, {"name": "C"}, {"name": "A"}]),
    )
}
