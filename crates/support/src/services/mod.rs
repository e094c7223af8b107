//! Services: which pods are behind each, and what its load balancer answers.

mod endpoint_pods;
mod endpoints;
mod load_balancer;
mod service;
mod slices;

pub(crate) use endpoints::{EndpointsController, LeftoverEndpoints};
pub(crate) use load_balancer::LoadBalancers;
pub use load_balancer::{Backend, Listeners, Route, exchange_routes};
pub(crate) use slices::EndpointSliceController;
