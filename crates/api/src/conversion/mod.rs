//! One store for all versions of a kind.
//!
//! A write is converted to the storage version last of all, and a read from the version in which the
//! object was stored, which its `apiVersion` tells.

mod autoscaler;
mod custom;
mod event;
mod served;
mod webhook;

use std::slice;
use std::sync::LazyLock;

use rollcall_objects::Kind;
use rollcall_objects::status::StatusError;
use serde_json::Value;

pub(crate) use self::custom::has_webhook;
pub(crate) use self::served::served_as;
use crate::errors::Result;
use crate::json::Edit;
use crate::state::State;
use crate::{WriteOptions, defaults};

/// A version of a built-in kind that is stored as another.
struct BuiltIn {
    served: Kind,
    storage: Kind,
    to_storage: fn(&mut Value),
    from_storage: fn(&mut Value),
}

static BUILT_IN: LazyLock<[BuiltIn; 2]> = LazyLock::new(|| {
    let version = |api_version, of: Kind| Kind::new(api_version, of.name(), of.plural(), true);
    let (event, autoscaler) = (Kind::EVENT, Kind::HORIZONTAL_POD_AUTOSCALER);
    [
        BuiltIn {
            served: version(event::API_VERSION, event),
            storage: event,
            to_storage: event::to_core,
            from_storage: event::from_core,
        },
        BuiltIn {
            served: version("autoscaling/v1", autoscaler),
            storage: autoscaler,
            to_storage: autoscaler::to_v2,
            from_storage: autoscaler::to_v1,
        },
    ]
});

/// Each built-in kind that is stored as another, and that other.
pub(crate) fn built_in_versions() -> impl Iterator<Item = (Kind, Kind)> {
    BUILT_IN.iter().map(|version| (version.served, version.storage))
}

/// Whether what is stored must go through [`Api::convert`](crate::Api::convert) before a client
/// sees it as this kind.
pub fn is_converted(kind: Kind) -> bool {
    kind.resource().is_none() || BUILT_IN.iter().any(|version| version.served == kind)
}

/// Whether an object of this kind may differ from what is stored for it.
pub(crate) fn is_needed(state: &State, kind: Kind) -> bool {
    state.definitions.has(kind) || BUILT_IN.iter().any(|version| version.served == kind)
}

/// The versions that share this kind's objects, or none if it has only one.
pub(crate) fn versions(state: &State, kind: Kind) -> Vec<Kind> {
    let built_in = built_in_versions().map(<[Kind; 2]>::from).find(|pair| pair.contains(&kind));
    built_in.map_or_else(|| custom::versions(state, kind), Vec::from)
}

/// Converts objects to a version of their kind. Other values stay as they are.
pub(crate) fn convert(
    state: &State,
    to: Kind,
    objects: &mut [Value],
    options: WriteOptions,
) -> Result<()> {
    if state.definitions.has(to) {
        return custom::convert(state, to, objects, custom::IfSkipped::Relabel, options);
    }
    objects.iter_mut().try_for_each(|object| convert_built_in(to, object))
}

/// Converts stored objects. A custom one first gets the defaults that its version has by now.
pub(crate) fn from_storage(
    state: &State,
    to: Kind,
    objects: &mut [Value],
    options: WriteOptions,
) -> Result<()> {
    if !is_needed(state, to) {
        return Ok(());
    }
    custom::fill_defaults(state, to, objects)?;
    convert(state, to, objects, options)
}

/// Converts an object for the store, and returns the kind under which to put it there.
pub(crate) fn to_storage(
    state: &State,
    kind: Kind,
    object: &mut Value,
    options: WriteOptions,
) -> Result<Kind> {
    if !state.definitions.has(kind) {
        return to_storage_if_built_in(kind, object);
    }
    let storage = state.definitions.storage_version(kind);
    custom::convert(state, storage, slice::from_mut(object), custom::IfSkipped::Keep, options)?;
    Ok(storage)
}

/// Converts an object of a built-in kind to its storage version, and returns that version. Any other
/// stays as it is, so no webhook is needed.
pub fn to_storage_if_built_in(kind: Kind, object: &mut Value) -> Result<Kind> {
    let Some((_, storage)) = built_in_versions().find(|(served, _)| *served == kind) else {
        return Ok(kind);
    };
    convert_built_in(storage, object)?;
    Ok(storage)
}

/// Gives a built-in object what a trip through its storage version adds, as a real server's decoding does.
pub(crate) fn round_trip(kind: Kind, object: &mut Value) -> Result<()> {
    if to_storage_if_built_in(kind, object)? != kind {
        convert_built_in(kind, object)?;
    }
    Ok(())
}

fn convert_built_in(to: Kind, object: &mut Value) -> Result<()> {
    let is_a =
        |kind: Kind| object["apiVersion"] == kind.api_version() && object["kind"] == kind.name();
    let function = BUILT_IN.iter().find_map(|version| match to {
        _ if to == version.served && is_a(version.storage) => Some(version.from_storage),
        _ if to == version.storage && is_a(version.served) => Some(version.to_storage),
        _ => None,
    });
    let Some((function, message)) = function.zip(to.message()) else { return Ok(()) };
    function(object);
    object.set("apiVersion", to.api_version());
    // This drops what the other version lacks. An annotation of an autoscaler may hold anything.
    message.conform(object).map_err(StatusError::bad_request)?;
    defaults::apply(object, message);
    Ok(())
}
