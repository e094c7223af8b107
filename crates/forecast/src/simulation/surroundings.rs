//! The objects that played workloads refer to, and stand-ins for those that are taken to exist.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rollcall_objects::storage::{PersistentVolume, PersistentVolumeClaim};
use rollcall_objects::{Kind, Text};
use rollcall_support::annotations::ASSUME_PRESENT;
use rollcall_support::kind_and_name;
use serde_json::{Map, Value, json};

use super::pod_behaviour::PodBehaviour;
use crate::environment::Environment;
use crate::error::Error;
use crate::object::{Object, ObjectRef};
use crate::snapshot::{
    Needs, Presence, Snapshot, SnapshotNode, SnapshotPod, WorkloadHistory, data_keys, with_prefix,
};

/// What a scenario plays.
pub(super) struct Cast<'a> {
    pub(super) histories: &'a BTreeMap<ObjectRef, WorkloadHistory>,
    pub(super) pods: &'a [Arc<SnapshotPod>],
    pub(super) nodes: &'a [Arc<SnapshotNode>],
    pub(super) budgets: &'a BTreeSet<ObjectRef>,
}

impl Cast<'_> {
    /// Every object that a run begins with, before `wanted` is applied.
    pub(super) fn environment(
        &self,
        snapshot: &Snapshot,
        wanted: &[Object],
        behaviour: &PodBehaviour,
        assumes_all: bool,
    ) -> Result<Environment, Error> {
        let Self { histories, pods, nodes, budgets } = *self;
        let names = histories.keys().chain(wanted.iter().map(|object| &object.name));
        let keys = names.map(|name| &name.key).chain(pods.iter().map(|pod| &pod.pod.meta.key));
        let namespaces =
            keys.map(|key| key.namespace.clone()).filter(|name| !name.is_empty()).collect();
        let mut environment = Environment::of(snapshot, &namespaces)?;
        environment.0.extend(
            nodes.iter().map(|node| node.object()).map(|Object { name, value }| (name, value)),
        );
        environment.take(snapshot, budgets)?;
        for (name, history) in histories {
            environment
                .take(snapshot, history.objects().collect::<Vec<_>>().iter().chain([name]))?;
        }
        surround(&mut environment, snapshot, histories, pods, assumes_all)?;
        for pod in pods {
            let name = ObjectRef { kind: Kind::POD, key: pod.pod.meta.key.clone() };
            environment.0.insert(name, behaviour.script_present(pod, snapshot.now)?);
        }
        Ok(environment)
    }
}

/// Adds what these workloads and pods need. Whatever cannot be seen is taken to exist, and so is
/// what a running revision uses, or with `assumes_all` anything.
fn surround(
    environment: &mut Environment,
    snapshot: &Snapshot,
    histories: &BTreeMap<ObjectRef, WorkloadHistory>,
    pods: &[Arc<SnapshotPod>],
    assumes_all: bool,
) -> Result<(), Error> {
    let (mut needs, mut running) = (Needs::default(), Needs::default());
    for history in histories.values() {
        let active = history.sets.values().filter(|set| set.wanted > 0);
        for workload in active.chain([&history.workload]) {
            needs.extend(&Needs::of_workload(workload)?);
        }
        if let Some(present) = snapshot.workloads.get(&history.workload.name) {
            running.extend(&Needs::of_running(&history.with(Arc::clone(present))?, snapshot)?);
        }
    }
    for pod in pods.iter().filter(|pod| !pod.pod.is_ready) {
        needs.extend(&Needs::of_pod(pod)?);
    }
    let needs = needs.with_classes(snapshot)?;
    let running = if assumes_all { &needs } else { &running };

    let mut assumed_claims = storage(environment, snapshot, histories, pods, &needs)?;
    for (name, keys) in needs.iter() {
        let presence = snapshot.presence(name);
        let is_running = running.keys_of(name).is_some() && !snapshot.is_removed(name);
        if presence == Presence::Absent && !is_running {
            continue;
        }
        environment.take(snapshot, [name])?;
        match name.kind {
            Kind::PERSISTENT_VOLUME_CLAIM if presence == Presence::Present => {}
            Kind::PERSISTENT_VOLUME_CLAIM => assumed_claims.push(name.clone()),
            Kind::CONFIG_MAP | Kind::SECRET => {
                let is_known = presence == Presence::Present && !snapshot.is_sealed(name);
                let keys = if is_known { running.keys_of(name) } else { Some(keys) };
                let kept = keys.into_iter().flatten().filter(|key| {
                    !snapshot.dropped_keys.contains(&(name.clone(), Text::clone(key)))
                });
                add_keys(environment.stand_in(name), kept)?;
            }
            Kind::RESOURCE_CLAIM | Kind::RESOURCE_CLAIM_TEMPLATE => _ = environment.0.remove(name),
            _ => _ = environment.stand_in(name),
        }
    }
    agree_on_priorities(environment, snapshot, histories);

    let mut by_namespace = BTreeMap::<_, Vec<_>>::new();
    for claim in &assumed_claims {
        by_namespace
            .entry(&claim.key.namespace)
            .or_default()
            .push(kind_and_name(claim.kind, &claim.key.name));
    }
    for (namespace, names) in by_namespace {
        let patch =
            json!({"metadata": {"annotations": {ASSUME_PRESENT: abridge(names).join(",")}}});
        json_patch::merge(
            environment.stand_in(&ObjectRef::new(Kind::NAMESPACE, "", namespace)),
            &patch,
        );
    }
    Ok(())
}

/// Puts `data-db-1?` for `data-db-10` to `data-db-19`, and so on, as annotations have a limit.
fn abridge(mut names: Vec<String>) -> Vec<String> {
    let mut done = Vec::new();
    while !names.is_empty() {
        let mut tens = BTreeMap::<_, BTreeSet<_>>::new();
        for name in std::mem::take(&mut names) {
            let (stem, marks) = name.split_at(name.trim_end_matches('?').len());
            match stem.strip_suffix(|letter: char| letter.is_ascii_digit()) {
                Some(stem) => _ = tens.entry(format!("{stem}?{marks}")).or_default().insert(name),
                None => done.push(name),
            }
        }
        for (pattern, members) in tens {
            if members.len() == 10 { names.push(pattern) } else { done.extend(members) }
        }
    }
    done
}

/// Adds claims and volumes, and returns the bound claims whose volumes cannot be seen.
fn storage(
    environment: &mut Environment,
    snapshot: &Snapshot,
    histories: &BTreeMap<ObjectRef, WorkloadHistory>,
    pods: &[Arc<SnapshotPod>],
    needs: &Needs,
) -> Result<Vec<ObjectRef>, Error> {
    let kind = Kind::PERSISTENT_VOLUME_CLAIM;
    let mut claims: BTreeSet<_> = needs.of_kind(kind).cloned().collect();
    let mounted = pods.iter().flat_map(|pod| pod.spec.claim_keys(&pod.pod.meta.key));
    let mounted: BTreeSet<_> = mounted.map(|key| ObjectRef { kind, key }).collect();
    let mut makes_claims = needs.of_kind(Kind::STORAGE_CLASS).next().is_some();
    for set in
        histories.values().map(|history| &history.workload).filter(|set| set.has_volume_claims())
    {
        for template in
            set.as_stateful_set().iter().flat_map(|set| &set.spec.volume_claim_templates)
        {
            let stem = format!("{}-{}-", template.metadata.name, set.name.key.name);
            let named =
                with_prefix(&snapshot.others, ObjectRef { kind, key: set.name.key.sibling(stem) });
            claims.extend(
                named
                    .map(|(name, _)| name)
                    .filter(|claim| set.is_volume_claim(&claim.key.name))
                    .cloned(),
            );
        }
        makes_claims = true;
    }
    claims.extend(mounted);
    environment.take(snapshot, &claims)?;

    let has_nodes = !snapshot.nodes.is_empty();
    let mut assumed = Vec::new();
    for (name, json) in claims.iter().filter_map(|name| Some((name, snapshot.others.get(name)?))) {
        let PersistentVolumeClaim { spec, .. } = serde_json::from_str(json)?;
        let Some(volume) = spec.volume_name else {
            makes_claims = true;
            continue;
        };
        let volume = ObjectRef::new(Kind::PERSISTENT_VOLUME, "", volume);
        environment.take(snapshot, [&volume])?;
        assumed.extend((snapshot.presence(&volume) == Presence::Unseen).then(|| name.clone()));
    }
    for (name, json) in snapshot.all_of(Kind::PERSISTENT_VOLUME).filter(|_| makes_claims) {
        let PersistentVolume { spec, .. } = serde_json::from_str(json)?;
        if spec.claim_ref.is_none_or(|claim| claim.uid.is_none()) {
            environment.take(snapshot, [name])?;
        }
    }
    // Assumed nodes are in none of the real zones.
    for (name, object) in environment.0.iter_mut().filter(|_| !has_nodes) {
        match name.kind {
            Kind::PERSISTENT_VOLUME if object.pointer("/spec/local").is_none() => {
                json_patch::merge(
                    object,
                    &json!({"metadata": {"labels": null}, "spec": {"nodeAffinity": null}}),
                );
            }
            Kind::STORAGE_CLASS => json_patch::merge(object, &json!({"allowedTopologies": null})),
            _ => {}
        }
    }
    Ok(assumed)
}

fn add_keys<'a>(object: &mut Value, keys: impl Iterator<Item = &'a Text>) -> Result<(), Error> {
    let own = data_keys(&object.to_string())?;
    let data: Map<_, _> =
        keys.filter(|key| !own.contains(*key)).map(|key| (key.to_string(), "".into())).collect();
    if !data.is_empty() {
        json_patch::merge(object, &json!({"data": data}));
    }
    Ok(())
}

/// A class that stands in has the value that pods show, as admission refuses any other.
fn agree_on_priorities(
    environment: &mut Environment,
    snapshot: &Snapshot,
    histories: &BTreeMap<ObjectRef, WorkloadHistory>,
) {
    for history in histories.values() {
        let spec = &history.workload.pod.spec;
        let Some(class) = &spec.priority_class_name else { continue };
        let name = ObjectRef::new(Kind::PRIORITY_CLASS, "", class);
        let is_made_up = snapshot.presence(&name) != Presence::Present;
        let Some(object) = environment.0.get_mut(&name).filter(|_| is_made_up) else { continue };
        let present = snapshot.workloads.get(&history.workload.name);
        let is_kept = present.is_some_and(|present| {
            present.pod.spec.priority_class_name == spec.priority_class_name
        });
        let live = snapshot.pods_of(history).next().filter(|_| is_kept && spec.priority == 0);
        let policy = Some(&spec.preemption_policy).filter(|policy| !policy.is_empty());
        let value = live.map_or(spec.priority, |(pod, _)| pod.spec.priority);
        json_patch::merge(object, &json!({"value": value, "preemptionPolicy": policy}));
    }
}

#[cfg(test)]
mod tests {
    use wildmatch::WildMatch;

    use super::*;

    #[test]
    fn abridged_claims_stand_for_the_same_ordinals() {
        let claim = |ordinal| format!("data-db-{ordinal}");
        let is_listed = |ordinal: &u32| *ordinal < 2345 && *ordinal != 1234;
        let abridged = abridge((0..3000).filter(is_listed).map(claim).collect());
        assert!(abridged.len() < 100, "{abridged:?}");
        let patterns: Vec<_> = abridged.iter().map(|pattern| WildMatch::new(pattern)).collect();
        for ordinal in 0..3000 {
            let matches = patterns.iter().any(|pattern| pattern.matches(&claim(ordinal)));
            assert_eq!(matches, is_listed(&ordinal), "{ordinal}");
        }
    }
}
