//! The F133's boot ROM in FEL mode: what it leaves in memory and in registers, and its end of the USB cable.

use barelink_diag::Result;
use barelink_fel::{Device, RISCV_ROM_WORD, Soc};
use barelink_sim::{Core, Register, Value};

use crate::{Board, End, Pause, Settings};

/// Where code that the ROM has called returns to.
pub const RETURN_ADDRESS: u64 = 0x20;
/// The ROM's trap handler, which hangs.
const TRAP_HANDLER: u64 = 0x200;
const JUMP_TO_ITSELF: u32 = 0x0000_006f;
/// Only 4-byte aligned, as on the chip.
const STACK_POINTER: u64 = 0x4_3cac;
const INTERRUPTS_ENABLED: u64 = 1 << 3;
/// Code that runs longer than this before the next transfer makes the host time out.
const PATIENCE: u64 = 20_000_000;

/// A simulated F133 that waits in FEL mode.
pub struct FelBoard {
    pub board: Board,
    state: State,
}

#[derive(PartialEq, Eq)]
enum State {
    InRom,
    InProgram,
    Lost,
}

impl FelBoard {
    pub fn power_on(settings: Settings, dram_ready: bool) -> Result<Device<Self>> {
        let mut chip = barelink_chips::find("F133")?;
        chip.memory.retain(|memory| dram_ready || memory.name != "DRAM");
        let isa = "rv64gc".parse().expect("this is a valid ISA string");
        let mut board = Board::new(&chip, Core::RiscV(isa), settings);
        board.bus.memory.write_bytes(0, &RISCV_ROM_WORD.to_le_bytes());
        board.bus.memory.write_bytes(TRAP_HANDLER, &JUMP_TO_ITSELF.to_le_bytes());
        board.bus.memory.write_bytes(0x4_5000, &[0xcc; 0x100]);
        board.cpu.set_register(Register::VectorBase, Value::known(TRAP_HANDLER));
        board.cpu.set_register(Register::Status, Value::known(INTERRUPTS_ENABLED));
        board.cpu.add_breakpoint(RETURN_ADDRESS);
        board.returns_to_rom = true;
        Ok(Device::new(Self { board, state: State::InRom }))
    }
}

impl Soc for FelBoard {
    fn read(&mut self, address: u32, buffer: &mut [u8]) {
        self.board.read_memory(address.into(), buffer);
    }

    fn write(&mut self, address: u32, bytes: &[u8]) {
        let is_ram = self.board.bus.memory.kind(address.into()) == Some(barelink_sim::Kind::Ram);
        if is_ram {
            self.board.write_memory(address.into(), bytes);
        }
    }

    fn call(&mut self, address: u32) {
        let cpu = &mut self.board.cpu;
        cpu.set_register(Register::Sp, Value::known(STACK_POINTER));
        cpu.set_register(Register::ReturnAddress, Value::known(RETURN_ADDRESS));
        cpu.set_register(Register::General(3), Value::known(0));
        cpu.jump(address.into());
        self.state = State::InProgram;
    }

    fn rom_is_running(&mut self) -> bool {
        if self.state == State::InProgram {
            let returned = self.board.run(PATIENCE) == Pause::Ended(End::Returned);
            self.state = if returned { State::InRom } else { State::Lost };
        }
        self.state == State::InRom
    }
}
