//! How the engine's cost grows with the cluster: `cargo xtask bench engine`.
//!
//! Each case is a process of its own. One engine fills the in-memory API. A second one then lists
//! it, which shows its memory, handles pods that are deleted, replaced and turn ready, and at last
//! an edit of the workloads.

use std::env;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use cap::Cap;
use mimalloc::MiMalloc;
use rollcall_api::Api;
use rollcall_engine::{Engine, Update};
use rollcall_fixtures::workload;
use rollcall_objects::codec::Encoded;
use rollcall_objects::{Action, Key, Kind, Request, Time};
use rollcall_workloads::WorkloadController;
use serde_json::{Value, json};

#[global_allocator]
static ALLOCATOR: Cap<MiMalloc> = Cap::new(MiMalloc, usize::MAX);

const LOSING_SOME: &str = "one ReplicaSet, which loses 3,000 pods";
const LOSING_A_FIFTH: &str = "one ReplicaSet, which loses a fifth";
const SHAPES: [(&str, &[usize]); 5] = [
    ("Deployments of 30 pods", &[15_000, 150_000, 1_000_000]),
    (LOSING_SOME, &[15_000, 150_000]),
    (LOSING_A_FIFTH, &[15_000, 150_000]),
    ("30 DaemonSets", &[15_000, 150_000]),
    ("one DaemonSet", &[500, 5_000]),
];
const REPLACEMENTS: usize = 3000;
const ROUNDS: usize = 5;
/// The targets: CPU per event beside the smallest size, bytes a pod, and the peak in a relist.
const MOST: [f64; 3] = [1.5, 600.0, 2.0];

fn main() -> Result<()> {
    if let [_, flag, shape, pods] = &*env::args().collect::<Vec<_>>()
        && flag == "--case"
    {
        return measure(shape, pods.parse()?);
    }
    println!(
        "| shape | pods | µs an event, as pods are replaced | as they roll or shrink | bytes a pod | peak in a relist |\n| --- | --- | --- | --- | --- | --- |"
    );
    for (shape, sizes) in SHAPES {
        let mut smallest = None;
        for pods in sizes {
            let output = Command::new(env::current_exe()?)
                .args(["--case", shape, &pods.to_string()])
                .output()?;
            ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
            let [churn, edit, bytes, peak]: [f64; 4] = serde_json::from_slice(&output.stdout)?;
            let [least_churn, least_edit] = *smallest.get_or_insert([churn, edit]);
            let missed = |value: f64, most| if value > most { ", **missed**" } else { "" };
            let [churn, edit] = [(churn, churn / least_churn), (edit, edit / least_edit)].map(
                |(micros, growth)| format!("{micros:.1} ({growth:.2}x){}", missed(growth, MOST[0])),
            );
            let (bytes_verdict, peak_verdict) = (missed(bytes, MOST[1]), missed(peak, MOST[2]));
            println!(
                "| {shape} | {pods} | {churn} | {edit} | {bytes:.0}{bytes_verdict} | {peak:.2}x{peak_verdict} |"
            );
        }
    }
    Ok(())
}

fn measure(shape: &str, pods: usize) -> Result<()> {
    let mut cluster = Cluster {
        api: Api::new(0, Default::default()),
        now: Time::default(),
        engine: engine(0),
        busy: Duration::ZERO,
        events: 0,
        nodes: 0,
    };
    cluster.list();
    let kind = cluster.fill(shape, pods)?;
    cluster.engine = engine(1);
    let before = ALLOCATOR.allocated();
    cluster.list();
    cluster.settle()?;
    let held = (ALLOCATOR.allocated() - before) as f64;
    let peak = (cluster.list() - before) as f64 / held;

    let all = cluster.api.all(Kind::POD).map(|pod| pod.key.clone());
    let mut victims: Vec<_> = all.collect();
    ensure!(victims.len() >= pods, "there are only {} pods", victims.len());
    let (mut rng, mut costs) = (fastrand::Rng::with_seed(0), Vec::new());
    for _ in 0..ROUNDS {
        cluster.take_cost();
        for _ in 0..REPLACEMENTS {
            let victim = victims.swap_remove(rng.usize(..victims.len()));
            cluster.send(Kind::POD, victim, Action::Delete(Default::default()))?;
            victims.extend(cluster.settle()?);
        }
        costs.push(cluster.take_cost());
    }
    costs.sort_by(f64::total_cmp);
    cluster.edit(shape, kind, pods)?;
    let figures = [costs[ROUNDS / 2], cluster.take_cost(), held / victims.len() as f64, peak];
    println!("{}", json!(figures));
    Ok(())
}

struct Cluster {
    api: Api,
    now: Time,
    engine: Engine,
    /// The time spent in the engine, and the changes that it was told of.
    busy: Duration,
    events: usize,
    /// How many nodes new pods are spread over. A daemon pod names its own.
    nodes: usize,
}

impl Cluster {
    fn fill(&mut self, shape: &str, pods: usize) -> Result<Kind> {
        let (kind, count, nodes) = match shape {
            LOSING_SOME | LOSING_A_FIFTH => (Kind::REPLICA_SET, 1, pods / 30),
            "one DaemonSet" => (Kind::DAEMON_SET, 1, pods),
            "30 DaemonSets" => (Kind::DAEMON_SET, 30, pods / 30),
            _ => (Kind::DEPLOYMENT, pods.div_ceil(30), pods / 30),
        };
        self.nodes = if kind == Kind::DAEMON_SET { 0 } else { nodes };
        self.create(Kind::NAMESPACE, "bench", json!({}))?;
        for name in (0..nodes).map(|index| format!("node-{index}")) {
            self.create(Kind::NODE, &name, rollcall_support::simulated_node(&name, 0, self.now))?;
        }
        for name in (0..count).map(|index| format!("payments-api-{index}")) {
            let labels = json!({"app": name, "team": "payments", "tier": "backend"});
            let workload =
                workload(kind.name(), &name).selector(labels).replicas(pods.div_ceil(count));
            self.create(
                kind,
                &name,
                workload.pod_spec(json!({"terminationGracePeriodSeconds": 0})).json,
            )?;
            self.settle()?;
        }
        Ok(kind)
    }

    /// Rolls 100 Deployments or one DaemonSet, or shrinks the ReplicaSet.
    fn edit(&mut self, shape: &str, kind: Kind, pods: usize) -> Result<()> {
        let release = json!({"template": {"metadata": {"annotations": {"release": "2"}}}});
        let (count, spec) = match kind {
            _ if shape == LOSING_A_FIFTH => (1, json!({"replicas": pods - pods / 5})),
            Kind::REPLICA_SET => (1, json!({"replicas": pods - REPLACEMENTS})),
            Kind::DAEMON_SET => (1, release),
            _ => (100, release),
        };
        let keys: Vec<_> = self.api.all(kind).take(count).map(|it| it.key.clone()).collect();
        for key in keys {
            self.send(kind, key, Action::Patch(json!({"spec": spec}).to_string()))?;
        }
        let replaced = self.settle()?.len();
        let pods_now = self.api.all(Kind::POD).count();
        ensure!(replaced > 0 || pods_now < pods, "the edit changed no pod");
        Ok(())
    }

    /// The microseconds for each event since the last call.
    fn take_cost(&mut self) -> f64 {
        let (busy, events) = (std::mem::take(&mut self.busy), std::mem::take(&mut self.events));
        busy.as_secs_f64() * 1e6 / events as f64
    }

    /// Returns the most bytes that were allocated between two items.
    fn list(&mut self) -> usize {
        let mut peak = 0;
        for kind in self.engine.kinds() {
            let mut tell = |update: Update<'_>| {
                self.engine.handle_update(kind, update, self.now);
                peak = peak.max(ALLOCATOR.allocated());
            };
            tell(Update::ListBegan);
            self.api.all(kind).for_each(|it| tell(Update::Listed(Encoded::json(&it.json.text()))));
            tell(Update::ListEnded(self.api.version()));
        }
        peak
    }

    /// Runs until nothing is due, with each new pod turning ready at once. Returns those pods.
    fn settle(&mut self) -> Result<Vec<Key>> {
        let (lanes, mut created) = (self.engine.lanes(), Vec::new());
        loop {
            let (changes, now) = (self.api.take_changes(), self.now);
            self.events += changes.len();
            // Whole texts, as they come from a server.
            let texts: Vec<_> = changes.iter().map(|change| change.object.json.text()).collect();
            let next = self.timed(|engine| {
                for (change, text) in changes.iter().zip(&texts) {
                    let object = Encoded::json(text);
                    let update = if change.is_deletion {
                        Update::Deleted(object)
                    } else {
                        Update::Changed(object)
                    };
                    engine.handle_update(change.kind, update, now);
                }
                engine.advance(now);
                lanes.iter().find_map(|lane| engine.poll_request(*lane, now))
            });
            let Some((ticket, request)) = next else {
                let soon = self.engine.next_deadline().filter(|next| *next <= now.plus_seconds(1));
                let Some(next) = soon else { return Ok(created) };
                self.now = next;
                continue;
            };
            // Events are not stored, so that the cluster stays its size.
            let reply = if request.kind == Kind::EVENT {
                Ok(String::new())
            } else {
                self.api.execute(&request, None, now).map(|json| json.to_string())
            };
            self.timed(|engine| engine.handle_reply(ticket, reply, now));
            if let (Kind::POD, Action::Create(_)) = (request.kind, request.action) {
                if let Some(node) = self.events.checked_rem(self.nodes) {
                    let binding = json!({"metadata": {"name": request.key.name}, "target": {"name": format!("node-{node}")}});
                    self.send(Kind::POD, request.key.clone(), Action::Bind(binding.to_string()))?;
                }
                let ready = json!([{"type": "Ready", "status": "True", "lastTransitionTime": now}]);
                let status = json!({"status": {"phase": "Running", "conditions": ready}});
                self.send(Kind::POD, request.key.clone(), Action::PatchStatus(status.to_string()))?;
                created.push(request.key);
            }
        }
    }

    fn timed<T>(&mut self, work: impl FnOnce(&mut Engine) -> T) -> T {
        let (began, outcome) = (Instant::now(), work(&mut self.engine));
        self.busy += began.elapsed();
        outcome
    }

    fn create(&mut self, kind: Kind, name: &str, mut object: Value) -> Result<()> {
        object["metadata"]["name"] = name.into();
        self.send(kind, Key::new("bench", name), Action::Create(object.to_string()))
    }

    fn send(&mut self, kind: Kind, key: Key, action: Action) -> Result<()> {
        self.api.execute(&Request { kind, key, action }, None, self.now)?;
        Ok(())
    }
}

fn engine(seed: u64) -> Engine {
    let mut engine = Engine::new(seed);
    WorkloadController::DEFAULT.iter().for_each(|controller| controller.add_to(&mut engine));
    engine
}
