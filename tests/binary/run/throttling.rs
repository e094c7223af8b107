//! A server that answers the first request of each kind with 429 and `Retry-After`.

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
const RETRY_AFTER: Duration = Duration::from_secs(1);

/// When each request came, by its method and path.
type Arrivals = Mutex<BTreeMap<String, Vec<Instant>>>;

#[tokio::test]
async fn the_start_and_the_election_wait_as_long_as_they_are_told() {
    let leases = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases";
    let requests = ["GET /version", &format!("GET {leases}/rollcall"), &format!("POST {leases}")];
    each_waits("--leader-elect=true", requests).await;
}

#[tokio::test]
async fn lists_watches_and_writes_wait_as_long_as_they_are_told() {
    let requests = [
        "GET /api/v1/pods?limit",
        "GET /api/v1/pods?watch",
        "POST /api/v1/namespaces/default/pods",
    ];
    // A new leader lists and watches afresh, which would pass for an early retry.
    each_waits("--leader-elect=false", requests).await;
}

async fn each_waits(flag: &str, requests: [&str; 3]) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (kubeconfig, arrivals) = (NamedTempFile::new().unwrap(), Arc::<Arrivals>::default());
    std::fs::write(&kubeconfig, kubeconfig_of(listener.local_addr().unwrap())).unwrap();
    let shared = arrivals.clone();
    thread::spawn(move || {
        for stream in listener.incoming() {
            let arrivals = shared.clone();
            thread::spawn(move || answer(stream?, &arrivals));
        }
    });

    let _copy = Copy::start(kubeconfig.path(), &["--controllers=replicaset", flag]);
    for request in requests {
        let twice = || arrivals.lock().unwrap().get(request)?.first_chunk().copied();
        let [first, second] = until(request, twice).await;
        assert!(second - first >= RETRY_AFTER, "{request} came again after {:?}", second - first);
    }
}

fn answer(mut stream: TcpStream, arrivals: &Arrivals) -> io::Result<()> {
    let mut reader = BufReader::new(stream.try_clone()?);
    let lines = (&mut reader).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    reader.read_exact(&mut vec![0; length.unwrap_or(0)])?;
    let Some(line) = head.first() else { return Ok(()) };
    let request = line.trim_end_matches(" HTTP/1.1").split('=').next().unwrap();

    let is_first = {
        let mut arrivals = arrivals.lock().unwrap();
        let times = arrivals.entry(request.to_owned()).or_default();
        times.push(Instant::now());
        times.len() == 1
    };
    let (code, body) = if is_first { (429, "slow down".into()) } else { reply_to(request) };
    let seconds = RETRY_AFTER.as_secs();
    write!(stream, "HTTP/1.1 {code} \r\nRetry-After: {seconds}\r\nConnection: close\r\n\r\n{body}")
}

fn reply_to(request: &str) -> (u16, String) {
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
