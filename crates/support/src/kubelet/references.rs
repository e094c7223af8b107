//! Whether the ConfigMaps, Secrets and claims that a pod needs are there, in a kubelet's words.

use std::collections::{BTreeMap, BTreeSet};

use rollcall_engine::{Change, Cluster, Event, Setup, Wake};
use rollcall_objects::codec::Decoder;
use rollcall_objects::pod::{Reference, Referrer};
use rollcall_objects::storage::CLAIMS;
use rollcall_objects::{Key, Kind, ObjectMeta, Source, Text, View, meta_in};
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::Kubelets;
use super::writers::{BINDINGS, CHANGE, CREATE, ROLES, Writers};
use crate::views::{ASSUMPTIONS, KUBELET_PODS, KubeletPod, is_assumed};
use crate::waiters::{Waiters, wake_all};

/// Every pod with a token mounts it, and the controller that publishes it may be off.
pub const ROOT_CA_BUNDLE: &str = "kube-root-ca.crt";
/// A controller that is not simulated would add these keys to a Secret of this type.
const TOKEN_SECRET: (&str, [&str; 3]) =
    ("kubernetes.io/service-account-token", ["ca.crt", "namespace", "token"]);

/// The keys of a ConfigMap or a Secret, without their values.
#[derive(PartialEq)]
struct Keys {
    meta: ObjectMeta,
    data: BTreeSet<Text>,
    /// A variable cannot be set from these.
    binary_data: BTreeSet<Text>,
}

impl View for Keys {
    meta_in!(meta);

    fn decode(object: &Decoder<'_>, _: Option<&Self>) -> Result<Self, serde_json::Error> {
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "camelCase")]
        struct Wire {
            metadata: ObjectMeta,
            r#type: Text,
            data: BTreeMap<Text, IgnoredAny>,
            binary_data: BTreeMap<Text, IgnoredAny>,
        }
        let Wire { metadata, r#type, data, binary_data } = object.encoded.decode()?;
        let implied = TOKEN_SECRET.1.into_iter().filter(|_| r#type == TOKEN_SECRET.0);
        Ok(Self {
            meta: metadata,
            data: data.into_keys().chain(implied.map(Text::from)).collect(),
            binary_data: binary_data.into_keys().collect(),
        })
    }
}

/// What a pod that has yet to start lacks.
#[derive(Default)]
pub(super) struct Findings {
    /// For each volume that cannot be mounted, the message of its `FailedMount` event.
    pub(super) mount_errors: Vec<String>,
    /// Each container whose environment cannot be made, and why.
    pub(super) config_errors: Vec<(Text, String)>,
    /// What is missing too, but might not be if containers ran.
    pub(super) assumptions: Vec<Event>,
}

/// What is missing of one reference.
enum Lack<'a> {
    Object,
    Key(&'a Text),
    /// It is a claim without a volume.
    Binding,
}

#[derive(Default)]
pub(super) struct References {
    waiters: Waiters,
    writers: Writers,
    /// The assumptions that the log has told of, by namespace.
    logged: BTreeMap<Text, BTreeSet<String>>,
}

impl References {
    pub(super) fn set_up(setup: &mut Setup<'_, Kubelets>) {
        for kind in [Kind::CONFIG_MAP, Kind::SECRET] {
            setup.watch(Source::<Keys>::new(kind), object_changed);
        }
        setup.watch(CLAIMS, object_changed);
        setup.watch(ASSUMPTIONS, |change, wake| {
            if let (Some(gone), None) = (&change.old, &change.new) {
                let references = &mut wake.controller.references;
                references.writers.namespace_deleted(&gone.meta.key.name);
                references.logged.remove(&gone.meta.key.name);
            }
            wake_waiters_if(change.old.is_some() && change.new.is_some(), wake);
        });
        for source in ROLES {
            setup.watch(source, |change, wake| {
                let Some(role) = &change.new else { return };
                let writers = &mut wake.controller.references.writers;
                wake_waiters_if(writers.role_changed(role, wake.cluster), wake);
            });
        }
        for source in BINDINGS {
            setup.watch(source, |change, wake| {
                let Some(binding) = &change.new else { return };
                let writers = &mut wake.controller.references.writers;
                wake_waiters_if(writers.binding_changed(binding, wake.cluster), wake);
            });
        }
        setup.watch(KUBELET_PODS, |change, wake| {
            let Self { waiters, writers, .. } = &mut wake.controller.references;
            if let (Some(gone), None) = (&change.old, &change.new) {
                for reference in gone.references.iter().flat_map(|all| all.iter()) {
                    waiters.remove(&gone.meta.key.sibling(&reference.name), &gone.meta.key);
                }
            }
            wake_waiters_if(writers.pod_changed(change, wake.cluster), wake);
        });
    }

    /// Looks for what the pod needs, and has it decided again when something that it lacks changes.
    pub(super) fn check(&mut self, pod: &KubeletPod, cluster: &Cluster) -> Findings {
        let mut findings = Findings::default();
        let Some(references) = &pod.references else { return findings };
        let (key, assumptions) = (&pod.meta.key, &mut findings.assumptions);
        // A pod gets its address after its volumes.
        for volume in references.volumes.iter().filter(|_| pod.ip.is_none()) {
            let lacks = self.lacks(key, volume, true, cluster, assumptions);
            findings.mount_errors.extend(mount_error(&key.namespace, &volume.name, &lacks));
        }
        for container in &references.containers {
            let lacks = self.lacks(key, container, false, cluster, assumptions);
            let error = lacks.first().map(|(reference, lack)| match lack {
                Lack::Key(wanted) => {
                    format!(
                        "couldn't find key {wanted} in {} {}",
                        reference.kind,
                        key.sibling(&reference.name)
                    )
                }
                _ => not_found(reference),
            });
            findings.config_errors.extend(error.map(|error| (container.name.clone(), error)));
        }
        findings
    }

    fn lacks<'a>(
        &mut self,
        pod: &Key,
        referrer: &'a Referrer,
        is_volume: bool,
        cluster: &Cluster,
        assumptions: &mut Vec<Event>,
    ) -> Vec<(&'a Reference, Lack<'a>)> {
        let mut lacks = Vec::new();
        for reference in &referrer.references {
            let key = pod.sibling(&reference.name);
            let lack = lack(reference, &key, is_volume, cluster);
            let Some(lack) = lack.filter(|_| !is_assumed(cluster, reference.kind, &key)) else {
                continue;
            };
            match self.assume(reference.kind, &key, &lack) {
                Some(event) if assumptions.contains(&event) => {}
                Some(event) => assumptions.push(event),
                None => {
                    self.waiters.add(key, pod);
                    lacks.push((reference, lack));
                }
            }
        }
        lacks
    }

    /// The warning that goes with doing without something that a container might have written.
    fn assume(&mut self, kind: Kind, key: &Key, lack: &Lack<'_>) -> Option<Event> {
        let (what, verbs) = match lack {
            Lack::Object if kind != CLAIMS.kind => (format!("{kind} {key} does not exist"), CREATE),
            Lack::Key(wanted) => (format!("{kind} {key} has no key {wanted}"), CHANGE),
            _ => return None,
        };
        let writer = self.writers.find(verbs, kind, key)?;
        let message = format!(
            "{what}. It is assumed, since pod {writer} was allowed to write it and its containers are only simulated"
        );
        if self.logged.entry(key.namespace.clone()).or_default().insert(what) {
            tracing::warn!("{message}");
        }
        Some(Event::warning("AssumedPresent", message))
    }
}

fn lack<'a>(
    reference: &'a Reference,
    key: &Key,
    is_volume: bool,
    cluster: &Cluster,
) -> Option<Lack<'a>> {
    if reference.kind == CLAIMS.kind {
        return match cluster.objects(CLAIMS).get(key) {
            Some(claim) => (claim.status.phase != "Bound").then_some(Lack::Binding),
            None => Some(Lack::Object),
        };
    }
    let Some(keys) = cluster.objects(Source::<Keys>::new(reference.kind)).get(key) else {
        let is_root_ca = reference.kind == Kind::CONFIG_MAP && reference.name == ROOT_CA_BUNDLE;
        return (!is_root_ca).then_some(Lack::Object);
    };
    let has = |key: &Text| keys.data.contains(key) || is_volume && keys.binary_data.contains(key);
    reference.keys.iter().find(|key| !has(key)).map(Lack::Key)
}

fn not_found(reference: &Reference) -> String {
    format!("{} {:?} not found", reference.kind.name().to_lowercase(), reference.name)
}

fn mount_error(
    namespace: &Text,
    volume: &Text,
    lacks: &[(&Reference, Lack<'_>)],
) -> Option<String> {
    let (Reference { kind, name, .. }, first) = lacks.first()?;
    if *kind == CLAIMS.kind {
        let cause = match first {
            Lack::Binding => "PVC is not bound".to_owned(),
            _ => {
                format!("failed to fetch PVC from API server: {} {name:?} not found", kind.plural())
            }
        };
        return Some(format!(
            "Unable to attach or mount volumes: unmounted volumes=[{volume}], unattached volumes=[], \
             failed to process volumes=[{volume}]: error processing PVC {namespace}/{name}: {cause}"
        ));
    }
    let causes = lacks.iter().map(|(reference, lack)| match (lack, reference.kind) {
        (Lack::Key(key), Kind::SECRET) => format!("references non-existent secret key: {key}"),
        (Lack::Key(key), _) => format!("configmap references non-existent config key: {key}"),
        _ => not_found(reference),
    });
    let causes = causes.collect::<Vec<_>>().join(", ");
    let causes = if lacks.len() > 1 { format!("[{causes}]") } else { causes };
    Some(format!("MountVolume.SetUp failed for volume {volume:?} : {causes}"))
}

fn object_changed<V: View>(change: &Change<V>, wake: &mut Wake<'_, Kubelets>) {
    let Some(object) = &change.new else { return };
    let pods = wake.controller.references.waiters.take(&object.meta().key);
    wake_all(wake, pods);
}

fn wake_waiters_if(is_news: bool, wake: &mut Wake<'_, Kubelets>) {
    if is_news {
        let pods = wake.controller.references.waiters.take_all();
        wake_all(wake, pods);
    }
}
