//! Who acts on a cluster beside its controllers: autoscalers, kubectl, and bad luck.

mod autoscalers;
mod drain;
mod node_autoscaler;
mod releases;
mod removal;

pub(super) use self::autoscalers::Autoscalers;
pub(crate) use self::drain::{Blocker, Drain};
pub(super) use self::node_autoscaler::NodeAutoscaler;
pub(crate) use self::node_autoscaler::{JOIN_SECONDS, NewNode};
pub(super) use self::releases::{Releases, keep_failures};
pub(super) use self::removal::{collect_claims, lose_nodes, prune};

use rollcall_api::Api;
use rollcall_objects::codec::Decoder;
use rollcall_objects::{Kind, View};

/// Every object of a kind, as a view.
fn views<V: View>(api: &Api, kind: Kind) -> Result<Vec<V>, serde_json::Error> {
    api.all(kind).map(|stored| V::decode(&Decoder::new(&stored.json), None)).collect()
}
