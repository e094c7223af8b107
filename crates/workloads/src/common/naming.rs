//! Names for the objects that stand for one template: ReplicaSets and revisions.

use rollcall_engine::Write;
use serde_json::json;

use super::Owner;

/// The owner's name, cut to fit, and a hash.
pub(crate) fn hashed_name(owner: &str, hash: &str) -> String {
    const LONGEST_NAME: usize = 253;
    let stem: String = owner.chars().take(LONGEST_NAME - 1 - hash.len()).collect();
    // A dash may not follow a dot.
    format!("{}-{hash}", stem.trim_end_matches('.'))
}

/// Records that the name for the current template is taken, which gives it another.
pub(crate) fn count_collision(owner: &Owner<'_>, so_far: Option<u32>) -> Write {
    let patch = json!({"status": {"collisionCount": so_far.unwrap_or(0).saturating_add(1)}});
    Write::patch_status(owner.kind, owner.meta, patch)
}
