//! The supporting controllers, in the sandbox and on a bare API server.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpStream};

use anyhow::{Result, ensure};
use rollcall_fixtures::{definition, deployment, object};
use serde_json::json;

use crate::api::Kind;
use crate::e2e::namespace::{Namespace, becomes, condition};

pub(super) async fn namespaces_are_furnished_and_emptied(ns: &Namespace<'_>) -> Result<()> {
    let found = async |what: &str| ns.kubectl(&format!("-n doomed get {what} -o name")).await;
    ns.kubectl("create namespace doomed").await?;
    becomes("the account", async || found("serviceaccounts").await, "serviceaccount/default\n")
        .await?;
    let certificate = async || {
        Ok(ns
            .kubectl(r"-n doomed get configmap/kube-root-ca.crt -o jsonpath={.data.ca\.crt}")
            .await?
            .starts_with("-----BEGIN"))
    };
    becomes("the certificate", certificate, true).await?;
    ns.kubectl("-n doomed create deployment web --image=app:1 --replicas=2").await?;
    ns.kubectl("-n doomed rollout status deployment/web").await?;
    ns.kubectl("delete namespace doomed --timeout=60s").await?;
    becomes("its contents to go", async || found("all,configmaps,serviceaccounts").await, "").await
}

pub(super) async fn services_follow_their_pods(ns: &Namespace<'_>) -> Result<()> {
    let count =
        async |what: &str| Ok(ns.kubectl(&format!("get {what}")).await?.split_whitespace().count());
    ns.apply(&deployment("web").replicas(2)).await?;
    ns.kubectl("expose deployment/web --type=LoadBalancer --port=18080").await?;
    for replicas in [3, 1] {
        ns.kubectl(&format!("scale deployment/web --replicas={replicas}")).await?;
        becomes("Endpoints", async || count("endpoints -o jsonpath={..ip}").await, replicas)
            .await?;
        becomes(
            "slices",
            async || count("endpointslices -o jsonpath={..addresses[0]}").await,
            replicas,
        )
        .await?;
    }
    let is_answered_by_the_pod = async || {
        let port: u16 = ns.kubectl("get service/web -o jsonpath={.status..port}").await?.parse()?;
        let (mut stream, mut reply) =
            (TcpStream::connect((Ipv4Addr::LOCALHOST, port))?, String::new());
        stream.write_all(b"GET / HTTP/1.0\r\n\r\n")?;
        stream.read_to_string(&mut reply)?;
        Ok(ns.pod_names().await?.iter().any(|pod| reply.ends_with(pod)))
    };
    becomes("the load balancer", is_answered_by_the_pod, true).await?;
    ns.kubectl("delete service/web").await?;
    becomes("its endpoints to go", async || count("endpoints,endpointslices -o name").await, 0)
        .await
}

pub(super) async fn quota_counts_cpu(ns: &Namespace<'_>) -> Result<()> {
    ns.kubectl("create quota cpu --hard=requests.cpu=1").await?;
    ns.kubectl(r"wait quota/cpu --for=jsonpath={.status.used.requests\.cpu}=0").await?;
    let cpu = json!({"resources": {"requests": {"cpu": "400m"}}});
    ns.apply(&deployment("web").replicas(3).container(cpu)).await?;
    let failure = async || Ok(condition(&ns.get(Kind::Deployment, "web").await?, "ReplicaFailure"));
    becomes("ReplicaFailure", failure, Some("True FailedCreate".to_owned())).await?;
    ns.kubectl("scale deployment/web --replicas=1").await?;
    ns.kubectl(r"wait quota/cpu --for=jsonpath={.status.used.requests\.cpu}=400m").await?;
    Ok(())
}

pub(super) async fn custom_resources_own_and_are_collected(ns: &Namespace<'_>) -> Result<()> {
    let closed = json!({"openAPIV3Schema": {"x-kubernetes-preserve-unknown-fields": null}});
    ns.apply(&definition("Shop", "shops", json!({"schema": closed}))).await?;
    ns.kubectl("wait crd/shops.example.com --for=condition=Established").await?;
    ns.apply(&object("example.com/v1", "Shop", "shop")).await?;
    let uid = ns.kubectl("get shops/shop -o jsonpath={.metadata.uid}").await?;
    let owner = json!({"apiVersion": "example.com/v1", "kind": "Shop", "name": "shop", "uid": uid});
    ns.apply(&deployment("web").replicas(1).metadata(json!({"ownerReferences": [owner]}))).await?;
    ns.rolled_out("deployment/web").await?;
    ensure!(ns.pod_names().await?.len() == 1, "the Deployment lost its pod while its owner lived");
    ns.kubectl("delete shops/shop").await?;
    becomes("the pods to go", async || Ok(ns.list(Kind::Pod).await?.len()), 0).await
}
