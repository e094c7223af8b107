//! Reads every object of the real server both as JSON and as protobuf, which must say the same.

use anyhow::{Context, Result};
use rollcall_objects::codec::decode_protobuf;
use rollcall_objects::schema::Schema;

use super::{comparable, report};
use crate::api::{Api, Fields};

/// Returns how many objects were read, and how many of them differ.
pub(super) async fn check_all(api: &Api) -> Result<(usize, usize)> {
    let (mut decoded, mut misread) = (0, 0);
    // Leases change between the two reads.
    for kind in Schema::get().stored_kinds().filter(|kind| kind.name() != "Lease") {
        let root = if kind.group().is_empty() { "api" } else { "apis" };
        let path = format!("/{root}/{}/{}", kind.api_version(), kind.plural());
        let request =
            http::Request::get(&path).header("accept", "application/vnd.kubernetes.protobuf");
        let mut found = decode_protobuf(api.exchange(request.body(Vec::new())?).await?.body())
            .context(path.clone())?;
        let mut expected = api.get(&path).await?;
        let message = Schema::get()
            .message_of(kind.api_version(), &format!("{kind}List"))
            .context("no list")?;
        // Both get the same treatment, as the schema's defaults reach into fields that JSON omits.
        for list in [&mut expected, &mut found] {
            let unknown = message.conform(list)?;
            list["unknown"] = unknown.into();
            comparable::blur(list);
        }
        decoded += expected.items("/items").len();
        misread += usize::from(report(&path, &expected, &found));
    }
    Ok((decoded, misread))
}
