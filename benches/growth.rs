//! How the engine's cost grows with the cluster: `cargo xtask bench growth`. It needs Linux's `/proc`.
//!
//! Each case is a process of its own. One engine fills the in-memory API. A second one then lists
//! it, which shows its memory, and handles pods that are deleted, replaced and turn ready.

use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use rollcall_api::Api;
use rollcall_engine::{Engine, Update};
use rollcall_objects::{Action, Encoded, Key, Kind, Request, Time};
use rollcall_workloads::WorkloadController;
use serde_json::{Value, json};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const SHAPES: [(&str, &[usize]); 4] = [
    ("Deployments of 30 pods", &[15_000, 150_000, 1_000_000]),
    ("one ReplicaSet", &[15_000, 150_000]),
    ("30 DaemonSets", &[15_000, 150_000]),
    ("one DaemonSet", &[500, 5_000]),
];
const REPLACEMENTS: usize = 3000;
const ROUNDS: usize = 5;

fn main() -> Result<()> {
    if let [_, flag, shape, pods] = &*env::args().collect::<Vec<_>>()
        && flag == "--case"
    {
        return measure(shape, pods.parse()?);
    }
    println!(
        "| shape | pods | CPU per event, µs | growth | bytes a pod | peak in a relist |\n| --- | --- | --- | --- | --- | --- |"
    );
    for (shape, sizes) in SHAPES {
        let mut smallest = None;
        for pods in sizes {
            let output = Command::new(env::current_exe()?)
                .args(["--case", shape, &pods.to_string()])
                .output()?;
            ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
            let [micros, bytes, peak]: [f64; 3] = serde_json::from_slice(&output.stdout)?;
            let growth = micros / *smallest.get_or_insert(micros);
            println!("| {shape} | {pods} | {micros:.1} | {growth:.2}x | {bytes:.0} | {peak:.2}x |");
        }
    }
    Ok(())
}

fn measure(shape: &str, pods: usize) -> Result<()> {
    let mut cluster = Cluster {
        api: Api::new(0, usize::MAX),
        now: Time::default(),
        engine: engine(0),
        busy: Duration::ZERO,
        events: 0,
    };
    cluster.list();
    cluster.fill(shape, pods)?;
    // It stays, so that its successor cannot move into its memory.
    let _filler = std::mem::replace(&mut cluster.engine, engine(1));
    let before = memory("VmRSS:")?;
    cluster.list();
    cluster.settle()?;
    let held = memory("VmRSS:")? - before;
    // That resets the peak.
    fs::write("/proc/self/clear_refs", "5")?;
    cluster.list();
    let peak = (memory("VmHWM:")? - before) / held;

    let all = cluster.api.all(Kind::POD).map(|pod| pod.key.clone());
    let mut victims: Vec<_> = all.collect();
    ensure!(victims.len() >= pods, "there are only {} pods", victims.len());
    let (mut rng, mut costs) = (fastrand::Rng::with_seed(0), Vec::new());
    for _ in 0..ROUNDS {
        (cluster.busy, cluster.events) = (Duration::ZERO, 0);
        for _ in 0..REPLACEMENTS {
            let victim = victims.swap_remove(rng.usize(..victims.len()));
            cluster.send(Kind::POD, victim, Action::Delete(Default::default()))?;
            victims.extend(cluster.settle()?);
        }
        costs.push(cluster.busy.as_secs_f64() * 1e6 / cluster.events as f64);
    }
    costs.sort_by(f64::total_cmp);
    println!("{}", json!([costs[ROUNDS / 2], held / victims.len() as f64, peak]));
    Ok(())
}

struct Cluster {
    api: Api,
    now: Time,
    engine: Engine,
    /// The time spent in the engine, and the changes that it was told of.
    busy: Duration,
    events: usize,
}

impl Cluster {
    fn fill(&mut self, shape: &str, pods: usize) -> Result<()> {
        let (kind, count, nodes) = match shape {
            "one ReplicaSet" => (Kind::REPLICA_SET, 1, pods / 30),
            "one DaemonSet" => (Kind::DAEMON_SET, 1, pods),
            "30 DaemonSets" => (Kind::DAEMON_SET, 30, pods / 30),
            _ => (Kind::DEPLOYMENT, pods.div_ceil(30), pods / 30),
        };
        self.create(Kind::NAMESPACE, "bench", json!({}))?;
        for name in (0..nodes).map(|index| format!("node-{index}")) {
            self.create(Kind::NODE, &name, rollcall_support::simulated_node(&name, 0, self.now))?;
        }
        for name in (0..count).map(|index| format!("payments-api-{index}")) {
            let labels = json!({"app": name, "team": "payments", "tier": "backend"});
            let pod = json!({"metadata": {"labels": labels}, "spec": {"containers": [{"name": "main", "image": "app:1"}]}});
            let spec = json!({"replicas": pods.div_ceil(count), "selector": {"matchLabels": labels}, "template": pod});
            self.create(kind, &name, json!({"spec": spec}))?;
            self.settle()?;
        }
        Ok(())
    }

    fn list(&mut self) {
        for kind in self.engine.kinds() {
            let items = self.api.all(kind).map(|it| Update::Listed(Encoded::Json(&it.json)));
            for update in [Update::ListBegan]
                .into_iter()
                .chain(items)
                .chain([Update::ListEnded(self.api.version())])
            {
                self.engine.handle_update(kind, update, self.now);
            }
        }
    }

    /// Runs until nothing is due, with each new pod turning ready at once. Returns those pods.
    fn settle(&mut self) -> Result<Vec<Key>> {
        let (lanes, mut created) = (self.engine.lanes(), Vec::new());
        loop {
            let (changes, now) = (self.api.take_changes(), self.now);
            self.events += changes.len();
            let next = self.timed(|engine| {
                for change in &changes {
                    let object = Encoded::Json(&change.object.json);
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
                self.api.execute(&request, now)
            };
            self.timed(|engine| engine.handle_reply(ticket, reply, now));
            if let (Kind::POD, Action::Create(_)) = (request.kind, request.action) {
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
        self.api.execute(&Request { kind, key, action }, self.now)?;
        Ok(())
    }
}

fn engine(seed: u64) -> Engine {
    let mut engine = Engine::new(seed);
    WorkloadController::ALL.iter().for_each(|controller| controller.add_to(&mut engine));
    engine
}

/// In bytes.
fn memory(name: &str) -> Result<f64> {
    let status = fs::read_to_string("/proc/self/status")?;
    let line = status.lines().find_map(|line| line.strip_prefix(name)).context("no such figure")?;
    Ok(line.trim_end_matches("kB").trim().parse::<f64>()? * 1024.0)
}
