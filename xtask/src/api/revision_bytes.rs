//! A ControllerRevision's `data`, exactly as stored.
//!
//! A real server's JSON will not do: it compacts `data` and escapes `<`, `>` and `&` on the way
//! out, which hides the very differences that make stock roll every pod.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use futures_util::AsyncReadExt;
use http::{Request, header};
use serde_json::value::RawValue;

use super::{Api, Kind};

impl Api {
    pub(crate) async fn revision_data(&self, namespace: &str, name: &str) -> Result<String> {
        let path = Kind::ControllerRevision.object(namespace, name);
        let request = Request::get(&path)
            .header(header::ACCEPT, "application/vnd.kubernetes.protobuf, application/json")
            .body(Vec::new())?;
        let body = self.client.request_stream(request).await;
        let mut body = Box::pin(body.with_context(|| format!("GET {path}"))?);
        let mut reply = Vec::new();
        body.read_to_end(&mut reply).await?;

        let Some(envelope) = reply.strip_prefix(b"k8s\0") else {
            // The sandbox speaks only JSON, and replies with the text that it stores.
            let fields: BTreeMap<&str, &RawValue> = serde_json::from_slice(&reply)?;
            return Ok(fields.get("data").context("it has no data")?.get().to_owned());
        };
        let revision = field(envelope, 2)?;
        let data = field(revision, 2)?;
        Ok(String::from_utf8(field(data, 1)?.to_vec())?)
    }
}

/// Field `number` of a message in which it, and all before it, are length-delimited.
fn field(mut message: &[u8], number: usize) -> Result<&[u8]> {
    loop {
        let tag = varint(&mut message)?;
        let length = varint(&mut message)?;
        let value = message.split_off(..length).context("truncated protobuf")?;
        if tag >> 3 == number {
            return Ok(value);
        }
    }
}

fn varint(message: &mut &[u8]) -> Result<usize> {
    let mut value = 0;
    for shift in (0..usize::BITS).step_by(7) {
        let byte = message.split_off_first().context("truncated protobuf")?;
        value |= usize::from(byte & 0x7f) << shift;
        if byte & 0x80 == 0 {
            return Ok(value);
        }
    }
    bail!("overlong protobuf number")
}

#[cfg(test)]
mod tests {
    use super::field;

    #[test]
    fn finds_a_field_behind_a_long_one() {
        let message = [&[0x0a, 0x82, 0x01][..], &[0; 130], b"\x12\x02<&"].concat();
        assert_eq!(field(&message, 2).unwrap(), b"<&");
        assert!(field(&message, 3).is_err());
    }
}
