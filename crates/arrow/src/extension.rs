//! Extension types: the few whose values are known here. The bytes of any other say nothing of
//! which values are equal, so it is refused.

use arrow_buffer::i256;
use arrow_schema::Field;
use cribble::KeyHash;

use crate::error::Error;
use crate::key;

/// What the stored values of an array stand for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Meaning {
    Plain,
    Uuid,
    /// A byte, which is true unless it is zero.
    Boolean,
    /// DuckDB's `HUGEINT` and `UHUGEINT`: 16 bytes, little-endian.
    Wide {
        signed: bool,
    },
    /// DuckDB's `BIGNUM`.
    Bignum,
}

impl Meaning {
    /// That of the field's extension type, or else `outer`.
    pub(crate) fn of(field: &Field, outer: Self) -> Result<Self, Error> {
        let Some(name) = field.extension_type_name() else { return Ok(outer) };
        // An opaque type's metadata is JSON with two strings: its vendor and its name.
        let metadata = field.extension_type_metadata().unwrap_or_default();
        let says = |word| metadata.split('"').any(|string| string == word);
        Ok(match name {
            "arrow.json" => Self::Plain,
            "arrow.uuid" => Self::Uuid,
            "arrow.bool8" => Self::Boolean,
            "arrow.opaque" if says("DuckDB") && says("hugeint") => Self::Wide { signed: true },
            "arrow.opaque" if says("DuckDB") && says("uhugeint") => Self::Wide { signed: false },
            "arrow.opaque" if says("DuckDB") && (says("bignum") || says("varint")) => Self::Bignum,
            "arrow.opaque" => {
                return Err(Error::UnsupportedExtension(format!("{name} {metadata}")));
            }
            _ => return Err(Error::UnsupportedExtension(name.into())),
        })
    }

    /// Whether the values are numbers, whose keys are not those of what is stored.
    pub(crate) fn is_number(self) -> bool {
        !matches!(self, Self::Plain | Self::Uuid)
    }
}

pub(crate) fn wide(stored: &[u8], signed: bool) -> KeyHash {
    let mut bytes = [if signed && stored[15] >= 0x80 { 0xFF } else { 0 }; 32];
    bytes[..16].copy_from_slice(stored);
    key::decimal(i256::from_le_bytes(bytes), 0)
}

/// Three bytes of header, whose top bit is set, then the magnitude, big-endian. A negative number
/// has every bit inverted.
pub(crate) fn bignum(stored: &[u8]) -> Result<KeyHash, Error> {
    let Some((header, magnitude @ [_, ..])) = stored.split_first_chunk::<3>() else {
        return Err(Error::UnsupportedExtension("bignum, with no digits,".into()));
    };
    if magnitude.len() > 31 {
        return Err(Error::UnsupportedExtension("bignum, from 2^248 up,".into()));
    }
    let negative = header[0] < 0x80;
    let mut bytes = [if negative { 0xFF } else { 0 }; 32];
    bytes[32 - magnitude.len()..].copy_from_slice(magnitude);
    // One more than the ones' complement is the two's.
    Ok(key::decimal(i256::from_be_bytes(bytes) + i256::from(i8::from(negative)), 0))
}
