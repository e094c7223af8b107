//! The `--controllers` flag, in the syntax of kube-controller-manager's.

use rollcall_workloads::WorkloadController::{
    self, DaemonSet, Deployment, ReplicaSet, ReplicationController,
};

/// What `*` means, now and in every later version: a copied flag must never start more.
const STAR: [WorkloadController; 4] = [Deployment, ReplicaSet, ReplicationController, DaemonSet];
/// kubeadm adds these to `*`. They stay with kube-controller-manager.
const KUBEADM_EXTRAS: [&str; 4] =
    ["bootstrapsigner", "tokencleaner", "bootstrap-signer-controller", "token-cleaner-controller"];

/// The controllers that a list of `name`, `-name` and `*` turns on. The first mention wins.
pub(crate) fn select(list: &[String]) -> Result<Vec<WorkloadController>, String> {
    let words = list.iter().map(|word| word.trim()).filter(|word| !word.is_empty());
    let (mut mentions, mut has_star) = (Vec::new(), false);
    for word in words {
        let name = word.strip_prefix('-').unwrap_or(word);
        let short_name = name.strip_suffix("-controller").unwrap_or(name);
        match WorkloadController::ALL.into_iter().find(|it| it.name() == short_name) {
            Some(controller) => mentions.push((controller, name == word)),
            None if word == "*" => has_star = true,
            None if KUBEADM_EXTRAS.contains(&name) => {}
            None => {
                let known = names(&WorkloadController::ALL);
                return Err(format!(
                    "unknown controller {name:?}; choose from {known}, or '*' for these four"
                ));
            }
        }
    }
    let is_on =
        |controller: &WorkloadController| match mentions.iter().find(|(it, _)| it == controller) {
            Some((_, is_on)) => *is_on,
            None => has_star && STAR.contains(controller),
        };
    let selected: Vec<_> = WorkloadController::ALL.into_iter().filter(is_on).collect();
    if selected.is_empty() {
        return Err(
            "no controller is turned on; name some, or leave some out as in '*,-daemonset'".into(),
        );
    }
    Ok(selected)
}

/// `deployment, replicaset`.
pub(crate) fn names(controllers: &[WorkloadController]) -> String {
    controllers.iter().map(|controller| controller.name()).collect::<Vec<_>>().join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn selected(flag: &str) -> Result<Vec<WorkloadController>, String> {
        select(&flag.split(',').map(str::to_owned).collect::<Vec<_>>())
    }

    #[test]
    fn the_syntax_is_that_of_kube_controller_manager() {
        assert_eq!(selected("*").unwrap(), STAR);
        assert_eq!(selected("*,bootstrapsigner,tokencleaner").unwrap(), STAR);
        assert_eq!(selected("daemonset-controller, deployment,").unwrap(), [Deployment, DaemonSet]);
        assert_eq!(
            selected("-replicaset,*,-replicationcontroller-controller").unwrap(),
            [Deployment, DaemonSet]
        );
        assert_eq!(selected("deployment,-deployment").unwrap(), [Deployment]);
    }

    #[test]
    fn a_misspelt_name_or_an_empty_choice_is_refused() {
        assert!(selected("*,-deploymnet").unwrap_err().contains("\"deploymnet\""));
        assert!(selected("-deployment").unwrap_err().contains("no controller"));
    }
}
