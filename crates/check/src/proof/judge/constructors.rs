//! Constructors that are in the image but never ran.

use barelink_diag::Diagnostic;
use barelink_diag::catalog::boot::CONSTRUCTORS_NOT_RUN;
use barelink_image::RunAddress;

use crate::program::{hex, quoted, text};
use crate::proof::machine::Machine;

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
    let diagnostic = section.into_iter().fold(diagnostic, |it, section| program.at_section(it, section));
    let others: Vec<String> =
        idle[1..].iter().map(|it| program.name_at(it.address).unwrap_or_else(|| hex(it.address))).collect();
    let others = if others.is_empty() { String::new() } else { format!(", nor {}", quoted(&others)) };
    Some(diagnostic.note(format!("nothing calls {}{others}", program.code_at(first.address))).help(help))
}
