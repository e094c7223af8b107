//! The fields of a pod's JSON that a snapshot keeps.

use std::borrow::Cow;
use std::fmt;

use serde::de::value::MapAccessDeserializer;
use serde::de::{Error as _, IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;

/// A struct that passes some fields through unread, reads others, and drops the rest.
macro_rules! slim {
    ($name:ident { $($raw:ident)* } { $($typed:ident: $type:ty,)* }) => {
        #[derive(Default, Serialize, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        pub(super) struct $name<'j> {
            $(#[serde(borrow, skip_serializing_if = "Option::is_none")] pub(super) $raw: Option<&'j RawValue>,)*
            $(#[serde(borrow)] pub(super) $typed: $type,)*
        }
    };
}

// A field that is not named here reads as empty, in a diagnosis and in a simulation.
slim!(Slim {} { metadata: Metadata<'j>, spec: Spec<'j>, status: Status<'j>, });
slim!(Metadata {
    namespace name uid resource_version creation_timestamp deletion_timestamp
    deletion_grace_period_seconds labels owner_references finalizers
} { annotations: Annotations<'j>, });
slim!(Spec {
    node_name node_selector affinity tolerations topology_spread_constraints scheduling_gates
    host_network overhead resources priority_class_name active_deadline_seconds termination_grace_period_seconds
    priority preemption_policy
} { containers: Vec<Container<'j>>, init_containers: Vec<Container<'j>>, volumes: Vec<Volume<'j>>, });
slim!(Volume { name persistent_volume_claim ephemeral empty_dir } {});
slim!(Container { name image resources ports restart_policy } {});
slim!(ContainerStatus { name restart_count } {});
slim!(Status { phase start_time conditions } {
    container_statuses: Vec<ContainerStatus<'j>>,
    init_container_statuses: Vec<ContainerStatus<'j>>,
});

impl Volume<'_> {
    pub(super) fn holds_data(&self) -> bool {
        [&self.persistent_volume_claim, &self.ephemeral, &self.empty_dir]
            .into_iter()
            .any(Option::is_some)
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Annotations<'j> {
    #[serde(
        rename = "controller.kubernetes.io/pod-deletion-cost",
        skip_serializing_if = "Option::is_none"
    )]
    deletion_cost: Option<Cow<'j, str>>,
    #[serde(
        rename = "batch.kubernetes.io/job-completion-index",
        skip_serializing_if = "Option::is_none"
    )]
    completion_index: Option<Cow<'j, str>>,
}

/// An item of a dump, if it is a pod. Reading any other stops at its kind.
#[derive(Deserialize)]
pub(super) struct DumpedPod<'j> {
    #[serde(rename = "apiVersion", deserialize_with = "only_v1")]
    _api_version: (),
    #[serde(rename = "kind", deserialize_with = "only_pod")]
    _kind: (),
    /// No object may have it twice.
    #[serde(rename = "items")]
    _items: Option<IgnoredAny>,
    #[serde(borrow, deserialize_with = "only_object")]
    pub(super) metadata: Metadata<'j>,
    #[serde(borrow, default)]
    pub(super) spec: Spec<'j>,
    #[serde(borrow, default)]
    pub(super) status: Status<'j>,
}

fn only_v1<'j, D: Deserializer<'j>>(from: D) -> Result<(), D::Error> {
    only("v1", from)
}

fn only_pod<'j, D: Deserializer<'j>>(from: D) -> Result<(), D::Error> {
    only("Pod", from)
}

fn only<'j, D: Deserializer<'j>>(word: &str, from: D) -> Result<(), D::Error> {
    (<&str>::deserialize(from)? == word).then_some(()).ok_or_else(|| D::Error::custom("no pod"))
}

/// serde would take a list for a struct, too.
fn only_object<'j, D: Deserializer<'j>>(from: D) -> Result<Metadata<'j>, D::Error> {
    struct Object;
    impl<'j> Visitor<'j> for Object {
        type Value = Metadata<'j>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("an object")
        }

        fn visit_map<A: MapAccess<'j>>(self, fields: A) -> Result<Self::Value, A::Error> {
            Metadata::deserialize(MapAccessDeserializer::new(fields))
        }
    }
    from.deserialize_map(Object)
}
