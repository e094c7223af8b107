//! Keeps the Endpoints of each Service that has a selector.

use std::collections::{BTreeMap, BTreeSet};
use std::convert::Infallible;

use rollcall_engine::{Context, Controller, Decision, Setup, Verb, Write};
use rollcall_objects::patch::merge_patch;
use rollcall_objects::{Key, Kind, ObjectMeta, ResourceVersion, Source, Text, impl_view};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::endpoint_pods::{Member, TargetRef, selected, services_of};
use super::service::{Port, SERVICES, Service};
use crate::views::{KUBELET_PODS, KubeletPod};

const ENDPOINTS: Source<Endpoints> = Source::new(Kind::ENDPOINTS);
const MANAGED_BY: &str = "endpoints.kubernetes.io/managed-by";
const NAME: &str = "endpoint-controller";
/// As for stock. EndpointSlices have no such limit.
const MOST_ADDRESSES: usize = 1000;

pub(crate) struct EndpointsController;

/// Removes the Endpoints of Services that are gone. They have no owner reference.
pub(crate) struct LeftoverEndpoints;

#[derive(PartialEq, Deserialize)]
pub(crate) struct Endpoints {
    #[serde(rename = "metadata")]
    meta: ObjectMeta,
    #[serde(default)]
    subsets: Vec<Subset>,
}

impl_view!(Endpoints);

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Subset {
    addresses: Vec<Address>,
    not_ready_addresses: Vec<Address>,
    ports: Vec<Port>,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Address {
    ip: Text,
    hostname: Option<Text>,
    node_name: Option<Text>,
    target_ref: TargetRef,
}

/// The pods that a Service has had since it was at this version.
pub(crate) struct Listed {
    version: ResourceVersion,
    /// Each after whether it is not ready, so that the ready ones come first.
    pods: BTreeSet<(bool, Key)>,
}

/// A pod's place in [`Listed::pods`], if it has one.
fn place(service: &Service, pod: &KubeletPod) -> Option<(bool, Key)> {
    let (_, member) = Member::of(service, pod)?;
    (member.is_ready || !pod.meta.deleting).then(|| (!member.is_ready, pod.meta.key.clone()))
}

impl Controller for EndpointsController {
    type Subject = Service;
    type Memory = Option<Listed>;
    type Wait = Infallible;

    fn name(&self) -> &'static str {
        NAME
    }

    fn subjects(&self) -> Source<Service> {
        SERVICES
    }

    fn set_up(&self, setup: &mut Setup<'_, Self>) {
        setup.write(Kind::ENDPOINTS, &[Verb::Create, Verb::Patch]);
        setup.watch(KUBELET_PODS, |change, wake| {
            for service in services_of(change, wake.subjects) {
                let Some(Listed { pods, .. }) = wake.subject(service) else { continue };
                change
                    .old
                    .iter()
                    .filter_map(|old| place(service, old))
                    .for_each(|it| _ = pods.remove(&it));
                pods.extend(change.new.as_ref().and_then(|new| place(service, new)));
            }
        });
        setup.watch(ENDPOINTS, |change, wake| {
            change
                .states()
                .find_map(|it| wake.subjects.get(&it.meta.key))
                .map(|service| wake.subject(service));
        });
    }

    fn decide(
        &mut self,
        service: &Service,
        listed: &mut Option<Listed>,
        context: &Context<'_>,
    ) -> Decision<Infallible> {
        if !service.has_selector() {
            *listed = None;
            return Decision::default();
        }
        listed.take_if(|listed| listed.version != service.meta.version);
        let Listed { pods, .. } = listed.get_or_insert_with(|| {
            let pods = selected(service, context.cluster).into_iter();
            Listed {
                version: service.meta.version,
                pods: pods.filter_map(|it| place(service, it)).collect(),
            }
        });
        let all = context.cluster.objects(KUBELET_PODS);
        let members = pods.iter().filter_map(|(_, key)| Member::of(service, all.get(key)?));
        let mut subsets = BTreeMap::new();
        for (ports, member) in members.take(MOST_ADDRESSES) {
            let subset = subsets
                .entry(ports)
                .or_insert_with_key(|ports| Subset { ports: ports.clone(), ..Subset::default() });
            let list = if member.is_ready {
                &mut subset.addresses
            } else {
                &mut subset.not_ready_addresses
            };
            list.push(Address {
                target_ref: member.reference(),
                ip: member.ip.clone(),
                hostname: member.hostname,
                node_name: member.pod.node.clone(),
            });
        }
        let subsets: Vec<_> = subsets.into_values().collect();
        let (key, labels) = (&service.meta.key, service.endpoint_labels().with(MANAGED_BY, NAME));
        let wanted =
            || json!({"metadata": {"name": key.name, "labels": labels}, "subsets": subsets});
        Decision::write(match context.cluster.objects(ENDPOINTS).get(key) {
            None => Some(Write::create(Kind::ENDPOINTS, key.clone(), wanted().to_string())),
            Some(stored) if stored.subsets == subsets && stored.meta.labels == labels => None,
            Some(stored) => {
                let patch =
                    merge_patch(&json!({"metadata": {"labels": stored.meta.labels}}), wanted());
                Some(Write::patch(Kind::ENDPOINTS, &stored.meta, patch))
            }
        })
    }
}

impl Controller for LeftoverEndpoints {
    type Subject = Endpoints;
    type Memory = ();
    type Wait = Infallible;

    fn name(&self) -> &'static str {
        NAME
    }

    fn subjects(&self) -> Source<Endpoints> {
        ENDPOINTS
    }

    fn set_up(&self, setup: &mut Setup<'_, Self>) {
        setup.write(Kind::ENDPOINTS, &[Verb::Delete]);
        setup.watch(SERVICES, |change, wake| {
            change
                .states()
                .find_map(|it| wake.subjects.get(&it.meta.key))
                .map(|endpoints| wake.subject(endpoints));
        });
    }

    fn decide(
        &mut self,
        endpoints: &Endpoints,
        (): &mut (),
        context: &Context<'_>,
    ) -> Decision<Infallible> {
        let meta = &endpoints.meta;
        let is_ours = meta.labels.get(MANAGED_BY).is_some_and(|it| *it == NAME) && !meta.deleting;
        let is_left = is_ours && context.cluster.objects(SERVICES).get(&meta.key).is_none();
        Decision::write(is_left.then(|| {
            Write::delete(Kind::ENDPOINTS, meta).after_reading(Kind::SERVICE, meta.key.clone())
        }))
    }
}
