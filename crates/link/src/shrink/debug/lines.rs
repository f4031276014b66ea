//! Corrects the address advances in `.debug_line` (DWARF 5, section 6.2).

use super::{Patch, Place, Source};
use crate::ids::SectionId;
use crate::shrink::riscv::{Jump, Labels};

const COPY: u8 = 1;
const ADVANCE_PC: u8 = 2;
/// It takes one byte and changes nothing that matters, so it fills the place of an advance that is no longer needed.
const SET_BASIC_BLOCK: u8 = 7;
const CONST_ADD_PC: u8 = 8;
const FIXED_ADVANCE_PC: u8 = 9;
const END_SEQUENCE: u8 = 1;
const SET_ADDRESS: u8 = 2;

/// An opcode or operand that advances the address.
#[derive(Clone, Copy)]
enum Field {
    /// With the opcode that it would be if it advanced nothing.
    Special(u8),
    Constant,
    /// With whether relocations fill it.
    Half(bool),
    /// With its length.
    Uleb(usize),
}

struct Row {
    /// An input offset.
    offset: u64,
    /// The end of its fields in [`Sequence::fields`].
    fields: usize,
}

struct Sequence {
    start: Option<Place>,
    fields: Vec<(usize, Field)>,
    rows: Vec<Row>,
    line_range: u8,
    /// What `DW_LNS_const_add_pc` adds.
    constant: u64,
}

pub fn mend(source: &Source, patches: &mut Vec<Patch>) -> Option<()> {
    let at = &mut 0;
    while *at < source.data.len() {
        let end = source.number(at, 4)? as u32 as usize + *at;
        let version = source.number(at, 2)?;
        source.skip(at, if version >= 5 { 2 } else { 0 })?;
        let program = source.number(at, 4)? as u32 as usize + *at;
        source.byte(at).filter(|&instruction_length| instruction_length == 1)?;
        source.skip(at, if version >= 4 { 3 } else { 2 })?;
        let (line_range, base) =
            (source.byte(at).filter(|&range| range > 0)?, source.byte(at).filter(|&base| base > 0)?);
        let operands = source.data.get(*at..*at + usize::from(base) - 1)?;
        let constant = u64::from((255 - base) / line_range);
        let mut sequence = Sequence { start: None, fields: Vec::new(), rows: Vec::new(), line_range, constant };
        let mut offset = 0_u64;
        *at = program;
        while *at < end {
            let (here, opcode, is_wanted) = (*at, source.byte(at)?, sequence.start.is_some());
            let mut advance = |by: u64, at: usize, field| {
                offset = offset.wrapping_add(by);
                sequence.fields.push((at, field));
            };
            let mut adds_row = opcode == COPY || opcode >= base;
            match opcode {
                _ if opcode >= base => {
                    let steps = (opcode - base) / line_range;
                    advance(steps.into(), here, Field::Special(opcode - steps * line_range));
                }
                ADVANCE_PC => {
                    advance(source.relocated(here + 1, source.uleb(at)?), here + 1, Field::Uleb(*at - here - 1))
                }
                CONST_ADD_PC => advance(constant, here, Field::Constant),
                FIXED_ADVANCE_PC if !is_wanted => source.skip(at, 2)?,
                FIXED_ADVANCE_PC => {
                    advance(source.number(at, 2)? & 0xffff, here + 1, Field::Half(source.is_relocated(here + 1)))
                }
                0 => {
                    let length = source.uleb(at)?;
                    adds_row = source.data.get(*at) == Some(&END_SEQUENCE);
                    if source.data.get(*at) == Some(&SET_ADDRESS) {
                        sequence.finish(source, patches);
                        sequence.start = source.pointer(*at + 1).filter(|start| source.view.is_rewritten(start.0));
                        offset = sequence.start.map_or(0, |start| start.1);
                    }
                    source.skip(at, length)?;
                }
                _ => (0..operands[usize::from(opcode) - 1]).try_for_each(|_| source.uleb(at).map(drop))?,
            }
            sequence.rows.extend(adds_row.then_some(Row { offset, fields: sequence.fields.len() }));
        }
        sequence.finish(source, patches);
    }
    Some(())
}

impl Sequence {
    fn capacity(&self, field: Field) -> u64 {
        match field {
            Field::Special(opcode) => ((255 - opcode) / self.line_range).into(),
            Field::Constant => self.constant,
            Field::Half(_) => 0xffff,
            Field::Uleb(length) => (1 << (7 * length.min(9))) - 1,
        }
    }

    fn finish(&mut self, source: &Source, patches: &mut Vec<Patch>) {
        if let Some((id, start)) = self.start {
            let (id, start) = (source.view.shapes.locate(id, 0).0, source.view.shapes.locate(id, start).1);
            self.write(start, &self.addresses(source, id), patches);
        }
        self.rows.clear();
        self.fields.clear();
    }

    fn fields_of(&self, row: usize) -> &[(usize, Field)] {
        &self.fields[row.checked_sub(1).map_or(0, |before| self.rows[before].fields)..self.rows[row].fields]
    }

    /// A row inside replaced code goes to the start of the jump, unless the next could then not be reached from it.
    /// Each address comes with whether it is where the row's label went.
    fn addresses(&self, source: &Source, id: SectionId) -> Vec<(u64, bool)> {
        let (jumps, mut addresses) = (source.view.loaded.shrunk.jumps(id), vec![(0, true); self.rows.len()]);
        let end = self.rows.last().map_or(0, |last| last.offset);
        let mut earlier = &jumps[..jumps.partition_point(|jump| u64::from(jump.offset) < end)];
        let (place, mut least) = (|offset: u64| source.view.shapes.locate(id, offset).1, 0);
        for (index, row) in self.rows.iter().enumerate().rev() {
            // The rows of a sequence never go back.
            while let [rest @ .., last] = earlier
                && u64::from(last.offset) >= row.offset
            {
                earlier = rest;
            }
            let (label, is_around) =
                (place(row.offset), |jump: &&Jump| row.offset < (jump.offset + jump.length).into());
            let around = earlier.last().filter(is_around).filter(|jump| jump.labels != Labels::Trail);
            let address = around.map_or(label, |jump| match place(jump.offset.into()) {
                start if start < least => place((jump.offset + jump.length).into()),
                start => start,
            });
            addresses[index] = (address, address == label);
            least = address.saturating_sub(self.fields_of(index).iter().map(|it| self.capacity(it.1)).sum());
        }
        addresses
    }

    fn write(&self, mut reached: u64, addresses: &[(u64, bool)], patches: &mut Vec<Patch>) {
        let mut was_at_label = true;
        for (row, &(address, is_at_label)) in addresses.iter().enumerate() {
            // From label to label, relocations give the right distance by themselves.
            if was_at_label && is_at_label && matches!(self.fields_of(row), [(_, Field::Half(true))]) {
                reached = address;
                continue;
            }
            for &(at, field) in self.fields_of(row) {
                let mut step = address.saturating_sub(reached).min(self.capacity(field));
                patches.push(match field {
                    Field::Special(opcode) => {
                        Patch::number(at, 1, u64::from(opcode) + step * u64::from(self.line_range))
                    }
                    Field::Constant if step == self.constant => Patch::number(at, 1, CONST_ADD_PC.into()),
                    Field::Constant => {
                        step = 0;
                        Patch::number(at, 1, SET_BASIC_BLOCK.into())
                    }
                    Field::Half(_) => Patch::number(at, 2, step),
                    Field::Uleb(length) => Patch::uleb(at, length, step),
                });
                reached += step;
            }
            was_at_label = is_at_label && reached == address;
        }
    }
}
