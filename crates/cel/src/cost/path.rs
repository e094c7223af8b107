//! Where in the schema a value comes from, which bounds its size.

use std::cell::RefCell;
use std::rc::Rc;

use crate::schema::{Schema, Shape};

#[derive(Clone, Copy)]
pub(super) enum Step<'a> {
    Field(&'a str),
    Element,
    Key,
    Index,
}

/// Empty for a value that was computed.
///
/// Whether a definition is accepted depends on two accidents of kube-apiserver, so both are kept.
/// The first step is taken to be `self`, whatever it is. And paths that grow from one path share
/// its spare capacity, as Go's slices do, so that a later step can overwrite an earlier sibling.
#[derive(Clone, Default)]
pub(super) struct Path<'a> {
    shared: Rc<RefCell<Vec<Step<'a>>>>,
    len: usize,
}

impl<'a> Path<'a> {
    pub(super) fn join(&self, step: Step<'a>) -> Self {
        let mut steps = self.shared.borrow_mut();
        if let Some(spare) = steps.get_mut(self.len) {
            *spare = step;
            return Self { shared: self.shared.clone(), len: self.len + 1 };
        }
        let mut grown = steps.clone();
        grown.resize((2 * self.len).max(1), step);
        Self { shared: Rc::new(grown.into()), len: self.len + 1 }
    }

    pub(super) fn max_size(&self, root: &Schema) -> Option<u64> {
        self.follow(root, None)
    }

    pub(super) fn max_element_size(&self, root: &Schema) -> Option<u64> {
        self.follow(root, Some(Step::Element))
    }

    fn follow(&self, root: &Schema, last: Option<Step>) -> Option<u64> {
        let shared = self.shared.borrow();
        let mut steps = shared.get(1..self.len)?.iter().copied().chain(last).peekable();
        let mut schema = root;
        while let Some(step) = steps.next() {
            schema = match (step, &schema.shape) {
                (Step::Field(name), Shape::Object(object)) => object.field(name)?,
                (Step::Element, _) => schema.element()?,
                // No schema bounds a key, and the server counts it as empty.
                (Step::Key, Shape::Map(_)) if steps.peek().is_none() => return Some(0),
                _ => return None,
            };
        }
        Some(schema.max_size)
    }
}
