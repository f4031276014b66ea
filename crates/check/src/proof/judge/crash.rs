//! A run that ended badly: whether the chip would do the same, and why.

use barelink_diag::Diagnostic;
use barelink_diag::catalog::boot::{
    BAD_STACK, CANNOT_EXECUTE, FPU_OFF, STACK_NOT_SET, START_UP_FAULT, UNDEFINED_VALUE,
};
use barelink_image::{LoadAddress, RunAddress};
use barelink_isa::{arm, riscv};
use barelink_sim::{AccessKind, Decides, Fault, Origin, Register, UndefinedUse};

use super::interrupts::{exception, exception_name};
use super::{modes, registers};
use crate::proof::goal::Goal;
use crate::proof::machine::{End, Machine};
use crate::rules::stack_top;
use crate::wording::hex;

/// Start-up that nests deeper than this is in a recursion.
const DEEPEST_CALLS: usize = 32;

/// Whether `end` is a crash that no guess of ours can have caused, and that the program did not ask for.
pub fn is_sure(machine: &Machine, end: End) -> bool {
    let bus = &machine.bus;
    let is_starting = machine.arrival.is_none() && !matches!(machine.goal, Goal::DutiesMet { .. });
    let is_guess = bus.is_astray || bus.guessed_address_at == Some(machine.end_pc);
    match end {
        _ if !bus.has_guessed && machine.wrong_state().is_some() => true,
        End::Fault(Fault::FpuOff) => true,
        // An error handler that meets the same error again recurses for ever, on an answer that we made up.
        End::StackOverflow(_) | End::StackOutside(_) if bus.has_guessed && bus.open_calls.len() > DEEPEST_CALLS => {
            false
        }
        End::Undefined(used) if expects_a_caller(machine, used) => false,
        End::Undefined(used) => !bus.has_guessed || used.decides == Decides::Address && pointer_register(machine, used),
        End::StackOutside(_)
        | End::StackOverflow(_)
        | End::Runaway(_)
        | End::FillsFlash(_)
        | End::Fault(Fault::Unaligned { .. }) => !is_guess,
        End::Fault(fault @ (Fault::ArmState | Fault::Bus { kind: AccessKind::Fetch, .. })) => {
            !is_guess && !bus.has_guessed_jump && !machine.is_outside_image(fault) && (is_starting || !bus.has_guessed)
        }
        End::Fault(Fault::Lacks(_)) => machine.program.chip.is_some() && !is_guess && !bus.has_guessed_jump,
        // A breakpoint may be meant for a debugger.
        End::Fault(Fault::Breakpoint) => false,
        // A trap is how a program gives up, perhaps on an answer that we made up.
        End::Fault(_) => is_starting && !bus.has_guessed,
        End::Budget | End::Exit | End::Spin | End::Sleep | End::Reset | End::Unknown(_) => false,
    }
}

/// A payload that saves the stack pointer it was entered with counts on its loader for one.
fn expects_a_caller(machine: &Machine, used: UndefinedUse) -> bool {
    let sp = if machine.program.is_riscv() { riscv::SP } else { arm::SP };
    let is_saved = machine.bus.saved_registers >> sp & 1 == 1;
    used.origin == Origin::Register(sp) && is_saved && !machine.program.starts_from_flash()
}

fn pointer_register(machine: &Machine, used: UndefinedUse) -> bool {
    let pointers: &[u8] = if machine.program.is_riscv() { &[riscv::SP, riscv::GP, THREAD_POINTER] } else { &[arm::SP] };
    matches!(used.origin, Origin::Register(number) if pointers.contains(&number))
}

const THREAD_POINTER: u8 = 4;

pub fn explain(machine: &Machine, end: End) -> Diagnostic {
    let program = machine.program;
    let place = program.code_at(machine.end_pc);
    if let Some((state, code)) = machine.wrong_state() {
        return Diagnostic::error(&START_UP_FAULT, format!("{place} is {code} code, but runs in {state} state"))
            .help("enter it with `bx`, not `mov pc` or `ldr pc`, and mark assembly with `.type NAME, %function`");
    }
    match end {
        End::Undefined(used) => undefined(machine, used),
        End::Fault(Fault::FpuOff) => {
            Diagnostic::error(&FPU_OFF, "a floating-point instruction runs while the FPU is off")
                .note(format!("it is in {place}"))
                .help(registers::how_to_enable_fpu(program))
        }
        End::Fault(Fault::Unaligned { address, .. }) => unaligned(machine, address, machine.end_pc, "this core"),
        End::Fault(Fault::Lacks(what)) => {
            Diagnostic::error(&CANNOT_EXECUTE, format!("{place} needs {what}, which the chip does not have"))
        }
        End::Fault(fault @ (Fault::ArmState | Fault::Bus { kind: AccessKind::Fetch, .. })) => {
            wiped_stack(machine).unwrap_or_else(|| bad_jump(machine, fault))
        }
        End::FillsFlash(start) => {
            let message = format!("a start-up loop writes to flash, from {} on", program.labelled(start));
            (program.at_label(Diagnostic::error(&START_UP_FAULT, message), start))
                .note(format!("it is in {place}"))
                .help("define its first address inside the section in RAM: before that section, `.` is still in flash")
        }
        End::Runaway(end) if end % 4 == 0 => {
            let section = program.firmware.section_at(RunAddress(end - 1));
            let name = section.map(|section| section.name_text()).unwrap_or_default();
            let message = format!("the loop that sets up `{name}` runs on past the end of RAM");
            let diagnostic = Diagnostic::error(&START_UP_FAULT, message);
            (program.at_any_section(diagnostic, section))
                .note(format!("{place} does not stop at {}", program.labelled(end)))
                .help("check its end, and whether its length counts bytes or words")
        }
        End::Runaway(end) => {
            let message = format!("a start-up loop never meets its end, {}", program.labelled(end));
            (program.at_label(Diagnostic::error(&START_UP_FAULT, message), end))
                .note(format!("{place} steps over it a word at a time, and runs out of RAM"))
                .help("write `. = ALIGN(4);` before that symbol")
        }
        End::Fault(fault) => Diagnostic::error(&START_UP_FAULT, format!("{place} faults: {fault}")),
        End::StackOutside(address) => {
            let tops = [machine.bus.first_stack, Some(machine.register(Register::Sp).bits)];
            let top = tops.into_iter().flatten().find(|top| top.abs_diff(address) < 4096);
            let of_top = top.and_then(|top| stack_top::outside_ram(program, top, "the stack pointer"));
            let message = format!("the stack reaches {}, which is not RAM", hex(address));
            let start = top.map(|top| format!("it starts at {}", program.labelled_stack(top)));
            let sunk = || start.into_iter().fold(Diagnostic::error(&BAD_STACK, message), Diagnostic::note);
            of_top.unwrap_or_else(sunk).note(format!("{place} uses it"))
        }
        End::StackOverflow(call) => {
            let section = program.firmware.section_at(RunAddress(call.sp.bits));
            let name = section.map(|section| section.name_text()).unwrap_or_default();
            let diagnostic = Diagnostic::error(&BAD_STACK, format!("the stack grows into `{name}`"));
            let (top, victim) =
                (machine.bus.first_stack.unwrap_or(0), program.name_at(call.sp.bits).unwrap_or_default());
            (program.at_any_section(program.at_label(diagnostic, program.stack_origin(top)), section))
                .note(format!(
                    "it starts at {}, and in {} it has reached `{victim}`",
                    program.labelled_stack(top),
                    program.code_at(call.pc)
                ))
                .help("leave more room below the stack pointer; `barelink stack` tells how much")
        }
        End::Budget | End::Exit | End::Spin | End::Sleep | End::Reset | End::Unknown(_) => unreachable!("no crash"),
    }
}

pub fn undefined(machine: &Machine, used: UndefinedUse) -> Diagnostic {
    let program = machine.program;
    let place = program.code_at(used.pc);
    let name = match (used.origin, program.is_riscv()) {
        (Origin::Register(riscv::GP), true) => return registers::global_pointer_fault(program, None, used.pc),
        (Origin::Register(riscv::SP), true) => "sp".into(),
        (Origin::Register(arm::SP), false) if program.is_cortex_m() => "the process stack pointer".into(),
        (Origin::Register(arm::SP), false) => {
            return modes::no_stack(program, machine.register(Register::Status).bits, used.pc);
        }
        (Origin::Register(number), true) => riscv::register_name(number).into(),
        (Origin::Register(number), false) => arm::register_name(number).into(),
        (Origin::FloatRegister(number), _) => format!("floating-point register {number}"),
        (Origin::Flags | Origin::Memory(_), _) => "the flags".to_owned(),
    };
    if pointer_register(machine, used) && !matches!(used.origin, Origin::Register(THREAD_POINTER)) {
        return Diagnostic::error(&STACK_NOT_SET, format!("the stack is used before {name} is set"))
            .note(format!("{place} uses it"))
            .help("load it first of all, with the end of RAM");
    }
    let decides = match used.decides {
        Decides::Branch => "a branch",
        Decides::Address => "an address",
        Decides::JumpTarget => "where a jump goes",
    };
    Diagnostic::error(&UNDEFINED_VALUE, format!("{name} decides {decides} before anything has set it"))
        .note(format!("that happens in {place}"))
}

/// RISC-V leaves it to each core whether an unaligned load traps, and those of small chips mostly do.
pub fn unaligned_copy(machine: &Machine) -> Option<Diagnostic> {
    let access = machine.bus.unaligned_load.filter(|_| machine.program.is_riscv())?;
    machine.program.firmware.section_stored_at(LoadAddress(access.address)).filter(|section| section.needs_copy())?;
    Some(unaligned(machine, access.address, access.pc, "most small RISC-V cores"))
}

fn unaligned(machine: &Machine, address: u64, pc: u64, cores: &str) -> Diagnostic {
    let program = machine.program;
    let message = format!("an unaligned access to {} faults on {cores}", program.labelled(address));
    let diagnostic = Diagnostic::error(&START_UP_FAULT, message);
    let stored = program.firmware.section_stored_at(LoadAddress(address)).filter(|section| section.needs_copy());
    let section = stored.or_else(|| program.firmware.section_at(RunAddress(address)));
    let diagnostic = program.at_any_section(diagnostic, section);
    let diagnostic = diagnostic.note(format!("the access is in {}", program.code_at(pc)));
    match stored.map(|section| section.name_text()) {
        Some(name) => diagnostic.help(format!("align the load image: write `{name} : ALIGN(4)`")),
        None if program.labels(address, None).is_empty() => diagnostic,
        None => diagnostic.help("write `. = ALIGN(4);` before that symbol"),
    }
}

/// The address just jumped to came from a stack that lies in a section that start-up has filled.
fn wiped_stack(machine: &Machine) -> Option<Diagnostic> {
    const FRAME: u64 = 256;
    let (program, (slot, value)) = (machine.program, machine.bus.last_load);
    let is_on_stack = value == 0 && slot.abs_diff(machine.register(Register::Sp).bits) <= FRAME;
    let account = machine.bus.ledger.accounts.iter().find(|it| is_on_stack && it.range.contains(&slot))?;
    let (section, top) = (account.duty.section, machine.bus.first_stack?);
    let message = format!("clearing `{}` wipes the stack that start-up is running on", section.name_text());
    (machine.arrival.is_none() && machine.end_pc == 0).then(|| {
        (program.at_section(Diagnostic::error(&BAD_STACK, message), section))
            .note(format!(
                "the stack starts at {}, and the return address at {} is lost",
                program.labelled_stack(top),
                hex(slot)
            ))
            .help("reserve the stack after the end of the cleared range")
    })
}

fn bad_jump(machine: &Machine, fault: Fault) -> Diagnostic {
    let (program, target) = (machine.program, machine.end_pc);
    let exception = exception(machine);
    let vector = program.start().table().and_then(|table| table.words.get(exception));
    if exception != 0 && vector.is_none_or(|&vector| vector == 0) {
        return Diagnostic::error(
            &START_UP_FAULT,
            format!("{} is taken, but its vector is empty", exception_name(exception)),
        );
    }
    let name = program.name_at(target).map_or_else(|| hex(target), |name| format!("`{name}` ({})", hex(target)));
    let diagnostic = match fault {
        Fault::ArmState if program.is_code(target) => {
            Diagnostic::error(&START_UP_FAULT, format!("the jump to {name} lacks the Thumb bit"))
                .help("put `.thumb_func` or `.type NAME, %function` before its label")
        }
        _ => Diagnostic::error(&START_UP_FAULT, format!("the program jumps to {name}, where there is no code")),
    };
    let section =
        program.firmware.section_at(RunAddress(target)).filter(|section| section.needs_copy() || !section.is_loaded());
    let diagnostic = program.at_any_section(diagnostic, section);
    let diagnostic = machine.stray_constructor().into_iter().fold(diagnostic, |it, place| {
        it.note(format!("it took the word at {} for a constructor", program.labelled(place)))
            .help("check the symbols that bound the list of constructors")
    });
    let call = machine.bus.last_call.map(|call| format!("the last call was from {}", program.code_at(call.pc)));
    call.into_iter().fold(diagnostic, Diagnostic::note)
}
