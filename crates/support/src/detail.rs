//! How closely a cluster is simulated.

/// How much of a cluster the scheduler and the kubelets simulate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Detail {
    /// All that they can.
    #[default]
    Full,
    /// Only what times a rollout, for a cluster that holds little but workloads. No pod waits for a
    /// ConfigMap, a Secret or a claim, none is preempted, and a deleted one goes without a last status.
    Rollouts,
}
