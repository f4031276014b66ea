//! One ARM instruction: its condition, the choice of its operation, and the changes of flow.

use barelink_isa::arm::{self as isa, ALWAYS, Instruction, ItState, LR, Op::*, PC, SP};

use super::Arm;
use crate::engine::Port;
use crate::value::Word;
use crate::{Decides, Fault, Stop};

/// For each condition, a bit for each value of NZCV at which it holds.
const HOLDS: [u16; 16] = {
    let (n, z, c, v) = (0xff00, 0xf0f0, 0xcccc, 0xaaaa);
    let (higher, greater) = (c & !z, !z & !(n ^ v));
    [z, !z, c, !c, n, !n, v, !v, higher, !higher, !(n ^ v), n ^ v, greater, !greater, !0, !0]
};

const SEMIHOSTING_THUMB: u32 = 0xab;
const SEMIHOSTING_ARM: u32 = 0x12_3456;

/// 1 or 0.
#[inline]
pub(super) fn holds(condition: u8, nzcv: u32) -> u32 {
    u32::from(HOLDS[usize::from(condition & 15)] >> nzcv & 1)
}

impl Arm {
    #[inline(never)]
    pub(super) fn step(&mut self, it: &Instruction, port: &mut Port) -> Result<(), Stop> {
        self.next = self.pc.wrapping_add(it.size.into());
        self.set(PC, it.pc_value(self.pc).into());
        let it_state = self.it_state;
        if it_state.0 != 0 {
            self.it_state = it_state.advanced();
        }
        let mut outcome = if it.condition == ALWAYS { Ok(true) } else { self.passes(it.condition, port) };
        if let Ok(true) = outcome {
            outcome = self.operate(it, port).and(Ok(true));
        }
        match outcome {
            Ok(_) | Err(Stop::Sleep) => self.pc = self.next,
            Err(_) => self.it_state = it_state,
        }
        outcome.and(Ok(()))
    }

    /// Whether a condition holds, as 1 or 0. It is undefined only if the undefined flags could change it.
    #[inline]
    pub(super) fn condition(&self, condition: u8) -> Word {
        let holds = |nzcv| holds(condition, nzcv);
        let (nzcv, undefined) = (self.flags.bits >> 28, self.flags.undefined >> 28);
        let uncertain = undefined != 0 && (0..16).any(|flips| holds(nzcv ^ flips & undefined) != holds(nzcv));
        Word { bits: holds(nzcv), undefined: uncertain.into(), origin: self.flags.origin }
    }

    #[inline(always)]
    fn passes(&self, condition: u8, port: &mut Port) -> Result<bool, Stop> {
        Ok(port.decide(Decides::Branch, self.condition(condition).wide())? != 0)
    }

    #[inline(always)]
    fn operate(&mut self, it: &Instruction, port: &mut Port) -> Result<(), Stop> {
        match it.op {
            And | Eor | Sub | Rsb | Add | Adc | Sbc | Rsc | Tst | Teq | Cmp | Cmn | Orr | Mov | Bic | Mvn | Orn => {
                self.arithmetic(it, port)
            }
            Ldr => self.load_register(it, port, 4, false),
            Ldrb => self.load_register(it, port, 1, false),
            Ldrh => self.load_register(it, port, 2, false),
            Ldrsb => self.load_register(it, port, 1, true),
            Ldrsh => self.load_register(it, port, 2, true),
            Str => self.store_register(it, port, 4),
            Strb => self.store_register(it, port, 1),
            Strh => self.store_register(it, port, 2),
            Ldrd | Strd => self.transfer_pair(it, port),
            Ldm => self.load_multiple(it, port),
            Stm => self.store_multiple(it, port),
            B if it.imm == 0 => {
                self.next = self.pc;
                self.idle(port, Stop::Spin)
            }
            B => {
                self.next = self.pc.wrapping_add(it.imm);
                Ok(())
            }
            Cbz | Cbnz => {
                if (port.decide(Decides::Branch, self.get(it.rn).is_zero().wide())? != 0) == (it.op == Cbz) {
                    self.next = self.pc.wrapping_add(it.imm);
                }
                Ok(())
            }
            Bl => self.call(port, (self.pc.wrapping_add(it.imm) | u32::from(self.thumb)).into()),
            BlxImmediate => self.call(port, ((self.pc & !3).wrapping_add(it.imm) | u32::from(!self.thumb)).into()),
            Blx => self.call(port, self.get(it.rm)),
            Bx => self.branch(port, self.get(it.rm), true),
            It => {
                self.it_state = ItState(it.imm as u8);
                Ok(())
            }
            Nop | Yield | Dsb | Dmb | Isb | Pld | Pldw | Pli | Sg => Ok(()),
            op if op.is_float() => self.float(it, port),
            op if (Addw..=Pkhtb).contains(&op) => self.compute(it),
            op if (Ldrex..=Swp).contains(&op) => self.synchronise(it, port),
            _ => self.control(it, port),
        }
    }

    pub(super) fn call(&mut self, port: &mut Port, target: Word) -> Result<(), Stop> {
        let target = port.decide(Decides::JumpTarget, target.wide())? as u32;
        port.call((target & !1).into(), self.next.into(), self.get(SP).wide());
        self.set(LR, (self.next | u32::from(self.thumb)).into());
        self.go(target, true);
        Ok(())
    }

    /// Writes `pc`. If `exchanges`, bit 0 chooses the state, and a Cortex-M may return from an exception.
    pub(super) fn branch(&mut self, port: &mut Port, target: Word, exchanges: bool) -> Result<(), Stop> {
        let target = port.decide(Decides::JumpTarget, target.wide())? as u32;
        if !self.microcontroller {
            // Without `blx`, a call through a pointer is `mov lr, pc` and a jump.
            if self.get(LR).bits & !1 == self.next && target & !1 != self.next {
                port.call((target & !1).into(), self.next.into(), self.get(SP).wide());
            }
        } else if exchanges && target >= 0xff00_0000 && self.special.exception != 0 {
            self.special.returning = Some(target);
            port.poll_soon();
        }
        self.go(target, exchanges);
        Ok(())
    }

    pub(super) fn go(&mut self, target: u32, exchanges: bool) {
        if exchanges {
            self.thumb = target & 1 != 0;
        }
        self.next = target & if self.thumb || self.microcontroller { !1 } else { !3 };
    }

    /// Nothing happens until an interrupt. Skips to one if the core has it coming, and gives `stop` otherwise.
    fn idle(&mut self, port: &mut Port, stop: Stop) -> Result<(), Stop> {
        let wakes_when_masked = stop == Stop::Sleep;
        let wait = if self.microcontroller {
            self.cycles_to_exception(port.clock.cycles(), wakes_when_masked)
        } else {
            (wakes_when_masked && self.classic.any_line_is_high()).then_some(0)
        };
        port.clock.skip(wait.ok_or(stop)?.saturating_sub(1));
        port.poll_soon();
        Ok(())
    }

    /// Everything rare.
    #[inline(never)]
    fn control(&mut self, it: &Instruction, port: &mut Port) -> Result<(), Stop> {
        let semihosting = if it.thumb { SEMIHOSTING_THUMB } else { SEMIHOSTING_ARM };
        match it.op {
            Tbb | Tbh => {
                let size = if it.op == Tbb { 1 } else { 2 };
                let entry = self.get(it.rn).plus(self.get(it.rm).moved(|index| index << (size - 1)));
                let entry = port.decide(Decides::Address, entry.wide())? as u32;
                let distance = self.load(port, entry, size)?.moved(|halfwords| halfwords << 1);
                return self.branch(port, self.get(PC).plus(distance), false);
            }
            Clrex => self.exclusive = None,
            Sev => self.event = true,
            Wfe if self.event => self.event = false,
            Wfe | Wfi => return self.idle(port, Stop::Sleep),
            Bkpt if self.microcontroller && it.imm == semihosting => return Err(Stop::Semihosting),
            Svc if !self.microcontroller && it.imm == semihosting => return Err(Stop::Semihosting),
            Bkpt => return Err(Fault::Breakpoint.into()),
            Udf => return Err(Fault::Undefined.into()),
            // With bit 0 set, these stay in Secure state, the only one that we have.
            Bxns if self.get(it.rm).bits & 1 != 0 => return self.branch(port, self.get(it.rm), true),
            Blxns if self.get(it.rm).bits & 1 != 0 => return self.call(port, self.get(it.rm)),
            Unknown => return Err(self.refuse(it)),
            _ if self.microcontroller => return self.cortex_m_control(it, port),
            _ => return self.classic_control(it, port),
        }
        Ok(())
    }

    /// Why an instruction cannot run.
    fn refuse(&self, it: &Instruction) -> Stop {
        let (upper, lower) = ((it.encoding >> 16) as u16, it.encoding as u16);
        let original = match (it.thumb, it.size) {
            (false, _) => isa::decode_arm(it.encoding),
            (true, 2) => isa::decode_thumb(lower, 0, ItState::default()),
            (true, _) => isa::decode_thumb(upper, lower, ItState::default()),
        };
        match original.lack(&self.features) {
            // Erased flash.
            _ if it.encoding == u32::MAX => Fault::Undefined.into(),
            Some(lack) => Fault::Lacks(lack.name()).into(),
            None => Stop::Unknown { encoding: it.encoding },
        }
    }
}
