//! What each node holds, kept up to date as pods come and go.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;

use rollcall_objects::pod::HostPort;
use rollcall_objects::{Labels, ResourceList, Text};

use super::host::Host;
use crate::views::{Needs, PlacedPod, Term};

#[derive(Default)]
pub(super) struct Occupancy {
    /// By the pod's UID; also those whose binding is under way.
    residents: HashMap<Text, Resident>,
    /// By the node's name, which pods may bear before the node is known.
    sites: HashMap<Text, Site>,
    /// The known nodes, by how many pods they hold, and then by lot.
    ranking: BTreeSet<(u32, u64, Text)>,
    tie_break: u64,
    /// For each group, how many of its pods each node holds.
    groups: Groups,
    /// The groups that have required anti-affinity, which every placement must ask.
    shunning: Groups,
}

type Groups = HashMap<Group, BTreeMap<Text, u32>>;

#[derive(Default)]
pub(super) struct Site {
    pub(super) host: Option<Arc<Host>>,
    pub(super) pods: u32,
    pub(super) requests: ResourceList,
    pub(super) ports: Vec<HostPort>,
}

/// Pods that no affinity can tell apart, such as those of one ReplicaSet.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Group {
    pub(super) namespace: Text,
    pub(super) labels: Labels,
    pub(super) is_leaving: bool,
    pub(super) shuns: Vec<Term>,
}

struct Resident {
    node: Text,
    group: Group,
    needs: Arc<Needs>,
}

impl Occupancy {
    pub(super) fn new(tie_break: u64) -> Self {
        Self { tie_break, ..Self::default() }
    }

    pub(super) fn set_host(&mut self, name: &Text, host: Option<Arc<Host>>) {
        self.edit_site(name, |site| site.host = host);
    }

    pub(super) fn add(&mut self, pod: &PlacedPod, node: &Text) {
        let (meta, needs) = (&pod.meta, Arc::clone(&pod.needs));
        self.edit_site(node, |site| {
            site.pods += 1;
            site.ports.extend_from_slice(&needs.footprint.host_ports);
            for (name, amount) in &needs.footprint.requests {
                site.requests
                    .entry(name.clone())
                    .and_modify(|it| *it = *it + *amount)
                    .or_insert(*amount);
            }
        });
        let (namespace, labels) = (meta.key.namespace.clone(), meta.labels.clone());
        let group =
            Group { namespace, labels, is_leaving: meta.deleting, shuns: needs.shuns.clone() };
        *self
            .groups_for(&group)
            .entry(group.clone())
            .or_default()
            .entry(node.clone())
            .or_default() += 1;
        self.residents.insert(meta.uid.clone(), Resident { node: node.clone(), group, needs });
    }

    pub(super) fn remove(&mut self, uid: &Text) {
        let Some(Resident { node, group, needs }) = self.residents.remove(uid) else { return };
        self.edit_site(&node, |site| {
            site.pods -= 1;
            for port in &needs.footprint.host_ports {
                site.ports.iter().position(|it| it == port).map(|at| site.ports.swap_remove(at));
            }
            for (name, amount) in &needs.footprint.requests {
                site.requests.entry(name.clone()).and_modify(|it| *it = *it - *amount);
            }
        });
        let groups = self.groups_for(&group);
        let Some(nodes) = groups.get_mut(&group) else { return };
        if let Some(count) = nodes.remove(&node).filter(|count| *count > 1) {
            nodes.insert(node, count - 1);
        } else if nodes.is_empty() {
            groups.remove(&group);
        }
    }

    pub(super) fn pods(&self) -> usize {
        self.residents.len()
    }

    pub(super) fn site(&self, name: &str) -> Option<(&Host, &Site)> {
        let site = self.sites.get(name)?;
        Some((site.host.as_ref()?, site))
    }

    /// The nodes, those with fewest pods first.
    pub(super) fn sites(&self) -> impl Iterator<Item = (&Host, &Site)> {
        self.ranking.iter().filter_map(|(.., name)| self.site(name))
    }

    /// In no order.
    pub(super) fn groups(&self) -> impl Iterator<Item = (&Group, &BTreeMap<Text, u32>)> {
        self.groups.iter().chain(&self.shunning)
    }

    /// In no order.
    pub(super) fn shunning_groups(&self) -> impl Iterator<Item = (&Group, &BTreeMap<Text, u32>)> {
        self.shunning.iter()
    }

    fn groups_for(&mut self, group: &Group) -> &mut Groups {
        if group.shuns.is_empty() { &mut self.groups } else { &mut self.shunning }
    }

    fn edit_site(&mut self, name: &Text, edit: impl FnOnce(&mut Site)) {
        let lot = match self.tie_break {
            0 => 0,
            seed => BuildHasherDefault::<DefaultHasher>::new().hash_one((seed, name)),
        };
        let site = self.sites.entry(name.clone()).or_default();
        self.ranking.remove(&(site.pods, lot, name.clone()));
        edit(site);
        if site.host.is_some() {
            self.ranking.insert((site.pods, lot, name.clone()));
        } else if site.pods == 0 {
            self.sites.remove(name);
        }
    }
}
