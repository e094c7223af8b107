//! A request about a resource, once the router has parsed it.

use std::sync::Arc;

use http::header::AsHeaderName;
use http::request::Parts;
use rollcall_api::UserInfo;
use rollcall_objects::{Key, Kind};
use tokio::sync::{Mutex, Notify};

use crate::Credentials;
use crate::api_resource::ApiResource;
use crate::authentication::CertifiedUser;
use crate::body::RequestBody;
use crate::format::Format;
use crate::live::LiveWorld;
use crate::query::Query;

/// What the requests on one connection share.
#[derive(Clone)]
pub(crate) struct Connection {
    pub(crate) live: Arc<LiveWorld>,
    pub(crate) credentials: Arc<Credentials>,
    /// None if the client presented none.
    pub(crate) certificate: Option<Arc<CertifiedUser>>,
    /// Closes an HTTP/1 connection, whatever is still unsent.
    pub(crate) close: Arc<Notify>,
}

pub(crate) struct ResourceRequest<'a> {
    pub(crate) connection: &'a Connection,
    pub(crate) user: Arc<UserInfo>,
    pub(crate) resource: ApiResource,
    /// The product in `User-Agent`, which is the default field manager.
    pub(crate) user_agent: &'a str,
    pub(crate) kind: Kind,
    /// For a collection, the name is empty.
    pub(crate) key: Key,
    pub(crate) query: Query,
    pub(crate) format: Format,
    pub(crate) body: RequestBody,
    /// The texts of the response's `Warning` headers.
    pub(crate) warnings: Mutex<Vec<String>>,
}

/// Empty if it is absent.
pub(crate) fn header(head: &Parts, name: impl AsHeaderName) -> &str {
    head.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}
