//! The stacks of a classic ARM core's interrupt modes.
//!
//! No interrupt comes during the run. So each kind that the program unmasks is raised afterwards, to see whether its
//! handler uses a stack, and which.

use barelink_diag::Diagnostic;
use barelink_diag::catalog::boot::{BAD_STACK, STACK_NOT_SET};
use barelink_isa::arm;
use barelink_sim::{Origin, Register, Value};

use crate::Finding;
use crate::code::Instruction;
use crate::program::Program;
use crate::proof::machine::{End, Machine};
use crate::rules::stack_top;

pub const IRQ_MASK: u64 = 0x80;
const IRQ_MODE: u8 = 0x12;
/// Each interrupt's line, its mask in the status register, and its mode.
const INTERRUPTS: [(u32, u64, u8); 2] = [(0, IRQ_MASK, IRQ_MODE), (1, 0x40, 0x11)];
const HANDLER_BUDGET: usize = 64;

fn mode_name(status: u64) -> &'static str {
    match status & 0x1f {
        0x11 => "FIQ",
        0x12 => "IRQ",
        0x13 => "supervisor (SVC)",
        0x17 => "abort",
        0x1b => "undefined-instruction",
        0x1f => "system",
        _ => "user",
    }
}

pub fn no_stack(program: &Program, status: u64, user: u64) -> Diagnostic {
    let mode = mode_name(status);
    // User mode cannot be left again, and shares its stack pointer with system mode.
    let bits = if status & 0x1f == 0x10 { 0xdf } else { status & 0x1f | 0xc0 };
    Diagnostic::error(&STACK_NOT_SET, format!("{mode} mode has no stack"))
        .note(format!("{} uses sp in that mode, and start-up never sets it there", program.code_at(user)))
        .help(format!("in the start-up code, write `msr cpsr_c, #{bits:#x}` and then load sp with a stack of its own"))
}

/// Whether IRQ mode has no stack, while code that has not run yet writes the status register.
pub fn may_unmask_without_stack(machine: &Machine) -> bool {
    let program = machine.program;
    let writes_status = |it| matches!(it, Instruction::Arm(it) if matches!(it.op, arm::Op::Msr | arm::Op::Cps));
    program.is_classic_arm()
        && !machine.register(Register::BankedSp(IRQ_MODE)).is_defined()
        && program.code().all().any(|(address, it)| writes_status(it) && !machine.bus.executed.contains(&address))
}

pub fn judge(machine: &mut Machine, findings: &mut Vec<Finding>) {
    if !machine.program.is_classic_arm() {
        return;
    }
    let (cpu, unmasked) = (machine.cpu.clone(), machine.unmasked);
    for (line, mask, mode) in INTERRUPTS.into_iter().filter(|&(_, mask, _)| unmasked & mask != 0) {
        machine.cpu = cpu.clone();
        findings.extend(judge_interrupt(machine, line, mask, mode));
    }
}

fn judge_interrupt(machine: &mut Machine, line: u32, mask: u64, mode: u8) -> Option<Finding> {
    let (program, status) = (machine.program, machine.register(Register::Status));
    let (top, main_sp) = (machine.register(Register::BankedSp(mode)), machine.register(Register::Sp));
    // With an undefined pointer, the simulator stops at its first use.
    machine.cpu.set_register(Register::BankedSp(mode), Value::unknown(Origin::Register(arm::SP)));
    machine.cpu.set_register(Register::Status, Value { bits: status.bits & !mask, ..status });
    machine.cpu.set_interrupt(line, true);
    let user = stack_user(machine, mode)?;
    if !top.is_defined() {
        return Some(Finding::fault(no_stack(program, mode.into(), user)));
    }
    let what = format!("the stack pointer of {} mode", mode_name(mode.into()));
    let main_top = machine.bus.first_stack.unwrap_or(0);
    let is_shared = status.bits & 0x1f != mode.into()
        && (main_sp.bits..=main_top).contains(&top.bits)
        && main_top - main_sp.bits < 4096;
    let shared = is_shared.then(|| {
        Diagnostic::error(
            &BAD_STACK,
            format!("{what}, {}, lies in the main program's stack", program.labelled_stack(top.bits)),
        )
        .note(format!("{} would overwrite the program's frames", program.code_at(user)))
        .help("give each mode a stack of its own")
    });
    let fault = stack_top::misplaced(program, top.bits, &what)
        .or(shared)
        .or_else(|| stack_top::misaligned(program, top.bits, 4, &what));
    fault.map(Finding::fault).or_else(|| stack_top::misaligned(program, top.bits, 8, &what).map(Finding::suspect))
}

/// Runs into the handler, and returns the first instruction that uses the stack of `mode`.
fn stack_user(machine: &mut Machine, mode: u8) -> Option<u64> {
    machine.bus.has_guessed_jump = false;
    for _ in 0..HANDLER_BUDGET {
        let result = machine.step();
        if machine.register(Register::Status).bits & 0x1f != mode.into() {
            return None;
        }
        // An interrupt controller supplies the handler: one of those that the program gave it.
        if std::mem::take(&mut machine.bus.has_guessed_jump) {
            let is_function = |&value: &u64| {
                let symbol = machine.program.firmware.symbol_at(barelink_image::RunAddress(value));
                value != 0 && symbol.is_some_and(|symbol| symbol.is_function() && symbol.value == value)
            };
            machine.cpu.jump(machine.bus.devices.values().into_iter().map(u64::from).find(is_function)?);
            continue;
        }
        match result {
            Ok(()) => {}
            Err(End::Undefined(used)) if matches!(used.origin, Origin::Register(arm::SP)) => return Some(used.pc),
            Err(_) => return None,
        }
    }
    None
}
