//! What an outcome rests on, and could not be seen.

use std::collections::BTreeSet;
use std::rc::Rc;

use rollcall_api::Reviewers;
use rollcall_objects::storage::PersistentVolumeClaim;
use rollcall_objects::{Kind, Text};

use super::prepare::Held;
use super::{Outcome, Play, Role, Unknown};
use crate::change::pod_of;
use crate::environment::{Matcher, Policies};
use crate::error::Error;
use crate::object::ObjectRef;
use crate::snapshot::{AnyWorkload, Needs, Presence, Snapshot, Source, data_keys};

const ASK_THE_SERVER: &str = "ask the live server, with --server-dry-run";
const TRY_IT: &str = "only the cluster can tell; follow the rollout with rollcall explain --watch";

/// The cluster's webhooks and policies.
pub(super) struct Admission {
    matcher: Matcher,
    policies: Policies,
}

impl Admission {
    pub(super) fn new(snapshot: &Snapshot, namespaces: &BTreeSet<Text>) -> Result<Self, Error> {
        let namespaces = namespaces.iter().filter(|name| !name.is_empty()).cloned().collect();
        Ok(Self {
            matcher: Matcher::new(snapshot, &namespaces)?,
            policies: Policies::of(snapshot, &namespaces)?,
        })
    }

    /// Those that look at a new pod of a workload.
    pub(super) fn of_pods(&mut self, workload: &AnyWorkload) -> Result<Reviewers, Error> {
        let name = ObjectRef::new(Kind::POD, &workload.name.key.namespace, "");
        self.matcher.reviewers(&name, None, &pod_of(workload)?)
    }

    fn opaque<'a>(
        &'a self,
        reviewers: &'a Reviewers,
        what: &'a str,
    ) -> impl Iterator<Item = Unknown> {
        reviewers.policies.iter().filter_map(move |policy| {
            let why = self.policies.opaque.get(policy)?;
            Some(Unknown::new(
                format!("the admission policy {policy} judges {what}, and {why}"),
                ASK_THE_SERVER,
            ))
        })
    }
}

impl Unknown {
    fn new(what: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { what: what.into(), remedy: remedy.into() }
    }
}

impl Play<'_> {
    pub(super) fn unknowns(
        &self,
        new: &AnyWorkload,
        outcome: &Outcome,
        makes_pods: bool,
        of_pods: &Reviewers,
        admission: &mut Admission,
    ) -> Result<Vec<Unknown>, Error> {
        let (snapshot, name) = (&self.scenario.snapshot, &new.name);
        let mut all = self.unseen_state(new, outcome);
        if outcome.role == Role::Applied
            && !snapshot.dry_runs.contains_key(name)
            && !admission.policies.opaque.is_empty()
        {
            let before = snapshot.workloads.get(name).map(|before| &*before.json);
            let reviewers = admission.matcher.reviewers(name, before, &new.json.parse()?)?;
            all.extend(admission.opaque(&reviewers, &format!("the {}", name.kind)));
        }
        if !makes_pods {
            return Ok(all);
        }
        if !snapshot.pod_dry_runs.contains_key(name) {
            all.extend(admission.opaque(of_pods, "its pods"));
            all.extend(self.unseen_admission(name, of_pods));
        }
        all.extend(self.unseen_room(new));
        all.extend(self.unseen_volumes(new, outcome)?);
        if outcome.role == Role::Applied {
            all.extend(self.unseen_needs(new)?);
        }
        all.extend(self.unseen_controllers(new, outcome)?);
        Ok(all)
    }

    /// What is about no one workload.
    pub(super) fn general_unknowns(&self) -> Vec<Unknown> {
        let secrets = self.applied.immutable_secrets.iter().map(|secret| {
            Unknown::new(
                format!(
                    "the Secret {} exists and is immutable, so applying it fails if its data differ",
                    secret.key
                ),
                "try it with kubectl apply --dry-run=server, or leave it out of the manifests",
            )
        });
        self.unseen_by_disruption().into_iter().chain(secrets).collect()
    }

    pub(super) fn unseen_by_disruption(&self) -> Vec<Unknown> {
        let (snapshot, events) = (&self.scenario.snapshot, &self.options.node_events);
        let is_unseen = |kind: &Kind| {
            snapshot.is_denied(*kind, &Text::default())
                || snapshot.unlisted_kinds.contains(kind)
                || *kind == Kind::POD && snapshot.source == Source::Dump && snapshot.pods.is_empty()
        };
        let pods = events.disrupts().then_some(Kind::POD);
        let budgets = events.drain.as_ref().map(|_| Kind::POD_DISRUPTION_BUDGET);
        let unseen = pods.into_iter().chain(budgets).filter(is_unseen);
        unseen
            .map(|kind| self.unlisted(kind, "of every namespace", "they decide what leaves a node"))
            .collect()
    }

    /// A kind that could not be listed.
    fn unlisted(&self, kind: Kind, place: &str, why: &str) -> Unknown {
        let (kinds, space) = (kind.qualified_plural(), if place.is_empty() { "" } else { " " });
        let remedy = match self.scenario.snapshot.source {
            Source::Cluster => {
                format!("grant list on {kinds}, as the ClusterRole rollcall-plan does")
            }
            _ => format!("add the output of kubectl get {kinds} -A -o json to --from"),
        };
        Unknown::new(
            format!("the {}{space}{place} were not seen, and {why}", kind.plural()),
            remedy,
        )
    }

    fn unseen_state(&self, new: &AnyWorkload, outcome: &Outcome) -> Vec<Unknown> {
        let (snapshot, name) = (&self.scenario.snapshot, &new.name);
        let (namespace, mut all) = (&name.key.namespace, Vec::new());
        if let Some(is_troubled) = snapshot.assumed_whole.get(name) {
            let history = if name.kind == Kind::DEPLOYMENT {
                Kind::REPLICA_SET
            } else {
                Kind::CONTROLLER_REVISION
            };
            let kind =
                if snapshot.unlisted_kinds.contains(&Kind::POD) { Kind::POD } else { history };
            all.extend(
                is_troubled.then(|| {
                    self.unlisted(kind, "", "its status says that some pods are not ready")
                }),
            );
        }
        let is_resized =
            snapshot.workloads.get(name).is_some_and(|before| before.wanted != new.wanted);
        if is_resized
            && !new.is(Kind::DAEMON_SET)
            && snapshot.is_denied(Kind::HORIZONTAL_POD_AUTOSCALER, namespace)
        {
            all.push(self.unlisted(
                Kind::HORIZONTAL_POD_AUTOSCALER,
                "",
                "one may overrule its new size",
            ));
        }
        let own = ObjectRef::new(Kind::NAMESPACE, "", namespace);
        let is_used = || {
            AnyWorkload::KINDS
                .into_iter()
                .any(|kind| snapshot.workloads_in(kind, namespace).next().is_some())
        };
        if snapshot.source != Source::Cluster
            && outcome.is_new
            && snapshot.presence(&own) == Presence::Unseen
            && snapshot.all_of(Kind::NAMESPACE).next().is_some()
            && !(*namespace == "default" || namespace.starts_with("kube-") || is_used())
        {
            all.push(self.unseen(&own));
        }
        all
    }

    fn unseen_admission(&self, name: &ObjectRef, of_pods: &Reviewers) -> Vec<Unknown> {
        let (snapshot, namespace) = (&self.scenario.snapshot, &name.key.namespace);
        let kinds = [
            Kind::LIMIT_RANGE,
            Kind::VALIDATING_ADMISSION_POLICY,
            Kind::VALIDATING_ADMISSION_POLICY_BINDING,
        ];
        let denied = kinds.into_iter().find(|kind| snapshot.is_denied(*kind, namespace));
        let mut all =
            Vec::from_iter(denied.map(|kind| self.unlisted(kind, "", "they may refuse its pods")));
        let own = ObjectRef::new(Kind::NAMESPACE, "", namespace);
        if snapshot.source == Source::Cluster && snapshot.presence(&own) == Presence::Unseen {
            let what = format!(
                "the namespace {namespace} was not seen, and its Pod Security labels may refuse its pods"
            );
            all.push(Unknown::new(
                what,
                "grant get on namespaces, as the ClusterRole rollcall-plan does",
            ));
        }
        if let Some(webhook) = of_pods
            .mutating_webhooks
            .first()
            .filter(|_| self.options.asks_server && self.role(name) == Role::Applied)
        {
            let what = format!(
                "the server gave no pod back, so what the webhook {webhook} does to it was not seen"
            );
            all.push(Unknown::new(
                what,
                "create its namespace first, and leave room for one more pod in its quota",
            ));
        }
        all
    }

    fn unseen_room(&self, new: &AnyWorkload) -> Vec<Unknown> {
        let (snapshot, mut all) = (&self.scenario.snapshot, Vec::new());
        if snapshot.hides_nodes(self.options) {
            let mut unknown = self.unlisted(Kind::NODE, "", "its new pods must find room on them");
            unknown.remedy += ", or assume roomy ones with --nodes";
            all.push(unknown);
        } else if !snapshot.nodes.is_empty() && snapshot.is_denied(Kind::POD, &Text::default()) {
            all.push(self.unlisted(Kind::POD, "of other namespaces", "they may fill the nodes"));
        }
        if snapshot.is_denied(Kind::RESOURCE_QUOTA, &new.name.key.namespace) {
            all.push(self.unlisted(Kind::RESOURCE_QUOTA, "", "one may be full"));
        }
        all
    }

    fn unseen_volumes(
        &self,
        new: &AnyWorkload,
        outcome: &Outcome,
    ) -> Result<Option<Unknown>, Error> {
        let (snapshot, namespace) = (&self.scenario.snapshot, &new.name.key.namespace);
        if new.has_volume_claims() || new.pod.spec.claims().next().is_some() {
            let kinds =
                [Kind::PERSISTENT_VOLUME_CLAIM, Kind::PERSISTENT_VOLUME, Kind::STORAGE_CLASS];
            if let Some(kind) = kinds.into_iter().find(|kind| snapshot.is_denied(*kind, namespace))
            {
                return Ok(Some(self.unlisted(kind, "", "they decide where its pods can go")));
            }
        }
        for name in new.pod.spec.claims().filter(|_| outcome.peak_pods > 1) {
            let claim =
                snapshot.json(&ObjectRef::new(Kind::PERSISTENT_VOLUME_CLAIM, namespace, name));
            let Some(json) = claim else { continue };
            let PersistentVolumeClaim { spec, .. } = serde_json::from_str(&json)?;
            let volume =
                spec.volume_name.map(|volume| ObjectRef::new(Kind::PERSISTENT_VOLUME, "", volume));
            if spec.access_modes.iter().all(|mode| *mode == "ReadWriteOnce")
                && volume.is_some_and(|volume| snapshot.presence(&volume) == Presence::Unseen)
            {
                let why = format!(
                    "that of the ReadWriteOnce claim {name} may keep a new pod from starting beside an old one"
                );
                return Ok(Some(self.unlisted(Kind::PERSISTENT_VOLUME, "", &why)));
            }
        }
        Ok(None)
    }

    /// The objects and keys that the template refers to, and that no present template does.
    fn unseen_needs(&self, new: &AnyWorkload) -> Result<Vec<Unknown>, Error> {
        let snapshot = &self.scenario.snapshot;
        let needs = Needs::of_workload(new)?.with_classes(snapshot)?;
        let is_unseen = |name: &ObjectRef| {
            snapshot.presence(name) == Presence::Unseen && !self.change.has_hook(name)
        };
        // Most need only what they do now, and then the rest of the namespace need not be read.
        let present = snapshot.workloads.get(&new.name).filter(|present| present.wanted > 0);
        let own =
            present.map(|present| Needs::of_workload(present)).transpose()?.unwrap_or_default();
        let unseen = needs.iter().filter(|(name, keys)| {
            is_unseen(name) && own.keys_of(name).is_none_or(|own| !keys.is_subset(own))
        });
        let unseen: Vec<_> = unseen.collect();
        let used =
            if unseen.is_empty() { Rc::default() } else { self.used_in(&new.name.key.namespace)? };
        let unknowns = unseen.into_iter().filter_map(|(name, keys)| match used.keys_of(name) {
            None => Some(self.unseen(name)),
            // Of a live Secret no key is ever seen.
            Some(_) if name.kind == Kind::SECRET && snapshot.source == Source::Cluster => None,
            Some(used) => keys.difference(used).next().map(|key| {
                let Unknown { what, remedy } = self.unseen(name);
                Unknown { what: format!("{what}, and may lack the key {key}"), remedy }
            }),
        });
        Ok(unknowns.chain(self.unseen_keys(&needs, new)?).collect())
    }

    fn used_in(&self, namespace: &Text) -> Result<Rc<Needs>, Error> {
        self.used.get(namespace.clone(), || {
            let (snapshot, mut used) = (&self.scenario.snapshot, Needs::default());
            let present = AnyWorkload::KINDS
                .into_iter()
                .flat_map(|kind| snapshot.workloads_in(kind, namespace));
            for workload in present.filter(|workload| workload.wanted > 0) {
                used.extend(&Needs::of_workload(workload)?);
            }
            Ok(used.with_classes(snapshot)?)
        })
    }

    /// The keys that the manifests' Secrets lack, and that someone else may have added to the live ones.
    fn unseen_keys(&self, needs: &Needs, new: &AnyWorkload) -> Result<Vec<Unknown>, Error> {
        let (snapshot, mut all) = (&self.scenario.snapshot, Vec::new());
        let used = snapshot.workloads.get(&new.name).map(|old| Needs::of_workload(old));
        let used = used.transpose()?.unwrap_or_default();
        for (name, keys) in needs.iter() {
            let is_merged = self.applied.sealed.contains(name);
            let Some(json) = snapshot.json(name).filter(|_| is_merged) else { continue };
            let given = data_keys(&json)?;
            // A Secret without data is a placeholder, and applying it takes nothing away.
            let is_kept = |key: &&Text| {
                given.is_empty() && used.keys_of(name).is_some_and(|used| used.contains(*key))
            };
            all.extend(keys.difference(&given).find(|key| !is_kept(key)).map(|key| {
                Unknown::new(
                    format!(
                        "the manifest of the Secret {} lacks the key {key}, and the live one was not read",
                        name.key.name
                    ),
                    "add the key to the manifest, or see that kubectl describe lists it",
                )
            }));
        }
        Ok(all)
    }

    fn unseen(&self, name: &ObjectRef) -> Unknown {
        let object = format!("the {} {}", name.kind, name.key.name);
        if let Some(creator) = self.change.likely_creator_of(name) {
            let what = format!("{object} is needed, and is there only if the {creator} creates it");
            return Unknown::new(what, "create it first, and show the cluster as it is then");
        }
        match self.scenario.snapshot.source {
            Source::Cluster => {
                let role = if name.kind == Kind::SECRET {
                    "rollcall-plan-secrets"
                } else {
                    "rollcall-plan"
                };
                let remedy = format!(
                    "grant get on {}, as the ClusterRole {role} does",
                    name.kind.qualified_plural()
                );
                Unknown::new(format!("{object} is needed, and could not be looked up"), remedy)
            }
            _ => Unknown::new(
                format!("{object} is needed, and is in neither input"),
                "add it to -f or --from, or plan against the live cluster",
            ),
        }
    }

    /// What only a controller that is not simulated can do for a new pod.
    fn unseen_controllers(
        &self,
        new: &AnyWorkload,
        outcome: &Outcome,
    ) -> Result<Vec<Unknown>, Error> {
        let (snapshot, spec) = (&self.scenario.snapshot, &new.pod.spec);
        let before = snapshot.workloads.get(&new.name).map(|before| &before.pod.spec);
        let gates = spec
            .readiness_gates
            .iter()
            .filter(|gate| before.is_none_or(|old| !old.readiness_gates.contains(gate)));
        let mut all: Vec<_> = gates
            .map(|gate| {
                format!("another controller must open the readiness gate {}", gate.condition_type)
            })
            .collect();
        let gates = spec
            .scheduling_gates
            .iter()
            .filter(|gate| before.is_none_or(|old| !old.scheduling_gates.contains(gate)));
        all.extend(gates.map(|gate| {
            format!("another controller must remove the scheduling gate {}", gate.name)
        }));
        if spec.scheduler_name != "default-scheduler"
            && before.is_none_or(|old| old.scheduler_name != spec.scheduler_name)
        {
            all.push(format!("the scheduler {} must place its pods", spec.scheduler_name));
        }
        let needs = Needs::of_workload(new)?;
        let mut claims =
            needs.of_kind(Kind::RESOURCE_CLAIM).chain(needs.of_kind(Kind::RESOURCE_CLAIM_TEMPLATE));
        if let Some(claim) = claims
            .next()
            .filter(|_| !matches!(self.held.get(&new.name), Some(Held::NoResourceClaim(_))))
        {
            all.push(format!(
                "a driver must have free devices for the {} {}",
                claim.kind, claim.key.name
            ));
        }
        let owner = self
            .scenario
            .scope
            .stand_ins
            .get(&new.name)
            .filter(|owner| owner.kind != Kind::JOB.name());
        if let Some(owner) = owner.filter(|_| outcome.unknowns.is_empty()) {
            all.push(format!("the controller of the {} must replace its pods; they were played as a ReplicaSet's", owner.kind));
        }
        Ok(all.into_iter().map(|what| Unknown::new(what, TRY_IT)).collect())
    }
}
