//! Which kinds a server has, custom resources among them.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures_util::future::join_all;
use http::Method;
use rollcall_objects::Kind;
use serde::Deserialize;

use crate::status::broken;
use crate::{ApiClient, Error};

#[derive(Deserialize)]
struct Groups {
    groups: Vec<Group>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Group {
    preferred_version: Resources,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Resources {
    group_version: String,
    pub(crate) resources: Vec<Resource>,
}

#[derive(Deserialize)]
pub(crate) struct Resource {
    pub(crate) name: String,
    pub(crate) kind: String,
    pub(crate) namespaced: bool,
    #[serde(default)]
    verbs: Vec<String>,
}

impl ApiClient {
    /// Every kind that can be watched and deleted, in its group's preferred version.
    /// A group that does not answer, such as a dead metrics server, keeps its `known` kinds.
    pub async fn discover_kinds(&self, known: &[Kind]) -> Result<Arc<[Kind]>, Error> {
        let Groups { groups } = self.ask("/apis").await?;
        let mut lists = vec![self.ask::<Resources>("/api/v1").await?];
        let versions = groups.iter().map(|group| &group.preferred_version.group_version);
        let replies = versions.map(async |version| {
            let reply = self.fetch(Method::GET, &format!("/apis/{version}"), String::new()).await;
            (version, reply.and_then(|reply| serde_json::from_str(&reply).map_err(broken)))
        });
        let mut kinds = BTreeSet::new();
        for (version, reply) in join_all(replies).await {
            match reply {
                Ok(list) => lists.push(list),
                Err(failure) => {
                    tracing::debug!("cannot discover the kinds of {version}: {failure}");
                    kinds.extend(known.iter().filter(|kind| kind.api_version() == version));
                }
            }
        }
        for Resources { group_version, resources } in lists {
            let is_usable = |it: &&Resource| {
                ["watch", "delete"].iter().all(|verb| it.verbs.iter().any(|it| it == verb))
            };
            let usable = resources.iter().filter(is_usable);
            kinds.extend(
                usable.map(|it| Kind::new(&group_version, &it.kind, &it.name, it.namespaced)),
            );
        }
        Ok(kinds.into_iter().collect())
    }
}
