//! A bound on how often a strategic merge may read the lists that it merges into.

use serde_json::Value;

use super::InvalidPatch;

/// Lets a patch name an item twice, as one for port 53 over both TCP and UDP does.
const SPARE_STEPS: usize = 100_000;
const BYTES_PER_STEP: usize = 64;

/// The steps that are left.
///
/// A patch reads a list at most twice, to delete and to merge, unless it repeats the key of the
/// item around that list. Each repeat reads the list again, which would take quadratic time.
pub(super) struct Budget(usize);

impl Budget {
    pub(super) fn for_target(target: &Value) -> Self {
        Self(2 * steps(target) + SPARE_STEPS)
    }

    /// Pays for one look at an item of a list, which hashes its key if it has one.
    pub(super) fn spend(&mut self, key: Option<&Value>) -> Result<(), InvalidPatch> {
        self.0 = self.0.checked_sub(key.map_or(1, steps)).ok_or(InvalidPatch::TooRepetitive)?;
        Ok(())
    }
}

fn steps(value: &Value) -> usize {
    1 + match value {
        Value::String(text) => text.len() / BYTES_PER_STEP,
        Value::Array(items) => items.iter().map(steps).sum(),
        Value::Object(fields) => {
            fields.iter().map(|(name, it)| name.len() / BYTES_PER_STEP + steps(it)).sum()
        }
        _ => 0,
    }
}
