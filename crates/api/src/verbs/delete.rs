//! Deleting objects: at once, or after a grace period and finalizers.

use std::slice;
use std::sync::Arc;

use rollcall_objects::status::StatusError;
use rollcall_objects::{DeleteOptions, Key, Kind, PropagationPolicy, Time};
use serde::Deserialize;
use serde_json::{Value, json};

use super::commit::{deleted, is_ready_for_removal, next_generation};
use super::preconditions::check_deletion;
use crate::attributes::{Attributes, Operation};
use crate::errors::Result;
use crate::json::Edit;
use crate::registry::Strategy;
use crate::{Api, ApiResponse, Fields, Stored, Subresource, WriteOptions, admission, conversion};

impl Api {
    /// Deletes an object, or begins to.
    pub fn delete(
        &mut self,
        kind: Kind,
        key: &Key,
        delete_options: &DeleteOptions,
        options: WriteOptions,
        now: Time,
    ) -> Result<ApiResponse> {
        let schema = self.schema(kind)?;
        let stored = self.state.store.find(kind, key)?;
        let is_reviewed = admission::may_review(&self.state, kind, Subresource::None)?;
        let mut old = if is_reviewed { stored.value() } else { stored.value_without_spec() }?;
        conversion::from_storage(&self.state, kind, slice::from_mut(&mut old), options)?;
        let attributes = Attributes {
            operation: Operation::Delete,
            old: Some(&old),
            unread_spec: (!is_reviewed).then_some(stored),
            ..self.attributes(&schema, key, options, now)
        };
        check_deletion(kind, &delete_options.preconditions, stored)?;
        // A deletion that is under way is not judged again, unless this one cuts it short.
        let granted = old["metadata"]["deletionGracePeriodSeconds"].int();
        if granted > 0
            && delete_options.grace_period_seconds.is_none_or(|asked| i64::from(asked) >= granted)
        {
            return Ok(stored.json.clone().into());
        }
        admission::mutate(&attributes, &mut Value::Null)?;
        admission::validate(&attributes, &Value::Null)?;
        if conversion::is_needed(&self.state, kind) {
            return self.delete_admitted(kind, key, delete_options, options, now);
        }
        self.delete_parsed(kind, &Arc::clone(stored), old, delete_options, options, now)
    }

    /// Deletes without asking admission or checking preconditions, as an eviction and a definition's
    /// clean-up do.
    pub(super) fn delete_admitted(
        &mut self,
        kind: Kind,
        key: &Key,
        delete_options: &DeleteOptions,
        options: WriteOptions,
        now: Time,
    ) -> Result<ApiResponse> {
        let stored = Arc::clone(self.state.store.find(kind, key)?);
        let object = stored.value_without_spec()?;
        self.delete_parsed(kind, &stored, object, delete_options, options, now)
    }

    /// `object` is `stored`, with or without its spec.
    fn delete_parsed(
        &mut self,
        kind: Kind,
        stored: &Stored,
        mut object: Value,
        delete_options: &DeleteOptions,
        options: WriteOptions,
        now: Time,
    ) -> Result<ApiResponse> {
        // Before it is deleted, since the last object of a terminating definition takes that with it.
        let strategy = Strategy::of(&self.schema(kind)?, Subresource::None);
        let (key, before) = (&stored.key, object["metadata"].clone());
        if kind == Kind::CUSTOM_RESOURCE_DEFINITION && before["deletionTimestamp"].is_null() {
            return self.delete_definition(key, object, options, now);
        }
        if let Some(propagation) = propagation(kind, delete_options, &before) {
            set_collector_finalizer(&mut object["metadata"], propagation);
        }
        let metadata = &mut object["metadata"];
        match Option::<Time>::deserialize(&before["deletionTimestamp"])
            .map_err(StatusError::internal)?
        {
            Some(deadline) => {
                shorten_grace(metadata, deadline, delete_options.grace_period_seconds, now)
            }
            None => {
                let grace = grace_seconds(kind, &object, stored, delete_options)?;
                begin_deletion(kind, &mut object, grace, now);
            }
        }
        if object["metadata"] == before {
            return Ok(stored.json.clone().into());
        }
        let is_gone = is_ready_for_removal(kind, &object);
        // Only a pod's last state shows that it was being deleted.
        if is_gone && kind != Kind::POD {
            object["metadata"] = before.clone();
        }
        let last_state = self.persist(kind, key, &mut object, Some(stored), is_gone, options)?;
        if is_gone && !strategy.returns_deleted_object {
            return Ok(deleted(kind, &key.name, &before["uid"]).into());
        }
        Ok(last_state.into())
    }
}

fn begin_deletion(kind: Kind, object: &mut Value, grace: u32, now: Time) {
    next_generation(object);
    object["metadata"].set("deletionTimestamp", json!(now.plus_seconds(grace)));
    if kind == Kind::NAMESPACE {
        object["status"].set("phase", "Terminating");
    } else {
        object["metadata"].set("deletionGracePeriodSeconds", grace);
    }
}

/// Only a request that names a shorter grace period changes it. It counts from the first request.
fn shorten_grace(metadata: &mut Value, deadline: Time, asked: Option<u32>, now: Time) {
    let granted = metadata["deletionGracePeriodSeconds"].int();
    let Some(grace) = asked.filter(|asked| i64::from(*asked) < granted) else { return };
    let cut_ms = (granted - i64::from(grace)).saturating_mul(1000);
    let deadline = Time::from_unix_ms(deadline.unix_ms().saturating_sub(cut_ms));
    metadata.set("deletionTimestamp", json!(deadline.max(now)));
    metadata.set("deletionGracePeriodSeconds", grace);
}

/// None if the object's finalizers are to stay as they are.
fn propagation(
    kind: Kind,
    delete_options: &DeleteOptions,
    metadata: &Value,
) -> Option<PropagationPolicy> {
    let is_chosen = metadata["deletionTimestamp"].is_string()
        || metadata["finalizers"].items().iter().any(is_gc_finalizer);
    match (delete_options.propagation_policy, delete_options.orphan_dependents) {
        (_, Some(true)) => Some(PropagationPolicy::Orphan),
        (_, Some(false)) => Some(PropagationPolicy::Background),
        // For reasons of history, these two leave their pods unless told otherwise.
        (None, None) if matches!(kind, Kind::REPLICATION_CONTROLLER | Kind::JOB) && !is_chosen => {
            Some(PropagationPolicy::Orphan)
        }
        (policy, None) => policy.filter(|_| kind != Kind::EVENT),
    }
}

fn set_collector_finalizer(metadata: &mut Value, propagation: PropagationPolicy) {
    let others = metadata["finalizers"].items().iter().filter(|it| !is_gc_finalizer(it)).cloned();
    let finalizers: Vec<_> = others.chain(propagation.finalizer().map(Value::from)).collect();
    metadata.set("finalizers", Some(finalizers).filter(|it| !it.is_empty()));
}

fn is_gc_finalizer(finalizer: &Value) -> bool {
    [PropagationPolicy::Orphan, PropagationPolicy::Foreground]
        .iter()
        .any(|it| it.finalizer() == finalizer.as_str())
}

/// Only a pod that a kubelet may be running needs time to stop.
fn grace_seconds(
    kind: Kind,
    object: &Value,
    stored: &Stored,
    delete_options: &DeleteOptions,
) -> Result<u32> {
    #[derive(Default, Deserialize)]
    #[serde(default, rename_all = "camelCase")]
    struct Spec {
        termination_grace_period_seconds: i64,
    }
    let is_finished = matches!(object["status"]["phase"].text(), "Succeeded" | "Failed");
    if kind != Kind::POD || object["spec"]["nodeName"].is_null() || is_finished {
        return Ok(0);
    }
    let own = stored.spec::<Spec>()?.termination_grace_period_seconds.max(0);
    Ok(delete_options.grace_period_seconds.unwrap_or(own.try_into().unwrap_or(u32::MAX)))
}
