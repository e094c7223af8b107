//! What it takes to be cached.

mod interner;
mod workload;

pub use interner::Interner;
pub use workload::{Workload, WorkloadSpec};

use std::marker::PhantomData;

use crate::codec::Decoder;
use crate::{Kind, ObjectMeta};

/// The fields of an object that some controller reads. A change to any other field wakes nobody.
pub trait View: Sized + PartialEq + Send + Sync + 'static {
    /// Whether it needs only what [`Decoder::meta`] gives. It is then decoded after the others.
    const IS_METADATA: bool = false;

    /// Its metadata.
    fn meta(&self) -> &ObjectMeta;

    /// Its metadata, for the cache to share and compare.
    fn meta_mut(&mut self) -> &mut ObjectMeta;

    /// Reads it from an object, given its view of an earlier state of the same object.
    fn decode(object: &Decoder<'_>, earlier: Option<&Self>) -> Result<Self, serde_json::Error>;

    /// What stands for an object that [`View::decode`] fails on, if its metadata is enough for that.
    fn stand_in(_object: &Decoder<'_>, _earlier: Option<&Self>) -> Option<Self> {
        None
    }

    /// Shares values beyond the metadata that repeat between objects.
    fn share(&mut self, _pool: &mut Interner) {}
}

/// Within an `impl View`, gives access to the metadata in this field.
#[macro_export]
macro_rules! meta_in {
    ($($field:ident).+) => {
        fn meta(&self) -> &$crate::ObjectMeta {
            &self.$($field).+
        }

        fn meta_mut(&mut self) -> &mut $crate::ObjectMeta {
            &mut self.$($field).+
        }
    };
}

/// Implements [`View`] for a struct that has a `meta` field and can be deserialized, and optionally [`View::share`].
#[macro_export]
macro_rules! impl_view {
    ($view:ty $(, |$this:ident, $interner:ident| $share:expr)?) => {
        impl $crate::View for $view {
            $crate::meta_in!(meta);

            fn decode(object: &$crate::codec::Decoder<'_>, _: Option<&Self>) -> Result<Self, serde_json::Error> {
                object.encoded.decode()
            }

            $(fn share(&mut self, $interner: &mut $crate::Interner) {
                let $this = self;
                $share;
            })?
        }
    };
}

impl View for ObjectMeta {
    const IS_METADATA: bool = true;

    fn meta(&self) -> &Self {
        self
    }

    fn meta_mut(&mut self) -> &mut Self {
        self
    }

    fn decode(object: &Decoder<'_>, _: Option<&Self>) -> Result<Self, serde_json::Error> {
        object.meta()
    }
}

/// The objects of one kind, seen through one view.
///
/// One kind can be seen through several views, and one view can serve several kinds.
#[derive(Debug)]
pub struct Source<V> {
    /// The kind of the objects.
    pub kind: Kind,
    view: PhantomData<fn() -> V>,
}

impl<V> Source<V> {
    /// The objects of that kind, seen as `V`.
    pub const fn new(kind: Kind) -> Self {
        Self { kind, view: PhantomData }
    }
}

impl<V> Clone for Source<V> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<V> Copy for Source<V> {}
