//! The replies to lists and watches, cut into objects as they arrive.

use std::ops::RangeInclusive;

use http::header::CONTENT_TYPE;
use http::{Method, Response};
use http_body_util::BodyExt;
use kube::client::Body;
use rollcall_objects::schema::{Message, Schema};
use rollcall_objects::{
    Encoded, Failure, Kind, ListPiece, ListReader, Protobuf, Version, WatchFrame,
};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::Server;
use crate::server::{
    JSON, PROTOBUF, REQUEST_TIMEOUT, Status, broken, collection_path, escape, read_text,
};

const PROTOBUF_OR_JSON: &str = "application/vnd.kubernetes.protobuf, application/json";
/// A page of JSON is held whole, and one of protobuf is not. So the first pages of JSON are short,
/// and later ones a small share of what has come.
const JSON_PAGES: RangeInclusive<u32> = 50..=500;
const JSON_PAGES_SO_FAR: u32 = 20;
const PROTOBUF_PAGE: u32 = 2000;

/// Which objects of a kind. By default, all of them.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scope<'a> {
    /// Only those in this namespace.
    pub namespace: &'a str,
    /// Only those that this field selector matches.
    pub fields: &'a str,
}

/// An object that has arrived.
pub(crate) enum Received {
    Json(Box<str>),
    Protobuf(&'static Message, Box<[u8]>),
}

/// One event of a watch.
pub(crate) enum Event {
    Changed(Received),
    Deleted(Received),
    Bookmark,
}

/// The events of one watch.
pub(crate) struct Events(Arrivals);

struct Arrivals {
    body: Body,
    /// The struct of its objects, if they are in protobuf.
    message: Option<&'static Message>,
    buffer: Vec<u8>,
    /// How much of the buffer has been read.
    taken: usize,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Position {
    resource_version: Version,
    #[serde(default)]
    r#continue: String,
}

/// Protobuf is cheaper at both ends, but would drop the fields of a newer server from a template.
/// So it is for the kinds that are many, and of which only a view is kept.
pub(crate) fn best_format(kind: Kind) -> &'static str {
    if matches!(kind, Kind::POD | Kind::NODE) { PROTOBUF_OR_JSON } else { JSON }
}

impl Received {
    pub(crate) fn encoded(&self) -> Encoded<'_> {
        match self {
            Self::Json(json) => Encoded::Json(json),
            Self::Protobuf(message, bytes) => Encoded::Protobuf(Protobuf { message, bytes }),
        }
    }
}

impl Arrivals {
    fn new(kind: Kind, response: Response<Body>) -> Self {
        let content_type = response.headers().get(CONTENT_TYPE);
        let is_protobuf =
            content_type.is_some_and(|it| it.as_bytes().starts_with(PROTOBUF.as_bytes()));
        let message = is_protobuf.then(|| kind.message()).flatten();
        Self { body: response.into_body(), message, buffer: Vec::new(), taken: 0 }
    }

    /// The next piece that `cut` takes off the front of what has arrived; none if the body ends first.
    async fn next<T>(
        &mut self,
        mut cut: impl FnMut(&mut &[u8]) -> Result<Option<T>, Failure>,
    ) -> Result<Option<T>, Failure> {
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

impl Events {
    pub(crate) fn new(kind: Kind, response: Response<Body>) -> Self {
        Self(Arrivals::new(kind, response))
    }

    /// The next event and its version, or none if the server has ended the watch.
    pub(crate) async fn next(&mut self) -> Result<Option<(Event, Version)>, Failure> {
        let next = match self.0.message {
            Some(message) => self.0.next(|bytes| cut_frame(bytes, message)).await?,
            None => self.0.next(cut_line).await?,
        };
        let Some((r#type, object)) = next else { return Ok(None) };
        if r#type == "ERROR" {
            return Err(object.encoded().decode::<Status>().map_err(broken)?.into());
        }
        let version = object.encoded().identity().map_err(broken)?.version;
        let event = match &*r#type {
            "DELETED" => Event::Deleted(object),
            "BOOKMARK" => Event::Bookmark,
            _ => Event::Changed(object),
        };
        Ok(Some((event, version)))
    }
}

fn cut_frame(
    bytes: &mut &[u8],
    message: &'static Message,
) -> Result<Option<(String, Received)>, Failure> {
    Ok(WatchFrame::next(bytes).map_err(broken)?.map(|WatchFrame { r#type, object }| {
        let status = (r#type == "ERROR").then(|| Schema::get().message_of("v1", "Status"));
        (r#type.to_owned(), Received::Protobuf(status.flatten().unwrap_or(message), object.into()))
    }))
}

fn cut_line(bytes: &mut &[u8]) -> Result<Option<(String, Received)>, Failure> {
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
    Ok(Some((r#type, Received::Json(object.get().into()))))
}

impl Server {
    /// Gives each object of a kind, as JSON, and returns the version that the list shows.
    pub async fn list(
        &self,
        kind: Kind,
        scope: Scope<'_>,
        mut take: impl FnMut(&str) -> Result<(), Failure>,
    ) -> Result<Version, Failure> {
        self.list_in(JSON, kind, scope, |item| {
            std::future::ready(match item {
                Received::Json(json) => take(&json),
                Received::Protobuf(..) => {
                    Err(Failure::unanswered("protobuf came in place of JSON"))
                }
            })
        })
        .await
    }

    /// It names no `resourceVersion`, so the server cannot answer from a stale cache.
    pub(crate) async fn list_in<F>(
        &self,
        format: &'static str,
        kind: Kind,
        Scope { namespace, fields }: Scope<'_>,
        mut take: impl FnMut(Received) -> F,
    ) -> Result<Version, Failure>
    where
        F: Future<Output = Result<(), Failure>>,
    {
        let (mut token, collection) = (String::new(), collection_path(kind, namespace));
        let mut so_far = 0;
        loop {
            let limit = match format {
                JSON => (so_far / JSON_PAGES_SO_FAR).clamp(*JSON_PAGES.start(), *JSON_PAGES.end()),
                _ => PROTOBUF_PAGE,
            };
            so_far = limit.saturating_add(so_far);
            let path = format!(
                "{collection}?limit={limit}&fieldSelector={}&continue={}",
                escape(fields),
                escape(&token)
            );
            let page = async {
                let response = self.open(Method::GET, &path, format, String::new()).await?;
                read_page(Arrivals::new(kind, response), &mut take).await
            };
            let position = self.connections.within(REQUEST_TIMEOUT, page).await?;
            token = position.r#continue;
            if token.is_empty() {
                return Ok(position.resource_version);
            }
        }
    }
}

async fn read_page<F>(
    mut arrivals: Arrivals,
    take: &mut impl FnMut(Received) -> F,
) -> Result<Position, Failure>
where
    F: Future<Output = Result<(), Failure>>,
{
    #[derive(Deserialize)]
    struct Page<'a> {
        metadata: Position,
        #[serde(borrow)]
        items: Vec<&'a RawValue>,
    }
    let Some(message) = arrivals.message else {
        let text = read_text(arrivals.body).await?;
        let Page { metadata, items } = serde_json::from_str(&text).map_err(broken)?;
        for item in items {
            take(Received::Json(item.get().into())).await?;
        }
        return Ok(metadata);
    };
    let (mut reader, mut position) = (ListReader::default(), Position::default());
    // Within the outer option, none is the end of the list.
    let mut cut = |bytes: &mut &[u8]| loop {
        match reader.next(bytes).map_err(broken)? {
            Some(ListPiece::Position(version, token)) => {
                position = Position {
                    resource_version: Version(version.parse().map_err(broken)?),
                    r#continue: token.to_owned(),
                };
            }
            Some(ListPiece::Item(item)) => {
                return Ok(Some(Some(Received::Protobuf(message, item.into()))));
            }
            end => return Ok(end.map(|_| None)),
        }
    };
    let cut_short = || Failure::unanswered("the list was cut short");
    while let Some(item) = arrivals.next(&mut cut).await?.ok_or_else(cut_short)? {
        take(item).await?;
    }
    // A connection is kept only if its reply is read to the end.
    arrivals.body.collect_bytes().await.map_err(broken)?;
    Ok(position)
}
