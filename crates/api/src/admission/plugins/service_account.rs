//! ServiceAccount: a pod runs as an account that exists, and gets its token and its pull secrets.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use rollcall_objects::Kind;
use rollcall_objects::names::NAME_ALPHABET;
use rollcall_objects::status::StatusError;
use serde_json::{Value, json};

use super::{append, forbidden};
use crate::attributes::Attributes;
use crate::errors::Result;
use crate::json::{Edit, all_containers};
use crate::{Fields, Subresource};

const VOLUME_PREFIX: &str = "kube-api-access-";
const MOUNT_PATH: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

pub(super) fn mutate(attributes: &Attributes<'_>, pod: &mut Value) -> Result<()> {
    if !attributes.creates(Kind::POD) {
        return Ok(());
    }
    if !is_mirror(pod) {
        for field in ["serviceAccountName", "serviceAccount"] {
            let name = pod["spec"].get("serviceAccountName").cloned();
            pod["spec"].set(field, name.unwrap_or_else(|| "default".into()));
        }
        let account = account_of(attributes, pod)?;
        let choice = |object: &Value| object["automountServiceAccountToken"].as_bool();
        if choice(&pod["spec"]).or(choice(&account)).unwrap_or(true) {
            mount_token(pod);
        }
        pod["spec"].fill("imagePullSecrets", account["imagePullSecrets"].clone());
    }
    validate(attributes, pod)
}

pub(super) fn validate(attributes: &Attributes<'_>, pod: &Value) -> Result<()> {
    let is_new = attributes.creates(Kind::POD);
    if !is_new && !attributes.updates(Kind::POD, Subresource::EphemeralContainers) {
        return Ok(());
    }
    let fault = if is_new && is_mirror(pod) {
        mirror_fault(&pod["spec"]).map(|fault| format!("a mirror pod may not {fault}"))
    } else {
        unlisted_secret(&*account_of(attributes, pod)?, &pod["spec"], is_new)
    };
    match fault {
        None => Ok(()),
        Some(fault) if is_new => Err(forbidden(attributes, pod, fault)),
        // kube-apiserver does not make a Forbidden of this one.
        Some(fault) => Err(StatusError::new(500, "", fault)),
    }
}

fn account_of(attributes: &Attributes<'_>, pod: &Value) -> Result<Arc<Value>> {
    let Attributes { state, key, .. } = *attributes;
    let (namespace, name) = (&key.namespace, pod["spec"]["serviceAccountName"].text());
    let cause = match state.store.get(Kind::SERVICE_ACCOUNT, &key.sibling(name)) {
        Some(account) => return account.view(),
        None if name == "default" && state.config.assumes_default_account => {
            return Ok(Arc::default());
        }
        None if name.is_empty() => {
            format!("no service account specified for pod {namespace}/{}", key.name)
        }
        None => format!(
            "error looking up service account {namespace}/{name}: serviceaccount {name:?} not found"
        ),
    };
    Err(forbidden(attributes, pod, cause))
}

/// Gives each container the token, unless it has something else at that path.
fn mount_token(pod: &mut Value) {
    let volumes = pod.pointer("/spec/volumes").into_iter().flat_map(Value::items);
    let own =
        volumes.map(|volume| volume["name"].text()).find(|name| name.starts_with(VOLUME_PREFIX));
    let (has_volume, name) = (own.is_some(), own.map_or_else(|| volume_name(pod), String::from));
    let lacks_mount = |container: &&mut Value| {
        container["volumeMounts"].items().iter().all(|mount| mount["mountPath"] != MOUNT_PATH)
    };
    let mut is_mounted = false;
    for list in ["initContainers", "containers"] {
        for container in pod["spec"].each(list).filter(lacks_mount) {
            let mount = json!({"name": name, "readOnly": true, "mountPath": MOUNT_PATH});
            append(container, "volumeMounts", mount);
            is_mounted = true;
        }
    }
    if is_mounted && !has_volume {
        let namespace = json!({"apiVersion": "v1", "fieldPath": "metadata.namespace"});
        let sources = json!([
            {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
            {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
            {"downwardAPI": {"items": [{"path": "namespace", "fieldRef": namespace}]}},
        ]);
        let mut volume = json!({"name": name, "projected": {"defaultMode": 0o644}});
        volume["projected"]["sources"] = sources;
        append(&mut pod["spec"], "volumes", volume);
    }
}

/// It looks random, but the pods of one ReplicaSet get the same, and so can share one decoded spec.
fn volume_name(pod: &Value) -> String {
    let (metadata, mut hasher) = (&pod["metadata"], DefaultHasher::new());
    metadata.get("generateName").unwrap_or(&metadata["name"]).text().hash(&mut hasher);
    let bytes = hasher.finish().to_le_bytes().into_iter().take(5);
    let suffix = bytes.map(|byte| NAME_ALPHABET[usize::from(byte) % NAME_ALPHABET.len()]);
    VOLUME_PREFIX.chars().chain(suffix.map(char::from)).collect()
}

/// Whether it only reports a pod that a kubelet runs from a file.
fn is_mirror(pod: &Value) -> bool {
    pod["metadata"]["annotations"]["kubernetes.io/config.mirror"].is_string()
}

fn mirror_fault(spec: &Value) -> Option<&'static str> {
    let volumes = spec["volumes"].items();
    let projections = || volumes.iter().flat_map(|volume| volume["projected"]["sources"].items());
    let names_secret = |source: &Value| {
        let references = [&source["secretRef"]["name"], &source["nodePublishSecretRef"]["name"]];
        references.into_iter().chain([&source["secretName"]]).any(Value::is_string)
    };
    let has_secret =
        spec["imagePullSecrets"].items().iter().any(|secret| secret["name"].is_string())
            || all_containers(spec)
                .any(|container| secrets_in_environment(container).next().is_some())
            || volumes.iter().flat_map(Value::entries).any(|(_, source)| names_secret(source))
            || projections().any(|source| source["secret"].is_object());
    if spec["serviceAccountName"].is_string() {
        Some("reference service accounts")
    } else if has_secret {
        Some("reference secrets")
    } else {
        let has_token = projections().any(|source| source["serviceAccountToken"].is_object());
        has_token.then_some("use ServiceAccountToken volume projections")
    }
}

/// Each Secret that a container reads, with words for how.
fn secrets_in_environment(container: &Value) -> impl Iterator<Item = (String, &str)> {
    let keys = container["env"].items().iter().filter_map(|variable| {
        let secret = variable["valueFrom"].get("secretKeyRef")?["name"].text();
        Some((format!("envVar {}", variable["name"].text()), secret))
    });
    let whole = container["envFrom"].items().iter().filter_map(|source| source.get("secretRef"));
    keys.chain(whole.map(|secret| ("envFrom".to_owned(), secret["name"].text())))
}

/// An account may restrict its pods to the Secrets that it lists.
fn unlisted_secret(account: &Value, spec: &Value, is_new: bool) -> Option<String> {
    let choice = &account["metadata"]["annotations"]["kubernetes.io/enforce-mountable-secrets"];
    if !matches!(choice.text(), "1" | "t" | "T" | "true" | "True" | "TRUE") {
        return None;
    }
    let names = |list: &str| account[list].items().iter().map(|secret| secret["name"].text());
    let listed: HashSet<_> = names("secrets").collect();
    let pull_secrets: HashSet<_> = names("imagePullSecrets").collect();
    let reason = format!(
        "is not allowed because service account {} does not reference that",
        account["metadata"]["name"].text()
    );
    let refuse = |place: &str, secret: &str| {
        (!listed.contains(secret))
            .then(|| format!("{place} secret.secretName=\"{secret}\" {reason} secret"))
    };
    let in_containers = |list: &str, noun: &str| {
        spec[list].items().iter().find_map(|container| {
            secrets_in_environment(container).find_map(|(how, secret)| {
                refuse(
                    &format!("{noun} {} with {how} referencing", container["name"].text()),
                    secret,
                )
            })
        })
    };
    if !is_new {
        return in_containers("ephemeralContainers", "ephemeral container");
    }
    let mut volumes = spec["volumes"].items().iter().filter_map(|volume| volume.get("secret"));
    let mut pulled =
        spec["imagePullSecrets"].items().iter().map(|secret| secret["name"].text()).enumerate();
    volumes
        .find_map(|secret| refuse("volume with", secret["secretName"].text()))
        .or_else(|| in_containers("initContainers", "init container"))
        .or_else(|| in_containers("containers", "container"))
        .or_else(|| {
            let (index, name) = pulled.find(|(_, name)| !pull_secrets.contains(name))?;
            Some(format!("imagePullSecrets[{index}].name=\"{name}\" {reason} imagePullSecret"))
        })
}
