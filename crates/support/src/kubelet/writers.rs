//! Which ConfigMaps and Secrets a container might have written, had it really run.
//!
//! A Helm hook's Role and binding are deleted once the hook has ended, before the pods come that
//! need its Secret. So what a pod was allowed to do is noted while it is there, and kept.

use std::collections::BTreeMap;

use rollcall_engine::{Change, Cluster};
use rollcall_objects::rbac::{
    Access, PolicyRule, Role, RoleBinding, service_account_groups, service_account_username,
};
use rollcall_objects::{Key, Kind, Source, Text};

use crate::views::KubeletPod;

pub(super) const ROLES: [Source<Role>; 2] =
    [Source::new(Kind::ROLE), Source::new(Kind::CLUSTER_ROLE)];
pub(super) const BINDINGS: [Source<RoleBinding>; 2] =
    [Source::new(Kind::ROLE_BINDING), Source::new(Kind::CLUSTER_ROLE_BINDING)];

const KINDS: [Kind; 2] = [Kind::CONFIG_MAP, Kind::SECRET];
/// The verbs that make an object.
pub(super) const CREATE: &[&str] = &["create"];
/// The verbs that give an object another key.
pub(super) const CHANGE: &[&str] = &["update", "patch"];

#[derive(Default)]
pub(super) struct Writers {
    /// The service accounts of the pods that run or have run, and are still there.
    accounts: BTreeMap<Key, Account>,
    /// By the namespace in which they hold, which is empty for every namespace.
    grants: BTreeMap<Text, Vec<Grant>>,
}

struct Account {
    pods: usize,
    first_pod: Key,
}

/// A rule that lets a pod write ConfigMaps or Secrets.
struct Grant {
    pod: Key,
    rule: PolicyRule,
}

impl Writers {
    /// A pod that has run, and was allowed one of these verbs on the object.
    pub(super) fn find(&self, verbs: &[&str], kind: Kind, key: &Key) -> Option<&Key> {
        let grants = [&*key.namespace, ""].into_iter().filter_map(|it| self.grants.get(it));
        let mut grants = grants.flatten();
        grants.find(|grant| allows(&grant.rule, verbs, kind, &key.name)).map(|grant| &grant.pod)
    }

    /// Like the other handlers, says whether more is allowed than before.
    pub(super) fn pod_changed(&mut self, change: &Change<KubeletPod>, cluster: &Cluster) -> bool {
        let [old, new] =
            [&change.old, &change.new].map(|pod| pod.as_ref().filter(|pod| pod.has_run));
        match (old, new) {
            (None, Some(pod)) => {
                let (key, first_pod) = (account_of(pod), pod.meta.key.clone());
                let account =
                    self.accounts.entry(key.clone()).or_insert(Account { pods: 0, first_pod });
                account.pods += 1;
                account.pods == 1 && self.note(bindings(cluster), Some(&key), cluster)
            }
            (Some(pod), None) => {
                let key = account_of(pod);
                if let Some(account) = self.accounts.remove(&key).filter(|it| it.pods > 1) {
                    self.accounts.insert(key, Account { pods: account.pods - 1, ..account });
                }
                false
            }
            _ => false,
        }
    }

    pub(super) fn binding_changed(&mut self, binding: &RoleBinding, cluster: &Cluster) -> bool {
        self.note([binding], None, cluster)
    }

    pub(super) fn role_changed(&mut self, role: &Role, cluster: &Cluster) -> bool {
        let names_it = |binding: &&RoleBinding| binding.role_ref.name == role.meta.key.name;
        !self.accounts.is_empty() && self.note(bindings(cluster).filter(names_it), None, cluster)
    }

    /// What was written there went with the namespace.
    pub(super) fn namespace_deleted(&mut self, namespace: &Text) {
        self.grants.remove(namespace);
    }

    /// Notes what these bindings allow to one account, or else to any.
    fn note<'a>(
        &mut self,
        bindings: impl IntoIterator<Item = &'a RoleBinding>,
        only: Option<&Key>,
        cluster: &Cluster,
    ) -> bool {
        let mut has_grown = false;
        for binding in bindings {
            let mut rules = writing_rules(binding, cluster).peekable();
            if rules.peek().is_none() {
                continue;
            }
            let is_bound = |(Key { namespace, name }, _): &(&Key, _)| {
                let username = service_account_username(namespace, name);
                binding.subject_for(&username, &service_account_groups(namespace)).is_some()
            };
            let found = match only {
                Some(key) => self.accounts.get_key_value(key).filter(is_bound),
                None => self.accounts.iter().find(is_bound),
            };
            let Some((_, account)) = found else { continue };
            let grants = self.grants.entry(binding.meta.key.namespace.clone()).or_default();
            for rule in rules {
                if grants.iter().all(|grant| grant.rule != *rule) {
                    grants.push(Grant { pod: account.first_pod.clone(), rule: rule.clone() });
                    has_grown = true;
                }
            }
        }
        has_grown
    }
}

fn account_of(pod: &KubeletPod) -> Key {
    let name = Some(&*pod.spec.service_account_name).filter(|name| !name.is_empty());
    pod.meta.key.sibling(name.unwrap_or("default"))
}

fn bindings(cluster: &Cluster) -> impl Iterator<Item = &RoleBinding> {
    BINDINGS.into_iter().flat_map(|source| cluster.objects(source).iter()).map(|binding| &**binding)
}

fn writing_rules<'a>(
    binding: &RoleBinding,
    cluster: &'a Cluster,
) -> impl Iterator<Item = &'a PolicyRule> {
    let ([roles, cluster_roles], name) = (ROLES, &binding.role_ref.name);
    let role = match binding.role_ref.kind == Kind::ROLE.name() {
        true => cluster.objects(roles).get(&binding.meta.key.sibling(name)),
        false => cluster.objects(cluster_roles).get(&Key::cluster_scoped(name)),
    };
    role.into_iter().flat_map(|role| &role.rules).filter(|rule| {
        let name = rule.resource_names.first().map_or("", |name| name);
        KINDS.into_iter().any(|kind| [CREATE, CHANGE].iter().any(|it| allows(rule, it, kind, name)))
    })
}

/// A creation has a name too, if it is a server-side apply.
fn allows(rule: &PolicyRule, verbs: &[&str], kind: Kind, name: &str) -> bool {
    verbs.iter().any(|verb| rule.allows(&Access { name, ..Access::to(verb, kind, "") }))
}
