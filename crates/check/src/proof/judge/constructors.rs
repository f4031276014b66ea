//! Constructors that are in the image but never ran, or ran twice.

use barelink_diag::Diagnostic;
use barelink_diag::catalog::boot::CONSTRUCTORS_NOT_RUN;
use barelink_image::RunAddress;

use crate::proof::machine::Machine;
use crate::wording::{quoted, text};

pub fn run_twice(machine: &Machine) -> Option<Diagnostic> {
    let (program, (address, walks)) = (machine.program, machine.bus.run_twice?);
    let [first, second] = walks.map(|walk| {
        let is_library = program.name_at(walk.pc).is_some_and(|name| name.starts_with("__libc"));
        let is_shared = is_library || walks[0].pc == walks[1].pc;
        program.code_at(walk.caller.filter(|_| is_shared).unwrap_or(walk.pc))
    });
    Some(
        Diagnostic::warning(&CONSTRUCTORS_NOT_RUN, "the constructors run twice")
            .note(format!("{first} runs {}, and then {second} does", program.code_at(address)))
            .help("keep one of the two; the C library's `_start` calls `__libc_init_array` itself"),
    )
}

pub fn judge(machine: &Machine) -> Option<Diagnostic> {
    let program = machine.program;
    let idle: Vec<_> = machine.idle_constructors().collect();
    let first = idle.first()?;
    let section = first.slot.and_then(|slot| program.firmware.section_at(RunAddress(slot)));
    let input = first.slot.and_then(|slot| program.input_at(slot)).map(|input| input.name);
    let name = input.or(section.map(|section| section.name)).filter(|name| crate::names::is_constructor_list(name));
    let list = text(name.unwrap_or(b".init_array"));
    let has_walk = machine
        .duties
        .constructors
        .iter()
        .any(|it| it.is_early == first.is_early && machine.bus.executed.contains(&it.address));
    let (message, help) = match has_walk {
        true => (
            format!("start-up skips a part of `{list}`, so some constructors never run"),
            "put every `.init_array*` input between `__init_array_start` and `__init_array_end`",
        ),
        false => (
            format!("the constructors in `{list}` never run"),
            "before `main`, call `__libc_init_array`, or each entry from `__init_array_start` to `__init_array_end`",
        ),
    };
    let diagnostic = Diagnostic::error(&CONSTRUCTORS_NOT_RUN, message);
    let diagnostic = program.at_any_section(diagnostic, section);
    let others: Vec<String> = idle[1..].iter().map(|it| program.name_or_address(it.address)).collect();
    let others = if others.is_empty() { String::new() } else { format!(", nor {}", quoted(&others)) };
    Some(diagnostic.note(format!("nothing calls {}{others}", program.code_at(first.address))).help(help))
}
