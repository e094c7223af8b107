//! Deleting and evicting objects.

use rollcall_objects::DeleteOptions;
use serde_json::json;

use crate::options::RequestOptions;
use crate::request::ResourceRequest;
use crate::response::{self, HttpResponse, Result};

impl ResourceRequest<'_> {
    pub(super) async fn delete(&self) -> Result<HttpResponse> {
        let (delete_options, options) = self.deletion()?;
        let deleted = self.write(options, |api, options, now| {
            api.delete(self.kind, &self.key, &delete_options, options, now)
        });
        Ok(response::json(200, self.convert_one(deleted.await?.json).await?))
    }

    /// Each object is deleted, and admitted, on its own.
    pub(super) async fn delete_all(&self) -> Result<HttpResponse> {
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

    pub(super) async fn evict(&self) -> Result<HttpResponse> {
        let eviction = self.body.object()?;
        let asked = eviction.get("deleteOptions").filter(|options| options.is_object()).cloned();
        let (delete_options, options) =
            self.options("CreateOptions")?.for_deletion(asked.unwrap_or(json!({})))?;
        let evicted = self.write(options, |api, options, now| {
            api.evict(&self.key, eviction.clone(), &delete_options, options, now)
        });
        Ok(response::json(201, evicted.await?.json))
    }

    /// The options of a deletion are in its body, or else in its query.
    fn deletion(&self) -> Result<(DeleteOptions, RequestOptions<'_>)> {
        let given = |name| Some(self.query.text(name)).filter(|text| !text.is_empty());
        self.options("DeleteOptions")?.for_deletion(match self.body.is_empty() {
            true => json!({
                "gracePeriodSeconds": self.query.number::<i64>("gracePeriodSeconds")?,
                "propagationPolicy": given("propagationPolicy"),
                "orphanDependents": given("orphanDependents").map(|_| self.query.flag("orphanDependents")),
            }),
            false => self.body.object()?,
        })
    }
}
