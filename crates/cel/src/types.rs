//! The types that the checker gives to expressions.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use crate::schema::{Schema, escaping};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Type {
    Dyn,
    /// Of an expression whose error is reported already. It fits everywhere.
    Error,
    Null,
    Bool,
    Int,
    Uint,
    Double,
    String,
    Bytes,
    Duration,
    Timestamp,
    List(Arc<Type>),
    Map(Arc<Type>, Arc<Type>),
    Optional(Arc<Type>),
    /// The type of a type, such as of the expression `int`.
    Meta(Arc<Type>),
    Object(Arc<ObjectType>),
    /// A library's own type, by its full name.
    Opaque(&'static str),
    /// A parameter of a signature, or a type that is still to be inferred.
    Variable(usize),
}

/// An object with known fields. Two are the same type if they have the same name.
#[derive(Clone, Debug)]
pub(crate) struct ObjectType {
    pub(crate) name: String,
    /// By their names in JSON.
    pub(crate) properties: BTreeMap<String, Schema>,
}

impl PartialEq for ObjectType {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl ObjectType {
    /// The property that an expression selects with this name.
    pub(crate) fn field(&self, name: &str) -> Option<&Schema> {
        let property = escaping::unescape(name);
        let is_spelled_right =
            escaping::is_reserved(name) || escaping::escape(&property).is_some_and(|it| it == name);
        self.properties.get(&*property).filter(|schema| is_spelled_right && schema.is_typed())
    }
}

impl Type {
    pub(crate) fn list(item: Self) -> Self {
        Self::List(item.into())
    }

    pub(crate) fn map(key: Self, value: Self) -> Self {
        Self::Map(key.into(), value.into())
    }

    pub(crate) fn optional(inner: Self) -> Self {
        Self::Optional(inner.into())
    }

    pub(crate) fn object<'a>(
        name: &str,
        fields: impl IntoIterator<Item = (&'a str, Self)>,
    ) -> Self {
        let properties =
            fields.into_iter().map(|(name, ty)| (name.to_owned(), Schema::declared(ty))).collect();
        Self::Object(Arc::new(ObjectType { name: name.to_owned(), properties }))
    }

    /// The type that a name such as `int` stands for in an expression.
    pub(crate) fn named(name: &str) -> Option<Self> {
        Some(match name {
            "null_type" => Self::Null,
            "bool" => Self::Bool,
            "int" => Self::Int,
            "uint" => Self::Uint,
            "double" => Self::Double,
            "string" => Self::String,
            "bytes" => Self::Bytes,
            "google.protobuf.Duration" => Self::Duration,
            "google.protobuf.Timestamp" => Self::Timestamp,
            "list" => Self::list(Self::Dyn),
            "map" => Self::map(Self::Dyn, Self::Dyn),
            "optional_type" => Self::optional(Self::Dyn),
            "type" => Self::Opaque("type"),
            "net.IP" => Self::Opaque("net.IP"),
            "net.CIDR" => Self::Opaque("net.CIDR"),
            _ => return None,
        })
    }

    /// Its name at run time, where types have no parameters.
    pub(crate) fn name(&self) -> &str {
        match self {
            Self::Dyn | Self::Variable(_) => "dyn",
            Self::Error => "!error!",
            Self::Null => "null_type",
            Self::Bool => "bool",
            Self::Int => "int",
            Self::Uint => "uint",
            Self::Double => "double",
            Self::String => "string",
            Self::Bytes => "bytes",
            Self::Duration => "google.protobuf.Duration",
            Self::Timestamp => "google.protobuf.Timestamp",
            Self::List(_) => "list",
            Self::Map(..) => "map",
            Self::Optional(_) => "optional_type",
            Self::Meta(_) => "type",
            Self::Object(object) => &object.name,
            Self::Opaque(name) => name,
        }
    }

    pub(crate) fn parameters(&self) -> impl Iterator<Item = &Self> {
        let parameters = match self {
            Self::List(inner) | Self::Optional(inner) | Self::Meta(inner) => [Some(inner), None],
            Self::Map(key, value) => [Some(key), Some(value)],
            _ => [None, None],
        };
        parameters.into_iter().flatten().map(Arc::as_ref)
    }

    pub(crate) fn map_parameters(&self, mut change: impl FnMut(&Self) -> Self) -> Self {
        match self {
            Self::List(item) => Self::list(change(item)),
            Self::Map(key, value) => Self::map(change(key), change(value)),
            Self::Optional(inner) => Self::optional(change(inner)),
            Self::Meta(inner) => Self::Meta(change(inner).into()),
            other => other.clone(),
        }
    }

    /// Whether all its values have the size 1.
    pub(crate) fn is_scalar(&self) -> bool {
        use Type::{Bool, Double, Duration, Int, Timestamp, Uint};
        match self {
            Self::Optional(inner) => inner.is_scalar(),
            other => matches!(other, Bool | Int | Uint | Double | Duration | Timestamp),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("null"),
            Self::Duration => f.write_str("duration"),
            Self::Timestamp => f.write_str("timestamp"),
            Self::Map(key, value) => write!(f, "map({key}, {value})"),
            Self::List(inner) | Self::Optional(inner) | Self::Meta(inner) => {
                write!(f, "{}({inner})", self.name())
            }
            other => f.write_str(other.name()),
        }
    }
}
