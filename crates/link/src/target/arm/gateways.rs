//! Secure gateways, for the Cortex-M security extensions.
//!
//! A secure entry function has two symbols at one address, `name` and `__acle_se_name`. The linker moves `name` to a
//! veneer, `sg` and a branch, in memory that non-secure code may call. Non-secure images link against an import
//! library of those addresses, so veneers keep the places that an earlier library gave them.

use barelink_diag::catalog::link::SECURE_GATEWAY;
use barelink_diag::{Diagnostic, Result};
use barelink_image::elf::abi;

use super::field::{Field, Unit};
use crate::bytes::{Bytes, Map, text};
use crate::ids::{SectionId, SymbolId};
use crate::input::{FileName, Flags, InputSection, Made, RawSite, Role, parse_object, read};
use crate::load::Loaded;
use crate::log::Log;
use crate::options::Options;
use crate::pieces::{Edit, Piece};
use crate::symbols::{Definition, Site};
use crate::target::{FaultKind, Label};
use crate::view::View;

pub const ENTRY_PREFIX: &[u8] = b"__acle_se_";
const VENEER_SIZE: u64 = 8;
/// The granule of the attribution unit that marks memory as callable.
const ALIGNMENT: u64 = 32;

pub struct Gateways {
    section: SectionId,
    /// Each veneer's symbol, and the function that it enters.
    veneers: Vec<(SymbolId, SymbolId)>,
    /// The addresses in the earlier import library.
    promised: Map<Bytes, u64>,
}

fn error(message: String) -> Diagnostic {
    Diagnostic::error(&SECURE_GATEWAY, message)
}

impl Gateways {
    pub fn new(options: &Options, loaded: &mut Loaded, has_security: bool, log: &mut Log) -> Result<Option<Self>> {
        if options.arm.in_implib.is_some() && !options.arm.cmse_implib {
            return Err(error("--in-implib needs --cmse-implib".into()));
        }
        let (symbols, mut veneers, mut has_entries) = (&loaded.symbols, Vec::new(), false);
        for (special, own) in
            symbols.all.entries().filter(|entry| entry.1.name.starts_with(ENTRY_PREFIX) && entry.1.is_defined())
        {
            let name = &own.name[ENTRY_PREFIX.len()..];
            let plain = symbols.find_defined(name).map(|id| (id, &symbols[id]));
            let flaw = match plain {
                _ if !has_security => "needs ARMv8-M; compile it with -mcpu=cortex-m23 or later",
                None => "has no global symbol without the prefix",
                Some((_, plain)) if [own, plain].iter().any(|symbol| symbol.own.kind != abi::STT_FUNC) => {
                    "is not a function"
                }
                Some((_, plain)) if plain.own.site != own.own.site => "has its two symbols in different sections",
                Some((_, plain)) if plain.size == 0 && plain.own.site != Site::Absolute => "is empty",
                // At different addresses, the function starts with its own `sg`.
                Some((id, plain)) => {
                    veneers.extend((plain.own.value == own.own.value).then_some((id, special)));
                    has_entries = true;
                    continue;
                }
            };
            log.add(error(format!("the secure entry function `{}` {flaw}", text(own.name))));
        }
        if !has_entries {
            return Ok(None);
        }
        let flags = Flags::ALLOC | Flags::CODE;
        let mut section = InputSection::new(
            loaded.inputs.host(),
            b".gnu.sgstubs",
            abi::SHT_PROGBITS,
            flags,
            ALIGNMENT,
            Role::Made(Made::SecureGateways),
        );
        section.size = (veneers.len() as u64 * VENEER_SIZE).next_multiple_of(ALIGNMENT);
        let section = loaded.inputs.attach(section);
        for (value, &(id, _)) in (0..).step_by(VENEER_SIZE as usize).zip(&veneers) {
            let symbol = &mut loaded.symbols.all[id];
            (symbol.own, symbol.size) = (Definition { site: Site::Section(section), value, ..symbol.own }, VENEER_SIZE);
        }
        let promised =
            options.arm.in_implib.map(|path| read_import_library(path, loaded, log)).transpose()?.unwrap_or_default();
        Ok(Some(Self { section, veneers, promised }))
    }

    /// Puts each veneer at its promised address, and new ones after all of those.
    pub fn arrange(&self, view: &View) -> Result<Option<(SectionId, Edit)>> {
        let Some(output) = view.plan.output_of[self.section].filter(|_| !self.veneers.is_empty()) else {
            return Ok(None);
        };
        if view.plan.outputs[output].is_orphan && !view.plan.outputs[output].has_address() {
            return Err(error("no address assigned to the veneers output section .gnu.sgstubs".into())
                .help("define `.gnu.sgstubs` in the script, or give its address with --section-start"));
        }
        let (start, symbols) = (view.layout.addresses[self.section], &view.loaded.symbols);
        // Entry functions with their own `sg` are in the library too, but not in this section.
        let has_moved_out = |name: Bytes| {
            symbols.find_defined(name).is_some_and(|id| symbols[id].own.site != Site::Section(self.section))
        };
        let earlier =
            self.promised.iter().filter(|entry| !has_moved_out(entry.0)).map(|entry| entry.1.wrapping_sub(start));
        let lowest = earlier.clone().min().unwrap_or(0);
        let mut next = earlier.max().map_or(0, |last| last.saturating_add(VENEER_SIZE));
        if next > 1 << 24 || lowest >= 1 << 12 {
            return Err(error(format!(
                ".gnu.sgstubs starts at {start:#x}, which does not fit the addresses in the import library"
            )));
        }
        let mut pieces = Vec::new();
        for (input, (id, _)) in (0..).step_by(VENEER_SIZE as usize).zip(&self.veneers) {
            let offset = self.promised.get(symbols[*id].name).map_or(next, |address| address.wrapping_sub(start));
            next = next.max(offset + VENEER_SIZE);
            pieces.push(Piece::kept(input, offset as u32));
        }
        let edit = Edit {
            pieces: pieces.into(),
            contents: Some(Vec::new()),
            ..Edit::resized(next.next_multiple_of(ALIGNMENT))
        };
        Ok((view.shapes.edit(self.section) != Some(&edit)).then_some((self.section, edit)))
    }

    pub fn labels(&self, view: &View) -> impl Iterator<Item = Label> {
        let addresses =
            self.veneers.iter().filter_map(|veneer| view.address(&view.loaded.symbols[veneer.0].own, 0).ok());
        addresses.map(|value| Label { name: b"$t", section: self.section, value, size: 0, kind: abi::STT_NOTYPE })
    }

    pub fn write(&self, view: &View, out: &mut [u8]) -> Result<(), FaultKind> {
        const SG: u32 = 0xe97f_e97f;
        const B_W: u32 = 0xf000_9000;
        let big_endian = view.loaded.format.big_endian && !view.options.arm.be8;
        for &(veneer, function) in &self.veneers {
            let [from, to] = [veneer, function].map(|id| view.address(&view.loaded.symbols[id].own, 0).unwrap_or(0));
            let bytes = &mut out[from.wrapping_sub(view.layout.addresses[self.section]) as usize..];
            Unit::Halves.store(bytes, big_endian, SG);
            Unit::Halves.store(
                &mut bytes[4..],
                big_endian,
                Field::ThumbBranch.encode(B_W, to.wrapping_sub(from + 8) as i64)?,
            );
        }
        Ok(())
    }
}

fn read_import_library(path: Bytes, loaded: &mut Loaded, log: &mut Log) -> Result<Map<Bytes, u64>> {
    let library = parse_object(FileName::plain(path), read(path)?)?.object;
    loaded.opened.push(path);
    let mut promised = Map::default();
    for (_, symbol) in library.symbols().filter(|entry| entry.0 >= library.first_global) {
        let name = library.symbol_name(&symbol);
        if symbol.site != RawSite::Absolute || !symbol.thumb {
            return Err(error(format!(
                "`{}` in the import library `{}` is no absolute Thumb function",
                text(name),
                text(path)
            )));
        }
        let own = loaded.symbols.find_defined(name).map(|id| &loaded.symbols[id]);
        let change = match own {
            None => "disappeared from secure code",
            Some(own) if own.is_weak_definition != symbol.is_weak() => "changed between weak and global",
            Some(_) => "",
        };
        if !change.is_empty() {
            log.add(Diagnostic::warning(&SECURE_GATEWAY, format!("entry function `{}` {change}", text(name))));
        }
        // Only a veneer has this size; the library also lists functions that bring their own `sg`.
        if symbol.size == VENEER_SIZE {
            promised.insert(name, symbol.value);
        }
    }
    Ok(promised)
}
