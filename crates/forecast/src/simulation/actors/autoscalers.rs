//! HorizontalPodAutoscalers under an unchanged load: each brings its workload back to size.

use rollcall_api::{Patch, Subresource, WriteOptions};
use rollcall_objects::{Kind, Time};
use rollcall_world::World;
use serde_json::json;

use crate::error::Error;
use crate::object::{Object, ObjectRef};
use crate::simulation::Scenario;
use crate::snapshot::{AnyWorkload, Autoscaler};

/// kube-controller-manager looks at each autoscaler this often.
const SYNC_SECONDS: u32 = 15;

/// The sizes that are yet to be set. Nothing else scales a workload, so once is enough.
pub(in crate::simulation) struct Autoscalers {
    sizes: Vec<(ObjectRef, u32)>,
    due: Time,
}

impl Autoscalers {
    /// An autoscaler among `wanted` takes the place of the scenario's.
    pub(in crate::simulation) fn new(
        scenario: &Scenario,
        wanted: &[Object],
        world: &World,
    ) -> Result<Self, Error> {
        let edited =
            wanted.iter().filter(|object| object.name.kind == Kind::HORIZONTAL_POD_AUTOSCALER);
        let edited = edited.map(|object| Autoscaler::read(&object.value.to_string()));
        let (edited, mut sizes) = (edited.collect::<Result<Vec<_>, _>>()?, Vec::new());
        for name in scenario.histories.keys().filter(|name| !scenario.pruned.contains(name)) {
            let own = edited.iter().find(|autoscaler| autoscaler.target.as_ref() == Some(name));
            let Some(autoscaler) = own.cloned().or(scenario.snapshot.autoscaler_of(name)?) else {
                continue;
            };
            let replicas =
                AnyWorkload::read(name.kind, &world.api().read(name.kind, &name.key)?.json.text())?
                    .wanted;
            let size = autoscaler.size_for(replicas);
            sizes.extend((size != replicas).then(|| (name.clone(), size)));
        }
        Ok(Self { sizes, due: scenario.now.plus_seconds(SYNC_SECONDS) })
    }

    pub(in crate::simulation) fn due(&self) -> Option<Time> {
        (!self.sizes.is_empty()).then_some(self.due)
    }

    pub(in crate::simulation) fn act(&mut self, world: &mut World) -> Result<(), Error> {
        for (name, replicas) in self.sizes.drain(..) {
            let patch = Patch::Merge(json!({"spec": {"replicas": replicas}}));
            let scaled = world.act(|api, now| {
                api.patch(
                    name.kind,
                    &name.key,
                    Subresource::Scale,
                    &patch,
                    WriteOptions::default(),
                    now,
                )
            });
            scaled.map_err(|cause| Error::of(&name, cause))?;
        }
        Ok(())
    }
}
