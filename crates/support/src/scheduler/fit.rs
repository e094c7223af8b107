//! Which node a pod goes to, or why there is none.

use std::borrow::Cow;
use std::collections::BTreeMap;

use rollcall_engine::Cluster;
use rollcall_objects::pod::TaintEffect;
use rollcall_objects::{Quantity, Text};

use super::host::Host;
use super::neighbours::Neighbours;
use super::occupancy::{Occupancy, Site};
use crate::views::{Needs, PlacedPod};

pub(super) fn choose(
    pod: &PlacedPod,
    occupancy: &Occupancy,
    cluster: &Cluster,
) -> Result<Text, String> {
    let (needs, neighbours) = (&*pod.needs, Neighbours::of(pod, occupancy, cluster));
    let objections = |(host, site)| objections(needs, &neighbours, host, site);
    let pinned = needs.constraints.pinned_node().and_then(|name| occupancy.site(name));
    if let Some((host, _)) = pinned.filter(|site| objections(*site).is_empty()) {
        return Ok(host.node.meta.key.name.clone());
    }

    let best_possible =
        if needs.constraints.has_preferences() || neighbours.attracts() { i64::MAX } else { 0 };
    let (mut best, mut nodes, mut reasons) = (None, 0, BTreeMap::<_, u32>::new());
    for (host, site) in occupancy.sites() {
        nodes += 1;
        let objections = objections((host, site));
        if objections.is_empty() {
            let liking =
                needs.constraints.liking_for(&host.node) + neighbours.liking_for(&host.node);
            best = best.filter(|(most, _)| *most >= liking).or(Some((liking, host)));
            if liking >= best_possible {
                break;
            }
        }
        objections.into_iter().for_each(|reason| *reasons.entry(reason).or_default() += 1);
    }
    match best {
        Some((_, host)) => Ok(host.node.meta.key.name.clone()),
        None if nodes == 0 => Err("no nodes available to schedule pods".to_owned()),
        None => {
            let mut reasons: Vec<_> =
                reasons.iter().map(|(reason, count)| format!("{count} {reason}")).collect();
            reasons.sort();
            Err(format!("0/{nodes} nodes are available: {}.", reasons.join(", ")))
        }
    }
}

/// The objections of the first test that fails, in the real scheduler's order and words.
fn objections(
    needs: &Needs,
    neighbours: &Neighbours<'_>,
    host: &Host,
    site: &Site,
) -> Vec<Cow<'static, str>> {
    let Needs { constraints, footprint, .. } = needs;
    let mut taints = host.node.taints.iter().filter(|taint| taint.effect != TaintEffect::Advisory);
    if host.cordon.as_ref().is_some_and(|cordon| !constraints.tolerates(cordon)) {
        return vec!["node(s) were unschedulable".into()];
    }
    if let Some(taint) = taints.find(|taint| !constraints.tolerates(taint)) {
        return vec![
            format!("node(s) had untolerated taint {{{}: {}}}", taint.key, taint.value).into(),
        ];
    }
    if !constraints.selects(&host.node) {
        return vec!["node(s) didn't match Pod's node affinity/selector".into()];
    }
    if footprint
        .host_ports
        .iter()
        .any(|wanted| site.ports.iter().any(|it| it.collides_with(wanted)))
    {
        return vec!["node(s) didn't have free ports for the requested pod ports".into()];
    }
    let allocatable = |name: &str| host.allocatable.get(name).copied().unwrap_or_default();
    let is_full = Quantity::whole(site.pods.into()) >= allocatable("pods");
    let short = footprint.requests.iter().filter(|&(name, &amount)| {
        amount > Quantity::default()
            && amount + site.requests.get(name).copied().unwrap_or_default() > allocatable(name)
    });
    let mut objections: Vec<_> =
        short.map(|(name, _)| format!("Insufficient {name}").into()).collect();
    objections.extend(is_full.then_some("Too many pods".into()));
    if objections.is_empty() {
        objections.extend(neighbours.objection(&host.node).map(Cow::from));
    }
    objections
}
