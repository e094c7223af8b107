//! Which pods are on each node, so that news of a node wakes only those.

use std::collections::BTreeSet;

use rollcall_engine::Change;
use rollcall_objects::{Key, Text};

use crate::views::KubeletPod;

#[derive(Default)]
pub(crate) struct PodsByNode(BTreeSet<(Text, Key)>);

impl PodsByNode {
    pub(crate) fn follow(&mut self, change: &Change<KubeletPod>) {
        let [old, new] = [&change.old, &change.new]
            .map(|pod| pod.as_ref().and_then(|pod| Some((pod.node.as_ref()?, &pod.meta.key))));
        if old != new {
            old.map(|(node, key)| self.0.remove(&(node.clone(), key.clone())));
            self.0.extend(new.map(|(node, key)| (node.clone(), key.clone())));
        }
    }

    pub(crate) fn on(&self, node: &Text) -> Vec<Key> {
        let from = self.0.range((node.clone(), Key::default())..);
        from.take_while(|(other, _)| other == node).map(|(_, pod)| pod.clone()).collect()
    }
}
