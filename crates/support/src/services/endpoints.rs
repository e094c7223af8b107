//! Keeps the Endpoints of each Service that has a selector.

use std::convert::Infallible;

use rollcall_engine::{Context, Controller, Decision, Setup, Verb, Write};
use rollcall_objects::patch::merge_patch;
use rollcall_objects::{Kind, ObjectMeta, Source, Text, impl_view};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::endpoint_pods::{EndpointPods, Member, TargetRef};
use super::service::{Port, SERVICES, Service};
use crate::views::KUBELET_PODS;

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

impl Controller for EndpointsController {
    type Subject = Service;
    type Memory = EndpointPods;
    type Wait = Infallible;

    fn name(&self) -> &'static str {
        NAME
    }

    fn subjects(&self) -> Source<Service> {
        SERVICES
    }

    fn set_up(&self, setup: &mut Setup<'_, Self>) {
        setup.write(Kind::ENDPOINTS, &[Verb::Create, Verb::Patch]);
        setup.watch(KUBELET_PODS, EndpointPods::pod_changed);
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
        members: &mut EndpointPods,
        context: &Context<'_>,
    ) -> Decision<Infallible> {
        if !service.has_selector() {
            *members = EndpointPods::default();
            return Decision::default();
        }
        let groups = match members.by_ports(service, context) {
            Ok(groups) => groups,
            Err(later) => return Decision::revisit_at(later),
        };
        let subsets: Vec<_> =
            groups.into_iter().filter_map(|(ports, members)| subset(ports, &members)).collect();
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

fn subset(ports: Vec<Port>, members: &[Member<'_>]) -> Option<Subset> {
    let addresses = |is_ready, most| -> Vec<_> {
        let listed = members
            .iter()
            .filter(|it| it.is_ready == is_ready && (is_ready || !it.pod.meta.deleting));
        let address = |it: &Member<'_>| Address {
            ip: it.ip.clone(),
            hostname: it.hostname.clone(),
            node_name: it.pod.node.clone(),
            target_ref: it.reference(),
        };
        listed.take(most).map(address).collect()
    };
    let ready = addresses(true, MOST_ADDRESSES);
    let unready = addresses(false, MOST_ADDRESSES - ready.len());
    (ready.len() + unready.len() > 0).then_some(Subset {
        addresses: ready,
        not_ready_addresses: unready,
        ports,
    })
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
