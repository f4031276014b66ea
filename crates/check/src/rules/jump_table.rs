//! The vectors of an ARM7 and its successors, which are jumps at fixed places. A word too few or too many moves the
//! IRQ vector off its place.

use barelink_diag::Diagnostic;
use barelink_diag::catalog::boot::BAD_VECTOR;
use barelink_image::RunAddress;
use barelink_isa::arm;

use crate::program::Program;
use crate::{code, names, start};

const RESERVED: u64 = 5;
const IRQ: u64 = 6;
const FIQ: u64 = 7;
/// Interrupt controllers sit at the top of the address space, where `ldr pc` at 0x18 can reach them.
const CONTROLLERS: u32 = 0xffff_f000;

pub fn check(program: &Program) -> Option<Diagnostic> {
    let first = program.first;
    let slot = |number: u64| first.data.get(4 * number as usize..).unwrap_or_default();
    let is_jump = |number| start::begins_with_jump(program, slot(number));
    if !program.is_classic_arm() || !(0..RESERVED - 1).all(is_jump) {
        return None;
    }
    let place = |number: u64| first.run_address.0 + 4 * number;
    let destination = |number| code::destination(program, place(number));
    // A label that several vectors share is a default, whatever it is called.
    let is_named = |number, words: &[&str]| {
        let target = destination(number)
            .filter(|&it| (0..FIQ + 2).all(|other| other == number || destination(other) != Some(it)));
        let symbol =
            target.and_then(|it| program.firmware.symbol_at(RunAddress(it & !1)).filter(|symbol| symbol.value == it));
        symbol.is_some_and(|symbol| names::mentions(symbol.name, words))
    };
    let asks_controller = |number| {
        let it = program.words(slot(number)).next().map(|word| arm::decode_arm(word as u32));
        it.and_then(|it| it.literal(4 * number as u32)).is_some_and(|address| address >= CONTROLLERS)
    };
    let is_for_fiq = |number| is_named(number, &["fiq", "firq", "fast"]);
    let is_for_irq =
        |number| is_jump(number) && (asks_controller(number) || is_named(number, &["irq"]) && !is_for_fiq(number));
    // A handler may begin at the FIQ vector, and one that is not used may hold anything.
    let is_late = || (!is_jump(IRQ) || is_jump(FIQ + 1) && is_for_fiq(FIQ + 1)) && is_for_irq(FIQ);
    let (number, help) = if is_for_irq(RESERVED) {
        (RESERVED, "five vectors and a reserved word come before it: add the one that is missing, as a `nop`")
    } else if is_late() {
        (FIQ, "only five vectors and one reserved word come before it: remove the other")
    } else {
        return None;
    };
    (!is_for_irq(IRQ)).then(|| {
        let message = format!(
            "the IRQ vector is at offset {:#x} of its table, but the core takes it at {:#x}",
            4 * number,
            4 * IRQ
        );
        let notes = [(number, "it leads to"), (IRQ, "an interrupt goes to")];
        let notes = notes
            .into_iter()
            .filter_map(|(number, words)| Some(format!("{words} {}", program.quoted_name(destination(number)? & !1))));
        notes.fold(program.at_section(Diagnostic::warning(&BAD_VECTOR, message), first), Diagnostic::note).help(help)
    })
}
