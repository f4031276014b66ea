//! Watches the stack during a run: whether it is in RAM, and whether it grows into a variable.

use std::ops::Range;

use barelink_image::RunAddress;
use barelink_sim::{Call, Register, Value};

use super::machine::{End, Machine};
use crate::rules::stack_top;

impl Machine<'_, '_> {
    /// Decides whether an address outside known RAM is a stack's or a peripheral's.
    pub fn classify(&mut self, address: u64) -> Result<(), End> {
        if let Some(Range { start, end }) = self.bus.ledger.swept_by(self.cpu.pc()).map(|it| it.range.clone()) {
            // A loop that begins with RAM and has a proper end is meant to fill more than the script declares.
            let map = &self.program.map;
            let is_meant = end % 4 == 0 && map.area_at(start).is_none_or(|area| area.range.start == start);
            self.bus.vet(address);
            return if is_meant || !map.is_bounded { Ok(()) } else { Err(End::Runaway(end)) };
        }
        let near = |sp: &Value| sp.is_defined() && address.wrapping_sub(sp.bits).wrapping_add(256) < 256 + 2048;
        let stacks = [Register::Sp, Register::ProcessSp].map(|register| self.register(register));
        let Some(sp) = stacks.into_iter().find(near) else {
            self.bus.vet(address);
            return Ok(());
        };
        let is_outside =
            stack_top::outside_ram(self.program, address.wrapping_add(1), "").is_some() && !self.program.is_hosted();
        match self.bus.medium(address) {
            None if !is_outside => {
                self.bus.add_ram(address.saturating_sub(64 << 10)..address.max(sp.bits).saturating_add(8))
            }
            // Above the stack pointer there may be a neighbour of any kind. A RISC-V frame is there too, but close.
            _ if address < sp.bits.saturating_add(256) && self.bus.guessed_address_at != Some(self.cpu.pc()) => {
                return Err(End::StackOutside(address));
            }
            _ => self.bus.vet(address),
        }
        Ok(())
    }

    /// The bus sees the stack at calls, which misses the frame of a function that makes none.
    pub fn frame_overflow(&self) -> Option<Call> {
        let before = self.bus.last_call?;
        let now = Call { pc: self.cpu.pc(), sp: self.register(Register::Sp), ..before };
        if !now.sp.is_defined() || !self.bus.has_sunk(before, now) || !self.is_overflow(before, now) {
            return None;
        }
        let program = self.program;
        let entry = program.firmware.symbol_at(RunAddress(now.pc))?.address().0;
        let is_switched = program.code().within(entry..now.pc).any(|(_, it)| it.may_switch_stacks());
        (!is_switched && before.target & !1 == entry).then_some(now)
    }

    /// Whether the stack grew into a variable, and was not switched to one.
    pub fn is_overflow(&self, before: Call, call: Call) -> bool {
        let function = |pc: u64| self.program.firmware.symbol_at(RunAddress(pc & !1)).map(|symbol| symbol.address());
        let is_nested = [before.target, before.pc].into_iter().any(|pc| function(pc) == function(call.pc));
        let is_the_stack = |variable: &barelink_image::Symbol| {
            self.bus.first_stack.is_some_and(|top| top.wrapping_sub(1).wrapping_sub(variable.value) < variable.size)
        };
        is_nested && stack_top::variable_at(self.program, call.sp.bits).is_some_and(|variable| !is_the_stack(variable))
    }
}
