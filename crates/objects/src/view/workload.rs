//! The shape that the views of all workloads share.

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::codec::Decoder;
use crate::{Annotations, Interner, ManagedFields, ObjectMeta, StatusWrite, View, WireMeta};

/// An object with a spec and a status: the shape of every workload.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(
    from = "WireWorkload<Spec, Status>",
    bound = "Spec: WorkloadSpec, Status: Deserialize<'de> + Default"
)]
pub struct Workload<Spec, Status> {
    /// Its metadata.
    pub meta: ObjectMeta,
    /// Its annotations.
    pub annotations: Annotations,
    /// What is asked for.
    pub spec: Spec,
    /// What was last reported.
    pub status: Status,
    /// When kube-controller-manager last wrote the status.
    pub stock_wrote_status: Option<StatusWrite>,
}

/// The spec of a workload.
pub trait WorkloadSpec:
    DeserializeOwned + Clone + Default + PartialEq + Send + Sync + 'static
{
    /// Shares the parts that other objects have too.
    fn share(&mut self, _: &mut Interner) {}

    /// Keeps what it needs to know of who wrote it.
    fn note_writers(&mut self, _: &ManagedFields) {}
}

impl<Spec: WorkloadSpec, Status> View for Workload<Spec, Status>
where
    Status: DeserializeOwned + Default + PartialEq + Send + Sync + 'static,
{
    crate::meta_in!(meta);

    fn decode(object: &Decoder<'_>, _: Option<&Self>) -> Result<Self, serde_json::Error> {
        let (head, shared) = object.encoded.split();
        let Some(shared) = shared else { return head.decode() };
        let WireWorkload { metadata, spec: IgnoredAny, status } = head.decode()?;
        Ok(WireWorkload { metadata, spec: Spec::clone(&*shared.view()?), status }.into())
    }

    fn share(&mut self, interner: &mut Interner) {
        self.spec.share(interner);
    }
}

#[derive(Deserialize)]
struct WireWorkload<Spec, Status> {
    metadata: WireMeta<Annotations, ManagedFields>,
    #[serde(default)]
    spec: Spec,
    #[serde(default)]
    status: Status,
}

impl<Spec: WorkloadSpec, Status> From<WireWorkload<Spec, Status>> for Workload<Spec, Status> {
    fn from(WireWorkload { metadata, mut spec, status }: WireWorkload<Spec, Status>) -> Self {
        let stock_wrote_status = metadata.managed_fields.stock_wrote_status();
        spec.note_writers(&metadata.managed_fields);
        Self {
            meta: metadata.meta(),
            annotations: metadata.annotations,
            spec,
            status,
            stock_wrote_status,
        }
    }
}
