//! One run: its clock, and the order in which things happen.

mod ending;
mod moves;
mod network;
mod restore;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use fastrand::Rng;
use rollcall_objects::{Kind, Request, ResourceVersion, Time};
use rollcall_support::{SupportConfig, SupportController};
use rollcall_world::{World, WorldConfig};

use self::network::ProcessEvent;
use self::restore::Backup;
use crate::check::{Audit, Object, Rule, Verdict, VersionedState};
use crate::faults::{FaultProfile, up_to};
use crate::manager::{Manager, WatchEvent};
use crate::story::{Kubelets, Users};
use crate::webhook::Webhook;
use crate::{ControllerSet, Journal, Violation};

const KINDS: [Kind; 8] = [
    Kind::CONTROLLER_REVISION,
    Kind::DAEMON_SET,
    Kind::DEPLOYMENT,
    Kind::NODE,
    Kind::POD,
    Kind::REPLICA_SET,
    Kind::REPLICATION_CONTROLLER,
    Kind::RESOURCE_QUOTA,
];
const OPT_IN_KINDS: [Kind; 12] = [
    Kind::CONTROLLER_REVISION,
    Kind::CRON_JOB,
    Kind::DEPLOYMENT,
    Kind::JOB,
    Kind::NODE,
    Kind::PERSISTENT_VOLUME_CLAIM,
    Kind::POD,
    Kind::POD_DISRUPTION_BUDGET,
    Kind::REPLICA_SET,
    Kind::REPLICATION_CONTROLLER,
    Kind::RESOURCE_QUOTA,
    Kind::STATEFUL_SET,
];
const GUARDED_KINDS: [Kind; 9] = [
    Kind::CONTROLLER_REVISION,
    Kind::DAEMON_SET,
    Kind::DEPLOYMENT,
    Kind::NODE,
    Kind::PERSISTENT_VOLUME_CLAIM,
    Kind::POD,
    Kind::REPLICA_SET,
    Kind::RESOURCE_QUOTA,
    Kind::STATEFUL_SET,
];
const MOVES: std::ops::RangeInclusive<u32> = 4..=16;
/// Many times what any story needs.
const MOST_TURNS: u32 = 100_000;
const MOST_REQUESTS: usize = 20_000;

enum Event {
    Move,
    /// The second half of a user's move.
    FollowUp(Request),
    /// The next step of the pod with this UID.
    KubeletStep(String),
    Start,
    /// Of the process with this number; it is lost with that process, unless it is a request.
    Of(u64, ProcessEvent),
}

pub(crate) struct Simulation<'j> {
    journal: &'j mut Journal,
    controllers: ControllerSet,
    kinds: &'static [Kind],
    rng: Rng,
    faults: FaultProfile,
    users: Users,
    kubelets: Kubelets,
    world: World,
    truth: VersionedState,
    /// The version up to which `truth` has followed the API.
    followed: ResourceVersion,
    /// The version at which the garbage collector and the quota controller last came to rest.
    supported: ResourceVersion,
    audit: Audit,
    webhook: Option<Webhook>,
    backup: Option<Backup>,
    /// The version that the last restore went back to.
    restored: ResourceVersion,
    manager: Option<Manager>,
    /// How many processes have ended.
    crashes: u64,
    events: BTreeMap<(Time, u64), Event>,
    scheduled: u64,
    pods_with_steps: BTreeSet<String>,
    /// Requests and events so far.
    writes: usize,
}

impl<'j> Simulation<'j> {
    pub(crate) fn new(
        controllers: ControllerSet,
        seed: u64,
        journal: &'j mut Journal,
    ) -> Result<Self, Violation> {
        let mut rng = Rng::with_seed(seed);
        let (faults, users) = (FaultProfile::pick(&mut rng), Users::pick(controllers, &mut rng));
        let kinds: &[_] = match controllers {
            ControllerSet::Default => &KINDS,
            ControllerSet::OptIn => &OPT_IN_KINDS,
            ControllerSet::Guarded => &GUARDED_KINDS,
        };
        let quota = users.has_quota.then_some(SupportController::ResourceQuota);
        let world = World::new(WorldConfig {
            seed,
            workloads: Vec::new(),
            support: quota.into_iter().chain([SupportController::GarbageCollector]).collect(),
            support_config: SupportConfig { kinds: kinds.into(), ..SupportConfig::default() },
            ..WorldConfig::default()
        })?;
        journal.note(world.now(), format_args!("{faults:?}"));
        let (kubelets, truth, followed, supported, events, pods_with_steps) = Default::default();
        Ok(Self {
            journal,
            controllers,
            kinds,
            rng,
            faults,
            users,
            kubelets,
            world,
            truth,
            followed,
            supported,
            audit: Audit::new(controllers),
            webhook: None,
            backup: None,
            restored: ResourceVersion::default(),
            manager: None,
            crashes: 0,
            events,
            scheduled: 0,
            pods_with_steps,
            writes: 0,
        })
    }

    pub(crate) fn play(mut self) -> Verdict {
        self.users.opening(&mut self.rng).iter().try_for_each(|it| self.act("user", it))?;
        let revisions = Users::inherited_revisions(self.world.api(), &mut self.rng)?;
        revisions.iter().try_for_each(|it| self.act("user", it))?;
        self.schedule(Duration::ZERO, Event::Start);
        let mut end = Duration::ZERO;
        for _ in 0..self.rng.u32(MOVES) {
            end += up_to(&mut self.rng, 10_000) * self.rng.u32(1..=20);
            self.schedule(end, Event::Move);
        }
        end += up_to(&mut self.rng, 120_000);
        self.run_for(end)?;
        self.come_to_rest()
    }

    fn run_for(&mut self, duration: Duration) -> Verdict {
        let end = self.world.now() + duration;
        let mut turns = 0..MOST_TURNS;
        while turns.next().is_some() && self.writes < MOST_REQUESTS {
            self.turn()?;
            let own = self.events.keys().next().map(|(time, _)| *time);
            let others = [
                self.world.next_deadline(),
                self.manager.as_ref().and_then(Manager::next_deadline),
            ];
            let next = others.into_iter().flatten().chain(own).min().filter(|next| *next <= end);
            self.world.skip_to(next.unwrap_or(end));
            if next.is_none() {
                return Ok(());
            }
        }
        Err(Rule::Convergence.broken("the cluster never comes to rest"))
    }

    /// Everything that is due happens, and then the engine has its say.
    fn turn(&mut self) -> Verdict {
        let now = self.world.now();
        while let Some(due) = self.events.first_entry().filter(|it| it.key().0 <= now) {
            let event = due.remove();
            self.handle(event, now)?;
        }
        let version = self.world.api().version();
        if version != self.supported || self.world.next_deadline().is_some_and(|due| due <= now) {
            while self.world.step(now) {}
            self.supported = self.world.api().version();
        }
        self.follow()?;
        let Some(manager) = &mut self.manager else { return Ok(()) };
        manager.deliver(now, self.journal);
        let is_current = manager.watches.values().all(|it| it.queue.is_empty() && !it.is_listing);
        let truth = Some(&self.truth.state).filter(|_| !self.faults.has_lag() && is_current);
        let requests = manager.send(self.faults.lane_width, truth, now, self.journal)?;
        self.writes += requests.len() + manager.drop_events(now);
        let queries = manager.take_queries();
        requests.into_iter().for_each(|sent| self.dispatch(sent));
        queries.into_iter().for_each(|query| self.ask_prometheus(query));
        Ok(())
    }

    fn handle(&mut self, event: Event, now: Time) -> Verdict {
        let (truth, rng) = (&self.truth.state, &mut self.rng);
        let (actor, request) = match event {
            Event::Move => return self.make_move(now),
            Event::FollowUp(request) => ("user", Some(request)),
            Event::KubeletStep(uid) => {
                self.pods_with_steps.remove(&uid);
                let step = |pod| self.kubelets.step(pod, truth, &self.faults, rng, now);
                ("node", truth.with_uid(&uid).and_then(step))
            }
            Event::Start => {
                self.start(now);
                return Ok(());
            }
            Event::Of(process, event) => return self.handle_process_event(process, event, now),
        };
        request.map_or(Ok(()), |request| self.act(actor, &request))
    }

    /// Passes the API's latest changes on to the checkers, the kubelets and the watches.
    fn follow(&mut self) -> Verdict {
        let (api, now) = (self.world.api(), self.world.now());
        if api.version() == self.followed {
            return Ok(());
        }
        let mut changes = Vec::new();
        for &kind in self.kinds {
            changes.extend(api.changes_since(kind, self.followed)?.cloned());
        }
        changes.sort_by_key(|change| change.object.version);
        self.followed = api.version();
        for change in changes {
            let (kind, json, is_deletion) =
                (change.kind, Arc::<str>::from(change.object.json.text()), change.is_deletion);
            let object = Rc::new(Object::read(kind, &json)?);
            self.audit.observe(&self.truth.state, &object, is_deletion, self.journal)?;
            self.truth.learn(
                kind,
                object.name(),
                change.object.version,
                Some(&object).filter(|_| !is_deletion),
            );
            if let Some(watch) = self.manager.as_mut().and_then(|it| it.watches.get_mut(&kind)) {
                let due = now + up_to(&mut self.rng, watch.lag_ms);
                watch.queue.push_back((due, WatchEvent { object, json, is_deletion }));
            }
        }
        self.schedule_kubelet_steps();
        Ok(())
    }

    fn schedule_kubelet_steps(&mut self) {
        let truth = &self.truth.state;
        let idle =
            truth.all(Kind::POD).filter(|pod| !self.pods_with_steps.contains(&pod.metadata.uid));
        let steps: Vec<_> = idle
            .filter_map(|pod| {
                Some((Kubelets::delay(pod, truth, &mut self.rng)?, pod.metadata.uid.clone()))
            })
            .collect();
        for (delay, uid) in steps {
            self.pods_with_steps.insert(uid.clone());
            self.schedule(delay, Event::KubeletStep(uid));
        }
    }

    fn schedule(&mut self, delay: Duration, event: Event) {
        self.scheduled += 1;
        self.events.insert((self.world.now() + delay, self.scheduled), event);
    }
}
