//! The `proxy` subresource. A simulated pod answers with its name.

use std::sync::atomic::{AtomicUsize, Ordering};

use http::HeaderValue;
use rollcall_api::{Api, Fields};
use rollcall_objects::status::StatusError;
use rollcall_objects::{Key, Kind};
use serde_json::Value;

use crate::response::{self, HttpResponse, Result};

pub(crate) fn pod_response(pod: &str, node: &str) -> HttpResponse {
    let mut response = response::text(200, pod.to_owned());
    if let Ok(node) = HeaderValue::from_str(node) {
        response.headers_mut().insert("x-node", node);
    }
    response
}

/// The name in `target` may be `name:port` or `scheme:name:port`.
pub(crate) fn proxy(api: &Api, kind: Kind, target: &Key) -> Result<HttpResponse> {
    let (name, port) = match target.name.split(':').collect::<Vec<_>>()[..] {
        [_, name, port] | [name, port] => (name, port),
        _ => (&*target.name, ""),
    };
    let object = load(api, kind, &target.sibling(name))?;
    let pod = match kind {
        Kind::SERVICE => load(api, Kind::POD, &target.sibling(pick_pod(api, &object, port)?))?,
        _ => object,
    };
    let name = pod["metadata"]["name"].text();
    if !pod["status"]["containerStatuses"]
        .items()
        .iter()
        .any(|it| it["state"]["running"].is_object())
    {
        return Err(unavailable(format!(
            "error trying to reach service: no container of pod {name:?} is running"
        )));
    }
    Ok(pod_response(name, pod["spec"]["nodeName"].text()))
}

fn pick_pod(api: &Api, service: &Value, port: &str) -> Result<String> {
    static REQUESTS: AtomicUsize = AtomicUsize::new(0);
    let key = Key::new(service["metadata"]["namespace"].text(), service["metadata"]["name"].text());
    let is_requested =
        |it: &&Value| it["name"].text() == port || port.parse() == Ok(it["port"].int());
    let port_name =
        service["spec"]["ports"].items().iter().find(is_requested).map(|it| &it["name"]);
    let endpoints =
        api.get(Kind::ENDPOINTS, &key).map(|it| it.value()).transpose()?.unwrap_or_default();
    let subsets = endpoints["subsets"].items().iter().filter(|subset| {
        subset["ports"].items().iter().any(|port| Some(&port["name"]) == port_name)
    });
    let pods: Vec<_> = subsets
        .flat_map(|it| it["addresses"].items())
        .filter_map(|it| it["targetRef"]["name"].as_str())
        .collect();
    let turn = REQUESTS.fetch_add(1, Ordering::Relaxed).checked_rem(pods.len());
    let hint = if port_name.is_none() { "; name one of its ports, as in NAME:PORT" } else { "" };
    turn.map(|index| pods[index].to_owned()).ok_or_else(|| {
        unavailable(format!("no endpoints available for service {:?}{hint}", key.name))
    })
}

pub(crate) fn load(api: &Api, kind: Kind, key: &Key) -> Result<Value> {
    api.get(kind, key).ok_or_else(|| StatusError::not_found(kind, &key.name))?.value()
}

fn unavailable(message: String) -> StatusError {
    StatusError::new(503, "ServiceUnavailable", message)
}
