//! A Prometheus on loopback that answers as a test tells it.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener};
use std::sync::{Arc, Mutex};
use std::{io, thread};

use serde_json::{Value, json};
use tempfile::NamedTempFile;
use tokio_rustls::rustls::{ServerConnection, StreamOwned};

/// Gives a whole HTTP reply for the head of a request, or none to stay silent.
type Script = dyn Fn(&str) -> Option<String> + Send + Sync;

pub(super) struct Prometheus {
    pub(super) address: SocketAddr,
    /// What a client must trust, under TLS.
    pub(super) certificate: NamedTempFile,
    heads: Arc<Mutex<Vec<String>>>,
}

impl Prometheus {
    pub(super) fn start(
        has_tls: bool,
        script: impl Fn(&str) -> Option<String> + Send + Sync + 'static,
    ) -> Self {
        let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let (pem, key) = (issued.cert.pem(), issued.signing_key.serialize_pem());
        let identity = rollcall_tls::certified_key("mock's", pem.as_bytes(), key.as_bytes());
        let tls = Arc::new(rollcall_tls::server_config(identity.unwrap(), None).unwrap());
        let certificate = NamedTempFile::new().unwrap();
        std::fs::write(&certificate, pem).unwrap();

        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, heads) = (listener.local_addr().unwrap(), Arc::<Mutex<Vec<_>>>::default());
        let noted = heads.clone();
        let script: Arc<Script> = Arc::new(move |head| {
            noted.lock().unwrap().push(head.to_owned());
            script(head)
        });
        thread::spawn(move || {
            for stream in listener.incoming() {
                let (script, session) = (script.clone(), ServerConnection::new(tls.clone()));
                thread::spawn(move || match has_tls {
                    true => answer(StreamOwned::new(session.unwrap(), stream?), &*script),
                    false => answer(stream?, &*script),
                });
            }
        });
        Self { address, certificate, heads }
    }

    /// The request line and the headers of each request so far.
    pub(super) fn heads(&self) -> Vec<String> {
        self.heads.lock().unwrap().clone()
    }
}

fn answer(mut stream: impl Read + Write, script: &Script) -> io::Result<()> {
    let lines = BufReader::new(&mut stream).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    if !head.is_empty()
        && let Some(reply) = script(&head.join("\n"))
    {
        return stream.write_all(reply.as_bytes()).and_then(|()| stream.flush());
    }
    io::copy(&mut stream, &mut io::sink()).map(drop)
}

/// `status` may be followed by more headers.
pub(super) fn reply(status: &str, body: &Value) -> Option<String> {
    let body = body.to_string();
    let length = body.len();
    Some(format!(
        "HTTP/1.1 {status}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n{body}"
    ))
}

pub(super) fn vector(values: &[&str]) -> Option<String> {
    let result: Value = values.iter().map(|it| json!({"metric": {}, "value": [1.5, it]})).collect();
    let data = json!({"resultType": "vector", "result": result});
    reply("200 OK", &json!({"status": "success", "data": data}))
}
