//! Users of `rollcall up`. What a bare real server also does is in `tests/replies/users-*`.

use serde_json::{Value, json};

use crate::sandbox::*;

const RBAC: &str = "/apis/rbac.authorization.k8s.io/v1";

/// Makes the account `app`, binds a ClusterRole to it in its namespace, and returns a token of it.
async fn account_with(sandbox: &Sandbox, role: &str) -> Value {
    sandbox.send("POST", "serviceaccounts", &json!({"metadata": {"name": "app"}})).await;
    let binding = json!({
        "metadata": {"name": "app"},
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role},
        "subjects": [{"kind": "ServiceAccount", "name": "app"}],
    });
    sandbox.send("POST", &format!("{RBAC}/namespaces/default/rolebindings"), &binding).await;
    sandbox.send("POST", "serviceaccounts/app/token", &json!({})).await["status"]["token"].take()
}

#[tokio::test]
async fn a_token_has_the_rights_of_its_account_for_as_long_as_that_exists() {
    let mut sandbox = Sandbox::start(&["--nodes=0"]).await;
    let (administrator, token) = (sandbox.client.clone(), account_with(&sandbox, "view").await);
    sandbox.config.auth_info.token = token.as_str().map(Into::into);
    let account: kube::Client = sandbox.config.clone().try_into().unwrap();

    sandbox.client = account.clone();
    sandbox.until("pods", |reply| reply["kind"] == "PodList").await;
    for (method, path) in [("GET", "secrets"), ("DELETE", "pods"), ("GET", "/api/v1/pods")] {
        assert_eq!(sandbox.code(method, path).await, 403, "{method} {path}");
    }
    sandbox.config.auth_info.impersonate = Some("rollcall".to_owned());
    sandbox.client = sandbox.config.clone().try_into().unwrap();
    assert_eq!(
        sandbox.until("pods", |_| true).await["message"],
        r#"users "rollcall" is forbidden: User "system:serviceaccount:default:app" cannot impersonate resource "users" in API group "" at the cluster scope"#
    );

    sandbox.client = administrator;
    assert_eq!(sandbox.code("DELETE", "serviceaccounts/app").await, 200);
    sandbox.send("POST", "serviceaccounts", &json!({"metadata": {"name": "app"}})).await;
    sandbox.client = account;
    assert_eq!(sandbox.code("GET", "pods").await, 401);
}

#[tokio::test]
async fn a_rule_for_viewers_reaches_administrators_and_goes_with_its_role() {
    let sandbox = Sandbox::start(&["--nodes=0"]).await;
    let rule = json!({"apiGroups": ["example.com"], "resources": ["widgets"], "verbs": ["get"]});
    let labels = json!({"rbac.authorization.k8s.io/aggregate-to-view": "true"});
    let role = json!({"metadata": {"name": "widgets", "labels": labels}, "rules": [rule]});
    let has_rule =
        |role: &Value| role["rules"].as_array().is_some_and(|rules| rules.contains(&rule));
    let admin = format!("{RBAC}/clusterroles/admin");

    sandbox.send("POST", &format!("{RBAC}/clusterroles"), &role).await;
    sandbox.until(&admin, has_rule).await;
    assert_eq!(sandbox.code("DELETE", &format!("{RBAC}/clusterroles/widgets")).await, 200);
    sandbox.until(&admin, |role| !has_rule(role)).await;
}
