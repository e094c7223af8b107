//! ValidatingAdmissionPolicy.

use serde_json::Value;

use crate::attributes::Attributes;
use crate::errors::Result;

/// Evaluates each policy that is bound to this request.
pub(super) fn validate(attributes: &Attributes<'_>, _object: &Value) -> Result<()> {
    if attributes.kind.name() == "ValidatingAdmissionPolicy" {
        attributes.warn("rollcall's sandbox stores admission policies, and never evaluates them");
    }
    Ok(())
}
