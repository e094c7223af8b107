//! Lists in pages. After a failure only that page is asked for again.

use std::collections::HashSet;

use rollcall_objects::status::StatusError;
use rollcall_objects::{Kind, ResourceVersion};

use crate::ApiClient;
use crate::api_client::{JSON, REQUEST_TIMEOUT};
use crate::decoding::{RawObject, read_page};
use crate::paths::{collection_path, escape};
use crate::retry::Retries;
use crate::status::{broken, is_expired, is_from_the_future, within};

/// As in client-go. A page of JSON is held whole, and one of protobuf is not.
const JSON_PAGE: u32 = 500;
const PROTOBUF_PAGE: u32 = 2000;

/// Which objects of a kind. By default, all of them.
#[derive(Clone, Copy, Debug, Default)]
pub struct ListScope<'a> {
    /// Only those in this namespace.
    pub namespace: &'a str,
    /// Only those that this field selector matches.
    pub fields: &'a str,
    /// Only those that this label selector matches.
    pub labels: &'a str,
}

/// A list under way. It names no `resourceVersion`, so the server cannot answer from a stale cache.
pub(crate) struct Pager<'a> {
    kind: Kind,
    scope: ListScope<'a>,
    format: &'static str,
    is_paged: bool,
    continue_token: String,
}

impl<'a> Pager<'a> {
    pub(crate) fn new(kind: Kind, scope: ListScope<'a>, format: &'static str) -> Self {
        Self { kind, scope, format, is_paged: true, continue_token: String::new() }
    }

    /// Whether the next page is the first, and so shows a later state than any page before it.
    pub(crate) fn is_at_start(&self) -> bool {
        self.continue_token.is_empty()
    }

    pub(crate) fn start_over(&mut self) {
        self.continue_token.clear();
    }

    /// Gives the objects of the next page to `take`, and after the last page the list's version.
    pub(crate) async fn next_page<F>(
        &mut self,
        server: &ApiClient,
        take: impl FnMut(RawObject) -> F,
    ) -> Result<Option<ResourceVersion>, StatusError>
    where
        F: Future<Output = Result<(), StatusError>>,
    {
        // If one page for everything fails too, pages get another try.
        let limit = match std::mem::replace(&mut self.is_paged, true) {
            false => 0,
            true if self.format == JSON => JSON_PAGE,
            true => PROTOBUF_PAGE,
        };
        let path = format!(
            "{}?limit={limit}&fieldSelector={}&labelSelector={}&continue={}",
            collection_path(self.kind, self.scope.namespace),
            escape(self.scope.fields),
            escape(self.scope.labels),
            escape(&self.continue_token)
        );
        let page =
            async { read_page(self.kind, server.open(&path, self.format).await?, take).await };
        match within(REQUEST_TIMEOUT, page).await {
            Ok(page) => {
                self.continue_token = page.r#continue;
                Ok(self.is_at_start().then_some(page.resource_version))
            }
            // The pages come more slowly than the server forgets, so begin again with only one.
            Err(failure)
                if !self.is_at_start()
                    && (is_expired(&failure) || is_from_the_future(&failure)) =>
            {
                self.is_paged = false;
                self.start_over();
                Ok(None)
            }
            Err(failure) => Err(failure),
        }
    }
}

impl ApiClient {
    /// Gives each object of a kind once, as JSON, and returns the version that the list shows.
    /// A page that fails is tried again for up to a minute.
    pub async fn list(
        &self,
        kind: Kind,
        scope: ListScope<'_>,
        mut take: impl FnMut(&str) -> Result<(), StatusError>,
    ) -> Result<ResourceVersion, StatusError> {
        let (mut pager, mut retries) = (Pager::new(kind, scope, JSON), Retries::default());
        // A list that begins again brings the same objects again.
        let mut taken = HashSet::new();
        let mut take_once = |item: RawObject| {
            let RawObject::Json(json) = &item else {
                return Err(StatusError::unanswered("protobuf came in place of JSON"));
            };
            let key = item.encoded().identity().map_err(broken)?.key;
            if taken.insert(key) { take(json) } else { Ok(()) }
        };
        loop {
            // Asking again would not mend what `take` objects to.
            let mut outcome = Ok(());
            let page = pager.next_page(self, |item| {
                outcome = outcome.clone().and_then(|()| take_once(item));
                std::future::ready(Ok(()))
            });
            let page = page.await;
            outcome?;
            match page {
                Ok(Some(version)) => return Ok(version),
                Ok(None) => retries = Retries::default(),
                Err(failure) => retries.pause(self, failure).await?,
            }
        }
    }
}
