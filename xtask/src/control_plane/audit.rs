//! The API server's own record of what rollcall asked of it.

use std::fs;
use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{ControlPlane, User};
use crate::api::Fields;

const LOG: &str = "audit.log";

/// One request, whatever its answer.
#[derive(Debug)]
pub(crate) struct Call {
    pub(crate) verb: String,
    pub(crate) resource: String,
    pub(crate) namespace: String,
    pub(crate) received: Timestamp,
}

impl Call {
    pub(crate) fn is_write(&self) -> bool {
        !["get", "list", "watch"].contains(&&*self.verb)
            && self.resource != "selfsubjectaccessreviews"
    }
}

/// Writes the policy into `state`, and returns the API server's flags.
pub(super) fn flags(state: &Path, logs: &Path) -> Result<[String; 3]> {
    let path = state.join("audit-policy.json");
    let policy = json!({
        "apiVersion": "audit.k8s.io/v1",
        "kind": "Policy",
        "omitStages": ["ResponseStarted", "ResponseComplete"],
        "rules": [{"level": "Metadata", "users": [User::Rollcall.name(), User::Nobody.name(), User::Measured.name()]}],
    });
    fs::write(&path, policy.to_string())?;
    Ok([
        format!("--audit-policy-file={}", path.display()),
        format!("--audit-log-path={}", logs.join(LOG).display()),
        // In MB. A log that rotated would lose its beginning.
        "--audit-log-maxsize=10000".to_owned(),
    ])
}

impl ControlPlane {
    /// The requests of a user other than the admin that came after `since`, in order.
    pub(crate) fn calls(&self, user: User, since: Timestamp) -> Result<Vec<Call>> {
        let (log, mut calls) = (fs::read_to_string(self.logs().join(LOG))?, Vec::new());
        // The last line may be half written.
        for line in log.split_inclusive('\n').filter(|line| line.ends_with('\n')) {
            let entry: Value = line.parse()?;
            let received = entry.text("/requestReceivedTimestamp").parse()?;
            if entry.text("/user/uid") == user.uid() && received > since {
                let [verb, resource, namespace] =
                    ["/verb", "/objectRef/resource", "/objectRef/namespace"]
                        .map(|it| entry.text(it).to_owned());
                calls.push(Call { verb, resource, namespace, received });
            }
        }
        Ok(calls)
    }
}
