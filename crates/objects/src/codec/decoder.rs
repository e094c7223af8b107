//! Lets all the views of one object share one parse of it.

use std::any::Any;
use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use serde::de::DeserializeOwned;

use super::Encoded;
use crate::ObjectMeta;

/// An object, with whatever has been read of it so far.
pub struct Decoder<'a> {
    /// The object.
    pub encoded: Encoded<'a>,
    parsed: RefCell<Vec<Rc<dyn Any>>>,
    meta: OnceCell<ObjectMeta>,
}

impl<'a> Decoder<'a> {
    /// Nothing has been read yet.
    pub fn new(encoded: impl Into<Encoded<'a>>) -> Self {
        Self { encoded: encoded.into(), parsed: RefCell::default(), meta: OnceCell::new() }
    }

    /// Reads the fields that `T` has. Only the first view that asks for a `T` pays for it.
    pub fn parse<T: DeserializeOwned + 'static>(&self) -> Result<Rc<T>, serde_json::Error> {
        if let Some(known) = self.parsed.borrow().iter().find_map(|it| it.clone().downcast().ok()) {
            return Ok(known);
        }
        let parsed = Rc::new(self.encoded.decode::<T>()?);
        self.parsed.borrow_mut().push(parsed.clone());
        Ok(parsed)
    }

    /// Its metadata, which is read only if no view has done so.
    pub fn meta(&self) -> Result<ObjectMeta, serde_json::Error> {
        self.meta.get().map_or_else(|| self.encoded.metadata(), |meta| Ok(meta.clone()))
    }

    /// Keeps the metadata that a view has read, for [`Decoder::meta`].
    pub fn keep_meta(&self, meta: &ObjectMeta) {
        self.meta.get_or_init(|| meta.clone());
    }
}
