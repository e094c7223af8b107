//! The views that several supporting controllers share. Each is decoded only if one is on.

mod hosted_pod;
mod placed_pod;
mod relative;

pub(crate) use hosted_pod::{Container, HOSTED_PODS, HostedPod, Report};
pub(crate) use placed_pod::{Needs, PLACED_PODS, PlacedPod, Spread, Term};
pub(crate) use relative::{Relative, relatives};
