//! ARM's saturating, packed and halfword arithmetic.

use barelink_isa::arm::variant::{HALVING, SATURATING, TOP_M, TOP_N, UNSIGNED};
use barelink_isa::arm::{Instruction, NONE, Op::*};
use barelink_isa::sign_extend;

use super::{Arm, GREATER_OR_EQUAL, SATURATED, merge};
use crate::Value;
use crate::value::Word;

fn half(word: Word, top: bool) -> i64 {
    ((word.bits >> if top { 16 } else { 0 }) as i16).into()
}

fn signed(word: Word) -> i64 {
    (word.bits as i32).into()
}

/// Holds a number to the range of an integer of `width` bits.
fn clamp(number: i64, width: u32, signed: bool) -> i64 {
    let least = if signed { -1 << (width - 1) } else { 0 };
    number.clamp(least, least + (1 << width) - 1)
}

impl Arm {
    fn saturate(&mut self, number: i64, width: u32, signed: bool) -> i64 {
        let held = clamp(number, width, signed);
        self.flags.bits |= if held == number { 0 } else { SATURATED };
        held
    }

    /// Wraps a sum to 32 bits, and sets Q if that changes it.
    fn wrap(&mut self, sum: i64) -> i64 {
        self.saturate(sum, 32, true);
        sum
    }

    /// Returns the value for `rd`.
    pub(super) fn dsp(&mut self, it: &Instruction) -> Word {
        let present = |number| if number == NONE { 0.into() } else { self.get(number) };
        let (n, m, a) = (present(it.rn), self.operand(it).0, present(it.ra));
        let (top_n, top_m) = (it.variant & TOP_N != 0, it.variant & TOP_M != 0);
        let halves = half(n, top_n) * half(m, top_m);
        let (low, high) = (half(n, false) * half(m, top_m), half(n, true) * half(m, !top_m));
        let rounded = |product: i64| (signed(a) << 32).wrapping_add(product).wrapping_add(i64::from(top_m) << 31) >> 32;
        let bits = match it.op {
            Add16 | Asx | Sax | Sub16 | Add8 | Sub8 => return self.parallel(it),
            Sel => {
                let spread = |flags: u32| u32::from_le_bytes([16, 17, 18, 19].map(|at| 0xff * (flags >> at & 1) as u8));
                let chosen = self.flags.moved(spread);
                // The last term keeps a bit defined where both sides agree.
                return n & chosen | m & !chosen | n & m;
            }
            Pkhbt => return merge(n, m, 0xffff_0000),
            Pkhtb => return merge(n, m, 0xffff),
            Sxtb16 | Uxtb16 => {
                let extend = |bits: u32| if it.op == Sxtb16 { bits as i8 as u32 } else { bits & 0xff };
                let lane = |at: u32| n.moved(|bits| bits >> at).plus(m.moved(|bits| extend(bits >> at)));
                return merge(lane(0), lane(16).moved(|bits| bits << 16), 0xffff_0000);
            }
            SmlalHalves | Smlald | Smlsld => {
                let product = if it.op == SmlalHalves {
                    halves
                } else if it.op == Smlald {
                    low + high
                } else {
                    low - high
                };
                let sum = a.joined(self.get(it.rd)).plus(Value::known(product as u64).depending_on((n ^ m).wide()));
                self.set(it.ra, sum.low());
                return sum.high();
            }
            Ssat | Usat => self.saturate(signed(m), it.imm, it.op == Ssat),
            Ssat16 | Usat16 => {
                let [low, high] = [false, true].map(|top| self.saturate(half(m, top), it.imm, it.op == Ssat16));
                low & 0xffff | high << 16
            }
            Qadd | Qsub | Qdadd | Qdsub => {
                let second =
                    if matches!(it.op, Qdadd | Qdsub) { self.saturate(2 * signed(m), 32, true) } else { signed(m) };
                self.saturate(signed(n) + if matches!(it.op, Qadd | Qdadd) { second } else { -second }, 32, true)
            }
            SmulHalves | SmlaHalves => {
                // The halves that are not used may be undefined: a structure's padding, say.
                let used = |word: Word, top| word.moved(|bits| if top { bits >> 16 } else { bits & 0xffff });
                return used(n, top_n).mixed(used(m, top_m), self.wrap(halves + signed(a)) as u32).depending_on(a);
            }
            Smulw | Smlaw => self.wrap(((signed(n) * half(m, top_m)) >> 16) + signed(a)),
            Smuad | Smlad => self.wrap(low + high + signed(a)),
            Smusd | Smlsd => self.wrap(low - high + signed(a)),
            Smmul | Smmla => rounded(signed(n) * signed(m)),
            Smmls => rounded(-(signed(n) * signed(m))),
            _ => {
                let pairs = n.bits.to_le_bytes().into_iter().zip(m.bits.to_le_bytes());
                pairs.map(|(n, m)| i64::from(n.abs_diff(m))).sum::<i64>() + signed(a)
            }
        };
        n.mixed(m, bits as u32).depending_on(a)
    }

    /// Addition and subtraction in lanes of 8 or 16 bits. Each lane is defined or not on its own.
    fn parallel(&mut self, it: &Instruction) -> Word {
        let width = if matches!(it.op, Add8 | Sub8) { 8 } else { 16 };
        let lane_mask = (1 << width) - 1;
        let is_signed = it.variant & UNSIGNED == 0;
        let (n, mut m) = (self.get(it.rn), self.get(it.rm));
        if matches!(it.op, Asx | Sax) {
            m = m.moved(|bits| bits.rotate_right(16));
        }
        let mut result = n.combined(m, 0, 0);
        let mut greater_or_equal = result;
        for at in (0..32).step_by(width as usize) {
            let lane = |word: Word| -> i64 {
                if is_signed {
                    sign_extend(word.bits >> at, width).into()
                } else {
                    (word.bits >> at & lane_mask).into()
                }
            };
            let adds = matches!((it.op, at), (Add8 | Add16, _) | (Asx, 16) | (Sax, 0));
            let exact = if adds { lane(n) + lane(m) } else { lane(n) - lane(m) };
            let bits = match it.variant & !UNSIGNED {
                SATURATING => clamp(exact, width, is_signed),
                HALVING => exact >> 1,
                _ => exact,
            };
            let flags = (if width == 8 { 1 } else { 3 }) << (16 + at / 8);
            result.bits |= (bits as u32 & lane_mask) << at;
            greater_or_equal.bits |= if exact >= if adds && !is_signed { 1 << width } else { 0 } { flags } else { 0 };
            if (n.undefined | m.undefined) >> at & lane_mask != 0 {
                result.undefined |= lane_mask << at;
                greater_or_equal.undefined |= flags;
            }
        }
        if it.variant & !UNSIGNED == 0 {
            self.flags = merge(self.flags, greater_or_equal, GREATER_OR_EQUAL);
        }
        result
    }
}
