//! Creating and changing objects.

use rollcall_api::{Api, FieldValidation, RequestContext, Subresource, WriteOptions};
use rollcall_objects::Key;
use rollcall_objects::Time;
use rollcall_objects::status::StatusError;

use crate::options::{RequestOptions, forbidden};
use crate::request::ResourceRequest;
use crate::response::{self, HttpResponse, Result};

impl ResourceRequest<'_> {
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

    pub(super) async fn replace(&self, subresource: Subresource) -> Result<HttpResponse> {
        let object = self.body.object_for_each_attempt()?;
        let replaced =
            self.write(self.body_options("UpdateOptions").await?, |api, options, now| {
                api.replace(self.kind, &self.key, subresource, object()?, options, now)
            });
        self.respond(replaced.await?).await
    }

    pub(super) async fn bind(&self, pod: &Key) -> Result<HttpResponse> {
        let binding = self.body.object()?;
        let bound = self.write(self.options("CreateOptions")?, |api, options, now| {
            api.bind(self.kind, pod, binding.clone(), options, now)
        });
        Ok(response::json(201, bound.await?.json))
    }

    pub(super) async fn create(&self) -> Result<HttpResponse> {
        let object = self.body.object_for_each_attempt()?;
        let created = self.write(self.body_options("CreateOptions").await?, |api, options, now| {
            api.create(self.kind, &self.key.namespace, object()?, options, now)
        });
        self.respond(created.await?).await
    }

    pub(super) async fn patch(&self, subresource: Subresource) -> Result<HttpResponse> {
        let patch = self.body.patch()?;
        if !self.query.text("force").is_empty() {
            return Err(forbidden(
                "PatchOptions",
                "force",
                "may not be specified for non-apply patch",
            ));
        }
        let patched = self.write(self.body_options("PatchOptions").await?, |api, options, now| {
            api.patch(self.kind, &self.key, subresource, &patch, options, now)
        });
        self.respond(patched.await?).await
    }

    pub(super) async fn apply(&self, subresource: Subresource) -> Result<HttpResponse> {
        let (wanted, force) = (self.body.object_for_each_attempt()?, self.query.flag("force"));
        let mut options = self.options("PatchOptions")?;
        options.field_manager.take_if(|_| self.query.text("fieldManager").is_empty());
        let applied = self.write(options, |api, options, now| {
            api.apply(self.kind, &self.key, subresource, wanted()?, force, options, now)
        });
        self.respond(applied.await?).await
    }

    /// `kind` is what errors call them.
    pub(crate) fn options(&self, kind: &str) -> Result<RequestOptions<'_>> {
        RequestOptions::read(kind, &self.query, self.user_agent)
    }

    /// The options, once the body has passed their `fieldValidation` as far as only its text can tell.
    async fn body_options(&self, kind: &str) -> Result<RequestOptions<'_>> {
        let options = self.options(kind)?;
        let duplicates = self.body.duplicate_fields()?;
        match options.field_validation {
            FieldValidation::Strict if !duplicates.is_empty() => {
                let (kind, version, cause) =
                    (self.kind, self.kind.version(), duplicates.join(", "));
                let message = format!(
                    "{kind} in version {version:?} cannot be handled as a {kind}: strict decoding error: {cause}"
                );
                return Err(StatusError::bad_request(message));
            }
            FieldValidation::Warn => self.warnings.lock().await.extend(duplicates),
            _ => {}
        }
        Ok(options)
    }
}
