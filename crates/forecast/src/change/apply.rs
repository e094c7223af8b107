//! Applies manifests to a copy of the cluster's API, as `kubectl apply` would: one after another.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rollcall_api::{
    AdmissionPlugins, Api, ApiConfig, FieldValidation, Patch, Subresource, WriteOptions,
};
use rollcall_objects::codec::Encoded;
use rollcall_objects::manifest::Document;
use rollcall_objects::patch::apply_patch;
use rollcall_objects::status::StatusError;
use rollcall_objects::{Annotations, Kind, Time, WireMeta};
use serde_json::{Value, json};

use super::deployed::deployed_fields;
use super::{Change, Entry, stored_form};
use crate::environment::{Environment, definition_of, restore};
use crate::error::Error;
use crate::object::{Object, ObjectRef};
use crate::snapshot::{AnyWorkload, Presence, Snapshot};

pub(super) const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";

/// What comes of applying manifests.
#[derive(Default)]
pub(crate) struct Applied {
    /// Each object as the server would store it, in the order of the manifests.
    pub(crate) objects: Vec<Object>,
    /// How many objects of each kind could not be checked, as nothing gives their schema.
    pub(crate) unchecked: BTreeMap<String, u32>,
    /// The objects that may exist, and were checked as if they did not.
    pub(crate) unread: Vec<ObjectRef>,
    /// The Secrets that exist, and that the manifests give as well.
    pub(crate) sealed: Vec<ObjectRef>,
    /// Those of them that cannot be changed.
    pub(crate) immutable_secrets: Vec<ObjectRef>,
    /// The workloads that exist, with no record of what was last applied to them.
    pub(crate) unrecorded: BTreeSet<ObjectRef>,
}

/// What kubectl sends for one object.
pub(super) enum Submission {
    Create(Value),
    Patch(Value),
}

impl Change<'_> {
    /// The first object that the server would refuse is an error.
    pub(crate) fn apply(&self, snapshot: &Snapshot) -> Result<Applied, Error> {
        let (mut api, mut applied) = (self.api(snapshot, true)?, Applied::default());
        self.apply_to(&mut api, snapshot, &mut applied).map(|()| applied)
    }

    /// For manifests that were applied long ago, whatever would be said of them today.
    pub(crate) fn apply_leniently(&self, snapshot: &Snapshot) -> Result<Vec<Object>, Error> {
        let (mut api, mut applied) = (self.api(snapshot, false)?, Applied::default());
        self.apply_to(&mut api, snapshot, &mut applied).map(|()| applied.objects)
    }

    fn api(&self, snapshot: &Snapshot, is_strict: bool) -> Result<Api, Error> {
        // Accounts and RuntimeClasses concern pods, which a simulation admits. No controller runs
        // here to lift a new node's taint or a claim's finalizer.
        let mut off = vec![
            "RuntimeClass",
            "ServiceAccount",
            "StorageObjectInUseProtection",
            "TaintNodesByCondition",
        ];
        if !is_strict {
            off.extend([
                "NamespaceLifecycle",
                "PodSecurity",
                "ValidatingAdmissionPolicy",
                "ResourceQuota",
            ]);
        }
        // Which addresses the cluster gives to Services cannot be seen.
        let anywhere = ["0.0.0.0/0", "::/0"].into_iter().flat_map(str::parse);
        let config = ApiConfig {
            plugins: AdmissionPlugins::default().without(&off),
            service_ranges: anywhere.collect(),
            ..ApiConfig::default()
        };
        // Its UIDs must differ from those of any simulation, and of an earlier call.
        let mut api = Api::new(!(snapshot.others.len() as u64 * 2 + u64::from(is_strict)), config);
        let mut environment = Environment::of(snapshot, &self.namespaces())?;
        // A class cannot be changed, so a stand-in would have the real one refused.
        for class in self.entries.iter().filter(|entry| entry.built_in == Some(Kind::STORAGE_CLASS))
        {
            environment.0.remove(&ObjectRef::new(Kind::STORAGE_CLASS, "", &*class.document.name));
        }
        let services = snapshot.all_of(Kind::SERVICE).filter(|(_, json)| json.contains("nodePort"));
        environment
            .take(snapshot, services.filter(|_| self.sets_node_port()).map(|(name, _)| name))?;
        environment.restore(&mut api)?;
        Ok(api)
    }

    pub(super) fn sets_node_port(&self) -> bool {
        let mut services =
            self.entries.iter().filter(|entry| entry.built_in == Some(Kind::SERVICE));
        services.any(|service| service.document.json.contains("nodePort"))
    }

    fn apply_to(
        &self,
        api: &mut Api,
        snapshot: &Snapshot,
        applied: &mut Applied,
    ) -> Result<(), Error> {
        let (mut places, mut touched) = (BTreeMap::new(), BTreeSet::new());
        for entry in &self.entries {
            let name = self.name_of(entry, snapshot)?;
            let object = match &name {
                Some(name) => self.apply_one(api, entry, name, snapshot, &mut touched)?,
                None => None,
            };
            let Some(object) = object else {
                *applied.unchecked.entry(entry.document.kind.clone()).or_default() += 1;
                continue;
            };
            let name = &object.name;
            if snapshot.knows_every_kind() && snapshot.presence(name) == Presence::Unseen {
                applied.unread.push(name.clone());
            }
            if snapshot.is_sealed(name) {
                applied.sealed.push(name.clone());
                let is_immutable = object.value["immutable"] == true;
                applied.immutable_secrets.extend(is_immutable.then(|| name.clone()));
            }
            if let Some(workload) = snapshot.workloads.get(name)
                && AnyWorkload::is_simulated(name.kind)
                && last_applied(&workload.json)?.is_none()
            {
                applied.unrecorded.insert(name.clone());
            }
            let place = *places.entry(name.clone()).or_insert(applied.objects.len());
            match applied.objects.get_mut(place) {
                Some(earlier) => *earlier = object,
                None => applied.objects.push(object),
            }
        }
        Ok(())
    }

    /// None if it cannot be checked.
    fn apply_one(
        &self,
        api: &mut Api,
        entry: &Entry<'_>,
        name: &ObjectRef,
        snapshot: &Snapshot,
        applied: &mut BTreeSet<ObjectRef>,
    ) -> Result<Option<Object>, Error> {
        let refuse = |refusal: &StatusError| self.refusal(entry, refusal);
        let answer = snapshot.dry_runs.get(name).map(Result::as_ref).transpose().map_err(refuse)?;
        if let Some(definition) = definition_of(name.kind) {
            if api.get(definition.kind, &definition.key).is_none()
                && let Some(json) = snapshot.json(&definition)
            {
                restore(api, &definition, json.parse()?)?;
            }
            // Only its webhook could say what an object is in another version.
            if api.get(definition.kind, &definition.key).is_none()
                || api.is_converted_by_webhook(name.kind)
            {
                let value = answer.map(|json| json.parse()).transpose()?;
                return Ok(value.map(|value| Object { name: name.clone(), value }));
            }
        }
        let stored_name = stored_form(name, &mut entry.document.object()?)?;
        let is_first = applied.insert(stored_name.clone());
        let live = snapshot.json(&stored_name).filter(|_| is_first && !snapshot.is_sealed(name));
        // A dry run gives every new Service the same address.
        if let Some(answer) = answer.filter(|_| name.kind != Kind::SERVICE) {
            restore(api, name, answer.parse()?)?;
        } else {
            if let Some(live) = &live {
                restore(api, &stored_name, live.parse()?)?;
            } else if is_first && snapshot.is_sealed(name) {
                // It is taken to be as the manifest has it, so that no quota counts it twice.
                let mut like = entry.document.object()?;
                let fresh = json!({"immutable": null, "metadata": {"resourceVersion": null}});
                json_patch::merge(&mut like, &fresh);
                api.restore(name.kind, &name.key.namespace, like, WriteOptions::default())
                    .map_err(|refusal| refuse(&refusal))?;
            }
            // Only the live object has its `managedFields`.
            let stored =
                api.get(stored_name.kind, &name.key).map(|stored| Arc::from(stored.json.text()));
            let submission =
                Submission::of(&entry.document, name.kind, live.or(stored).as_deref())?;
            submission.send(api, name, snapshot.now).map_err(|refusal| refuse(&refusal))?;
        }
        let mut value: Value = api.read(stored_name.kind, &name.key)?.json.parse()?;
        if name.kind == Kind::RESOURCE_QUOTA {
            // Its controller would do so in a moment.
            let hard = value.pointer("/spec/hard").cloned();
            json_patch::merge(&mut value, &json!({"status": {"hard": null}}));
            json_patch::merge(&mut value, &json!({"status": {"hard": hard}}));
            restore(api, name, value.clone())?;
        }
        Ok(Some(Object { name: stored_name, value }))
    }

    fn refusal(&self, entry: &Entry<'_>, refusal: &StatusError) -> Error {
        let (namespace, origin) = (&entry.namespace, &entry.document.origin);
        if *refusal.message != *StatusError::not_found(Kind::NAMESPACE, namespace).message {
            return origin.refusal(refusal).into();
        }
        let comes_later = self.entries.iter().any(|other| {
            other.built_in == Some(Kind::NAMESPACE) && **namespace == *other.document.name
        });
        let cause = match comes_later {
            true => "does not exist yet; kubectl applies manifests in order, so put it first",
            false => "does not exist; create it, or add it to the manifests",
        };
        origin
            .error("metadata.namespace", format!("the namespace {:?} {cause}", &**namespace))
            .into()
    }
}

impl Submission {
    pub(super) fn of(
        document: &Document<'_>,
        kind: Kind,
        live: Option<&str>,
    ) -> Result<Self, Error> {
        let mut new = document.object()?;
        // A saved object is applied for what it asks, however old it is.
        if document.is_from_dump {
            let saved =
                json!({"resourceVersion": null, "uid": null, "annotations": {LAST_APPLIED: null}});
            json_patch::merge(&mut new, &json!({"metadata": saved}));
        }
        let record = json!({"metadata": {"annotations": {LAST_APPLIED: new.to_string()}}});
        json_patch::merge(&mut new, &record);
        let Some(live) = live else { return Ok(Self::Create(new)) };
        let last = last_applied(live)?.unwrap_or_default();
        Ok(Self::Patch(apply_patch(&last, &new, &live.parse()?, kind.message())))
    }

    fn send(self, api: &mut Api, name: &ObjectRef, now: Time) -> Result<(), StatusError> {
        let ObjectRef { kind, key } = name;
        let options =
            WriteOptions { field_validation: FieldValidation::Strict, ..WriteOptions::default() };
        let patch = match self {
            Self::Create(object) => {
                return api.create(*kind, &key.namespace, object, options, now).map(drop);
            }
            Self::Patch(patch) if kind.message().is_some() => Patch::Strategic(patch),
            Self::Patch(patch) => Patch::Merge(patch),
        };
        api.patch(*kind, key, Subresource::None, &patch, options, now).map(drop)
    }
}

/// What kubectl, Helm or a server-side apply last set.
fn last_applied(live: &str) -> Result<Option<Value>, serde_json::Error> {
    let metadata: WireMeta<Annotations> = Encoded::json(live).metadata()?;
    // kubectl too ignores a record that is not JSON.
    match metadata.annotations.get(LAST_APPLIED).and_then(|json| json.parse().ok()) {
        Some(recorded) => Ok(Some(recorded)),
        None => deployed_fields(live),
    }
}
