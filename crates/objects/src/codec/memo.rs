//! What has been worked out from a text, so that nobody works it out again.

use std::any::Any;
use std::sync::{Arc, Mutex, PoisonError};

/// At most one value of each type.
#[derive(Debug, Default)]
pub struct Memo(Mutex<Vec<Arc<dyn Any + Send + Sync>>>);

impl Memo {
    /// The value of this type, which `make` gives the first time.
    pub fn get_or_try<T: Any + Send + Sync, E>(
        &self,
        make: impl FnOnce() -> Result<T, E>,
    ) -> Result<Arc<T>, E> {
        let known = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(value) = known().iter().find_map(|any| Arc::clone(any).downcast().ok()) {
            return Ok(value);
        }
        let value = Arc::new(make()?);
        known().push(value.clone());
        Ok(value)
    }
}
