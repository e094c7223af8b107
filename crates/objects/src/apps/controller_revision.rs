//! The view of a ControllerRevision.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::pod::PodTemplate;
use crate::{ObjectMeta, WireMeta, impl_view};

/// One past or present template of a workload.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(from = "Wire")]
pub struct ControllerRevision {
    /// Its metadata.
    pub meta: ObjectMeta,
    /// Its place in the owner's history.
    pub revision: i64,
    /// The template in its data. Anyone may keep revisions, and theirs may hold anything else.
    pub template: Option<PodTemplate>,
}

impl_view!(ControllerRevision, |revision, interner| {
    if let Some(template) = &mut revision.template {
        template.share(interner);
    }
});

#[derive(Deserialize)]
struct Wire {
    metadata: WireMeta,
    #[serde(default)]
    revision: i64,
    data: Option<Box<RawValue>>,
}

#[derive(Deserialize)]
struct Data {
    spec: DataSpec,
}

#[derive(Deserialize)]
struct DataSpec {
    template: PodTemplate,
}

impl From<Wire> for ControllerRevision {
    fn from(wire: Wire) -> Self {
        let data = wire.data.and_then(|data| serde_json::from_str::<Data>(data.get()).ok());
        Self {
            meta: wire.metadata.meta(),
            revision: wire.revision,
            template: data.map(|data| data.spec.template),
        }
    }
}
