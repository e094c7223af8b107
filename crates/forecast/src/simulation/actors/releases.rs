//! Sees releases through their steps, as a user whom all satisfies: checks pass, and a manual step
//! is promoted at once.

use rollcall_api::{Patch, Subresource, WriteOptions};
use rollcall_objects::Time;
use rollcall_workloads::rollout::{self, Answer, Awaited, ON_FAILURE, PROMOTE, Standing, State};
use rollcall_world::World;
use serde_json::{Value, json};

use crate::error::Error;
use crate::object::{Object, ObjectRef};
use crate::simulation::Scenario;

/// The guarded workloads of a change. Those of others stay at their steps.
pub(in crate::simulation) struct Releases(Vec<ObjectRef>);

impl Releases {
    pub(in crate::simulation) fn new(scenario: &Scenario, wanted: &[Object]) -> Self {
        let histories = wanted.iter().filter_map(|object| scenario.histories.get(&object.name));
        let guarded =
            histories.map(|history| &history.workload).filter(|workload| workload.is_guarded());
        Self(guarded.map(|workload| workload.name.clone()).collect())
    }

    pub(in crate::simulation) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(in crate::simulation) fn pass_checks(&self, world: &mut World) {
        if !self.is_empty() {
            for query in world.take_queries() {
                world.answer_query(&query, &Answer::Passed);
            }
        }
    }

    /// Says whether it has let any go on.
    pub(in crate::simulation) fn promote(&self, world: &mut World) -> Result<bool, Error> {
        let mut has_promoted = false;
        for name @ ObjectRef { kind, key } in &self.0 {
            let Some(Standing {
                revision,
                step,
                state: State::Step(Awaited::Promotion | Awaited::Impossible(_)),
                ..
            }) = rollout::standing(world.engine(), *kind, key)
            else {
                continue;
            };
            let patch = Patch::Merge(
                json!({"metadata": {"annotations": {PROMOTE: format!("{revision}:{step}")}}}),
            );
            let before = world.api().version();
            let patched = world.act(|api, now| {
                api.patch(*kind, key, Subresource::None, &patch, WriteOptions::default(), now)
            });
            patched.map_err(|cause| Error::of(name, cause))?;
            has_promoted |= world.api().version() != before;
        }
        Ok(has_promoted)
    }

    /// When the next hold ends.
    pub(in crate::simulation) fn due(&self, world: &World) -> Option<Time> {
        let standings = self
            .0
            .iter()
            .filter_map(|name| rollout::standing(world.engine(), name.kind, &name.key));
        let ends = standings.filter_map(|standing| match standing.state {
            State::Step(Awaited::Time(end)) => Some(end),
            _ => None,
        });
        ends.filter(|end| *end > world.now()).min()
    }
}

/// Has a release that fails stay as it is, so that its pods can show why.
pub(in crate::simulation) fn keep_failures(workload: &mut Value) {
    let annotations = &workload["metadata"]["annotations"];
    let goes_back = match annotations[ON_FAILURE].as_str() {
        Some(action) => matches!(action.trim(), "abort" | "undo"),
        None => annotations.get(rollout::STEPS).is_some(),
    };
    if goes_back {
        json_patch::merge(workload, &json!({"metadata": {"annotations": {ON_FAILURE: "hold"}}}));
    }
}
