//! Values at run time. Lists, maps and strings borrow from the JSON that they were read from.

mod compare;
mod json;
mod list;
mod map;

use std::fmt;
use std::net::IpAddr;
use std::ops::Deref;
use std::rc::Rc;

pub(crate) use list::List;
pub(crate) use map::{Map, MapBuilder};

use crate::error::Result;
use crate::go::{self, Timestamp, Url};
use crate::library::{authorizer, formats, net, quantity, semver};
use crate::syntax::Literal;

/// Bounds the recursion of whatever walks or drops a value that an expression has built.
const MAX_NESTING: usize = 256;

#[derive(Clone, Debug)]
pub(crate) enum Value<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    String(Text<'a>),
    Bytes(Rc<[u8]>),
    /// In nanoseconds.
    Duration(i64),
    Timestamp(Timestamp),
    List(List<'a>),
    Map(Map<'a>),
    Optional(Option<Rc<Value<'a>>>),
    Type(&'a str),
    Opaque(Rc<Opaque>),
    /// A policy's `variables`, each of which is computed when it is first selected.
    Variables,
}

/// A value of a library's own type.
#[derive(Debug, PartialEq)]
pub(crate) enum Opaque {
    Url(Url),
    Quantity(quantity::Quantity),
    Ip(IpAddr),
    Cidr(net::Cidr),
    Semver(semver::Semver),
    Format(&'static formats::Format),
    Authorization(authorizer::Stage),
}

#[derive(Clone, Debug)]
pub(crate) enum Text<'a> {
    Borrowed(&'a str),
    Built(Rc<str>),
}

impl Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        match self {
            Self::Borrowed(text) => text,
            Self::Built(text) => text,
        }
    }
}

impl<'a> Value<'a> {
    pub(crate) fn string(text: impl Into<Rc<str>>) -> Self {
        Self::String(Text::Built(text.into()))
    }

    pub(crate) fn borrowed(text: &'a str) -> Self {
        Self::String(Text::Borrowed(text))
    }

    pub(crate) fn list(items: impl IntoIterator<Item = Self>) -> Result<Self> {
        List::built(items.into_iter().collect(), None).map(Self::List)
    }

    pub(crate) fn optional(inner: Option<Self>) -> Result<Self> {
        nesting_around(&inner)?;
        Ok(Self::Optional(inner.map(Rc::new)))
    }

    pub(crate) fn count(count: usize) -> Self {
        Self::Int(count.try_into().unwrap_or(i64::MAX))
    }

    pub(crate) fn from_literal(literal: &'a Literal) -> Self {
        match literal {
            Literal::Null => Self::Null,
            Literal::Bool(value) => Self::Bool(*value),
            Literal::Int(number) => Self::Int(*number),
            Literal::Uint(number) => Self::Uint(*number),
            Literal::Double(number) => Self::Double(*number),
            Literal::String(text) => Self::borrowed(text),
            Literal::Bytes(bytes) => Self::Bytes(bytes[..].into()),
        }
    }

    pub(crate) fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "null_type",
            Self::Bool(_) => "bool",
            Self::Int(_) => "int",
            Self::Uint(_) => "uint",
            Self::Double(_) => "double",
            Self::String(_) => "string",
            Self::Bytes(_) => "bytes",
            Self::Duration(_) => "google.protobuf.Duration",
            Self::Timestamp(_) => "google.protobuf.Timestamp",
            Self::List(_) => "list",
            Self::Map(_) => "map",
            Self::Optional(_) => "optional_type",
            Self::Type(_) => "type",
            Self::Variables => "kubernetes.variables",
            Self::Opaque(opaque) => match &**opaque {
                Opaque::Url(_) => "kubernetes.URL",
                Opaque::Quantity(_) => "kubernetes.Quantity",
                Opaque::Ip(_) => "net.IP",
                Opaque::Cidr(_) => "net.CIDR",
                Opaque::Semver(_) => "kubernetes.Semver",
                Opaque::Format(_) => "kubernetes.NamedFormat",
                Opaque::Authorization(stage) => stage.type_name(),
            },
        }
    }

    /// What `size` returns for it.
    pub(crate) fn size(&self) -> Option<usize> {
        match self {
            Self::String(text) => Some(text.chars().count()),
            Self::Bytes(bytes) => Some(bytes.len()),
            Self::List(list) => Some(list.len()),
            Self::Map(map) => Some(map.len()),
            _ => None,
        }
    }

    /// The content of a string or of bytes.
    pub(crate) fn as_bytes(&self) -> Option<&[u8]> {
        match self {
            Self::String(text) => Some(text.as_bytes()),
            Self::Bytes(bytes) => Some(bytes),
            _ => None,
        }
    }

    fn nesting(&self) -> usize {
        match self {
            Self::List(list) => list.nesting(),
            Self::Map(map) => map.nesting(),
            Self::Optional(Some(inner)) => 1 + inner.nesting(),
            _ => 0,
        }
    }
}

fn nesting_around<'v, 'a: 'v>(parts: impl IntoIterator<Item = &'v Value<'a>>) -> Result<usize> {
    match parts.into_iter().map(Value::nesting).max().unwrap_or(0) {
        inner if inner < MAX_NESTING => Ok(inner + 1),
        _ => Err(format!("a value may not be nested more than {MAX_NESTING} levels deep").into()),
    }
}

impl From<bool> for Value<'_> {
    fn from(value: bool) -> Self {
        Self::Bool(value)
    }
}

impl From<Opaque> for Value<'_> {
    fn from(opaque: Opaque) -> Self {
        Self::Opaque(opaque.into())
    }
}

impl fmt::Display for Value<'_> {
    /// As `string()` converts it. A value that has no such form shows its type.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("null"),
            Self::Bool(value) => value.fmt(f),
            Self::Int(number) => number.fmt(f),
            Self::Uint(number) => number.fmt(f),
            Self::Double(number) => f.write_str(&go::format_float(*number)),
            Self::String(text) => f.write_str(text),
            Self::Bytes(bytes) => f.write_str(&String::from_utf8_lossy(bytes)),
            Self::Duration(nanos) => write!(f, "{}s", go::seconds(*nanos)),
            Self::Timestamp(timestamp) => timestamp.fmt(f),
            Self::Type(name) => f.write_str(name),
            Self::Opaque(opaque) => match &**opaque {
                Opaque::Ip(address) => address.fmt(f),
                Opaque::Cidr(cidr) => cidr.fmt(f),
                _ => f.write_str(self.type_name()),
            },
            _ => f.write_str(self.type_name()),
        }
    }
}
