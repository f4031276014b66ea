//! Says where an offset in an input section is, in the user's terms.

use barelink_diag::demangle;

use crate::ids::SectionId;
use crate::input::SymbolKind;
use crate::load::Loaded;
use crate::symbols::Definition;

/// The function or object that holds `offset`. Without an offset, the one that the section holds alone.
pub fn symbol_at(loaded: &Loaded, id: SectionId, offset: Option<u64>) -> Option<String> {
    let file = loaded.inputs.file_of(id);
    let is_named = |name: &[u8]| !matches!(name, [] | [b'$', ..] | [b'.', b'L', ..]);
    let own = file.symbols().filter(|(_, raw)| {
        raw.kind != SymbolKind::SECTION
            && Definition::of(file, raw).section() == Some(id)
            && is_named(file.symbol_name(raw))
    });
    let (_, found) = match offset {
        // A label in assembly has no size.
        Some(offset) => own
            .filter(|(_, raw)| raw.value <= offset && (raw.size == 0 || offset - raw.value < raw.size))
            .max_by_key(|(_, raw)| (raw.size > 0, raw.value, !raw.is_weak())),
        None => {
            let all: Vec<_> = own.collect();
            all.last().copied().filter(|last| all.iter().all(|other| other.1.value == last.1.value))
        }
    }?;
    Some(demangle(file.symbol_name(&found)).into_owned())
}
