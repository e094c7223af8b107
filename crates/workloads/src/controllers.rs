//! The list of workload controllers. A new kind is added here.

use rollcall_engine::{Controller, Engine};
use rollcall_objects::apps::{REPLICA_SETS, REPLICATION_CONTROLLERS};
use rollcall_objects::batch::TimeZone;
use rollcall_objects::{Key, Kind, Workload};

use crate::competing_manager::{CompetingManager, Contest};
use crate::cron_job::CronJobController;
use crate::daemon_set::DaemonSetController;
use crate::deployment::DeploymentController;
use crate::disruption::{DisruptionController, StaleConditionController};
use crate::job::{JobController, OrphanPodController, TtlAfterFinishedController};
use crate::replica_set::ReplicaSetController;
use crate::stateful_set::StatefulSetController;
use crate::{Waiting, rollout};

/// One of the workload controllers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum WorkloadController {
    /// Runs Deployments, by sizing their ReplicaSets.
    Deployment,
    /// Runs ReplicaSets.
    ReplicaSet,
    /// Runs ReplicationControllers.
    ReplicationController,
    /// Runs DaemonSets.
    DaemonSet,
    /// Runs StatefulSets.
    StatefulSet,
    /// Runs Jobs.
    Job,
    /// Deletes Jobs whose `ttlSecondsAfterFinished` is over.
    TtlAfterFinished,
    /// Runs CronJobs, by making their Jobs.
    CronJob,
    /// Keeps the status of PodDisruptionBudgets, and withdraws stale `DisruptionTarget` conditions.
    Disruption,
    /// Takes the releases of Deployments, DaemonSets and StatefulSets through their steps.
    Rollout,
}

impl WorkloadController {
    /// Those that run on a real cluster unless it says otherwise, now and in every later version.
    pub const DEFAULT: [Self; 4] =
        [Self::Deployment, Self::ReplicaSet, Self::ReplicationController, Self::DaemonSet];

    /// Every workload controller.
    pub const ALL: [Self; 10] = [
        Self::Deployment,
        Self::ReplicaSet,
        Self::ReplicationController,
        Self::DaemonSet,
        Self::StatefulSet,
        Self::Job,
        Self::TtlAfterFinished,
        Self::CronJob,
        Self::Disruption,
        Self::Rollout,
    ];

    /// The kind that it runs, or the first of them.
    pub fn kind(self) -> Kind {
        match self {
            Self::Deployment | Self::Rollout => Kind::DEPLOYMENT,
            Self::ReplicaSet => Kind::REPLICA_SET,
            Self::ReplicationController => Kind::REPLICATION_CONTROLLER,
            Self::DaemonSet => Kind::DAEMON_SET,
            Self::StatefulSet => Kind::STATEFUL_SET,
            Self::Job | Self::TtlAfterFinished => Kind::JOB,
            Self::CronJob => Kind::CRON_JOB,
            Self::Disruption => Kind::POD_DISRUPTION_BUDGET,
        }
    }

    /// Its short name in kube-controller-manager's `--controllers`.
    pub fn name(self) -> String {
        match self {
            Self::TtlAfterFinished => "ttl-after-finished".to_owned(),
            Self::Disruption => "disruption".to_owned(),
            Self::Rollout => "rollout".to_owned(),
            _ => self.kind().name().to_lowercase(),
        }
    }

    /// Why an object of its kind is not yet as it should be, as of its last decision.
    pub fn waiting<'a>(self, engine: &'a Engine, key: &Key) -> Option<&'a Waiting> {
        let waiting = match self {
            Self::Deployment => Engine::waiting::<DeploymentController>,
            Self::ReplicaSet | Self::ReplicationController => {
                Engine::waiting::<ReplicaSetController>
            }
            Self::DaemonSet => Engine::waiting::<DaemonSetController>,
            Self::StatefulSet => Engine::waiting::<StatefulSetController>,
            Self::Job => Engine::waiting::<JobController>,
            Self::CronJob => Engine::waiting::<CronJobController>,
            Self::Disruption => Engine::waiting::<DisruptionController>,
            Self::TtlAfterFinished | Self::Rollout => return None,
        };
        waiting(engine, self.kind(), key)
    }

    /// The controller that runs the objects of a kind.
    pub fn of(kind: Kind) -> Option<Self> {
        Self::ALL.into_iter().find(|controller| controller.kind() == kind)
    }

    /// Has an engine run it alone, with the default [`Settings`].
    pub fn add_to(self, engine: &mut Engine) {
        Self::add_all(&[self], &Settings::default(), engine);
    }

    /// Has an engine run these. Those that run together with [`Self::Rollout`] obey it.
    pub fn add_all(all: &[Self], settings: &Settings, engine: &mut Engine) {
        let all: Vec<_> = all.iter().map(|controller| (*controller, Contest::default())).collect();
        all.iter().for_each(|(controller, _)| controller.add_among(&all, settings, engine));
    }

    fn add_among(self, all: &[(Self, Contest)], settings: &Settings, engine: &mut Engine) {
        let mimics_stock = settings.mimics_stock.contains(&self);
        let contest_of = |wanted: Self| {
            all.iter()
                .find(|(controller, _)| *controller == wanted)
                .map(|(_, contest)| contest.clone())
        };
        let has_guard = contest_of(Self::Rollout).is_some() && !mimics_stock;
        let gate = || {
            let contest = contest_of(self).filter(|_| settings.yields_to_stock);
            contest.map(|contest| CompetingManager::new(self.kind(), contest))
        };
        let sets = |name, source| ReplicaSetController { name, source, mimics_stock };
        match self {
            Self::Deployment => {
                add(engine, gate(), DeploymentController { mimics_stock, has_guard })
            }
            Self::ReplicaSet => add(engine, gate(), sets("replicaset-controller", REPLICA_SETS)),
            Self::ReplicationController => {
                add(engine, gate(), sets("replication-controller", REPLICATION_CONTROLLERS));
            }
            Self::DaemonSet => add(engine, gate(), DaemonSetController { mimics_stock, has_guard }),
            Self::StatefulSet => {
                add(engine, gate(), StatefulSetController { mimics_stock, has_guard })
            }
            Self::Job => {
                add(engine, gate(), JobController);
                engine.add(OrphanPodController);
            }
            Self::TtlAfterFinished => engine.add(TtlAfterFinishedController),
            Self::CronJob => {
                add(engine, gate(), CronJobController { time_zone: settings.time_zone.clone() })
            }
            Self::Disruption => {
                add(engine, gate(), DisruptionController::new(mimics_stock));
                engine.add(StaleConditionController);
            }
            Self::Rollout => rollout::add(engine, |kind| {
                contest_of(Self::of(kind).filter(|own| !settings.mimics_stock.contains(own))?)
            }),
        }
    }
}

/// What the controllers must know of the place where they run.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The zone of a CronJob that names none. By default it is UTC.
    pub time_zone: TimeZone,
    /// Whether kube-controller-manager may be on the cluster too, so that each controller is to
    /// stand back once it is seen running the same kind.
    pub yields_to_stock: bool,
    /// The controllers whose rollouts and evictions are to end as they do under
    /// kube-controller-manager, faults included. A forecast for a cluster that runs it needs that.
    pub mimics_stock: Vec<WorkloadController>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { time_zone: TimeZone::UTC, yields_to_stock: false, mimics_stock: Vec::new() }
    }
}

fn add<C, Spec, Status>(engine: &mut Engine, gate: Option<CompetingManager>, controller: C)
where
    C: Controller<Subject = Workload<Spec, Status>>,
{
    engine.add_behind(controller, gate.map(|gate| Box::new(gate) as _));
}
