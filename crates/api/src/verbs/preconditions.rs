//! What a request assumes of the stored object.

use rollcall_objects::status::StatusError;
use rollcall_objects::{Key, Kind, Preconditions};
use serde_json::Value;

use crate::errors::Result;
use crate::{Fields, Stored};

/// Refuses metadata that names another UID than the stored object's, or any if there is none.
pub(super) fn check_uid(
    kind: Kind,
    key: &Key,
    metadata: &Value,
    stored: Option<&Stored>,
) -> Result<()> {
    let (wanted, found) =
        (metadata["uid"].text(), stored.map(|stored| stored.identity().uid).unwrap_or_default());
    if wanted.is_empty() || found == wanted {
        return Ok(());
    }
    let cause =
        format!("Precondition failed: UID in precondition: {wanted}, UID in object meta: {found}");
    Err(StatusError::conflict(kind, &key.name, cause))
}

/// Refuses metadata that names another version than the stored object's.
pub(super) fn check_version(kind: Kind, metadata: &Value, stored: &Value) -> Result<()> {
    let (wanted, stored) = (metadata["resourceVersion"].text(), &stored["metadata"]);
    if matches!(wanted, "" | "0") || stored["resourceVersion"] == wanted {
        return Ok(());
    }
    let cause = "the object has been modified; please apply your changes to the latest version and try again";
    Err(StatusError::conflict(kind, stored["name"].text(), cause))
}

/// Refuses a deletion whose preconditions do not hold.
pub(super) fn check_deletion(
    kind: Kind,
    preconditions: &Preconditions,
    stored: &Stored,
) -> Result<()> {
    let identity = stored.identity();
    let cause = match preconditions {
        Preconditions { uid: Some(uid), .. } if *uid != identity.uid => format!(
            "the UID in the precondition ({uid}) does not match the UID in record ({}). The object might have been deleted and then recreated",
            identity.uid
        ),
        Preconditions { resource_version: Some(version), .. } if *version != identity.version => {
            format!(
                "the ResourceVersion in the precondition ({version}) does not match the ResourceVersion in record ({}). The object might have been modified",
                identity.version
            )
        }
        _ => return Ok(()),
    };
    Err(StatusError::conflict_on(kind.group(), kind.name(), &stored.key.name, cause))
}
