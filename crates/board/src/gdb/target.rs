//! A board as gdbstub's target: registers, memory, breakpoints, and resuming.

use std::convert::Infallible;

use barelink_sim::{Core, Register, Value};
use gdbstub::arch::{Arch, Registers};
use gdbstub::common::Signal;
use gdbstub::target::ext::base::BaseOps;
use gdbstub::target::ext::base::singlethread::{
    SingleThreadBase, SingleThreadResume, SingleThreadResumeOps, SingleThreadSingleStep, SingleThreadSingleStepOps,
};
use gdbstub::target::ext::breakpoints::{Breakpoints, BreakpointsOps, SwBreakpoint, SwBreakpointOps};
use gdbstub::target::ext::target_description_xml_override::{
    TargetDescriptionXmlOverride, TargetDescriptionXmlOverrideOps,
};
use gdbstub::target::{Target, TargetError, TargetResult};

use super::registers::{self, Entry, Feature};
use crate::Board;

pub struct Debuggee<'a> {
    pub board: Board,
    pub is_stepping: bool,
    /// Passes on the board's output and events.
    pub show: &'a mut dyn FnMut(&mut Board),
    features: Vec<Feature>,
}

/// Every core is one architecture to gdbstub, as the description that gdb gets says what the bytes mean.
pub enum AnyCore {}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct RegisterBytes {
    pc: u64,
    bytes: Vec<u8>,
}

impl Arch for AnyCore {
    type Usize = u64;
    type Registers = RegisterBytes;
    type BreakpointKind = usize;
    type RegId = ();
}

impl Registers for RegisterBytes {
    type ProgramCounter = u64;

    fn pc(&self) -> u64 {
        self.pc
    }

    fn gdb_serialize(&self, write_byte: impl FnMut(Option<u8>)) {
        self.bytes.iter().copied().map(Some).for_each(write_byte);
    }

    fn gdb_deserialize(&mut self, bytes: &[u8]) -> Result<(), ()> {
        self.bytes = bytes.into();
        Ok(())
    }
}

impl<'a> Debuggee<'a> {
    pub fn new(board: Board, show: &'a mut dyn FnMut(&mut Board)) -> Self {
        Self { features: registers::features(&board.core), board, is_stepping: false, show }
    }

    /// Each register with its size in gdb's packet. An ARM double is two of the core's singles.
    fn slots(&self) -> Vec<(Register, usize)> {
        let split = |entry: &Entry| match (entry.register, &self.board.core) {
            (Register::Float(low), Core::Arm(_)) => vec![(Register::Float(low), 4), (Register::Float(low + 1), 4)],
            _ => vec![(entry.register, entry.bytes)],
        };
        self.features.iter().flat_map(|feature| &feature.entries).flat_map(split).collect()
    }

    fn bytes_of(&self, register: Register, size: usize) -> Vec<u8> {
        self.board.cpu.register(register).map_or(0, |value| value.bits).to_le_bytes()[..size].into()
    }
}

impl Target for Debuggee<'_> {
    type Arch = AnyCore;
    type Error = Infallible;

    fn base_ops(&mut self) -> BaseOps<'_, AnyCore, Infallible> {
        BaseOps::SingleThread(self)
    }

    fn support_breakpoints(&mut self) -> Option<BreakpointsOps<'_, Self>> {
        Some(self)
    }

    fn support_target_description_xml_override(&mut self) -> Option<TargetDescriptionXmlOverrideOps<'_, Self>> {
        Some(self)
    }
}

impl SingleThreadBase for Debuggee<'_> {
    fn read_registers(&mut self, registers: &mut RegisterBytes) -> TargetResult<(), Self> {
        let bytes = self.slots().into_iter().flat_map(|(register, size)| self.bytes_of(register, size)).collect();
        *registers = RegisterBytes { pc: self.board.pc(), bytes };
        Ok(())
    }

    fn write_registers(&mut self, registers: &RegisterBytes) -> TargetResult<(), Self> {
        // gdb sends them all, and some are two names for one. So only those that differ are written.
        let (mut rest, mut changes) = (&registers.bytes[..], Vec::new());
        for (register, size) in self.slots() {
            let bytes = rest.split_off(..size).ok_or(TargetError::NonFatal)?;
            if bytes != self.bytes_of(register, size) {
                changes.push((register, bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))));
            }
        }
        changes.into_iter().for_each(|(register, bits)| self.board.cpu.set_register(register, Value::known(bits)));
        Ok(())
    }

    fn read_addrs(&mut self, address: u64, buffer: &mut [u8]) -> TargetResult<usize, Self> {
        Some(self.board.read_memory(address, buffer)).filter(|&count| count > 0).ok_or(TargetError::NonFatal)
    }

    fn write_addrs(&mut self, address: u64, bytes: &[u8]) -> TargetResult<(), Self> {
        if bytes.is_empty() || self.board.write_memory(address, bytes) { Ok(()) } else { Err(TargetError::NonFatal) }
    }

    fn support_resume(&mut self) -> Option<SingleThreadResumeOps<'_, Self>> {
        Some(self)
    }
}

impl SingleThreadResume for Debuggee<'_> {
    fn resume(&mut self, _: Option<Signal>) -> Result<(), Infallible> {
        self.is_stepping = false;
        Ok(())
    }

    fn support_single_step(&mut self) -> Option<SingleThreadSingleStepOps<'_, Self>> {
        Some(self)
    }
}

impl SingleThreadSingleStep for Debuggee<'_> {
    fn step(&mut self, _: Option<Signal>) -> Result<(), Infallible> {
        self.is_stepping = true;
        Ok(())
    }
}

impl Breakpoints for Debuggee<'_> {
    fn support_sw_breakpoint(&mut self) -> Option<SwBreakpointOps<'_, Self>> {
        Some(self)
    }
}

impl SwBreakpoint for Debuggee<'_> {
    fn add_sw_breakpoint(&mut self, address: u64, _: usize) -> TargetResult<bool, Self> {
        self.board.breakpoints.push(address);
        self.board.cpu.add_breakpoint(address);
        Ok(true)
    }

    fn remove_sw_breakpoint(&mut self, address: u64, _: usize) -> TargetResult<bool, Self> {
        self.board.breakpoints.retain(|&other| other != address);
        if self.board.exit != Some(address) {
            self.board.cpu.remove_breakpoint(address);
        }
        Ok(true)
    }
}

impl TargetDescriptionXmlOverride for Debuggee<'_> {
    fn target_description_xml(
        &self,
        _: &[u8],
        offset: u64,
        length: usize,
        buffer: &mut [u8],
    ) -> TargetResult<usize, Self> {
        let xml = registers::describe(&self.board.core, &self.features);
        let rest = xml.as_bytes().get(offset as usize..).unwrap_or_default();
        let count = rest.len().min(length).min(buffer.len());
        buffer[..count].copy_from_slice(&rest[..count]);
        Ok(count)
    }
}
