//! One handler for each verb, which turns a request into a call of the API.

mod delete;
mod read;
mod write;

use http::Method;
use rollcall_api::{Fields, Subresource};
use rollcall_objects::Kind;
use rollcall_objects::status::StatusError;
use serde_json::json;
use tokio::time::timeout;

use crate::api_resource::ApiResource;
use crate::options::check_list_options;
use crate::request::ResourceRequest;
use crate::response::{self, HttpResponse, Result};
use crate::{logs, simulated, watch};

impl ResourceRequest<'_> {
    /// The response, which has the request's warnings even if it is a refusal.
    pub(crate) async fn handle(&self, method: &Method, subresource: Option<&str>) -> HttpResponse {
        self.warnings.lock().await.extend(deprecation_of(&self.resource).map(String::from));
        let result = match self.query.timeout().filter(|_| method != Method::GET) {
            Some(limit) => timeout(limit, self.dispatch(method, subresource))
                .await
                .unwrap_or_else(|_| Err(timed_out())),
            None => self.dispatch(method, subresource).await,
        };
        let mut response = result.unwrap_or_else(|error| response::error(&error));
        response::warn(&mut response, &self.warnings.lock().await);
        response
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
            (Some("log"), &Method::GET) => logs::log(live, key, &self.query).await,
            (Some("proxy"), _) if kind != Kind::NODE => {
                live.read(|api| simulated::proxy(api, kind, key)).await
            }
            (Some(name @ ("exec" | "attach" | "portforward")), _) => {
                Err(StatusError::unsupported(format!("{name}: no container runs in it")))
            }
            (Some("binding" | "eviction" | "finalize" | "log" | "token"), _) => Err(not_allowed()),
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
                let scale = self.write(self.options("GetOptions")?, |api, options, _| {
                    api.read_scale(kind, key, options)
                });
                self.respond(scale.await?).await
            }
            Method::GET => self.respond(live.read(|api| api.read(kind, key)).await?).await,
            Method::PUT => self.replace(subresource).await,
            Method::PATCH if self.body.is_apply() => self.apply(subresource).await,
            Method::PATCH => self.patch(subresource).await,
            _ => Err(not_allowed()),
        }
    }

    async fn on_collection(&self, method: &Method) -> Result<HttpResponse> {
        let can = |verb| self.resource.verbs.contains(&verb);
        let is_in_scope = !self.kind.is_namespaced() || !self.key.namespace.is_empty();
        if method == Method::GET {
            check_list_options(&self.query)?;
        }
        let mut fields = self.query.text("fieldSelector").split(',');
        if self.resource.custom.is_some()
            && fields.any(|term| !term.is_empty() && !term.starts_with("metadata."))
            && self.connection.live.read(|api| api.is_converted_by_webhook(self.kind)).await
        {
            let warning = "rollcall's sandbox selects by the fields of the storage version, so it finds nothing by one that conversion moves";
            self.warnings.lock().await.push(warning.to_owned());
        }
        match *method {
            Method::GET if can("watch") && self.query.flag("watch") => watch::open(self).await,
            Method::GET if can("list") => self.list().await,
            Method::POST if can("watch") && is_in_scope => self.create().await,
            Method::POST if self.kind.plural() == "bindings" => {
                self.bind(&self.key.sibling(self.body.object()?["metadata"]["name"].text())).await
            }
            Method::POST if can("create") && is_in_scope => self.review().await,
            Method::DELETE if can("deletecollection") && is_in_scope => self.delete_all().await,
            _ => Err(not_allowed()),
        }
    }
}

pub(crate) fn not_allowed() -> StatusError {
    let message = "the server does not allow this method on the requested resource";
    StatusError::new(405, "MethodNotAllowed", message).with_details(&json!({}))
}

fn timed_out() -> StatusError {
    let message =
        "Timeout: request did not complete within requested timeout - context deadline exceeded";
    StatusError::new(504, "Timeout", message)
}

fn deprecation_of(resource: &ApiResource) -> Option<&str> {
    match (resource.kind.api_version(), resource.kind.name()) {
        ("v1", "Endpoints") => {
            Some("v1 Endpoints is deprecated in v1.33+; use discovery.k8s.io/v1 EndpointSlice")
        }
        ("v1", "ComponentStatus") => Some("v1 ComponentStatus is deprecated in v1.19+"),
        _ => resource.custom.as_ref()?.deprecation_warning.as_deref(),
    }
}
