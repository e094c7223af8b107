//! The store is backed up, and later put back: objects return, others vanish, and versions go back.

use std::time::Duration;

use rollcall_objects::ResourceVersion;
use rollcall_objects::status::StatusError;

use super::{Event, ProcessEvent, Simulation};
use crate::check::{Audit, Verdict, VersionedState};
use crate::faults::up_to;

/// The longest that a process goes on before it finds out.
const UNNOTICED_MS: u64 = 10_000;

/// The checkers go back with the store: what a restore undoes, the controllers may do again.
pub(super) struct Backup {
    version: ResourceVersion,
    truth: VersionedState,
    audit: Audit,
}

impl Simulation<'_> {
    pub(super) fn back_up_or_restore(&mut self) -> Verdict {
        let Some(Backup { version, truth, audit }) = self.backup.take() else {
            self.follow()?;
            let (truth, audit) = (self.truth.clone(), self.audit.clone());
            self.backup = Some(Backup { version: self.followed, truth, audit });
            return Ok(());
        };
        self.fault("fault: restore");
        self.journal.note(self.world.now(), format_args!("  the store is back @{version}"));
        self.world.restore(version)?;
        (self.truth, self.audit, self.followed, self.restored) = (truth, audit, version, version);
        self.supported = ResourceVersion::default();
        self.schedule_kubelet_steps();
        self.break_connections();
        if self.rng.u8(..3) == 0 {
            self.crash(Duration::ZERO);
        } else if let Some(manager) = &mut self.manager {
            manager.miss_restore();
            let delay = up_to(&mut self.rng, UNNOTICED_MS);
            self.schedule(delay, Event::Of(self.crashes, ProcessEvent::NoticeRestore));
        }
        Ok(())
    }

    /// The servers stop for a restore, so nothing that was on its way arrives.
    fn break_connections(&mut self) {
        let events: Vec<_> =
            self.events.extract_if(.., |_, event| matches!(event, Event::Of(..))).collect();
        for (_, event) in events {
            if let Event::Of(
                process,
                ProcessEvent::Land(sent, true) | ProcessEvent::Answer(sent, ..),
            ) = event
            {
                let reply = Err(StatusError::unanswered("the connection broke"));
                self.schedule(
                    Duration::ZERO,
                    Event::Of(process, ProcessEvent::Answer(sent, reply, None)),
                );
            }
        }
    }
}
