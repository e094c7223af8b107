//! The controllers' writes that wait for webhooks. The engine takes their replies late, as it does a
//! real server's.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use rollcall_api::{RequestContext, UserInfo, WebhookCall};
use rollcall_engine::{Lane, RequestId};
use rollcall_objects::Request;

/// So many writes of one controller wait at once. A slow webhook then holds up no other controller.
const MAX_PER_LANE: usize = 16;

static USER: LazyLock<Arc<UserInfo>> =
    LazyLock::new(|| UserInfo::administrator("system:kube-controller-manager").into());

/// Which of the two engines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Sender {
    Workloads,
    Support,
}

/// Names a controller's write until its webhooks have answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct WriteId(u64);

/// A request of a controller, and how far it has come.
pub(crate) struct ControllerWrite {
    pub(crate) sender: Sender,
    pub(crate) lane: Lane,
    pub(crate) ticket: RequestId,
    pub(crate) request: Request,
    pub(crate) context: RequestContext,
}

#[derive(Default)]
pub(crate) struct PendingWrites {
    writes: BTreeMap<WriteId, ControllerWrite>,
    untaken: Vec<(WriteId, Vec<WebhookCall>)>,
    count: u64,
}

impl ControllerWrite {
    pub(crate) fn new(sender: Sender, lane: Lane, ticket: RequestId, request: Request) -> Self {
        Self { sender, lane, ticket, request, context: RequestContext::new(Arc::clone(&USER)) }
    }
}

impl PendingWrites {
    pub(crate) fn add(&mut self, write: ControllerWrite, calls: Vec<WebhookCall>) {
        self.count += 1;
        self.writes.insert(WriteId(self.count), write);
        self.untaken.push((WriteId(self.count), calls));
    }

    pub(crate) fn remove(&mut self, id: WriteId) -> Option<ControllerWrite> {
        self.writes.remove(&id)
    }

    /// Forgets the writes of an engine that starts again.
    pub(crate) fn forget(&mut self, sender: Sender) {
        self.writes.retain(|_, write| write.sender != sender);
    }

    pub(crate) fn take_calls(&mut self) -> Vec<(WriteId, Vec<WebhookCall>)> {
        std::mem::take(&mut self.untaken)
    }

    pub(crate) fn has_room(&self, sender: Sender, lane: Lane) -> bool {
        self.writes.values().filter(|write| (write.sender, write.lane) == (sender, lane)).count()
            < MAX_PER_LANE
    }
}
