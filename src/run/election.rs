//! The flags of leader election, which are kube-controller-manager's.

use std::time::Duration;

use anyhow::{Result, ensure};
use clap::ArgAction;
use clap::builder::BoolishValueParser;
use rollcall_client::LeaderElection;
use rollcall_objects::Key;
use rollcall_workloads::WorkloadController;

use crate::controllers::Selection;
use crate::process::random_seed;

#[derive(clap::Args)]
#[command(next_help_heading = "Leader election")]
pub(super) struct ElectionArgs {
    /// Write only while holding a Lease, so that several copies can run
    #[arg(long, value_name = "BOOL", action = ArgAction::Set, value_parser = BoolishValueParser::new(), num_args = 0..=1, default_value_t = true, default_missing_value = "true")]
    leader_elect: bool,

    /// How long a standby waits after the last renewal
    #[arg(long, value_name = "DURATION", default_value = "15s", value_parser = duration)]
    leader_elect_lease_duration: Duration,

    /// How long the leader goes on writing after its last renewal
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = duration)]
    leader_elect_renew_deadline: Duration,

    /// How often the leader renews
    #[arg(long, value_name = "DURATION", default_value = "2s", value_parser = duration)]
    leader_elect_retry_period: Duration,

    /// The Lease's name [default: rollcall, or rollcall-rollout for --controllers=rollout]
    #[arg(long, value_name = "NAME")]
    leader_elect_resource_name: Option<String>,

    /// The Lease's namespace
    #[arg(long, value_name = "NAME", default_value = "kube-system")]
    leader_elect_resource_namespace: String,

    /// The kind of lock
    #[arg(long, value_name = "KIND", default_value = "leases", value_parser = ["leases"])]
    leader_elect_resource_lock: String,
}

impl ElectionArgs {
    /// The guard alone has its own, so that it can run beside other copies, and so that `plan` does
    /// not take it for the manager of the workloads.
    pub(super) fn lease_name(&self, selection: &Selection) -> &str {
        self.leader_elect_resource_name.as_deref().unwrap_or(match *selection.workloads {
            [WorkloadController::Rollout] => "rollcall-rollout",
            _ => "rollcall",
        })
    }

    pub(super) fn election(&self, selection: &Selection) -> Result<Option<LeaderElection>> {
        let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
        let election = LeaderElection {
            lease: Key::new(&*self.leader_elect_resource_namespace, self.lease_name(selection)),
            identity: format!("{host}_{:016x}", random_seed()),
            lease_duration: self.leader_elect_lease_duration,
            renew_deadline: self.leader_elect_renew_deadline,
            retry_period: self.leader_elect_retry_period,
        };
        ensure!(
            election.retry_period < election.renew_deadline
                && election.renew_deadline < election.lease_duration,
            "--leader-elect-retry-period must be shorter than --leader-elect-renew-deadline, and that than --leader-elect-lease-duration"
        );
        ensure!(
            election.lease.name != "kube-controller-manager",
            "--leader-elect-resource-name: kube-controller-manager goes on holding that lease; leave the flag out"
        );
        Ok(self.leader_elect.then_some(election))
    }
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let duration =
        text.parse::<jiff::SignedDuration>().ok().and_then(|it| Duration::try_from(it).ok());
    duration
        .filter(|it| (1..=86_400_000).contains(&it.as_millis()))
        .ok_or("give a duration from 1ms to 24h, such as 15s or 1m30s")
}
