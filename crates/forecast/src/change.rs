//! New manifests, and what each object is once kubectl has applied them.

use std::collections::{BTreeMap, BTreeSet};

use rollcall_api::{Api, Fields, Options, Part, Patch};
use rollcall_objects::patch::apply_patch;
use rollcall_objects::schema::Schema;
use rollcall_objects::status::StatusError;
use rollcall_objects::{Key, Kind, Text};
use rollcall_world::{Document, Manifest, Origin};
use serde_json::{Value, json};

use crate::survey::Workload;
use crate::{Error, Name, Snapshot};

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// A snapshot has these only to explain them.
const UNPLAYED: [Kind; 4] =
    [Kind::JOB, Kind::CRON_JOB, Kind::POD_DISRUPTION_BUDGET, Kind::PERSISTENT_VOLUME_CLAIM];
/// An object of another kind makes pods if it has one of these.
const POD_MAKERS: [&str; 3] = ["/spec/template/spec", "/spec/jobTemplate", "/spec/replicas"];

/// Manifests to apply.
pub struct Change<'a> {
    entries: Vec<Entry<'a>>,
    /// Workloads that are left out.
    pub(crate) uncovered: Vec<String>,
    /// How many objects of each kind have no bearing on a rollout.
    pub(crate) passed_over: BTreeMap<String, u32>,
}

struct Entry<'a> {
    name: Name,
    object: Value,
    origin: Origin<'a>,
}

/// An object as it should be.
#[derive(Clone)]
pub(crate) struct Object {
    pub(crate) name: Name,
    pub(crate) value: Value,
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
        for Document { object, origin } in documents {
            let (kind, metadata) = (kind_of(&object, &origin)?, &object["metadata"]);
            // Helm makes those for a moment, or only in its tests.
            if metadata["annotations"]["helm.sh/hook"].is_string() {
                *change.passed_over.entry("Helm hook".to_owned()).or_default() += 1;
                continue;
            }
            let Some(kind) =
                kind.filter(|it| Snapshot::KINDS.contains(it) && !UNPLAYED.contains(it))
            else {
                if POD_MAKERS.iter().any(|pointer| object.pointer(pointer).is_some()) {
                    let name = format!("{} {}", object["kind"].text(), metadata["name"].text());
                    change.uncovered.push(name);
                    continue;
                }
                *change.passed_over.entry(object["kind"].text().to_owned()).or_default() += 1;
                continue;
            };
            let own = Some(object["metadata"]["namespace"].text()).filter(|it| !it.is_empty());
            if let Some(own) =
                own.filter(|own| is_binding && kind.is_namespaced() && *namespace != *own)
            {
                let cause = format!("it is {own:?}, but -n says {namespace:?}");
                return Err(origin.error("metadata.namespace", cause).into());
            }
            let namespace = if kind.is_namespaced() { own.unwrap_or(namespace) } else { "" };
            let name = Name { kind, key: Key::new(namespace, object["metadata"]["name"].text()) };
            if name.key.name.is_empty() {
                return Err(origin
                    .error("metadata.name", "it is missing, and kubectl apply needs one")
                    .into());
            }
            change.entries.push(Entry { name, object, origin });
        }
        Ok(change)
    }

    /// Whether it may bring what a container lacks for its configuration.
    pub(crate) fn has_configuration(&self) -> bool {
        [Kind::CONFIG_MAP, Kind::SECRET].iter().any(|it| self.passed_over.contains_key(it.name()))
    }

    /// Whether it has a workload of this kind.
    pub fn has_workload(&self, kind: Kind) -> bool {
        Workload::is_kind(kind) && self.entries.iter().any(|it| it.name.kind == kind)
    }

    /// The namespaces that it touches.
    pub fn namespaces(&self) -> BTreeSet<Text> {
        let all = self.entries.iter().map(|it| it.name.key.namespace.clone());
        all.filter(|it| !it.is_empty()).collect()
    }

    /// Each object merged with its present state, and completed and checked as the server would.
    pub(crate) fn resolve(&self, snapshot: &Snapshot) -> Result<Vec<Object>, Error> {
        let (mut api, mut objects) = (Api::new(0, usize::MAX), Vec::<Object>::new());
        for Entry { name, object, origin } in &self.entries {
            if let Some(json) =
                snapshot.json(name).filter(|_| api.get(name.kind, &name.key).is_none())
            {
                api.restore(name.kind, &name.key.namespace, json.parse()?)
                    .map_err(|it| Error::of(name, it))?;
            }
            let value =
                apply(&mut api, name, object, snapshot).map_err(|it| origin.refusal(&it))?;
            match objects.iter_mut().find(|it| it.name == *name) {
                Some(earlier) => earlier.value = value,
                None => objects.push(Object { name: name.clone(), value }),
            }
        }
        Ok(objects)
    }

    /// Its workloads that exist, with no record of what was last applied to them.
    pub(crate) fn never_applied(&self, snapshot: &Snapshot) -> Vec<&Name> {
        let lacks_record = |name: &&Name| {
            snapshot
                .workloads
                .get(name)
                .is_some_and(|it| !it.json.contains(LAST_APPLIED) && it.deployed().is_none())
        };
        self.entries.iter().map(|it| &it.name).filter(lacks_record).collect()
    }
}

impl Object {
    pub(crate) fn workload(&self) -> Option<Result<Workload, Error>> {
        let read = || Ok(Workload::read(self.name.kind, &self.value.to_string())?);
        Workload::is_kind(self.name.kind).then(read)
    }
}

/// None for a custom resource. A kind that its built-in group lacks is a slip, not a custom one.
fn kind_of(object: &Value, origin: &Origin<'_>) -> Result<Option<Kind>, Error> {
    let [api_version, name] = ["apiVersion", "kind"].map(|field| object[field].text());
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

fn apply(
    api: &mut Api,
    name @ Name { kind, key }: &Name,
    manifest: &Value,
    snapshot: &Snapshot,
) -> Result<Value, StatusError> {
    let mut new = manifest.clone();
    // A saved object is applied for what it asks, however old it is.
    let saved = json!({"resourceVersion": null, "uid": null, "annotations": {LAST_APPLIED: null}});
    if new["metadata"]["uid"].is_string() {
        json_patch::merge(&mut new["metadata"], &saved);
    }
    let record = json!({"metadata": {"annotations": {LAST_APPLIED: new.to_string()}}});
    json_patch::merge(&mut new, &record);

    let (options, now) = (Options { strict: true, ..Options::default() }, snapshot.now);
    let answer = match api.get(*kind, key).zip(kind.message()) {
        Some((live, message)) => {
            let recorded =
                live.value()?["metadata"]["annotations"][LAST_APPLIED].text().parse().ok();
            let last =
                recorded.or_else(|| snapshot.workloads.get(name)?.deployed()).unwrap_or_default();
            api.patch(
                *kind,
                key,
                Part::Main,
                &Patch::Strategic(apply_patch(&last, &new, message)),
                options,
            )?
        }
        None => {
            if kind.is_namespaced()
                && api.get(Kind::NAMESPACE, &Key::global(&key.namespace)).is_none()
            {
                api.create(
                    Kind::NAMESPACE,
                    "",
                    json!({"metadata": {"name": key.namespace}}),
                    options,
                    now,
                )?;
            }
            api.create(*kind, &key.namespace, new, options, now)?
        }
    };
    answer.json.parse().map_err(StatusError::internal)
}
