//! The ConfigMaps, Secrets and claims without which a pod cannot start.

use std::collections::HashSet;
use std::sync::Arc;

use serde::Deserialize;

use super::Named;
use crate::codec::Decoder;
use crate::{Kind, Text, null_as_default};

/// An object in the pod's namespace that must exist, with these keys.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Reference {
    /// ConfigMap, Secret or PersistentVolumeClaim.
    pub kind: Kind,
    /// Its name.
    pub name: Text,
    /// The keys that the pod asks for by name.
    pub keys: Vec<Text>,
}

/// A volume or a container, and what it needs, in the order in which a kubelet looks.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Referrer {
    /// The name of the volume or the container.
    pub name: Text,
    /// Never empty.
    pub references: Vec<Reference>,
}

/// What a pod's spec refers to, without what is `optional`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(from = "Spec")]
pub struct PodReferences {
    /// The volumes that some container uses. A kubelet mounts no others.
    pub volumes: Vec<Referrer>,
    /// The containers, for their `envFrom` and `env`. Init containers come first.
    pub containers: Vec<Referrer>,
}

impl PodReferences {
    /// Those of a pod.
    pub fn of(pod: &Decoder<'_>) -> Result<Arc<Self>, serde_json::Error> {
        pod.spec()
    }

    /// Every reference, whoever makes it.
    pub fn iter(&self) -> impl Iterator<Item = &Reference> {
        self.volumes.iter().chain(&self.containers).flat_map(|referrer| &referrer.references)
    }
}

impl From<Spec> for PodReferences {
    fn from(spec: Spec) -> Self {
        let containers = || spec.init_containers.iter().chain(&spec.containers);
        let mounts = containers().flat_map(|it| it.volume_mounts.iter().chain(&it.volume_devices));
        let mounted: HashSet<_> = mounts.map(|mount| &mount.name).collect();
        let referrer = |name: &Text, references: Vec<_>| {
            (!references.is_empty()).then(|| Referrer { name: name.clone(), references })
        };
        let volumes = spec.volumes.iter().filter(|volume| mounted.contains(&volume.name));
        Self {
            volumes: volumes.filter_map(|it| referrer(&it.name, it.references())).collect(),
            containers: containers().filter_map(|it| referrer(&it.name, it.references())).collect(),
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Spec {
    #[serde(deserialize_with = "null_as_default")]
    containers: Vec<Container>,
    init_containers: Vec<Container>,
    volumes: Vec<Volume>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Container {
    name: Text,
    env: Vec<EnvVar>,
    env_from: Vec<Sources>,
    volume_mounts: Vec<Named>,
    volume_devices: Vec<Named>,
}

impl Container {
    fn references(&self) -> Vec<Reference> {
        let single = self.env.iter().map(|variable| &variable.value_from);
        self.env_from.iter().chain(single).flat_map(Sources::references).collect()
    }
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct EnvVar {
    value_from: Sources,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Volume {
    name: Text,
    config_map: Option<Source>,
    secret: Option<Source>,
    persistent_volume_claim: Option<Source>,
    projected: Projected,
}

impl Volume {
    fn references(&self) -> Vec<Reference> {
        let own = [
            (Kind::CONFIG_MAP, &self.config_map),
            (Kind::SECRET, &self.secret),
            (Kind::PERSISTENT_VOLUME_CLAIM, &self.persistent_volume_claim),
        ];
        required(own).chain(self.projected.sources.iter().flat_map(Sources::references)).collect()
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Projected {
    #[serde(deserialize_with = "null_as_default")]
    sources: Vec<Sources>,
}

/// One projection, one `envFrom` or one `valueFrom`. They differ only in their fields' names.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Sources {
    #[serde(alias = "configMapRef", alias = "configMapKeyRef")]
    config_map: Option<Source>,
    #[serde(alias = "secretRef", alias = "secretKeyRef")]
    secret: Option<Source>,
}

impl Sources {
    fn references(&self) -> impl Iterator<Item = Reference> {
        required([(Kind::CONFIG_MAP, &self.config_map), (Kind::SECRET, &self.secret)])
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Source {
    #[serde(alias = "secretName", alias = "claimName")]
    name: Text,
    key: Option<Text>,
    items: Vec<KeyToPath>,
    optional: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct KeyToPath {
    key: Text,
}

fn required<const N: usize>(
    sources: [(Kind, &Option<Source>); N],
) -> impl Iterator<Item = Reference> {
    sources.into_iter().filter_map(|(kind, source)| {
        let Source { name, key, items, .. } = source.as_ref().filter(|source| !source.optional)?;
        let keys = key.iter().chain(items.iter().map(|item| &item.key)).cloned().collect();
        Some(Reference { kind, name: name.clone(), keys })
    })
}
