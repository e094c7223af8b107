//! What a cluster's admission goes by: namespaces, quotas, limits, classes and policies.

mod policies;
mod quotas;

use std::collections::{BTreeMap, BTreeSet};

use rollcall_api::{Api, ApiConfig, Reviewers, WriteOptions};
use rollcall_objects::storage::{PersistentVolume, PersistentVolumeClaim};
use rollcall_objects::{Annotations, Kind, Text, WireMeta};
use serde::Deserialize;
use serde_json::{Value, json};

pub(crate) use self::policies::{Policies, definition_of};
pub(crate) use self::quotas::{charge_of, count_usage};
use crate::error::Error;
use crate::object::ObjectRef;
use crate::snapshot::{ASSUMED_CLASS, Presence, Snapshot};

const IS_DEFAULT_CLASS: &str = "storageclass.kubernetes.io/is-default-class";
const CLASSES: [Kind; 4] =
    [Kind::PRIORITY_CLASS, Kind::RUNTIME_CLASS, Kind::STORAGE_CLASS, Kind::CSI_DRIVER];

/// Objects to put into an in-memory API as they are.
#[derive(Clone, Default)]
pub(crate) struct Environment(pub(crate) BTreeMap<ObjectRef, Value>);

impl Environment {
    /// That of these namespaces, with stand-ins for what must be there and cannot be seen.
    pub(crate) fn of(snapshot: &Snapshot, namespaces: &BTreeSet<Text>) -> Result<Self, Error> {
        let mut environment = Self::of_namespaces(snapshot, namespaces)?;
        for namespace in namespaces {
            for kind in [Kind::RESOURCE_QUOTA, Kind::LIMIT_RANGE] {
                environment
                    .take(snapshot, snapshot.others_in(kind, namespace).map(|(name, _)| name))?;
            }
            for (_, json) in snapshot.others_in(Kind::PERSISTENT_VOLUME_CLAIM, namespace) {
                let claim: PersistentVolumeClaim = serde_json::from_str(json)?;
                let class = ObjectRef::new(Kind::STORAGE_CLASS, "", claim.spec.storage_class_name);
                if !class.key.name.is_empty() && snapshot.presence(&class) == Presence::Unseen {
                    environment.stand_in(&class);
                }
            }
        }
        for kind in CLASSES {
            environment.take(snapshot, snapshot.all_of(kind).map(|(name, _)| name))?;
        }
        if assumes_default_class(snapshot)? {
            let class =
                environment.stand_in(&ObjectRef::new(Kind::STORAGE_CLASS, "", ASSUMED_CLASS));
            json_patch::merge(
                class,
                &json!({"metadata": {"annotations": {IS_DEFAULT_CLASS: "true"}}}),
            );
        }
        environment.take(snapshot, &Policies::of(snapshot, namespaces)?.objects)?;
        Ok(environment)
    }

    fn of_namespaces(snapshot: &Snapshot, namespaces: &BTreeSet<Text>) -> Result<Self, Error> {
        let mut environment = Self::default();
        for name in namespaces.iter().map(|name| ObjectRef::new(Kind::NAMESPACE, "", name)) {
            match snapshot.presence(&name) {
                Presence::Present => environment.take(snapshot, [&name])?,
                Presence::Unseen => _ = environment.stand_in(&name),
                Presence::Absent => {}
            }
        }
        Ok(environment)
    }

    /// Adds those of these objects that the snapshot has.
    pub(crate) fn take<'a>(
        &mut self,
        snapshot: &Snapshot,
        names: impl IntoIterator<Item = &'a ObjectRef>,
    ) -> Result<(), Error> {
        for name in names {
            if let Some(json) = snapshot.json(name) {
                self.0.insert(name.clone(), json.parse()?);
            }
        }
        Ok(())
    }

    /// The object of this name, made up to ask as little as one can if there is none.
    pub(crate) fn stand_in(&mut self, name: &ObjectRef) -> &mut Value {
        self.0.entry(name.clone()).or_insert_with(|| {
            let mut object = match name.kind {
                Kind::RUNTIME_CLASS => json!({"handler": "assumed"}),
                Kind::STORAGE_CLASS => {
                    json!({"provisioner": "rollcall/assumed", "allowVolumeExpansion": true})
                }
                _ => json!({}),
            };
            json_patch::merge(&mut object, &json!({"metadata": {"name": name.key.name}}));
            object
        })
    }

    pub(crate) fn restore(&self, api: &mut Api) -> Result<(), Error> {
        let (definitions, others): (Vec<_>, Vec<_>) =
            self.0.iter().partition(|(name, _)| name.kind == Kind::CUSTOM_RESOURCE_DEFINITION);
        let mut objects = definitions.into_iter().chain(others);
        objects.try_for_each(|(name, object)| restore(api, name, object.clone()))
    }
}

/// Stores an object as it is, past admission.
pub(crate) fn restore(api: &mut Api, name: &ObjectRef, object: Value) -> Result<(), Error> {
    let restored = api.restore(name.kind, &name.key.namespace, object, WriteOptions::default());
    restored.map(drop).map_err(|cause| Error::of(name, cause))
}

/// Nearly every cluster has a default class. Volumes without a class tell of one that has none.
pub(crate) fn assumes_default_class(snapshot: &Snapshot) -> Result<bool, serde_json::Error> {
    #[derive(Deserialize)]
    struct Class {
        metadata: WireMeta<Annotations>,
    }
    if snapshot.has_all(Kind::STORAGE_CLASS, &Text::default()) {
        return Ok(false);
    }
    for (_, json) in snapshot.all_of(Kind::STORAGE_CLASS) {
        let Class { metadata } = serde_json::from_str(json)?;
        if metadata.annotations.get(IS_DEFAULT_CLASS).is_some_and(|value| value == "true") {
            return Ok(false);
        }
    }
    for (_, json) in snapshot.all_of(Kind::PERSISTENT_VOLUME) {
        if serde_json::from_str::<PersistentVolume>(json)?.spec.storage_class_name.is_empty() {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Tells which of a cluster's webhooks and policies look at an object.
pub(crate) struct Matcher(Api);

impl Matcher {
    pub(crate) fn new(snapshot: &Snapshot, namespaces: &BTreeSet<Text>) -> Result<Self, Error> {
        let mut environment = Environment::of_namespaces(snapshot, namespaces)?;
        for kind in [
            Kind::MUTATING_WEBHOOK_CONFIGURATION,
            Kind::VALIDATING_WEBHOOK_CONFIGURATION,
            Kind::VALIDATING_ADMISSION_POLICY,
            Kind::VALIDATING_ADMISSION_POLICY_BINDING,
        ] {
            environment.take(snapshot, snapshot.all_of(kind).map(|(name, _)| name))?;
        }
        let mut api = Api::new(0, ApiConfig::default());
        environment.restore(&mut api)?;
        Ok(Self(api))
    }

    /// For the creation of an object, or for its update if there is one `before`.
    pub(crate) fn reviewers(
        &mut self,
        name: &ObjectRef,
        before: Option<&str>,
        object: &Value,
    ) -> Result<Reviewers, Error> {
        if let Some(before) = before {
            restore(&mut self.0, name, before.parse()?)?;
        }
        Ok(self.0.reviewers(name.kind, &name.key, object)?)
    }
}
