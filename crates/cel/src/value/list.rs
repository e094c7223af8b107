//! Lists. One that its schema calls a set or a map is compared and joined without regard to order.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde_json::Value as Json;

use super::map::Key;
use super::{Value, nesting_around};
use crate::cost::Meter;
use crate::error::Result;
use crate::schema::{ListType, Schema, Shape};

#[derive(Clone, Debug)]
pub(crate) enum List<'a> {
    Json(&'a [Json], Option<&'a Schema>),
    Built(Rc<Built<'a>>),
}

#[derive(Debug)]
pub(crate) struct Built<'a> {
    items: Vec<Value<'a>>,
    schema: Option<&'a Schema>,
    nesting: usize,
}

/// What tells an item of a set or a map from the others.
type Identity<'a> = Vec<Option<Key<'a>>>;

impl<'a> List<'a> {
    pub(super) fn built(items: Vec<Value<'a>>, schema: Option<&'a Schema>) -> Result<Self> {
        let nesting = nesting_around(&items)?;
        Ok(Self::Built(Rc::new(Built { items, schema, nesting })))
    }

    pub(crate) fn len(&self) -> usize {
        match self {
            Self::Json(items, _) => items.len(),
            Self::Built(built) => built.items.len(),
        }
    }

    pub(crate) fn get(&self, index: usize) -> Option<Result<Value<'a>>> {
        match self {
            Self::Json(items, schema) => {
                Some(Value::read(items.get(index)?, schema.and_then(Schema::element)))
            }
            Self::Built(built) => built.items.get(index).cloned().map(Ok),
        }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = Result<Value<'a>>> {
        (0..).map_while(|index| self.get(index))
    }

    pub(crate) fn contains(&self, wanted: &Value<'a>, meter: &Meter) -> Result<bool> {
        for item in self.iter() {
            if item?.equals(wanted, meter)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub(crate) fn concat(&self, other: &Self, meter: &Meter) -> Result<Self> {
        meter.allocate_values(self.len() + other.len())?;
        let mut items = self.iter().collect::<Result<Vec<_>>>()?;
        let mut positions = self.positions(meter)?;
        for item in other.iter() {
            let item = item?;
            match self.identity(&item, meter)?.map(|id| *positions.entry(id).or_insert(items.len()))
            {
                Some(position) if position < items.len() => items[position] = item,
                _ => items.push(item),
            }
        }
        Self::built(items, self.schema())
    }

    pub(super) fn equals(&self, other: &Self, meter: &Meter) -> Result<bool> {
        if self.len() != other.len() {
            return Ok(false);
        }
        let positions = self.positions(meter)?;
        for (index, item) in other.iter().enumerate() {
            let item = item?;
            let position = match self.identity(&item, meter)? {
                Some(identity) => positions.get(&identity).copied(),
                None => Some(index),
            };
            match position.and_then(|position| self.get(position)).transpose()? {
                Some(own) if own.equals(&item, meter)? => {}
                _ => return Ok(false),
            }
        }
        Ok(true)
    }

    pub(super) fn schema(&self) -> Option<&'a Schema> {
        match self {
            Self::Json(_, schema) => *schema,
            Self::Built(built) => built.schema,
        }
    }

    pub(super) fn nesting(&self) -> usize {
        match self {
            Self::Json(..) => 0,
            Self::Built(built) => built.nesting,
        }
    }

    fn list_type(&self) -> &'a ListType {
        match self.schema().map(|schema| &schema.shape) {
            Some(Shape::List(_, list_type)) => list_type,
            _ => &ListType::Atomic,
        }
    }

    /// `None` where only its position identifies an item.
    fn identity(&self, item: &Value<'a>, meter: &Meter) -> Result<Option<Identity<'a>>> {
        let parts = match (self.list_type(), item) {
            (ListType::Set, _) if Key::of(item).is_some() => vec![Some(item.clone())],
            (ListType::Map(keys), Value::Map(map)) => {
                keys.iter().map(|key| map.property(key).transpose()).collect::<Result<_>>()?
            }
            _ => return Ok(None),
        };
        meter.read(parts.iter().flatten())?;
        Ok(Some(parts.iter().map(|part| part.as_ref().and_then(Key::of)).collect()))
    }

    fn positions(&self, meter: &Meter) -> Result<BTreeMap<Identity<'a>, usize>> {
        let mut positions = BTreeMap::new();
        if !matches!(self.list_type(), ListType::Atomic) {
            meter.allocate_values(self.len())?;
            for (index, item) in self.iter().enumerate() {
                positions.extend(self.identity(&item?, meter)?.map(|identity| (identity, index)));
            }
        }
        Ok(positions)
    }
}
