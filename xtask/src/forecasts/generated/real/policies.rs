//! Admission policies that the harness needs for itself. They refuse only PodTemplates.

use anyhow::{Result, bail};
use rollcall_fixtures::{object, template};
use serde_json::{Value, json};

use crate::api::Api;
use crate::forecasts::generated::case::CASE_LABEL;
use crate::wait::{TIMEOUT, eventually};

/// kube-apiserver 1.34 stops watching ConfigMaps for good when the last policy that takes one as
/// its parameter goes. So one such policy outlives all cases.
pub(super) async fn keep_parameters_watched(api: &Api) -> Result<()> {
    create(api, "no-case", json!({"apiVersion": "v1", "kind": "ConfigMap"})).await
}

/// The server loads policies in order, so a case's are in force once a later one is.
pub(super) async fn await_enforcement(api: &Api, case: &str) -> Result<()> {
    create(api, case, Value::Null).await?;
    let path = format!("/api/v1/namespaces/{case}/podtemplates?dryRun=All");
    let probe = object("v1", "PodTemplate", "probe")
        .with(json!({"template": template(json!({}), "app:1")}));
    eventually("the policies to be in force", TIMEOUT, async || {
        match api.create(&path, &probe).await {
            Err(error) if format!("{error:#}").contains("ValidatingAdmissionPolicy") => Ok(()),
            other => bail!("the probe is not denied: {other:?}"),
        }
    })
    .await
}

async fn create(api: &Api, case: &str, parameter_kind: Value) -> Result<()> {
    let metadata = json!({"name": format!("{case}-probe"), "labels": {CASE_LABEL: case}});
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "resources": ["podtemplates"], "operations": ["CREATE"]});
    let policy = json!({
        "paramKind": parameter_kind,
        "matchConstraints": {"resourceRules": [rule]},
        "validations": [{"expression": "false"}],
    });
    let binding = json!({
        "policyName": metadata["name"],
        "validationActions": ["Deny"],
        "matchResources": {"namespaceSelector": {"matchLabels": {CASE_LABEL: case}}},
    });
    for (plural, spec) in [("policies", policy), ("policybindings", binding)] {
        let path = format!("/apis/admissionregistration.k8s.io/v1/validatingadmission{plural}");
        api.create(&path, &json!({"metadata": metadata, "spec": spec})).await?;
    }
    Ok(())
}
