//! Has the real controllers decide about a snapshot. Nothing is sent.

use std::collections::BTreeSet;

use rollcall_engine::{Engine, Update};
use rollcall_objects::codec::Encoded;
use rollcall_objects::{Kind, ResourceVersion};
use rollcall_workloads::{Waiting, WorkloadController};

use crate::error::Error;
use crate::object::ObjectRef;
use crate::options::Options;
use crate::simulation::settings;
use crate::snapshot::{AnyWorkload, Snapshot, WorkloadHistory, has_prefix, with_prefix};

pub(super) fn waiting<'a>(engine: &'a Engine, name: &ObjectRef) -> Option<&'a Waiting> {
    WorkloadController::of(name.kind)?.waiting(engine, &name.key)
}

/// An engine that has decided about these objects, and knows what that takes.
pub(super) fn decide_once(
    snapshot: &Snapshot,
    names: &[ObjectRef],
    options: &Options,
) -> Result<Engine, Error> {
    let mut engine = Engine::new(0);
    let settings = settings(snapshot, options);
    let mut controllers = Vec::from(WorkloadController::ALL);
    if !snapshot.has_rollout_controller() {
        controllers.retain(|controller| *controller != WorkloadController::Rollout);
    }
    WorkloadController::add_all(&controllers, &settings, &mut engine);
    let namespaces: BTreeSet<_> = names.iter().map(|it| &it.key.namespace).collect();
    let (families, has_daemons) =
        (families(snapshot, names)?, names.iter().any(|it| it.kind == Kind::DAEMON_SET));
    for kind in engine.kinds() {
        let mut tell = |update: Update<'_>| engine.handle_update(kind, update, snapshot.now);
        tell(Update::ListBegan);
        let mut list = |json: &str| tell(Update::Listed(Encoded::json(json)));
        for name in families.iter().filter(|name| name.kind == kind) {
            snapshot.workloads.get(name).iter().for_each(|it| list(&it.json));
            snapshot
                .pods
                .get(&name.key)
                .iter()
                .filter(|_| kind == Kind::POD)
                .for_each(|it| list(&it.json));
        }
        for namespace in &namespaces {
            snapshot.others_in(kind, namespace).for_each(|(_, json)| list(json));
        }
        if kind == Kind::NODE && has_daemons {
            snapshot.nodes.values().for_each(|it| list(&it.object().value.to_string()));
        }
        tell(Update::ListEnded(ResourceVersion::default()));
    }
    engine.advance(snapshot.now);
    Ok(engine)
}

/// The workloads and the pods that bear on these objects.
fn families(snapshot: &Snapshot, names: &[ObjectRef]) -> Result<BTreeSet<ObjectRef>, Error> {
    let (mut all, mut whole) = (BTreeSet::new(), BTreeSet::new());
    let pod = |key: &_| ObjectRef { kind: Kind::POD, key: Clone::clone(key) };
    for name in names {
        let Some(workload) = snapshot.workloads.get(name) else {
            // A budget or a CronJob may have to do with anything in its namespace.
            whole.insert(&name.key.namespace);
            continue;
        };
        let owner = snapshot.controller_of(&workload.meta);
        for workload in owner.into_iter().chain([workload]) {
            let history = WorkloadHistory::of(workload, snapshot)?;
            all.extend(snapshot.claimable(Kind::REPLICA_SET, workload));
            all.extend(snapshot.pods_near(&history).map(|it| pod(&it.pod.meta.key)));
            all.insert(workload.name.clone());
        }
        // Another's object may have the name that its next one needs.
        let stem = name.key.sibling(format!("{}-", name.key.name));
        if name.kind == Kind::DEPLOYMENT {
            let sets =
                with_prefix(&snapshot.workloads, ObjectRef { kind: Kind::REPLICA_SET, key: stem });
            all.extend(sets.map(|(name, _)| name.clone()));
        } else if name.kind == Kind::STATEFUL_SET {
            let keys = snapshot.pods.range(&stem..).map(|(key, _)| key);
            all.extend(keys.take_while(|key| has_prefix(key, &stem)).map(pod));
        }
    }
    for namespace in whole {
        let workloads =
            AnyWorkload::KINDS.into_iter().flat_map(|kind| snapshot.workloads_in(kind, namespace));
        all.extend(workloads.map(|workload| workload.name.clone()));
        all.extend(snapshot.pods_in(namespace).map(|it| pod(&it.pod.meta.key)));
    }
    Ok(all)
}
