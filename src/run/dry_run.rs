//! `rollcall run --dry-run`: reads the cluster once, and plays the take-over on a copy of it.
//!
//! The copy is not the sandbox's API, which would drop the fields of a newer Kubernetes and so
//! invent differences. No pod starts in it, so a rollout goes only as far as its budget allows.

use std::collections::BTreeMap;
use std::io::Write;
use std::process::ExitCode;

use anyhow::{Context, Result};
use rollcall_client::{ApiClient, ListScope, wall_clock};
use rollcall_engine::{Engine, Update};
use rollcall_objects::codec::Encoded;
use rollcall_objects::status::StatusError;
use rollcall_objects::{Action, Identity, Key, Kind, Reply, Request, ResourceVersion, Time};
use serde_json::{Value, json};

const MOST_WRITES: usize = 10_000;
/// Long enough for every status that the engine holds back.
const HORIZON_SECONDS: u32 = 2;
const WOULD_WRITE: u8 = 3;

#[derive(Default)]
struct ClusterCopy {
    objects: BTreeMap<(Kind, Key), String>,
    version: ResourceVersion,
}

pub(super) async fn run(mut engine: Engine, server: &ApiClient) -> Result<ExitCode> {
    server
        .check_permissions(
            &engine.permissions().iter().copied().filter(|it| it.verb == "list").collect(),
        )
        .await?;
    if let Err(missing) = server.check_permissions(engine.permissions()).await {
        tracing::warn!("these credentials would not do for taking over: {missing}");
    }
    super::warn_of_optional_permissions(&engine, server).await;
    let (mut copy, mut now) = (ClusterCopy::default(), wall_clock());
    for kind in engine.kinds() {
        engine.handle_update(kind, Update::ListBegan, now);
        let listed = server.list(kind, ListScope::default(), |item| {
            engine.handle_update(kind, Update::Listed(item.into()), now);
            let Identity { key, .. } = Encoded::json(item)
                .identity()
                .map_err(|cause| StatusError::unanswered(cause.to_string()))?;
            copy.objects.insert((kind, key), item.to_owned());
            Ok(())
        });
        let version = listed.await.with_context(|| format!("cannot list {}", kind.plural()))?;
        engine.handle_update(kind, Update::ListEnded(version), now);
        copy.version = copy.version.max(version);
    }

    now = wall_clock();
    let (end, mut writes, mut out) =
        (now.plus_seconds(HORIZON_SECONDS), 0, std::io::stdout().lock());
    while writes < MOST_WRITES {
        engine.advance(now);
        let Some((ticket, request)) =
            engine.lanes().into_iter().find_map(|lane| engine.poll_request(lane, now))
        else {
            let Some(next) = engine.next_deadline().filter(|next| *next <= end) else { break };
            now = next;
            continue;
        };
        if request.kind != Kind::EVENT && !request.action.is_read() {
            writeln!(out, "{}", copy.describe(&request)?)
                .context("cannot write to standard output")?;
            writes += 1;
        }
        let reply = match request.action {
            // The copy has no custom resource.
            Action::GetScale { .. } => server.execute(request).await,
            _ => copy.execute(&request, now)?,
        };
        engine.handle_reply(ticket, reply, now);
    }
    match writes {
        0 => tracing::info!(
            "Taking over would write nothing to these {} objects.",
            copy.objects.len()
        ),
        MOST_WRITES => {
            tracing::info!("Taking over would make these {MOST_WRITES} writes, and more.")
        }
        _ => tracing::info!("Taking over would make {writes} writes before any new pod is ready."),
    }
    Ok(if writes == 0 { ExitCode::SUCCESS } else { ExitCode::from(WOULD_WRITE) })
}

impl ClusterCopy {
    /// One line, which for a patch has the fields that it would change.
    fn describe(&self, Request { kind, key, action }: &Request) -> Result<String> {
        let mut line = format!("{} {kind} {}", action.verb(), key.to_string().escape_debug());
        if let (Action::Patch(patch) | Action::PatchStatus(patch), Some(stored)) =
            (action, self.objects.get(&(*kind, key.clone())))
        {
            line += &format!(" {}", changes(&stored.parse()?, patch.parse()?).unwrap_or_default());
        }
        Ok(line)
    }

    fn execute(&mut self, Request { kind, key, action }: &Request, now: Time) -> Result<Reply> {
        self.version.0 += 1;
        let place = (*kind, key.clone());
        let object = match (action, self.objects.get(&place)) {
            (Action::Create(json), _) => {
                let mut object: Value = json.parse()?;
                let own = json!({"uid": format!("dry-run-{}", self.version), "generation": 1, "creationTimestamp": now});
                json_patch::merge(&mut object["metadata"], &own);
                object
            }
            (_, None) => {
                return Ok(Err(StatusError::new(404, "NotFound", "it is not in the copy")));
            }
            (Action::Patch(patch) | Action::PatchStatus(patch), Some(stored)) => {
                let (mut object, patch): (Value, Value) = (stored.parse()?, patch.parse()?);
                let spec = object["spec"].clone();
                json_patch::merge(&mut object, &patch);
                let generation = object["metadata"]["generation"].as_i64().unwrap_or(0)
                    + i64::from(object["spec"] != spec);
                object["metadata"]["generation"] = json!(generation);
                object
            }
            (Action::Delete(_), Some(_)) => {
                self.objects.remove(&place);
                return Ok(Ok(json!({"kind": "Status"}).to_string()));
            }
            (_, Some(stored)) => return Ok(Ok(stored.clone())),
        };
        Ok(Ok(self.store(place, object)))
    }

    fn store(&mut self, place: (Kind, Key), mut object: Value) -> String {
        object["metadata"]["resourceVersion"] = json!(self.version);
        self.objects.entry(place).insert_entry(object.to_string()).get().clone()
    }
}

/// The part of a merge patch that is not already so. The server stores no zero and no empty list.
fn changes(stored: &Value, patch: Value) -> Option<Value> {
    match patch {
        Value::Object(fields) => {
            let changed = fields
                .into_iter()
                .filter_map(|(name, value)| Some((name.clone(), changes(&stored[&name], value)?)));
            Some(changed.collect::<Value>()).filter(|it| *it != json!({}))
        }
        value => (value != *stored && !(stored.is_null() && (value == 0 || value == json!([]))))
            .then_some(value),
    }
}
