//! The wrong library: live code that the core cannot execute.
//!
//! The merged attributes hide it, so each input is judged by its own. Attributes only say what a file may use, so a
//! suspect's live code is then decoded, and only a real instruction that the core lacks counts.
//!
//! Without `--chip`, the core is what the program's own objects were built for, and libraries are measured against it.

use std::ops::Range;

use barelink_diag::catalog::boot::CANNOT_EXECUTE;
use barelink_diag::{Diagnostic, demangle};
use barelink_image::Symbol;
use barelink_image::record::{FileIndex, LinkRecord, Selection};
use barelink_sim::Core;

use crate::program::{Program, placed_range};
use crate::wording::{hex, quoted};
use crate::{Finding, Gravity, code, names, target};

const MOST_FILES: usize = 4;

/// The first instruction that the core lacks in each function of a file.
struct Offence {
    file: Option<String>,
    lack: String,
    functions: Vec<String>,
}

pub fn check(program: &Program) -> Option<Finding> {
    match program.record {
        Some(record) => check_inputs(program, record),
        None => check_image(program),
    }
}

/// Of a finished image, only a chip can tell more than that a Cortex-M has no ARM state.
fn check_image(program: &Program) -> Option<Finding> {
    let core = program.core();
    let has_arm_code = || program.is_cortex_m() && program.symbols().iter().any(|it| it.mapping() == Some(b'a'));
    if !(program.chip.is_some() && target::may_exceed(&program.built_for, &core) || has_arm_code()) {
        return None;
    }
    let ranges: Vec<_> =
        program.loaded_sections().filter(|it| it.is_code()).map(crate::memory_map::run_range).collect();
    let offence = offence(program, &core, &ranges, program.symbols())?;
    let shown = if program.chip.is_some() { &core } else { &program.built_for };
    Some(Finding::new(Gravity::Refusal, explain(program, shown, &[offence])))
}

fn check_inputs(program: &Program, record: &dyn LinkRecord) -> Option<Finding> {
    // Most files have the very same attributes, so each different section is parsed once.
    let mut kinds: Vec<(&[u8], Option<Core>)> = Vec::new();
    let kind_of_file: Vec<usize> = (0..record.file_count())
        .map(|file| {
            let bytes = record.attributes(FileIndex(file));
            kinds.iter().position(|kind| kind.0 == bytes).unwrap_or_else(|| {
                kinds.push((bytes, target::from_attributes(program.firmware, bytes)));
                kinds.len() - 1
            })
        })
        .collect();
    let files = || (0..record.file_count()).map(FileIndex);
    let built_for = |file: FileIndex| kinds[kind_of_file[file.0]].1.as_ref();
    let is_own = |file: FileIndex| !record.is_archive_member(file) && !names::is_start_file(&record.file_name(file));
    let union = |files: &mut dyn Iterator<Item = FileIndex>| {
        let mut cores = files.filter_map(built_for).peekable();
        let first = (*cores.peek()?).clone();
        Some(cores.fold(first, target::union))
    };
    let code_of_files = std::cell::LazyCell::new(|| {
        let mut code = vec![Vec::new(); record.file_count()];
        for input in program.inputs(Selection::Named(|_| true)).iter().filter(|input| input.is_code) {
            code[input.file.0].extend(placed_range(input));
        }
        code
    });
    let offences = |core: &Core, wanted: &dyn Fn(FileIndex) -> bool| -> Vec<Offence> {
        let exceeds: Vec<bool> =
            kinds.iter().map(|it| it.1.as_ref().is_some_and(|it| target::may_exceed(it, core))).collect();
        let suspects = files().filter(|&file| exceeds[kind_of_file[file.0]] && wanted(file));
        let of_file = |file: FileIndex| {
            let offence = offence(program, core, &code_of_files[file.0], &record.symbols(file))?;
            Some(Offence { file: Some(record.file_name(file)), ..offence })
        };
        suspects.filter_map(of_file).take(MOST_FILES).collect()
    };
    let finding = |gravity, core: &Core, offences: Vec<Offence>| {
        (!offences.is_empty()).then(|| Finding::new(gravity, explain(program, core, &offences)))
    };
    if let Some(core) = &program.chip_core {
        return finding(Gravity::Refusal, core, offences(core, &|_| true));
    }
    let main = program.global("main").and_then(|global| global.file);
    let suffices =
        |core: &Core| !kinds.iter().filter_map(|kind| kind.1.as_ref()).any(|it| target::may_exceed(it, core));
    if union(&mut main.or(files().find(|&file| built_for(file).is_some() && is_own(file))).into_iter())
        .is_some_and(|it| suffices(&it))
    {
        return None;
    }
    let reset = program.start().table().map_or(program.firmware.entry().0, |table| table.words[1]);
    let startup = program.input_at(reset & !1).map(|input| input.file);
    let startup = startup.filter(|&file| !names::is_start_file(&record.file_name(file)));
    let heart = union(&mut main.into_iter().chain(startup));
    let own = union(&mut files().filter(|&file| is_own(file)).chain(main).chain(startup))?;
    // One of the program's own objects may be meant for a better core than `main` needs, so that is only suspect.
    finding(Gravity::Refusal, &own, offences(&own, &|_| true)).or_else(|| {
        heart.filter(|_| main.is_some()).and_then(|heart| finding(Gravity::Suspect, &heart, offences(&heart, &is_own)))
    })
}

fn offence(program: &Program, core: &Core, ranges: &[Range<u64>], symbols: &[Symbol]) -> Option<Offence> {
    let mut by_address: Vec<&Symbol> = symbols
        .iter()
        .filter(|it| it.is_program_name() && (program.record.is_some() || it.section_index().is_some()))
        .collect();
    by_address.sort_by_key(|symbol| (symbol.address(), symbol.is_function()));
    let mut offence: Option<Offence> = None;
    let code = code::Code::new(program.firmware, symbols);
    for (address, instruction) in ranges.iter().flat_map(|range| code.within(range.clone())) {
        let Some(lack) = instruction.lack(core) else { continue };
        let before = &by_address[..by_address.partition_point(|symbol| symbol.address().0 <= address)];
        let function = before.last().map_or_else(|| hex(address), |symbol| demangle(symbol.name).into_owned());
        let offence = offence.get_or_insert_with(|| Offence { file: None, lack, functions: Vec::new() });
        if offence.functions.last() != Some(&function) {
            offence.functions.push(function);
        }
    }
    offence
}

fn explain(program: &Program, core: &Core, offences: &[Offence]) -> Diagnostic {
    let Offence { lack, functions, .. } = &offences[0];
    let (owner, flags) = match program.chip {
        Some(chip) => (format!("the {}", chip.name), chip.flags().join(" ")),
        None => {
            (format!("the program's core, {},", target::name(core)), target::flags(core, program.firmware.header.flags))
        }
    };
    let message = format!("`{}` needs {lack}, which {owner} does not have", functions[0]);
    let notes = offences.iter().map(|Offence { file, lack, functions }| match file {
        Some(file) => format!("{file} needs {lack} in {}", quoted(functions)),
        None => format!("the functions that it cannot execute are {}", quoted(functions)),
    });
    let diagnostic = notes.fold(Diagnostic::error(&CANNOT_EXECUTE, message), Diagnostic::note);
    let diagnostic =
        diagnostic.help(format!("give every compile step and the link step `{flags}`, which also picks the libraries"));
    match program.chip {
        None if lack != code::ARM_STATE => {
            diagnostic.help("if the chip can execute it after all, name it with `--chip`")
        }
        _ => diagnostic,
    }
}
