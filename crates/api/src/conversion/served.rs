//! Stored objects as a client reads them.

use std::convert::Infallible;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use rollcall_objects::Kind;
use rollcall_objects::codec::Json;
use rollcall_objects::status::StatusError;
use serde_json::Value;

use crate::errors::Result;
use crate::state::State;
use crate::{CustomKind, WriteOptions};

/// The version, as it was defined then, in which an object was found to read as it is stored.
#[derive(Default)]
struct Unchanged(Mutex<Weak<CustomKind>>);

/// Converts, prunes and defaults objects. One that needed none of that is not looked at again
/// until it or its definition changes.
pub(crate) fn served_as(
    state: &State,
    kind: Kind,
    objects: &[Json],
    options: WriteOptions,
) -> Result<Vec<Json>> {
    let version = state.definitions.get(kind).map(Arc::downgrade);
    let mut served = objects.to_vec();
    let is_known = |json: &Json| {
        version.as_ref().is_some_and(|version| noted(json, |known| known.ptr_eq(version)))
    };
    let unknown: Vec<_> = served.iter_mut().filter(|json| !is_known(json)).collect();
    let parsed = unknown.iter().map(|json| json.parse().map_err(StatusError::internal));
    let mut values = parsed.collect::<Result<Vec<Value>>>()?;
    super::from_storage(state, kind, &mut values, options)?;
    for (json, value) in unknown.into_iter().zip(values) {
        let converted = Json::print(&value, None).map_err(StatusError::internal)?;
        match &version {
            Some(version) if converted == *json => noted(json, |known| known.clone_from(version)),
            _ => *json = converted,
        }
    }
    Ok(served)
}

fn noted<T>(json: &Json, access: impl FnOnce(&mut Weak<CustomKind>) -> T) -> T {
    let Ok(note) = json.memo().get_or_try(|| Ok::<_, Infallible>(Unchanged::default()));
    access(&mut note.0.lock().unwrap_or_else(PoisonError::into_inner))
}
