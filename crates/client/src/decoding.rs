//! The replies to lists and watches, cut into objects as they arrive.

use http::Response;
use http::header::CONTENT_TYPE;
use http_body_util::BodyExt;
use hyper::body::Incoming;
use rollcall_objects::codec::{Encoded, ListPiece, ListReader, Protobuf, WatchFrame};
use rollcall_objects::schema::{Message, Schema};
use rollcall_objects::status::StatusError;
use rollcall_objects::{Identity, Kind, ResourceVersion};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::ApiClient;
use crate::api_client::{JSON, PROTOBUF, read_bytes, read_text};
use crate::paths::collection_path;
use crate::status::broken;

const PROTOBUF_OR_JSON: &str = "application/vnd.kubernetes.protobuf, application/json";

/// An object that has arrived.
pub(crate) enum RawObject {
    Json(Box<str>),
    Protobuf(&'static Message, Box<[u8]>),
}

/// One event of a watch.
pub(crate) enum WatchEvent {
    Changed(RawObject),
    Deleted(RawObject),
    Bookmark,
}

/// The events of one watch.
pub(crate) struct Watcher(Arrivals);

struct Arrivals {
    body: Incoming,
    /// The struct of its objects, if they are in protobuf.
    message: Option<&'static Message>,
    buffer: Vec<u8>,
    /// How much of the buffer has been read.
    taken: usize,
}

/// Where a page of a list ends.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ListMeta {
    pub(crate) resource_version: ResourceVersion,
    #[serde(default)]
    pub(crate) r#continue: String,
}

/// Protobuf is cheaper at both ends, but would drop the fields of a newer server from a template.
/// So it is for the kinds that are many, and of which only a view is kept.
pub(crate) fn best_format(kind: Kind) -> &'static str {
    if matches!(kind, Kind::POD | Kind::NODE) { PROTOBUF_OR_JSON } else { JSON }
}

impl RawObject {
    pub(crate) fn encoded(&self) -> Encoded<'_> {
        match self {
            Self::Json(json) => Encoded::json(json),
            Self::Protobuf(message, bytes) => Encoded::protobuf(Protobuf { message, bytes }),
        }
    }
}

impl Arrivals {
    fn new(kind: Kind, response: Response<Incoming>) -> Self {
        let content_type = response.headers().get(CONTENT_TYPE);
        let is_protobuf =
            content_type.is_some_and(|it| it.as_bytes().starts_with(PROTOBUF.as_bytes()));
        let message = is_protobuf.then(|| kind.message()).flatten();
        Self { body: response.into_body(), message, buffer: Vec::new(), taken: 0 }
    }

    /// The next piece that `cut` takes off the front of what has arrived; none if the body ends first.
    async fn next<T>(
        &mut self,
        mut cut: impl FnMut(&mut &[u8]) -> Result<Option<T>, StatusError>,
    ) -> Result<Option<T>, StatusError> {
        loop {
            let mut rest = &self.buffer[self.taken..];
            let piece = cut(&mut rest)?;
            self.taken = self.buffer.len() - rest.len();
            if piece.is_some() {
                return Ok(piece);
            }
            // A new buffer, so that one large burst is not paid for ever after.
            self.buffer = self.buffer.split_off(std::mem::take(&mut self.taken));
            let Some(frame) = self.body.frame().await else { return Ok(None) };
            self.buffer.extend_from_slice(frame.map_err(broken)?.data_ref().map_or(&[], |it| it));
        }
    }
}

impl Watcher {
    /// Starts a watch of the changes after a version, which the server ends after so many seconds.
    pub(crate) async fn open(
        server: &ApiClient,
        kind: Kind,
        after: ResourceVersion,
        seconds: u64,
    ) -> Result<Self, StatusError> {
        let path = format!(
            "{}?watch=true&allowWatchBookmarks=true&timeoutSeconds={seconds}&resourceVersion={after}",
            collection_path(kind, ""),
        );
        Ok(Self(Arrivals::new(kind, server.open(&path, best_format(kind)).await?)))
    }

    /// The next event and whom it is about, or none if the server has ended the watch.
    pub(crate) async fn next(&mut self) -> Result<Option<(WatchEvent, Identity)>, StatusError> {
        let next = match self.0.message {
            Some(message) => self.0.next(|bytes| cut_frame(bytes, message)).await?,
            None => self.0.next(cut_line).await?,
        };
        let Some((r#type, object)) = next else { return Ok(None) };
        if r#type == "ERROR" {
            return Err(object.encoded().decode().map_err(broken)?);
        }
        let identity = object.encoded().identity().map_err(broken)?;
        let event = match &*r#type {
            "DELETED" => WatchEvent::Deleted(object),
            "BOOKMARK" => WatchEvent::Bookmark,
            _ => WatchEvent::Changed(object),
        };
        Ok(Some((event, identity)))
    }
}

fn cut_frame(
    bytes: &mut &[u8],
    message: &'static Message,
) -> Result<Option<(String, RawObject)>, StatusError> {
    Ok(WatchFrame::next(bytes).map_err(broken)?.map(|WatchFrame { r#type, object }| {
        let status = (r#type == "ERROR").then(|| Schema::get().message_of("v1", "Status"));
        (r#type.to_owned(), RawObject::Protobuf(status.flatten().unwrap_or(message), object.into()))
    }))
}

fn cut_line(bytes: &mut &[u8]) -> Result<Option<(String, RawObject)>, StatusError> {
    #[derive(Deserialize)]
    struct Line<'a> {
        r#type: String,
        #[serde(borrow)]
        object: &'a RawValue,
    }
    let Some(line) = memchr::memchr(b'\n', bytes).and_then(|end| bytes.split_off(..=end)) else {
        return Ok(None);
    };
    let line = String::from_utf8_lossy(line);
    let Line { r#type, object } = serde_json::from_str(&line).map_err(broken)?;
    Ok(Some((r#type, RawObject::Json(object.get().into()))))
}

/// A page of JSON is given to `take` only once it is whole, and one of protobuf as it arrives.
pub(crate) async fn read_page<F>(
    kind: Kind,
    response: Response<Incoming>,
    mut take: impl FnMut(RawObject) -> F,
) -> Result<ListMeta, StatusError>
where
    F: Future<Output = Result<(), StatusError>>,
{
    #[derive(Deserialize)]
    struct ListPage<'a> {
        metadata: ListMeta,
        #[serde(borrow)]
        items: Vec<&'a RawValue>,
    }
    let mut arrivals = Arrivals::new(kind, response);
    let Some(message) = arrivals.message else {
        let text = read_text(arrivals.body).await?;
        let ListPage { metadata, items } = serde_json::from_str(&text).map_err(broken)?;
        for item in items {
            take(RawObject::Json(item.get().into())).await?;
        }
        return Ok(metadata);
    };
    let (mut reader, mut position) = (ListReader::default(), ListMeta::default());
    // Within the outer option, none is the end of the list.
    let mut cut = |bytes: &mut &[u8]| loop {
        match reader.next(bytes).map_err(broken)? {
            Some(ListPiece::Position(version, token)) => {
                position = ListMeta {
                    resource_version: ResourceVersion(version.parse().map_err(broken)?),
                    r#continue: token.to_owned(),
                };
            }
            Some(ListPiece::Item(item)) => {
                return Ok(Some(Some(RawObject::Protobuf(message, item.into()))));
            }
            end => return Ok(end.map(|_| None)),
        }
    };
    let cut_short = || StatusError::unanswered("the list was cut short");
    while let Some(item) = arrivals.next(&mut cut).await?.ok_or_else(cut_short)? {
        take(item).await?;
    }
    // A connection is kept only if its reply is read to the end.
    read_bytes(arrivals.body).await?;
    Ok(position)
}
