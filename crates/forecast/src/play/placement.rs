//! What decides where a workload's pods can go: the nodes, and the pods that they mind.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use rollcall_api::Fields;
use rollcall_objects::{LabelSelector, Labels, Text};
use serde::Deserialize;
use serde_json::Value;

use super::habits::containers;
use crate::survey::{Lineage, Resident, Site, Workload};
use crate::{Error, Name, Options, Snapshot};

pub(crate) const ROOMY_NODES: u32 = 3;
/// How the names begin of the further nodes for workloads whose selectors exclude each other.
const POOL: &str = "roomy-pool-";
const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

/// Which other pods matter to some templates by more than the room that they take.
#[derive(Default)]
pub(super) struct Reach {
    /// Every selector of an affinity or a spread, with its namespace unless it looks beyond that.
    selectors: Vec<(Option<Text>, LabelSelector)>,
    labels: Vec<Labels>,
    has_host_ports: bool,
}

impl Reach {
    pub(super) fn of(lineages: &BTreeMap<Name, Lineage>) -> Self {
        let mut reach = Self::default();
        for lineage in lineages.values() {
            let active = lineage.sets.values().filter(|set| set.wanted > 0);
            for workload in active.chain([&lineage.workload]) {
                let template = Value::Object(workload.template.fields());
                let spec = &template["spec"];
                let mut ports = containers(&template).flat_map(|it| it["ports"].items());
                reach.has_host_ports |=
                    ports.any(|it| it["hostPort"].int() > 0 || spec["hostNetwork"] == true);
                reach.labels.push(workload.template.labels().clone());
                for part in ["affinity", "topologySpreadConstraints"] {
                    reach.gather(&spec[part], &workload.name.key.namespace);
                }
            }
        }
        reach
    }

    pub(super) fn includes(&self, it: &Resident) -> bool {
        let meta = &it.pod.meta;
        let is_minded = |(namespace, selector): &(Option<Text>, LabelSelector)| {
            namespace.as_ref().is_none_or(|it| *it == meta.key.namespace)
                && selector.matches(&meta.labels)
        };
        self.has_host_ports && !it.footprint.host_ports.is_empty()
            || self.selectors.iter().any(is_minded)
            || it
                .shuns
                .iter()
                .any(|shunned| self.labels.iter().any(|labels| shunned.matches(labels)))
    }

    fn gather(&mut self, value: &Value, namespace: &Text) {
        if let Some(Ok(selector)) = value.get("labelSelector").map(LabelSelector::deserialize) {
            let is_local = value["namespaces"].is_null() && value["namespaceSelector"].is_null();
            self.selectors.push((is_local.then(|| namespace.clone()), selector));
        }
        let children = value.items().iter().chain(value.entries().map(|(_, child)| child));
        children.for_each(|child| self.gather(child, namespace));
    }
}

/// The nodes to play on. If none is known, they are those that pods name, and roomy ones.
pub(super) fn sites(
    snapshot: &Snapshot,
    workloads: &[Arc<Workload>],
    options: &Options,
) -> Result<Vec<Arc<Site>>, Error> {
    if !snapshot.nodes.is_empty() {
        return Ok(snapshot.nodes.values().cloned().collect());
    }
    let selected = |it: &Arc<Resident>| Some((it.host()?.to_string(), it.node_selector.clone()));
    let mut named: BTreeMap<_, _> = snapshot.pods.values().filter_map(selected).collect();
    let size = options.nodes.unwrap_or(ROOMY_NODES) as usize;
    let mut lacking = size.saturating_sub(named.keys().filter(|it| !it.starts_with(POOL)).count());
    for name in (1..).map(|number| format!("node-{number}")) {
        if lacking == 0 {
            break;
        }
        if let Entry::Vacant(free) = named.entry(name) {
            free.insert(Labels::default());
            lacking -= 1;
        }
    }
    // A workload's present needs were met somehow. That a new need is met cannot be assumed.
    let mut present: BTreeMap<_, _> = workloads.iter().map(|it| (&it.name, it)).collect();
    present.extend(snapshot.workloads.iter().filter(|(_, it)| !it.is_part()));
    let templates: Vec<_> =
        present.values().map(|it| Value::Object(it.template.fields())).collect();
    let mut pools = pools(&templates).into_iter();
    let labels = pools.next().unwrap_or_default();
    for (pool, index) in pools.zip(2..) {
        if named.iter().all(|(name, own)| name.starts_with(POOL) || !own.includes(&pool)) {
            named.extend((1..=size).map(|it| (format!("{POOL}{index}-node-{it}"), pool.clone())));
        }
    }
    let resources =
        templates.iter().flat_map(containers).flat_map(|it| it["resources"]["limits"].entries());
    let resources: Vec<Text> = resources
        .filter(|(name, _)| name.contains(['/', '-']))
        .map(|(name, _)| name.as_str().into())
        .collect();
    let site = |((name, own), index): ((String, Labels), _)| {
        Ok(Arc::new(Site::roomy(
            &name,
            index,
            &labels.iter().chain(own.iter()).collect(),
            &resources,
        )?))
    };
    named.into_iter().zip(0..).map(site).collect()
}

/// Sets of labels, as few as it takes for each template to have one that does for it.
fn pools(templates: &[Value]) -> Vec<Labels> {
    let mut pools = Vec::<Labels>::new();
    for needs in templates.iter().map(|it| required_labels(it).collect::<Labels>()) {
        let agrees = |pool: &&mut Labels| {
            needs.iter().all(|(name, value)| pool.get(name).is_none_or(|it| it == value))
        };
        match pools.iter_mut().find(agrees) {
            Some(pool) => *pool = pool.iter().chain(needs.iter()).collect(),
            None => pools.push(needs),
        }
    }
    pools
}

/// Labels with which a node would do for a template.
fn required_labels(template: &Value) -> impl Iterator<Item = (&str, &str)> {
    let spec = &template["spec"];
    let tests =
        spec["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"][0]["matchExpressions"]
            .items();
    let wanted = tests.iter().filter(|it| it["operator"] == "In" || it["operator"] == "Exists");
    let wanted = wanted.map(|it| (it["key"].text(), it["values"][0].text()));
    wanted.chain(spec["nodeSelector"].entries().map(|(name, value)| (&**name, value.text())))
}
