//! New manifests, and what each object is once kubectl has applied them.

mod deployed;

use std::collections::{BTreeMap, BTreeSet};

use rollcall_api::{
    AdmissionPlugins, Api, ApiConfig, ApiResponse, FieldValidation, Patch, Subresource,
    WriteOptions,
};
use rollcall_objects::codec::Encoded;
use rollcall_objects::manifest::{Document, Manifest};
use rollcall_objects::patch::apply_patch;
use rollcall_objects::schema::Schema;
use rollcall_objects::status::StatusError;
use rollcall_objects::{Annotations, Key, Kind, Text, Time, WireMeta};
use rollcall_world::WorldConfig;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use self::deployed::deployed_fields;
use crate::error::Error;
use crate::object::{Object, ObjectRef};
use crate::snapshot::{AnyWorkload, Snapshot};

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// A snapshot has these only to explain them.
const NOT_SIMULATED: [Kind; 4] =
    [Kind::JOB, Kind::CRON_JOB, Kind::POD_DISRUPTION_BUDGET, Kind::PERSISTENT_VOLUME_CLAIM];

/// What tells whether a manifest of any kind bears on pods.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Summary {
    metadata: SummaryMetadata,
    spec: SummarySpec,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SummaryMetadata {
    annotations: Option<BTreeMap<String, IgnoredAny>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct SummarySpec {
    template: Option<Value>,
    job_template: Option<IgnoredAny>,
    replicas: Option<IgnoredAny>,
}

impl SummarySpec {
    fn makes_pods(self) -> bool {
        #[derive(Deserialize)]
        struct Template {
            #[serde(rename = "spec")]
            _spec: IgnoredAny,
        }
        self.job_template.or(self.replicas).is_some()
            || self.template.is_some_and(|it| Template::deserialize(it).is_ok())
    }
}

/// Manifests to apply.
pub struct Change<'a> {
    entries: Vec<(ObjectRef, Document<'a>)>,
    /// Workloads that are left out.
    pub(crate) uncovered: Vec<String>,
    /// How many objects of each kind have no bearing on a rollout.
    pub(crate) passed_over: BTreeMap<String, u32>,
}

impl<'a> Change<'a> {
    /// Objects that name no namespace go into this one. If it `is_binding`, none may name another.
    pub fn read(files: &'a [Manifest], namespace: Text, is_binding: bool) -> Result<Self, Error> {
        Self::of(Document::read(files)?, &namespace, is_binding)
    }

    pub(crate) fn of(
        documents: Vec<Document<'a>>,
        namespace: &Text,
        is_binding: bool,
    ) -> Result<Self, Error> {
        let (entries, uncovered, passed_over) = Default::default();
        let mut change = Self { entries, uncovered, passed_over };
        for document in documents {
            let (kind, origin) = (kind_of(&document)?, &document.origin);
            // A custom kind may have any form, and the API names the faults of a built-in one.
            let Summary { metadata, spec } =
                serde_json::from_str(&document.json).unwrap_or_default();
            // Helm makes those for a moment, or only in its tests.
            if metadata.annotations.is_some_and(|it| it.contains_key("helm.sh/hook")) {
                *change.passed_over.entry("Helm hook".to_owned()).or_default() += 1;
                continue;
            }
            let Some(kind) =
                kind.filter(|it| Snapshot::KINDS.contains(it) && !NOT_SIMULATED.contains(it))
            else {
                match spec.makes_pods() {
                    true => change.uncovered.push(format!("{} {}", document.kind, document.name)),
                    false => *change.passed_over.entry(document.kind).or_default() += 1,
                }
                continue;
            };
            let own = Some(&*document.namespace).filter(|it| !it.is_empty());
            if let Some(own) =
                own.filter(|own| is_binding && kind.is_namespaced() && *namespace != *own)
            {
                let cause = format!("it is {own:?}, but -n says {namespace:?}");
                return Err(origin.error("metadata.namespace", cause).into());
            }
            let namespace = if kind.is_namespaced() { own.unwrap_or(namespace) } else { "" };
            let name = ObjectRef { kind, key: Key::new(namespace, &*document.name) };
            if name.key.name.is_empty() {
                return Err(origin
                    .error("metadata.name", "it is missing, and kubectl apply needs one")
                    .into());
            }
            change.entries.push((name, document));
        }
        Ok(change)
    }

    /// Whether it may bring what a container lacks for its configuration.
    pub(crate) fn has_configuration(&self) -> bool {
        [Kind::CONFIG_MAP, Kind::SECRET].iter().any(|it| self.passed_over.contains_key(it.name()))
    }

    /// Whether it has a workload of this kind.
    pub fn has_workload(&self, kind: Kind) -> bool {
        AnyWorkload::is_kind(kind) && self.entries.iter().any(|(name, _)| name.kind == kind)
    }

    /// The namespaces that it touches.
    pub fn namespaces(&self) -> BTreeSet<Text> {
        let all = self.entries.iter().map(|(name, _)| name.key.namespace.clone());
        all.filter(|it| !it.is_empty()).collect()
    }

    /// Each object merged with its present state, and completed and checked as the server would.
    pub(crate) fn resolve(&self, snapshot: &Snapshot) -> Result<Vec<Object>, Error> {
        let (mut api, mut objects) = (Api::new(0, api_config()), Vec::<Object>::new());
        for (name, document) in &self.entries {
            if let Some(json) =
                snapshot.json(name).filter(|_| api.get(name.kind, &name.key).is_none())
            {
                api.restore(name.kind, &name.key.namespace, json.parse()?, WriteOptions::default())
                    .map_err(|it| Error::of(name, it))?;
            }
            let last =
                snapshot.workloads.get(name).map(|it| deployed_fields(it)).transpose()?.flatten();
            let value = apply(
                &mut api,
                name,
                document.object()?,
                document.is_from_dump,
                last,
                snapshot.now,
            );
            let value = value.map_err(|error| document.origin.refusal(&error))?;
            match objects.iter_mut().find(|it| it.name == *name) {
                Some(earlier) => earlier.value = value,
                None => objects.push(Object { name: name.clone(), value }),
            }
        }
        Ok(objects)
    }

    /// Its workloads that exist, with no record of what was last applied to them.
    pub(crate) fn never_applied(&self, snapshot: &Snapshot) -> Vec<&ObjectRef> {
        let lacks_record = |name: &&ObjectRef| {
            snapshot.workloads.get(name).is_some_and(|it| {
                !it.annotations.contains_key(LAST_APPLIED)
                    && matches!(deployed_fields(it), Ok(None))
            })
        };
        self.entries.iter().map(|(name, _)| name).filter(lacks_record).collect()
    }
}

/// The API of a forecast. A snapshot has no accounts or RuntimeClasses, and no controller
/// would lift a new node's taint or a claim's finalizer.
pub(crate) fn api_config() -> ApiConfig {
    let plugins = AdmissionPlugins::default().without(&[
        "RuntimeClass",
        "ServiceAccount",
        "StorageObjectInUseProtection",
        "TaintNodesByCondition",
    ]);
    ApiConfig { plugins, ..WorldConfig::default().api }
}

/// None for a custom resource. A kind that its built-in group lacks is a slip, not a custom one.
fn kind_of(
    Document { api_version, kind: name, origin, .. }: &Document<'_>,
) -> Result<Option<Kind>, Error> {
    let group = api_version.split_once('/').map_or("", |(group, _)| group);
    let kind = Kind::built_in(api_version, name);
    if kind.is_some() || group.contains('.') {
        return Ok(kind);
    }
    let namesake = Schema::get().stored_kinds().find(|it| it.name().eq_ignore_ascii_case(name));
    let hint = namesake.map(|it| format!("; did you mean {it} in {}?", it.api_version()));
    let cause = format!(
        "Kubernetes has no kind {name:?} in version {api_version:?}{}",
        hint.unwrap_or_default()
    );
    Err(origin.error("kind", cause).into())
}

/// `deployed` stands in for a record of the last apply.
fn apply(
    api: &mut Api,
    ObjectRef { kind, key }: &ObjectRef,
    mut new: Value,
    is_from_dump: bool,
    deployed: Option<Value>,
    now: Time,
) -> Result<Value, StatusError> {
    // A saved object is applied for what it asks, however old it is.
    if is_from_dump {
        let saved =
            json!({"resourceVersion": null, "uid": null, "annotations": {LAST_APPLIED: null}});
        json_patch::merge(&mut new, &json!({"metadata": saved}));
    }
    let record = json!({"metadata": {"annotations": {LAST_APPLIED: new.to_string()}}});
    json_patch::merge(&mut new, &record);

    let options =
        WriteOptions { field_validation: FieldValidation::Strict, ..WriteOptions::default() };
    let answer = match api.get(*kind, key).zip(kind.message()) {
        Some((live, message)) => {
            let live: WireMeta<Annotations> =
                Encoded::json(&live.json).metadata().map_err(StatusError::internal)?;
            let recorded = live.annotations.get(LAST_APPLIED).and_then(|json| json.parse().ok());
            let patch = apply_patch(&recorded.or(deployed).unwrap_or_default(), &new, message);
            api.patch(
                *kind,
                key,
                Subresource::None,
                &Patch::Strategic(patch),
                options,
                Time::default(),
            )?
        }
        None => create(api, *kind, key, new, options, now)?,
    };
    answer.json.parse().map_err(StatusError::internal)
}

/// Creates an object, and first its namespace if that is missing.
pub(crate) fn create(
    api: &mut Api,
    kind: Kind,
    key: &Key,
    object: Value,
    options: WriteOptions<'_>,
    now: Time,
) -> Result<ApiResponse, StatusError> {
    if kind.is_namespaced()
        && api.get(Kind::NAMESPACE, &Key::cluster_scoped(&key.namespace)).is_none()
    {
        api.create(
            Kind::NAMESPACE,
            "",
            json!({"metadata": {"name": key.namespace}}),
            options,
            now,
        )?;
    }
    api.create(kind, &key.namespace, object, options, now)
}
