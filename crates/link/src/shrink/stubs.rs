//! The one jump that keeps a folded function an address of its own.

use barelink_image::elf::abi;

use super::Label;
use super::identity::takes_identity;
use super::survey::{self, Survey};
use super::work::{Work, made};
use crate::bytes::{Map, join};
use crate::ids::SectionId;
use crate::input::{Flags, Relocation, Role};
use crate::symbols::{Definition, Site};
use crate::target::{arm_types, riscv_types};

/// A jump to `kept` that takes over the symbols of `id`, if that saves anything.
pub fn add(work: &mut Work, facts: &mut Survey, id: SectionId, kept: SectionId) -> Option<SectionId> {
    let (section, function) = (work.section(id), *facts[id].symbols.first()?);
    let (jump, kind, marker): (&[u8], _, &[u8]) = match (work.is_arm(), function.thumb) {
        (true, true) => (&[0xfe, 0xe7], arm_types::THM_JUMP11, b"$t"),
        (true, false) => (&[0xfe, 0xff, 0xff, 0xea], arm_types::JUMP24, b"$a"),
        _ if super::riscv::is_compressed(work, id) => (&[0x01, 0xa0], riscv_types::RVC_JUMP, b"$x"),
        _ => (&[0x6f, 0, 0, 0], riscv_types::JAL, b"$x"),
    };
    let size = jump.len() as u64;
    // A trap handler needs its alignment, and a stub as much as the function.
    let alignment = if work.is_arm() { size } else { section.alignment() };
    if section.size <= size || section.alignment() > 16 || work.loaded.format.big_endian {
        return None;
    }
    let (file, flags) = (section.file, section.flags.only(Flags::ALLOC | Flags::CODE | Flags::PURE_CODE));
    let stub = work.add(made(file, section.name, flags, alignment, jump.to_vec()), Some(kept));
    let start = Definition { site: Site::Section(kept), value: 0, kind: abi::STT_FUNC, thumb: function.thumb };
    let symbol = work.add_symbol(file, start);
    work.set_relocations(stub, [Relocation { offset: 0, kind, symbol, addend: 0 }]);
    survey::admit(facts, stub, kept);
    facts[stub].leads_next = true;

    work.loaded.shrunk.labels.push(Label::marker(marker, stub, 0));
    let mut is_named = false;
    for global in facts[id].symbols.iter().filter_map(|symbol| symbol.global) {
        let symbol = &mut work.loaded.symbols.all[global];
        if symbol.own.site == Site::Section(id) {
            (symbol.own.site, symbol.size, is_named) = (Site::Section(stub), size, true);
        }
    }
    let label = (!is_named).then(|| Label::function(join(&[function.name, b".stub"]), stub, function.thumb));
    work.loaded.shrunk.labels.extend(label);
    Some(stub)
}

/// Sends the references that take the address of a static function to its stub.
pub fn redirect(work: &mut Work, facts: &Survey, stub_of: &Map<SectionId, SectionId>) {
    let mut files: Vec<_> = stub_of.keys().map(|&id| work.section(id).file).collect();
    files.sort_unstable();
    files.dedup();
    for file in files {
        let is_user = |&id: &SectionId| work.plan.is_placed(id) && work.section(id).role == Role::Plain;
        for user in work.loaded.inputs.files[file].sections().filter(is_user).collect::<Vec<_>>() {
            let mut relocations: Vec<_> = work.section(user).relocations().iter().collect();
            let mut has_changed = false;
            for relocation in &mut relocations {
                if let Some(reference) = work.referent(user, relocation)
                    && let Some(&stub) = reference.0.section().and_then(|id| stub_of.get(&id))
                    && takes_identity(work, facts, user, relocation, reference)
                {
                    relocation.symbol = work.add_symbol(file, Definition { site: Site::Section(stub), ..reference.0 });
                    has_changed = true;
                }
            }
            if has_changed {
                work.set_relocations(user, relocations);
            }
        }
    }
}
