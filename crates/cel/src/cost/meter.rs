//! Stops an evaluation that costs too much.

use std::cell::Cell;

use crate::error::{Result, RuntimeError};
use crate::value::Value;

/// What one expression may cost.
const LIMIT: u64 = 1_000_000;
/// So an expression allocates at most 256 MB, or compares at most 64 million values.
const STEPS_PER_UNIT: u64 = 64;
const BYTES_READ_PER_STEP: usize = 32;
const BYTES_ALLOCATED_PER_STEP: usize = 4;

/// Counts Kubernetes' units of cost, and beside them the steps of work that were really done.
///
/// Kubernetes charges a unit or so for some operations of any size, such as joining two lists or
/// comparing two objects, and relies on a timeout. There is no clock here, so steps bound those.
#[derive(Default)]
pub(crate) struct Meter {
    units: Cell<u64>,
    steps: Cell<u64>,
}

impl Meter {
    pub(crate) fn cost(&self) -> u64 {
        self.units.get().max(self.steps.get() / STEPS_PER_UNIT)
    }

    pub(crate) fn units(&self) -> u64 {
        self.units.get()
    }

    pub(crate) fn charge(&self, units: u64) -> Result<()> {
        self.add(&self.units, units)
    }

    pub(crate) fn refund(&self, units: u64) {
        self.units.set(self.units.get().saturating_sub(units));
    }

    pub(crate) fn work(&self, steps: usize) -> Result<()> {
        self.add(&self.steps, steps as u64)
    }

    /// For a look at each value, but not at its elements.
    pub(crate) fn read<'v, 'a: 'v>(
        &self,
        values: impl IntoIterator<Item = &'v Value<'a>>,
    ) -> Result<()> {
        let bytes = |value: &Value| value.as_bytes().map_or(0, <[u8]>::len);
        self.work(values.into_iter().map(|value| 1 + bytes(value) / BYTES_READ_PER_STEP).sum())
    }

    pub(crate) fn allocate_bytes(&self, count: usize) -> Result<()> {
        self.work(count / BYTES_ALLOCATED_PER_STEP)
    }

    pub(crate) fn allocate_values(&self, count: usize) -> Result<()> {
        self.allocate_bytes(count.saturating_mul(size_of::<Value>()))
    }

    fn add(&self, counter: &Cell<u64>, amount: u64) -> Result<()> {
        counter.set(counter.get().saturating_add(amount));
        if self.cost() > LIMIT { Err(RuntimeError::CostLimit) } else { Ok(()) }
    }
}
