//! Whose address a program could compare.
//!
//! GCC does not say, so it is read from the relocations. A function that is only called, or only listed in vtables and
//! unwind tables, has no identity; nor has a Rust function, by the language's own rule. Data is always used by its
//! address, so only that which has no name in the source is without one.

use barelink_image::elf::abi;

use super::survey::{Named, Survey};
use super::work::Work;
use crate::ids::SectionId;
use crate::input::{Flags, Relocation, Role};
use crate::symbols::Definition;

pub fn is_made_up(symbol: &Named) -> bool {
    const MADE_UP: [&[u8]; 6] = [b"_ZTV", b"_ZTC", b"CSWTCH.", b"__func__.", b"__FUNCTION__.", b"__PRETTY_FUNCTION__."];
    // rustc's `anon.HASH.N`, which gets a symbol when optimisation shares it between objects.
    let hash = symbol.name.strip_prefix(b"anon.").and_then(|rest| rest.get(..32));
    MADE_UP.iter().any(|start| symbol.name.starts_with(start))
        || hash.is_some_and(|it| it.iter().all(u8::is_ascii_hexdigit))
}

/// Whether a place is in an object that the source declares, and not in a table or a pool of the compiler's.
pub fn is_in_variable(facts: &Survey, id: SectionId, offset: u64) -> bool {
    let before = &facts[id].symbols[..facts[id].symbols.partition_point(|symbol| symbol.offset <= offset)];
    facts[id].is_compiled && before.last().is_some_and(|it| offset - it.offset < it.size && !is_made_up(it))
}

/// Read-only data that the compiler made up: literals, jump tables, vtables and exception tables.
pub fn is_nameless(work: &Work, facts: &Survey, id: SectionId) -> bool {
    let (section, symbols) = (work.section(id), &facts[id].symbols);
    // A lack of symbols alone proves nothing: they may have been stripped.
    let is_literal = || {
        section.name.starts_with(b".ARM.extab.")
            || section.name.windows(3).any(|part| part == b"..L")
            || owner_of_jump_table(work, id).is_some()
    };
    facts[id].is_compiled
        && section.kind == abi::SHT_PROGBITS
        && section.size > 0
        && !section.flags.has(Flags::CODE | Flags::WRITE | Flags::MERGE)
        && if symbols.is_empty() { is_literal() } else { symbols.iter().all(is_made_up) }
}

/// The function that a jump table leads into. Compilers name the table after the function's own section.
pub fn owner_of_jump_table(work: &Work, id: SectionId) -> Option<SectionId> {
    let function = work.section(id).name.strip_prefix(b".rodata").filter(|name| !name.is_empty())?;
    let owner = work.others_named(id, |_| true).next()?;
    (work.section(owner).is_code() && work.section(owner).name.ends_with(function)).then_some(owner)
}

/// By either of Rust's manglings, perhaps with a suffix from link-time optimisation.
fn is_rust(symbol: &Named) -> bool {
    let name = memchr::memmem::find(symbol.name, b".llvm.").map_or(symbol.name, |end| &symbol.name[..end]);
    match name {
        // A path, which starts with a crate and its hash.
        [b'_', b'R', b'N' | b'I', path @ ..] => path.windows(2).any(|part| part == b"Cs"),
        [b'_', b'Z', b'N', rest @ .., b'E'] => rest.last_chunk::<19>().is_some_and(|hash| hash.starts_with(b"17h")),
        _ => false,
    }
}

/// Whether the relocation lets section `user` see the address of a function with an identity.
pub fn takes_identity(
    work: &Work,
    facts: &Survey,
    user: SectionId,
    relocation: &Relocation,
    (target, addend): (Definition, i64),
) -> bool {
    let Some(code) = target.section().filter(|&id| work.section(id).is_code()) else { return false };
    let (from, symbols) = (work.section(user), &facts[code].symbols);
    let is_vtable = |symbol: &Named| symbol.name.starts_with(b"_ZTV") || symbol.name.starts_with(b"_ZTC");
    if work.is_transfer(relocation.kind)
        || work.is_remark(relocation.kind)
        || from.role == Role::EhFrame
        || from.kind == abi::SHT_ARM_EXIDX
        || from.name.starts_with(b".ARM.extab")
        || (!facts[user].symbols.is_empty() && facts[user].symbols.iter().all(is_vtable))
        || (!symbols.is_empty() && symbols.iter().all(is_rust))
    {
        return false;
    }
    let offset = target.value.wrapping_add_signed(addend) & !1;
    let is_label = target.kind != abi::STT_FUNC && symbols.iter().all(|symbol| symbol.offset != offset);
    !(is_label && (user == code || (facts[user].symbols.is_empty() && !from.is_code())))
}
