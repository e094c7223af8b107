//! What is still amiss in a state, on a cluster where every pod starts and every Job's pod succeeds.

use std::collections::BTreeSet;
use std::fmt::Debug;

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::{Harm, Harms};
use crate::api::{Fields, Kind};
use crate::compare::faults::object::{Object, active_pods, count};
use crate::compare::faults::script::Script;
use crate::compare::mirror::{Objects, of_kind};
use crate::compare::state::{node_of, size_of, template_of};

/// A run is due every minute, and may take this long to start.
const RUN_INTERVAL: SignedDuration = SignedDuration::from_secs(60 + 10);

pub(in crate::compare::faults) fn stranded(script: &Script, objects: &Objects) -> Harms {
    let mut check = Check { objects, harms: Harms::new() };
    for pod in of_kind(objects, Kind::Pod).filter(|pod| !pod.is_active()) {
        check.equal(Harm::FinalizerLeft, pod, "finalizers", pod.items("/metadata/finalizers"), &[]);
        check.equal(Harm::NotConverged, pod, "terminating", pod.is_terminating(), false);
    }
    match of_kind(objects, script.kind).next() {
        Some(workload) => check.workload(script, workload),
        None => {
            for pod in active_pods(objects).filter(|pod| !pod.owner("uid").is_empty()) {
                let has_owner = objects.values().any(|object| object.uid() == pod.owner("uid"));
                check.equal(Harm::NotConverged, pod, "owner exists", has_owner, true);
            }
        }
    }
    check.harms
}

struct Check<'a> {
    objects: &'a Objects,
    harms: Harms,
}

impl Check<'_> {
    fn workload(&mut self, script: &Script, workload: &Value) {
        self.equal(Harm::NotConverged, workload, "terminating", workload.is_terminating(), false);
        for pod in active_pods(self.objects) {
            self.equal(Harm::NotConverged, pod, "phase", pod.phase(), "Running");
            self.equal(Harm::NotConverged, pod, "orphan", pod.owner("uid").is_empty(), false);
            if script.rolls() && !is_of_template_generation(pod, workload) {
                self.equal(
                    Harm::NotConverged,
                    pod,
                    "image",
                    template_of(pod),
                    template_of(workload),
                );
            }
        }
        match script.kind {
            Kind::Deployment => self.deployment(workload),
            Kind::DaemonSet => self.daemon_set(workload),
            Kind::StatefulSet => self.stateful_set(workload),
            Kind::Job => self.job(workload),
            Kind::CronJob => self.cron_job(workload),
            _ => self.replicas(workload, count(active_pods(self.objects))),
        }
    }

    fn replicas(&mut self, set: &Value, pods: i64) {
        self.equal(Harm::NotConverged, set, "pods", pods, size_of(set));
        self.counts(set, &["replicas", "readyReplicas", "availableReplicas"], pods);
        self.is_observed(set);
        let fails = set.has_condition("ReplicaFailure");
        self.equal(Harm::StaleStatus, set, "ReplicaFailure", fails, false);
    }

    fn deployment(&mut self, deployment: &Value) {
        let pods = count(active_pods(self.objects));
        self.replicas(deployment, pods);
        self.counts(deployment, &["updatedReplicas"], pods);
        let is_available = deployment.has_condition("Available");
        self.equal(Harm::StaleStatus, deployment, "Available", is_available, true);
        for set in of_kind(self.objects, Kind::ReplicaSet) {
            self.equal(Harm::NotConverged, set, "owner", set.owner("uid"), deployment.uid());
            let own = active_pods(self.objects).filter(|pod| pod.owner("uid") == set.uid());
            self.replicas(set, count(own));
        }
    }

    fn daemon_set(&mut self, set: &Value) {
        let nodes = of_kind(self.objects, Kind::Node).filter(|node| node.is_in_pool());
        let nodes: Vec<_> = nodes.map(Object::name).collect();
        let mut served: Vec<_> = active_pods(self.objects).map(node_of).collect();
        served.sort_unstable();
        self.equal(Harm::NotConverged, set, "nodes", &served, &nodes);
        let fields = [
            "desiredNumberScheduled",
            "currentNumberScheduled",
            "updatedNumberScheduled",
            "numberReady",
            "numberAvailable",
        ];
        self.counts(set, &fields, count(nodes.iter()));
        self.counts(set, &["numberMisscheduled", "numberUnavailable"], 0);
        self.is_observed(set);
    }

    fn stateful_set(&mut self, set: &Value) {
        let (size, objects) = (size_of(set), self.objects);
        let ordinals: BTreeSet<_> =
            of_kind(objects, Kind::Pod).filter_map(Object::ordinal).collect();
        self.equal(Harm::NotConverged, set, "ordinals", ordinals, (0..size).collect());
        self.replicas(set, count(active_pods(objects)));
        self.counts(set, &["updatedReplicas", "currentReplicas"], size);

        let owns_claims =
            set.text("/spec/persistentVolumeClaimRetentionPolicy/whenDeleted") == "Delete";
        let claims = of_kind(objects, Kind::PersistentVolumeClaim);
        for claim in claims.filter(|claim| claim.ordinal() < Some(size)) {
            let owner = if owns_claims { set.uid() } else { "" };
            self.equal(Harm::NotConverged, claim, "owner", claim.owner("uid"), owner);
        }
        for budget in of_kind(objects, Kind::PodDisruptionBudget) {
            self.counts(budget, &["expectedPods", "currentHealthy"], size);
            self.counts(budget, &["disruptionsAllowed"], size.min(1));
            self.is_observed(budget);
        }
    }

    fn job(&mut self, job: &Value) {
        self.equal(Harm::NotConverged, job, "Complete", job.has_condition("Complete"), true);
        self.equal(Harm::NotConverged, job, "pods", count(active_pods(self.objects)), 0);
        self.counts(job, &["active", "ready", "terminating"], 0);
    }

    fn cron_job(&mut self, cron_job: &Value) {
        let jobs = || of_kind(self.objects, Kind::Job);
        jobs().for_each(|job| self.job(job));
        let is_pruned = count(jobs()) <= cron_job.number("/spec/successfulJobsHistoryLimit");
        self.equal(Harm::NotConverged, cron_job, "history pruned", is_pruned, true);
        self.equal(Harm::StaleStatus, cron_job, "active", cron_job.items("/status/active"), &[]);
        let last_run = cron_job.text("/status/lastScheduleTime").parse::<Timestamp>();
        let has_run =
            last_run.is_ok_and(|time| Timestamp::now().duration_since(time) < RUN_INTERVAL);
        self.equal(Harm::NotConverged, cron_job, "last run started", has_run, true);
    }

    fn is_observed(&mut self, object: &Value) {
        self.counts(object, &["observedGeneration"], object.number("/metadata/generation"));
    }

    fn counts(&mut self, object: &Value, fields: &[&str], expected: i64) {
        for field in fields {
            let found = object.number(&format!("/status/{field}"));
            self.equal(Harm::StaleStatus, object, field, found, expected);
        }
    }

    fn equal<T: PartialEq + Debug>(
        &mut self,
        harm: Harm,
        object: &Value,
        what: &str,
        found: T,
        expected: T,
    ) {
        if found != expected {
            let (kind, name) = (object.text("/kind"), object.name());
            let evidence = format!("{kind} {name}: {what} is {found:?}, not {expected:?}");
            self.harms.entry(harm).or_insert(evidence);
        }
    }
}

/// By Kubernetes' rule such a daemon pod is current, though it may be an earlier DaemonSet's.
fn is_of_template_generation(pod: &Value, set: &Value) -> bool {
    let generation = &set["metadata"]["annotations"]["deprecated.daemonset.template.generation"];
    generation.is_string() && pod["metadata"]["labels"]["pod-template-generation"] == *generation
}
