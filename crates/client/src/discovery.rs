//! Which kinds a server has, custom resources among them.

use std::collections::BTreeSet;

use futures_util::future::try_join_all;
use rollcall_objects::Kind;
use serde::Deserialize;

use crate::{Error, Server};

#[derive(Deserialize)]
struct Groups {
    groups: Vec<Group>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Group {
    preferred_version: Resources,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Resources {
    group_version: String,
    #[serde(default)]
    resources: Vec<Resource>,
}

#[derive(Deserialize)]
struct Resource {
    name: String,
    kind: String,
    namespaced: bool,
    verbs: Vec<String>,
}

impl Server {
    /// Every kind that can be watched and deleted, in its group's preferred version.
    pub async fn discover_kinds(&self) -> Result<BTreeSet<Kind>, Error> {
        let Groups { groups } = self.ask("/apis").await?;
        let paths = groups.iter().map(|it| format!("/apis/{}", it.preferred_version.group_version));
        let lists = paths
            .chain(["/api/v1".to_owned()])
            .map(async |path| self.ask::<Resources>(&path).await);
        let mut kinds = BTreeSet::new();
        for Resources { group_version, resources } in try_join_all(lists).await? {
            let is_usable = |it: &&Resource| {
                ["watch", "delete"].iter().all(|verb| it.verbs.iter().any(|it| it == verb))
            };
            let usable = resources.iter().filter(is_usable);
            kinds.extend(
                usable.map(|it| Kind::new(&group_version, &it.kind, &it.name, it.namespaced)),
            );
        }
        Ok(kinds)
    }
}
