//! Gives a bare node that is labelled as simulated the status that its kubelet would register.

use std::convert::Infallible;

use rollcall_engine::{Context, Controller, Decision, Setup, Verb, Write};
use rollcall_objects::{Kind, Source};

use super::nodes::{MACHINES, Machine};

#[derive(Default)]
pub(crate) struct Registrations {
    last_index: u32,
}

impl Controller for Registrations {
    type Subject = Machine;
    type Memory = ();
    type Wait = Infallible;

    fn name(&self) -> &'static str {
        "kubelet"
    }

    fn subjects(&self) -> Source<Machine> {
        MACHINES
    }

    fn set_up(&self, setup: &mut Setup<'_, Self>) {
        setup.write(Kind::NODE, &[Verb::PatchStatus]);
    }

    fn decide(
        &mut self,
        node: &Machine,
        (): &mut (),
        context: &Context<'_>,
    ) -> Decision<Infallible> {
        if !node.is_simulated() || node.is_registered() {
            return Decision::default();
        }
        let taken = context.cluster.objects(MACHINES).iter().filter_map(|it| it.index());
        self.last_index = taken.fold(self.last_index, u32::max) + 1;
        let patch = node.registration(self.last_index, context.now);
        Decision::write([Write::patch_status(Kind::NODE, &node.meta, patch)])
    }
}
