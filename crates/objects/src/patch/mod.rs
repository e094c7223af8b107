//! Patches of JSON.

mod merge;
mod strategic;

pub use merge::merge_patch;
pub use strategic::{InvalidPatch, apply_strategic_merge};
