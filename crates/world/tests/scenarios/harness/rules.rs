//! Rules for [`Cluster::always`].

use std::collections::BTreeSet;

use super::{Cluster, Kind, Object};

/// The ReplicaSets never ask for more pods than this, together.
pub(crate) fn at_most_replicas(most: u64) -> impl Fn(&Cluster) {
    move |cluster| {
        let sizes = cluster.replicas_by_revision();
        assert!(sizes.iter().sum::<u64>() <= most, "{sizes:?} is more than {most}");
    }
}

pub(crate) fn at_least_serving(least: usize) -> impl Fn(&Cluster) {
    move |cluster| assert!(cluster.serving() >= least, "only {} pods serve", cluster.serving())
}

pub(crate) fn at_most_pods(most: usize) -> impl Fn(&Cluster) {
    move |cluster| assert!(cluster.pods().len() <= most, "pods: {:?}", cluster.pod_names())
}

/// Terminating pods count too.
pub(crate) fn one_image_at_a_time(cluster: &Cluster) {
    let pods = cluster.list(Kind::POD);
    let images: BTreeSet<_> = pods.iter().map(Object::image).collect();
    assert!(images.len() <= 1, "{images:?} run side by side");
}
