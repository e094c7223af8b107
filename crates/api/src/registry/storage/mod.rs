//! `storage.k8s.io`.

pub(super) mod attachment;
pub(super) mod class;
pub(super) mod csi;

use crate::Fields;
use crate::validation::FieldPath;

const MAX_MAP_BYTES: usize = 256 << 10;

fn bounded_map(map: &FieldPath<'_>) {
    let size = map.value.entries().map(|(key, value)| key.len() + value.text().len()).sum();
    map.at_most_bytes(size, MAX_MAP_BYTES);
}
