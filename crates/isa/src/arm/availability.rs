//! Which cores have which instructions.

use super::Op::*;
use super::variant::ROUND_TO_ZERO;
use super::{Architecture, Features, Fpu, Instruction, Lack, NONE, Operand, Thumb};

impl Instruction {
    /// What this instruction needs that `core` lacks.
    pub fn lack(&self, core: &Features) -> Option<Lack> {
        let thumb = self.thumb_level(core);
        if !self.thumb && !core.arm_state {
            Some(Lack::ArmState)
        } else if self.op == Unknown {
            (self.thumb && self.size == 4 && core.thumb < Thumb::Two).then_some(Lack::Thumb(Thumb::Two))
        } else if self.op.is_float() {
            core.fpu.map_or(Some(Lack::Fpu), |fpu| self.float_lack(fpu))
        } else if matches!(self.op, Sdiv | Udiv) {
            (!core.divide).then_some(Lack::Divide)
        } else if thumb > core.thumb {
            Some(Lack::Thumb(thumb))
        } else if self.is_dsp() && !core.dsp {
            Some(Lack::Dsp)
        } else {
            (!self.exists_in(core)).then_some(Lack::Version)
        }
    }

    fn thumb_level(&self, core: &Features) -> Thumb {
        match self.op {
            _ if !self.thumb => Thumb::None,
            It => Thumb::Two,
            Cbz | Cbnz => Thumb::Baseline,
            _ if self.size == 2 => Thumb::One,
            Bl | BlxImmediate | Udf => Thumb::One,
            Mrs | Msr | Dsb | Dmb | Isb if core.is_microcontroller() => Thumb::One,
            B if self.bit(12) => Thumb::Baseline,
            Movw | Movt | Ldrex | Strex | Lda | Stl | Ldaex | Stlex | Clrex | Sg | Tt => Thumb::Baseline,
            _ => Thumb::Two,
        }
    }

    fn is_dsp(&self) -> bool {
        (Qadd..=Pkhtb).contains(&self.op) || (Sxtb..=Uxth).contains(&self.op) && self.rn != NONE
    }

    fn exists_in(&self, core: &Features) -> bool {
        let version = core.architecture.version();
        let microcontroller = core.is_microcontroller();
        match self.op {
            Bx => core.thumb != Thumb::None,
            BlxImmediate => version >= 5 && !microcontroller,
            Blx | Clz | Bkpt | Mcrr | Mrrc => version >= 5,
            Ldrd | Strd | Pld => version >= 5 && core.architecture != Architecture::V5T,
            Ldrex | Strex if self.variant == 8 => version >= 6 && !microcontroller,
            Srs | Rfe | Smc => version >= 6 && !microcontroller,
            Nop | Yield | Wfe | Wfi | Sev => version >= 6 || !self.thumb,
            Rev | Rev16 | Revsh | Sxtb | Sxth | Uxtb | Uxth | Ssat | Usat | Ldrex | Strex | Clrex | Cps => version >= 6,
            op if (Smuad..=Pkhtb).contains(&op) => version >= 6,
            Movw | Movt | Mls | Rbit | Bfc | Bfi | Sbfx | Ubfx => core.thumb >= Thumb::Baseline,
            Dsb | Dmb | Isb | Pli | Pldw => version >= 7 || microcontroller,
            Lda | Stl | Ldaex | Stlex => version >= 8,
            Sg | Tt | Bxns | Blxns | Vlstm | Vlldm => version >= 8 && microcontroller,
            _ => true,
        }
    }

    fn float_lack(&self, fpu: Fpu) -> Option<Lack> {
        let version = match self.op {
            Vrint | Vsel | Vmaxnm | Vminnm => 5,
            VcvtToInteger if self.imm < ROUND_TO_ZERO => 5,
            VcvtFromHalf | VcvtToHalf if self.double => 5,
            Vfma | Vfms | Vfnma | Vfnms => 4,
            VcvtFromFixed | VcvtToFixed | VcvtFromHalf | VcvtToHalf => 3,
            Vmov if self.operand == Operand::Immediate => 3,
            _ => 1,
        };
        // A single-precision unit still loads, stores and moves double registers.
        let computes_doubles = self.op == VcvtPrecision || self.double && self.op >= Vmov;
        let highest_double = match self.op {
            op if op >= Vmov => {
                let (result, sources) = self.double_registers();
                let registers = [(self.rd, result), (self.rn, sources), (self.rm, sources)];
                registers.into_iter().filter(|&(at, double)| double && at != NONE).map(|it| it.0).max().unwrap_or(0)
            }
            _ if !self.double => 0,
            Vldm | Vstm => self.rd + self.imm as u8 - 1,
            Vldr | Vstr => self.rd,
            VmovToCore | VmovFromCore => self.rm / 2,
            VmovPairToCore | VmovPairFromCore => self.rm,
            _ => 0,
        };
        if computes_doubles && !fpu.double_precision {
            Some(Lack::DoublePrecision)
        } else {
            (version > fpu.version || highest_double >= fpu.double_registers).then_some(Lack::FpuVersion)
        }
    }
}

impl Lack {
    /// Completes "the core lacks …".
    pub fn name(self) -> &'static str {
        match self {
            Self::ArmState => "ARM state",
            Self::Thumb(Thumb::None | Thumb::One) => "Thumb",
            Self::Thumb(_) => "Thumb-2",
            Self::Version => "a later architecture version",
            Self::Dsp => "the DSP extension",
            Self::Divide => "hardware division",
            Self::Fpu => "an FPU",
            Self::DoublePrecision => "a double-precision FPU",
            Self::FpuVersion => "a later FPU",
            Self::Vectors => "vector instructions",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::{ItState, Profile, decode_arm, decode_thumb};
    use super::*;

    #[test]
    fn each_core_lacks_what_the_manuals_say() {
        let core = |architecture| Features::of(architecture, Profile::Microcontroller);
        let (m0, m23, m3) = (core(Architecture::V6SM), core(Architecture::V8MBase), core(Architecture::V7));
        let m4f = Features { fpu: Some(Fpu::FPV4_SP), ..core(Architecture::V7EM) };
        let thumb2 = Some(Lack::Thumb(Thumb::Two));
        for (bits, core, lack) in [
            (0xf000_f800u32, m0, None),                      // bl
            (0xf3bf_8f6f, m0, None),                         // isb
            (0xf04f_0001, m0, thumb2),                       // mov.w r0, #1
            (0xf240_0001, m23, None),                        // movw r0, #1
            (0xbf08_0000, m23, thumb2),                      // it eq
            (0xfb90_f0f1, m0, Some(Lack::Divide)),           // sdiv
            (0xfa82_f24c, m3, Some(Lack::Dsp)),              // uadd8
            (0xee30_0a20, m3, Some(Lack::Fpu)),              // vadd.f32
            (0xed2d_8b02, m4f, None),                        // vpush {d8}
            (0xee30_0b01, m4f, Some(Lack::DoublePrecision)), // vadd.f64
            (0xfe80_0a20, m4f, Some(Lack::FpuVersion)),      // vmaxnm.f32
            (0xe8d0_0faf, m4f, Some(Lack::Version)),         // lda
        ] {
            assert_eq!(decode_thumb((bits >> 16) as u16, bits as u16, ItState(0)).lack(&core), lack, "{bits:x}");
        }
        let arm7 = Features::of(Architecture::V4T, Profile::Classic);
        assert_eq!(decode_arm(0xe12f_ff1e).lack(&arm7), None); // bx lr
        assert_eq!(decode_arm(0xe12f_ff33).lack(&arm7), Some(Lack::Version)); // blx r3
        assert_eq!(decode_arm(0xe12f_ff1e).lack(&m3), Some(Lack::ArmState));
    }
}
