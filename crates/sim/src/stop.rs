//! The reasons why a core stops running.

use std::fmt;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The instructions asked for have run.
    Budget,
    /// One added with [`crate::Cpu::add_breakpoint`].
    Breakpoint,
    /// The bus asked for it.
    Halted,
    /// The core waits for an interrupt, and no timer of its own will bring one. The wait counts as done.
    Sleep,
    /// An instruction branches to itself, and no timer of the core's own will interrupt it.
    Spin,
    /// The program asks the debugger for a service: see [`crate::Semihost`].
    Semihosting,
    /// The program asks for a reset. The store that did so counts as done.
    ResetRequest,
    /// We do not simulate this instruction. A real core may well run it.
    Unknown {
        encoding: u32,
    },
    Fault(Fault),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    Fetch,
    Load,
    Store,
}

/// What a real core would take a fault exception for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Bus {
        address: u64,
        kind: AccessKind,
    },
    Unaligned {
        address: u64,
        kind: AccessKind,
    },
    /// An encoding that is defined to trap.
    Undefined,
    /// A valid instruction that needs something this core does not have.
    Lacks(&'static str),
    FpuOff,
    /// The Thumb bit is clear on a Cortex-M.
    ArmState,
    /// `bkpt` or `ebreak`.
    Breakpoint,
    DivideByZero,
    Privilege,
    BadExceptionReturn,
    StackLimit,
    /// A supervisor call at a priority that cannot take it.
    Escalated,
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Self {
        Self::Fault(fault)
    }
}

impl fmt::Display for AccessKind {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Fetch => "instruction fetch from",
            Self::Load => "read from",
            Self::Store => "write to",
        })
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Bus { address, kind } => write!(out, "a bus error on the {kind} {address:#010x}"),
            Self::Unaligned { address, kind } => write!(out, "an unaligned {kind} {address:#010x}"),
            Self::Undefined => write!(out, "an undefined instruction"),
            Self::Lacks(feature) => write!(out, "an instruction that needs {feature}, which the core lacks"),
            Self::FpuOff => write!(out, "a floating-point instruction while the FPU is off"),
            Self::ArmState => write!(out, "a jump to ARM state, which a Cortex-M does not have"),
            Self::Breakpoint => write!(out, "a breakpoint instruction"),
            Self::DivideByZero => write!(out, "a division by zero"),
            Self::Privilege => write!(out, "a privileged operation in unprivileged code"),
            Self::BadExceptionReturn => write!(out, "an invalid return from an exception"),
            Self::StackLimit => write!(out, "a stack pointer below its limit register"),
            Self::Escalated => write!(out, "a supervisor call while its exception is masked"),
        }
    }
}
