//! Plays the steps of a script on an API server.

use std::collections::HashMap;
use std::pin::pin;

use anyhow::{Context, Result, ensure};
use futures_util::{AsyncBufReadExt, Stream, StreamExt, TryStreamExt, stream};
use http::{Request, Response, header};
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::script::{Call, Step};
use crate::api::{Api, Fields};

const REQUESTS_IN_FLIGHT: usize = 8;

pub(super) async fn play(api: &Api, steps: &[Step]) -> Result<()> {
    for step in steps {
        match step {
            Step::Send(calls) => send_all(api, calls).await?,
            Step::Refuse(call, words) => {
                let reply = send(api, call).await?;
                let text = String::from_utf8_lossy(reply.body());
                ensure!(reply.status().is_client_error() && text.contains(words), "got {text}");
            }
            Step::Until { path, total, weight } => until(api, path, *total, weight).await?,
            Step::Page { path, limit, total } => {
                let listed = count_in_pages(api, path, *limit).await?;
                ensure!(listed == *total, "{path} has {listed} objects, and not {total}");
            }
            Step::Notify { watches, calls } => notify(api, watches, calls).await?,
        }
    }
    Ok(())
}

async fn send(api: &Api, call: &Call) -> Result<Response<Vec<u8>>> {
    let request = Request::builder().method(&call.method).uri(&call.path);
    let request = request.header(header::CONTENT_TYPE, call.media_type);
    api.exchange(request.body(call.body.clone().into_bytes())?).await
}

async fn send_all(api: &Api, calls: &[Call]) -> Result<()> {
    let succeed = async |call: &Call| {
        let reply = send(api, call).await?;
        let text = || String::from_utf8_lossy(reply.body());
        ensure!(reply.status().is_success(), "{} {}: {}", call.method, call.path, text());
        Ok(())
    };
    stream::iter(calls).map(succeed).buffer_unordered(REQUESTS_IN_FLIGHT).try_collect().await
}

async fn until(
    api: &Api,
    path: &str,
    total: usize,
    weight: impl Fn(&Value) -> usize,
) -> Result<()> {
    let uid = |object: &Value| object.text("/metadata/uid").to_owned();
    // A server ends a watch that has fallen behind, and then this lists again.
    loop {
        let list = api.get(path).await?;
        let mut weights: HashMap<_, _> =
            list.items("/items").iter().map(|object| (uid(object), weight(object))).collect();
        let mut sum: usize = weights.values().sum();
        if sum == total {
            return Ok(());
        }
        let version = list.text("/metadata/resourceVersion");
        let from_there = with_query(path, &format!("resourceVersion={version}"));
        let mut events = pin!(watch(api, &from_there).await?);
        while let Some(event) = events.try_next().await?.filter(|event| event["type"] != "ERROR") {
            let object = &event["object"];
            let new = if event["type"] == "DELETED" { 0 } else { weight(object) };
            sum = sum + new - weights.insert(uid(object), new).unwrap_or(0);
            if sum == total {
                return Ok(());
            }
        }
    }
}

async fn count_in_pages(api: &Api, path: &str, limit: usize) -> Result<usize> {
    #[derive(Deserialize)]
    struct Page {
        metadata: Value,
        items: Vec<IgnoredAny>,
    }
    let (mut count, mut token) = (0, String::new());
    loop {
        let next = with_query(path, &format!("limit={limit}&continue={token}"));
        let page: Page = serde_json::from_str(&api.get_text(&next).await?)?;
        ensure!(page.items.len() <= limit, "a page of {path} is over its limit");
        count += page.items.len();
        token = page.metadata.text("/continue").to_owned();
        if token.is_empty() {
            return Ok(count);
        }
    }
}

async fn notify(api: &Api, paths: &[String], calls: &[Call]) -> Result<()> {
    let mut watches = Vec::new();
    for path in paths {
        watches.push(Box::pin(watch(api, path).await?));
    }
    send_all(api, calls).await?;
    for (events, path) in watches.iter_mut().zip(paths) {
        let event = events.try_next().await?.with_context(|| format!("{path} ended"))?;
        ensure!(event["type"] == "ADDED", "{path} gave {event}");
    }
    Ok(())
}

async fn watch(api: &Api, path: &str) -> Result<impl Stream<Item = Result<Value>> + use<>> {
    let reply = api.stream(Request::get(with_query(path, "watch=true")).body(Vec::new())?).await?;
    ensure!(reply.status().is_success(), "watching {path}: {}", reply.status());
    let lines = reply.into_body().into_async_read().lines();
    Ok(lines.err_into().and_then(async |line| Ok(serde_json::from_str(&line)?)))
}

fn with_query(path: &str, query: &str) -> String {
    format!("{path}{}{query}", if path.contains('?') { '&' } else { '?' })
}
