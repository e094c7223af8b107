//! Turns a request about a resource into a call of the API.

use http::Method;
use rollcall_api::{ApiResponse, Fields, Options, Part, Writer};
use rollcall_objects::status::StatusError;
use rollcall_objects::{DeleteOptions, Key, Kind};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::body::Body;
use crate::connection::Connection;
use crate::format::Format;
use crate::query::Query;
use crate::reply::Reply;
use crate::served::Served;
use crate::{reply, simulated, watch};

/// For these kinds, replacing an object that is not there creates it.
const CREATED_BY_PUT: [&str; 9] = [
    "ClusterRole",
    "ClusterRoleBinding",
    "Endpoints",
    "Event",
    "Lease",
    "LimitRange",
    "Role",
    "RoleBinding",
    "Service",
];

pub(crate) struct Call<'a> {
    pub(crate) connection: &'a Connection,
    pub(crate) served: Served,
    /// The client's name for itself.
    pub(crate) agent: &'a str,
    pub(crate) kind: Kind,
    /// For a collection, the name is empty.
    pub(crate) key: Key,
    pub(crate) query: Query,
    pub(crate) format: Format,
    pub(crate) body: Body,
}

impl Call<'_> {
    pub(crate) async fn answer(
        &self,
        method: &Method,
        subresource: Option<&str>,
    ) -> Result<Reply, StatusError> {
        let part = match (subresource, method) {
            (None, _) if self.key.name.is_empty() => return self.on_collection(method).await,
            (None, &Method::DELETE) => return self.delete().await,
            (None, _) => Part::Main,
            (Some("status"), _) => Part::Status,
            (Some("scale"), _) => Part::Scale,
            (Some("finalize"), &Method::PUT) => Part::Finalize,
            (Some("binding"), &Method::POST) => return self.bind(&self.key).await,
            (Some("log"), &Method::GET) => {
                return self
                    .connection
                    .live
                    .read(|api| simulated::log(api, &self.key, &self.query))
                    .await;
            }
            (Some("proxy"), _) if self.kind != Kind::NODE => {
                return self
                    .connection
                    .live
                    .read(|api| simulated::proxy(api, self.kind, &self.key))
                    .await;
            }
            (Some(name @ ("exec" | "attach" | "portforward")), _) => {
                return Err(StatusError::unsupported(format!("{name}: no container runs in it")));
            }
            (Some("eviction"), &Method::POST) => return self.evict().await,
            (Some(name), _) => {
                return Err(StatusError::unsupported(format!(
                    "{method} on {}/{name}",
                    self.kind.plural()
                )));
            }
        };
        let (live, kind, key) = (&self.connection.live, self.kind, &self.key);
        let answer = match *method {
            Method::GET => live.read(|api| api.read(kind, key, part)).await,
            Method::PUT => {
                let (object, options) = (self.body.object()?, self.options()?);
                let is_creatable = part == Part::Main
                    && self.served.custom.is_none()
                    && CREATED_BY_PUT.contains(&kind.name())
                    && object["metadata"]["name"] == *key.name;
                let put = live.write(|api, now| match api.get(kind, key) {
                    None if is_creatable => {
                        (201, api.create(kind, &key.namespace, object, options, now))
                    }
                    _ => (200, api.replace(kind, key, part, object, options)),
                });
                let (code, answer) = put.await;
                return self.reply(code, &answer?);
            }
            Method::PATCH if self.body.is_apply() => return self.apply(part).await,
            Method::PATCH => {
                let (patch, options) = (self.body.patch()?, self.options()?);
                live.write(|api, _| api.patch(kind, key, part, &patch, options)).await
            }
            _ => Err(not_allowed()),
        };
        self.reply(200, &answer?)
    }

    async fn on_collection(&self, method: &Method) -> Result<Reply, StatusError> {
        let can = |verb| self.served.verbs.contains(&verb);
        let is_placed = !self.kind.is_namespaced() || !self.key.namespace.is_empty();
        match *method {
            Method::GET if can("watch") && self.query.flag("watch") => watch::open(self).await,
            Method::GET if can("list") => self.list().await,
            Method::POST if can("watch") && is_placed => {
                let (object, options) = (self.body.object()?, self.options()?);
                let create = self.connection.live.write(|api, now| {
                    api.create(self.kind, &self.key.namespace, object, options, now)
                });
                self.reply(201, &create.await?)
            }
            Method::POST if self.kind.plural() == "bindings" => {
                self.bind(&self.key.sibling(self.body.object()?["metadata"]["name"].text())).await
            }
            Method::POST if can("create") && is_placed => review(self.kind, self.body.object()?),
            Method::DELETE if can("deletecollection") && is_placed => self.delete_all().await,
            _ => Err(not_allowed()),
        }
    }

    async fn list(&self) -> Result<Reply, StatusError> {
        let (live, filter) =
            (&self.connection.live, self.query.filter(self.kind, &self.key.namespace)?);
        let limit = self.query.number("limit")?.filter(|limit| *limit > 0).unwrap_or(usize::MAX);
        let (version, is_exact) =
            (self.query.version()?, self.query.text("resourceVersionMatch") == "Exact");
        let page = live.read(|api| match self.query.text("continue") {
            // A version from the future is refused, even as a lower bound.
            "" => api.list(&filter, limit, version.filter(|it| is_exact || *it > api.version())),
            token => api.list_continue(&filter, limit, token),
        });
        Ok(reply::new(
            200,
            reply::JSON,
            reply::whole(self.format.list(&self.served, &page.await?, live.now())?),
        ))
    }

    async fn apply(&self, part: Part) -> Result<Reply, StatusError> {
        let (wanted, mut options, force) =
            (self.body.object()?, self.options()?, self.query.flag("force"));
        options.writer.take_if(|_| self.query.text("fieldManager").is_empty());
        let (kind, key) = (self.kind, &self.key);
        let applied = self.connection.live.write(|api, _| {
            (
                if api.get(kind, key).is_some() { 200 } else { 201 },
                api.apply(kind, key, part, wanted, force, options),
            )
        });
        let (code, answer) = applied.await;
        self.reply(code, &answer?)
    }

    async fn evict(&self) -> Result<Reply, StatusError> {
        let asked = self.body.object()?.get("deleteOptions").filter(|it| it.is_object()).cloned();
        let (how, options) = self.read_deletion(asked.unwrap_or(json!({})))?;
        let answer =
            self.connection.live.write(|api, now| api.evict(&self.key, &how, options, now)).await?;
        Ok(reply::json(201, answer.json))
    }

    async fn bind(&self, pod: &Key) -> Result<Reply, StatusError> {
        let (binding, options) = (self.body.object()?, self.options()?);
        let answer =
            self.connection.live.write(|api, now| api.bind(pod, &binding, options, now)).await?;
        Ok(reply::json(201, answer.json))
    }

    async fn delete(&self) -> Result<Reply, StatusError> {
        let (how, options) = self.deletion()?;
        let answer = self
            .connection
            .live
            .write(|api, now| api.delete(self.kind, &self.key, &how, options, now))
            .await?;
        Ok(reply::json(200, answer.json))
    }

    async fn delete_all(&self) -> Result<Reply, StatusError> {
        let (live, filter) =
            (&self.connection.live, self.query.filter(self.kind, &self.key.namespace)?);
        let (how, options) = self.deletion()?;
        let deleted = live.write(|api, now| {
            let page = api.list(&filter, usize::MAX, None)?;
            for item in &page.items {
                api.delete(self.kind, &item.key, &how, options, now)?;
            }
            Ok::<_, StatusError>(page)
        });
        Ok(reply::json(200, self.format.list(&self.served, &deleted.await?, live.now())?))
    }

    /// The options of a deletion are in its body, or else in its query.
    fn deletion(&self) -> Result<(DeleteOptions, Options<'_>), StatusError> {
        let given = |name| Some(self.query.text(name)).filter(|text| !text.is_empty());
        self.read_deletion(match self.body.is_empty() {
            true => json!({
                "gracePeriodSeconds": self.query.number::<i64>("gracePeriodSeconds")?,
                "propagationPolicy": given("propagationPolicy"),
                "orphanDependents": given("orphanDependents").map(|_| self.query.flag("orphanDependents")),
            }),
            false => self.body.object()?,
        })
    }

    fn read_deletion(&self, mut how: Value) -> Result<(DeleteOptions, Options<'_>), StatusError> {
        let mut options = self.options()?;
        options.dry_run |= !how["dryRun"].items().is_empty();
        if let Some(grace) =
            how.get_mut("gracePeriodSeconds").filter(|it| it.is_i64() && it.int() != 0)
        {
            *grace = grace.int().clamp(1, u32::MAX.into()).into();
        }
        let invalid =
            |cause| StatusError::new(422, "Invalid", format!("DeleteOptions is invalid: {cause}"));
        Ok((DeleteOptions::deserialize(how).map_err(invalid)?, options))
    }

    fn options(&self) -> Result<Options<'_>, StatusError> {
        let manager =
            [self.query.text("fieldManager"), self.agent].into_iter().find(|it| !it.is_empty());
        let writer =
            Writer { manager: manager.unwrap_or("unknown"), now: self.connection.live.now() };
        Ok(Options { writer: Some(writer), ..self.query.options()? })
    }

    fn reply(&self, code: u16, answer: &ApiResponse) -> Result<Reply, StatusError> {
        let mut reply = reply::json(
            code,
            self.format.one(&self.served, &answer.json, self.connection.live.now())?,
        );
        if self.query.text("fieldValidation") != "Ignore" {
            reply::warn(&mut reply, &answer.warnings);
        }
        Ok(reply)
    }
}

/// Answers the kinds that are questions. The one user may do anything.
fn review(kind: Kind, question: Value) -> Result<Reply, StatusError> {
    let status = match kind.name() {
        "SelfSubjectAccessReview" => json!({"allowed": true, "reason": "RBAC is not enforced"}),
        "SelfSubjectReview" => {
            json!({"userInfo": {"username": "rollcall", "groups": ["system:masters", "system:authenticated"]}})
        }
        "SelfSubjectRulesReview" => json!({
            "resourceRules": [{"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"]}],
            "nonResourceRules": [{"verbs": ["*"], "nonResourceURLs": ["*"]}],
            "incomplete": false,
        }),
        name => {
            return Err(StatusError::unsupported(format!(
                "{name}: it has one user, and does not enforce RBAC"
            )));
        }
    };
    let answer = json!({"apiVersion": kind.api_version(), "kind": kind.name(), "spec": question["spec"], "status": status});
    Ok(reply::json(201, answer))
}

fn not_allowed() -> StatusError {
    StatusError::new(
        405,
        "MethodNotAllowed",
        "the server does not allow this method on the requested resource",
    )
}
