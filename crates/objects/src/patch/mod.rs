//! Patches of JSON.

mod apply;
mod budget;
mod merge;
#[cfg(test)]
mod oracle;
#[cfg(test)]
mod properties;
#[cfg(test)]
mod samples;
mod strategic;

pub use apply::apply_patch;
pub use merge::merge_patch;
pub use strategic::{InvalidPatch, apply_strategic_merge};
