//! Fills the plain 32-bit addresses of an unedited section, which are nearly all of ARM's debug data.
//!
//! They name a few symbols again and again, so each is looked up once. About half name the debug strings, in no
//! pattern that the processor could predict, so those are sorted out first and filled in a loop of their own.

use super::patch::{Mark, Patcher, Reach, field};
use super::{Fault, FaultKind};
use crate::input::{Relocation, Role, word_at};
use crate::pieces::MovedStrings;

const REMEMBERED: usize = 16;
const BATCH: usize = 128;

/// How to get a symbol's address plus any addend without looking the symbol up again.
#[derive(Clone, Copy)]
enum Shortcut<'p> {
    None,
    /// With its Thumb bit.
    Plain(u32, bool),
    /// With the address of their home.
    Strings(u32, &'p MovedStrings),
    Gone(u32),
}

impl<'p> Patcher<'p> {
    /// Takes little-endian `Elf32_Rel` entries alone. Returns whether it left any of another kind for [`Self::run`].
    pub fn fill_words(&mut self, out: &mut [u8], word_kind: u32) -> bool {
        let mut rest = self.section.relocations().bytes.as_chunks::<8>().0;
        let (mut known, mut has_others) = ([(u32::MAX, Shortcut::None); REMEMBERED], false);
        let mut strings: Option<(u32, u32, &MovedStrings)> = None;
        let (mut to_strings, mut to_others) = ([0; BATCH], [[0; 8]; BATCH]);
        while let Some(mut batch) = rest.split_off(..rest.len().min(if strings.is_some() { BATCH } else { 8 }))
            && !batch.is_empty()
        {
            if let Some((info, base, moved)) = strings {
                let (mut string_count, mut other_count) = (0, 0);
                for entry in batch {
                    let offset = word_at(entry, 0, false);
                    let is_string = (word_at(entry, 4, false) == info) & (offset as usize + 4 <= out.len());
                    (to_strings[string_count % BATCH], to_others[other_count % BATCH]) = (offset, *entry);
                    string_count += usize::from(is_string);
                    other_count += usize::from(!is_string);
                }
                for &offset in &to_strings[..string_count] {
                    if let Ok(bytes) = field::<4>(out, offset as usize) {
                        *bytes = base.wrapping_add(moved.locate(u32::from_le_bytes(*bytes))).to_le_bytes();
                    }
                }
                batch = &to_others[..other_count];
            }
            for entry in batch {
                let (offset, info) = (word_at(entry, 0, false), word_at(entry, 4, false));
                let (symbol, kind) = (info >> 8, info & 0xff);
                if kind != word_kind {
                    has_others = true;
                    continue;
                }
                let slot = &mut known[symbol as usize % REMEMBERED];
                if slot.0 != symbol {
                    *slot = (symbol, self.shortcut(symbol));
                }
                match (slot.1, field::<4>(out, offset as usize)) {
                    (Shortcut::Plain(base, thumb), Ok(bytes)) => {
                        *bytes = (base.wrapping_add(u32::from_le_bytes(*bytes)) | u32::from(thumb)).to_le_bytes();
                    }
                    (Shortcut::Gone(value), Ok(bytes)) => *bytes = value.to_le_bytes(),
                    (Shortcut::Strings(base, moved), Ok(bytes)) => {
                        strings.get_or_insert((info, base, moved));
                        *bytes = base.wrapping_add(moved.locate(u32::from_le_bytes(*bytes))).to_le_bytes();
                    }
                    _ => self.fill_word(out, Relocation { offset: offset.into(), kind, symbol, addend: 0 }),
                }
            }
        }
        has_others
    }

    #[inline(always)]
    fn shortcut(&self, index: u32) -> Shortcut<'p> {
        let view = self.view;
        let Some(symbol) = view.referent(self.file, index) else { return Shortcut::None };
        match Mark::of(view, &symbol) {
            Some(Mark::At(address)) => Shortcut::Plain(address as u32, symbol.thumb),
            Some(Mark::Gone) if self.section.role == Role::Debug => Shortcut::Gone(self.tombstone() as u32),
            _ => {
                let edit = symbol.section().filter(|_| symbol.value == 0).and_then(|id| view.shapes.edit(id));
                let moved = edit.and_then(|edit| edit.strings.as_ref());
                moved.map_or(Shortcut::None, |moved| Shortcut::Strings(view.layout.addresses[moved.home] as u32, moved))
            }
        }
    }

    #[inline(never)]
    fn fill_word(&mut self, out: &mut [u8], relocation: Relocation) {
        let outcome = field::<4>(out, relocation.offset as usize).and_then(|bytes| {
            let addend = i32::from_le_bytes(*bytes).into();
            let symbol = self.view.referent(self.file, relocation.symbol).ok_or(FaultKind::Damaged)?;
            let value = match self.reach(&relocation, &symbol, addend)? {
                Reach::At(address) => address | u64::from(symbol.thumb),
                Reach::Nothing => addend as u64,
                Reach::Gone(value) => value,
            } as u32;
            *bytes = value.to_le_bytes();
            Ok(())
        });
        self.faults.extend(outcome.err().map(|kind| Fault { section: self.id, relocation, kind }));
    }
}
