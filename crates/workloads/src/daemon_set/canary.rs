//! During a step, only some nodes get the present template. All others are run by the stable one.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use rollcall_engine::{Change, Cluster};
use rollcall_objects::apps::DaemonSet;
use rollcall_objects::node::{NODES, Node, RUNTIME_CLASSES};
use rollcall_objects::pod::{PODS, Pod};
use rollcall_objects::{Key, Text};

use super::daemon_pod;
use super::node_state::{NodeRules, ShouldRun};
use crate::invalid::Invalid;
use crate::release::Limit;
use crate::revisions::{ControllerRevisions, CurrentRevision};

const SIGNS_OF_TROUBLE: [&str; 2] =
    ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"];

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Canary {
    /// Those that get the present template.
    pub(super) nodes: Arc<BTreeSet<Text>>,
    /// For the others.
    pub(super) stable: NodeRules,
}

/// The nodes of a step. They stand until a node changes, or a pod changes in a way that bears on them.
pub(super) struct Choice {
    rules: NodeRules,
    stable: CurrentRevision,
    most: usize,
    nodes: Arc<BTreeSet<Text>>,
}

impl Canary {
    pub(super) fn of(
        set: &DaemonSet,
        rules: &NodeRules,
        limit: &Limit,
        revisions: &ControllerRevisions<'_>,
        choice: &mut Option<Choice>,
        cluster: &Cluster,
    ) -> Result<Option<Self>, Invalid> {
        let Some(template) = revisions.template_of(&limit.stable) else { return Ok(None) };
        let class = template.node_constraints()?.runtime_class_name;
        let class =
            class.and_then(|name| cluster.objects(RUNTIME_CLASSES).get(&Key::cluster_scoped(name)));
        let stable = NodeRules {
            template: template.clone(),
            scheduling: class.map(|class| class.scheduling.clone()).unwrap_or_default(),
            current: CurrentRevision {
                hashes: vec![limit.stable.clone()],
                template_generation: None,
            },
            ..rules.clone()
        };
        let most = limit.new_pods(set.status.desired_number_scheduled) as usize;
        let kept = choice
            .take()
            .filter(|it| (&it.rules, &it.stable, it.most) == (rules, &stable.current, most));
        let kept =
            kept.map_or_else(|| Choice::make(set, rules, &stable.current, most, cluster), Ok)?;
        Ok(Some(Self { nodes: Arc::clone(&choice.insert(kept).nodes), stable }))
    }
}

impl Choice {
    /// A node that has a new pod keeps it. The rest are taken by name, those in trouble last.
    fn make(
        set: &DaemonSet,
        rules: &NodeRules,
        stable: &CurrentRevision,
        most: usize,
        cluster: &Cluster,
    ) -> Result<Self, Invalid> {
        let mut choice =
            Self { rules: rules.clone(), stable: stable.clone(), most, nodes: Arc::default() };
        let nodes_of = |test: fn(&Self, &Pod) -> bool| -> HashSet<_> {
            let pods = cluster.objects(PODS).controlled_by(&set.meta);
            pods.filter(|pod| test(&choice, pod)).filter_map(|pod| pod.node.as_ref()).collect()
        };
        let (taken, down) = (nodes_of(Self::is_new), nodes_of(Self::is_down));
        let constraints = daemon_pod::constraints(&rules.template, &rules.scheduling)?;
        let all = cluster.objects(NODES).iter().map(|node| &**node);
        let mut suited: Vec<&Node> = all
            .filter(|node| ShouldRun::of(Some(node), &constraints) == ShouldRun::Wanted)
            .collect();
        suited.sort_by_cached_key(|node| {
            let is_troubled = down.contains(&node.meta.key.name)
                || node.taints.iter().any(|taint| SIGNS_OF_TROUBLE.contains(&&*taint.key));
            (!taken.contains(&node.meta.key.name), is_troubled, &node.meta.key.name)
        });
        let chosen = suited.into_iter().take(most).map(|node| node.meta.key.name.clone());
        choice.nodes = Arc::new(chosen.collect());
        Ok(choice)
    }

    /// It stands unless a chosen node falls back in that order, or another moves up.
    pub(super) fn is_outdated_by(&self, change: &Change<Pod>) -> bool {
        let [old, new] = [&change.old, &change.new].map(|pod| pod.as_deref());
        let has_moved = old.zip(new).is_some_and(|(old, new)| {
            (&old.node, &old.meta.owners) != (&new.node, &new.meta.owners)
        });
        let merits = |pod: Option<&Pod>| {
            [pod.is_some_and(|it| self.is_new(it)), !pod.is_some_and(|it| self.is_down(it))]
        };
        let is_chosen =
            change.states().filter_map(|pod| pod.node.as_ref()).any(|it| self.nodes.contains(it));
        let mut merits = merits(old).into_iter().zip(merits(new));
        self.most > 0 && (has_moved || merits.any(|(had, has)| had != has && had == is_chosen))
    }

    fn is_new(&self, pod: &Pod) -> bool {
        pod.is_active() && self.rules.current.has(&pod.meta)
    }

    fn is_down(&self, pod: &Pod) -> bool {
        pod.is_active() && !pod.is_ready && !self.is_new(pod) && self.stable.has(&pod.meta)
    }
}
