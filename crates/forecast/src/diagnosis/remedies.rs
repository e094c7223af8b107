//! The smallest changes that end a stall, each found by playing the forecast again.

use std::cell::Cell;

use rollcall_api::Fields;
use rollcall_objects::Kind;
use rollcall_objects::pod::TEMPLATE_HASH_LABEL;
use rollcall_workloads::Waiting;
use serde_json::{Value, json};

use super::refusal::{Refusal, Shortage};
use super::words::count;
use super::{Case, Cause};
use crate::change::Object;
use crate::play::{Run, Scene};
use crate::survey::{Resident, Site, Trouble};
use crate::{Error, Fix, Name};

/// Plays a scene with one edit after another, for as long as its work allows.
pub(crate) struct Search<'a> {
    pub(crate) scene: &'a Scene,
    pub(crate) wanted: &'a [Object],
    /// The tie-breaks under which a fix must hold, first one that stalled.
    pub(crate) tie_breaks: &'a [u64],
    /// Shared by all the searches of one forecast.
    pub(crate) work_left: &'a Cell<usize>,
}

/// A change to try.
#[derive(Default)]
struct Edit {
    change: String,
    /// Merge patches.
    patches: Vec<(Name, Value)>,
    additions: Vec<Object>,
}

type Found = Result<Option<Fix>, Error>;

impl Search<'_> {
    pub(crate) fn fixes(&self, case: &Case<'_>, cause: &Cause<'_>) -> Result<Vec<Fix>, Error> {
        let workload = &case.lineage.workload;
        let own = |change: &str, spec: Value| Edit {
            change: change.to_owned(),
            patches: vec![(workload.name.clone(), json!({"spec": spec}))],
            ..Edit::default()
        };
        let mut found = Vec::new();
        match cause {
            Cause::Paused => {
                found.push(self.prove(case, own("resume it", json!({"paused": false})))?)
            }
            Cause::OnDelete(_) => {
                let spec = json!({"updateStrategy": {"type": "RollingUpdate"}});
                found.push(self.prove(case, own("use the RollingUpdate strategy", spec))?);
            }
            _ if cause.is_lack_of_room() => {
                found.push(self.loosen_budget(case, own)?);
                found.push(match cause {
                    Cause::Refused(Refusal::Quota(name, lacks)) => {
                        self.raise_quota(case, name, lacks)?
                    }
                    _ => self.add_nodes(case)?,
                });
                if matches!(cause, Cause::Troubled(_, Trouble::Unschedulable(it)) if it.contains("topology spread"))
                {
                    found.push(self.spread_by_revision(case, own)?);
                }
                // Fewer pods are a last resort, unless more pods were the change.
                let before =
                    case.pods.iter().filter(|(it, _)| it.pod.meta.created < self.scene.now).count();
                if workload.name.kind != Kind::DAEMON_SET
                    && (before < workload.wanted as usize || found.iter().all(Option::is_none))
                {
                    let fewer = |by| {
                        own(
                            &format!("set replicas to {}", workload.wanted - by),
                            json!({"replicas": workload.wanted - by}),
                        )
                    };
                    found.push(self.least(case, 1, workload.wanted.saturating_sub(1), fewer)?);
                }
            }
            _ => {}
        }
        Ok(found.into_iter().flatten().collect())
    }

    fn loosen_budget(&self, case: &Case<'_>, own: impl Fn(&str, Value) -> Edit) -> Found {
        let workload = &case.lineage.workload;
        let Some(present) = case.max_unavailable().filter(|_| case.staying(false).next().is_some())
        else {
            return Ok(None);
        };
        let is_daemon = workload.name.kind == Kind::DAEMON_SET;
        let keep_surge = |pods| {
            let spec = json!({"strategy": {"rollingUpdate": {"maxUnavailable": pods}}});
            own(&format!("set maxUnavailable to {pods}"), spec)
        };
        let drop_surge = |pods| {
            let field = if is_daemon { "updateStrategy" } else { "strategy" };
            let spec = json!({field: {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": pods}}});
            own(&format!("set maxSurge to 0 and maxUnavailable to {pods}"), spec)
        };
        // A DaemonSet may not have both.
        let kept = if is_daemon {
            None
        } else {
            self.least(case, present + 1, workload.wanted, keep_surge)?
        };
        if kept.is_some() { Ok(kept) } else { self.least(case, 1, workload.wanted, drop_surge) }
    }

    /// By room for as few more pods as will do. Room in one resource may show that another is short.
    fn raise_quota(&self, case: &Case<'_>, quota: &str, lacks: &[Shortage]) -> Found {
        let (workload, mut lacks) =
            (&case.lineage.workload, vec![(quota.to_owned(), lacks.to_vec())]);
        let most = workload.wanted.saturating_mul(2).max(1);
        let raise = |lacks: &[(String, Vec<Shortage>)], pods| {
            let (mut edit, mut raises) = (Edit::default(), Vec::new());
            for (quota, shortages) in lacks {
                let limits =
                    shortages.iter().map(|it| (&it.resource, it.used + it.requested.times(pods)));
                raises.extend(
                    limits
                        .clone()
                        .map(|(name, limit)| format!("{name} to {limit} in the quota {quota}")),
                );
                let hard: Value = limits.map(|(name, limit)| (name, limit.to_string())).collect();
                let name =
                    Name { kind: Kind::RESOURCE_QUOTA, key: workload.name.key.sibling(&**quota) };
                edit.patches.push((name, json!({"spec": {"hard": hard}})));
            }
            Edit { change: format!("raise {}", raises.join(", and ")), ..edit }
        };
        while let Some(run) = self.play(&raise(&lacks, most), self.tie_breaks[0])?
            && let Some(Waiting::Refused(message)) = run.waiting(&workload.name)
            && let Refusal::Quota(quota, mut further) = Refusal::read(message)
        {
            let is_known = |it: &Shortage| {
                lacks.iter().any(|(name, known)| {
                    *name == quota && known.iter().any(|k| k.resource == it.resource)
                })
            };
            further.retain(|it| !is_known(it));
            match lacks.iter_mut().find(|(name, _)| *name == quota) {
                _ if further.is_empty() => break,
                Some((_, known)) => known.extend(further),
                None => lacks.push((quota, further)),
            }
        }
        self.least(case, 1, most, |pods| raise(&lacks, pods))
    }

    fn add_nodes(&self, case: &Case<'_>) -> Found {
        let workload = &case.lineage.workload;
        let open = || self.scene.sites.iter().filter(|it| it.is_open());
        let hosts: Vec<_> = case.pods.iter().filter_map(|(it, _)| it.host()).collect();
        let model = open()
            .find(|it| hosts.contains(&&it.name))
            .or_else(|| open().max_by_key(|it| it.allocatable.get("cpu")));
        let Some(model) = model.filter(|_| workload.name.kind != Kind::DAEMON_SET) else {
            return Ok(None);
        };
        // A new node gets the same daemons. Those of the change come by themselves.
        let mut model = Site::clone(model);
        let is_played =
            |it: &Resident| self.scene.lineages.values().any(|l| l.vintage(&it.pod).is_some());
        for it in case.snapshot.pods.values() {
            let is_daemon =
                it.pod.meta.controller().is_some_and(|it| it.kind == Kind::DAEMON_SET.name());
            if is_daemon && it.host() == Some(&model.name) && !is_played(it) {
                model.give_room(it);
            }
        }
        self.least(case, 1, workload.wanted, |nodes| Edit {
            change: format!("add {} like {}", count(nodes as usize, "node"), model.name),
            additions: (0..nodes)
                .map(|index| model.twin(&format!("added-node-{index}")).object())
                .collect(),
            ..Edit::default()
        })
    }

    fn spread_by_revision(&self, case: &Case<'_>, own: impl Fn(&str, Value) -> Edit) -> Found {
        let template = Value::Object(case.lineage.workload.template.fields());
        let mut constraints = template["spec"]["topologySpreadConstraints"].items().to_vec();
        constraints.iter_mut().for_each(|it| it["matchLabelKeys"] = json!([TEMPLATE_HASH_LABEL]));
        let change = "spread each revision by itself, with matchLabelKeys: [pod-template-hash]";
        self.prove(
            case,
            own(change, json!({"template": {"spec": {"topologySpreadConstraints": constraints}}})),
        )
    }

    /// The edit of the least size that completes, if more never does worse.
    fn least(&self, case: &Case<'_>, mut low: u32, most: u32, edit: impl Fn(u32) -> Edit) -> Found {
        if low > most {
            return Ok(None);
        }
        // Nearly always the smallest will do.
        let Some(mut best) = (match self.prove(case, edit(low))? {
            None if low < most => self.prove(case, edit(most))?,
            first => return Ok(first),
        }) else {
            return Ok(None);
        };
        let mut high = most;
        while high - low > 1 {
            let middle = low.midpoint(high);
            match self.prove(case, edit(middle))? {
                Some(fix) => (best, high) = (fix, middle),
                None => low = middle,
            }
        }
        Ok(Some(best))
    }

    fn prove(&self, case: &Case<'_>, edit: Edit) -> Found {
        let (name, mut min_available) = (&case.lineage.workload.name, u32::MAX);
        for tie_break in self.tie_breaks {
            let run = self.play(&edit, *tie_break)?.filter(|run| run.waiting(name).is_none());
            let Some(gauge) = run.as_ref().and_then(|run| run.gauges.get(name)) else {
                return Ok(None);
            };
            min_available = min_available.min(gauge.min_available);
        }
        let commands = edit.patches.iter().map(|(name, patch)| {
            case.kubectl(&[
                "patch",
                &name.for_kubectl(),
                "--type",
                "merge",
                "-p",
                &patch.to_string(),
            ])
        });
        let command = commands
            .collect::<Option<Vec<_>>>()
            .filter(|it| !it.is_empty())
            .map(|it| it.join(" && "));
        Ok(Some(Fix {
            change: edit.change,
            command,
            is_proved: true,
            min_available: Some(min_available),
        }))
    }

    /// None if the work is spent, or the API would refuse the edit.
    fn play(&self, edit: &Edit, tie_break: u64) -> Result<Option<Run>, Error> {
        if self.work_left.get() == 0 {
            return Ok(None);
        }
        let mut wanted: Vec<_> = edit.additions.iter().chain(self.wanted).cloned().collect();
        for (name, patch) in &edit.patches {
            if wanted.iter().all(|it| it.name != *name) {
                wanted.splice(..0, self.scene.object(name).cloned());
            }
            wanted
                .iter_mut()
                .filter(|it| it.name == *name)
                .for_each(|it| json_patch::merge(&mut it.value, patch));
        }
        let run = match self.scene.play(&wanted, tie_break) {
            Err(Error::Object { .. }) => return Ok(None),
            run => run?,
        };
        self.work_left.set(self.work_left.get().saturating_sub(run.work));
        Ok(Some(run))
    }
}
