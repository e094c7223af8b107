//! The objects without which a template's pods cannot be created, placed or started.

use std::collections::{BTreeMap, BTreeSet};

use rollcall_objects::pod::PodReferences;
use rollcall_objects::{Kind, Text, null_as_default};
use rollcall_support::ROOT_CA_BUNDLE;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{AnyWorkload, Snapshot, SnapshotPod, WorkloadHistory};
use crate::object::ObjectRef;

/// The class that stands in for a default one that cannot be seen.
pub(crate) const ASSUMED_CLASS: &str = "assumed-default";
/// What every cluster has.
const GIVEN: [(Kind, &str); 5] = [
    (Kind::STORAGE_CLASS, ASSUMED_CLASS),
    (Kind::SERVICE_ACCOUNT, "default"),
    (Kind::CONFIG_MAP, ROOT_CA_BUNDLE),
    (Kind::PRIORITY_CLASS, "system-node-critical"),
    (Kind::PRIORITY_CLASS, "system-cluster-critical"),
];

/// Objects, each with the keys that are asked of it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Needs(BTreeMap<ObjectRef, BTreeSet<Text>>);

#[derive(Default, Deserialize)]
#[serde(default)]
struct WithSpec<T: Default> {
    spec: T,
}

/// The references that a kubelet does not check, and so [`PodReferences`] lacks.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    service_account_name: Text,
    priority_class_name: Text,
    runtime_class_name: Text,
    resource_claims: Vec<ResourceClaim>,
    volumes: Vec<Volume>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ResourceClaim {
    resource_claim_name: Text,
    resource_claim_template_name: Text,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Volume {
    persistent_volume_claim: ClaimSource,
    ephemeral: Ephemeral,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ClaimSource {
    claim_name: Text,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Ephemeral {
    volume_claim_template: WithSpec<ClaimSpec>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ClaimSpec {
    #[serde(deserialize_with = "null_as_default")]
    storage_class_name: Text,
    volume_name: Text,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ClaimTemplates {
    volume_claim_templates: Vec<WithSpec<ClaimSpec>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Data {
    data: BTreeMap<Text, IgnoredAny>,
    binary_data: BTreeMap<Text, IgnoredAny>,
}

impl Needs {
    /// Those of a workload's present template.
    pub(crate) fn of_workload(workload: &AnyWorkload) -> Result<Self, serde_json::Error> {
        let (template, namespace) = (&workload.template, &workload.name.key.namespace);
        let mut needs = Self::of_spec(namespace, template.decode()?, template.decode()?);
        if workload.has_volume_claims() {
            let WithSpec::<ClaimTemplates> { spec } = serde_json::from_str(&workload.json)?;
            for claim in spec.volume_claim_templates {
                needs.add(Kind::STORAGE_CLASS, namespace, claim.spec.storage_class_name);
            }
        }
        Ok(needs)
    }

    /// Those of a pod, as far as the snapshot has kept them.
    pub(crate) fn of_pod(pod: &SnapshotPod) -> Result<Self, serde_json::Error> {
        let (references, spec) =
            (serde_json::from_str(&pod.json)?, serde_json::from_str(&pod.json)?);
        Ok(Self::of_spec(&pod.pod.meta.key.namespace, references, spec))
    }

    /// Those of the revisions of a workload that have a ready pod.
    pub(crate) fn of_running(
        history: &WorkloadHistory,
        snapshot: &Snapshot,
    ) -> Result<Self, serde_json::Error> {
        let ready = snapshot.pods_of(history).filter(|(pod, _)| pod.pod.is_ready);
        let owners = ready.filter_map(|(pod, revision)| {
            history.set_of(&pod.pod).or(revision.is_current.then_some(&history.workload))
        });
        let mut needs = Self::default();
        for owner in owners.map(|owner| (&owner.name, owner)).collect::<BTreeMap<_, _>>().values() {
            needs.extend(&Self::of_workload(owner)?);
        }
        Ok(needs)
    }

    fn of_spec(namespace: &str, references: WithSpec<PodReferences>, pod: WithSpec<Spec>) -> Self {
        let (mut needs, spec) = (Self::default(), pod.spec);
        for reference in references.spec.iter() {
            if let Some(keys) = needs.add(reference.kind, namespace, reference.name.clone()) {
                keys.extend(reference.keys.iter().cloned());
            }
        }
        needs.add(Kind::SERVICE_ACCOUNT, namespace, spec.service_account_name);
        needs.add(Kind::PRIORITY_CLASS, namespace, spec.priority_class_name);
        needs.add(Kind::RUNTIME_CLASS, namespace, spec.runtime_class_name);
        for claim in spec.resource_claims {
            needs.add(Kind::RESOURCE_CLAIM, namespace, claim.resource_claim_name);
            needs.add(Kind::RESOURCE_CLAIM_TEMPLATE, namespace, claim.resource_claim_template_name);
        }
        for Volume { persistent_volume_claim, ephemeral } in spec.volumes {
            needs.add(Kind::PERSISTENT_VOLUME_CLAIM, namespace, persistent_volume_claim.claim_name);
            let class = ephemeral.volume_claim_template.spec.storage_class_name;
            needs.add(Kind::STORAGE_CLASS, namespace, class);
        }
        needs
    }

    /// With the class of each of its claims that has no volume yet.
    pub(crate) fn with_classes(mut self, snapshot: &Snapshot) -> Result<Self, serde_json::Error> {
        let claims: Vec<_> = self.of_kind(Kind::PERSISTENT_VOLUME_CLAIM).cloned().collect();
        for json in claims.iter().filter_map(|claim| snapshot.others.get(claim)) {
            let WithSpec::<ClaimSpec> { spec } = serde_json::from_str(json)?;
            if spec.volume_name.is_empty() {
                self.add(Kind::STORAGE_CLASS, "", spec.storage_class_name);
            }
        }
        Ok(self)
    }

    fn add(&mut self, kind: Kind, namespace: &str, name: Text) -> Option<&mut BTreeSet<Text>> {
        let is_needed = !name.is_empty() && !GIVEN.contains(&(kind, &name));
        is_needed.then(|| self.0.entry(ObjectRef::new(kind, namespace, name)).or_default())
    }

    pub(crate) fn extend(&mut self, others: &Self) {
        for (name, keys) in others.iter() {
            self.0.entry(name.clone()).or_default().extend(keys.iter().cloned());
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&ObjectRef, &BTreeSet<Text>)> {
        self.0.iter()
    }

    pub(crate) fn of_kind(&self, kind: Kind) -> impl Iterator<Item = &ObjectRef> {
        self.0.keys().filter(move |name| name.kind == kind)
    }

    /// The keys that are asked of an object, if it is needed at all.
    pub(crate) fn keys_of(&self, name: &ObjectRef) -> Option<&BTreeSet<Text>> {
        self.0.get(name)
    }
}

/// The keys that a ConfigMap or a Secret has.
pub(crate) fn data_keys(json: &str) -> Result<BTreeSet<Text>, serde_json::Error> {
    let Data { data, binary_data } = serde_json::from_str(json)?;
    Ok(data.into_keys().chain(binary_data.into_keys()).collect())
}
