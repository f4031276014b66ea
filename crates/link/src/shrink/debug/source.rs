//! Reads numbers and pointers from the debug data of an input.

use std::cell::Cell;

use super::Place;
use crate::bytes::Bytes;
use crate::ids::SectionId;
use crate::input::Relocation;
use crate::symbols::Definition;
use crate::target::riscv_types as types;
use crate::view::View;

/// An input section, read as if its relocations were applied with every section at address zero.
pub struct Source<'s> {
    pub view: &'s View<'s>,
    pub id: SectionId,
    pub data: Bytes,
    /// By offset.
    relocations: Vec<Relocation>,
    /// Where the latest look-up ended. The next is mostly just after it.
    cursor: Cell<usize>,
}

impl<'s> Source<'s> {
    pub fn new(view: &'s View<'s>, id: SectionId) -> Self {
        let section = &view.loaded.inputs.sections[id];
        let mut relocations = Vec::with_capacity(section.relocations().bytes.len() / 12);
        relocations.extend(section.relocations().iter().filter(|it| it.kind != types::NONE));
        relocations.sort_by_key(|relocation| relocation.offset);
        Self { view, id, data: section.data, relocations, cursor: Cell::new(0) }
    }

    pub fn relocations_at(&self, at: usize) -> impl Iterator<Item = &Relocation> {
        let is_before = |relocation: &Relocation| relocation.offset < at as u64;
        let (passed, ahead) = self.relocations.split_at(self.cursor.get());
        let near = ahead.iter().take(8).take_while(|it| is_before(it)).count();
        let is_near = near < 8 && passed.last().is_none_or(is_before);
        let first = if is_near { passed.len() + near } else { self.relocations.partition_point(is_before) };
        self.cursor.set(first);
        self.relocations[first..].iter().take_while(move |relocation| relocation.offset == at as u64)
    }

    pub fn is_relocated(&self, at: usize) -> bool {
        self.relocations_at(at).next().is_some()
    }

    fn target(&self, relocation: &Relocation) -> Option<Place> {
        let file = self.view.loaded.inputs.file_of(self.id);
        let symbol = Definition::of(file, &file.symbol(relocation.symbol)?);
        Some((symbol.section()?, symbol.value.wrapping_add_signed(relocation.addend)))
    }

    /// What the field at `at` points to.
    pub fn pointer(&self, at: usize) -> Option<Place> {
        self.target(self.relocations_at(at).next()?)
    }

    /// The value of a field whose bytes hold `stored`.
    pub fn relocated(&self, at: usize, stored: u64) -> u64 {
        self.relocations_at(at).fold(stored, |value, relocation| {
            let operand = self.target(relocation).map_or(0, |place| place.1);
            match relocation.kind {
                types::ADD8..=types::ADD64 => value.wrapping_add(operand),
                types::SUB8..=types::SUB64 | types::SUB6 | types::SUB_ULEB128 => value.wrapping_sub(operand),
                _ => operand,
            }
        })
    }

    /// Reads a field of `length` bytes, and moves past it.
    pub fn number(&self, at: &mut usize, length: usize) -> Option<u64> {
        let stored = self.view.loaded.format.encoding().number(self.data.get(*at..)?.get(..length)?);
        *at += length;
        Some(self.relocated(*at - length, stored))
    }

    /// Reads a byte that no relocation touches.
    pub fn byte(&self, at: &mut usize) -> Option<u8> {
        *at += 1;
        self.data.get(*at - 1).copied()
    }

    pub fn uleb(&self, at: &mut usize) -> Option<u64> {
        let rest = self.data.get(*at..)?;
        let length = rest.iter().take(10).position(|byte| byte & 0x80 == 0)? + 1;
        *at += length;
        Some(rest[..length].iter().rev().fold(0, |value, byte| value << 7 | u64::from(byte & 0x7f)))
    }

    pub fn skip(&self, at: &mut usize, length: u64) -> Option<()> {
        *at = at.checked_add(length.try_into().ok()?).filter(|&end| end <= self.data.len())?;
        Some(())
    }
}
