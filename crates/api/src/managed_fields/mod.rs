//! `managedFields`, which records the manager of each field, and server-side apply.
//!
//! An update takes the fields that it changes. An apply owns what it names, removes what it no
//! longer names unless another owns that too, and conflicts where it would change another's field.

mod field_set;
mod layout;
mod typed;
mod walks;

use rollcall_objects::Time;
use rollcall_objects::status::StatusError;
use serde_json::{Value, json};

use self::field_set::{FieldSet, Path, format_path};
use self::layout::Layout;
pub(crate) use self::typed::check_types;
use self::walks::Difference;
use crate::errors::Result;
use crate::json::Edit;
use crate::schema::ResourceSchema;
use crate::{Fields, Subresource};

const LAST_APPLIED: &str = "kubectl.kubernetes.io/last-applied-configuration";
/// The metadata that can be owned.
const OWNABLE: [&str; 5] =
    ["f:annotations", "f:finalizers", "f:generateName", "f:labels", "f:ownerReferences"];

/// The field manager of a write, as `managedFields` records it.
#[derive(Clone, Copy)]
pub(crate) struct FieldManager<'a> {
    /// Its name, such as `kubectl`.
    pub(crate) name: &'a str,
    pub(crate) now: Time,
}

/// Works out the `managedFields` that one write leaves.
pub(crate) struct FieldTracker<'a> {
    pub(crate) schema: &'a ResourceSchema,
    pub(crate) subresource: Subresource,
    pub(crate) manager: FieldManager<'a>,
}

/// One entry of `managedFields`.
struct ManagedFieldsEntry {
    /// The entry without its fields.
    head: Value,
    fields: FieldSet,
}

impl FieldTracker<'_> {
    pub(crate) fn after_creation(&self, object: &Value) -> Result<Value> {
        Ok(write(self.take(read(object), &self.schema.blank()?, object)))
    }

    /// An object that has no managers gets none before its first apply.
    pub(crate) fn after_update(&self, old: &Value, new: &Value) -> Value {
        let (stored, sent) = (&old["metadata"]["managedFields"], &new["metadata"]["managedFields"]);
        // A client may rewrite them, and clears them with `[{}]`.
        let is_rewritten =
            self.subresource == Subresource::None && !sent.items().is_empty() && sent != stored;
        match read(if is_rewritten { new } else { old }) {
            managers if managers.is_empty() => Value::Null,
            managers => write(self.take(managers, old, new)),
        }
    }

    /// The object after an apply, and its `managedFields`.
    pub(crate) fn apply(
        &self,
        live: &Value,
        wanted: &Value,
        force: bool,
    ) -> Result<(Value, Value)> {
        let (layout, root) = (Layout::of(self.schema), &Path::new());
        let mut others = read(live);
        if others.is_empty() && live["metadata"]["uid"].is_string() {
            let manager = FieldManager { name: "before-first-apply", ..self.manager };
            others = Self { manager, subresource: Subresource::None, ..*self }.take(
                others,
                &self.schema.blank()?,
                live,
            );
        }
        let mut own = self.extract_own(&mut others, "Apply");
        let last = std::mem::replace(&mut own.fields, self.fields_of(wanted));
        let owned =
            FieldSet(others.iter().chain([&own]).flat_map(|it| &it.fields.0).cloned().collect());
        let mut merged =
            walks::prune(&walks::merge(live, wanted, layout), layout, root, &last, &owned);

        let Difference { mut changed, removed } = self.difference(live, &merged);
        if !changed.0.is_empty() || !removed.0.is_empty() {
            own.head["time"] = json!(self.manager.now);
        }
        let taken = FieldSet(changed.0.union(&removed.0).cloned().collect());
        if let Some(earlier) = live["metadata"]["annotations"][LAST_APPLIED]
            .as_str()
            .filter(|_| self.manager.name == "kubectl")
        {
            // kubectl may switch between client-side and server-side apply without a conflict.
            let earlier = earlier.parse().unwrap_or_default();
            let mut unchallenged = self.fields_of(&earlier);
            unchallenged.remove_all(&self.difference(live, &earlier).changed);
            changed.remove_all(&unchallenged);
            merged["metadata"]["annotations"][LAST_APPLIED] = format!("{wanted}\n").into();
        }
        if !force {
            check_conflicts(&others, &changed)?;
        }
        others.iter_mut().for_each(|other| other.fields.remove_all(&taken));
        others.push(own);
        Ok((merged, write(others)))
    }

    /// The managers after this write has taken the fields that it changed.
    fn take(
        &self,
        mut managers: Vec<ManagedFieldsEntry>,
        old: &Value,
        new: &Value,
    ) -> Vec<ManagedFieldsEntry> {
        let Difference { changed, removed } = self.difference(old, new);
        for manager in &mut managers {
            manager.fields.0.retain(|path| !changed.has(path) && !removed.has(path));
        }
        if !changed.0.is_empty() {
            let mut own = self.extract_own(&mut managers, "Update");
            own.head["time"] = json!(self.manager.now);
            own.fields.0.extend(changed.0);
            managers.push(own);
        }
        managers
    }

    fn extract_own(
        &self,
        managers: &mut Vec<ManagedFieldsEntry>,
        operation: &str,
    ) -> ManagedFieldsEntry {
        let mut head = json!({
            "manager": self.manager.name, "operation": operation, "apiVersion": self.schema.kind().api_version(),
            "fieldsType": "FieldsV1", "time": self.manager.now,
        });
        let subresource = match self.subresource {
            Subresource::None | Subresource::Finalize => None,
            other => Some(other.name()),
        };
        head.set("subresource", subresource);
        let is_own = |entry: &mut ManagedFieldsEntry| {
            ["manager", "operation", "subresource"]
                .iter()
                .all(|field| entry.head[field] == head[field])
        };
        let known = managers.extract_if(.., is_own).next();
        known.unwrap_or(ManagedFieldsEntry { head, fields: FieldSet::default() })
    }

    fn fields_of(&self, configuration: &Value) -> FieldSet {
        let mut set = FieldSet::default();
        walks::list(configuration, Layout::of(self.schema), &Path::new(), &mut set);
        self.ownable(set)
    }

    fn difference(&self, old: &Value, new: &Value) -> Difference {
        let mut found = Difference::default();
        // A write of the status may have left the spec out, and that is most of an object.
        let without_spec =
            |object: &Value| json!({"metadata": object["metadata"], "status": object["status"]});
        let cut = (self.subresource == Subresource::Status).then(|| [old, new].map(without_spec));
        let [old, new] = cut.as_ref().map_or([old, new], |it| it.each_ref());
        walks::compare(old, new, Layout::of(self.schema), &Path::new(), &mut found);
        Difference { changed: self.ownable(found.changed), removed: self.ownable(found.removed) }
    }

    /// Leaves out what the server sets, and what a write to this subresource cannot change.
    fn ownable(&self, mut set: FieldSet) -> FieldSet {
        let (is_status, has_status) = (
            matches!(self.subresource, Subresource::Status | Subresource::Approval),
            self.schema.has_status(),
        );
        set.0.retain(|path| match path.first().map_or("", String::as_str) {
            "" | "f:apiVersion" | "f:kind" => false,
            "f:metadata" => {
                path.get(1).is_some_and(|name| OWNABLE.contains(&name.as_str()))
                    && !(is_status && self.schema.custom().is_some())
            }
            "f:status" => is_status || !has_status,
            _ => !is_status,
        });
        set
    }
}

/// A write that changes nothing but the times of its managers is no change.
pub(crate) fn keep_times_if_unchanged(old: &Value, new: &mut Value) {
    let (stored, fresh) =
        (&old["metadata"]["managedFields"], new["metadata"]["managedFields"].clone());
    let timeless = |managers: &Value| {
        let mut all = managers.items().to_vec();
        all.iter_mut().for_each(|entry| drop(entry.remove("time")));
        all.into_iter().collect::<std::collections::HashSet<_>>()
    };
    if *stored != fresh && timeless(stored) == timeless(&fresh) {
        new["metadata"].set("managedFields", stored.clone());
        if new != old {
            new["metadata"].set("managedFields", fresh);
        }
    }
}

fn check_conflicts(others: &[ManagedFieldsEntry], changed: &FieldSet) -> Result<()> {
    let mut conflicts = Vec::new();
    for ManagedFieldsEntry { head, fields } in others {
        let suffix = head["subresource"].as_str().map(|name| format!(" with subresource {name:?}"));
        let version = (head["operation"] == "Update")
            .then(|| format!(" using {}", head["apiVersion"].text()));
        let whose = format!(
            "with {}{}{}",
            head["manager"],
            suffix.unwrap_or_default(),
            version.unwrap_or_default()
        );
        conflicts.extend(
            fields.0.intersection(&changed.0).map(|path| (whose.clone(), format_path(path))),
        );
    }
    conflicts.sort_by(|one, other| one.0.cmp(&other.0));
    let summary = match &*conflicts {
        [] => return Ok(()),
        [(whose, field)] => format!("1 conflict: conflict {whose}: {field}"),
        all => {
            let lines = all.chunk_by(|one, other| one.0 == other.0).flat_map(|group| {
                let fields = group.iter().map(|(_, field)| format!("- {field}"));
                [format!("conflicts {}:", group[0].0)].into_iter().chain(fields)
            });
            format!("{} conflicts: {}", all.len(), lines.collect::<Vec<_>>().join("\n"))
        }
    };
    let error = StatusError::new(409, "Conflict", format!("Apply failed with {summary}"));
    Err(conflicts.iter().fold(error, |error, (whose, field)| {
        error.because("FieldManagerConflict", field, format!("conflict {whose}"))
    }))
}

fn read(object: &Value) -> Vec<ManagedFieldsEntry> {
    let entries =
        object["metadata"]["managedFields"].items().iter().filter(|it| it["operation"].is_string());
    let read_one = |entry: &Value| ManagedFieldsEntry {
        head: entry
            .entries()
            .filter(|(name, _)| *name != "fieldsV1")
            .map(|(name, value)| (name, value.clone()))
            .collect(),
        fields: FieldSet::read(&entry["fieldsV1"]),
    };
    entries.map(read_one).collect()
}

fn write(mut managers: Vec<ManagedFieldsEntry>) -> Value {
    managers.retain(|it| !it.fields.0.is_empty());
    managers.sort_by_cached_key(|entry| {
        ["operation", "time", "manager", "subresource"]
            .map(|field| entry.head[field].text().to_owned())
    });
    let entry = |ManagedFieldsEntry { mut head, fields }| {
        head["fieldsV1"] = fields.write();
        head
    };
    Some(managers.into_iter().map(entry).collect::<Vec<_>>()).filter(|it| !it.is_empty()).into()
}
