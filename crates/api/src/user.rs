//! Who makes a request.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

/// An authenticated user, as webhooks and reviews see one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct UserInfo {
    /// The name that bindings refer to.
    pub username: String,
    /// Tells apart users that had the same name.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub uid: String,
    /// The groups that bindings refer to.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub groups: Vec<String>,
    /// What else the authenticator knows.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub extra: BTreeMap<String, Vec<String>>,
}

impl UserInfo {
    /// A user who may do anything.
    pub fn administrator(username: &str) -> Self {
        let groups = ["system:masters", "system:authenticated"].map(String::from).into();
        Self { username: username.into(), groups, ..Self::default() }
    }

    /// Whether the user is in a group.
    pub fn is_in(&self, group: &str) -> bool {
        self.groups.iter().any(|own| own == group)
    }

    /// Whether the user may do anything, whatever the authorizers say.
    pub fn is_privileged(&self) -> bool {
        self.is_in("system:masters")
    }

    /// The author of a write that names no user.
    pub fn api_server() -> &'static Self {
        static USER: LazyLock<UserInfo> =
            LazyLock::new(|| UserInfo::administrator("system:apiserver"));
        &USER
    }
}
