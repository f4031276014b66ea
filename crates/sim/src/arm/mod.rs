//! An ARM core of any profile. The instructions are shared; the exception models are in `cortex_m` and `classic`.

mod arithmetic;
mod classic;
mod cortex_m;
mod dsp;
mod execute;
mod float;
mod linear;
mod quick;
mod system_space;
mod transfer;

use barelink_isa::arm::{self as isa, Features, Instruction, ItState, LR, Op, PC, SP, Thumb};

use crate::engine::{Clock, Port, Processor};
use crate::loops::Role;
use crate::value::Word;
use crate::{Fault, Origin, Register, Stop, Value};
use quick::Quick;

// Bits of the status register.
const NZCV: u32 = 0xf << 28;
const NZ: u32 = 3 << 30;
const CARRY: u32 = 1 << 29;
const SATURATED: u32 = 1 << 27;
const GREATER_OR_EQUAL: u32 = 0xf << 16;

#[derive(Clone)]
pub(crate) struct Arm {
    features: Features,
    microcontroller: bool,
    version: u8,
    aligned_only: bool,
    pc: u32,
    /// Where the running instruction goes on.
    next: u32,
    thumb: bool,
    it_state: ItState,
    /// The registers of the current mode. `r[15]` is what the running instruction reads from `pc`, and those
    /// after it belong to [`quick`].
    r: [Word; 32],
    /// N, Z, C, V, Q and GE, where the status register has them.
    flags: Word,
    s: [Word; 64],
    fpscr: Word,
    cpacr: u32,
    vector_base: u32,
    exclusive: Option<u32>,
    event: bool,
    classic: classic::Modes,
    special: cortex_m::SpecialRegisters,
    pub system: system_space::SystemSpace,
}

fn never_written(register: u8) -> Word {
    Value::unknown(Origin::Register(register)).low()
}

/// `old`, with the bits under `mask` from `new`.
#[inline]
fn merge(old: Word, new: Word, mask: u32) -> Word {
    let pick = |old: u32, new: u32| old & !mask | new & mask;
    let origin = if new.undefined & mask == 0 { old.origin } else { new.origin };
    Word { bits: pick(old.bits, new.bits), undefined: pick(old.undefined, new.undefined), origin }
}

impl Arm {
    /// VTOR ignores its low bits.
    fn vector_table(&self) -> u32 {
        self.vector_base & !0x7f
    }

    pub fn new(features: Features) -> Self {
        let microcontroller = features.is_microcontroller();
        let baseline = microcontroller && features.thumb < Thumb::Two;
        Self {
            features,
            microcontroller,
            version: features.architecture.version(),
            aligned_only: baseline,
            pc: 0,
            next: 0,
            thumb: microcontroller,
            it_state: ItState::default(),
            r: std::array::from_fn(
                |number| if number < quick::ZERO.into() { never_written(number as u8) } else { 0.into() },
            ),
            flags: Word { bits: 0, undefined: NZCV, origin: Origin::Flags },
            s: std::array::from_fn(|number| Value::unknown(Origin::FloatRegister(number as u8)).low()),
            fpscr: 0.into(),
            cpacr: 0,
            vector_base: 0,
            exclusive: None,
            event: false,
            classic: classic::Modes::new(),
            special: cortex_m::SpecialRegisters::new(),
            system: system_space::SystemSpace::new(baseline),
        }
    }

    #[inline]
    fn get(&self, number: u8) -> Word {
        self.r[usize::from(number & 15)]
    }

    /// Writes a register for an instruction that cannot branch.
    #[inline]
    fn set(&mut self, number: u8, value: Word) {
        self.r[usize::from(number & 15)].assign(value);
    }

    pub fn jump(&mut self, entry: u64) {
        self.thumb = entry & 1 != 0;
        self.pc = entry as u32 & !1;
        self.it_state = ItState::default();
    }

    pub fn skip_semihosting_call(&mut self) {
        self.pc = self.pc.wrapping_add(if self.thumb { 2 } else { 4 });
        self.it_state = self.it_state.advanced();
    }

    /// xPSR or CPSR.
    fn status(&self) -> Word {
        let it_state = u32::from(self.it_state.0);
        let thumb = u32::from(self.thumb);
        let rest =
            if self.microcontroller { thumb << 24 | self.special.exception } else { thumb << 5 | self.classic.control };
        self.flags | ((it_state & 3) << 25 | (it_state >> 2) << 10 | rest).into()
    }

    fn set_status(&mut self, status: Word) {
        self.flags = status.moved(|bits| bits & (NZCV | SATURATED | GREATER_OR_EQUAL));
        self.it_state = ItState((status.bits >> 25 & 3 | status.bits >> 8 & 0xfc) as u8);
        self.thumb = status.bits >> if self.microcontroller { 24 } else { 5 } & 1 != 0;
        if !self.microcontroller {
            self.set_control(status.bits);
        }
    }

    pub fn register(&self, register: Register, _clock: Clock) -> Option<Value> {
        let word = match register {
            Register::Pc | Register::General(PC) => self.pc.into(),
            Register::Sp => self.get(SP),
            Register::ReturnAddress => self.get(LR),
            Register::General(number @ ..PC) => self.get(number),
            Register::Float(number) => *self.s.get(usize::from(number))?,
            Register::Status => self.status(),
            Register::FloatStatus => self.fpscr,
            Register::MainSp | Register::ProcessSp if self.microcontroller => {
                self.stack(register == Register::ProcessSp)
            }
            Register::BankedSp(mode) if !self.microcontroller => self.banked(mode.into(), SP),
            Register::VectorBase => self.vector_base.into(),
            Register::Cpacr => self.cpacr.into(),
            _ => return None,
        };
        Some(word.wide())
    }

    pub fn set_register(&mut self, register: Register, value: Value, _clock: Clock) {
        let word = value.low();
        match register {
            Register::Pc | Register::General(PC) => self.pc = word.bits & !1,
            Register::Sp => self.set(SP, word),
            Register::ReturnAddress => self.set(LR, word),
            Register::General(number @ ..PC) => self.set(number, word),
            Register::Float(number @ ..64) => self.s[usize::from(number)] = word,
            Register::Status => self.set_status(word),
            Register::FloatStatus => self.fpscr = word,
            Register::MainSp | Register::ProcessSp if self.microcontroller => {
                self.set_stack(register == Register::ProcessSp, word)
            }
            Register::BankedSp(mode) if !self.microcontroller => self.set_banked(mode.into(), SP, word),
            Register::VectorBase => self.vector_base = word.bits,
            Register::Cpacr => self.cpacr = word.bits,
            _ => {}
        }
    }

    pub fn set_interrupt(&mut self, line: u32, level: bool) {
        if self.microcontroller { self.system.set_line(line, level) } else { self.classic.set_line(line, level) }
    }

    pub fn take_fault(&mut self, port: &mut Port, fault: Fault) -> Result<(), Stop> {
        if self.microcontroller { self.enter_fault_handler(port, fault) } else { self.enter_fault_mode(fault) }
    }
}

impl Processor for Arm {
    type Instruction = (Quick, Instruction);
    const BLANK: Self::Instruction = (Quick::GENERAL, Instruction::unknown(0));

    #[inline]
    fn pc(&self) -> u64 {
        self.pc.into()
    }

    #[inline]
    fn code_key(&self) -> u64 {
        u64::from(self.pc) | u64::from(self.it_state.0) << 32 | u64::from(self.thumb) << 40
    }

    fn decode(&self, port: &mut Port) -> Result<Self::Instruction, Stop> {
        if self.microcontroller && !self.thumb {
            return Err(Fault::ArmState.into());
        }
        let first = port.fetch(self.pc.into())?;
        let is_whole = self.thumb && isa::thumb_size_of(first) == 2;
        let second = if is_whole { 0 } else { port.fetch(self.pc.wrapping_add(2).into())? };
        let instruction = if self.thumb {
            isa::decode_thumb(first, second, self.it_state)
        } else {
            isa::decode_arm(u32::from(second) << 16 | u32::from(first))
        };
        // An instruction that the core lacks faults only if its condition holds, so that is left to `execute`.
        let op = if instruction.lack(&self.features).is_some() { Op::Unknown } else { instruction.op };
        let mut instruction = Instruction { op, ..instruction };
        // There is no cache to maintain, and start-up does that in long loops.
        if op == Op::Mcr && !self.microcontroller && classic::maintains_cache(instruction.encoding) {
            instruction = Instruction { op: Op::Nop, rd: isa::NONE, rn: isa::NONE, rm: isa::NONE, ..instruction };
        }
        Ok((Quick::of(&instruction, self.pc, self.it_state).unwrap_or(Quick::GENERAL), instruction))
    }

    #[inline(always)]
    fn execute(&mut self, (quick, instruction): &Self::Instruction, port: &mut Port) -> Result<(), Stop> {
        if self.step_quickly(quick, port)? { Ok(()) } else { self.step(instruction, port) }
    }

    fn poll(&mut self, port: &mut Port) -> Result<u64, Stop> {
        if self.microcontroller {
            return self.poll_exceptions(port);
        }
        self.poll_interrupt_lines();
        Ok(u64::MAX)
    }

    fn role(&self, (quick, instruction): &Self::Instruction) -> Option<Role> {
        self.role_of(quick, instruction)
    }

    fn width(&self) -> u32 {
        32
    }

    fn general(&self, number: u8) -> Value {
        self.r[usize::from(number & 31)].wide()
    }

    fn set_general(&mut self, number: u8, value: Value) {
        self.r[usize::from(number & 31)].assign(value.low());
    }
}
