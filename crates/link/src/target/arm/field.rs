//! The fields that ARM relocations fill. ARM keeps each addend in the field itself, so each is read and written.
//!
//! A 32-bit Thumb instruction is held as one word with its first halfword on top, as the manuals draw it.

use crate::input::{half_at, word_at};
use crate::target::patch::checked;
use crate::target::{FaultKind, bits, sign_extend};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    Word,
    Prel31,
    Half,
    Byte,
    ArmBranch,
    /// `movw` or `movt`, with the shift of the half that it takes.
    ArmMove(u8),
    /// One instruction of a sequence that builds an offset, and which one.
    Group(Group, u8),
    ThumbBranch,
    ThumbConditional,
    ThumbMove(u8),
    ThumbLiteral,
    ThumbAdr,
    /// With the width of its displacement.
    FutureBranch(u8),
    ShortBranch(u8),
    CompareAndBranch,
    ThumbShortLiteral,
    ThumbWordOffset,
    /// The immediate of `movs` or `adds`, with the shift of the byte that it takes.
    ThumbByte(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Group {
    Alu { checked: bool },
    Ldr,
    Ldrs,
    Ldc,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    Byte,
    Half,
    Word,
    Halves,
}

impl Unit {
    pub fn size(self) -> usize {
        match self {
            Self::Byte => 1,
            Self::Half => 2,
            Self::Word | Self::Halves => 4,
        }
    }

    #[inline]
    pub fn load(self, bytes: &[u8], big_endian: bool) -> Option<u32> {
        Some(match self {
            Self::Byte => (*bytes.first()?).into(),
            Self::Half => half_at(bytes.get(..2)?, 0, big_endian).into(),
            Self::Halves if !big_endian => word_at(bytes.get(..4)?, 0, false).rotate_left(16),
            Self::Word | Self::Halves => word_at(bytes.get(..4)?, 0, big_endian),
        })
    }

    #[inline]
    pub fn store(self, bytes: &mut [u8], big_endian: bool, word: u32) {
        match (self, big_endian) {
            (Self::Byte, _) => bytes[0] = word as u8,
            (Self::Half, false) => bytes[..2].copy_from_slice(&(word as u16).to_le_bytes()),
            (Self::Half, true) => bytes[..2].copy_from_slice(&(word as u16).to_be_bytes()),
            (Self::Word, false) => bytes[..4].copy_from_slice(&word.to_le_bytes()),
            (Self::Halves, false) => bytes[..4].copy_from_slice(&word.rotate_left(16).to_le_bytes()),
            (Self::Word | Self::Halves, true) => bytes[..4].copy_from_slice(&word.to_be_bytes()),
        }
    }
}

/// The bit that makes a load add its offset rather than subtract it, in ARM and in Thumb.
const UP: u32 = 1 << 23;

fn signed(magnitude: u32, is_negative: bool) -> i64 {
    if is_negative { -i64::from(magnitude) } else { magnitude.into() }
}

/// Checks a magnitude that is at most `limit` and a multiple of `unit`.
fn bounded(magnitude: u64, limit: u32, unit: u64, value: i64) -> Result<u32, FaultKind> {
    match magnitude {
        _ if magnitude > limit.into() => Err(FaultKind::OutOfRange(value)),
        _ if !magnitude.is_multiple_of(unit) => Err(FaultKind::Misaligned(value)),
        _ => Ok(magnitude as u32),
    }
}

impl Field {
    #[inline]
    fn unit(self) -> Unit {
        match self {
            Self::Byte => Unit::Byte,
            Self::Word | Self::Prel31 | Self::ArmBranch | Self::ArmMove(_) | Self::Group(..) => Unit::Word,
            Self::ThumbBranch | Self::ThumbConditional | Self::ThumbMove(_) => Unit::Halves,
            Self::ThumbLiteral | Self::ThumbAdr | Self::FutureBranch(_) => Unit::Halves,
            _ => Unit::Half,
        }
    }

    #[inline]
    pub fn load(self, bytes: &[u8], big_endian: bool) -> Option<u32> {
        self.unit().load(bytes, big_endian)
    }

    #[inline]
    pub fn store(self, bytes: &mut [u8], big_endian: bool, word: u32) {
        self.unit().store(bytes, big_endian, word);
    }

    /// The field that encodes a whole addend, where this one takes a part of the result.
    pub fn for_addend(self) -> Self {
        match self {
            Self::ArmMove(_) => Self::ArmMove(0),
            Self::ThumbMove(_) => Self::ThumbMove(0),
            Self::ThumbByte(_) => Self::ThumbByte(0),
            Self::Group(group, _) => Self::Group(group, 0),
            _ => self,
        }
    }

    #[inline]
    pub fn addend(self, word: u32) -> i64 {
        let take = |high, low, to| bits(word, high, low, to);
        match self {
            Self::Word => sign_extend(word, 32),
            Self::Prel31 => sign_extend(word, 31),
            Self::Half => sign_extend(word, 16),
            Self::Byte => sign_extend(word, 8),
            Self::ArmBranch => sign_extend(word << 2, 26),
            Self::ArmMove(_) => sign_extend(take(19, 16, 12) | take(11, 0, 0), 16),
            Self::Group(Group::Alu { .. }, _) => {
                signed(take(7, 0, 0).rotate_right(take(11, 8, 1)), word & 1 << 22 != 0)
            }
            Self::Group(Group::Ldr, _) | Self::ThumbLiteral => signed(take(11, 0, 0), word & UP == 0),
            Self::Group(Group::Ldrs, _) => signed(take(11, 8, 4) | take(3, 0, 0), word & UP == 0),
            Self::Group(Group::Ldc, _) => signed(take(7, 0, 2), word & UP == 0),
            Self::ThumbBranch => {
                let flip = if word & 1 << 26 == 0 { 3 << 22 } else { 0 };
                sign_extend(
                    take(26, 26, 24) | (take(13, 13, 23) | take(11, 11, 22)) ^ flip | take(25, 16, 12) | take(10, 0, 1),
                    25,
                )
            }
            Self::ThumbConditional => sign_extend(
                take(26, 26, 20) | take(11, 11, 19) | take(13, 13, 18) | take(21, 16, 12) | take(10, 0, 1),
                21,
            ),
            Self::ThumbMove(_) => {
                sign_extend(take(19, 16, 12) | take(26, 26, 11) | take(14, 12, 8) | take(7, 0, 0), 16)
            }
            Self::ThumbAdr => signed(take(26, 26, 11) | take(14, 12, 8) | take(7, 0, 0), word & 1 << 23 != 0),
            Self::FutureBranch(width) => {
                sign_extend(take(u32::from(width) + 3, 16, 12) | take(10, 1, 2) | take(11, 11, 1), width.into())
            }
            Self::ShortBranch(width) => sign_extend(word << 1, width.into()),
            // These cannot hold the -4 of the pipeline, so their largest values stand for it.
            Self::CompareAndBranch => i64::from((take(9, 9, 6) + take(7, 3, 1) + 4) & 0x7f) - 4,
            Self::ThumbShortLiteral => i64::from((take(7, 0, 2) + 4) & 0x3ff) - 4,
            Self::ThumbWordOffset => take(10, 6, 2).into(),
            Self::ThumbByte(_) => take(7, 0, 0).into(),
        }
    }

    /// `word` with `value` in its field.
    #[inline]
    pub fn encode(self, word: u32, value: i64) -> Result<u32, FaultKind> {
        let low = value as u32;
        let (up, magnitude) = (if value < 0 { 0 } else { UP }, value.unsigned_abs());
        let narrow = |width: u32| {
            if (-(1 << (width - 1))..1 << width).contains(&value) { Ok(low) } else { Err(FaultKind::OutOfRange(value)) }
        };
        Ok(match self {
            Self::Word => low,
            Self::Prel31 => word & 1 << 31 | checked(value, 31, 1)? & !(1 << 31),
            Self::Half => narrow(16)?,
            Self::Byte => narrow(8)?,
            Self::ArmBranch => word & 0xff00_0000 | bits(checked(value, 26, 1)?, 25, 2, 0),
            Self::ArmMove(shift) => word & 0xfff0_f000 | bits(low >> shift, 15, 12, 16) | bits(low >> shift, 11, 0, 0),
            Self::Group(group, index) => {
                let rest = (0..index).fold(magnitude as u32, |rest, _| rest & !leading_chunk(rest).0);
                match group {
                    Group::Alu { checked } => {
                        let (chunk, shift) = leading_chunk(rest);
                        if checked && chunk != rest {
                            return Err(FaultKind::OutOfRange(value));
                        }
                        word & 0xff1f_f000
                            | if value < 0 { 1 << 22 } else { 1 << 23 }
                            | ((32 - shift) % 32 / 2) << 8
                            | chunk >> shift
                    }
                    Group::Ldr => word & 0xff7f_f000 | up | bounded(rest.into(), 0xfff, 1, value)?,
                    Group::Ldrs => {
                        word & 0xff7f_f0f0 | up | bits(bounded(rest.into(), 0xff, 1, value)?, 7, 4, 8) | rest & 0xf
                    }
                    Group::Ldc => word & 0xff7f_ff00 | up | bounded(rest.into(), 0x3fc, 4, value)? >> 2,
                }
            }
            Self::ThumbBranch => {
                let offset = checked(value, 25, 1)? ^ if value < 0 { 0 } else { 3 << 22 };
                let take = |high, low, to| bits(offset, high, low, to);
                word & 0xf800_d000
                    | take(24, 24, 26)
                    | take(23, 23, 13)
                    | take(22, 22, 11)
                    | take(21, 12, 16)
                    | take(11, 1, 0)
            }
            Self::ThumbConditional => {
                let offset = checked(value, 21, 1)?;
                let take = |high, low, to| bits(offset, high, low, to);
                word & 0xfbc0_d000
                    | take(20, 20, 26)
                    | take(19, 19, 11)
                    | take(18, 18, 13)
                    | take(17, 12, 16)
                    | take(11, 1, 0)
            }
            Self::ThumbMove(shift) => {
                word & 0xfbf0_8f00 | bits(low >> shift, 15, 12, 16) | thumb_immediate(low >> shift)
            }
            Self::ThumbLiteral => word & 0xff7f_f000 | up | bounded(magnitude, 0xfff, 1, value)?,
            Self::ThumbAdr => {
                word & 0xfb0f_8f00
                    | if value < 0 { 0xa0 << 16 } else { 0 }
                    | thumb_immediate(bounded(magnitude, 0xfff, 1, value)?)
            }
            Self::FutureBranch(width) => {
                let (width, offset) = (u32::from(width), checked(value, width.into(), 1)?);
                word & !(bits(u32::MAX, width - 1, 12, 16) | 0xffe)
                    | bits(offset, width - 1, 12, 16)
                    | bits(offset, 11, 2, 1)
                    | bits(offset, 1, 1, 11)
            }
            Self::ShortBranch(width) => {
                word & u32::MAX << (width - 1) | bits(checked(value, width.into(), 1)?, u32::from(width) - 1, 1, 0)
            }
            Self::CompareAndBranch => {
                word & 0xfd07 | bits(bounded(value as u64, 0x7f, 1, value)?, 6, 6, 9) | bits(low, 5, 1, 3)
            }
            Self::ThumbShortLiteral => word & 0xff00 | bounded(value as u64, 0x3fc, 4, value)? >> 2,
            Self::ThumbWordOffset => word & 0xf83f | bounded(value as u64, 0x7c, 4, value)? << 4,
            Self::ThumbByte(shift) => word & 0xff00 | low >> shift & 0xff,
        })
    }
}

/// The `i:imm3:imm8` of a 32-bit Thumb instruction.
fn thumb_immediate(value: u32) -> u32 {
    bits(value, 11, 11, 26) | bits(value, 10, 8, 12) | bits(value, 7, 0, 0)
}

/// The top bits of `value` that one ARM immediate can hold, and their even shift.
fn leading_chunk(value: u32) -> (u32, u32) {
    let shift = 24_u32.saturating_sub(value.leading_zeros() & !1);
    (value & 0xff << shift, shift)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::{Field, Group};

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn what_is_encoded_reads_back(word: u32, seed: i32, shift in 6_u32..30) {
            let value = i64::from(seed >> shift) & !3;
            for field in [
                Field::Prel31, Field::ArmBranch, Field::ThumbBranch, Field::ThumbConditional, Field::ThumbLiteral, Field::ThumbAdr,
                Field::FutureBranch(13), Field::FutureBranch(17), Field::FutureBranch(19), Field::ShortBranch(9), Field::ShortBranch(12),
                Field::ThumbWordOffset, Field::Group(Group::Ldr, 0), Field::Group(Group::Ldrs, 0), Field::Group(Group::Ldc, 0),
                Field::Group(Group::Alu { checked: true }, 0),
            ] {
                if let Ok(encoded) = field.encode(word, value) {
                    prop_assert_eq!(field.addend(encoded), value, "{:?}", field);
                }
            }
        }
    }
}
