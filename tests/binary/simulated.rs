//! What the API and the simulated cluster tell a client between them.

use rollcall_fixtures::{deployment, pod};
use serde_json::{Value, json};

use crate::sandbox::{Sandbox, condition};

#[tokio::test]
async fn a_running_pod_can_be_resized() {
    let sandbox = Sandbox::start(&[]).await;
    let with_cpu = |cpu| json!({"containers": [{"name": "main", "image": "app:1", "resources": {"requests": {"cpu": cpu}}}]});
    let reported =
        |pod: &Value| pod["status"]["containerStatuses"][0]["resources"]["requests"]["cpu"].clone();
    sandbox.send("POST", "pods", &pod("web", "web").spec(with_cpu("1")).json).await;
    sandbox.until("pods/web", |pod| reported(pod) == "1").await;
    sandbox.patch("pods/web/resize", json!({"spec": with_cpu("2")})).await;
    sandbox.until("pods/web", |pod| reported(pod) == "2").await;
}

#[tokio::test]
async fn what_is_not_simulated_is_warned_of() {
    let sandbox = Sandbox::start(&[]).await;
    let claims = json!({"resourceClaims": [{"name": "gpu", "resourceClaimName": "absent"}]});
    for (manifest, expected) in [(deployment("plain"), 0), (deployment("gpu").pod_spec(claims), 1)]
    {
        let request = http::Request::post("/apis/apps/v1/namespaces/default/deployments");
        let response = sandbox
            .client
            .send(request.body(manifest.json.to_string().into_bytes().into()).unwrap())
            .await
            .unwrap();
        assert_eq!(
            (response.status().as_u16(), response.headers().get_all("warning").iter().count()),
            (201, expected)
        );
    }
}

#[tokio::test]
async fn a_namespace_that_is_stuck_says_why() {
    let (sandbox, lab) = (Sandbox::start(&["--nodes=0"]).await, "/api/v1/namespaces/lab");
    sandbox.send("POST", "/api/v1/namespaces", &json!({"metadata": {"name": "lab"}})).await;
    let held = json!({"metadata": {"name": "held", "finalizers": ["lab.example/hold"]}});
    sandbox.send("POST", &format!("{lab}/configmaps"), &held).await;
    assert_eq!(sandbox.code("DELETE", lab).await, 200);
    let message = "Some resources are remaining: configmaps. has 1 resource instances";
    let stuck = sandbox
        .until(lab, |lab| condition(lab, "NamespaceContentRemaining")["message"] == message)
        .await;
    let message = "Some content in the namespace has finalizers remaining: lab.example/hold in 1 resource instances";
    assert_eq!(condition(&stuck, "NamespaceFinalizersRemaining")["message"], message);
    sandbox
        .patch(&format!("{lab}/configmaps/held"), json!({"metadata": {"finalizers": null}}))
        .await;
    sandbox.until(lab, |reply| reply["code"] == 404).await;
}
