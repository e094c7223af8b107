//! Equality and order. Numbers compare across their types.

use std::cmp::Ordering;

use super::{List, Map, Value};
use crate::cost::Meter;
use crate::error::{Result, RuntimeError};

impl Value<'_> {
    /// Values of different types are unequal.
    pub(crate) fn equals(&self, other: &Self, meter: &Meter) -> Result<bool> {
        meter.read([self])?;
        Ok(match (self, other) {
            (Self::Null, Self::Null)
            | (Self::Optional(None), Self::Optional(None))
            | (Self::Variables, Self::Variables) => true,
            (Self::String(left), Self::String(right)) => left == right,
            (Self::List(left), Self::List(right)) => left.equals(right, meter)?,
            (Self::Map(left), Self::Map(right)) => left.equals(right, meter)?,
            (Self::Optional(Some(left)), Self::Optional(Some(right))) => {
                left.equals(right, meter)?
            }
            (Self::Type(left), Self::Type(right)) => left == right,
            (Self::Opaque(left), Self::Opaque(right)) => left == right,
            _ => self.order(other) == Some(Some(Ordering::Equal)),
        })
    }

    pub(crate) fn compare(&self, other: &Self) -> Result<Ordering> {
        let order = self.order(other).ok_or_else(RuntimeError::no_such_overload)?;
        Ok(order.ok_or("NaN values cannot be ordered")?)
    }

    /// Whether it is a list or a map of a custom object. The server has types of its own for those,
    /// which are stricter in comparisons and never count as zero.
    pub(crate) fn has_schema(&self) -> bool {
        matches!(self, Self::List(List::Json(_, Some(_))) | Self::Map(Map::Json(_, Some(_))))
    }

    pub(crate) fn is_ordered(&self) -> bool {
        self.order(self).is_some()
    }

    /// `None` for types that have no order, and `Some(None)` for NaN.
    fn order(&self, other: &Self) -> Option<Option<Ordering>> {
        Some(Some(match (self, other) {
            (Self::Bool(left), Self::Bool(right)) => left.cmp(right),
            (Self::Int(left), Self::Int(right)) | (Self::Duration(left), Self::Duration(right)) => {
                left.cmp(right)
            }
            (Self::Uint(left), Self::Uint(right)) => left.cmp(right),
            (Self::Int(left), Self::Uint(right)) => i128::from(*left).cmp(&(*right).into()),
            (Self::Uint(left), Self::Int(right)) => i128::from(*left).cmp(&(*right).into()),
            (Self::String(left), Self::String(right)) => left.cmp(right),
            (Self::Bytes(left), Self::Bytes(right)) => left.cmp(right),
            (Self::Timestamp(left), Self::Timestamp(right)) => {
                left.unix_nanos().cmp(&right.unix_nanos())
            }
            _ => return Some(self.as_double()?.partial_cmp(&other.as_double()?)),
        }))
    }

    pub(crate) fn as_double(&self) -> Option<f64> {
        match *self {
            Self::Int(number) => Some(number as f64),
            Self::Uint(number) => Some(number as f64),
            Self::Double(number) => Some(number),
            _ => None,
        }
    }
}
