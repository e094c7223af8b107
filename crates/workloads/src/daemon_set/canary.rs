//! During a step, only some nodes get the present template. All others are run by the stable one.

use std::collections::{BTreeSet, HashSet};

use rollcall_engine::Cluster;
use rollcall_objects::apps::DaemonSet;
use rollcall_objects::node::{NODES, Node, RUNTIME_CLASSES};
use rollcall_objects::pod::PODS;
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
    pub(super) nodes: BTreeSet<Text>,
    /// For the others.
    pub(super) stable: NodeRules,
}

impl Canary {
    /// A node that has a new pod keeps it. The rest are taken by name, those in trouble last.
    pub(super) fn of(
        set: &DaemonSet,
        rules: &NodeRules,
        limit: &Limit,
        revisions: &ControllerRevisions<'_>,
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
        let pods = cluster.objects(PODS).controlled_by(&set.meta);
        let (new, old): (Vec<_>, Vec<_>) =
            pods.filter(|pod| pod.is_active()).partition(|pod| rules.current.has(&pod.meta));
        let taken: HashSet<_> = new.iter().filter_map(|pod| pod.node.as_ref()).collect();
        let down = old.iter().filter(|pod| !pod.is_ready && stable.current.has(&pod.meta));
        let down: HashSet<_> = down.filter_map(|pod| pod.node.as_ref()).collect();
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
        let chosen =
            suited.into_iter().take(limit.new_pods(set.status.desired_number_scheduled) as usize);
        Ok(Some(Self { nodes: chosen.map(|node| node.meta.key.name.clone()).collect(), stable }))
    }
}
