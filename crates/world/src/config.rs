//! What a world is made of.

use std::sync::Arc;

use rollcall_api::{AdmissionPlugins, Api, ApiConfig, WriteOptions, system_priority_classes};
use rollcall_engine::Engine;
use rollcall_objects::status::StatusError;
use rollcall_objects::{Kind, Time};
use rollcall_support::{SupportConfig, SupportController};
use rollcall_workloads::{Settings, WorkloadController};
use serde_json::json;

use crate::bootstrap::{self, ServerInfo};

/// What a world is made of. By default every controller is on, and it is 2026-01-01.
#[derive(Clone, Debug)]
pub struct WorldConfig {
    /// Picks names and UIDs.
    pub seed: u64,
    /// The first instant.
    pub beginning: Time,
    /// The workload controllers that run.
    pub workloads: Vec<WorkloadController>,
    /// What they need to know.
    pub settings: Settings,
    /// The other controllers that run.
    pub support: Vec<SupportController>,
    /// What those need to know.
    pub support_config: SupportConfig,
    /// How its API behaves.
    pub api: ApiConfig,
    /// For a world that is served. Only such a one has the built-in roles and the like.
    pub server: Option<ServerInfo>,
    /// Whether each controller writes only when those before it have finished, the supporting ones
    /// first. Otherwise they take turns, so that none starves.
    pub is_in_order: bool,
}

impl Default for WorldConfig {
    fn default() -> Self {
        Self {
            seed: 0,
            beginning: Time::from_unix_ms(1_767_225_600_000),
            workloads: WorkloadController::ALL.into(),
            settings: Settings::default(),
            support: SupportController::ALL.into(),
            support_config: SupportConfig::default(),
            api: ApiConfig { capacity: 200_000, ..ApiConfig::default() },
            server: None,
            is_in_order: false,
        }
    }
}

impl WorldConfig {
    /// An API with what a real server makes for itself, and a storage class if claims are bound.
    pub(crate) fn api(&self) -> Result<Api, StatusError> {
        let simulates_nodes =
            self.server.is_some() && self.support.contains(&SupportController::Kubelet);
        let config = ApiConfig { plugins: self.plugins(), simulates_nodes, ..self.api.clone() };
        let mut api = Api::new(self.seed, config);
        bootstrap::fill(&mut api, &self.api, self.server.as_ref(), self.beginning)?;
        for class in system_priority_classes().into_iter().filter(|_| self.server.is_some()) {
            api.create(Kind::PRIORITY_CLASS, "", class, WriteOptions::default(), self.beginning)?;
        }
        let is_default = json!({"storageclass.kubernetes.io/is-default-class": "true"});
        let class = json!({"metadata": {"name": "standard", "annotations": is_default}, "provisioner": "rollcall/simulated"});
        if self.support.contains(&SupportController::VolumeBinder) {
            api.create(Kind::STORAGE_CLASS, "", class, WriteOptions::default(), self.beginning)?;
        }
        api.take_changes();
        Ok(api)
    }

    /// Two plugins add what only a controller takes off again, so each runs only with that controller.
    /// A world with no supporting controller is a bare API server for someone else's, and has both.
    fn plugins(&self) -> AdmissionPlugins {
        let pairs = [
            ("StorageObjectInUseProtection", SupportController::VolumeBinder),
            ("TaintNodesByCondition", SupportController::NodeLifecycle),
        ];
        let is_absent =
            |controller| !self.support.is_empty() && !self.support.contains(&controller);
        let off = pairs
            .into_iter()
            .filter_map(|(plugin, controller)| is_absent(controller).then_some(plugin));
        self.api.plugins.clone().without(&off.collect::<Vec<_>>())
    }

    pub(crate) fn workload_engine(&self) -> Engine {
        let mut engine = Engine::new(self.seed);
        WorkloadController::add_all(&self.workloads, &self.settings, &mut engine);
        engine
    }

    pub(crate) fn kinds_with(&self, custom: &[Kind]) -> Arc<[Kind]> {
        self.support_config.kinds.iter().chain(custom).copied().collect()
    }

    pub(crate) fn support_engine(&self, custom: &[Kind]) -> Engine {
        let kinds = self.kinds_with(custom);
        let support_config = SupportConfig { kinds, ..self.support_config.clone() };
        let mut engine = Engine::new(!self.seed);
        self.support.iter().for_each(|controller| controller.add_to(&mut engine, &support_config));
        engine
    }
}
