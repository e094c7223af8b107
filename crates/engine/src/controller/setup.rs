//! What a controller reads and writes, and how a change finds the subjects that it concerns.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt;

use rollcall_objects::{Key, Kind, ObjectMeta, Source, Text, Time, View};

use crate::cache::{AnyChange, Change, Cluster, Lister, SourceId};
use crate::controller::Controller;
use crate::decision::Verb;
use crate::workqueue::WorkQueue;

/// Something that RBAC must allow, in every namespace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Permission {
    /// On objects of this kind.
    pub kind: Kind,
    /// Through this subresource.
    pub subresource: Option<&'static str>,
    /// This verb.
    pub verb: &'static str,
}

impl Permission {
    pub(crate) fn to(verb: &'static str, kind: Kind) -> Self {
        Self { kind, subresource: None, verb }
    }

    /// The resource as `kubectl auth can-i` names it: `replicasets.apps/status`.
    pub fn resource(&self) -> String {
        let subresource = self.subresource.map(|it| format!("/{it}")).unwrap_or_default();
        self.kind.qualified_plural() + &subresource
    }
}

impl fmt::Display for Permission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.verb, self.resource())
    }
}

type Handler<C> = Box<dyn Fn(&AnyChange, &mut Wake<'_, C>) + Send>;
pub(crate) type Handlers<C> = BTreeMap<SourceId, Vec<Handler<C>>>;
pub(crate) type Memories<C> = HashMap<Key, <C as Controller>::Memory>;

/// Where a controller declares what it reads and writes.
pub struct Setup<'a, C: Controller> {
    pub(crate) cluster: &'a mut Cluster,
    pub(crate) permissions: &'a mut BTreeSet<Permission>,
    pub(crate) optional_permissions: &'a mut BTreeSet<Permission>,
    pub(crate) kinds: &'a mut BTreeSet<Kind>,
    pub(crate) handlers: &'a mut Handlers<C>,
    pub(crate) subjects: Source<C::Subject>,
    pub(crate) queue: &'a mut WorkQueue,
}

impl<C: Controller> Setup<'_, C> {
    /// Caches a source for decisions to read. No decision is made until it has been listed.
    pub fn read<V: View>(&mut self, source: Source<V>) {
        self.kinds.insert(source.kind);
        self.cache(source);
    }

    /// Reads a source, and has `handler` wake the subjects that each change concerns.
    pub fn watch<V: View>(
        &mut self,
        source: Source<V>,
        handler: impl Fn(&Change<V>, &mut Wake<'_, C>) + Send + 'static,
    ) {
        self.read(source);
        self.listen(source, handler);
    }

    /// Like [`Setup::watch`], for a source that decisions do not read. They never wait for its list.
    pub fn listen<V: View>(
        &mut self,
        source: Source<V>,
        handler: impl Fn(&Change<V>, &mut Wake<'_, C>) + Send + 'static,
    ) {
        self.cache(source);
        self.add_handler(source, handler);
    }

    /// Reads every kind that is cached, now or later. `handler` gets those changes, in the view of
    /// the subjects, that are to an object which a subject may own, or which may own one and is going.
    pub fn watch_relatives(
        &mut self,
        handler: impl Fn(&Change<C::Subject>, &mut Wake<'_, C>) + Send + 'static,
    ) {
        self.kinds.insert(Kind::ANY);
        self.add_handler(Source::new(Kind::ANY), handler);
    }

    /// Declares the ways in which decisions write a kind.
    pub fn write(&mut self, kind: Kind, verbs: &[Verb]) {
        // A write whose outcome is in doubt is settled by reading its object.
        self.permissions.insert(Permission::to("get", kind));
        let verbs = verbs.iter().map(|verb| verb.in_rbac());
        self.permissions.extend(verbs.map(|(verb, subresource)| Permission {
            kind,
            subresource,
            verb,
        }));
    }

    /// Declares that decisions make objects of one kind the owners of another's.
    ///
    /// Only the admission plugin `OwnerReferencesPermissionEnforcement` asks for these rights.
    pub fn set_owners(&mut self, owner: Kind, dependent: Kind) {
        let block = Permission { kind: owner, subresource: Some("finalizers"), verb: "update" };
        self.optional_permissions.extend([block, Permission::to("delete", dependent)]);
    }

    /// Declares that decisions may have [`crate::decision::Decision::scales_to_read`].
    pub fn read_scales(&mut self) {
        let read = Permission { kind: Kind::ANY, subresource: Some("scale"), verb: "get" };
        self.optional_permissions.insert(read);
    }

    /// Has these subjects decided again, because what the controller reads has changed.
    pub fn wake_where(&mut self, is_concerned: impl Fn(&C::Subject) -> bool) {
        let subjects = self.cluster.objects(self.subjects).iter();
        subjects.filter(|it| is_concerned(it)).for_each(|it| self.queue.wake(&it.meta().key));
    }

    fn add_handler<V: View>(
        &mut self,
        source: Source<V>,
        handler: impl Fn(&Change<V>, &mut Wake<'_, C>) + Send + 'static,
    ) {
        let erased: Handler<C> = Box::new(move |change, wake| {
            if let Some(change) = change.downcast() {
                handler(change, wake);
            }
        });
        self.handlers.entry(SourceId::of(source)).or_default().push(erased);
    }

    fn cache<V: View>(&mut self, source: Source<V>) {
        self.cluster.add(source);
        self.permissions.extend(["list", "watch"].map(|verb| Permission::to(verb, source.kind)));
    }
}

/// A change handler's access to the subjects of its controller.
pub struct Wake<'a, C: Controller> {
    /// The cluster, with the change applied.
    pub cluster: &'a Cluster,
    /// The time.
    pub now: Time,
    /// The controller, for what it keeps about all its subjects together.
    pub controller: &'a mut C,
    /// The controller's subjects.
    pub subjects: Lister<'a, C::Subject>,
    pub(crate) memories: &'a mut Memories<C>,
    pub(crate) queue: &'a mut WorkQueue,
}

impl<'a, C: Controller> Wake<'a, C> {
    /// Has a subject decided again, and gives its memory for the change to be folded in.
    pub fn subject(&mut self, subject: &C::Subject) -> &mut C::Memory {
        let key = &subject.meta().key;
        self.queue.wake(key);
        self.memories.entry(key.clone()).or_default()
    }

    /// Wakes the subject that controls `dependent`, if one does.
    pub fn controller_of(
        &mut self,
        dependent: &ObjectMeta,
    ) -> Option<(&'a C::Subject, &mut C::Memory)> {
        let subject = self.subjects.controller_of(dependent)?;
        Some((subject, self.subject(subject)))
    }

    /// Ends the back-off of every refused creation in a namespace, because its cause may be gone.
    pub fn retry_refused(&mut self, namespace: &Text) {
        self.queue.retry_refused(namespace);
    }
}
