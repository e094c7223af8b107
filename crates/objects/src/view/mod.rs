//! What it takes to be cached.

mod interner;
#[cfg(test)]
mod properties;
mod workload;

pub use interner::Interner;
pub use workload::{Workload, WorkloadSpec};

use std::marker::PhantomData;

use serde::{Deserialize, Deserializer};

use crate::codec::Encoded;
use crate::{Kind, ObjectMeta, Time};

/// The fields of an object that some controller reads. A change to any other field wakes nobody.
pub trait View: Sized + PartialEq + Send + Sync + 'static {
    /// Its metadata.
    fn meta(&self) -> &ObjectMeta;

    /// Its metadata, for the cache to share and compare.
    fn meta_mut(&mut self) -> &mut ObjectMeta;

    /// Reads it from an object, given its view of an earlier state of the same object.
    fn decode(object: Encoded<'_>, earlier: Option<&Self>) -> Result<Self, serde_json::Error>;

    /// What stands for an object that [`View::decode`] fails on, if its metadata is enough for that.
    fn stand_in(_object: Encoded<'_>, _earlier: Option<&Self>) -> Option<Self> {
        None
    }

    /// When kube-controller-manager last wrote its status, if the view keeps that.
    fn stock_wrote_status(&self) -> Option<Time> {
        None
    }

    /// Shares values beyond the metadata that repeat between objects.
    fn share(&mut self, _pool: &mut Interner) {}
}

/// Implements [`View`] for a struct that has a `meta` field and can be deserialized, and optionally [`View::share`].
#[macro_export]
macro_rules! impl_view {
    ($view:ty $(, |$this:ident, $pool:ident| $share:expr)?) => {
        impl $crate::View for $view {
            fn meta(&self) -> &$crate::ObjectMeta {
                &self.meta
            }

            fn meta_mut(&mut self) -> &mut $crate::ObjectMeta {
                &mut self.meta
            }

            fn decode(object: $crate::codec::Encoded<'_>, _: Option<&Self>) -> Result<Self, serde_json::Error> {
                object.decode()
            }

            $(fn share(&mut self, $pool: &mut $crate::Interner) {
                let $this = self;
                $share;
            })?
        }
    };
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

/// Reads `null`, which Go writes for an empty list or map, as the empty value.
pub fn null_as_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}
