//! The faults of kube-controller-manager that stop a workload where rollcall would go on.
//!
//! Controllers meet them only under [`crate::Settings::mimics_stock`], each in its kind's `stock.rs`.

use std::fmt;

use rollcall_objects::Text;

/// A fault of kube-controller-manager 1.34. It displays as a clause that says what is wrong.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StockFault {
    /// A Deployment was scaled to the size of its only active ReplicaSet, which is an old one.
    ScaledToOldSet(Text),
    /// A `Recreate` Deployment was scaled while several of its ReplicaSets had pods.
    ScaledUnderRecreate,
    /// The last old pod of a `Recreate` Deployment went while the new ReplicaSet had pods.
    RecreateNotResumed,
    /// A StatefulSet's name leaves no room for a hash in a label.
    NameTooLong,
    /// An ordered StatefulSet is to remove a failed pod, and waits for this lower one to be ready.
    FailedSurplusPod(Text),
    /// A DaemonSet has made a pod for a node that its RuntimeClass rules out.
    RuntimeClassIgnored {
        /// The class.
        class: Text,
        /// The node.
        node: Text,
    },
    /// A budget selects this finished pod, whose owner has no size.
    FinishedPodInBudget(Text),
}

impl StockFault {
    /// What ends it, as a clause in the imperative.
    pub fn remedy(&self) -> String {
        match self {
            Self::ScaledToOldSet(_) => "change replicas to any other number, and back once the rollout is over".into(),
            Self::ScaledUnderRecreate => "let the rollout finish under RollingUpdate, and switch to Recreate after it".into(),
            Self::RecreateNotResumed => "make any edit to the Deployment, such as an annotation, once the old pods have gone".into(),
            Self::NameTooLong => "give the StatefulSet a name of at most 52 characters".into(),
            Self::FailedSurplusPod(pod) => format!("delete the pod {pod}, which the scale-down is to remove anyway"),
            Self::RuntimeClassIgnored { class, .. } => format!("copy the node selector of the RuntimeClass {class} into the template"),
            Self::FinishedPodInBudget(pod) => format!("delete the finished pod {pod}, or narrow the budget's selector"),
        }
    }
}

impl fmt::Display for StockFault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("kube-controller-manager ")?;
        match self {
            Self::ScaledToOldSet(set) => write!(
                f,
                "does not go on, because replicas was changed to the size that the old ReplicaSet {set} already had"
            ),
            Self::ScaledUnderRecreate => f.write_str(
                "does not go on, because replicas was changed under Recreate while several ReplicaSets had pods",
            ),
            Self::RecreateNotResumed => f.write_str(
                "misses the end of the last old pod under Recreate, because the new ReplicaSet has pods too, so the progress deadline passes first",
            ),
            Self::NameTooLong => f.write_str(
                "cannot create the pods, because a name of more than 52 characters makes their revision's label too long",
            ),
            Self::FailedSurplusPod(pod) => write!(
                f,
                "removes no failed pod until the pod {pod} is ready, though that is to be removed too"
            ),
            Self::RuntimeClassIgnored { class, node } => write!(
                f,
                "ignores the node selector of the RuntimeClass {class}, so it waits for a pod that can never run on the node {node}"
            ),
            Self::FinishedPodInBudget(pod) => write!(
                f,
                "allows no eviction, because the budget also selects the finished pod {pod}, whose owner has no replicas to count"
            ),
        }
    }
}
