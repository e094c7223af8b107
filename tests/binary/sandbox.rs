//! A running `rollcall up`, and a client of it.

use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use futures_util::{AsyncBufReadExt, Stream, StreamExt};
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::{Value, json};
use tempfile::TempDir;

pub(crate) const BROKEN_IMAGE: &str = "app:absent";
/// Only a failing test waits this long.
const TIMEOUT: Duration = Duration::from_secs(60);

pub(crate) struct Sandbox {
    pub(crate) process: Child,
    pub(crate) kubeconfig: PathBuf,
    pub(crate) config: kube::Config,
    pub(crate) client: kube::Client,
    _folder: TempDir,
}

pub(crate) fn rollcall() -> Command {
    Command::new(env!("CARGO_BIN_EXE_rollcall"))
}

impl Sandbox {
    pub(crate) async fn start(flags: &[&str]) -> Self {
        Self::start_after(":", flags).await
    }

    /// In a shell that has first run this command.
    pub(crate) async fn start_after(preparation: &str, flags: &[&str]) -> Self {
        let folder = TempDir::new().unwrap();
        let kubeconfig = folder.path().join("kubeconfig");
        let mut command = Command::new("sh");
        command
            .arg("-c")
            .arg(format!(r#"{preparation}; exec "$0" "$@""#))
            .arg(rollcall().get_program());
        command
            .args(["up", "--broken-image=*:absent", "--kubeconfig"])
            .arg(&kubeconfig)
            .args(flags);
        let mut process = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut greeting = BufReader::new(process.stdout.as_mut().unwrap()).lines();
        assert!(greeting.any(|line| line.unwrap().starts_with("Ctrl-C")), "it did not start");
        Self::connect(process, folder).await
    }

    /// To a server that is running, by the file `kubeconfig` in this folder.
    pub(crate) async fn connect(process: Child, folder: TempDir) -> Self {
        let kubeconfig = folder.path().join("kubeconfig");
        let file = Kubeconfig::read_from(&kubeconfig).unwrap();
        let mut config = kube::Config::from_custom_kubeconfig(file, &KubeConfigOptions::default())
            .await
            .unwrap();
        (config.proxy_url, config.default_retry) = (None, false);
        Self {
            process,
            kubeconfig,
            client: config.clone().try_into().unwrap(),
            config,
            _folder: folder,
        }
    }

    /// Gives the status code and the body of any reply.
    pub(crate) async fn exchange(
        &self,
        method: &str,
        path: &str,
        content_type: &str,
        body: String,
    ) -> (u16, String) {
        let request = http::Request::builder()
            .method(method)
            .uri(url(path))
            .header("content-type", content_type);
        let (head, body) = self
            .client
            .send(request.body(body.into_bytes().into()).unwrap())
            .await
            .unwrap()
            .into_parts();
        (
            head.status.as_u16(),
            String::from_utf8(body.collect_bytes().await.unwrap().into()).unwrap(),
        )
    }

    /// The status code of a request with no body.
    pub(crate) async fn code(&self, method: &str, path: &str) -> u16 {
        self.exchange(method, path, "", String::new()).await.0
    }

    pub(crate) async fn patch(&self, path: &str, patch: Value) -> Value {
        self.send("PATCH", path, &patch).await
    }

    pub(crate) async fn send(&self, method: &str, path: &str, body: &Value) -> Value {
        let content_type = if method == "PATCH" {
            "application/strategic-merge-patch+json"
        } else {
            "application/json"
        };
        let (code, reply) = self.exchange(method, path, content_type, body.to_string()).await;
        assert!(code < 300, "{method} {path}: {reply}");
        reply.parse().unwrap()
    }

    pub(crate) async fn get(&self, path: &str) -> Value {
        self.send("GET", path, &Value::Null).await
    }

    pub(crate) async fn list(&self, path: &str) -> Vec<Value> {
        serde_json::from_value(self.get(path).await["items"].take()).unwrap()
    }

    /// Reads a path until its reply passes the test, and returns that reply.
    pub(crate) async fn until(&self, path: &str, test: impl Fn(&Value) -> bool) -> Value {
        let start = Instant::now();
        loop {
            let reply = self.exchange("GET", path, "", String::new()).await.1.parse().unwrap();
            if test(&reply) {
                return reply;
            }
            assert!(start.elapsed() < TIMEOUT, "{path} stays {reply:#}");
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }

    pub(crate) async fn until_count(&self, path: &str, count: usize) -> Value {
        self.until(path, |list| list["items"].as_array().unwrap().len() == count).await
    }

    /// The events of a watch. `path` must have a query.
    pub(crate) async fn watch(&self, path: &str) -> impl Stream<Item = Value> + Unpin + use<> {
        let request =
            http::Request::get(url(path) + "&watch=true&timeoutSeconds=120").body(Vec::new());
        let body = self.client.request_stream(request.unwrap()).await.unwrap();
        Box::pin(body.lines().map(|line| line.unwrap().parse().unwrap()))
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

/// Repeats an attempt until it gives something.
pub(crate) fn eventually<T>(mut attempt: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(result) = attempt() {
            return result;
        }
        assert!(start.elapsed() < TIMEOUT, "it never happened");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// A path is whole, or begins with a resource of the default namespace.
fn url(path: &str) -> String {
    match path.split(['/', '?']).next() {
        Some("") => path.to_owned(),
        Some("deployments" | "replicasets") => format!("/apis/apps/v1/namespaces/default/{path}"),
        Some("endpointslices") => format!("/apis/discovery.k8s.io/v1/namespaces/default/{path}"),
        _ => format!("/api/v1/namespaces/default/{path}"),
    }
}

/// A pod, or a template.
pub(crate) fn pod(image: &str) -> Value {
    rollcall_fixtures::template(json!({"app": "web"}), image)
}

pub(crate) fn name(object: &Value) -> &str {
    object["metadata"]["name"].as_str().unwrap()
}

pub(crate) fn condition<'a>(object: &'a Value, topic: &str) -> &'a Value {
    let mut conditions = object["status"]["conditions"].as_array().into_iter().flatten();
    conditions.find(|it| it["type"] == topic).unwrap_or(&Value::Null)
}
