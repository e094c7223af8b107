//! An API server that holds one ReplicaSet without pods, and misbehaves as a test tells it.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::{io, thread};

use rollcall_fixtures::workload;
use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::kubeconfig_of;
use super::process::{Rollcall, until};

/// Longer than rollcall's own first back-offs.
pub(super) const RETRY_AFTER: Duration = Duration::from_secs(1);
pub(super) const CREATE_POD: &str = "POST /api/v1/namespaces/default/pods";
pub(super) const LIST_SETS: &str = "GET /apis/apps/v1/replicasets?limit";
pub(super) const WATCH_SETS: &str = "GET /apis/apps/v1/replicasets?watch";
pub(super) const READ_LEASE: &str =
    "GET /apis/coordination.k8s.io/v1/namespaces/kube-system/leases/rollcall";
pub(super) const ALONE: &[&str] = &["--leader-elect=false"];

/// When each request came, by its name.
type Arrivals = Mutex<BTreeMap<String, Vec<Instant>>>;
type Script = dyn Fn(&Call<'_>) -> Answer + Send + Sync;

/// A request.
pub(super) struct Call<'a> {
    /// The method, the path and the name of the first parameter.
    pub(super) name: &'a str,
    /// How many of that name have come, with this one.
    pub(super) count: usize,
    /// The request line and the headers, after those of a `CONNECT` if there was one.
    pub(super) head: &'a [String],
}

pub(super) enum Answer {
    Body(Value),
    /// A status code, with a `Retry-After`.
    Refusal(u16, Duration),
    /// A watch that stays open after these events.
    Events(Vec<Value>),
    Silence,
    /// The connection is closed in the middle of the reply.
    Cut,
}

pub(super) struct Mock {
    pub(super) address: SocketAddr,
    pub(super) kubeconfig: NamedTempFile,
    arrivals: Arc<Arrivals>,
}

impl Mock {
    pub(super) fn start(script: impl Fn(&Call<'_>) -> Answer + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (kubeconfig, arrivals) = (NamedTempFile::new().unwrap(), Arc::<Arrivals>::default());
        let address = listener.local_addr().unwrap();
        std::fs::write(&kubeconfig, kubeconfig_of(address)).unwrap();
        let (shared, script) = (arrivals.clone(), Arc::new(script));
        thread::spawn(move || {
            for stream in listener.incoming() {
                let (arrivals, script) = (shared.clone(), script.clone());
                thread::spawn(move || answer(stream?, &arrivals, &*script));
            }
        });
        Self { address, kubeconfig, arrivals }
    }

    pub(super) fn edit_kubeconfig(&self, old: &str, new: &str) {
        let text = std::fs::read_to_string(&self.kubeconfig).unwrap();
        assert!(text.contains(old), "{text}");
        std::fs::write(&self.kubeconfig, text.replace(old, new)).unwrap();
    }

    pub(super) fn run(&self, flags: &[&str]) -> Rollcall {
        Rollcall::start(self.kubeconfig.path(), &[&["--controllers=replicaset"], flags].concat())
    }

    /// Waits for the first arrivals of a request.
    pub(super) async fn arrivals<const N: usize>(&self, request: &str) -> [Instant; N] {
        until(request, || self.arrivals.lock().unwrap().get(request)?.first_chunk().copied()).await
    }

    pub(super) fn count(&self, request: &str) -> usize {
        self.arrivals.lock().unwrap().get(request).map_or(0, Vec::len)
    }
}

impl Call<'_> {
    /// A parameter of the query, if it is a number.
    pub(super) fn number(&self, parameter: &str) -> Option<usize> {
        let mut words = self.head.iter().flat_map(|line| line.split(['?', '&', ' ']));
        words.find_map(|word| word.strip_prefix(parameter)?.strip_prefix('=')?.parse().ok())
    }

    pub(super) fn has(&self, line: &str) -> bool {
        self.head.iter().any(|sent| sent.eq_ignore_ascii_case(line))
    }
}

fn answer(mut stream: TcpStream, arrivals: &Arrivals, script: &Script) -> io::Result<()> {
    let (mut reader, mut head) = (BufReader::new(stream.try_clone()?), Vec::new());
    let line = loop {
        let start = head.len();
        let lines = (&mut reader).lines().map_while(Result::ok);
        head.extend(lines.take_while(|line| !line.is_empty()));
        match head.get(start) {
            Some(line) if line.starts_with("CONNECT") => write!(stream, "HTTP/1.1 200 OK\r\n\r\n")?,
            Some(line) => break line.clone(),
            None => return Ok(()),
        }
    };
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    reader.read_exact(&mut vec![0; length.unwrap_or(0)])?;
    let name = line.trim_end_matches(" HTTP/1.1").split('=').next().unwrap();

    let count = {
        let mut arrivals = arrivals.lock().unwrap();
        let times = arrivals.entry(name.to_owned()).or_default();
        times.push(Instant::now());
        times.len()
    };
    let answer = script(&Call { name, count, head: &head });
    let mut reply = |code, header: &str, body: String| {
        write!(stream, "HTTP/1.1 {code} \r\n{header}Connection: close\r\n\r\n{body}")
    };
    match answer {
        Answer::Body(body) => return reply(200, "", body.to_string()),
        Answer::Refusal(code, pause) => {
            let reason = if code == 404 { "NotFound" } else { "" };
            let status = json!({"code": code, "reason": reason, "message": "the mock refuses"});
            let header = format!("Retry-After: {}\r\n", pause.as_secs());
            return reply(code, if pause.is_zero() { "" } else { &header }, status.to_string());
        }
        Answer::Cut => return reply(200, "Content-Length: 100\r\n", "{".to_owned()),
        Answer::Events(events) => {
            reply(200, "", events.iter().map(|event| format!("{event}\n")).collect())?;
        }
        Answer::Silence => {}
    }
    io::copy(&mut reader, &mut io::sink()).map(drop)
}

pub(super) fn refusal(code: u16) -> Answer {
    Answer::Refusal(code, Duration::ZERO)
}

pub(super) fn replica_set(name: &str) -> Value {
    let set = workload("ReplicaSet", name).selector(json!({"app": "web"})).replicas(1);
    set.namespace("default").metadata(json!({"uid": name, "resourceVersion": "5"})).json
}

/// The least that lets rollcall start. It throttles what it does not know.
pub(super) fn usual_answer(call: &Call<'_>) -> Answer {
    let list = |items: Value| json!({"metadata": {"resourceVersion": "9"}, "items": items});
    Answer::Body(match call.name {
        "GET /version" => json!({"gitVersion": "v1.34.3"}),
        LIST_SETS => list(json!([replica_set("web")])),
        WATCH_SETS if call.number("resourceVersion") == Some(4) => {
            return Answer::Events(vec![json!({"type": "ADDED", "object": replica_set("web")})]);
        }
        name if name.ends_with("?limit") => list(json!([])),
        name if name.ends_with("?watch") => return Answer::Events(Vec::new()),
        name if name.ends_with("accessreviews") => json!({"status": {"allowed": true}}),
        READ_LEASE => return refusal(404),
        name if name.contains("/leases") => json!({"metadata": {"resourceVersion": "9"}}),
        _ => return Answer::Refusal(429, RETRY_AFTER),
    })
}
