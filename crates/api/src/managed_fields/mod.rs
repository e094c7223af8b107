//! `managedFields`, which records the manager of each field, and server-side apply.
//!
//! An update takes the fields that it changes. An apply owns what it names, removes what it no
//! longer names unless another owns that too, and conflicts where it would change another's field.

mod field_set;
mod layout;
mod typed;
mod walks;

use std::collections::{BTreeSet, HashSet};

use rollcall_objects::Time;
use rollcall_objects::status::StatusError;
use serde_json::{Value, json};

use self::field_set::FieldSet;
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
    ["annotations", "finalizers", "generateName", "labels", "ownerReferences"];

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
        Ok(write(self.take(
            read_sent(&object["metadata"]["managedFields"]),
            &self.schema.blank()?,
            object,
        )))
    }

    /// It takes those that were sent out of `new`. An object that has no managers gets none before
    /// its first apply.
    pub(crate) fn after_update(&self, old: &Value, new: &mut Value) -> Value {
        let (stored, sent) =
            (&old["metadata"]["managedFields"], new["metadata"].remove("managedFields"));
        let managers = if sent == *stored {
            read(sent)
        // A client may rewrite them, and clears them with `[{}]`.
        } else if self.subresource == Subresource::None && !sent.items().is_empty() {
            read_sent(&sent)
        } else {
            read(stored.clone())
        };
        match managers {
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
        let layout = Layout::of(self.schema);
        let mut others = read(live["metadata"]["managedFields"].clone());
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
        let mut merged = walks::merge(live, wanted, layout);
        if !last.is_empty() && last != own.fields {
            let mut owned = own.fields.clone();
            others.iter().for_each(|other| owned.add_all(&other.fields));
            merged = walks::prune(&merged, layout, [&last.0, &owned.0], Some("f:metadata"));
        }

        let Difference { mut changed, removed: mut taken } = self.difference(live, &merged);
        taken.add_all(&changed);
        if !taken.is_empty() {
            own.head["time"] = json!(self.manager.now);
        }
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
            manager.fields.remove_all(&changed);
            manager.fields.remove_all(&removed);
        }
        if !changed.is_empty() {
            let mut own = self.extract_own(&mut managers, "Update");
            own.head["time"] = json!(self.manager.now);
            let earlier = std::mem::replace(&mut own.fields, changed);
            own.fields.add_all(&earlier);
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
        let list = |[value]: [Option<&Value>; 1], (layout, is_named)| {
            value.map(|value| walks::list(value, layout, is_named)).unwrap_or_default()
        };
        self.over_ownable([configuration], list, |children| FieldSet::new(false, children))
    }

    fn difference(&self, old: &Value, new: &Value) -> Difference {
        let compare =
            |[old, new]: [Option<&Value>; 2], (layout, _)| walks::compare(old, new, layout);
        self.over_ownable([old, new], compare, |children| Difference::new([false; 2], children))
    }

    /// Has `walk` go through the same field of some objects, for each field that a write to this
    /// subresource can own. `join` makes one result of those for the children of a value.
    fn over_ownable<'v, const N: usize, T>(
        &'v self,
        objects: [&'v Value; N],
        walk: impl Fn([Option<&'v Value>; N], (Layout<'v>, bool)) -> T,
        join: impl Fn(Vec<(String, T)>) -> T,
    ) -> T {
        let is_status = matches!(self.subresource, Subresource::Status | Subresource::Approval);
        let root = Layout::of(self.schema);
        let field = |parents: [&'v Value; N], layout: Layout<'v>, name: &str| {
            (["f:", name].concat(), walk(parents.map(|it| it.get(name)), layout.field(name)))
        };
        let names: BTreeSet<_> =
            objects.iter().flat_map(|it| it.entries()).map(|(name, _)| name).collect();
        let children = names.into_iter().filter_map(|name| match &**name {
            "apiVersion" | "kind" => None,
            "metadata" => (!is_status || self.schema.custom().is_none()).then(|| {
                let (parents, (layout, _)) = (objects.map(|it| &it[name]), root.field(name));
                (
                    "f:metadata".to_owned(),
                    join(OWNABLE.map(|name| field(parents, layout, name)).into()),
                )
            }),
            "status" => {
                (is_status || !self.schema.has_status()).then(|| field(objects, root, name))
            }
            _ => (!is_status).then(|| field(objects, root, name)),
        });
        join(children.collect())
    }
}

/// Says whether a write changes anything but the times of its managers. If not, those stay too.
pub(crate) fn keep_times_unless_changed(old: &Value, new: &mut Value) -> bool {
    fn without<'a>(object: &'a Value, name: &str) -> impl Iterator<Item = (&'a String, &'a Value)> {
        object.entries().filter(move |(other, _)| *other != name)
    }
    fn timeless(managers: &Value) -> HashSet<Vec<(&String, &Value)>> {
        managers.items().iter().map(|entry| without(entry, "time").collect()).collect()
    }
    const FIELD: &str = "managedFields";
    let (stored, fresh) = (&old["metadata"], &new["metadata"]);
    let is_changed = without(stored, FIELD).ne(without(fresh, FIELD))
        || without(old, "metadata").ne(without(new, "metadata"));
    if is_changed || stored[FIELD] == fresh[FIELD] {
        return is_changed;
    }
    if timeless(&stored[FIELD]) != timeless(&fresh[FIELD]) {
        return true;
    }
    new["metadata"].set(FIELD, stored[FIELD].clone());
    false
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
        conflicts.extend(changed.in_common(fields).into_iter().map(|path| (whose.clone(), path)));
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

/// Reads a `managedFields` that [`write`] has made.
fn read(managers: Value) -> Vec<ManagedFieldsEntry> {
    let Value::Array(entries) = managers else { return Vec::new() };
    let entries = entries.into_iter().filter(|entry| entry["operation"].is_string());
    let read_one = |mut head: Value| {
        let fields = Some(head.remove("fieldsV1")).filter(field_set::has_children);
        ManagedFieldsEntry { fields: FieldSet(fields.unwrap_or_default()), head }
    };
    entries.map(read_one).collect()
}

/// Reads a client's own.
fn read_sent(managers: &Value) -> Vec<ManagedFieldsEntry> {
    let mut entries = read(managers.clone());
    entries.iter_mut().for_each(|entry| entry.fields = FieldSet::read(&entry.fields.0));
    entries
}

fn write(mut managers: Vec<ManagedFieldsEntry>) -> Value {
    managers.retain(|it| !it.fields.is_empty());
    managers.sort_by_cached_key(|entry| {
        ["operation", "time", "manager", "subresource"]
            .map(|field| entry.head[field].text().to_owned())
    });
    let entry = |ManagedFieldsEntry { mut head, fields }| {
        head["fieldsV1"] = fields.0;
        head
    };
    Some(managers.into_iter().map(entry).collect::<Vec<_>>()).filter(|it| !it.is_empty()).into()
}
