//! One handler for each verb, which turns a request into a call of the API.

use std::sync::Arc;

use http::Method;
use rollcall_api::{Api, ApiResponse, Fields, ListPage, RequestContext, Subresource, WriteOptions};
use rollcall_objects::Time;
use rollcall_objects::status::StatusError;
use rollcall_objects::{DeleteOptions, Key, Kind};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::query::RequestOptions;
use crate::request::ResourceRequest;
use crate::response::{self, HttpResponse, Result};
use crate::{simulated, watch};

impl ResourceRequest<'_> {
    /// The response, which has the request's warnings even if it is a refusal.
    pub(crate) async fn handle(&self, method: &Method, subresource: Option<&str>) -> HttpResponse {
        let deprecation =
            self.resource.custom.as_ref().and_then(|custom| custom.deprecation_warning.clone());
        self.warnings.lock().await.extend(deprecation);
        let result = self.dispatch(method, subresource).await;
        let mut response = result.unwrap_or_else(|error| response::error(&error));
        response::warn(&mut response, &self.warnings.lock().await);
        response
    }

    /// Carries out a write as the request's user.
    pub(crate) async fn write<T>(
        &self,
        options: RequestOptions<'_>,
        action: impl Fn(&mut Api, WriteOptions, Time) -> Result<T> + Sync,
    ) -> Result<T> {
        let mut context =
            RequestContext::new(self.user.clone()).with_options(options.given.clone());
        let request =
            |api: &mut Api, context: &RequestContext, now| action(api, options.with(context), now);
        let result = self.connection.live.perform(&mut context, request).await;
        self.warnings.lock().await.extend(context.take_warnings());
        result
    }

    async fn dispatch(&self, method: &Method, subresource: Option<&str>) -> Result<HttpResponse> {
        let (live, kind, key) = (&self.connection.live, self.kind, &self.key);
        match (subresource, method) {
            (None, _) if key.name.is_empty() => self.on_collection(method).await,
            (None, &Method::DELETE) => self.delete().await,
            (None, _) => self.on_object(method, Subresource::None).await,
            (Some("status"), _) => self.on_object(method, Subresource::Status).await,
            (Some("scale"), _) => self.on_object(method, Subresource::Scale).await,
            (Some("approval"), _) => self.on_object(method, Subresource::Approval).await,
            (Some("resize"), _) => self.on_object(method, Subresource::Resize).await,
            (Some("ephemeralcontainers"), _) => {
                self.on_object(method, Subresource::EphemeralContainers).await
            }
            (Some("finalize"), &Method::PUT) => self.replace(Subresource::Finalize).await,
            (Some("binding"), &Method::POST) => self.bind(key).await,
            (Some("eviction"), &Method::POST) => self.evict().await,
            (Some("token"), &Method::POST) => self.request_token().await,
            (Some("log"), &Method::GET) => simulated::log(live, key, &self.query).await,
            (Some("proxy"), _) if kind != Kind::NODE => {
                live.read(|api| simulated::proxy(api, kind, key)).await
            }
            (Some(name @ ("exec" | "attach" | "portforward")), _) => {
                Err(StatusError::unsupported(format!("{name}: no container runs in it")))
            }
            (Some(name), _) => {
                Err(StatusError::unsupported(format!("{method} on {}/{name}", kind.plural())))
            }
        }
    }

    async fn on_object(&self, method: &Method, subresource: Subresource) -> Result<HttpResponse> {
        let (live, kind, key) = (&self.connection.live, self.kind, &self.key);
        match *method {
            Method::GET if subresource == Subresource::Scale => {
                // It may need a conversion webhook.
                let scale = self
                    .write(self.options()?, |api, options, _| api.read_scale(kind, key, options));
                self.respond(scale.await?).await
            }
            Method::GET => self.respond(live.read(|api| api.read(kind, key)).await?).await,
            Method::PUT => self.replace(subresource).await,
            Method::PATCH if self.body.is_apply() => self.apply(subresource).await,
            Method::PATCH => {
                let patch = self.body.patch()?;
                let patched = self.write(self.options()?, |api, options, now| {
                    api.patch(kind, key, subresource, &patch, options, now)
                });
                self.respond(patched.await?).await
            }
            _ => Err(not_allowed()),
        }
    }

    async fn on_collection(&self, method: &Method) -> Result<HttpResponse> {
        let can = |verb| self.resource.verbs.contains(&verb);
        let is_in_scope = !self.kind.is_namespaced() || !self.key.namespace.is_empty();
        match *method {
            Method::GET if can("watch") && self.query.flag("watch") => watch::open(self).await,
            Method::GET if can("list") => self.list().await,
            Method::POST if can("watch") && is_in_scope => {
                let object = self.body.object()?;
                let created = self.write(self.options()?, |api, options, now| {
                    api.create(self.kind, &self.key.namespace, object.clone(), options, now)
                });
                self.respond(created.await?).await
            }
            Method::POST if self.kind.plural() == "bindings" => {
                self.bind(&self.key.sibling(self.body.object()?["metadata"]["name"].text())).await
            }
            Method::POST if can("create") && is_in_scope => self.review().await,
            Method::DELETE if can("deletecollection") && is_in_scope => self.delete_all().await,
            _ => Err(not_allowed()),
        }
    }

    async fn list(&self) -> Result<HttpResponse> {
        let (live, filter) =
            (&self.connection.live, self.query.filter(&self.resource, &self.key.namespace)?);
        let limit = self.query.number("limit")?.filter(|limit| *limit > 0).unwrap_or(usize::MAX);
        let (version, is_exact) =
            (self.query.version()?, self.query.text("resourceVersionMatch") == "Exact");
        let page = live.read(|api| match self.query.text("continue") {
            // A version from the future is refused, even as a lower bound.
            "" => api.list(
                &filter,
                limit,
                version.filter(|version| is_exact || *version > api.version()),
            ),
            token => api.list_continue(&filter, limit, token),
        });
        self.respond_with_list(&page.await?).await
    }

    async fn replace(&self, subresource: Subresource) -> Result<HttpResponse> {
        let object = self.body.object()?;
        let replaced = self.write(self.options()?, |api, options, now| {
            api.replace(self.kind, &self.key, subresource, object.clone(), options, now)
        });
        self.respond(replaced.await?).await
    }

    async fn apply(&self, subresource: Subresource) -> Result<HttpResponse> {
        let (wanted, mut options, force) =
            (self.body.object()?, self.options()?, self.query.flag("force"));
        options.field_manager.take_if(|_| self.query.text("fieldManager").is_empty());
        let applied = self.write(options, |api, options, now| {
            api.apply(self.kind, &self.key, subresource, wanted.clone(), force, options, now)
        });
        self.respond(applied.await?).await
    }

    async fn evict(&self) -> Result<HttpResponse> {
        let eviction = self.body.object()?;
        let asked = eviction.get("deleteOptions").filter(|it| it.is_object()).cloned();
        let (delete_options, options) = self.read_deletion(asked.unwrap_or(json!({})))?;
        let evicted = self.write(options, |api, options, now| {
            api.evict(&self.key, eviction.clone(), &delete_options, options, now)
        });
        Ok(response::json(201, evicted.await?.json))
    }

    async fn bind(&self, pod: &Key) -> Result<HttpResponse> {
        let binding = self.body.object()?;
        let bound = self.write(self.options()?, |api, options, now| {
            api.bind(pod, binding.clone(), options, now)
        });
        Ok(response::json(201, bound.await?.json))
    }

    async fn delete(&self) -> Result<HttpResponse> {
        let (delete_options, options) = self.deletion()?;
        let deleted = self.write(options, |api, options, now| {
            api.delete(self.kind, &self.key, &delete_options, options, now)
        });
        Ok(response::json(200, self.convert(vec![deleted.await?.json]).await?.concat()))
    }

    /// Each object is deleted, and admitted, on its own.
    async fn delete_all(&self) -> Result<HttpResponse> {
        let (live, filter) =
            (&self.connection.live, self.query.filter(&self.resource, &self.key.namespace)?);
        let (delete_options, options) = self.deletion()?;
        let page = live.read(|api| api.list(&filter, usize::MAX, None)).await?;
        for item in &page.items {
            let deleted = self.write(options.clone(), |api, options, now| {
                api.delete(self.kind, &item.key, &delete_options, options, now)
            });
            match deleted.await {
                Err(error) if !error.is_not_found() => return Err(error),
                _ => {}
            }
        }
        self.respond_with_list(&page).await
    }

    /// The options of a deletion are in its body, or else in its query.
    fn deletion(&self) -> Result<(DeleteOptions, RequestOptions<'_>)> {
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

    fn read_deletion(
        &self,
        mut delete_options: Value,
    ) -> Result<(DeleteOptions, RequestOptions<'_>)> {
        let mut options = self.options()?;
        options.given = delete_options
            .entries()
            .filter(|(_, value)| !value.is_null())
            .map(|(name, value)| (name, value.clone()))
            .collect();
        options.dry_run |= !delete_options["dryRun"].items().is_empty();
        if let Some(grace) =
            delete_options.get_mut("gracePeriodSeconds").filter(|it| it.is_i64() && it.int() != 0)
        {
            *grace = grace.int().clamp(1, u32::MAX.into()).into();
        }
        let invalid =
            |cause| StatusError::new(422, "Invalid", format!("DeleteOptions is invalid: {cause}"));
        Ok((DeleteOptions::deserialize(delete_options).map_err(invalid)?, options))
    }

    pub(crate) fn options(&self) -> Result<RequestOptions<'_>> {
        let manager = [self.query.text("fieldManager"), self.user_agent]
            .into_iter()
            .find(|it| !it.is_empty());
        Ok(RequestOptions { field_manager: manager.or(Some("unknown")), ..self.query.options()? })
    }

    async fn convert(&self, objects: Vec<Arc<str>>) -> Result<Vec<Arc<str>>> {
        let (objects, warnings) = self.connection.live.convert(self.kind, objects).await?;
        self.warnings.lock().await.extend(warnings);
        Ok(objects)
    }

    async fn respond_with_list(&self, page: &ListPage) -> Result<HttpResponse> {
        let objects =
            self.convert(page.items.iter().map(|item| Arc::clone(&item.json)).collect()).await?;
        self.format.list(&self.resource, page, &objects, self.connection.live.now())
    }

    async fn respond(&self, result: ApiResponse) -> Result<HttpResponse> {
        let json = self.convert(vec![result.json]).await?.concat();
        let object = self.format.one(&self.resource, &json, self.connection.live.now())?;
        Ok(response::json(if result.is_created { 201 } else { 200 }, object))
    }
}

pub(crate) fn not_allowed() -> StatusError {
    let message = "the server does not allow this method on the requested resource";
    StatusError::new(405, "MethodNotAllowed", message)
}
