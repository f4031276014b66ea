//! A RISC-V hart, 32-bit or 64-bit, without paging or memory protection.
//!
//! A 32-bit hart keeps its registers sign-extended to 64 bits, so both widths share one set of operations.

mod execute;
mod float;
mod linear;
mod privileged;
mod quick;

use std::sync::Arc;

use barelink_isa::riscv::{self as isa, Instruction, Isa, Op};

use crate::engine::{Clock, Port, Processor};
use crate::loops::Role;
use crate::{AccessKind, Fault, Origin, Register, Stop, Value};
use privileged::{Csrs, FCSR, MSTATUS, MTVEC};

#[derive(Clone)]
pub(crate) struct RiscV {
    isa: Arc<Isa>,
    xlen: u32,
    has_float: bool,
    /// The bits that must be clear in the address of an instruction.
    code_alignment: u64,
    pc: u64,
    x: [Value; 32],
    f: [Value; 32],
    reservation: Option<u64>,
    csrs: Csrs,
}

impl RiscV {
    pub fn new(isa: &Isa) -> Self {
        let mut x = std::array::from_fn(|number| Value::unknown(Origin::Register(number as u8)));
        x[0] = Value::known(0);
        Self {
            isa: Arc::new(isa.clone()),
            xlen: isa.xlen(),
            has_float: isa.has("f"),
            code_alignment: if isa.has("zca") { 1 } else { 3 },
            pc: 0,
            x,
            f: std::array::from_fn(|number| Value::unknown(Origin::FloatRegister(number as u8))),
            reservation: None,
            csrs: Csrs::new(),
        }
    }

    /// Cuts a number to the register width.
    #[inline]
    fn unsigned(&self, bits: u64) -> u64 {
        bits & u64::MAX >> (64 - self.xlen)
    }

    #[inline]
    fn get(&self, number: u8) -> Value {
        self.x[usize::from(number & 31)]
    }

    #[inline(always)]
    fn set(&mut self, number: u8, value: Value) {
        if number != 0 {
            self.x[usize::from(number & 31)].assign(sign_extended(value, self.xlen));
        }
    }

    pub fn jump(&mut self, entry: u64) {
        self.pc = self.unsigned(entry) & !1;
    }

    pub fn skip_semihosting_call(&mut self) {
        self.jump(self.pc.wrapping_add(4));
    }

    pub fn register(&self, register: Register, clock: Clock) -> Option<Value> {
        let value = match register {
            Register::Pc => Value::known(self.pc),
            Register::Sp => self.get(isa::SP),
            Register::ReturnAddress => self.get(isa::RA),
            Register::General(number @ ..32) => self.get(number),
            Register::Float(number) => return self.f.get(usize::from(number)).copied(),
            _ => self.read_csr(csr_number(register)?, clock),
        };
        Some(value.moved(|bits| self.unsigned(bits)))
    }

    pub fn set_register(&mut self, register: Register, value: Value, clock: Clock) {
        match register {
            Register::Pc => self.jump(value.bits),
            Register::Sp => self.set(isa::SP, value),
            Register::ReturnAddress => self.set(isa::RA, value),
            Register::General(number @ ..32) => self.set(number, value),
            Register::Float(number @ ..32) => self.f[usize::from(number)] = value,
            _ => csr_number(register).into_iter().for_each(|number| self.write_csr(number, value, clock)),
        }
    }
}

fn csr_number(register: Register) -> Option<u16> {
    match register {
        Register::Csr(number) => Some(number),
        Register::Status => Some(MSTATUS),
        Register::FloatStatus => Some(FCSR),
        Register::VectorBase => Some(MTVEC),
        _ => None,
    }
}

#[inline]
fn sign_extended(value: Value, width: u32) -> Value {
    value.moved(|bits| ((bits << (64 - width)) as i64 >> (64 - width)) as u64)
}

impl Processor for RiscV {
    type Instruction = Instruction;
    const BLANK: Instruction = Instruction { op: Op::Unknown, size: 4, rd: 0, rs1: 0, rs2: 0, imm: 0, encoding: 0 };

    #[inline]
    fn pc(&self) -> u64 {
        self.pc
    }

    #[inline]
    fn code_key(&self) -> u64 {
        self.pc
    }

    fn decode(&self, port: &mut Port) -> Result<Instruction, Stop> {
        if self.pc & self.code_alignment != 0 {
            return Err(Fault::Unaligned { address: self.pc, kind: AccessKind::Fetch }.into());
        }
        let first = port.fetch(self.pc)?;
        let second = if isa::size_of(first) == 4 { port.fetch(self.pc.wrapping_add(2))? } else { 0 };
        let instruction = isa::decode(u32::from(second) << 16 | u32::from(first), self.xlen);
        match instruction.lack(&self.isa) {
            // The specification makes all zeros and all ones illegal on every core.
            _ if instruction.op == Op::Unimp || instruction.encoding == u32::MAX => Err(Fault::Undefined.into()),
            // Every core that boots has these two, whether or not its description lists them.
            None | Some("zicsr" | "zifencei") => Ok(instruction),
            _ if instruction.is_reused_by(&self.isa) => Err(Stop::Unknown { encoding: instruction.encoding }),
            Some(extension) => Err(Fault::Lacks(extension).into()),
        }
    }

    #[inline(always)]
    fn execute(&mut self, instruction: &Instruction, port: &mut Port) -> Result<(), Stop> {
        if self.step_quickly(instruction, port)? { Ok(()) } else { self.step(instruction, port) }
    }

    fn poll(&mut self, _port: &mut Port) -> Result<u64, Stop> {
        self.take_interrupt();
        Ok(u64::MAX)
    }

    fn role(&self, instruction: &Instruction) -> Option<Role> {
        self.role_of(instruction)
    }

    fn width(&self) -> u32 {
        self.xlen
    }

    fn general(&self, number: u8) -> Value {
        self.get(number)
    }

    fn set_general(&mut self, number: u8, value: Value) {
        self.set(number, value);
    }
}
