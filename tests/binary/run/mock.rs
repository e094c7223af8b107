//! An API server that holds one ReplicaSet without pods, and misbehaves as a test tells it.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tempfile::NamedTempFile;

use super::copy::{Copy, until};
use super::kubeconfig_of;
use crate::sandbox::pod;

/// Longer than rollcall's own first back-offs.
pub(super) const RETRY_AFTER: Duration = Duration::from_secs(1);
pub(super) const CREATE_POD: &str = "POST /api/v1/namespaces/default/pods";

/// When each request came, by its method and path.
type Arrivals = Mutex<BTreeMap<String, Vec<Instant>>>;
/// The code and body for a request and the count of its arrivals; none for silence.
pub(super) type Script = fn(&str, usize) -> Option<(u16, String)>;

pub(super) struct Mock {
    kubeconfig: NamedTempFile,
    arrivals: Arc<Arrivals>,
}

impl Mock {
    pub(super) fn start(script: Script) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (kubeconfig, arrivals) = (NamedTempFile::new().unwrap(), Arc::<Arrivals>::default());
        std::fs::write(&kubeconfig, kubeconfig_of(listener.local_addr().unwrap())).unwrap();
        let shared = arrivals.clone();
        thread::spawn(move || {
            for stream in listener.incoming() {
                let arrivals = shared.clone();
                thread::spawn(move || answer(stream?, &arrivals, script));
            }
        });
        Self { kubeconfig, arrivals }
    }

    pub(super) fn run(&self, flag: &str) -> Copy {
        Copy::start(self.kubeconfig.path(), &["--controllers=replicaset", flag])
    }

    /// Waits for the first arrivals of a request.
    pub(super) async fn arrivals<const N: usize>(&self, request: &str) -> [Instant; N] {
        until(request, || self.arrivals.lock().unwrap().get(request)?.first_chunk().copied()).await
    }
}

fn answer(mut stream: TcpStream, arrivals: &Arrivals, script: Script) -> io::Result<()> {
    let mut reader = BufReader::new(stream.try_clone()?);
    let lines = (&mut reader).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    reader.read_exact(&mut vec![0; length.unwrap_or(0)])?;
    let Some(line) = head.first() else { return Ok(()) };
    let request = line.trim_end_matches(" HTTP/1.1").split('=').next().unwrap();

    let count = {
        let mut arrivals = arrivals.lock().unwrap();
        let times = arrivals.entry(request.to_owned()).or_default();
        times.push(Instant::now());
        times.len()
    };
    let Some((code, body)) = script(request, count) else {
        return io::copy(&mut reader, &mut io::sink()).map(drop);
    };
    let seconds = RETRY_AFTER.as_secs();
    write!(stream, "HTTP/1.1 {code} \r\nRetry-After: {seconds}\r\nConnection: close\r\n\r\n{body}")
}

/// The least that lets rollcall start. It throttles what it does not know.
pub(super) fn usual_reply(request: &str) -> (u16, String) {
    let list = |items: Value| json!({"metadata": {"resourceVersion": "1"}, "items": items});
    let body = match request {
        "GET /version" => json!({"gitVersion": "v1.34.3"}),
        "GET /apis/apps/v1/replicasets?limit" => list(json!([{
            "metadata": {"namespace": "default", "name": "web", "uid": "1", "resourceVersion": "1"},
            "spec": {"replicas": 1, "selector": {"matchLabels": {"app": "web"}}, "template": pod("app:1")},
        }])),
        _ if request.ends_with("?limit") => list(json!([])),
        _ if request.ends_with("?watch") => return (200, String::new()),
        _ if request.ends_with("accessreviews") => json!({"status": {"allowed": true}}),
        _ if request.ends_with("/leases") => json!({}),
        _ if request.ends_with("/leases/rollcall") => {
            return (404, json!({"code": 404, "reason": "NotFound"}).to_string());
        }
        _ => return (429, String::new()),
    };
    (200, body.to_string())
}
