//! A value that knows the line of each of its parts.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde::{Serialize, Serializer};
use serde_json::Value;
use serde_json::value::RawValue;

/// How deep YAML may nest, and how deep JSON is searched for a field.
pub(super) const MOST_LEVELS: usize = 64;

/// Aliases share a collection, so a clone is cheap.
#[derive(Clone)]
pub(super) struct Node {
    /// In a mapping, that of its key.
    pub(super) line: u64,
    pub(super) content: Content,
}

#[derive(Clone)]
pub(super) enum Content {
    Scalar(Value),
    Sequence(Rc<Vec<Node>>),
    /// In order of key, each once.
    Mapping(Rc<Vec<(String, Node)>>),
}

impl Content {
    /// Of two values for a key the later one wins.
    pub(super) fn mapping(mut fields: Vec<(String, Node)>) -> Self {
        if !fields.is_sorted_by(|(one, _), (next, _)| one < next) {
            fields.reverse();
            fields.sort_by(|(one, _), (other, _)| one.cmp(other));
            fields.dedup_by(|(one, _), (other, _)| one == other);
        }
        Self::Mapping(Rc::new(fields))
    }
}

impl Node {
    /// The JSON value that begins on `first_line`.
    pub(super) fn of_json(json: &str, first_line: u64) -> Self {
        let breaks: Vec<_> = json.match_indices('\n').map(|(offset, _)| offset).collect();
        let line_of = |part: &str| {
            let start = offset_in(json, part);
            first_line + breaks.partition_point(|offset| *offset < start) as u64
        };
        Self::of_json_part(json, &line_of, MOST_LEVELS)
    }

    fn of_json_part(json: &str, line_of: &dyn Fn(&str) -> u64, levels: usize) -> Self {
        let child = |part: &RawValue| Self::of_json_part(part.get(), line_of, levels - 1);
        let content = if levels == 0 {
            Content::Scalar(Value::Null)
        } else if let Ok(fields) = serde_json::from_str::<BTreeMap<String, &RawValue>>(json) {
            let fields = fields.into_iter().map(|(name, value)| (name, child(value)));
            Content::mapping(fields.collect())
        } else if let Ok(items) = serde_json::from_str::<Vec<&RawValue>>(json) {
            Content::Sequence(Rc::new(items.into_iter().map(child).collect()))
        } else {
            Content::Scalar(json.parse().unwrap_or_default())
        };
        Self { line: line_of(json), content }
    }

    /// A field such as `items[2].spec.replicas`, or else the nearest one around it that is there.
    pub(super) fn nearest(&self, path: &str) -> &Self {
        // Validation leaves `metadata` out of the paths of a template's labels and annotations.
        let step = self.step(path).or_else(|| {
            let is_metadata = [".labels", ".annotations"].iter().any(|name| path.starts_with(name));
            self.field("metadata").filter(|_| is_metadata)?.step(path)
        });
        step.map_or(self, |(child, rest)| child.nearest(rest))
    }

    /// The child with which a path begins, and the rest of that path.
    fn step<'p>(&self, path: &'p str) -> Option<(&Self, &'p str)> {
        match &self.content {
            Content::Scalar(_) => None,
            Content::Sequence(items) => {
                let (index, rest) = path.strip_prefix('[')?.split_once(']')?;
                Some((items.get(index.parse::<usize>().ok()?)?, rest))
            }
            // Keys may hold dots, so the path cannot be split in advance.
            Content::Mapping(fields) => fields
                .iter()
                .filter_map(|(key, child)| Some((child, after_key(path, key)?)))
                .min_by_key(|(_, rest)| rest.len()),
        }
    }

    pub(super) fn field(&self, name: &str) -> Option<&Self> {
        let Content::Mapping(fields) = &self.content else { return None };
        fields.iter().find(|(key, _)| key == name).map(|(_, child)| child)
    }

    /// The entry of a mapping that has this text as its key, or as its value.
    pub(super) fn entry_with(&self, text: &str) -> Option<&Self> {
        let Content::Mapping(fields) = &self.content else { return None };
        let holds_it =
            |child: &&Self| matches!(&child.content, Content::Scalar(value) if value == text);
        self.field(text).or_else(|| fields.iter().map(|(_, child)| child).find(holds_it))
    }
}

fn after_key<'p>(path: &'p str, key: &str) -> Option<&'p str> {
    let bracketed = || path.strip_prefix('[')?.strip_prefix(key)?.strip_prefix(']');
    let named = path.strip_prefix('.').unwrap_or(path).strip_prefix(key);
    let is_whole =
        |rest: &&str| !key.is_empty() && (rest.is_empty() || rest.starts_with(['.', '[']));
    named.filter(is_whole).or_else(bracketed)
}

/// Where a slice of some text begins in it.
pub(super) fn offset_in(text: &str, slice: &str) -> usize {
    slice.as_ptr().addr() - text.as_ptr().addr()
}

impl Serialize for Node {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.content {
            Content::Scalar(value) => value.serialize(serializer),
            Content::Sequence(items) => items.serialize(serializer),
            Content::Mapping(fields) => {
                serializer.collect_map(fields.iter().map(|(key, child)| (key, child)))
            }
        }
    }
}
