//! Takes workloads and nodes out of a cluster, and does the garbage collector's part. The real one
//! would take every object whose owner is not played.

use rollcall_api::{Api, WriteOptions};
use rollcall_objects::codec::Encoded;
use rollcall_objects::pod::Pod;
use rollcall_objects::status::StatusError;
use rollcall_objects::{DeleteOptions, Key, Kind, ObjectMeta, PropagationPolicy, Text, Time};
use rollcall_world::World;

use super::views;
use crate::error::Error;
use crate::simulation::Scenario;
use crate::simulation::meters::Meters;

/// Deletes the pruned workloads, with their history and their pods.
pub(in crate::simulation) fn prune(scenario: &Scenario, world: &mut World) -> Result<(), Error> {
    for history in scenario.pruned.iter().filter_map(|name| scenario.histories.get(name)) {
        let name = &history.workload.name;
        let pruned = world.act(|api, now| {
            delete(api, name.kind, &name.key, None, now)?;
            history
                .objects()
                .try_for_each(|object| delete(api, object.kind, &object.key, None, now))?;
            let mut pods = scenario.snapshot.pods_of(history).map(|(pod, _)| &pod.pod.meta.key);
            pods.try_for_each(|pod| delete(api, Kind::POD, pod, None, now))
        });
        pruned.map_err(|cause| Error::of(name, cause))?;
    }
    Ok(())
}

/// The nodes and their pods are gone in one instant.
pub(in crate::simulation) fn lose_nodes(
    nodes: &[Text],
    tie_break: u64,
    world: &mut World,
    meters: &mut Meters,
) -> Result<(), Error> {
    let mut pods = views::<Pod>(world.api(), Kind::POD)?;
    pods.retain(|pod| {
        pod.is_bound && pod.node.as_ref().is_some_and(|node| nodes.binary_search(node).is_ok())
    });
    // Whoever hears of its loss first is first to the room, or the quota, that is left.
    if tie_break % 2 == 1 {
        pods.reverse();
    }
    pods.iter().filter(|pod| pod.is_active()).for_each(|pod| meters.note_loss(pod));
    Ok(world.act(|api, now| {
        nodes
            .iter()
            .try_for_each(|node| delete(api, Kind::NODE, &Key::cluster_scoped(node), None, now))?;
        pods.iter().try_for_each(|pod| delete(api, Kind::POD, &pod.meta.key, Some(0), now))
    })?)
}

/// Deletes each of these claims if its pod, which has gone, was its only owner.
pub(in crate::simulation) fn collect_claims(
    claims: Vec<(Key, Text)>,
    world: &mut World,
) -> Result<(), Error> {
    let kind = Kind::PERSISTENT_VOLUME_CLAIM;
    for (key, pod) in claims {
        let Some(stored) = world.api().get(kind, &key) else { continue };
        let ObjectMeta { owners, deleting, .. } = Encoded::from(&stored.json).metadata()?;
        if !deleting && matches!(&*owners, [only] if only.uid == pod) {
            world.act(|api, now| delete(api, kind, &key, None, now))?;
        }
    }
    Ok(())
}

fn delete(
    api: &mut Api,
    kind: Kind,
    key: &Key,
    grace_period_seconds: Option<u32>,
    now: Time,
) -> Result<(), StatusError> {
    let background = Some(PropagationPolicy::Background);
    let options = DeleteOptions {
        grace_period_seconds,
        propagation_policy: background,
        ..DeleteOptions::default()
    };
    api.delete(kind, key, &options, WriteOptions::default(), now).map(drop)
}
