//! Whether kube-controller-manager or rollcall runs a cluster.

use rollcall_objects::codec::Encoded;
use rollcall_objects::{Kind, Text, Time, WireMeta};
use rollcall_workloads::WorkloadController;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::Snapshot;
use super::workload::ManagedFieldsEntry;
use crate::object::ObjectRef;
use crate::options::{Manager, Options};

/// The Lease may be read some time before the rest, and clocks differ.
const LEEWAY_SECONDS: u32 = 60;

#[derive(Deserialize)]
struct Lease {
    spec: LeaseSpec,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct LeaseSpec {
    holder_identity: Text,
    renew_time: Time,
    lease_duration_seconds: u32,
}

impl Snapshot {
    /// The Lease that `rollcall run` holds by default.
    pub fn manager_lease() -> ObjectRef {
        ObjectRef::new(Kind::LEASE, "kube-system", "rollcall")
    }

    /// The one that the user names, or else rollcall if its Lease is held.
    pub(crate) fn manager(&self, options: &Options) -> Manager {
        // A Lease that lacks one of these fields is not held.
        let lease = self.others.get(&Self::manager_lease());
        let lease = lease.and_then(|json| serde_json::from_str::<Lease>(json).ok());
        let is_held = lease.is_some_and(|Lease { spec }| {
            let life = spec.lease_duration_seconds.saturating_add(LEEWAY_SECONDS);
            !spec.holder_identity.is_empty() && self.now <= spec.renew_time.plus_seconds(life)
        });
        options.manager.unwrap_or(if is_held { Manager::Rollcall } else { Manager::Stock })
    }

    /// The controllers that are kube-controller-manager's. rollcall runs some only if it is told
    /// to, which its Lease does not show. The statuses that it has written do.
    pub(crate) fn stock_controllers(&self, options: &Options) -> Vec<WorkloadController> {
        let is_rollcalls = |controller: &WorkloadController| {
            let kind = controller.kind();
            let workloads = self.workloads.iter().filter(|(name, _)| name.kind == kind);
            let mut objects = workloads
                .map(|(_, workload)| &workload.json)
                .chain(self.all_of(kind).map(|(_, json)| json));
            options.manager.is_some()
                || WorkloadController::DEFAULT.contains(controller)
                || objects.any(|json| has_status_by_rollcall(json))
        };
        let is_running = self.manager(options) == Manager::Rollcall;
        WorkloadController::ALL
            .into_iter()
            .filter(|controller| *controller != WorkloadController::Rollout)
            .filter(|controller| {
                options.manager.is_some() || !self.obeys_rollout_controller(controller.kind())
            })
            .filter(|controller| !(is_running && is_rollcalls(controller)))
            .collect()
    }
}

fn has_status_by_rollcall(json: &str) -> bool {
    let metadata = Encoded::json(json).metadata::<WireMeta<IgnoredAny, Vec<ManagedFieldsEntry>>>();
    metadata.is_ok_and(|metadata| {
        let mut writers = metadata.managed_fields.iter();
        writers.any(|writer| writer.manager == "rollcall" && writer.subresource == "status")
    })
}
