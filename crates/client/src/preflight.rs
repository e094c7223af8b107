//! Finds out at the start what would otherwise fail later, and in many places.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use http::Method;
use rollcall_engine::Permission;
use rollcall_objects::{Failure, Key, Kind};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::server::broken;
use crate::{Error, Server, Target};

const PATIENCE: Duration = Duration::from_secs(10);
const ACCESS_REVIEWS: &str = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";

impl Server {
    /// Finds the cluster's configuration, and checks that its API server answers.
    pub async fn connect(target: &Target) -> Result<Self, Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Release {
            git_version: String,
        }
        let server = target.server().await?;
        let release: Release = server.ask(Method::GET, "/version", String::new()).await?;
        tracing::debug!("{} runs Kubernetes {}", server.url, release.git_version);
        Ok(server)
    }

    /// Checks that RBAC allows all of these, and otherwise names every one that it does not.
    pub async fn check_permissions(&self, needed: &BTreeSet<Permission>) -> Result<(), Error> {
        let answers = stream::iter(needed).map(|permission| self.allows(permission, None));
        let answers: Vec<_> = answers.buffered(16).try_collect().await?;
        let mut denied = BTreeMap::<_, Vec<_>>::new();
        for (permission, _) in needed.iter().zip(answers).filter(|(_, is_allowed)| !is_allowed) {
            denied.entry(permission.resource()).or_default().push(permission.verb);
        }
        let lines: Vec<_> = denied
            .iter()
            .map(|(resource, verbs)| format!("  {resource}: {}", verbs.join(", ")))
            .collect();
        if lines.is_empty() { Ok(()) } else { Err(Error::Forbidden(lines.join("\n"))) }
    }

    /// Checks that RBAC allows an election on this Lease.
    pub async fn check_lease_permissions(&self, lease: &Key) -> Result<(), Error> {
        for verb in ["get", "create", "patch"] {
            if !self
                .allows(&Permission { kind: Kind::LEASE, subresource: None, verb }, Some(lease))
                .await?
            {
                return Err(Error::LeaseForbidden { verb, lease: lease.to_string() });
            }
        }
        Ok(())
    }

    async fn allows(&self, permission: &Permission, object: Option<&Key>) -> Result<bool, Error> {
        #[derive(Deserialize)]
        struct Review {
            status: Verdict,
        }
        #[derive(Deserialize)]
        struct Verdict {
            allowed: bool,
        }
        let review = json!({
            "apiVersion": "authorization.k8s.io/v1",
            "kind": "SelfSubjectAccessReview",
            "spec": {"resourceAttributes": {
                "group": permission.kind.group(),
                "resource": permission.kind.plural(),
                "subresource": permission.subresource,
                "verb": permission.verb,
                "namespace": object.map(|key| &key.namespace),
                "name": object.map(|key| &key.name),
            }},
        });
        let review: Review = self.ask(Method::POST, ACCESS_REVIEWS, review.to_string()).await?;
        Ok(review.status.allowed)
    }

    pub(crate) async fn ask<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: String,
    ) -> Result<T, Error> {
        let answer = self.connections.within(PATIENCE, async {
            loop {
                match self.fetch(method.clone(), path, body.clone()).await {
                    Err(busy) if busy.is_throttling() => {
                        tokio::time::sleep(busy.retry_after.unwrap_or(Duration::from_secs(1)))
                            .await;
                    }
                    reply => return serde_json::from_str(&reply?).map_err(broken),
                }
            }
        });
        answer.await.map_err(|Failure { code, message: cause, .. }| {
            let url = self.url.clone();
            match code {
                // Every authenticated user may make these requests.
                Some(401 | 403) => Error::Unauthorized { url, cause },
                _ => Error::Unreachable { url, cause },
            }
        })
    }
}
