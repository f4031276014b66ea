//! A Cortex-M's exceptions that have no handler of their own.

use barelink_diag::Diagnostic;
use barelink_diag::catalog::boot::HANDLER_NOT_USED;
use barelink_image::RunAddress;
use barelink_sim::Register;

use crate::names;
use crate::proof::machine::{End, Machine};
use crate::wording::{quoted, text};

const DEFINE_A_HANDLER: &str =
    "define a handler with exactly the name in the start-up file, `extern \"C\"` and not in an archive";

/// The Cortex-M exception that is being handled, or 0.
pub fn exception(machine: &Machine) -> usize {
    if machine.program.is_cortex_m() { machine.register(Register::Status).bits as usize & 0x1ff } else { 0 }
}

pub fn exception_name(number: usize) -> String {
    match number {
        2 => "NMI".into(),
        11 => "SVC".into(),
        14 => "PendSV".into(),
        15 => "SysTick".into(),
        16.. => format!("IRQ {}", number - 16),
        _ => format!("exception {number}"),
    }
}

/// An exception that the program raised ends in the endless loop that stands in for a missing handler.
pub fn default_handler(machine: &Machine, end: End) -> Option<Diagnostic> {
    const LOOP_SIZE: u64 = 8;
    let (program, number) = (machine.program, exception(machine));
    let table =
        program.start().table().filter(|_| matches!(end, End::Spin) && number != 0 && !machine.bus.is_astray)?;
    let vector = *table.words.get(number)?;
    let weak: Vec<&[u8]> = program.weak_functions(|it| it.value == Some(vector)).iter().map(|it| it.name).collect();
    if machine.end_pc.wrapping_sub(vector & !1) > LOOP_SIZE || weak.is_empty() && !table.is_shared(vector) {
        return None;
    }
    let name = exception_name(number);
    let own: Vec<_> =
        weak.iter().filter(|it| weak.len() == 1 || names::mentions(it, &[&name])).map(|it| text(it)).collect();
    let handler = if own.is_empty() { "its handler".into() } else { quoted(&own) };
    Some(
        Diagnostic::error(
            &HANDLER_NOT_USED,
            format!("the program raises {name}, but {handler} is the default, an endless loop"),
        )
        .note(format!("it hangs in {}", program.code_at(machine.end_pc)))
        .help(DEFINE_A_HANDLER),
    )
}

/// An interrupt that the program has enabled, and whose first occurrence would stop it.
pub fn unserved(machine: &Machine) -> Option<Diagnostic> {
    const BRANCH_TO_ITSELF: [u8; 2] = [0xfe, 0xe7];
    let (program, base) = (machine.program, machine.register(Register::VectorBase).bits);
    let table = program.start().table().filter(|table| [table.load_address, table.run_address].contains(&base))?;
    let problem = |number: usize| match program.stored_word(table.load_address + 4 * number as u64) {
        Some(vector) if vector & 1 == 1 => {
            let hangs = program.firmware.bytes_at(RunAddress(vector & !1))?.starts_with(&BRANCH_TO_ITSELF);
            (hangs && table.is_shared(vector)).then_some("its handler is the default, an endless loop")
        }
        _ => Some("it has no vector"),
    };
    let open = machine.cpu.open_interrupts().into_iter().filter(|_| !machine.bus.is_astray);
    let (number, problem) = open.map(|number| number as usize).find_map(|it| Some((it, problem(it)?)))?;
    let message = format!("the program enables {}, but {problem}", exception_name(number));
    Some(
        Diagnostic::warning(&HANDLER_NOT_USED, message)
            .note(format!("that is entry {number} of the vector table"))
            .help(DEFINE_A_HANDLER),
    )
}
