//! Decides what the listeners of each LoadBalancer Service answer. A driver owns the sockets.

use std::collections::BTreeMap;
use std::convert::Infallible;

use rollcall_engine::{Context, Controller, Decision, Engine, Event, Setup, Verb, Write};
use rollcall_objects::{Key, Kind, Source, Text};

use super::service::{Ingress, IngressPort, SERVICES, Service, Status};
use super::slices::{Endpoint, SLICES};

const LOOPBACK: &str = "127.0.0.1";

/// Where a Service's connections go.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Route {
    /// Its TCP ports.
    pub ports: Vec<u16>,
    /// Each target gets an equal share, and spreads that over its pods. Under
    /// `externalTrafficPolicy: Local` a target is a node, and otherwise a pod.
    pub targets: Vec<Vec<Backend>>,
}

/// A pod that takes connections.
#[derive(Clone, Debug, PartialEq)]
pub struct Backend {
    /// Its name.
    pub pod: Text,
    /// Its node's.
    pub node: Text,
}

/// The sockets behind the load balancers.
pub trait Listeners {
    /// Serves a route, and says on which port of 127.0.0.1 each of its ports is.
    fn serve(&mut self, service: &Key, route: &Route) -> Result<Vec<u16>, String>;
    /// Stops serving a Service.
    fn close(&mut self, service: &Key);
}

/// Hands the routes that have changed to the listeners. Call it after [`Engine::advance`].
pub fn exchange_routes(engine: &mut Engine, listeners: &mut impl Listeners) {
    engine.visit(|balancers: &mut LoadBalancers| {
        let mut served = Vec::new();
        for (service, route) in std::mem::take(&mut balancers.changed) {
            let Some(route) = route else {
                listeners.close(&service);
                continue;
            };
            let ports = listeners.serve(&service, &route);
            balancers.served.insert(service.clone(), (route, ports));
            served.push(service);
        }
        served
    });
}

#[derive(Default)]
pub(crate) struct LoadBalancers {
    /// What the listeners have yet to be told.
    changed: BTreeMap<Key, Option<Route>>,
    served: BTreeMap<Key, (Route, Result<Vec<u16>, String>)>,
}

impl LoadBalancers {
    fn withdraw(&mut self, service: &Key) {
        self.changed.remove(service);
        self.changed.extend(self.served.remove(service).map(|_| (service.clone(), None)));
    }
}

impl Controller for LoadBalancers {
    type Subject = Service;
    type Memory = ();
    type Wait = Infallible;

    fn name(&self) -> &'static str {
        "service-controller"
    }

    fn subjects(&self) -> Source<Service> {
        SERVICES
    }

    fn set_up(&self, setup: &mut Setup<'_, Self>) {
        setup.write(Kind::SERVICE, &[Verb::PatchStatus]);
        setup.watch(SLICES, |change, wake| {
            for slice in change.states() {
                wake.controller_of(&slice.meta);
            }
        });
        setup.watch(SERVICES, |change, wake| {
            if let (Some(gone), None) = (&change.old, &change.new) {
                wake.controller.withdraw(&gone.meta.key);
            }
        });
    }

    fn decide(
        &mut self,
        service: &Service,
        (): &mut (),
        context: &Context<'_>,
    ) -> Decision<Infallible> {
        let key = &service.meta.key;
        if service.spec.r#type != "LoadBalancer" || service.spec.load_balancer_class.is_some() {
            self.withdraw(key);
            return Decision::default();
        }
        let route = route(service, context);
        match self.served.get(key).filter(|(served, _)| *served == route) {
            None => {
                self.changed.insert(key.clone(), Some(route));
                Decision::default()
            }
            Some((_, Err(cause))) => {
                let warning = Event::warning("SyncLoadBalancerFailed", cause.clone());
                Decision { warning: Some(warning), ..Decision::default() }
            }
            Some((_, Ok(ports))) => {
                let news = announcement(&route.ports, ports);
                let ports = ports
                    .iter()
                    .map(|&port| IngressPort { port, protocol: "TCP".into() })
                    .collect();
                let mut status = Status::default();
                status.load_balancer.ingress.push(Ingress { ip: LOOPBACK.into(), ports });
                let write = Write::status(Kind::SERVICE, &service.meta, &service.status, &status);
                Decision {
                    status: write.map(|write| write.on_success(news)),
                    ..Decision::default()
                }
            }
        }
    }
}

fn announcement(wanted: &[u16], served: &[u16]) -> Event {
    let places =
        wanted.iter().zip(served).map(|(port, at)| format!("port {port} at {LOOPBACK}:{at}"));
    let places = places.collect::<Vec<_>>().join(", ");
    match wanted == served {
        true => Event::normal("EnsuredLoadBalancer", format!("Serving {places}")),
        false => Event::warning(
            "PortUnavailable",
            format!("A port is taken or reserved; serving {places}"),
        ),
    }
}

fn route(service: &Service, context: &Context<'_>) -> Route {
    let backends = |takes: fn(&Endpoint) -> bool| -> Vec<_> {
        let slices = context.cluster.objects(SLICES).controlled_by(&service.meta);
        let backend = |it: &Endpoint| Backend {
            pod: it.target_ref.name.clone(),
            node: it.node_name.clone().unwrap_or_default(),
        };
        slices.flat_map(|slice| &slice.endpoints).filter(|it| takes(it)).map(backend).collect()
    };
    // Like kube-proxy, fall back on pods that are terminating and still serve.
    let ready = Some(backends(|it| it.conditions.ready)).filter(|ready| !ready.is_empty());
    let mut backends = ready.unwrap_or_else(|| backends(|it| it.conditions.serving));
    backends.sort_by(|one, other| (&one.node, &one.pod).cmp(&(&other.node, &other.pod)));
    let is_local = service.spec.external_traffic_policy == "Local";
    let tcp = service.spec.ports.iter().map(|port| &port.own).filter(|port| port.protocol == "TCP");
    Route {
        ports: tcp.map(|port| port.port).collect(),
        targets: backends
            .chunk_by(|one, other| is_local && one.node == other.node)
            .map(<[_]>::to_vec)
            .collect(),
    }
}
