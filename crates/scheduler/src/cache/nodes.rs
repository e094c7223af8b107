//! The nodes, in the order in which they are tried, and their topologies.

use std::collections::{BTreeMap, HashMap};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::{Arc, OnceLock};

use rollcall_objects::Text;
use rollcall_objects::node::{Node, NodeInfo, ZONE_LABEL};
use rollcall_objects::pod::CpuAndMemory;

use super::{NodeUsage, Slot};
use crate::topology::Topology;

#[derive(Clone, Debug, Default)]
pub(super) struct Nodes {
    pub(super) tie_break: u64,
    /// By the node's name, which pods may bear before the node is known.
    slots: HashMap<Text, Slot>,
    usage: Vec<NodeUsage>,
    free_slots: Vec<Slot>,
    /// The known nodes, by their pods, and then in the order of the tie-break.
    ranking: BTreeMap<(u32, u64, Text), Slot>,
    /// For each label: how many nodes have it, and its topology once that has been asked for.
    topologies: HashMap<Text, (usize, OnceLock<Arc<Topology>>)>,
}

impl Nodes {
    /// Adds, changes or removes a node.
    pub(super) fn set(&mut self, name: &Text, node: Option<Arc<NodeInfo>>) {
        let old = self.named(name).and_then(|usage| usage.node.clone());
        let [before, after] = [&old, &node].map(|it| it.as_ref().map(|it| &it.node.meta.labels));
        if before != after {
            for (labels, change) in [(after, 1), (before, -1)] {
                for (key, _) in labels.iter().flat_map(|labels| labels.iter()) {
                    let nodes = self.topologies.remove(key).map_or(0, |(nodes, _)| nodes);
                    let nodes = Some(nodes.saturating_add_signed(change)).filter(|it| *it > 0);
                    self.topologies.extend(nodes.map(|it| (key.clone(), (it, OnceLock::new()))));
                }
            }
        }
        let zone = after.and_then(|labels| labels.get(ZONE_LABEL)).cloned();
        self.edit(name, |usage| {
            usage.allocatable =
                node.as_ref().map(|info| CpuAndMemory::of(&info.allocatable)).unwrap_or_default();
            (usage.node, usage.zone) = (node, zone);
        });
    }

    /// Gives the slot that the node has, or had until this edit.
    pub(super) fn edit(&mut self, name: &Text, edit: impl FnOnce(&mut NodeUsage)) -> Slot {
        let slot = self.slots.get(name).copied().unwrap_or_else(|| self.add(name));
        let usage = &mut self.usage[slot];
        let rank = |usage: &NodeUsage| (usage.pods - usage.reserved, usage.tie_break, name.clone());
        self.ranking.remove(&rank(usage));
        edit(usage);
        if usage.node.is_some() {
            self.ranking.insert(rank(usage), slot);
        } else if usage.pods == 0 && usage.nominees.is_empty() {
            self.free_slots.extend(self.slots.remove(name));
        }
        slot
    }

    pub(super) fn named(&self, name: &str) -> Option<&NodeUsage> {
        self.usage.get(*self.slots.get(name)?)
    }

    pub(super) fn count(&self) -> usize {
        self.ranking.len()
    }

    /// Those with the fewest pods first.
    pub(super) fn ranked(&self) -> impl Iterator<Item = &NodeUsage> {
        self.ranking.values().map(|slot| &self.usage[*slot])
    }

    pub(super) fn slots(&self) -> std::ops::Range<Slot> {
        0..self.usage.len()
    }

    pub(super) fn node_in(&self, slot: Slot) -> Option<&Node> {
        Some(&self.usage.get(slot)?.node.as_ref()?.node)
    }

    pub(super) fn topology(&self, key: &str) -> Arc<Topology> {
        let of = |slots: std::ops::Range<Slot>| {
            Arc::new(Topology::new(key, slots.map(|slot| self.node_in(slot))))
        };
        match self.topologies.get(key) {
            Some((_, topology)) => Arc::clone(topology.get_or_init(|| of(self.slots()))),
            None => of(0..0),
        }
    }

    fn add(&mut self, name: &Text) -> Slot {
        let tie_break = match self.tie_break {
            0 => 0,
            seed => BuildHasherDefault::<DefaultHasher>::new().hash_one((seed, name)),
        };
        let slot = self.free_slots.pop().unwrap_or_else(|| {
            self.usage.push(NodeUsage::default());
            self.usage.len() - 1
        });
        self.usage[slot] = NodeUsage { slot, tie_break, ..NodeUsage::default() };
        self.slots.insert(name.clone(), slot);
        slot
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;
    use rollcall_objects::View;
    use rollcall_objects::codec::Decoder;
    use serde_json::json;

    use super::*;

    #[test]
    fn two_nodes_share_a_domain_just_if_they_share_the_label_now() {
        let (mut rng, mut nodes, mut zones) = (Rng::with_seed(1), Nodes::default(), HashMap::new());
        for _ in 0..500 {
            let (name, zone) = (Text::from(rng.u8(..6).to_string()), rng.u8(..4));
            let labels = if zone > 1 { json!({"zone": zone.to_string()}) } else { json!({}) };
            let node = json!({"metadata": {"name": name, "labels": labels}}).to_string();
            let node = NodeInfo::decode(&Decoder::new(&node), None).unwrap();
            nodes.set(&name, (zone > 0).then(|| Arc::new(node)));
            zones.insert(name, Some(zone).filter(|zone| *zone > 1));

            let topology = nodes.topology("zone");
            let domain = |name: &Text| topology.domain(nodes.named(name)?.slot);
            for (one, other) in zones.keys().flat_map(|one| zones.keys().map(move |it| (one, it))) {
                assert_eq!(domain(one).is_some(), zones[one].is_some());
                assert_eq!(domain(one) == domain(other), zones[one] == zones[other]);
            }
        }
        assert!(nodes.slots().len() <= 6);
    }
}
