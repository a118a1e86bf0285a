//! What a column's physical, converted and logical types come to, and how its values are ordered.
//! The numbers are those of `parquet.thrift`.

use std::cmp::Ordering;

use super::thrift::{Kind, Thrift};
use crate::error::Result;

/// Ticks, in nanoseconds.
const MILLI: u32 = 1_000_000;
const MICRO: u32 = 1_000;

/// Enough for 76 digits, the widest decimal that any writer has.
const MAX_DECIMAL_BYTES: u32 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Physical {
    Boolean,
    Int32,
    Int64,
    Int96,
    Float,
    Double,
    Bytes,
    Fixed(u32),
}

impl Physical {
    pub(super) fn of(code: i64, length: i64) -> Option<Self> {
        Some(match code {
            0 => Self::Boolean,
            1 => Self::Int32,
            2 => Self::Int64,
            3 => Self::Int96,
            4 => Self::Float,
            5 => Self::Double,
            6 => Self::Bytes,
            7 => Self::Fixed(length.try_into().ok()?),
            _ => return None,
        })
    }
}

/// A `tick` is in nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Meaning {
    Text,
    Binary,
    Boolean,
    Integer {
        bits: u8,
        signed: bool,
    },
    Float,
    Decimal {
        scale: u8,
    },
    Date,
    Time {
        tick: u32,
        utc: bool,
    },
    Timestamp {
        tick: u32,
        utc: bool,
    },
    Int96,
    Uuid,
    /// The type of a column that is always null.
    Null,
    /// Only of groups, as is the next.
    List,
    Map,
    Opaque,
}

impl Meaning {
    /// From a `ConvertedType`.
    pub(super) fn converted(code: i64, scale: i64) -> Self {
        match code {
            0 | 4 | 19 => Self::Text,
            1 | 2 => Self::Map,
            3 => Self::List,
            5 => Self::decimal(scale),
            6 => Self::Date,
            7 => Self::Time { tick: MILLI, utc: true },
            8 => Self::Time { tick: MICRO, utc: true },
            9 => Self::Timestamp { tick: MILLI, utc: true },
            10 => Self::Timestamp { tick: MICRO, utc: true },
            11..=14 => Self::Integer { bits: 8 << (code - 11), signed: false },
            15..=18 => Self::Integer { bits: 8 << (code - 15), signed: true },
            _ => Self::Opaque,
        }
    }

    /// Reads a `LogicalType`.
    pub(super) fn logical(thrift: &mut Thrift) -> Result<Self> {
        let mut meaning = Self::Opaque;
        thrift.fields(|thrift, member, kind| {
            if kind != Kind::Struct {
                return thrift.skip(kind);
            }
            // No member has two fields of one kind that matter here.
            let (mut scale, mut bits, mut flag, mut tick) = (-1, 0, None, None);
            thrift.fields(|thrift, id, kind| {
                match (id, kind) {
                    (1, Kind::Int) => scale = thrift.int()?,
                    (1, Kind::Fixed(1)) => bits = thrift.byte()?,
                    (1 | 2, Kind::Bool(value)) => flag = Some(value),
                    (2, Kind::Struct) => {
                        let unit = thrift.member()?;
                        tick =
                            (1..=3).contains(&unit).then(|| [MILLI, MICRO, 1][unit as usize - 1]);
                    }
                    _ => thrift.skip(kind)?,
                }
                Ok(())
            })?;
            meaning = match (member, flag, tick) {
                (1 | 4 | 12, ..) => Self::Text,
                (2, ..) => Self::Map,
                (3, ..) => Self::List,
                (5, ..) => Self::decimal(scale),
                (6, ..) => Self::Date,
                (7, Some(utc), Some(tick)) => Self::Time { tick, utc },
                (8, Some(utc), Some(tick)) => Self::Timestamp { tick, utc },
                (10, Some(signed), _) => Self::Integer { bits, signed },
                (11, ..) => Self::Null,
                (14, ..) => Self::Uuid,
                _ => Self::Opaque,
            };
            Ok(())
        })?;
        Ok(meaning)
    }

    fn decimal(scale: i64) -> Self {
        u8::try_from(scale).map_or(Self::Opaque, |scale| Self::Decimal { scale })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Type {
    pub(super) physical: Physical,
    /// One that suits `physical`.
    pub(super) meaning: Meaning,
}

impl Type {
    pub(super) fn new(physical: Physical, annotation: Option<Meaning>) -> Self {
        use {Meaning as M, Physical as P};
        let meaning = match (annotation, physical) {
            (None, P::Boolean) => M::Boolean,
            (None, P::Int32) => M::Integer { bits: 32, signed: true },
            (None, P::Int64) => M::Integer { bits: 64, signed: true },
            (None, P::Int96) => M::Int96,
            (None, P::Float | P::Double) => M::Float,
            (None, P::Bytes | P::Fixed(_)) => M::Binary,
            (Some(meaning @ M::Text), P::Bytes | P::Fixed(_))
            | (Some(meaning @ (M::Integer { bits: 1..=32, .. } | M::Date)), P::Int32)
            | (Some(meaning @ (M::Integer { bits: 1..=64, .. } | M::Timestamp { .. })), P::Int64)
            | (Some(meaning @ (M::Time { .. } | M::Decimal { .. })), P::Int32 | P::Int64)
            // At a variable length, a writer may pad a decimal as it likes.
            | (Some(meaning @ M::Decimal { .. }), P::Fixed(1..=MAX_DECIMAL_BYTES))
            | (Some(meaning @ M::Uuid), P::Fixed(16))
            | (Some(meaning @ M::Null), _) => meaning,
            _ => M::Opaque,
        };
        Self { physical, meaning }
    }

    /// The length of every value, if the type fixes it.
    pub(super) fn width(self) -> Option<usize> {
        match self.physical {
            Physical::Int32 | Physical::Float => Some(4),
            Physical::Int64 | Physical::Double => Some(8),
            Physical::Int96 => Some(12),
            Physical::Fixed(length) => Some(length as usize),
            Physical::Boolean | Physical::Bytes => None,
        }
    }

    /// Whether the bounds of old, which writers chose by signed comparison, follow its order.
    pub(super) fn is_signed(self) -> bool {
        use Physical as P;
        matches!(self.physical, P::Int32 | P::Int64 | P::Float | P::Double)
            && !matches!(self.meaning, Meaning::Integer { signed: false, .. })
    }

    /// Compares stored values, if their order is certain. The two zeros are equal and NaN has no
    /// place. Nor has a decimal in a byte array, for writers have ordered those by signed bytes.
    pub(super) fn compare(self, a: &[u8], b: &[u8]) -> Option<Ordering> {
        fn by<const N: usize, T: PartialOrd>(
            read: fn([u8; N]) -> T,
            a: &[u8],
            b: &[u8],
        ) -> Option<Ordering> {
            read(a.try_into().ok()?).partial_cmp(&read(b.try_into().ok()?))
        }
        match (self.meaning, self.physical) {
            (Meaning::Opaque | Meaning::Null, _) => None,
            (Meaning::Text | Meaning::Binary | Meaning::Uuid, _) => Some(a.cmp(b)),
            (Meaning::Integer { signed: false, .. }, Physical::Int32) => {
                by(u32::from_le_bytes, a, b)
            }
            (Meaning::Integer { signed: false, .. }, Physical::Int64) => {
                by(u64::from_le_bytes, a, b)
            }
            (_, Physical::Int32) => by(i32::from_le_bytes, a, b),
            (_, Physical::Int64) => by(i64::from_le_bytes, a, b),
            (_, Physical::Float) => by(f32::from_le_bytes, a, b),
            (_, Physical::Double) => by(f64::from_le_bytes, a, b),
            _ => None,
        }
    }
}
