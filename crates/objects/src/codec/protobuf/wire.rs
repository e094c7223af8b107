//! Protobuf's wire format: numbered records, with no meaning attached.

use super::InvalidProtobuf;

/// The value of one record.
#[derive(Clone, Copy)]
pub(super) enum Payload<'a> {
    Number(u64),
    Bytes(&'a [u8]),
}

/// The records of a message that are yet to be read.
#[derive(Clone, Copy, Default)]
pub(super) struct Records<'a>(pub(super) &'a [u8]);

impl<'a> Payload<'a> {
    pub(super) fn number(self) -> Result<u64, InvalidProtobuf> {
        match self {
            Self::Number(number) => Ok(number),
            Self::Bytes(_) => Err("bytes where a number belongs".into()),
        }
    }

    pub(super) fn bytes(self) -> Result<&'a [u8], InvalidProtobuf> {
        match self {
            Self::Bytes(bytes) => Ok(bytes),
            Self::Number(_) => Err("a number where bytes belong".into()),
        }
    }

    pub(super) fn text(self) -> Result<&'a str, InvalidProtobuf> {
        str::from_utf8(self.bytes()?).map_err(|_| "text that is not UTF-8".into())
    }

    pub(super) fn is_zero(self) -> bool {
        matches!(self, Self::Number(0) | Self::Bytes([]))
    }

    /// The field of this message that has that number. Of several, the last counts.
    pub(super) fn field(self, number: u32) -> Result<Option<Self>, InvalidProtobuf> {
        let (mut records, mut last) = (Records(self.bytes()?), None);
        while let Some((found, payload)) = records.next()? {
            if found == number {
                last = Some(payload);
            }
        }
        Ok(last)
    }

    pub(super) fn number_at(self, number: u32) -> Result<u64, InvalidProtobuf> {
        self.field(number)?.map_or(Ok(0), Self::number)
    }

    /// An absent field is empty.
    pub(super) fn bytes_at(self, number: u32) -> Result<Self, InvalidProtobuf> {
        Ok(self.field(number)?.unwrap_or(Self::Bytes(&[])))
    }
}

impl<'a> Records<'a> {
    pub(super) fn next(&mut self) -> Result<Option<(u32, Payload<'a>)>, InvalidProtobuf> {
        if self.0.is_empty() {
            return Ok(None);
        }
        let tag = self.varint()?;
        let payload = match tag & 7 {
            0 => Payload::Number(self.varint()?),
            1 => Payload::Number(self.little_endian(8)?),
            2 => Payload::Bytes(self.varint().and_then(|length| self.take(length))?),
            5 => Payload::Number(self.little_endian(4)?),
            _ => return Err("an unknown wire type".into()),
        };
        Ok(Some((u32::try_from(tag >> 3).map_err(|_| "an overlong field number")?, payload)))
    }

    /// The next record, if it has this number.
    pub(super) fn next_of(&mut self, number: u32) -> Result<Option<Payload<'a>>, InvalidProtobuf> {
        let mut ahead = *self;
        let next = ahead.next()?.filter(|(found, _)| *found == number);
        Ok(next.inspect(|_| *self = ahead).map(|(_, payload)| payload))
    }

    pub(super) fn varint(&mut self) -> Result<u64, InvalidProtobuf> {
        let mut number = 0;
        for shift in (0..u64::BITS).step_by(7) {
            let byte = self.0.split_off_first().ok_or("it ends within a number")?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte & 0x80 == 0 {
                return Ok(number);
            }
        }
        Err("an overlong number".into())
    }

    fn little_endian(&mut self, length: u64) -> Result<u64, InvalidProtobuf> {
        Ok(self.take(length)?.iter().rev().fold(0, |number, byte| number << 8 | u64::from(*byte)))
    }

    fn take(&mut self, length: u64) -> Result<&'a [u8], InvalidProtobuf> {
        let taken = usize::try_from(length).ok().and_then(|length| self.0.split_off(..length));
        taken.ok_or_else(|| "it ends within a field".into())
    }
}
