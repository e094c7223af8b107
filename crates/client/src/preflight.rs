//! Finds out at the start what would otherwise fail later, and in many places.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use futures_util::{StreamExt, stream};
use http::Method;
use rollcall_engine::Permission;
use rollcall_objects::status::StatusError;
use rollcall_objects::{Key, Kind};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::retry::Retries;
use crate::status::{broken, is_transient, within};
use crate::{ApiClient, ClientConfig, Error};

/// About what kubectl allows a request for discovery.
const REPLY_TIMEOUT: Duration = Duration::from_secs(30);
/// A server that has given no answer at all is tried again for only this long.
const FIRST_CONTACT_TIMEOUT: Duration = Duration::from_secs(1);
/// A check that the server does not answer for this long is left out, as stock makes none.
const CHECK_TIMEOUT: Duration = Duration::from_secs(10);
const ACCESS_REVIEWS: &str = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";

impl ApiClient {
    /// Finds the cluster's configuration, and checks that its API server answers.
    pub async fn connect(target: &ClientConfig) -> Result<Self, Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Release {
            git_version: String,
        }
        let server = target.server().await?;
        let (began, mut retries, mut has_answered) = (Instant::now(), Retries::default(), false);
        let reply = loop {
            let reply = within(REPLY_TIMEOUT, server.fetch(Method::GET, "/version", String::new()));
            let failure = match reply.await {
                Ok(reply) => break reply,
                Err(failure) => failure,
            };
            has_answered |= failure.code.is_some();
            if !has_answered && began.elapsed() > FIRST_CONTACT_TIMEOUT {
                return Err(server.blame(failure));
            }
            match retries.pause(&server, failure).await {
                Ok(()) => {}
                // Only a server that is there can be too busy.
                Err(failure) if failure.is_throttling() => return Ok(server),
                Err(failure) => return Err(server.blame(failure)),
            }
        };
        let release: Release = server.parse(&reply)?;
        tracing::debug!("{} runs Kubernetes {}", server.url, release.git_version);
        Ok(server)
    }

    /// Checks that RBAC allows all of these, and otherwise names every one that it does not.
    pub async fn check_permissions(&self, needed: &BTreeSet<Permission>) -> Result<(), Error> {
        let mut denied = BTreeMap::<_, Vec<_>>::new();
        for permission in self.denied(needed.iter().copied(), None).await? {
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
        let needed = ["get", "create", "patch"].map(|verb| Permission {
            kind: Kind::LEASE,
            subresource: None,
            verb,
        });
        match self.denied(needed, Some(lease)).await?.first() {
            Some(denied) => {
                Err(Error::LeaseForbidden { verb: denied.verb, lease: lease.to_string() })
            }
            None => Ok(()),
        }
    }

    /// Those of the permissions that the server has denied, as far as it answers.
    async fn denied(
        &self,
        needed: impl IntoIterator<Item = Permission>,
        object: Option<&Key>,
    ) -> Result<Vec<Permission>, Error> {
        let reviews = stream::iter(needed)
            .map(async |permission| (permission, self.allows(permission, object).await));
        let (mut reviews, mut denied) = (reviews.buffered(16), Vec::new());
        while let Some((permission, answer)) = reviews.next().await {
            match answer {
                Ok(true) => {}
                Ok(false) => denied.push(permission),
                Err(failure) if is_transient(&failure) => {
                    tracing::warn!("cannot check the permissions, and goes on: {failure}");
                    break;
                }
                Err(failure) => return Err(self.blame(failure)),
            }
        }
        Ok(denied)
    }

    async fn allows(
        &self,
        permission: Permission,
        object: Option<&Key>,
    ) -> Result<bool, StatusError> {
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
        let reply = self.fetch_with_retries(Method::POST, ACCESS_REVIEWS, review.to_string());
        let review: Review =
            serde_json::from_str(&within(CHECK_TIMEOUT, reply).await?).map_err(broken)?;
        Ok(review.status.allowed)
    }

    /// Reads something without which we cannot start.
    pub(crate) async fn ask<T: DeserializeOwned>(&self, path: &str) -> Result<T, Error> {
        let reply = self.fetch_with_retries(Method::GET, path, String::new()).await;
        self.parse(&reply.map_err(|failure| self.blame(failure))?)
    }

    fn parse<T: DeserializeOwned>(&self, reply: &str) -> Result<T, Error> {
        serde_json::from_str(reply).map_err(|cause| self.blame(broken(cause)))
    }

    fn blame(&self, StatusError { code, message: cause, .. }: StatusError) -> Error {
        let url = self.url.clone();
        match code {
            // Every authenticated user may make these requests.
            Some(401 | 403) => Error::Unauthorized { url, cause },
            _ => Error::Unreachable { url, cause },
        }
    }
}
