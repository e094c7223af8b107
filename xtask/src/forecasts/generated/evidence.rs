//! A case's files: enough to replay its forecast with `plan --from`, and to see what really happened.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use futures_util::future::try_join_all;
use rollcall_fixtures::{Manifest, with};
use serde_json::{Value, json};

use super::case::CASE_LABEL;
use crate::api::{Api, Fields};

/// The collections in which a case has objects of its own, outside its namespace.
pub(super) const CLUSTER_SCOPED: [&str; 7] = [
    "/api/v1/nodes",
    "/api/v1/persistentvolumes",
    "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings",
    "/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies",
    "/apis/node.k8s.io/v1/runtimeclasses",
    "/apis/scheduling.k8s.io/v1/priorityclasses",
    "/apis/storage.k8s.io/v1/storageclasses",
];

const NAMESPACED: [(&str, &[&str]); 6] = [
    (
        "/api/v1",
        &[
            "pods",
            "events",
            "configmaps",
            "secrets",
            "serviceaccounts",
            "services",
            "persistentvolumeclaims",
            "resourcequotas",
            "limitranges",
        ],
    ),
    (
        "/apis/apps/v1",
        &["deployments", "replicasets", "daemonsets", "statefulsets", "controllerrevisions"],
    ),
    ("/apis/autoscaling/v2", &["horizontalpodautoscalers"]),
    ("/apis/batch/v1", &["jobs"]),
    ("/apis/networking.k8s.io/v1", &["ingresses"]),
    ("/apis/policy/v1", &["poddisruptionbudgets"]),
];

pub(crate) struct Evidence<'a> {
    case: &'a str,
    pub(super) folder: PathBuf,
}

impl<'a> Evidence<'a> {
    /// It replaces what an earlier run of the case left.
    pub(super) fn create(parent: &Path, case: &'a str) -> Result<Self> {
        let folder = std::path::absolute(parent.join(case))?;
        if folder.exists() {
            fs::remove_dir_all(&folder)?;
        }
        fs::create_dir_all(&folder)?;
        Ok(Self { case, folder })
    }

    pub(super) fn path(&self, file: &str) -> PathBuf {
        self.folder.join(file)
    }

    pub(super) fn write(&self, file: &str, text: &str) -> Result<()> {
        Ok(fs::write(self.path(file), text)?)
    }

    /// Those that name no namespace get the case's.
    pub(super) fn write_manifests(&self, file: &str, manifests: &[Manifest]) -> Result<PathBuf> {
        let document = |manifest: &Manifest| {
            let is_cluster_scoped = manifest["metadata"]["labels"][CASE_LABEL].is_string();
            let own = json!({"metadata": {"namespace": (!is_cluster_scoped).then_some(self.case)}});
            let own = with(json!({}), own);
            format!("---\n{:#}\n", with(own, manifest.json.clone()))
        };
        self.write(file, &manifests.iter().map(document).collect::<String>())?;
        Ok(self.path(file))
    }

    /// Writes the case's objects as `kubectl get -o json --show-managed-fields` would.
    pub(super) async fn dump(&self, api: &Api, file: &str) -> Result<()> {
        let labelled = ["/api/v1/namespaces"].iter().chain(&CLUSTER_SCOPED);
        let labelled =
            labelled.map(|path| format!("{path}?labelSelector={CASE_LABEL}={}", self.case));
        let namespaced = NAMESPACED.iter().flat_map(|(root, plurals)| {
            plurals.iter().map(move |plural| format!("{root}/namespaces/{}/{plural}", self.case))
        });
        let lists = try_join_all(labelled.chain(namespaced).map(async |path| api.get(&path).await));
        let mut items = Vec::<Value>::new();
        for list in lists.await? {
            let head = json!({"apiVersion": list["apiVersion"], "kind": list.text("/kind").strip_suffix("List")});
            items.extend(list.items("/items").iter().map(|item| with(item.clone(), head.clone())));
        }
        self.write(
            file,
            &json!({"apiVersion": "v1", "kind": "List", "items": Value::Array(items)}).to_string(),
        )
    }

    pub(super) fn discard(self) -> Result<()> {
        Ok(fs::remove_dir_all(self.folder)?)
    }
}
