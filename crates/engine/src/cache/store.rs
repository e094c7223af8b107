//! Merges what lists, watches and replies say of one source, so that nothing goes back in time.
//!
//! A reply can be ahead of the watch, which must then not undo it, or behind the watch, and then
//! it is old news. Versions decide. Nothing expires on a timer.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use rollcall_objects::codec::{Decoder, Encoded};
use rollcall_objects::{Identity, Interner, Key, ObjectMeta, ResourceVersion, Text, View};

use super::lister::Indexed;
use crate::cache::Change;

/// What a list or a watch says about one kind.
#[derive(Clone, Copy, Debug)]
pub enum Update<'a> {
    /// A consistent list is about to be requested, and the cache is not to be trusted until it
    /// ends: controllers that read the kind pause.
    ListBegan,
    /// The same, but only because the watch expired. The cache is merely late, so controllers go on.
    RelistBegan,
    /// One item of the list.
    Listed(Encoded<'a>),
    /// The list is complete as of this version, and the watch goes on from there.
    ListEnded(ResourceVersion),
    /// An object was added or modified.
    Changed(Encoded<'a>),
    /// An object was deleted. This is its last state.
    Deleted(Encoded<'a>),
    /// Nothing else has changed up to this version.
    Bookmark(ResourceVersion),
}

/// Something that the server has said.
#[derive(Clone, Copy)]
pub(crate) enum Observation<'a> {
    Update(Update<'a>),
    /// An object, from the reply to a read or a write.
    Reply(Encoded<'a>),
    /// A reply has shown that the object with this UID no longer exists.
    Gone(&'a Key, &'a Text),
}

impl<'a> Observation<'a> {
    /// The object that it is about, if it holds one.
    pub(crate) fn object(self) -> Option<Encoded<'a>> {
        match self {
            Self::Update(Update::Listed(sent) | Update::Changed(sent) | Update::Deleted(sent))
            | Self::Reply(sent) => Some(sent),
            _ => None,
        }
    }
}

/// An object that does not fit its view.
pub(crate) struct Undecodable {
    pub(crate) meta: Option<ObjectMeta>,
    pub(crate) cause: serde_json::Error,
}

pub(super) struct Store<V> {
    pub(super) objects: Indexed<V>,
    /// Those that exist, and that neither the view nor a stand-in could be made of.
    pub(super) unreadable: BTreeMap<Key, ObjectMeta>,
    /// How far the list and the watch have come.
    pub(super) reached: ResourceVersion,
    /// The UIDs of objects that only replies know to be gone.
    deleted: HashSet<Text>,
    /// The last version of each of those. The watch may yet bring earlier objects of the same name.
    floors: HashMap<Key, ResourceVersion>,
    listing: Option<Listing>,
}

#[derive(Default)]
struct Listing {
    /// Whether what was held before it may be from a history that a restore of etcd has ended.
    distrusts_held: bool,
    /// The [`fingerprint`] of each key: a relist must not cost as much again as the objects do.
    listed: Vec<u64>,
    /// Only replies that come after a list began can be ahead of it.
    replied: HashSet<Key>,
    /// Tombstones that the list cannot vouch for, as it may predate them.
    tombstones: HashSet<Text>,
}

impl Listing {
    /// Whether what is held under this key may be from before a restore.
    fn distrusts(&self, key: &Key) -> bool {
        self.distrusts_held
            && !self.replied.contains(key)
            && !self.listed.contains(&fingerprint(key))
    }
}

impl<V> Default for Store<V> {
    fn default() -> Self {
        let (objects, deleted, floors) = (Indexed::default(), HashSet::new(), HashMap::new());
        Self {
            objects,
            unreadable: BTreeMap::new(),
            reached: ResourceVersion::default(),
            deleted,
            floors,
            listing: None,
        }
    }
}

impl<V: View> Store<V> {
    /// Learns a fact, and adds to `changes` whatever that changes in a view.
    pub(super) fn learn(
        &mut self,
        observation: Observation<'_>,
        object: Option<(&Decoder<'_>, &Identity)>,
        interner: &mut Interner,
        changes: &mut Vec<Change<V>>,
    ) -> Result<(), Box<Undecodable>> {
        match observation {
            Observation::Update(Update::ListBegan) => {
                // Versions go back when etcd is restored, so only the new list will do.
                self.reached = ResourceVersion::default();
                self.floors.clear();
                self.listing = Some(Listing { distrusts_held: true, ..Listing::default() });
            }
            Observation::Update(Update::RelistBegan) => self.listing = Some(Listing::default()),
            Observation::Update(Update::ListEnded(version)) => self.end_list(version, changes),
            Observation::Update(Update::Bookmark(version)) => self.reached = version,
            Observation::Update(Update::Deleted(_)) => {
                let Some((_, identity)) = object else { return Ok(()) };
                self.deleted.remove(&identity.uid);
                if self.floors.get(&identity.key).is_some_and(|it| *it <= identity.version) {
                    self.floors.remove(&identity.key);
                }
                if self.admits(observation, identity) {
                    self.remove(&identity.key, changes);
                }
            }
            Observation::Update(Update::Listed(_) | Update::Changed(_)) | Observation::Reply(_) => {
                // Our own writes come twice, in the reply and on the watch, and are decoded once.
                let Some((sent, identity)) = object.filter(|(_, it)| self.admits(observation, it))
                else {
                    return Ok(());
                };
                let earlier =
                    self.objects.get(&identity.key).filter(|it| it.meta().uid == identity.uid);
                let earlier = earlier.map(|it| &**it);
                match V::decode(sent, earlier) {
                    Ok(object) => {
                        sent.keep_meta(object.meta());
                        self.store(object, interner, changes);
                    }
                    Err(cause) => {
                        let meta = sent.meta().ok();
                        match V::stand_in(sent, earlier) {
                            Some(object) => self.store(object, interner, changes),
                            None => {
                                self.remove(&identity.key, changes);
                                self.unreadable.extend(meta.clone().map(|it| (it.key.clone(), it)));
                            }
                        }
                        return Err(Box::new(Undecodable { meta, cause }));
                    }
                }
            }
            Observation::Gone(key, uid) => self.mark_deleted(key, uid, changes),
        }
        Ok(())
    }

    pub(super) fn meta(&self, key: &Key) -> Option<&ObjectMeta> {
        self.objects.get(key).map(|object| object.meta()).or_else(|| self.unreadable.get(key))
    }

    /// Notes where the fact came from, and says whether it is newer than what we hold.
    fn admits(&mut self, observation: Observation<'_>, meta: &Identity) -> bool {
        let held = self.meta(&meta.key).map(|held| held.version);
        let is_newer = held.or_else(|| self.floors.get(&meta.key).copied()) < Some(meta.version);
        let is_news = match (observation, &mut self.listing) {
            (Observation::Update(Update::Listed(_)), Some(listing)) => {
                listing.listed.push(fingerprint(&meta.key));
                if !listing.tombstones.contains(&meta.uid) {
                    self.deleted.remove(&meta.uid);
                }
                is_newer || !listing.replied.contains(&meta.key)
            }
            (Observation::Update(update), _) => {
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
        is_news && !self.deleted.contains(&meta.uid)
    }

    fn store(&mut self, mut object: V, interner: &mut Interner, changes: &mut Vec<Change<V>>) {
        self.unreadable.remove(&object.meta().key);
        interner.share_meta(object.meta_mut());
        object.share(interner);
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

    fn mark_deleted(&mut self, key: &Key, uid: &Text, changes: &mut Vec<Change<V>>) {
        // If we no longer hold the object, the watch is already past its end.
        let Some(held) = self.meta(key).filter(|held| held.uid == *uid) else {
            return;
        };
        // A version from a lost history would hide the next object of this name.
        if !self.listing.as_ref().is_some_and(|listing| listing.distrusts(key)) {
            self.floors.insert(key.clone(), held.version);
        }
        self.deleted.insert(uid.clone());
        if let Some(listing) = &mut self.listing {
            listing.tombstones.insert(uid.clone());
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
        self.deleted.retain(|uid| listing.tombstones.contains(uid));
        self.floors.retain(|_, floor| *floor > version);
        self.reached = version;
    }
}

fn fingerprint(key: &Key) -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(key)
}

#[cfg(test)]
mod tests;
