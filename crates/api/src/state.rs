//! What the stages of a write may read.

use std::cell::RefCell;
use std::collections::BTreeSet;

use fastrand::Rng;

use rollcall_objects::Kind;
use rollcall_objects::status::StatusError;

use crate::ApiConfig;
use crate::crd::Registry;
use crate::errors::Result;
use crate::schema::ResourceSchema;
use crate::storage::Store;

/// The objects, the kinds that definitions add, and the configuration.
pub(crate) struct State {
    pub(crate) store: Store,
    pub(crate) definitions: Registry,
    pub(crate) config: ApiConfig,
    pub(crate) rng: RefCell<Rng>,
    pub(crate) skipped: SkippedWebhooks,
}

impl State {
    pub(crate) fn schema(&self, kind: Kind) -> Result<ResourceSchema> {
        let custom = || self.definitions.get(kind).cloned().map(ResourceSchema::Custom);
        let built_in = kind.message().map(|message| ResourceSchema::BuiltIn(kind, message));
        built_in.or_else(custom).ok_or_else(|| {
            let message = format!("the server has no {}", kind.qualified_plural());
            StatusError::new(404, "NotFound", message)
        })
    }
}

/// The webhooks that were skipped, so that the log names each once.
#[derive(Default)]
pub(crate) struct SkippedWebhooks {
    known: RefCell<BTreeSet<String>>,
    untaken: RefCell<Vec<String>>,
}

impl SkippedWebhooks {
    pub(crate) fn note(&self, warning: &str) {
        if self.known.borrow_mut().insert(warning.to_owned()) {
            self.untaken.borrow_mut().push(warning.to_owned());
        }
    }

    pub(crate) fn take(&self) -> Vec<String> {
        self.untaken.take()
    }
}
