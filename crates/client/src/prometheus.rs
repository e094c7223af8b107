//! Prometheus' instant query API.

use std::sync::Arc;
use std::time::Duration;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use http::header::{ACCEPT, AUTHORIZATION, USER_AGENT};
use http::{HeaderValue, Request, StatusCode, Uri};
use http_body_util::{BodyExt, Empty, LengthLimitError, Limited};
use hyper::body::Bytes;
use hyper_util::client::legacy::Client;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use percent_encoding::percent_decode_str;
use rollcall_tls::client_config;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::value::RawValue;

use crate::api_client::{AGENT, JSON};
use crate::error::with_causes;
use crate::paths::escape;
use crate::status::broken;
use crate::tls;
use crate::transport::{Dialer, proxy_for};

/// Shorter than the 10 s after which a release asks again.
const TIMEOUT: Duration = Duration::from_secs(8);
const MOST_REPLY_BYTES: usize = 1 << 20;
/// What Prometheus says ends up in an event.
const MOST_MESSAGE_CHARS: usize = 200;

/// A server that answers PromQL. It follows no redirect.
pub struct Prometheus {
    /// Without credentials, or a slash at its end.
    url: String,
    authorization: Option<HeaderValue>,
    client: Client<Dialer, Empty<Bytes>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Success,
    Error,
}

#[derive(Deserialize)]
struct Reply<'a> {
    status: Status,
    #[serde(borrow)]
    data: Option<&'a RawValue>,
    error: Option<String>,
}

#[derive(Deserialize)]
#[serde(tag = "resultType", content = "result", rename_all = "lowercase")]
enum Data {
    Scalar(Sample),
    Vector(Vec<Series>),
    Matrix(Vec<Series>),
    String(IgnoredAny),
}

/// A native histogram has neither field.
#[derive(Deserialize)]
struct Series {
    value: Option<Sample>,
    #[serde(default)]
    values: Vec<Sample>,
}

/// A time and a number.
#[derive(Deserialize)]
struct Sample(IgnoredAny, String);

impl Prometheus {
    /// The URL may have a path, and a user and password for basic authentication. So no error quotes it.
    pub fn new(url: &str) -> Result<Self, String> {
        const FORM: &str = "give a URL such as http://prometheus.monitoring:9090, with no ? or #, and with any / ? # or @ of a password percent-encoded";
        let (scheme, rest) = url.trim().split_once("://").ok_or(FORM)?;
        let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        let (credentials, host) =
            authority.rsplit_once('@').map_or((None, authority), |(user, host)| (Some(user), host));
        let url = format!("{}://{host}{}", scheme.to_lowercase(), path.trim_end_matches('/'));
        // Part of a password that is not encoded would otherwise pass for the host or the path.
        let parsed = url.parse::<Uri>().ok().filter(|parsed| {
            matches!(parsed.scheme_str(), Some("http" | "https"))
                && !rest.contains(['?', '#'])
                && !path.contains('@')
                && parsed.host().is_some_and(|name| {
                    !name.is_empty() && (name == host || parsed.port_u16().is_some())
                })
        });
        let proxy = proxy_for(&parsed.ok_or(FORM)?, None)?;
        let tls = client_config(Arc::new(tls::trusting_system()), None);
        let dialer = Dialer::new(tls.map_err(|cause| cause.to_string())?, None, proxy);
        Ok(Self {
            url,
            authorization: credentials.map(basic).transpose()?,
            client: Client::builder(TokioExecutor::new())
                .timer(TokioTimer::new())
                .pool_timer(TokioTimer::new())
                .http2_keep_alive_interval(TIMEOUT / 2)
                .http2_keep_alive_timeout(TIMEOUT / 2)
                .build(dialer),
        })
    }

    /// Its address, without credentials.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// The values of all the samples that a query gives now. An error is a short clause.
    pub async fn query(&self, text: &str) -> Result<Vec<f64>, String> {
        let reply = tokio::time::timeout(TIMEOUT, self.fetch(text)).await;
        let (status, body) = reply
            .map_err(|_| format!("Prometheus gave no answer within {} s", TIMEOUT.as_secs()))??;
        samples(status, &body)
    }

    async fn fetch(&self, text: &str) -> Result<(StatusCode, Bytes), String> {
        let mut request = Request::get(format!("{}/api/v1/query?query={}", self.url, escape(text)))
            .header(ACCEPT, JSON)
            .header(USER_AGENT, AGENT)
            .body(Empty::new())
            .map_err(|cause| format!("the query cannot be sent: {cause}"))?;
        request.headers_mut().extend(self.authorization.clone().map(|it| (AUTHORIZATION, it)));
        let response = self.client.request(request).await;
        let (head, body) = response
            .map_err(|cause| format!("cannot reach Prometheus: {}", broken(cause).message))?
            .into_parts();
        match Limited::new(body, MOST_REPLY_BYTES).collect().await {
            Ok(body) => Ok((head.status, body.to_bytes())),
            Err(cause) if cause.is::<LengthLimitError>() => {
                Err(format!("the result is over {} MiB; aggregate it", MOST_REPLY_BYTES >> 20))
            }
            Err(cause) => Err(format!("Prometheus' answer broke off: {}", with_causes(&*cause))),
        }
    }
}

/// The header for `user:password`, as a URL has them.
fn basic(credentials: &str) -> Result<HeaderValue, String> {
    let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
    let pair: Vec<u8> = percent_decode_str(&format!("{user}:{password}")).collect();
    let header = HeaderValue::try_from(format!("Basic {}", BASE64_STANDARD.encode(pair)));
    let mut header = header.map_err(|cause| cause.to_string())?;
    header.set_sensitive(true);
    Ok(header)
}

/// A body that is not Prometheus' own is never quoted: a proxy's page may echo the request's headers.
fn samples(status: StatusCode, body: &[u8]) -> Result<Vec<f64>, String> {
    const FOREIGN: &str = "the answer is not one of Prometheus' query API";
    let data = match serde_json::from_slice(body) {
        _ if status.is_redirection() => {
            return Err(format!("Prometheus answered HTTP {status}, and no redirect is followed"));
        }
        Ok(Reply { status: Status::Error, error: Some(message), .. }) => {
            let cut = if message.chars().count() > MOST_MESSAGE_CHARS { "..." } else { "" };
            return Err(format!("Prometheus says: {message:.MOST_MESSAGE_CHARS$}{cut}"));
        }
        _ if !status.is_success() => return Err(format!("Prometheus answered HTTP {status}")),
        Ok(Reply { status: Status::Success, data: Some(data), .. }) => data,
        _ => return Err(FOREIGN.to_owned()),
    };
    let samples = match serde_json::from_str(data.get()).map_err(|_| FOREIGN)? {
        Data::Scalar(sample) => vec![sample],
        Data::Vector(all) | Data::Matrix(all) => all
            .into_iter()
            .flat_map(|series| series.values.into_iter().chain(series.value))
            .collect(),
        Data::String(_) => return Err("the result is a string, and not a number".to_owned()),
    };
    samples.iter().map(|Sample(_, value)| value.parse().map_err(|_| FOREIGN.to_owned())).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_url_loses_its_credentials_or_is_refused_without_a_quote() {
        for (url, shown, header) in [
            ("http://127.0.0.1:9090/", "http://127.0.0.1:9090", None),
            ("HTTPS://me:a%2Fb@[::1]/prom/", "https://[::1]/prom", Some("Basic bWU6YS9i")),
            ("http://me@localhost", "http://localhost", Some("Basic bWU6")),
        ] {
            let server = Prometheus::new(url).unwrap();
            let sent = server.authorization.as_ref().map(|value| value.to_str().unwrap());
            assert_eq!((server.url(), sent), (shown, header));
        }
        for url in [
            "",
            "localhost:9090",
            "http://",
            "http://:9090",
            "ftp://me:hunter2@localhost",
            "http://me:12/hunter2@localhost",
            "http://me:12#hunter2@localhost",
            "http://me:hunter2",
            "http://localhost:99999",
            "http://localhost/?token=hunter2",
        ] {
            let refusal = Prometheus::new(url).err();
            assert!(refusal.is_some_and(|message| !message.contains("hunter2")), "{url}");
        }
    }

    #[test]
    fn each_type_of_result_is_read() {
        let read = |kind: &str, result| {
            let reply =
                json!({"status": "success", "data": {"resultType": kind, "result": result}});
            samples(StatusCode::OK, reply.to_string().as_bytes())
        };
        assert_eq!(read("scalar", json!([1.5, "0"])), Ok(vec![0.0]));
        let vector = json!([{"value": [1, "1e-9"]}, {"histogram": []}, {"value": [1, "+Inf"]}]);
        assert_eq!(read("vector", vector), Ok(vec![1e-9, f64::INFINITY]));
        assert_eq!(read("matrix", json!([{"values": [[1, "2"], [2, "0"]]}])), Ok(vec![2.0, 0.0]));
        assert!(read("string", json!([1, "1"])).unwrap_err().contains("a string"));
        assert!(read("vector", json!([{"value": [1, "one"]}])).is_err());
    }

    #[test]
    fn only_prometheus_own_words_are_quoted_and_not_many() {
        let error = json!({"status": "error", "error": "é".repeat(500)}).to_string();
        for (code, body, expected) in [
            (400, &*error, &*format!("Prometheus says: {}...", "é".repeat(200))),
            (401, "Basic bWU6", "Prometheus answered HTTP 401 Unauthorized"),
            (200, "<html>", "the answer is not one of Prometheus' query API"),
        ] {
            let status = StatusCode::from_u16(code).unwrap();
            assert_eq!(samples(status, body.as_bytes()).unwrap_err(), expected);
        }
    }
}
