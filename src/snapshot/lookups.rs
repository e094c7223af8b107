//! Asks a cluster for single objects, and for the kinds that it has.

use anyhow::{Context, Result};
use futures_util::{StreamExt, stream};
use rollcall_client::ApiClient;
use rollcall_forecast::{Lookup, ObjectRef};
use rollcall_objects::Kind;
use rollcall_objects::status::StatusError;

use super::SnapshotReader;

/// A release of hundreds of objects should neither take long nor flood the server.
pub(super) const AT_ONCE: usize = 8;

enum Answer {
    Kinds(String, Vec<Kind>),
    Object(Kind, String),
    Secret(ObjectRef),
    Absent,
    Withheld,
}

impl SnapshotReader<'_> {
    pub(crate) async fn look_up(&mut self, lookups: Vec<Lookup>) -> Result<()> {
        let (server, mut singles) = (self.server, Vec::new());
        for lookup in lookups {
            match lookup {
                Lookup::List(kind, namespace) => _ = self.list(kind, &namespace).await?,
                single => singles.push(single),
            }
        }
        let asking = stream::iter(singles).map(async |lookup| (ask(server, &lookup).await, lookup));
        let mut answers = asking.buffered(AT_ONCE);
        while let Some((answer, lookup)) = answers.next().await {
            let answer = answer?;
            self.snapshot.note_lookup(lookup, !matches!(answer, Answer::Withheld));
            match answer {
                Answer::Kinds(api_version, kinds) => self.snapshot.note_kinds(api_version, kinds),
                Answer::Object(kind, json) => self.snapshot.add(kind, &json)?,
                Answer::Secret(name) => self.snapshot.add_sealed(name),
                Answer::Absent | Answer::Withheld => {}
            }
        }
        Ok(())
    }
}

async fn ask(server: &ApiClient, lookup: &Lookup) -> Result<Answer> {
    let is_missing = |failure: &StatusError| failure.code == Some(404);
    let (answer, name) = match lookup {
        Lookup::Kinds(api_version) => {
            return Ok(match server.kinds_of(api_version).await {
                Ok(kinds) => Answer::Kinds(api_version.clone(), kinds),
                Err(failure) if is_missing(&failure) => {
                    Answer::Kinds(api_version.clone(), Vec::new())
                }
                // An aggregated API that is down leaves its objects unchecked, which the forecast says.
                Err(failure) if matches!(failure.code, Some(403 | 503)) => Answer::Withheld,
                Err(failure) => {
                    return Err(failure).with_context(|| format!("cannot discover {api_version}"));
                }
            });
        }
        Lookup::List(..) => return Ok(Answer::Withheld),
        Lookup::Object(name) if name.kind == Kind::SECRET => (
            server
                .check_existence(name.kind, &name.key)
                .await
                .map(|()| Answer::Secret(name.clone())),
            name,
        ),
        Lookup::Object(name) => (
            server.get(name.kind, &name.key).await.map(|json| Answer::Object(name.kind, json)),
            name,
        ),
    };
    match answer {
        Err(failure) if is_missing(&failure) => Ok(Answer::Absent),
        Err(failure) if matches!(failure.code, Some(403 | 405 | 406)) => Ok(Answer::Withheld),
        answer => answer.with_context(|| format!("cannot look up {name}")),
    }
}
