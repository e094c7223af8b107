//! Lists. All pages of one list show the same resource version.

use std::collections::BTreeMap;
use std::sync::Arc;

use base64::Engine as _;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64;
use rollcall_objects::status::StatusError;
use rollcall_objects::{Key, ResourceVersion, Text};
use serde_json::json;

use crate::errors::Result;
use crate::{Api, SelectionPredicate, Stored};

/// One page of a list.
pub struct ListPage {
    /// The objects, in the order of their keys.
    pub items: Vec<Arc<Stored>>,
    /// The resource version that the list shows.
    pub version: ResourceVersion,
    /// The token that asks for the next page, if there is one.
    pub next: Option<String>,
    /// How many objects are left, if there is a next page and no selector.
    pub remaining: Option<usize>,
}

impl Api {
    /// Refuses a read that asks for a version from the future, even as a lower bound.
    pub fn require_version(&self, version: Option<ResourceVersion>) -> Result<()> {
        self.state.store.require_version(version.unwrap_or_default())
    }

    /// At most `limit` objects, as they are now or were at a version.
    pub fn list(
        &self,
        filter: &SelectionPredicate,
        limit: usize,
        at: Option<ResourceVersion>,
    ) -> Result<ListPage> {
        let (version, start) = (at.unwrap_or(self.version()), Key::new(&filter.namespace, ""));
        self.page(filter, limit, version, &start, None)
    }

    /// The page after the one that gave this token.
    pub fn list_continue(
        &self,
        filter: &SelectionPredicate,
        limit: usize,
        token: &str,
    ) -> Result<ListPage> {
        let position =
            BASE64.decode(token).ok().and_then(|json| serde_json::from_slice(&json).ok());
        let (version, namespace, name, left): (ResourceVersion, Text, Text, _) =
            position.ok_or_else(|| StatusError::bad_request("the continue token is not valid"))?;
        self.page(filter, limit, version, &Key { namespace, name }, left)
    }

    /// `left` is how many objects there are from `start` on, if an earlier page has counted them.
    fn page(
        &self,
        filter: &SelectionPredicate,
        limit: usize,
        version: ResourceVersion,
        start: &Key,
        left: Option<usize>,
    ) -> Result<ListPage> {
        // The state at `version` of each object that has changed since.
        let mut past = BTreeMap::new();
        for change in self.state.store.changes_since(filter.kind, version)? {
            past.entry(&change.object.key).or_insert(change.previous.as_ref());
        }
        let in_scope =
            |it: &&Arc<Stored>| filter.namespace.is_empty() || it.key.namespace == filter.namespace;
        let unchanged = || {
            let present = self.state.store.from(filter.kind, start.clone()).take_while(in_scope);
            present.filter(|it| !past.contains_key(&it.key) && filter.matches(it))
        };
        let changed = || {
            let earlier = past.range::<&Key, _>(start..).filter_map(|(_, object)| *object);
            earlier.filter(|it| filter.matches(it))
        };
        let most = limit.saturating_add(1);
        let mut items: Vec<_> = unchanged().take(most).chain(changed().take(most)).collect();
        if !past.is_empty() {
            items.sort_by_key(|object| &object.key);
        }
        let remaining = (items.len() > limit && !filter.has_selector()).then(|| {
            left.unwrap_or_else(|| unchanged().count() + changed().count()).saturating_sub(limit)
        });
        let next = items.get(limit).map(|first| &first.key).map(|key| {
            BASE64.encode(json!([version, key.namespace, key.name, remaining]).to_string())
        });
        Ok(ListPage {
            items: items.into_iter().take(limit).cloned().collect(),
            version,
            next,
            remaining,
        })
    }
}
