//! Listing objects, and answering with them in the version and the format that were asked for.

use rollcall_api::{ApiResponse, ListPage};
use rollcall_objects::codec::Json;
use rollcall_objects::status::StatusError;

use crate::request::ResourceRequest;
use crate::response::{self, HttpResponse, Result};

impl ResourceRequest<'_> {
    pub(super) async fn list(&self) -> Result<HttpResponse> {
        let (live, filter) =
            (&self.connection.live, self.query.filter(&self.resource, &self.key.namespace)?);
        let limit = self.query.number::<i64>("limit")?.and_then(|it| usize::try_from(it).ok());
        let limit = limit.filter(|limit| *limit > 0).unwrap_or(usize::MAX);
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

    async fn convert(&self, objects: Vec<Json>) -> Result<Vec<Json>> {
        let (objects, warnings) = self.connection.live.convert(self.kind, objects).await?;
        self.warnings.lock().await.extend(warnings);
        Ok(objects)
    }

    pub(super) async fn convert_one(&self, object: Json) -> Result<Json> {
        let converted = self.convert(vec![object]).await?.pop();
        converted.ok_or_else(|| StatusError::internal("the conversion gave no object"))
    }

    pub(super) async fn respond_with_list(&self, page: &ListPage) -> Result<HttpResponse> {
        let objects =
            self.convert(page.items.iter().map(|item| item.json.clone()).collect()).await?;
        self.format.list(&self.resource, page, &objects, self.connection.live.now())
    }

    pub(super) async fn respond(&self, result: ApiResponse) -> Result<HttpResponse> {
        let json = self.convert_one(result.json).await?;
        let object = self.format.one(&self.resource, json, self.connection.live.now())?;
        Ok(response::json(if result.is_created { 201 } else { 200 }, object))
    }
}
