//! The state in which start-up hands over: the stack pointer, gp and the FPU.

use std::cell::LazyCell;

use barelink_diag::Diagnostic;
use barelink_diag::catalog::boot::{FPU_OFF, GLOBAL_POINTER_NOT_SET};
use barelink_image::RunAddress;
use barelink_image::record::ScriptItem;
use barelink_isa::{arm, riscv};
use barelink_sim::{Core, Decides, Origin, Register, UndefinedUse};

use crate::code::{self, Instruction};
use crate::program::Program;
use crate::proof::bus::CPACR;
use crate::proof::goal::Goal;
use crate::proof::machine::Machine;
use crate::rules::{speed, stack_top};
use crate::wording::hex;
use crate::{Finding, Gravity};

const GLOBAL_POINTER: &str = "__global_pointer$";
const MSTATUS: i32 = 0x300;
const SSTATUS: i32 = 0x100;

pub fn judge(machine: &Machine, is_finished: bool, findings: &mut Vec<Finding>) {
    let program = machine.program;
    findings.extend(stack(machine).or_else(|| unset_stack(machine).map(Finding::suspect)));
    findings.extend(global_pointer(machine).map(Finding::fault));
    if !machine.is_fpu_on() && !is_finished {
        findings.extend(fpu_never_on(machine).map(Finding::suspect));
    }
    let is_chip_sure = program.chip.is_some_and(|chip| chip.has_fpu().is_some());
    if program.is_cortex_m() && machine.is_fpu_on() && !is_chip_sure {
        findings.extend(speed::soft_float(program, "the program turns the FPU on"));
    }
}

fn stack(machine: &Machine) -> Option<Finding> {
    /// More than start-up code keeps on its stack.
    const START_UP_FRAMES: u64 = 4096;
    let program = machine.program;
    let sp =
        machine.arrival.as_ref().map(|arrival| arrival.sp).filter(|sp| sp.is_defined() && !program.is_hosted())?.bits;
    // The pointer that start-up began with has the name that the user knows.
    let top = machine.bus.first_stack.filter(|top| top.wrapping_sub(sp) < START_UP_FRAMES);
    let what = "the stack pointer";
    let misplaced = match top {
        Some(top) => stack_top::misplaced(program, top, what),
        None => stack_top::outside_ram(program, sp, what),
    };
    if let Some(diagnostic) = misplaced {
        return Some(Finding::fault(diagnostic));
    }
    // Only a call is sure to find it aligned.
    let sp = if matches!(machine.goal, Goal::Main(_)) { sp } else { top.filter(|_| program.is_riscv())? };
    let alignment = match &program.built_for {
        Core::RiscV(isa) if isa.names("e") => 4,
        Core::RiscV(_) => 16,
        Core::Arm(_) => 8,
    };
    // Little but `long double` notices a pointer that is half-way between two multiples of 16.
    let gravity = if sp.is_multiple_of(8) { Gravity::Suspect } else { Gravity::Fault };
    let shown = top.filter(|top| top % alignment == sp % alignment).unwrap_or(sp);
    stack_top::misaligned(program, shown, alignment, what).map(|diagnostic| Finding::new(gravity, diagnostic))
}

/// The run needed no stack, but code that it did not reach does.
fn unset_stack(machine: &Machine) -> Option<Diagnostic> {
    let (program, sp) = (machine.program, machine.register(Register::Sp));
    let is_unset =
        !sp.is_defined() && !machine.arrival.as_ref()?.sp.is_defined() && !machine.goal.addresses().is_empty();
    let Some(Origin::Register(source)) = is_unset.then_some(sp.origin) else { return None };
    let user = program.code().all().find(|(_, it)| it.needs_stack()).map(|(address, _)| address);
    let pc = user.or((program.is_riscv() && source == riscv::GP).then_some(program.firmware.entry().0))?;
    Some(super::crash::undefined(machine, UndefinedUse { pc, decides: Decides::Address, origin: sp.origin }))
}

fn global_pointer(machine: &Machine) -> Option<Diagnostic> {
    let program = machine.program;
    let wanted = program.is_riscv().then(|| program.value_of(GLOBAL_POINTER))??;
    let gp = machine.register(Register::General(riscv::GP));
    let mask = program.firmware.header.encoding.address_mask();
    // `main` may load it, or the run may have ended half-way through loading it again.
    if [gp, machine.arrival.as_ref()?.gp].iter().any(|gp| gp.is_defined() && gp.bits & mask == wanted) {
        return None;
    }
    let relies_on_gp = |it: riscv::Instruction| {
        it.rs1 == riscv::GP
            && it.rd != riscv::GP
            && it.reads() >> riscv::GP & 1 == 1
            && !it.is_conditional_branch()
            && program.firmware.section_at(RunAddress(wanted.wrapping_add_signed(it.imm.into()))).is_some()
    };
    let (user, _) = program.code().all().find(|&(_, it)| matches!(it, Instruction::RiscV(it) if relies_on_gp(it)))?;
    Some(global_pointer_fault(program, gp.is_defined().then_some(gp.bits & mask), user))
}

pub fn global_pointer_fault(program: &Program, value: Option<u64>, user: u64) -> Diagnostic {
    let message = match value {
        Some(value) => format!("gp holds {}, not `{GLOBAL_POINTER}`", hex(value)),
        None => format!("gp is used before it is loaded with `{GLOBAL_POINTER}`"),
    };
    let diagnostic = Diagnostic::error(&GLOBAL_POINTER_NOT_SET, message);
    let label = "makes the linker reach nearby variables through gp".into();
    (program.quote(diagnostic, ScriptItem::Symbol(GLOBAL_POINTER), label))
        .note(format!("{} relies on it", program.code_at(user)))
        .help(format!("begin the start-up code with `la gp, {GLOBAL_POINTER}`, under `.option norelax`"))
}

pub fn how_to_enable_fpu(program: &Program) -> &'static str {
    match (program.is_riscv(), program.is_cortex_m()) {
        (true, _) => "at the start of the start-up code, set mstatus.FS: `li t0, 0x2000; csrs mstatus, t0`",
        (_, true) => "at the start of the reset handler, set bits 20 to 23 of CPACR (0xe000ed88), then `dsb; isb`",
        _ => "at the start of the start-up code, set bits 20 to 23 of CPACR and the EN bit of FPEXC",
    }
}

/// The run ended before any floating point, and no code that is left looks as if it could turn the FPU on.
fn fpu_never_on(machine: &Machine) -> Option<Diagnostic> {
    let program = machine.program;
    let first = program.first_float_instruction()?;
    let knows_scb = LazyCell::new(|| !code::places_of_constant(program, CPACR - 0x88).is_empty());
    let could_enable = |instruction| match instruction {
        // From the base of the system control space, or of its SCB.
        Instruction::Arm(it) => it.op == arm::Op::Str && (it.imm == 0xd88 || it.imm == 0x88 && *knows_scb),
        Instruction::RiscV(it) => {
            matches!(it.op, riscv::Op::Csrrw | riscv::Op::Csrrs) && it.rs1 != 0 && matches!(it.imm, MSTATUS | SSTATUS)
        }
    };
    let mut candidates = program.code().sifted(code::may_be_system);
    let may_enable = program.is_cortex_m() && machine.bus.has_unused_constant(program, CPACR)
        || candidates.any(|(address, it)| could_enable(it) && !machine.bus.executed.contains(&address));
    (!may_enable).then(|| {
        Diagnostic::warning(&FPU_OFF, "the image has floating-point instructions, but nothing turns the FPU on")
            .note(format!("the first is in {}, which will fault if it runs", program.code_at(first)))
            .help(how_to_enable_fpu(program))
    })
}
