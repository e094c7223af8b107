//! A CustomResourceDefinition that is deleted stays until its objects are gone.

use rollcall_objects::status::StatusError;
use rollcall_objects::{DeleteOptions, Key, Kind, Time};

use serde_json::{Value, json};

use crate::crd::status::set_terminating;
use crate::errors::Result;
use crate::json::Edit;
use crate::{Api, ApiResponse, Fields, Stored, WriteOptions};

const CLEANUP: &str = "customresourcecleanup.apiextensions.k8s.io";
const KIND: Kind = Kind::CUSTOM_RESOURCE_DEFINITION;

impl Api {
    /// Refuses a new object while its definition is being deleted.
    pub(super) fn check_definition(&self, kind: Kind, name: &str) -> Result<()> {
        let message = "create not allowed while custom resource definition is terminating";
        self.terminating_definition(kind)
            .map_or(Ok(()), |_| Err(StatusError::forbidden(kind, name, message)))
    }

    /// Begins to delete a definition, and deletes its objects.
    pub(super) fn delete_definition(
        &mut self,
        key: &Key,
        mut definition: Value,
        options: WriteOptions,
        now: Time,
    ) -> Result<ApiResponse> {
        let others =
            definition["metadata"]["finalizers"].items().iter().filter(|name| *name != CLEANUP);
        let finalizers: Value = others.cloned().chain([CLEANUP.into()]).collect();
        definition["metadata"].set("finalizers", finalizers);
        definition["metadata"].set("deletionTimestamp", json!(now));
        let message =
            "CustomResourceDefinition marked for deletion; CustomResource deletion will begin soon";
        set_terminating(&mut definition, "InstanceDeletionPending", message);
        let response = self.commit(KIND, key, &mut definition, options)?;
        if !options.dry_run {
            set_terminating(
                &mut definition,
                "InstanceDeletionInProgress",
                "CustomResource deletion is in progress",
            );
            self.commit(KIND, key, &mut definition, options)?;
            self.empty_definition(&key.name, now)?;
        }
        Ok(response.into())
    }

    fn empty_definition(&mut self, name: &str, now: Time) -> Result<()> {
        let Some(kind) = self.state.definitions.storage_kind(name) else { return Ok(()) };
        // The version that the store knows them by may have left the definition.
        let kind = self.state.definitions.storage_version(kind);
        for key in self.all(kind).map(|it| it.key.clone()).collect::<Vec<_>>() {
            self.delete_admitted(
                kind,
                &key,
                &DeleteOptions::default(),
                WriteOptions::default(),
                now,
            )?;
        }
        self.release_definition(kind)
    }

    /// Removes the finalizer from a terminating definition that has no objects left.
    pub(super) fn release_definition(&mut self, kind: Kind) -> Result<()> {
        let stored =
            self.terminating_definition(kind).filter(|_| self.state.store.count(kind) == 0);
        let Some(stored) = stored else { return Ok(()) };
        let (key, mut definition) = (stored.key.clone(), stored.value()?);
        let others =
            definition["metadata"]["finalizers"].items().iter().filter(|it| *it != CLEANUP);
        definition["metadata"]["finalizers"] = others.cloned().collect();
        self.commit(KIND, &key, &mut definition, WriteOptions::default()).map(drop)
    }

    fn terminating_definition(&self, kind: Kind) -> Option<&Stored> {
        let key = self
            .state
            .definitions
            .has(kind)
            .then(|| Key::cluster_scoped(kind.qualified_plural()))?;
        let stored = self.get(KIND, &key)?;
        stored.is_terminating.then_some(stored)
    }
}
