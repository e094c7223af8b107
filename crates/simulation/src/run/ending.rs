//! The end of a run: the faults stop, and the cluster must come to rest and stay there.

use std::time::Duration;

use super::{Event, Simulation};
use crate::ControllerSet;
use crate::check::{Rule, Verdict, judge_releases, judge_rest};
use crate::faults::FaultProfile;
use crate::story::Users;
use crate::webhook::RefusedWrite;

/// Longer than any rollout of a story, with every back-off and held event.
const REST_TIMEOUT: Duration = Duration::from_secs(3600);
/// How often progress is looked for in that time. Refused writes are retried all along.
const LOOKS: u32 = 12;
/// Enough to promote two releases through all their steps.
const MOST_SEQUELS: u32 = 12;

impl Simulation<'_> {
    pub(super) fn come_to_rest(mut self) -> Verdict {
        self.journal.note(self.world.now(), format_args!("the faults stop"));
        (self.faults, self.kubelets.are_well) = (FaultProfile::default(), true);
        self.manager.iter_mut().flat_map(|it| it.watches.values_mut()).for_each(|it| it.lag_ms = 0);
        self.events.retain(|_, event| !matches!(event, Event::FollowUp(_)));
        let escaped = match self.webhook.as_ref().map(|webhook| &webhook.target) {
            Some(RefusedWrite::Image(image)) if self.rng.u8(..4) > 0 => Some(&**image),
            _ => None,
        };
        let edits = self.users.closing(&self.truth.state, escaped);
        edits.iter().try_for_each(|edit| self.act("user", edit))?;
        if self.controllers == ControllerSet::Guarded {
            self.see_releases_through()?;
        }
        self.outlast_webhook()?;
        self.run_for(REST_TIMEOUT)?;
        while self.sweep()? {
            self.run_for(REST_TIMEOUT)?;
        }
        judge_rest(&self.truth.state, self.world.now(), |_| true)?;
        self.stay_silent()
    }

    /// Each release is judged wherever it rests, until its user has brought it to an end.
    fn see_releases_through(&mut self) -> Verdict {
        self.webhook = None;
        for round in 0..MOST_SEQUELS {
            self.run_for(REST_TIMEOUT)?;
            judge_releases(&self.truth.state, self.journal)?;
            let Some(sequel) = self.users.sequel(&self.truth.state, &mut self.rng) else {
                return Ok(());
            };
            if round == 0 {
                self.stay_silent()?;
            }
            self.act("user", &sequel)?;
        }
        Err(Rule::Convergence.broken("a release never ends"))
    }

    fn stay_silent(&mut self) -> Verdict {
        let writes = self.writes;
        self.run_for(REST_TIMEOUT)?;
        self.crash(Duration::ZERO);
        self.run_for(REST_TIMEOUT)?;
        Rule::Silence.require(self.writes == writes, format_args!("something was sent at rest"))
    }

    /// Whatever a lasting refusal does not touch must come to rest before that refusal ends.
    fn outlast_webhook(&mut self) -> Verdict {
        for looks_left in (0..LOOKS).rev() {
            if self.webhook.is_none() {
                break;
            }
            self.sweep()?;
            self.run_for(REST_TIMEOUT / LOOKS)?;
            let (truth, now) = (&self.truth.state, self.world.now());
            match self.webhook.as_ref().map_or(Ok(()), |webhook| webhook.judge_progress(truth, now))
            {
                Ok(()) => {
                    self.journal.count("judged: progress under a refusal");
                    self.journal.note(now, format_args!("the refusal ends"));
                    self.webhook = None;
                }
                Err(violation) if looks_left == 0 => {
                    return Err(Rule::Progress.broken(violation.detail));
                }
                Err(_) => {}
            }
        }
        Ok(())
    }

    /// Says whether there was anything to sweep.
    fn sweep(&mut self) -> Result<bool, crate::Violation> {
        let deletions = Users::sweep(&self.truth.state);
        deletions.iter().try_for_each(|deletion| self.act("user", deletion))?;
        Ok(!deletions.is_empty())
    }
}
