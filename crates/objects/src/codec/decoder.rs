//! Lets all the views of one object share one parse of it.

use std::any::Any;
use std::cell::{OnceCell, RefCell};
use std::rc::Rc;
use std::sync::Arc;

use serde::Deserialize;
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
        self.once(|| self.encoded.decode())
    }

    /// Like [`Decoder::parse`], for fields of its spec other than `nodeName`. Objects that share
    /// their spec share the result.
    pub fn spec<T>(&self) -> Result<Arc<T>, serde_json::Error>
    where
        T: DeserializeOwned + Default + Send + Sync + 'static,
    {
        #[derive(Deserialize)]
        struct Object<T: Default> {
            #[serde(default)]
            spec: Arc<T>,
        }
        match self.encoded.split() {
            (_, Some(spec)) => spec.view(),
            (_, None) => Ok(Arc::clone(&self.parse::<Object<T>>()?.spec)),
        }
    }

    pub(crate) fn once<T: 'static>(
        &self,
        read: impl FnOnce() -> Result<T, serde_json::Error>,
    ) -> Result<Rc<T>, serde_json::Error> {
        if let Some(known) = self.parsed.borrow().iter().find_map(|it| it.clone().downcast().ok()) {
            return Ok(known);
        }
        let parsed = Rc::new(read()?);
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
