//! The quiet mistakes: a build that works, but leaves the chip's FPU or instructions unused.

use barelink_diag::Diagnostic;
use barelink_diag::catalog::boot::SLOW_BUILD;
use barelink_isa::arm::Lack;
use barelink_sim::Core;

use crate::program::Program;
use crate::wording::quoted;
use crate::{Finding, target};

/// Single precision only: an FPU may lack double precision, and `printf` brings those routines anyway.
const ARM_ROUTINES: [&str; 5] = ["__aeabi_fmul", "__aeabi_fadd", "__aeabi_fsub", "__aeabi_fdiv", "__aeabi_fcmplt"];
const RISCV_ROUTINES: [&str; 5] = ["__mulsf3", "__addsf3", "__subsf3", "__divsf3", "__ltsf2"];

pub fn check(program: &Program, findings: &mut Vec<Finding>) {
    let Some(chip) = program.chip.filter(|chip| chip.other_cores.is_empty()) else { return };
    let has_fpu = (chip.has_fpu() == Some(true)).then(|| format!("the {} has an FPU", chip.name));
    findings.extend(has_fpu.and_then(|evidence| soft_float(program, &evidence)));
    findings.extend(lesser_core(program).map(Finding::suspect));
}

/// `evidence` says how it is known that there is an FPU.
pub fn soft_float(program: &Program, evidence: &str) -> Option<Finding> {
    let routines = match &program.built_for {
        Core::Arm(features) if features.fpu.is_none() => ARM_ROUTINES,
        Core::RiscV(isa) if !isa.has("f") && !isa.has("zfinx") => RISCV_ROUTINES,
        _ => return None,
    };
    let used: Vec<&str> = routines.into_iter().filter(|name| program.value_of(name).is_some()).collect();
    let flags = program.chip.map_or("-mfloat-abi=hard -mfpu=...".into(), |chip| chip.flags().join(" "));
    (!used.is_empty()).then(|| {
        Finding::suspect(
            Diagnostic::warning(&SLOW_BUILD, format!("floating point is done in software, although {evidence}"))
                .note(format!("the image holds {}", quoted(&used)))
                .help(format!("compile and link with `{flags}`")),
        )
    })
}

fn lesser_core(program: &Program) -> Option<Diagnostic> {
    let chip = program.chip?;
    let is_lesser = match (&program.built_for, program.chip_core.as_ref()?) {
        // Without the exact core, an ARMv8-M part may be a Cortex-M23.
        (Core::Arm(built), Core::Arm(core)) if chip.cpu.is_some() || core.architecture.version() == 7 => {
            let whole = barelink_isa::arm::Features::of(built.architecture, built.profile);
            whole
                .lacks(core)
                .any(|lack| matches!(lack, Lack::Thumb(_)) || lack == Lack::Dsp && built.architecture.version() < 8)
        }
        (Core::RiscV(built), Core::RiscV(core)) => {
            chip.march.is_some() && ["m", "c"].iter().any(|name| core.has(name) && !built.has(name))
        }
        _ => false,
    };
    is_lesser.then(|| {
        let (built, core) = (target::name(&program.built_for), chip.cpu.or(chip.march).unwrap_or(chip.core.name()));
        Diagnostic::warning(
            &SLOW_BUILD,
            format!("the image is built for {built}, a lesser core than the {}'s {core}", chip.name),
        )
        .help(format!("compile and link with `{}`", chip.flags().join(" ")))
    })
}
