//! The entry point, and what stands in for one that is missing.

use barelink_diag::Diagnostic;
use barelink_diag::catalog::link::ENTRY_POINT;

use crate::bytes::{Bytes, text};
use crate::log::Log;
use crate::view::View;

/// The entry symbol of a script without `ENTRY`.
pub const FALLBACK_ENTRY: Bytes = b"start";

/// The value for the ELF header, with the Thumb bit.
pub fn entry_point(view: &View, log: &mut Log) -> u64 {
    let name = view.loaded.entry_name(view.options);
    // A secure image starts at the function itself, not at its gateway.
    let secure = name.and_then(|name| view.loaded.symbols.find_defined(&[crate::target::ENTRY_PREFIX, name].concat()));
    let symbol =
        secure.or_else(|| view.loaded.symbols.find(name.unwrap_or(FALLBACK_ENTRY))).map(|id| view.definition(id));
    if let Some(symbol) = symbol
        && let Ok(address) = view.address(&symbol, 0)
    {
        return address | u64::from(symbol.thumb || view.options.arm.thumb_entry);
    }
    if let Some(address) = name.and_then(crate::options::number) {
        return address;
    }
    let code =
        view.plan.find(b".text").filter(|&id| view.plan.outputs[id].is_used()).map(|id| &view.layout.outputs[id]);
    let fallback = code.filter(|_| !view.options.is_relocatable()).map_or(0, |code| code.address.0);
    if let Some(name) = name {
        let message = format!("cannot find entry symbol {}; defaulting to {fallback:08x}", text(name));
        log.add(
            Diagnostic::warning(&ENTRY_POINT, message).help("define it, or name the reset handler with ENTRY or -e"),
        );
    }
    fallback
}
