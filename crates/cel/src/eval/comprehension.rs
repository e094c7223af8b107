//! Runs `all`, `exists`, `map`, `filter` and their like.

use super::{Interpreter, Verdict};
use crate::cost;
use crate::error::{Result, RuntimeError};
use crate::syntax::{Comprehension, Fold};
use crate::value::{MapBuilder, Value};

/// A key or an index, and its value.
type Entries<'r, 'a> = Box<dyn Iterator<Item = Result<(Value<'a>, Value<'a>)>> + 'r>;

impl<'a> Interpreter<'_, 'a> {
    pub(super) fn comprehension(&mut self, comprehension: &'a Comprehension) -> Result<Value<'a>> {
        let range = self.eval(&comprehension.range)?;
        let has_two = comprehension.variables.len() == 2;
        let entries: Entries = match &range {
            Value::Map(map) => map.iter(),
            Value::List(list) => Box::new(list.iter().enumerate().map(move |(index, item)| {
                item.map(
                    |item| if has_two { (Value::count(index), item) } else { (item, Value::Null) },
                )
            })),
            other => Err(format!("got '{}', expected iterable type", go_type(other)))?,
        };
        self.meter.charge(1)?;
        let outer = self.locals.len();
        let result = match comprehension.fold {
            Fold::All | Fold::Exists => self.quantify(comprehension, entries),
            _ => self.collect(comprehension, entries),
        };
        self.locals.truncate(outer);
        result
    }

    fn bind(&mut self, outer: usize, count: usize, (key, value): (Value<'a>, Value<'a>)) {
        self.locals.truncate(outer);
        self.locals.extend([key, value].into_iter().take(count));
    }

    fn quantify(
        &mut self,
        it: &'a Comprehension,
        mut entries: Entries<'_, 'a>,
    ) -> Result<Value<'a>> {
        let (outer, decisive) = (self.locals.len(), it.fold == Fold::Exists);
        let mut verdict = Verdict::new(decisive);
        let loop_condition = 2 + u64::from(decisive);
        while let Some(entry) = entries.next() {
            self.meter.charge(loop_condition + 1)?;
            self.bind(outer, it.variables.len(), entry?);
            if verdict.is_decided_by(self.condition(&it.body))? {
                self.meter.charge(entries.next().map_or(0, |_| loop_condition))?;
                return Ok(decisive.into());
            }
        }
        verdict.undecided()
    }

    fn collect(&mut self, it: &'a Comprehension, entries: Entries<'_, 'a>) -> Result<Value<'a>> {
        let outer = self.locals.len();
        let mut output = Output::default();
        for entry in entries {
            let entry = entry?;
            let key = entry.0.clone();
            self.bind(outer, it.variables.len(), entry);
            self.meter.allocate_values(1)?;
            if it.filter.as_ref().map_or(Ok(true), |filter| self.condition(filter))? {
                let value = self.eval(&it.body)?;
                output.add(it.fold, key, value, self.meter)?;
            }
        }
        match it.fold {
            Fold::ExistsOne => self.meter.charge(1).map(|()| Value::Bool(output.matches == 1)),
            Fold::List => Value::list(output.items),
            _ => Ok(output.entries.build()),
        }
    }
}

#[derive(Default)]
struct Output<'a> {
    matches: usize,
    items: Vec<Value<'a>>,
    entries: MapBuilder<'a>,
}

impl<'a> Output<'a> {
    fn add(
        &mut self,
        fold: Fold,
        key: Value<'a>,
        value: Value<'a>,
        meter: &cost::Meter,
    ) -> Result<()> {
        match (fold, value) {
            (Fold::ExistsOne, Value::Bool(false)) => Ok(()),
            (Fold::ExistsOne, Value::Bool(true)) => {
                self.matches += 1;
                meter.charge(2)
            }
            (Fold::List, value) => {
                self.items.push(value);
                meter.charge(cost::LIST + 2)
            }
            (Fold::MapValues, value) => {
                self.insert((key, value), meter)?;
                meter.charge(3)
            }
            (Fold::MapEntries, Value::Map(map)) => {
                map.iter().try_for_each(|entry| self.insert(entry?, meter))?;
                meter.charge(2)
            }
            _ => Err(RuntimeError::no_such_overload()),
        }
    }

    fn insert(&mut self, (key, value): (Value<'a>, Value<'a>), meter: &cost::Meter) -> Result<()> {
        meter.allocate_values(3)?;
        meter.read([&key])?;
        if self.entries.insert(key.clone(), value)? {
            return Ok(());
        }
        Err(format!("insert failed: key {key} already exists").into())
    }
}

/// cel-go names its own type in this message.
fn go_type(value: &Value) -> &'static str {
    match value {
        Value::Null => "types.Null",
        Value::Bool(_) => "types.Bool",
        Value::Int(_) => "types.Int",
        Value::Uint(_) => "types.Uint",
        Value::Double(_) => "types.Double",
        Value::String(_) => "types.String",
        other => other.type_name(),
    }
}
