//! Every scenario. Each gets a fresh namespace, named after it.

mod clients;
mod daemon_set;
mod deployment;
mod helm;
mod opt_in;
mod ownership;
mod process;
mod quota;
mod support;

use anyhow::Result;
use futures_util::future::LocalBoxFuture;

use super::namespace::Namespace;
use crate::cluster::Manager;

pub(super) struct Scenario {
    pub(super) name: &'static str,
    pub(super) needs: Needs,
    pub(super) play: for<'a> fn(&'a Namespace<'a>) -> LocalBoxFuture<'a, Result<()>>,
}

#[derive(PartialEq)]
pub(super) enum Needs {
    AnyManager,
    Rollcall,
    /// It disturbs the manager or times it, so no other scenario runs meanwhile.
    RollcallAlone,
    /// rollcall's own scheduler, endpoints and the like.
    Support,
    Standalone,
    /// It disturbs the sandbox's nodes, so no other scenario runs meanwhile.
    SandboxAlone,
}

impl Needs {
    pub(super) fn are_met_by(&self, manager: Manager) -> bool {
        match self {
            Self::AnyManager => true,
            Self::Rollcall | Self::RollcallAlone => manager == Manager::Rollcall,
            Self::Support => matches!(manager, Manager::Standalone | Manager::Sandbox),
            Self::Standalone => manager == Manager::Standalone,
            Self::SandboxAlone => manager == Manager::Sandbox,
        }
    }
}

macro_rules! scenario {
    ($module:ident :: $function:ident, $needs:ident) => {
        Scenario {
            name: concat!(stringify!($module), "::", stringify!($function)),
            needs: Needs::$needs,
            play: |namespace| Box::pin($module::$function(namespace)),
        }
    };
}

pub(super) const ALL: &[Scenario] = &[
    scenario!(deployment::applies_and_scales, AnyManager),
    scenario!(deployment::rolls_within_its_budget, AnyManager),
    scenario!(deployment::keeps_history_and_undoes, AnyManager),
    scenario!(deployment::pauses_and_resumes, AnyManager),
    scenario!(deployment::restarts, AnyManager),
    scenario!(deployment::recreates, AnyManager),
    scenario!(deployment::scales_a_stuck_rollout_in_proportion, AnyManager),
    scenario!(deployment::reports_a_missed_deadline, AnyManager),
    scenario!(deployment::describes_with_events, AnyManager),
    scenario!(daemon_set::rolls_within_its_budget, AnyManager),
    scenario!(daemon_set::surges, AnyManager),
    scenario!(daemon_set::keeps_history_and_undoes, AnyManager),
    scenario!(daemon_set::restarts, AnyManager),
    scenario!(daemon_set::writes_revisions_in_stocks_bytes, AnyManager),
    scenario!(opt_in::a_stateful_set_rolls_and_undoes, AnyManager),
    scenario!(opt_in::a_job_completes_and_expires, AnyManager),
    scenario!(opt_in::a_drain_waits_for_the_budget, SandboxAlone),
    scenario!(helm::a_chart_is_installed_upgraded_rolled_back_and_removed, Support),
    scenario!(ownership::deletion_cascades, AnyManager),
    scenario!(ownership::orphans_are_adopted_again, AnyManager),
    scenario!(clients::kubectl_creates_explains_and_validates, AnyManager),
    scenario!(clients::kubectl_merges_lists_by_key, AnyManager),
    scenario!(support::namespaces_are_furnished_and_emptied, Support),
    scenario!(support::services_follow_their_pods, Support),
    scenario!(support::quota_counts_cpu, Support),
    scenario!(support::custom_resources_own_and_are_collected, Standalone),
    scenario!(process::names_a_missing_permission, Rollcall),
    scenario!(process::the_static_pod_is_valid, Rollcall),
    scenario!(quota::refusal_is_reported_and_recovery_is_prompt, RollcallAlone),
    scenario!(process::restarting_changes_nothing, RollcallAlone),
];
