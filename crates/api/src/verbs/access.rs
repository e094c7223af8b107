//! Questions about what a user may do.

use rollcall_objects::Kind;
use rollcall_objects::rbac::Access;
use serde_json::Value;

use crate::authz::{Decision, authorize, require_access, review_access, review_rules};
use crate::errors::Result;
use crate::{Api, UserInfo};

impl Api {
    /// Whether a user may do something.
    pub fn authorize(&self, user: &UserInfo, access: &Access<'_>) -> Decision {
        authorize(&self.state, user, access)
    }

    /// Refuses, with a 403, what a user may not do.
    pub fn require_access(&self, user: &UserInfo, access: &Access<'_>) -> Result<()> {
        require_access(&self.state, user, access)
    }

    /// The `status` of one of the three kinds of access review, which `caller` has posted.
    pub fn review_access(&self, kind: Kind, review: &Value, caller: &UserInfo) -> Result<Value> {
        review_access(&self.state, kind, review, caller)
    }

    /// The `status` of a SelfSubjectRulesReview.
    pub fn review_rules(&self, review: &Value, caller: &UserInfo) -> Result<Value> {
        review_rules(&self.state, review, caller)
    }
}
