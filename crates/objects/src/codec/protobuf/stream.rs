//! Lists and watches, cut into objects as their bytes arrive.

use super::wire::{Payload, Records};
use super::{InvalidProtobuf, MAGIC, envelope};

/// No server stores an object of a tenth of this size.
const LARGEST_PIECE: u64 = 64 << 20;
/// A tag and a length take at most this many bytes.
const LONGEST_HEADER: usize = 20;

/// A part of a list.
#[derive(Debug, PartialEq)]
pub enum ListPiece<'a> {
    /// The list's version, and the token of its next page or nothing.
    Position(&'a str, &'a str),
    /// One object.
    Item(&'a [u8]),
    /// Its last object has been read.
    End,
}

/// Reads a list, which is one message however long, without ever holding all of it.
#[derive(Default)]
pub struct ListReader {
    has_begun: bool,
    /// Once within the list, how many of its bytes are to come.
    left: Option<u64>,
}

/// One event of a watch.
#[derive(Debug, PartialEq)]
pub struct WatchFrame<'a> {
    /// Such as `MODIFIED`.
    pub r#type: &'a str,
    /// Its object.
    pub object: &'a [u8],
}

impl ListReader {
    /// Takes the next piece off `bytes`, unless more must arrive first.
    pub fn next<'a>(
        &mut self,
        bytes: &mut &'a [u8],
    ) -> Result<Option<ListPiece<'a>>, InvalidProtobuf> {
        if !self.has_begun {
            let Some(magic) = bytes.split_off(..MAGIC.len()) else { return Ok(None) };
            self.has_begun = envelope(magic).map(|_| true)?;
        }
        while self.left != Some(0) {
            let mut records = Records(bytes);
            let (number, length) =
                match records.varint().and_then(|tag| Ok((tag >> 3, records.varint()?))) {
                    Err(_) if bytes.len() < LONGEST_HEADER => return Ok(None),
                    header => header?,
                };
            if (self.left, number) == (None, 2) {
                (self.left, *bytes) = (Some(length), records.0);
                continue;
            }
            let Some(payload) = records.0.split_off(..bounded(length)?) else { return Ok(None) };
            let taken = std::mem::replace(bytes, records.0).len() - bytes.len();
            let Some(left) = &mut self.left else { continue };
            *left =
                left.checked_sub(taken as u64).ok_or("an item runs past the end of its list")?;
            let text = |number| Payload::Bytes(payload).bytes_at(number)?.text();
            match number {
                1 => return Ok(Some(ListPiece::Position(text(2)?, text(3)?))),
                2 => return Ok(Some(ListPiece::Item(payload))),
                _ => {}
            }
        }
        Ok(Some(ListPiece::End))
    }
}

impl<'a> WatchFrame<'a> {
    /// Takes the next frame off `bytes`, unless more must arrive first.
    pub fn next(bytes: &mut &'a [u8]) -> Result<Option<Self>, InvalidProtobuf> {
        let Some((length, mut rest)) = bytes.split_first_chunk() else { return Ok(None) };
        let Some(frame) = rest.split_off(..bounded(u32::from_be_bytes(*length).into())?) else {
            return Ok(None);
        };
        *bytes = rest;
        let event = Payload::Bytes(frame);
        let object = envelope(event.bytes_at(2)?.bytes_at(1)?.bytes()?)?.bytes_at(2)?.bytes()?;
        Ok(Some(Self { r#type: event.bytes_at(1)?.text()?, object }))
    }
}

fn bounded(length: u64) -> Result<usize, InvalidProtobuf> {
    let length = Some(length).filter(|it| *it <= LARGEST_PIECE).and_then(|it| it.try_into().ok());
    length.ok_or_else(|| "an object of more than 64 MiB".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn field(number: u8, content: &[u8]) -> Vec<u8> {
        let length = [content.len() as u8 | 0x80, (content.len() >> 7) as u8];
        [&[number << 3 | 2][..], &length, content].concat()
    }

    fn enveloped(object: &[u8]) -> Vec<u8> {
        [MAGIC, &field(1, b"its type"), &field(2, object), &field(3, b"")].concat()
    }

    /// Feeds `whole` in chunks of a size, and gives what `next` makes of them.
    fn read(
        whole: &[u8],
        size: usize,
        mut next: impl FnMut(&mut &[u8]) -> Option<String>,
    ) -> Vec<String> {
        let (mut buffer, mut pieces) = (Vec::new(), Vec::new());
        for chunk in whole.chunks(size) {
            buffer.extend(chunk);
            let mut rest = &*buffer;
            while pieces.last().is_none_or(|it| it != "End")
                && let Some(piece) = next(&mut rest)
            {
                pieces.push(piece);
            }
            buffer = rest.to_vec();
        }
        pieces
    }

    #[test]
    fn a_list_reads_the_same_however_it_is_cut_and_does_not_end_early() {
        let (position, long) = (field(1, &[field(2, b"7"), field(3, b"on")].concat()), [9; 200]);
        let list =
            enveloped(&[position, field(2, &long), field(5, b"new"), field(2, b"")].concat());
        let expected = [
            ListPiece::Position("7", "on"),
            ListPiece::Item(&long),
            ListPiece::Item(b""),
            ListPiece::End,
        ];
        let pieces = |whole: &[u8], size| {
            let mut reader = ListReader::default();
            read(whole, size, |rest| reader.next(rest).unwrap().map(|it| format!("{it:?}")))
        };
        for size in 1..list.len() {
            assert_eq!(pieces(&list, size), expected.each_ref().map(|it| format!("{it:?}")));
            assert_eq!(
                pieces(&list[..size], 7).contains(&"End".to_owned()),
                size >= list.len() - 3
            );
        }
    }

    #[test]
    fn a_watch_reads_the_same_however_it_is_cut() {
        let event = [field(1, b"ADDED"), field(2, &field(1, &enveloped(b"pod")))].concat();
        let watch = [&(event.len() as u32).to_be_bytes()[..], &event].concat().repeat(2);
        let expected = format!("{:?}", WatchFrame { r#type: "ADDED", object: b"pod" });
        for size in 1..watch.len() {
            let frames = read(&watch, size, |rest| {
                WatchFrame::next(rest).unwrap().map(|it| format!("{it:?}"))
            });
            assert_eq!(frames, [&*expected; 2]);
        }
    }

    #[test]
    fn a_length_that_no_object_has_is_refused_at_once() {
        assert!(WatchFrame::next(&mut &[0xff; 4][..]).is_err());
        assert!(ListReader::default().next(&mut &b"k8s\0\x0a\xff\xff\xff\x7f"[..]).is_err());
    }
}
