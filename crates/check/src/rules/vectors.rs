//! The start of the image: a vector table that is there, first, aligned and Thumb, or start-up code at the first byte.

use barelink_diag::Diagnostic;
use barelink_diag::catalog::boot::{BAD_VECTOR, NO_VECTOR_TABLE, START_NOT_FIRST, VECTOR_TABLE_ALIGNMENT};
use barelink_image::elf::abi;
use barelink_image::record::{ScriptItem, Selection};
use barelink_image::{RunAddress, Section, Symbol};
use barelink_isa::arm::Architecture;
use barelink_sim::Core;

use crate::program::Program;
use crate::start::{self, Start, VectorTable};
use crate::wording::{hex, text};
use crate::{Finding, names};

/// VTOR ignores the bits below this.
pub const LEAST_ALIGNMENT: u64 = 128;

pub fn check(program: &Program, findings: &mut Vec<Finding>) {
    let faults = match program.start() {
        Start::Vectors(table) => {
            [not_first(program, table).or_else(|| misaligned(program, table)), bad_vector(program, table)]
        }
        Start::NoVectors => [lost_table(program), None],
        Start::Code(_) => [lost_start(program), None],
        Start::Misplaced => [lost_start(program).or_else(|| Some(entry_not_first(program))), None],
    };
    findings.extend(faults.into_iter().flatten().map(Finding::fault));
}

/// A table that was written but did not reach the image.
fn lost_table(program: &Program) -> Option<Diagnostic> {
    let is_unloaded_table = |section: &&Section| {
        let by_contents = program.is_cortex_m() && start::is_table(program, section.data);
        section.size > 0 && !section.is_loaded() && (by_contents || names::is_vector_table(section.name))
    };
    let is_candidate = |section: &&Section| !section.name.starts_with(b".debug") && !is_in_ram(program, section);
    if let Some(section) = program.firmware.sections.iter().filter(is_candidate).find(is_unloaded_table) {
        let name = section.name_text();
        let message = format!("the vector table `{name}` is not part of the loaded image");
        let diagnostic = Diagnostic::error(&NO_VECTOR_TABLE, message);
        return Some(match section.is_allocated() {
            true => program.at_section(diagnostic, section).help("remove `(NOLOAD)` from it"),
            false => program
                .quote(diagnostic, ScriptItem::Section(&name), "is not allocated, so no flasher writes it".into())
                .help(format!("give the section the \"a\" flag where it is defined: `.section {name}, \"a\"`")),
        });
    }
    let tables = program.inputs(Selection::Named(names::is_vector_table));
    // A program with a choice of tables keeps only the one that it uses.
    let has_kept_namesake = |name| tables.iter().any(|other| other.name == name && other.address.is_some());
    let input = tables.iter().find(|input| program.is_collected(input) && !has_kept_namesake(input.name))?;
    let name = text(input.name);
    let diagnostic = Diagnostic::error(&NO_VECTOR_TABLE, format!("`--gc-sections` removed the vector table `{name}`"));
    let diagnostic = program.quote(diagnostic, ScriptItem::Section(&name), String::new());
    Some(
        (diagnostic.note(format!("nothing refers to `{name}` of {}", program.file_of(input))))
            .help(format!("write `KEEP(*({name}))` at the start of flash")),
    )
}

fn is_in_ram(program: &Program, section: &Section) -> bool {
    section.is_allocated() && program.map.medium_at(section.run_address.0) == Some(crate::memory_map::Medium::Ram)
}

fn lost_start(program: &Program) -> Option<Diagnostic> {
    lost_arm_table(program).or_else(|| entry_not_loaded(program))
}

/// Assembly code in a section of its own name has no flags unless it asks for them.
fn entry_not_loaded(program: &Program) -> Option<Diagnostic> {
    let entry = program.firmware.entry().0 & !1;
    let may_hold_entry = |section: &Section| {
        let is_note = section.name.starts_with(b".debug") || section.name == b".comment";
        let is_contents = section.kind == abi::SHT_PROGBITS && !is_note;
        is_contents && !section.is_allocated() && section.size > 0 && section.run_address.0 == entry
    };
    let section = program.firmware.sections.iter().find(|section| may_hold_entry(section))?;
    let is_entry =
        |it: &&Symbol| it.section_index() == Some(section.index) && it.address().0 == entry && !it.is_local();
    let label = program.symbols().iter().find(is_entry).filter(|_| entry != 0)?.name_text();
    let diagnostic =
        Diagnostic::error(&START_NOT_FIRST, format!("the entry point `{label}` is not part of the loaded image"));
    Some(
        program
            .quote(
                diagnostic,
                ScriptItem::Section(&section.name_text()),
                "is not allocated, so no flasher writes it".into(),
            )
            .help("give its section flags where it is defined: `.section NAME, \"ax\"`"),
    )
}

/// A classic ARM core takes its exceptions at address 0, where each vector is a jump.
fn lost_arm_table(program: &Program) -> Option<Diagnostic> {
    const IRQ_VECTOR: usize = 0x18;
    let first = program.first;
    let has_table = start::begins_with_jump(program, first.data.get(IRQ_VECTOR..).unwrap_or_default())
        || start::begins_with_jump(program, first.data);
    (!program.is_riscv() && first.load_address.0 == 0 && !has_table).then(|| lost_table(program))?
}

/// For an image that has no table and no trace of one.
pub fn missing_table(program: &Program) -> Diagnostic {
    let message = format!("no vector table lies at the start of the image, {}", program.first.load_address);
    program
        .at_section(Diagnostic::error(&NO_VECTOR_TABLE, message), program.first)
        .note("a Cortex-M takes its stack pointer and its reset handler from the first two of its vectors")
        .help("link the start-up file, and keep its table first in flash, as in `KEEP(*(.isr_vector))`")
}

fn table_name(program: &Program, table: &VectorTable) -> String {
    let section = &program.firmware.sections[table.section];
    let own_section = (section.run_address.0 == table.run_address).then(|| section.name_text().into_owned());
    let input = || program.input_at(table.run_address).map(|input| text(input.name).into_owned());
    own_section.or_else(input).or_else(|| program.name_at(table.run_address)).unwrap_or_else(|| hex(table.run_address))
}

fn not_first(program: &Program, table: &VectorTable) -> Option<Diagnostic> {
    let (first, section) = (program.first, &program.firmware.sections[table.section]);
    // A debugger starts an image in RAM at its entry point, and a table below the program has a memory of its own.
    if table.load_address <= first.load_address.0 || !program.starts_from_flash() {
        return None;
    }
    if table.load_address.is_multiple_of(LEAST_ALIGNMENT) && follows_a_header(program, table) {
        return None;
    }
    let name = table_name(program, table);
    let message = format!("the vector table `{name}` is not first in flash");
    Some(
        program
            .at_section(Diagnostic::error(&START_NOT_FIRST, message), section)
            .note(format!(
                "the core reads its vectors at {}, where `{}` starts; the table is at {}",
                first.load_address,
                first.name_text(),
                hex(table.load_address)
            ))
            .help(format!("place `{name}` before everything else in its region")),
    )
}

/// Whether only a boot header, such as the RP2040's or an i.MX RT's, is stored ahead of the table.
fn follows_a_header(program: &Program, table: &VectorTable) -> bool {
    let plain_flash =
        program.chip.filter(|chip| chip.cpu.is_some() && !chip.boot.has_header).and_then(|chip| chip.flash());
    if plain_flash.is_some_and(|flash| flash.range.start == program.first.load_address.0) {
        return false;
    }
    let section = &program.firmware.sections[table.section];
    let is_ahead = |other: &&Section| (program.first.load_address..section.load_address).contains(&other.load_address);
    if program.loaded_sections().filter(is_ahead).any(|other| names::is_ordinary(other.name)) {
        return false;
    }
    let ahead = section.run_address.0..table.run_address;
    match program.record {
        _ if ahead.is_empty() => true,
        Some(_) => !program.inputs(Selection::StartingIn(&[ahead])).iter().any(|it| names::is_ordinary(it.name)),
        None => !table.handlers().any(|(_, vector)| ahead.contains(&vector)),
    }
}

fn misaligned(program: &Program, table: &VectorTable) -> Option<Diagnostic> {
    // A Cortex-M0 has no VTOR, so a table that is not at 0 is there to be copied.
    let may_lack_vtor = matches!(&program.built_for, Core::Arm(it) if matches!(it.architecture, Architecture::V6M | Architecture::V6SM))
        && program.chip.and_then(|chip| chip.cpu) != Some("cortex-m0plus");
    let alignment = (table.words.len() as u64 * 4).next_power_of_two().max(LEAST_ALIGNMENT);
    if may_lack_vtor || table.run_address.is_multiple_of(alignment) {
        return None;
    }
    let name = table_name(program, table);
    let message =
        format!("the vector table `{name}` at {} is not aligned to {alignment} bytes", hex(table.run_address));
    let diagnostic = Diagnostic::error(&VECTOR_TABLE_ALIGNMENT, message);
    Some(
        (program.at_section(diagnostic, &program.firmware.sections[table.section]))
            .note(format!("VTOR cannot point at a table of {} vectors there", table.words.len()))
            .help(format!("move it to a multiple of {alignment:#x}")),
    )
}

fn bad_vector(program: &Program, table: &VectorTable) -> Option<Diagnostic> {
    let section = &program.firmware.sections[table.section];
    let reset = table.words[1];
    if program.firmware.section_at(RunAddress(reset & !1)).is_none_or(|_| reset == 0) {
        let message = format!("the reset vector is {}, where the image has no code", hex(reset));
        let diagnostic = program.at_section(Diagnostic::error(&BAD_VECTOR, message), section);
        return Some(diagnostic.help("the second word of the table must be the reset handler"));
    }
    // Past a short table, an even word may be any constant. A label at that address shows that it is a vector.
    let is_label = |vector| program.firmware.symbol_at(RunAddress(vector)).is_some_and(|it| it.address().0 == vector);
    let is_vector =
        |number, vector| number == 1 || !section.is_code() && names::is_vector_table(section.name) || is_label(vector);
    let (number, vector) = table.handlers().find(|&(number, vector)| vector & 1 == 0 && is_vector(number, vector))?;
    let name = program.name_or_address(vector);
    let which = if number == 1 { "the reset vector".into() } else { format!("vector {number}") };
    Some(
        Diagnostic::error(&BAD_VECTOR, format!("{which}, `{name}`, lacks the Thumb bit"))
            .note(format!("it is {}, and a Cortex-M faults on an even vector", hex(vector)))
            .note(format!("the handler is {}", program.code_at(vector)))
            .help(format!("put `.thumb_func` or `.type {name}, %function` before its label")),
    )
}

fn entry_not_first(program: &Program) -> Diagnostic {
    let (entry, first) = (program.firmware.entry().0 & !1, program.first);
    let name = program.name_or_address(entry);
    let occupant = program.name_at(first.run_address.0).unwrap_or_else(|| first.name_text().into_owned());
    let input =
        program.input_at(entry).map_or("its section".into(), |input| format!("`KEEP(*({}))`", text(input.name)));
    let message = format!("the entry point `{name}` is not the first byte of the image");
    let vectors = (!program.is_riscv() && first.load_address.0 == 0)
        .then_some("the exception vectors belong at address 0, and are not there");
    (vectors
        .into_iter()
        .fold(program.at_section(Diagnostic::error(&START_NOT_FIRST, message), first), Diagnostic::note))
    .note(format!(
        "the image is entered at {}, which is `{occupant}`; `{name}` is at {}",
        first.load_address,
        hex(entry)
    ))
    .help(format!("place {input} before all other code"))
}
