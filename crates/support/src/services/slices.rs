//! Keeps the EndpointSlices of each Service that has a selector.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;

use rollcall_engine::{
    Cluster, Context, Controller, Decision, IndexFunc, Setup, Unnamed, Verb, Write,
};
use rollcall_objects::codec::to_json;
use rollcall_objects::node::NODES;
use rollcall_objects::patch::merge_patch;
use rollcall_objects::{
    Key, Kind, Labels, ObjectMeta, OwnerReference, ResourceVersion, Source, Text, impl_view,
    null_as_default,
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::endpoint_pods::{Member, TargetRef, selected, services_of};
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

/// What may be out of date in a Service's slices. A decision looks at nothing else.
#[derive(Default)]
pub(crate) struct Unchecked {
    /// The version of the Service for which everything was marked.
    version: ResourceVersion,
    pods: BTreeSet<Text>,
    slices: BTreeSet<Key>,
}

impl Unchecked {
    fn mark(&mut self, slice: &Slice) {
        self.slices.insert(slice.meta.key.clone());
        self.pods.extend(slice.pods().cloned());
    }
}

impl Slice {
    fn pods(&self) -> impl Iterator<Item = &Text> {
        self.endpoints.iter().map(|endpoint| &endpoint.target_ref.name)
    }
}

/// Slices by the UID of their Service and the name of each of their pods.
struct Holding;

impl IndexFunc<Slice> for Holding {
    fn terms(slice: &Slice) -> Vec<Key> {
        let Some(service) = slice.meta.controller() else { return Vec::new() };
        slice.pods().map(|pod| Key::new(&service.uid, pod)).collect()
    }
}

impl Controller for EndpointSliceController {
    type Subject = Service;
    type Memory = Unchecked;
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
        setup.watch(KUBELET_PODS, |change, wake| {
            for service in services_of(change, wake.subjects) {
                wake.subject(service)
                    .pods
                    .extend(change.states().map(|it| it.meta.key.name.clone()));
            }
        });
        setup.watch(SLICES, |change, wake| {
            for slice in change.states() {
                wake.controller_of(&slice.meta).into_iter().for_each(|(_, it)| it.mark(slice));
            }
        });
    }

    fn decide(
        &mut self,
        service: &Service,
        unchecked: &mut Unchecked,
        context: &Context<'_>,
    ) -> Decision<Infallible> {
        let slices = context
            .cluster
            .objects(SLICES)
            .controlled_by(&service.meta)
            .filter(|it| !it.meta.deleting);
        let slices: Vec<&Slice> = slices.map(|slice| &**slice).collect();
        let mut due = std::mem::take(unchecked);
        if service.meta.deleting {
            return Decision::default();
        }
        if !service.has_selector() {
            let ours = slices
                .iter()
                .filter(|it| it.meta.labels.get(MANAGED_BY).is_some_and(|it| *it == MANAGER));
            return Decision::write(ours.map(|slice| Write::delete(SLICES.kind, &slice.meta)));
        }
        if due.version != service.meta.version {
            let pods = selected(service, context.cluster).into_iter();
            due.pods.extend(pods.map(|pod| pod.meta.key.name.clone()));
            slices.iter().for_each(|slice| due.mark(slice));
        }
        let (opened, unplaced) = open(service, &slices, due, context.cluster);
        let plans = distribute(&opened, unplaced, opened.len() < slices.len());
        unchecked.version = service.meta.version;
        let writes = plans.into_iter().filter_map(|plan| {
            let write = plan.write(service)?;
            // In case the write fails.
            plan.stored.into_iter().for_each(|slice| unchecked.mark(slice));
            unchecked.pods.extend(plan.endpoints.into_iter().map(|it| it.target_ref.name));
            Some(write)
        });
        Decision::write(writes)
    }
}

const MANAGED_BY: &str = "endpointslice.kubernetes.io/managed-by";
const MANAGER: &str = "endpointslice-controller.k8s.io";

/// The slices that may have to change, and all the endpoints that are for those or for new ones.
fn open<'a>(
    service: &Service,
    slices: &[&'a Slice],
    mut due: Unchecked,
    cluster: &Cluster,
) -> (Vec<&'a Slice>, Unplaced) {
    let member = |pod: &Text| {
        Member::of(service, cluster.objects(KUBELET_PODS).get(&service.meta.key.sibling(pod))?)
    };
    let mut may_need_room = false;
    for pod in &due.pods {
        let holders = cluster.objects(SLICES).by::<Holding>(Key::new(&service.meta.uid, pod));
        let holders: Vec<_> = holders.map(|slice| slice.meta.key.clone()).collect();
        may_need_room |= holders.is_empty() && member(pod).is_some();
        due.slices.extend(holders);
    }
    let is_opened = |slice: &&Slice| {
        due.slices.contains(&slice.meta.key)
            || slice.endpoints.is_empty()
            || may_need_room && slice.endpoints.len() < MOST_PER_SLICE
    };
    let opened: Vec<_> = slices.iter().copied().filter(is_opened).collect();
    due.pods.extend(opened.iter().flat_map(|slice| slice.pods()).cloned());
    let mut unplaced = Unplaced::new();
    for (pod, (ports, member)) in due.pods.iter().filter_map(|pod| Some((pod, member(pod)?))) {
        unplaced.entry(ports).or_default().insert(pod.clone(), endpoint(&member, cluster));
    }
    (opened, unplaced)
}

/// What one slice should hold.
#[derive(Default)]
struct Plan<'a> {
    stored: Option<&'a Slice>,
    ports: Vec<Port>,
    endpoints: Vec<Endpoint>,
    is_surplus: bool,
}

/// Each endpoint stays in its slice, new ones fill the gaps, and a Service always has one slice.
fn distribute<'a>(slices: &[&'a Slice], mut unplaced: Unplaced, has_others: bool) -> Vec<Plan<'a>> {
    let keep = |slice: &&'a Slice| {
        let mut pool = unplaced.get_mut(&slice.ports);
        let endpoints = slice.pods().filter_map(|pod| pool.as_mut()?.remove(pod)).collect();
        Plan { stored: Some(slice), ports: slice.ports.clone(), endpoints, is_surplus: false }
    };
    let mut plans: Vec<_> = slices.iter().map(keep).collect();
    for (ports, endpoints) in unplaced {
        let (mut endpoints, mut place) = (endpoints.into_values().peekable(), 0);
        while endpoints.peek().is_some() {
            plans.extend((place == plans.len()).then(Plan::default));
            let plan = &mut plans[place];
            if plan.endpoints.is_empty() || plan.ports == ports {
                plan.ports.clone_from(&ports);
                let room = MOST_PER_SLICE.saturating_sub(plan.endpoints.len());
                plan.endpoints.extend(endpoints.by_ref().take(room));
            }
            place += 1;
        }
    }
    plans.extend((plans.is_empty() && !has_others).then(Plan::default));
    plans.sort_by_key(|plan| plan.endpoints.is_empty());
    for (place, plan) in plans.iter_mut().enumerate() {
        plan.is_surplus = plan.endpoints.is_empty() && (place > 0 || has_others);
    }
    plans
}

impl Plan<'_> {
    fn write(&self, service: &Service) -> Option<Write> {
        let Self { stored, ports, endpoints, is_surplus } = self;
        let labels = service.endpoint_labels().with(MANAGED_BY, MANAGER);
        let labels = labels.with("kubernetes.io/service-name", &service.meta.key.name);
        let Some(slice) = stored else { return Some(create(service, &labels, ports, endpoints)) };
        if *is_surplus {
            return Some(Write::delete(SLICES.kind, &slice.meta));
        }
        ((&slice.ports, &slice.endpoints, &slice.meta.labels) != (ports, endpoints, &labels)).then(
            || {
                let labels = merge_patch(&json!(slice.meta.labels), json!(labels));
                let patch =
                    json!({"metadata": {"labels": labels}, "ports": ports, "endpoints": endpoints});
                Write::patch(SLICES.kind, &slice.meta, patch)
            },
        )
    }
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
