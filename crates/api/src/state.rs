//! What the stages of a write may read.

use crate::ApiConfig;
use crate::crd::Registry;
use crate::storage::Store;

/// The objects, the kinds that definitions add, and the configuration.
pub(crate) struct State {
    pub(crate) store: Store,
    pub(crate) definitions: Registry,
    pub(crate) config: ApiConfig,
}
