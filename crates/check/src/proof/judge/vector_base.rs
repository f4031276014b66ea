//! Where start-up has pointed the core's exceptions: VTOR, or `mtvec`.

use barelink_diag::Diagnostic;
use barelink_diag::catalog::boot::{NO_VECTOR_TABLE, VECTOR_TABLE_ALIGNMENT};
use barelink_image::{LoadAddress, RunAddress};
use barelink_sim::Register;

use crate::program::Program;
use crate::proof::bus::SAME_FLASH;
use crate::proof::machine::{End, Machine};
use crate::rules::vectors::LEAST_ALIGNMENT;
use crate::start::{self, VectorTable};
use crate::wording::hex;

pub fn judge(machine: &Machine, end: End) -> Option<Diagnostic> {
    let (program, base) = (machine.program, machine.register(Register::VectorBase));
    let base = base.is_defined().then_some(base.bits)?;
    match program.start().table() {
        Some(table) if base == table.load_address || base == table.run_address => None,
        Some(table) => misaligned_copy(program, base).or_else(|| no_table(machine, end, table, base)),
        None => misaligned_handler(program, base),
    }
}

/// The name of what begins exactly at `address`.
fn name_of(program: &Program, address: u64) -> Option<String> {
    program.firmware.symbol_at(RunAddress(address)).filter(|symbol| symbol.value == address)?;
    program.name_at(address)
}

fn misaligned_copy(program: &Program, base: u64) -> Option<Diagnostic> {
    let name = (!base.is_multiple_of(LEAST_ALIGNMENT)).then(|| name_of(program, base))??;
    Some(
        Diagnostic::warning(&VECTOR_TABLE_ALIGNMENT, format!("VTOR cannot point at `{name}`, {}", hex(base)))
            .note(format!(
                "it drops the low bits, so the core takes its vectors from {}",
                hex(base & !(LEAST_ALIGNMENT - 1))
            ))
            .help(format!("align `{name}` to its size, rounded up to a power of two and to at least 128")),
    )
}

fn no_table(machine: &Machine, end: End, table: &VectorTable, base: u64) -> Option<Diagnostic> {
    let program = machine.program;
    let section = program.firmware.section_stored_at(LoadAddress(base));
    let is_table = section.is_some_and(|it| start::is_table(program, &it.data[(base - it.load_address.0) as usize..]));
    // A boot loader points it at the application, which usually lies above, and then leaves for it.
    let may_leave = base > table.load_address || machine.bus.has_guessed_jump || matches!(end, End::Fault(_));
    let hands_over = may_leave && super::interrupts::exception(machine) == 0;
    let is_astray = program.starts_from_flash() && base != 0 && base.abs_diff(table.load_address) < SAME_FLASH;
    (is_astray && !is_table && !hands_over).then(|| {
        let message = format!("VTOR is set to {}, but the vector table is at {}", hex(base), hex(table.load_address));
        let diagnostic = Diagnostic::warning(&NO_VECTOR_TABLE, message);
        (program.at_section(diagnostic, &program.firmware.sections[table.section]))
            .note("no interrupt reaches this program's handlers, unless another program's table there passes it on")
            .help("set VTOR from the table's own address; a vendor's `SystemInit` often has a fixed offset")
    })
}

/// Compressed code needs only two bytes of alignment, and the low two bits of `mtvec` choose a mode.
fn misaligned_handler(program: &Program, base: u64) -> Option<Diagnostic> {
    let name = (program.is_riscv() && base % 4 == 2).then(|| name_of(program, base))??;
    // A core with a CLIC is given mode 2 on purpose, with a handler that begins just below.
    (!base.wrapping_sub(2).is_multiple_of(64) || name_of(program, base - 2).is_none()).then(|| {
        Diagnostic::warning(&VECTOR_TABLE_ALIGNMENT, format!("`mtvec` cannot point at `{name}`, {}", hex(base)))
            .note("its low two bits choose a mode, so no trap begins there")
            .help("write `.balign 4` before the handler, or give it `__attribute__((aligned(4)))`")
    })
}
