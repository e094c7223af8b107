//! What a client does to a cluster, as a value: the requests that it sends, and what it waits for.

use http::Method;
use rollcall_fixtures::Manifest;
use serde_json::{Value, json};

use super::testbed::is_rolled_out;
use crate::api::{Fields, Kind};

/// Where an object goes if it names no namespace.
pub(super) const NAMESPACE: &str = "default";
const CLUSTER_SCOPED: [&str; 9] = [
    "ClusterRole",
    "CustomResourceDefinition",
    "Namespace",
    "Node",
    "PersistentVolume",
    "PriorityClass",
    "StorageClass",
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
];

/// Steps, each of which ends before the next begins.
#[derive(Default)]
pub(super) struct Script {
    /// How many nodes the cluster needs.
    pub(super) nodes: usize,
    /// The steps that are not measured.
    pub(super) set_up: Vec<Step>,
    pub(super) work: Vec<Step>,
}

pub(super) enum Step {
    /// Requests that must succeed, several at a time.
    Send(Vec<Call>),
    /// A request that must be refused with these words.
    Refuse(Call, &'static str),
    /// Watches a collection until the weights of its objects add up to `total`.
    Until { path: String, total: usize, weight: Box<dyn Fn(&Value) -> usize> },
    /// Lists a collection of `total` objects, in pages.
    Page { path: String, limit: usize, total: usize },
    /// Opens a watch for each of these paths, sends the calls, and waits for an event on each.
    Notify { watches: Vec<String>, calls: Vec<Call> },
}

pub(super) struct Call {
    pub(super) method: Method,
    pub(super) path: String,
    pub(super) media_type: &'static str,
    pub(super) body: String,
}

impl Call {
    pub(super) fn create(object: &Manifest) -> Self {
        Self::new(Method::POST, collection(object), object.to_string())
    }

    pub(super) fn get(object: &Manifest) -> Self {
        Self::new(Method::GET, path(object), String::new())
    }

    /// A merge patch. One that has a status goes to that subresource.
    pub(super) fn patch(object: &Manifest, patch: &Value) -> Self {
        let subresource = if patch.get("status").is_some() { "/status" } else { "" };
        let call = Self::new(Method::PATCH, path(object) + subresource, patch.to_string());
        Self { media_type: "application/merge-patch+json", ..call }
    }

    pub(super) fn apply(object: &Manifest) -> Self {
        let path = path(object) + "?fieldManager=bench&force=true";
        let call = Self::new(Method::PATCH, path, object.to_string());
        Self { media_type: "application/apply-patch+yaml", ..call }
    }

    fn delete(object: &Manifest, propagation: &str) -> Self {
        let options = json!({"propagationPolicy": propagation});
        Self::new(Method::DELETE, path(object), options.to_string())
    }

    fn new(method: Method, path: String, body: String) -> Self {
        Self { method, path, media_type: "application/json", body }
    }
}

impl Script {
    pub(super) fn on_nodes(nodes: usize) -> Self {
        Self { nodes, ..Self::default() }
    }

    /// On a cluster that so many pods fill less than half.
    pub(super) fn with_room_for(pods: usize) -> Self {
        Self::on_nodes(pods.div_ceil(50))
    }

    /// Leaves the steps so far out of the measurement.
    pub(super) fn measure(mut self) -> Self {
        self.set_up.append(&mut self.work);
        self
    }

    pub(super) fn then(mut self, step: Step) -> Self {
        self.work.push(step);
        self
    }

    pub(super) fn create(self, objects: &[Manifest]) -> Self {
        self.then(Step::Send(objects.iter().map(Call::create).collect()))
    }

    pub(super) fn patch(self, objects: &[Manifest], patch: Value) -> Self {
        self.then(Step::Send(objects.iter().map(|object| Call::patch(object, &patch)).collect()))
    }

    pub(super) fn delete(self, objects: &[Manifest], propagation: &str) -> Self {
        let calls = objects.iter().map(|object| Call::delete(object, propagation));
        self.then(Step::Send(calls.collect()))
    }

    /// Waits until `total` objects of a collection pass a test.
    pub(super) fn until(
        self,
        path: impl Into<String>,
        total: usize,
        test: impl Fn(&Value) -> bool + 'static,
    ) -> Self {
        self.until_sum(path, total, move |object| test(object).into())
    }

    pub(super) fn until_sum(
        self,
        path: impl Into<String>,
        total: usize,
        weight: impl Fn(&Value) -> usize + 'static,
    ) -> Self {
        self.then(Step::Until { path: path.into(), total, weight: Box::new(weight) })
    }

    /// Waits until a number in the statuses of a kind adds up to `total`.
    pub(super) fn until_status(self, kind: Kind, field: &'static str, total: usize) -> Self {
        let weight = move |object: &Value| object["status"][field].as_u64().unwrap_or(0) as usize;
        self.until_sum(kind.everywhere(), total, weight)
    }

    pub(super) fn until_none(self, kind: Kind) -> Self {
        self.until(kind.everywhere(), 0, |_| true)
    }

    /// Waits for workloads of one kind, which are all that the cluster has of it.
    pub(super) fn until_rolled_out(self, workloads: &[Manifest]) -> Self {
        let is_theirs = |kind: &Kind| workloads.iter().all(|one| one["kind"] == kind.to_string());
        let kind = Kind::WORKLOAD_RELATED.into_iter().find(is_theirs).unwrap_or(Kind::Deployment);
        self.until(kind.everywhere(), workloads.len(), move |object| is_rolled_out(kind, object))
    }

    /// Creates workloads, and waits until all their pods are available.
    pub(super) fn deploy(self, workloads: &[Manifest]) -> Self {
        self.create(workloads).until_rolled_out(workloads)
    }

    /// Gives workloads a new template.
    pub(super) fn release(self, workloads: &[Manifest]) -> Self {
        let template = json!({"metadata": {"annotations": {"release": "2"}}});
        self.patch(workloads, json!({"spec": {"template": template}}))
    }

    pub(super) fn roll(self, workloads: &[Manifest]) -> Self {
        self.release(workloads).until_rolled_out(workloads)
    }

    /// Has each of these yearly CronJobs find that it has missed a run, and waits for that run.
    pub(super) fn run_missed(self, cron_jobs: &[Manifest]) -> Self {
        let has_run = |cron_job: &Value| cron_job["status"]["lastSuccessfulTime"].is_string();
        self.patch(cron_jobs, json!({"status": {"lastScheduleTime": "2020-01-01T00:00:00Z"}}))
            .until(Kind::CronJob.everywhere(), cron_jobs.len(), has_run)
    }
}

/// The path at which an object is created.
pub(super) fn collection(object: &Manifest) -> String {
    let (api_version, kind) = (object.text("/apiVersion"), object.text("/kind"));
    let root = if api_version == "v1" { "api" } else { "apis" };
    let namespace = match object["metadata"]["namespace"].as_str() {
        _ if CLUSTER_SCOPED.contains(&kind) => String::new(),
        namespace => format!("/namespaces/{}", namespace.unwrap_or(NAMESPACE)),
    };
    let plural = match kind.to_lowercase() {
        name if name.ends_with('s') => name + "es",
        name => name.strip_suffix('y').map_or(format!("{name}s"), |stem| format!("{stem}ies")),
    };
    format!("/{root}/{api_version}{namespace}/{plural}")
}

fn path(object: &Manifest) -> String {
    format!("{}/{}", collection(object), object.text("/metadata/name"))
}
