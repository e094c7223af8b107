//! Further ways to look objects up, like client-go's indexers.
//!
//! An index is built when it is first asked for, and follows every change from then on. So it costs
//! nothing in a cluster that has no use for it.

mod by_label;
mod by_selector;
mod by_term;

use std::any::Any;
use std::cell::OnceCell;
use std::sync::Arc;

pub use self::by_selector::Selecting;
pub use self::by_term::IndexFunc;

/// Something that is worked out from all the objects of one source.
pub trait Index<V>: Any + Send {
    /// Follows one object from its old state, if it had one, to its new one, if it has one.
    fn update(&mut self, old: Option<&Arc<V>>, new: Option<&Arc<V>>);
}

/// The indexes that have been asked for. It is a chain, so that it can grow while they are in use.
pub(super) struct Indexes<V>(OnceCell<Box<Link<V>>>);

struct Link<V> {
    index: Box<dyn Index<V>>,
    others: Indexes<V>,
}

impl<V> Default for Indexes<V> {
    fn default() -> Self {
        Self(OnceCell::new())
    }
}

impl<V: 'static> Indexes<V> {
    /// The index of this type. If there is none yet, it is built from `all`.
    pub(super) fn get<'a, I: Index<V> + Default>(
        &self,
        mut all: impl Iterator<Item = &'a Arc<V>>,
    ) -> &I {
        let mut rest = self;
        loop {
            let Link { index, others } = &**rest.0.get_or_init(|| {
                let mut index = Box::new(I::default());
                all.by_ref().for_each(|object| index.update(None, Some(object)));
                Box::new(Link { index, others: Self::default() })
            });
            match (&**index as &dyn Any).downcast_ref() {
                Some(wanted) => return wanted,
                None => rest = others,
            }
        }
    }

    pub(super) fn update(&mut self, old: Option<&Arc<V>>, new: Option<&Arc<V>>) {
        if let Some(link) = self.0.get_mut() {
            link.index.update(old, new);
            link.others.update(old, new);
        }
    }
}

#[cfg(test)]
mod tests;
