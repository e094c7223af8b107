//! Merges what lists, watches and replies say of one source, so that nothing goes back in time.
//!
//! A reply can be ahead of the watch, which must then not undo it, or behind the watch, and then
//! it is old news. Versions decide. Nothing expires on a timer.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use rollcall_objects::codec::Encoded;
use rollcall_objects::{Identity, Interner, Key, ObjectMeta, ResourceVersion, Text, View};

use super::index::Indexed;
use crate::{Change, Update};

/// Something that the server has said.
#[derive(Clone, Copy)]
pub(crate) enum Fact<'a> {
    Update(Update<'a>),
    /// An object, from the reply to a read or a write.
    Reply(Encoded<'a>),
    /// A reply has shown that the object with this UID no longer exists.
    Gone(&'a Key, &'a Text),
}

impl Fact<'_> {
    /// The object that it is about, if it holds one.
    pub(super) fn identity(self) -> Result<Option<Identity>, serde_json::Error> {
        match self {
            Self::Update(Update::Listed(sent) | Update::Changed(sent) | Update::Deleted(sent))
            | Self::Reply(sent) => sent.identity().map(Some),
            _ => Ok(None),
        }
    }
}

/// An object that does not fit its view.
pub(crate) struct Undecodable {
    pub(crate) meta: Option<ObjectMeta>,
    pub(crate) cause: serde_json::Error,
}

pub(super) struct Cache<V> {
    pub(super) objects: Indexed<V>,
    /// Those that exist, and that neither the view nor a stand-in could be made of.
    pub(super) unreadable: BTreeMap<Key, ObjectMeta>,
    /// How far the list and the watch have come.
    pub(super) reached: ResourceVersion,
    /// The UIDs of objects that only replies know to be gone.
    buried: HashSet<Text>,
    /// The last version of each of those. The watch may yet bring earlier objects of the same name.
    floors: HashMap<Key, ResourceVersion>,
    listing: Option<Listing>,
}

#[derive(Default)]
struct Listing {
    /// Whether what was held before it may be from a timeline that a restore of etcd has ended.
    distrusts_held: bool,
    /// The [`fingerprint`] of each key: a relist must not cost as much again as the objects do.
    listed: Vec<u64>,
    /// Only replies that come after a list began can be ahead of it.
    replied: HashSet<Key>,
    /// Graves that the list cannot vouch for, as it may predate them.
    graves: HashSet<Text>,
}

impl Listing {
    /// Whether what is held under this key may be from before a restore.
    fn distrusts(&self, key: &Key) -> bool {
        self.distrusts_held
            && !self.replied.contains(key)
            && !self.listed.contains(&fingerprint(key))
    }
}

impl<V> Default for Cache<V> {
    fn default() -> Self {
        let (objects, buried, floors) = (Indexed::default(), HashSet::new(), HashMap::new());
        Self {
            objects,
            unreadable: BTreeMap::new(),
            reached: ResourceVersion::default(),
            buried,
            floors,
            listing: None,
        }
    }
}

impl<V: View> Cache<V> {
    /// Learns a fact, and adds to `changes` whatever that changes in a view.
    pub(super) fn learn(
        &mut self,
        fact: Fact<'_>,
        identity: Option<&Identity>,
        pool: &mut Interner,
        changes: &mut Vec<Change<V>>,
    ) -> Result<(), Box<Undecodable>> {
        match fact {
            Fact::Update(Update::ListBegan) => {
                // Versions go back when etcd is restored, so only the new list will do.
                self.reached = ResourceVersion::default();
                self.floors.clear();
                self.listing = Some(Listing { distrusts_held: true, ..Listing::default() });
            }
            Fact::Update(Update::RelistBegan) => self.listing = Some(Listing::default()),
            Fact::Update(Update::ListEnded(version)) => self.end_list(version, changes),
            Fact::Update(Update::Bookmark(version)) => self.reached = version,
            Fact::Update(Update::Deleted(_)) => {
                let Some(identity) = identity else { return Ok(()) };
                self.buried.remove(&identity.uid);
                if self.floors.get(&identity.key).is_some_and(|it| *it <= identity.version) {
                    self.floors.remove(&identity.key);
                }
                if self.admits(fact, identity) {
                    self.remove(&identity.key, changes);
                }
            }
            Fact::Update(Update::Listed(sent) | Update::Changed(sent)) | Fact::Reply(sent) => {
                // Our own writes come twice, in the reply and on the watch, and are decoded once.
                let Some(identity) = identity.filter(|it| self.admits(fact, it)) else {
                    return Ok(());
                };
                let earlier =
                    self.objects.get(&identity.key).filter(|it| it.meta().uid == identity.uid);
                let earlier = earlier.map(|it| &**it);
                match V::decode(sent, earlier) {
                    Ok(object) => self.store(object, pool, changes),
                    Err(cause) => {
                        let meta = sent.metadata::<ObjectMeta>().ok();
                        match V::stand_in(sent, earlier) {
                            Some(object) => self.store(object, pool, changes),
                            None => {
                                self.remove(&identity.key, changes);
                                self.unreadable.extend(meta.clone().map(|it| (it.key.clone(), it)));
                            }
                        }
                        return Err(Box::new(Undecodable { meta, cause }));
                    }
                }
            }
            Fact::Gone(key, uid) => self.bury(key, uid, changes),
        }
        Ok(())
    }

    pub(super) fn meta(&self, key: &Key) -> Option<&ObjectMeta> {
        self.objects.get(key).map(|object| object.meta()).or_else(|| self.unreadable.get(key))
    }

    /// Notes where the fact came from, and says whether it is newer than what we hold.
    fn admits(&mut self, fact: Fact<'_>, meta: &Identity) -> bool {
        let held = self.meta(&meta.key).map(|held| held.version);
        let is_newer = held.or_else(|| self.floors.get(&meta.key).copied()) < Some(meta.version);
        let is_news = match (fact, &mut self.listing) {
            (Fact::Update(Update::Listed(_)), Some(listing)) => {
                listing.listed.push(fingerprint(&meta.key));
                if !listing.graves.contains(&meta.uid) {
                    self.buried.remove(&meta.uid);
                }
                is_newer || !listing.replied.contains(&meta.key)
            }
            (Fact::Update(update), _) => {
                self.reached = self.reached.max(meta.version);
                // The reply to a deletion can hold the last state, under the deletion's own version.
                is_newer || matches!(update, Update::Deleted(_)) && held == Some(meta.version)
            }
            (_, listing) => {
                let is_first_news = listing.as_mut().is_some_and(|listing| {
                    let distrusts = listing.distrusts(&meta.key);
                    listing.replied.insert(meta.key.clone());
                    distrusts
                });
                is_first_news || is_newer && meta.version > self.reached
            }
        };
        is_news && !self.buried.contains(&meta.uid)
    }

    fn store(&mut self, mut object: V, pool: &mut Interner, changes: &mut Vec<Change<V>>) {
        self.unreadable.remove(&object.meta().key);
        pool.share_meta(object.meta_mut());
        object.share(pool);
        let mut looks_the_same = false;
        if let Some(old) = self.objects.get(&object.meta().key).cloned() {
            if old.meta().uid == object.meta().uid {
                let meta = object.meta_mut();
                // The indexes hold the old key, so keep to its allocation.
                meta.key = old.meta().key.clone();
                let version = std::mem::replace(&mut meta.version, old.meta().version);
                looks_the_same = object == *old;
                object.meta_mut().version = version;
            } else {
                self.remove(&old.meta().key, changes);
            }
        }
        let new = Arc::new(object);
        let old = self.objects.insert(&new);
        if !looks_the_same {
            changes.push(Change { old, new: Some(new) });
        }
    }

    fn remove(&mut self, key: &Key, changes: &mut Vec<Change<V>>) {
        self.unreadable.remove(key);
        changes.extend(self.objects.remove(key).map(|old| Change { old: Some(old), new: None }));
    }

    fn bury(&mut self, key: &Key, uid: &Text, changes: &mut Vec<Change<V>>) {
        // If we no longer hold the object, the watch is already past its end.
        let Some(held) = self.meta(key).filter(|held| held.uid == *uid) else {
            return;
        };
        // A version from a lost timeline would hide the next object of this name.
        if !self.listing.as_ref().is_some_and(|listing| listing.distrusts(key)) {
            self.floors.insert(key.clone(), held.version);
        }
        self.buried.insert(uid.clone());
        if let Some(listing) = &mut self.listing {
            listing.graves.insert(uid.clone());
        }
        self.remove(key, changes);
    }

    fn end_list(&mut self, version: ResourceVersion, changes: &mut Vec<Change<V>>) {
        let mut listing = self.listing.take().unwrap_or_default();
        listing.listed.sort_unstable();
        let is_listed = |key| listing.listed.binary_search(&fingerprint(key)).is_ok();
        let is_ahead = |key| {
            listing.replied.contains(key)
                && self.meta(key).is_some_and(|held| held.version > version)
        };
        let keys = self.objects.keys().chain(self.unreadable.keys());
        let gone: Vec<_> = keys.filter(|key| !is_listed(key) && !is_ahead(*key)).cloned().collect();
        gone.iter().for_each(|key| self.remove(key, changes));
        self.buried.retain(|uid| listing.graves.contains(uid));
        self.floors.retain(|_, floor| *floor > version);
        self.reached = version;
    }
}

fn fingerprint(key: &Key) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(key)
}

#[cfg(test)]
mod tests;
