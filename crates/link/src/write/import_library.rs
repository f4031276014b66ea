//! `--out-implib`: an object that defines the image's global symbols as absolute addresses. With `--cmse-implib` it
//! has only the secure entry functions.

use barelink_diag::catalog::link::SECURE_GATEWAY;
use barelink_diag::{Diagnostic, Result};
use barelink_image::OutputFile;
use barelink_image::elf::write::{Encoder, Strings};
use barelink_image::elf::{Header, Place, Section, Symbol, abi};

use super::Appendix;
use crate::bytes::{text, to_path};
use crate::target::{ENTRY_PREFIX, Target};
use crate::view::View;

/// The library, not yet under its name.
pub fn import_library(view: &View, target: &dyn Target) -> Result<Option<OutputFile>> {
    let Some(path) = view.options.arm.out_implib else { return Ok(None) };
    let (symbols, encoding) = (&view.loaded.symbols, view.loaded.format.encoding());
    let (mut table, mut names) = (Encoder::new(encoding), Strings::default());
    table.symbol(0, &Symbol::default());
    for own in symbols.all.iter().filter(|own| own.slot.is_none() && own.file.is_some()) {
        let is_exported =
            !view.options.arm.cmse_implib || symbols.find_defined(&[ENTRY_PREFIX, own.name].concat()).is_some();
        if let Some(address) = view.address(&own.own, 0).ok().filter(|_| is_exported) {
            let binding = if own.is_weak_definition { abi::STB_WEAK } else { abi::STB_GLOBAL };
            let (value, kind) = (address | u64::from(own.own.thumb), own.own.kind);
            table.symbol(
                names.add(own.name),
                &Symbol { value, size: own.size, kind, binding, place: Place::Absolute, ..Symbol::default() },
            );
        }
    }
    if names.0.len() == 1 {
        return Err(Diagnostic::error(
            &SECURE_GATEWAY,
            format!("there is no symbol for the import library `{}`", text(path)),
        ));
    }
    let mut table = Appendix::new(b".symtab", abi::SHT_SYMTAB, encoding.word_size() as u64, vec![table.bytes]);
    (table.header.link, table.header.info, table.header.entry_size) = (2, 1, encoding.symbol_size());
    let appendices = vec![table, Appendix::new(b".strtab", abi::SHT_STRTAB, 1, vec![names.0])];
    let header = Header {
        encoding,
        kind: abi::ET_REL,
        machine: view.loaded.format.machine.elf_number(),
        flags: target.elf_flags(),
        ..Header::default()
    };
    let output = OutputFile::create(&to_path(path))?;
    super::finish(&output, header, &[], vec![Section::default()], appendices, encoding.header_size().into())?;
    Ok(Some(output))
}
