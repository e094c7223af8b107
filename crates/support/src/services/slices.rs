//! Keeps the EndpointSlices of each Service that has a selector.

use std::collections::BTreeMap;
use std::convert::Infallible;

use rollcall_engine::{Cluster, Context, Controller, Decision, Setup, Unnamed, Verb, Write};
use rollcall_objects::codec::to_json;
use rollcall_objects::node::NODES;
use rollcall_objects::patch::merge_patch;
use rollcall_objects::{
    Key, Kind, Labels, ObjectMeta, OwnerReference, Source, Text, impl_view, null_as_default,
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::endpoint_pods::{EndpointPods, Member, TargetRef};
use super::service::{Port, SERVICES, Service};
use crate::views::KUBELET_PODS;

pub(super) const SLICES: Source<Slice> = Source::new(Kind::ENDPOINT_SLICE);
const MOST_PER_SLICE: usize = 100;

pub(crate) struct EndpointSliceController;

#[derive(PartialEq, Deserialize)]
pub(super) struct Slice {
    #[serde(rename = "metadata")]
    pub(super) meta: ObjectMeta,
    #[serde(default, deserialize_with = "null_as_default")]
    ports: Vec<Port>,
    #[serde(default, deserialize_with = "null_as_default")]
    pub(super) endpoints: Vec<Endpoint>,
}

impl_view!(Slice);

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Endpoint {
    addresses: Vec<Text>,
    pub(super) conditions: Conditions,
    hostname: Option<Text>,
    pub(super) node_name: Option<Text>,
    zone: Option<Text>,
    pub(super) target_ref: TargetRef,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Conditions {
    pub(super) ready: bool,
    pub(super) serving: bool,
    terminating: bool,
}

/// The endpoints that no slice has yet been given, by their ports and their pod's name.
type Unplaced = BTreeMap<Vec<Port>, BTreeMap<Text, Endpoint>>;

impl Controller for EndpointSliceController {
    type Subject = Service;
    type Memory = EndpointPods;
    type Wait = Infallible;

    fn name(&self) -> &'static str {
        "endpoint-slice-controller"
    }

    fn subjects(&self) -> Source<Service> {
        SERVICES
    }

    fn set_up(&self, setup: &mut Setup<'_, Self>) {
        setup.write(Kind::ENDPOINT_SLICE, &[Verb::Create, Verb::Patch, Verb::Delete]);
        setup.read(NODES);
        setup.watch(KUBELET_PODS, EndpointPods::pod_changed);
        setup.watch(SLICES, |change, wake| {
            for slice in change.states() {
                wake.controller_of(&slice.meta);
            }
        });
    }

    fn decide(
        &mut self,
        service: &Service,
        members: &mut EndpointPods,
        context: &Context<'_>,
    ) -> Decision<Infallible> {
        let slices = context
            .cluster
            .objects(SLICES)
            .controlled_by(&service.meta)
            .filter(|it| !it.meta.deleting);
        let slices: Vec<&Slice> = slices.map(|slice| &**slice).collect();
        if service.meta.deleting {
            return Decision::default();
        }
        if !service.has_selector() {
            *members = EndpointPods::default();
            let ours = slices
                .iter()
                .filter(|it| it.meta.labels.get(MANAGED_BY).is_some_and(|it| *it == MANAGER));
            return Decision::write(ours.map(|slice| Write::delete(SLICES.kind, &slice.meta)));
        }
        let named = |member: &Member<'_>| {
            (member.pod.meta.key.name.clone(), endpoint(member, context.cluster))
        };
        match members.by_ports(service, context) {
            Ok(groups) => {
                let unplaced = groups
                    .into_iter()
                    .map(|(ports, members)| (ports, members.iter().map(named).collect()));
                Decision::write(distribute(service, &slices, unplaced.collect()))
            }
            Err(later) => Decision::revisit_at(later),
        }
    }
}

const MANAGED_BY: &str = "endpointslice.kubernetes.io/managed-by";
const MANAGER: &str = "endpointslice-controller.k8s.io";

/// Each endpoint stays in its slice, new ones fill the gaps, and a Service always has one slice.
fn distribute(service: &Service, slices: &[&Slice], mut unplaced: Unplaced) -> Vec<Write> {
    let mut plans: Vec<_> = slices
        .iter()
        .map(|slice| {
            let mut pool = unplaced.get_mut(&slice.ports);
            let kept =
                slice.endpoints.iter().filter_map(|it| pool.as_mut()?.remove(&it.target_ref.name));
            (Some(*slice), slice.ports.clone(), kept.collect::<Vec<_>>())
        })
        .collect();
    for (ports, endpoints) in unplaced {
        for endpoint in endpoints.into_values() {
            match plans.iter_mut().find(|(_, its, held)| {
                held.is_empty() || *its == ports && held.len() < MOST_PER_SLICE
            }) {
                Some((_, its, held)) => {
                    its.clone_from(&ports);
                    held.push(endpoint);
                }
                None => plans.push((None, ports.clone(), vec![endpoint])),
            }
        }
    }
    if plans.is_empty() {
        plans.push((None, Vec::new(), Vec::new()));
    }
    plans.sort_by_key(|(.., held)| held.is_empty());

    let labels = service
        .endpoint_labels()
        .with(MANAGED_BY, MANAGER)
        .with("kubernetes.io/service-name", &service.meta.key.name);
    let write =
        |(index, (stored, ports, endpoints)): (usize, (Option<&Slice>, _, Vec<_>))| match stored {
            None => Some(create(service, &labels, &ports, &endpoints)),
            Some(slice) if endpoints.is_empty() && index > 0 => {
                Some(Write::delete(SLICES.kind, &slice.meta))
            }
            Some(slice)
                if (&slice.ports, &slice.endpoints, &slice.meta.labels)
                    == (&ports, &endpoints, &labels) =>
            {
                None
            }
            Some(slice) => {
                let labels = merge_patch(&json!(slice.meta.labels), json!(labels));
                Some(Write::patch(
                    SLICES.kind,
                    &slice.meta,
                    json!({"metadata": {"labels": labels}, "ports": ports, "endpoints": endpoints}),
                ))
            }
        };
    plans.into_iter().enumerate().filter_map(write).collect()
}

fn create(service: &Service, labels: &Labels, ports: &Vec<Port>, endpoints: &[Endpoint]) -> Write {
    let owner = OwnerReference::controller(Kind::SERVICE, &service.meta);
    let metadata = json!({"labels": labels, "ownerReferences": [owner]});
    let others = [
        ("addressType", to_json(&"IPv4")),
        ("ports", to_json(ports)),
        ("endpoints", to_json(&endpoints)),
    ];
    let object = Unnamed::new(metadata, others);
    let prefix = service.meta.key.sibling(format!("{}-", service.meta.key.name));
    Write::generate(SLICES.kind, prefix, Text::default(), object)
}

fn endpoint(member: &Member<'_>, cluster: &Cluster) -> Endpoint {
    let pod = member.pod;
    let node =
        pod.node.as_ref().and_then(|name| cluster.objects(NODES).get(&Key::cluster_scoped(name)));
    Endpoint {
        addresses: vec![member.ip.clone()],
        conditions: Conditions {
            ready: member.is_ready,
            serving: pod.summary.is_ready,
            terminating: pod.meta.deleting,
        },
        hostname: member.hostname.clone(),
        node_name: pod.node.clone(),
        zone: node.and_then(|node| node.meta.labels.get("topology.kubernetes.io/zone")).cloned(),
        target_ref: member.reference(),
    }
}
