//! How closely kubelets are simulated.

/// How much the kubelets simulate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Detail {
    /// All that they can.
    #[default]
    Full,
    /// Only what times a rollout, for benchmarks and comparisons of controllers. No pod waits for a
    /// ConfigMap, a Secret or a volume, and a deleted one goes without a last status.
    Rollouts,
}
