//! The log of a simulated container.

use std::future;
use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, stream};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Bytes, Frame};
use rollcall_api::Fields;
use rollcall_objects::status::StatusError;
use rollcall_objects::{Key, Kind};
use serde_json::Value;

use crate::live::LiveWorld;
use crate::query::Query;
use crate::response::{self, HttpResponse, Result};
use crate::simulated::load;

/// The least time between two looks at a pod whose log is followed, however busy the cluster is.
const FOLLOW_PAUSE: Duration = Duration::from_millis(100);

/// With `follow`, the response stays open for as long as the container runs.
pub(crate) async fn log(live: &Arc<LiveWorld>, key: &Key, query: &Query) -> Result<HttpResponse> {
    let (pod, name) = (live.read(|api| load(api, Kind::POD, key)).await?, &key.name);
    let names = |list: &str| {
        pod["spec"][list]
            .items()
            .iter()
            .map(|container| container["name"].text())
            .collect::<Vec<_>>()
    };
    let container = match (query.text("container"), &*names("containers")) {
        ("", [only]) => *only,
        ("", all) => {
            let all = all.join(" ");
            return Err(StatusError::bad_request(format!(
                "a container name must be specified for pod {name}, choose one of: [{all}]"
            )));
        }
        (wanted, all) if all.contains(&wanted) || names("initContainers").contains(&wanted) => {
            wanted
        }
        (wanted, _) => {
            return Err(StatusError::bad_request(format!(
                "container {wanted} is not valid for pod {name}"
            )));
        }
    };
    let Some(status) = container_status(&pod, container) else {
        return Ok(response::text(204, ""));
    };
    if let Some(reason) =
        status["state"]["waiting"]["reason"].as_str().filter(|_| status["restartCount"] == 0)
    {
        return Err(StatusError::bad_request(format!(
            "container {container:?} in pod {:?} is waiting to start: {reason}",
            name
        )));
    }
    if query.flag("previous") && status["restartCount"] == 0 {
        return Err(StatusError::bad_request(format!(
            "previous terminated container {container:?} in pod {name:?} not found"
        )));
    }
    let time = if query.flag("timestamps") {
        format!("{} ", pod["status"]["startTime"].text())
    } else {
        String::new()
    };
    let line = format!(
        "{time}rollcall simulates container {container} of pod {name}; the image {} is not run\n",
        status["image"]
    );
    let line = if query.number("tailLines")? == Some(0) { String::new() } else { line };
    if !query.flag("follow") || query.flag("previous") || !status["state"]["running"].is_object() {
        return Ok(response::text(200, line));
    }
    let end = container_ended(Arc::clone(live), key.clone(), pod.clone(), container.to_owned());
    let frames = stream::iter([Ok(Frame::data(Bytes::from(line)))])
        .chain(stream::once(end).filter_map(|()| future::ready(None)));
    Ok(response::new(200, "text/plain", StreamBody::new(frames).boxed_unsync()))
}

fn container_status<'a>(pod: &'a Value, container: &str) -> Option<&'a Value> {
    let lists = ["containerStatuses", "initContainerStatuses"].into_iter();
    lists.flat_map(|list| pod["status"][list].items()).find(|status| status["name"] == container)
}

/// Returns once a container that runs in this state of a pod has stopped, or the pod is gone.
async fn container_ended(live: Arc<LiveWorld>, key: Key, pod: Value, container: String) {
    let (mut versions, mut seen) = (live.publisher.subscribe_to(Kind::POD), None);
    while let Some(json) = live.read(|api| Some(api.get(Kind::POD, &key)?.json.clone())).await {
        if seen.as_ref() != Some(&json) {
            let Ok(latest) = json.parse::<Value>() else { return };
            let status = container_status(&latest, &container);
            if latest["metadata"]["uid"] != pod["metadata"]["uid"]
                || !status.is_some_and(|status| status["state"]["running"].is_object())
            {
                return;
            }
            seen = Some(json);
        }
        tokio::time::sleep(FOLLOW_PAUSE).await;
        if versions.changed().await.is_err() {
            return;
        }
    }
}
