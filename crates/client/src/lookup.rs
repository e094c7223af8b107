//! Single questions to a server, none of which changes anything.

use http::Method;
use rollcall_objects::status::StatusError;
use rollcall_objects::{Key, Kind, Reply};

use crate::ApiClient;
use crate::api_client::{JSON, MERGE_PATCH, REQUEST_TIMEOUT};
use crate::discovery::Resources;
use crate::paths::{collection_path, escape, object_path};
use crate::retry::Retries;
use crate::status::{broken, within};

/// With no other type to fall back on, a server that cannot make a table sends nothing.
const TABLE: &str = "application/json;as=Table;v=v1;g=meta.k8s.io";
const STRATEGIC_MERGE_PATCH: &str = "application/strategic-merge-patch+json";
const DRY_RUN: &str = "dryRun=All&fieldValidation=Strict";

impl ApiClient {
    /// One object, as JSON.
    pub async fn get(&self, kind: Kind, key: &Key) -> Reply {
        self.fetch_with_retries(Method::GET, &checked_path(kind, key)?, String::new()).await
    }

    /// Succeeds if an object exists. It asks for the row that `kubectl get` prints, which has
    /// neither the object's data nor its metadata.
    pub async fn check_existence(&self, kind: Kind, key: &Key) -> Result<(), StatusError> {
        let path = format!("{}?includeObject=None", checked_path(kind, key)?);
        let mut retries = Retries::default();
        loop {
            match within(REQUEST_TIMEOUT, self.open(&path, TABLE)).await {
                Ok(_) => return Ok(()),
                Err(failure) => retries.pause(self, failure).await?,
            }
        }
    }

    /// The kinds of one `apiVersion`. It asks once, as an aggregated API may be down for long.
    pub async fn kinds_of(&self, api_version: &str) -> Result<Vec<Kind>, StatusError> {
        let path = match api_version.split_once('/') {
            Some((group, version)) => format!("/apis/{}/{}", segment(group)?, segment(version)?),
            None => format!("/api/{}", segment(api_version)?),
        };
        let reply = self.fetch(Method::GET, &path, String::new()).await?;
        let Resources { resources, .. } = serde_json::from_str(&reply).map_err(broken)?;
        let main = resources.iter().filter(|resource| !resource.name.contains('/'));
        Ok(main
            .map(|main| Kind::new(api_version, &main.kind, &main.name, main.namespaced))
            .collect())
    }

    /// What the server would make of a new object.
    pub async fn dry_run_create(&self, kind: Kind, namespace: &str, object: String) -> Reply {
        let path = format!("{}?{DRY_RUN}", collection_path(kind, namespace));
        self.fetch_as(Method::POST, &path, JSON, object).await
    }

    /// What it would make of a patch: a strategic one, or for a custom kind a plain merge.
    pub async fn dry_run_patch(&self, kind: Kind, key: &Key, patch: String) -> Reply {
        let path = format!("{}?{DRY_RUN}", checked_path(kind, key)?);
        let format = if kind.message().is_some() { STRATEGIC_MERGE_PATCH } else { MERGE_PATCH };
        self.fetch_as(Method::PATCH, &path, format, patch).await
    }
}

/// A name from a manifest must not lead to a collection, least of all that of the Secrets.
fn checked_path(kind: Kind, key: &Key) -> Result<String, StatusError> {
    segment(&key.name)?;
    if kind.is_namespaced() {
        segment(&key.namespace)?;
    }
    Ok(object_path(kind, key))
}

fn segment(text: &str) -> Result<impl std::fmt::Display, StatusError> {
    if text.trim_matches('.').is_empty() || text.contains(['/', '%']) {
        return Err(StatusError::new(404, "NotFound", format!("nothing can be named {text:?}")));
    }
    Ok(escape(text))
}
