//! A jump whose length is left to relaxation: a branch of the input, or what replaces a run of instructions.

use barelink_isa::riscv::RA;

use crate::bytes::Bytes;
use crate::ids::SectionId;
use crate::input::Relocation;
use crate::pieces::{Edit, Piece};
use crate::target::riscv_types::{self as types, b_type, cb_type, cj_type, j_type};
use crate::target::{Fault, FaultKind, fits_signed};
use crate::view::View;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Manner {
    /// With the register that gets the return address.
    Always(u8),
    /// A branch: the `funct3` of its 32-bit form, and its two registers.
    If(u8, u8, u8),
    /// There is no jump: the bytes go, or only its escort is left.
    Never,
}

/// An offset in a section's input bytes.
pub type Target = (SectionId, u32);

#[derive(Clone, Copy)]
pub struct Jump {
    /// The input bytes that it replaces.
    pub offset: u32,
    pub length: u32,
    pub target: Target,
    pub manner: Manner,
    /// Whether it has a 16-bit form here.
    pub is_compressible: bool,
    /// It takes no fewer bytes than this.
    pub shortest: u8,
    pub labels: Labels,
    pub escort: Option<&'static Escort>,
    /// The section that it ends, if it may go altogether where its target comes next.
    pub ends: Option<SectionId>,
}

/// Instructions that share the replaced bytes with a jump.
pub struct Escort {
    pub before: Vec<u8>,
    /// Each with the input offset that it had.
    pub after: Vec<(u32, Bytes)>,
}

/// Where the labels go that lay inside the replaced bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Labels {
    /// It was one instruction.
    None,
    /// To the jump's start. The bytes ended in a call, and a backtrace must find that call's line.
    Lead,
    /// To the jump's end. The bytes set up a frame, and a breakpoint must come after that.
    Trail,
    /// Source lines to its start, so that breakpoints come in time. What describes registers goes to its end.
    LinesLead,
}

impl Manner {
    pub fn is_compressible(self, is_64: bool) -> bool {
        match self {
            Self::Always(link) => link == 0 || (link == RA && !is_64),
            Self::If(condition, left, right) => condition < 2 && (8..16).contains(&left) && right == 0,
            Self::Never => false,
        }
    }
}

impl Jump {
    /// One that stands for a single instruction, and may take any form.
    pub fn new(offset: u32, length: u32, target: Target, manner: Manner, is_compressible: bool) -> Self {
        Self {
            offset,
            length,
            target,
            manner,
            is_compressible,
            shortest: 2,
            labels: Labels::None,
            escort: None,
            ends: None,
        }
    }

    /// For bytes that start at `place`.
    pub fn nothing(place: Target, length: u32) -> Self {
        Self::new(place.1, length, place, Manner::Never, false)
    }

    /// The bytes of its escort, before and after it.
    #[inline]
    fn margins(&self) -> (u32, u32) {
        let after = |escort: &Escort| escort.after.iter().map(|it| it.1.len() as u32).sum();
        self.escort.map_or((0, 0), |escort| (escort.before.len() as u32, after(escort)))
    }

    /// The address and the size of the jump itself, if it is one of section `id`.
    pub fn extent(&self, view: &View, id: SectionId) -> (u64, u64) {
        let (start, (before, after)) = (view.address_in(id, self.offset.into()), self.margins());
        let size = view.address_in(id, (self.offset + self.length).into()).wrapping_sub(start);
        (start.wrapping_add(before.into()), size - u64::from(before + after))
    }

    /// Whether relaxation has anything to decide about it.
    pub fn is_elastic(&self) -> bool {
        self.labels != Labels::None
            || self.manner == Manner::Never
            || self.ends.is_some()
            || self.length > self.shortest.max(if self.is_compressible { 2 } else { 4 }).into()
    }

    #[inline]
    fn distance(&self, view: &View, place: u64) -> i64 {
        let distance = view.address_in(self.target.0, self.target.1.into()).wrapping_sub(place);
        if view.loaded.format.encoding().is_64 { distance as i64 } else { (distance as i32).into() }
    }

    /// The most bytes, up to `limit`, that can go if the jump is at `place`.
    #[inline]
    pub fn saving(&self, view: &View, place: u64, limit: u32) -> u32 {
        if self.ends.is_some_and(|id| self.distance(view, view.end_of(id)) == 0) && self.length <= limit {
            return self.length;
        }
        self.saving_over(self.distance(view, place.wrapping_add(self.margins().0.into())), limit)
    }

    #[inline]
    pub(super) fn saving_over(&self, distance: i64, limit: u32) -> u32 {
        let (before, after) = self.margins();
        let (is_branch, room) = (matches!(self.manner, Manner::If(..)), self.length - before - after);
        let allows = |size: u32| (self.shortest.into()..=room).contains(&size) && room - size <= limit;
        match is_branch {
            _ if self.manner == Manner::Never => room,
            _ if self.is_compressible && fits_signed(distance, if is_branch { 9 } else { 12 }) && allows(2) => room - 2,
            true if !(fits_signed(distance, 13) && allows(4)) => 0,
            // An unconditional jump is made only where four bytes are sure to reach.
            _ => room.saturating_sub(4),
        }
    }

    /// The shape of a section of `size` bytes with jumps. Each of `spots` is the end of a sequence, the bytes that it
    /// loses there, and the jump that it is, if any. Labels inside a jump's bytes are kept out of its instructions.
    pub fn shape<'j>(size: u64, spots: impl ExactSizeIterator<Item = (u32, u32, Option<&'j Self>)>) -> Edit {
        let (mut pieces, mut removed) = (Vec::with_capacity(2 * spots.len() + 1), 0);
        pieces.push(Piece::kept(0, 0));
        for (end, saved, jump) in spots {
            let new_end = end - removed - saved;
            match jump.filter(|jump| jump.labels != Labels::None) {
                Some(jump) => {
                    let mut at =
                        if jump.labels == Labels::Lead { jump.offset - removed } else { new_end - jump.margins().1 };
                    pieces.push(Piece::removed(jump.offset + 1, at));
                    for (offset, bytes) in jump.escort.map_or(&[][..], |escort| &escort.after) {
                        at += bytes.len() as u32;
                        pieces.push(Piece::removed(offset + 1, at));
                    }
                }
                None if saved == 0 => continue,
                None => {
                    pieces.pop_if(|empty| empty.input == end - saved);
                    pieces.push(Piece::removed(end - saved, new_end));
                }
            }
            pieces.push(Piece::kept(end, new_end));
            removed += saved;
        }
        Edit { size: size - u64::from(removed), pieces: pieces.into(), ..Edit::default() }
    }

    pub(in crate::shrink) fn write(&self, view: &View, id: SectionId, out: &mut [u8], faults: &mut Vec<Fault>) {
        let (address, size) = self.extent(view, id);
        let (start, distance) =
            (address.wrapping_sub(view.layout.addresses[id]) as usize, self.distance(view, address));
        let end = start + size as usize;
        if let Some(Escort { before, after }) = self.escort {
            out[start - before.len()..start].copy_from_slice(before);
            out[end..].iter_mut().zip(after.iter().flat_map(|it| it.1)).for_each(|(byte, kept)| *byte = *kept);
        }
        if encode(self.manner, distance, &mut out[start..end]).is_none() {
            let relocation = Relocation { offset: self.offset.into(), kind: types::JAL, symbol: 0, addend: 0 };
            faults.push(Fault { section: id, relocation, kind: FaultKind::OutOfRange(distance) });
        }
    }
}

/// Fills `out` with the form of that length; `None` if it does not reach.
fn encode(manner: Manner, distance: i64, out: &mut [u8]) -> Option<()> {
    let offset = distance as u32;
    let (bits, reach) = match (manner, out.len()) {
        (Manner::Always(link), 2) => (cj_type(if link == RA { 0x2001 } else { 0xa001 }, offset), 12),
        (Manner::Always(link), 4) => (j_type(0x6f | u32::from(link) << 7, offset), 21),
        (Manner::If(condition, left, _), 2) => {
            (cb_type(0xc001 | u32::from(condition) << 13 | u32::from(left & 7) << 7, offset), 9)
        }
        (Manner::If(condition, left, right), 4) => {
            (b_type(0x63 | u32::from(condition) << 12 | u32::from(left) << 15 | u32::from(right) << 20, offset), 13)
        }
        (_, 0) => return (manner == Manner::Never || distance == 0).then_some(()),
        // The opposite branch, over a jump.
        (Manner::If(condition, left, right), length @ (6 | 8)) => {
            let (branch, jump) = out.split_at_mut(length - 4);
            encode(Manner::If(condition ^ 1, left, right), length as i64, branch)?;
            return encode(Manner::Always(0), distance - branch.len() as i64, jump);
        }
        _ => return None,
    };
    out.copy_from_slice(&bits.to_le_bytes()[..out.len()]);
    (fits_signed(distance, reach) && distance % 2 == 0).then_some(())
}

#[cfg(test)]
mod tests {
    use barelink_isa::riscv::{Op, decode_bytes};

    use super::*;

    #[test]
    fn each_form_reaches_exactly_its_limits() {
        let forms = [
            (Manner::Always(0), 2, Op::Jal, 2048),
            (Manner::Always(RA), 2, Op::Jal, 2048),
            (Manner::Always(5), 4, Op::Jal, 1 << 20),
            (Manner::If(1, 10, 0), 2, Op::Bne, 256),
            (Manner::If(6, 20, 7), 4, Op::Bltu, 4096),
        ];
        for (manner, size, op, limit) in forms {
            let out = &mut [0; 4][..size];
            for distance in [-limit, -2, 2, limit - 2] {
                encode(manner, distance, out).unwrap();
                let found = decode_bytes(out, 32).unwrap();
                let decoded =
                    if op == Op::Jal { Manner::Always(found.rd) } else { Manner::If(0, found.rs1, found.rs2) };
                let expected =
                    if let Manner::If(_, left, right) = manner { Manner::If(0, left, right) } else { manner };
                assert!((found.op, i64::from(found.imm)) == (op, distance) && decoded == expected);
            }
            assert!(encode(manner, limit, out).is_none() && encode(manner, -limit - 2, out).is_none());
        }
    }
}
