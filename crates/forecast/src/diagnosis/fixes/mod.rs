//! The smallest changes that end a stall, each proved by playing the forecast again.
//!
//! | a change of | is played with |
//! | --- | --- |
//! | a workload or its budget | that workload, and the few that compete with it |
//! | a quota | the workloads of its namespace, once for all that wait for it |
//! | the nodes | the whole plan, once for all its stalls |

mod drain;
mod quota;
mod room;
mod stage;
mod stalls;

use std::cmp::Reverse;

use rollcall_workloads::Waiting;
use serde_json::json;

use self::stage::{Completion, Edit, least};
use self::stalls::Part;
pub(crate) use self::stalls::{Memo, Stalls};
use super::{Cause, Diagnosis, Fix, Owner, kubectl};
use crate::error::Error;
use crate::object::ObjectRef;
use crate::simulation::{Companions, Scenario};

/// Tries one edit after another for one workload.
pub(crate) struct FixSearch<'a> {
    stalls: &'a Stalls<'a>,
    scenario: &'a Scenario,
    /// The tie-breaks under which a fix must hold, first one that stalled.
    tie_breaks: &'a [u64],
    /// What the workload's own edits are tried on.
    part: Memo<(), Option<Part>>,
}

type Found = Result<Option<Fix>, Error>;

impl FixSearch<'_> {
    /// The least harmful first.
    pub(crate) fn fixes(
        &self,
        diagnosis: &Diagnosis<'_>,
        cause: &Cause<'_>,
    ) -> Result<Vec<Fix>, Error> {
        let name = &diagnosis.history.workload.name;
        let edit = match cause {
            Cause::Paused => Edit::of_spec(name, "resume it", json!({"paused": false})),
            Cause::OnDelete(_) => {
                let spec = json!({"updateStrategy": {"type": "RollingUpdate"}});
                Edit::of_spec(name, "use the RollingUpdate strategy", spec)
            }
            _ => return self.make_room(diagnosis, cause).map(ranked),
        };
        Ok(ranked(vec![self.prove(diagnosis, edit)?]))
    }

    /// The edit of the least size that completes, if more never does worse.
    fn least(
        &self,
        diagnosis: &Diagnosis<'_>,
        low: u32,
        most: u32,
        edit: impl Fn(u32) -> Edit,
    ) -> Found {
        least(low, most, |amount| self.prove(diagnosis, edit(amount)))
    }

    /// For an edit of the workload, its autoscaler or its budget.
    fn prove(&self, diagnosis: &Diagnosis<'_>, edit: Edit) -> Found {
        let (name, tie_break) = (&diagnosis.history.workload.name, self.tie_breaks[0]);
        let part = self.part.get((), || self.own_part(name, tie_break))?;
        let completions = self.stalls.stage(&part).prove(&edit, self.tie_breaks, &[name])?;
        self.fix(diagnosis, &edit, completions.and_then(|all| all.get(name).copied()))
    }

    fn own_part(&self, name: &ObjectRef, tie_break: u64) -> Result<Option<Part>, Error> {
        let is_in_quota =
            matches!(self.stalls.run(tie_break).waiting(name), Some(Waiting::Refused(_)));
        let mut has_left_out = false;
        let part = self.stalls.part(name, tie_break, |ending| {
            let Companions { mut names, is_sample } =
                ending.companions(self.scenario, name, is_in_quota);
            names.push(name);
            has_left_out = is_sample;
            // Played from their start, a sample of competitors may lose a race that they had won.
            let alone = is_sample.then(|| ending.with_budget_mates(&[name]));
            [ending.with_budget_mates(&names)].into_iter().chain(alone).collect()
        })?;
        self.stalls.has_sampled.update(|before| before || has_left_out && part.is_some());
        Ok(part)
    }

    fn fix(&self, diagnosis: &Diagnosis<'_>, edit: &Edit, completion: Option<Completion>) -> Found {
        let Some(Completion { min_available, is_outage }) = completion else { return Ok(None) };
        let (change, command) = self.hand_over(diagnosis, edit)?;
        Ok(Some(Fix {
            change,
            command,
            is_proved: true,
            min_available: Some(min_available),
            is_outage,
        }))
    }

    /// An edit in words, and as a command unless the object's owner would undo that.
    fn hand_over(
        &self,
        diagnosis: &Diagnosis<'_>,
        edit: &Edit,
    ) -> Result<(String, Option<String>), Error> {
        let mut commands = Vec::new();
        for (name, patch) in &edit.patches {
            let new =
                self.scenario.histories.get(name).map(|history| history.workload.json.clone());
            for json in self.scenario.snapshot.json(name).into_iter().chain(new) {
                if let Some(owner) = Owner::of(&json)? {
                    return Ok((format!("{}, in {owner}", edit.change), None));
                }
            }
            let words = ["patch", &name.for_kubectl(), "--type", "merge", "-p", &patch.to_string()];
            commands.push(kubectl(diagnosis.options, &name.key.namespace, &words));
        }
        let commands: Option<Vec<_>> = commands.into_iter().collect();
        Ok((
            edit.change.clone(),
            commands.filter(|all| !all.is_empty()).map(|all| all.join(" && ")),
        ))
    }

    /// Whether an edit of the workload's spec means anything. One that stands in has none.
    fn may_edit(&self, name: &ObjectRef) -> bool {
        !self.scenario.scope.stand_ins.contains_key(name)
    }
}

/// By the fewest pods that each leaves available. Equals keep their order.
fn ranked(found: Vec<Option<Fix>>) -> Vec<Fix> {
    let mut fixes: Vec<_> = found.into_iter().flatten().collect();
    fixes.sort_by_key(|fix| Reverse(fix.min_available));
    fixes
}
