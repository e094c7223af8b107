//! Kinds of API object.

use std::fmt;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Names {
    api_version: &'static str,
    name: &'static str,
    plural: &'static str,
    namespaced: bool,
}

/// A kind of API object, and where the server keeps it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Kind(&'static Names);

macro_rules! kinds {
    ($($constant:ident: $api_version:literal $name:literal $plural:literal $namespaced:literal,)*) => {
        impl Kind {
            $(
                #[doc = concat!("`", $api_version, "` ", $name, ".")]
                pub const $constant: Self = Self(&Names {
                    api_version: $api_version,
                    name: $name,
                    plural: $plural,
                    namespaced: $namespaced,
                });
            )*

            /// Every kind that rollcall knows.
            pub const ALL: &[Self] = &[$(Self::$constant),*];
        }
    };
}

kinds! {
    CONTROLLER_REVISION: "apps/v1" "ControllerRevision" "controllerrevisions" true,
    DAEMON_SET: "apps/v1" "DaemonSet" "daemonsets" true,
    DEPLOYMENT: "apps/v1" "Deployment" "deployments" true,
    EVENT: "v1" "Event" "events" true,
    NAMESPACE: "v1" "Namespace" "namespaces" false,
    NODE: "v1" "Node" "nodes" false,
    POD: "v1" "Pod" "pods" true,
    REPLICA_SET: "apps/v1" "ReplicaSet" "replicasets" true,
    REPLICATION_CONTROLLER: "v1" "ReplicationController" "replicationcontrollers" true,
    RESOURCE_QUOTA: "v1" "ResourceQuota" "resourcequotas" true,
}

impl Kind {
    /// The kind that a manifest or an owner reference names.
    pub fn find(api_version: &str, name: &str) -> Option<Self> {
        let is_it = |kind: &Self| kind.name() == name && kind.api_version() == api_version;
        Self::ALL.iter().copied().find(is_it)
    }

    /// `apps/v1`, or `v1` in the core group.
    pub const fn api_version(self) -> &'static str {
        self.0.api_version
    }

    /// `apps`, or nothing in the core group.
    pub fn group(self) -> &'static str {
        self.api_version().split_once('/').map_or("", |(group, _)| group)
    }

    /// `ReplicaSet`.
    pub const fn name(self) -> &'static str {
        self.0.name
    }

    /// `replicasets`, as in URLs and RBAC rules.
    pub const fn plural(self) -> &'static str {
        self.0.plural
    }

    /// Whether its objects live in namespaces.
    pub const fn is_namespaced(self) -> bool {
        self.0.namespaced
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl fmt::Debug for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
