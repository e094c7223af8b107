//! The `--controllers` flag, in the syntax of kube-controller-manager's.

use anyhow::{Result, bail};
use rollcall_support::SupportController;
use rollcall_workloads::WorkloadController;

/// kubeadm adds these to `*`. They stay with kube-controller-manager.
const KUBEADM_EXTRAS: [&str; 4] =
    ["bootstrapsigner", "tokencleaner", "bootstrap-signer-controller", "token-cleaner-controller"];

/// Some controllers.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Selection {
    pub(crate) workloads: Vec<WorkloadController>,
    pub(crate) support: Vec<SupportController>,
}

impl Selection {
    pub(crate) fn everything() -> Self {
        Self { workloads: WorkloadController::ALL.into(), support: SupportController::ALL.into() }
    }

    /// What `run --standalone` starts. It edits a real cluster's roles, taints its nodes or evicts
    /// their pods only if told so by name.
    pub(crate) fn standalone() -> Self {
        use SupportController::{ClusterRoleAggregation, NodeLifecycle, TaintEviction};
        let mut all = Self::everything();
        all.support.retain(|controller| {
            !matches!(controller, ClusterRoleAggregation | NodeLifecycle | TaintEviction)
        });
        all
    }

    /// What `*` means on a real cluster: a copied flag must never start more.
    pub(crate) fn star() -> Self {
        Self { workloads: WorkloadController::DEFAULT.into(), support: Vec::new() }
    }

    /// The controllers that a list of `name`, `-name` and `*` turns on. The first mention wins.
    /// Those in `implied` are on unless the list turns them off.
    pub(crate) fn parse(list: &[String], star: &Self, implied: &Self) -> Result<Self> {
        let words: Vec<_> =
            list.iter().map(|word| word.trim()).filter(|word| !word.is_empty()).collect();
        let mentions: Vec<_> = words
            .iter()
            .filter(|word| **word != "*")
            .map(|word| word.strip_prefix('-').map_or((*word, true), |name| (name, false)))
            .collect();
        let all = Self::everything();
        let known: Vec<_> = all.all_names().collect();
        for (name, _) in &mentions {
            if !known.iter().flatten().any(|it| it == name) && !KUBEADM_EXTRAS.contains(name) {
                bail!(
                    "--controllers: unknown controller {name:?}; choose from {}, or '*'",
                    all.names()
                );
            }
        }
        let is_on = |names: &[String; 2]| match mentions
            .iter()
            .find(|(name, _)| names.iter().any(|it| it == name))
        {
            Some((_, is_on)) => *is_on,
            None => implied.has(names) || words.contains(&"*") && star.has(names),
        };
        Ok(Self {
            workloads: all.workloads.into_iter().filter(|it| is_on(&workload_names(it))).collect(),
            support: all.support.into_iter().filter(|it| is_on(&support_names(it))).collect(),
        })
    }

    /// `deployment, replicaset`.
    pub(crate) fn names(&self) -> String {
        self.all_names().map(|[short, _]| short).collect::<Vec<_>>().join(", ")
    }

    fn has(&self, names: &[String; 2]) -> bool {
        self.all_names().any(|it| it == *names)
    }

    fn all_names(&self) -> impl Iterator<Item = [String; 2]> {
        self.workloads.iter().map(workload_names).chain(self.support.iter().map(support_names))
    }
}

fn workload_names(controller: &WorkloadController) -> [String; 2] {
    [controller.name(), format!("{}-controller", controller.name())]
}

fn support_names(controller: &SupportController) -> [String; 2] {
    controller.names().map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_read_as_stock_reads_them() {
        for (list, expected) in [
            (
                "*,bootstrapsigner,tokencleaner",
                "deployment, replicaset, replicationcontroller, daemonset",
            ),
            ("*,-daemonset-controller,-replicationcontroller", "deployment, replicaset"),
            ("daemonset, -daemonset,garbage-collector-controller", "daemonset, garbagecollector"),
            ("-deployment", ""),
            ("rollout", "rollout"),
            ("*,-replicationcontroller,rollout", "deployment, replicaset, daemonset, rollout"),
        ] {
            let list: Vec<_> = list.split(',').map(str::to_owned).collect();
            assert_eq!(
                Selection::parse(&list, &Selection::star(), &Selection::default()).unwrap().names(),
                expected
            );
        }
    }
}
