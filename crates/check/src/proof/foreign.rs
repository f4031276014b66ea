//! Stands in for what a chip has and its image does not: routines in ROM, and a vendor's coprocessors. Their results
//! are guesses, like those of peripherals.

use barelink_isa::arm;
use barelink_sim::{Access, AccessKind, Bus, Core, Fault, Register};

use super::machine::Machine;
use crate::memory_map::Medium;
use crate::names;

const MOST_ROM_CALLS: u32 = 4096;
const LONGEST_ROM_COPY: u64 = 1 << 20;
/// The register that a result is taken to come from.
const RESULT: u64 = 0xffff_fffc;

impl Machine<'_, '_> {
    /// A call to code outside the image is taken to return.
    pub fn return_from_rom(&mut self, fault: Fault) -> bool {
        if !matches!(fault, Fault::ArmState | Fault::Bus { kind: AccessKind::Fetch, .. }) {
            return false;
        }
        let back = self.register(Register::ReturnAddress);
        let may_return = back.is_defined() && self.program.is_code(back.bits) && self.rom_calls < MOST_ROM_CALLS;
        if !may_return || !self.is_outside_image(fault) || self.arrival.is_some() {
            return false;
        }
        if self.copy_as_rom(back.bits).is_none() {
            self.guess(self.cpu.argument(0), back.bits);
        }
        self.cpu.jump(back.bits);
        (self.rom_calls, self.bus.is_astray) = (self.rom_calls + 1, true);
        true
    }

    /// Whether the jump that `fault` followed could well have met code on the chip.
    pub fn is_outside_image(&self, fault: Fault) -> bool {
        let (target, firmware) = (self.cpu.pc(), self.program.firmware);
        let home = firmware.region_at(self.program.first.load_address.0);
        let is_ours = self.bus.medium(target) == Some(Medium::Ram) || home.is_some_and(|home| home.contains(target));
        let is_plausible = !matches!(fault, Fault::ArmState) && (0x100..0xe000_0000).contains(&target) && !is_ours;
        !self.program.is_code(target)
            && (is_plausible || self.bus.has_guessed_jump)
            && self.stray_constructor().is_none()
    }

    /// The place beside a list of constructors from which the current address was just loaded, if it was.
    pub fn stray_constructor(&self) -> Option<u64> {
        const NEARBY: u64 = 64;
        let (place, value) = self.bus.last_load;
        let mut slots = self.duties.constructors.iter().filter_map(|constructor| constructor.slot);
        (value & !1 == self.cpu.pc() && slots.any(|slot| slot.abs_diff(place) <= NEARBY)).then_some(place)
    }

    fn guess(&mut self, register: Register, pc: u64) {
        let progress = self.bus.progress();
        let result = self.bus.devices.load(Access { pc, address: RESULT, size: 4, cycle: 0 }, progress);
        self.cpu.set_register(register, result);
    }

    /// Some C libraries leave `memcpy` and `memset` to the ROM, and what those do is known.
    fn copy_as_rom(&mut self, pc: u64) -> Option<()> {
        let callee = self.program.name_at(self.bus.last_call?.target & !1)?;
        let is_fill = names::mentions(callee.as_bytes(), &["memset"]);
        let [to, from, length] = [0, 1, 2].map(|index| self.register(self.cpu.argument(index)));
        if !is_fill && !names::mentions(callee.as_bytes(), &["memcpy"]) || length.bits > LONGEST_ROM_COPY {
            return None;
        }
        let byte_at = |address| Access { pc, address, size: 1, cycle: 0 };
        let copied = (0..length.bits).try_for_each(|index| {
            let byte = if is_fill { from } else { self.bus.load(byte_at(from.bits.wrapping_add(index)))? };
            self.bus.store(byte_at(to.bits.wrapping_add(index)), byte)
        });
        self.bus.halt = None;
        copied.ok()
    }

    /// ARMv8-M leaves coprocessors 0 to 7 to vendors. Their instructions change nothing but the registers they name.
    pub fn skip_coprocessor(&mut self, encoding: u32) -> bool {
        let has_interface = matches!(self.program.built_for, Core::Arm(it) if it.is_microcontroller() && it.architecture.version() == 8);
        let instruction = arm::decode_thumb((encoding >> 16) as u16, encoding as u16, arm::ItState::default());
        let is_operation = encoding & 0xef00_0010 == 0xee00_0000;
        let is_move = matches!(instruction.op, arm::Op::Mcr | arm::Op::Mcrr | arm::Op::Mrc | arm::Op::Mrrc);
        if !has_interface || encoding & 0x800 != 0 || !is_operation && !is_move {
            return false;
        }
        let pc = self.cpu.pc();
        for register in (0..arm::SP).filter(|register| is_move && instruction.writes() >> register & 1 == 1) {
            self.guess(Register::General(register), pc);
        }
        self.cpu.jump((pc + 4) | 1);
        true
    }
}
