//! What ARM and Thumb instructions do to the known registers and to the flow.

use barelink_isa::arm::Op::*;
use barelink_isa::arm::{Instruction, LR, NONE, Operand, PC, SP, Shift, variant};

use super::image::{Extent, Image};
use super::state::Known::{self, *};
use super::state::{Flow, State};

pub const CALLER_SAVED: u32 = 0b0101_0000_0000_1111;
const MODE: u8 = 0x1f;

struct Step<'s, 'a> {
    it: &'s Instruction,
    state: &'s mut State,
    image: &'s Image<'a>,
    extent: &'s Extent<'s>,
}

pub fn step(it: &Instruction, address: u64, state: &mut State, image: &Image, extent: &Extent) -> Flow {
    let thumb = u64::from(it.thumb);
    state.set(PC, Number(it.pc_value(address as u32).into()));
    let target = u64::from(it.target(address as u32).unwrap_or(0));
    let flow = match it.op {
        B => return Flow::Jump(Number(target | thumb)),
        Cbz | Cbnz => return Flow::Branch(target | thumb),
        Bl => return Flow::Call(Number(target | thumb)),
        BlxImmediate => return Flow::Call(Number(target | thumb ^ 1)),
        Blx | Blxns => return Flow::Call(state.get(it.rm)),
        Bx | Bxns if it.rm == LR => return Flow::Return,
        Bx | Bxns => Flow::Jump(state.get(it.rm)),
        Tbb | Tbh if it.rn == PC => Flow::ShortTable(if it.op == Tbb { 1 } else { 2 }),
        Tbb | Tbh | Unknown => Flow::NotUnderstood,
        Udf => Flow::Trap,
        Rfe => Flow::InterruptReturn,
        Nop => Flow::Nop,
        Mov if it.rd == it.rm && it.operand == Operand::Plain && it.rd != PC => Flow::Nop,
        Cps if it.variant & 1 != 0 => {
            state.mode = Some(it.imm as u8 & MODE);
            Flow::Next
        }
        Msr if it.variant & (variant::SPSR | 1) == 1 => {
            let status = Step { it, state, image, extent }.operand();
            state.mode = if let Number(status) = status { Some(status as u8 & MODE) } else { None };
            Flow::Next
        }
        Svc | Bkpt => {
            state.forget(0b1111);
            Flow::Next
        }
        _ => Step { it, state, image, extent }.compute(),
    };
    match flow {
        // Without `blx`, a call through a pointer is `mov lr, pc` and a jump.
        Flow::Jump(target) if state.get(LR).map(|it| it & !1, image) == Number(address + u64::from(it.size)) => {
            Flow::Call(target)
        }
        flow => flow,
    }
}

impl Step<'_, '_> {
    /// `rn`, which is aligned if it is `pc` and the other operand is an immediate.
    fn base(&self) -> Known {
        let base = self.state.get(self.it.rn);
        if self.it.rn == PC && self.it.rm == NONE { base.map(|pc| pc & !3, self.image) } else { base }
    }

    fn operand(&self) -> Known {
        let value = self.state.get(self.it.rm);
        match self.it.operand {
            Operand::Plain => value,
            Operand::Immediate | Operand::Rotated => Number(self.it.imm.into()),
            Operand::Shifted(Shift::Lsl, amount) => value.map(|bits| bits << amount, self.image),
            Operand::Shifted(Shift::Lsr, amount) => value.map(|bits| bits >> amount, self.image),
            _ => Nothing,
        }
    }

    /// The base plus or minus the operand.
    fn sum(&self, subtract: bool) -> Known {
        match (self.operand(), subtract) {
            (operand, true) => self.base().minus(operand, self.image),
            (_, false) if self.it.rm == NONE => self.base().offset((self.it.imm as i32).into(), self.image),
            (operand, false) => self.base().plus(operand, self.image),
        }
    }

    fn compute(&mut self) -> Flow {
        let (it, image) = (self.it, self.image);
        let result = match it.op {
            Ldm | Stm | Vldm | Vstm | Srs => return self.transfer_block(),
            op if (Ldr..=Strd).contains(&op) || op == Vstr => return self.transfer(),
            Mov | Movw => self.operand(),
            Mvn => self.operand().map(|bits| !bits, image),
            Movt => self.state.get(it.rd).map(|low| low & 0xffff | u64::from(it.imm) << 16, image),
            Add | Addw => self.sum(false),
            Sub | Subw => self.sum(true),
            Rsb => self.operand().minus(self.base(), image),
            And => self.base().and(self.operand(), image),
            Bic => self.base().and(self.operand().map(|bits| !bits, image), image),
            Orr if it.rm == NONE => self.base().map(|bits| bits | u64::from(it.imm), image),
            Bfc if it.imm == 0 => self.state.get(it.rd).and(Number(image.wrap(u64::MAX << it.variant)), image),
            _ => {
                self.state.forget(it.writes().into());
                return if it.writes() >> PC == 0 { Flow::Next } else { Flow::Jump(Nothing) };
            }
        };
        match it.rd {
            PC if it.sets_flags => Flow::InterruptReturn,
            PC if it.op == Mov && it.rm == LR => Flow::Return,
            PC if it.thumb && matches!(result, Number(_)) => Flow::Jump(result.map(|address| address | 1, image)),
            PC => Flow::Jump(result),
            _ => {
                self.state.set(it.rd, result);
                Flow::Next
            }
        }
    }

    /// Popping into `pc` returns, unless the routine has put something else there.
    fn loaded_pc(&self, value: Known) -> Flow {
        match value {
            Nothing if self.it.rn == SP && self.it.writeback => Flow::Return,
            _ => Flow::Jump(value),
        }
    }

    fn transfer(&mut self) -> Flow {
        let it = self.it;
        let moved = self.sum(it.subtract);
        let address = if it.pre_index { moved } else { self.base() };
        let value = if it.op == Ldr { self.state.load(address, 4, self.image, self.extent) } else { Nothing };
        match it.op {
            Str | Strd => {
                self.state.store(address, self.state.get(it.rd));
                if it.op == Strd {
                    self.state.store(address.offset(4, self.image), self.state.get(it.ra));
                }
            }
            Strb | Strh | Vstr => self.state.store(address, Nothing),
            _ => {
                self.state.set(it.rd, value);
                self.state.set(it.ra, Nothing);
            }
        }
        if it.writeback {
            self.state.set(it.rn, moved);
        }
        if it.op == Ldr && it.rd == PC { self.loaded_pc(value) } else { Flow::Next }
    }

    fn transfer_block(&mut self) -> Flow {
        let (it, image) = (self.it, self.image);
        let size = if it.op == Srs { 8 } else { i64::from(it.block_size()) };
        let (base, list) = (self.state.get(it.rn), if matches!(it.op, Ldm | Stm) { it.imm } else { 0 });
        let moved = base.offset(if it.subtract { -size } else { size }, image);
        let lowest =
            if it.subtract { moved } else { base }.offset(if it.pre_index == it.subtract { 0 } else { 4 }, image);
        let loads_pc = it.op == Ldm && list >> PC != 0;
        // With `^` and without `pc`, the registers are another mode's.
        for (index, register) in
            (0..).zip((0..16).filter(|at| list >> at & 1 != 0 && (it.variant != variant::USER || loads_pc)))
        {
            let address = lowest.offset(4 * index, image);
            if it.op == Stm {
                self.state.store(address, self.state.get(register));
            } else {
                self.state.set(register, self.state.load(address, 4, image, self.extent));
            }
        }
        if it.writeback {
            self.state.set(it.rn, moved);
        }
        match self.state.get(PC) {
            _ if !loads_pc => Flow::Next,
            _ if it.variant == variant::USER => Flow::InterruptReturn,
            value => self.loaded_pc(value),
        }
    }
}
