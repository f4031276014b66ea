//! The instruction sequences of veneers. Each is the one that GNU ld uses in the same situation.

use super::field::{Field, Unit};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stub {
    /// `ldr pc`, which changes state from ARMv5T on.
    Load,
    /// ARMv4T: `ldr ip` and `bx ip`.
    ArmToThumb,
    ThumbToThumb,
    ThumbToArm,
    ThumbToNearArm,
    RelativeToArm,
    RelativeToThumb,
    RelativeThumbToThumb,
    RelativeThumbToArm,
    /// For cores without ARM state.
    Thumb2,
    Thumb1,
    RelativeThumb1,
    /// Reads no data, for execute-only memory.
    PureCode,
    /// These repeat a branch away from the place where the Cortex-A8 may get it wrong.
    ErratumThumb,
    ErratumArm,
    ErratumConditional(u8),
}

#[derive(Clone, Copy)]
enum Step {
    Arm(u32),
    Thumb(u16),
    /// `b` to the target.
    ArmBranch,
    /// `b.w` to the target, and back to the instruction after the branch.
    ThumbBranch,
    ThumbResume,
    /// A branch over the next instruction, on the condition of the original.
    SkipIf,
    /// A 32-bit Thumb instruction, with the field that takes the target if any.
    Wide(u32, Option<Field>),
    Address,
    /// The target's distance from this word, plus a correction for where `pc` was read.
    Distance(i32),
}

use Step::{Address, Arm, ArmBranch, Distance, SkipIf, Thumb, ThumbBranch, ThumbResume, Wide};

const BX_PC: Step = Thumb(0x4778);
/// Never reached; it keeps a core from running ahead into the ARM code.
const B_BACK: Step = Thumb(0xe7fd);
const LDR_PC: Step = Arm(0xe51f_f004);
const LDR_IP: Step = Arm(0xe59f_c000);
const LDR_IP_4: Step = Arm(0xe59f_c004);
const ADD_IP_PC: Step = Arm(0xe08f_c00c);
const BX_IP: Step = Arm(0xe12f_ff1c);
const PUSH_R0: Step = Thumb(0xb401);
const LDR_R0: Step = Thumb(0x4802);
const POP_R0: Step = Thumb(0xbc01);
const THUMB_BX_IP: Step = Thumb(0x4760);

impl Step {
    fn unit(self) -> Unit {
        match self {
            Thumb(_) | SkipIf => Unit::Half,
            Wide(..) | ThumbBranch | ThumbResume => Unit::Halves,
            _ => Unit::Word,
        }
    }

    fn mapping_symbol(self) -> &'static [u8] {
        match self {
            Arm(_) | ArmBranch => b"$a",
            Thumb(_) | Wide(..) | ThumbBranch | ThumbResume | SkipIf => b"$t",
            Address | Distance(_) => b"$d",
        }
    }
}

impl Stub {
    fn steps(self) -> &'static [Step] {
        match self {
            Self::Load => &[LDR_PC, Address],
            Self::ArmToThumb => &[LDR_IP, BX_IP, Address],
            Self::ThumbToThumb => &[BX_PC, B_BACK, LDR_IP, BX_IP, Address],
            Self::ThumbToArm => &[BX_PC, B_BACK, LDR_PC, Address],
            Self::ThumbToNearArm => &[BX_PC, B_BACK, ArmBranch],
            // add pc, pc, ip
            Self::RelativeToArm => &[LDR_IP, Arm(0xe08f_f00c), Distance(-4)],
            Self::RelativeToThumb => &[LDR_IP_4, ADD_IP_PC, BX_IP, Distance(0)],
            Self::RelativeThumbToThumb => &[BX_PC, B_BACK, LDR_IP_4, ADD_IP_PC, BX_IP, Distance(0)],
            // add pc, ip, pc
            Self::RelativeThumbToArm => &[BX_PC, B_BACK, LDR_IP, Arm(0xe08c_f00f), Distance(-4)],
            // ldr.w pc, [pc, #-0]
            Self::Thumb2 => &[Wide(0xf85f_f000, None), Address],
            // mov ip, r0 … nop
            Self::Thumb1 => &[PUSH_R0, LDR_R0, Thumb(0x4684), POP_R0, THUMB_BX_IP, Thumb(0xbf00), Address],
            // mov ip, pc; add ip, r0
            Self::RelativeThumb1 => &[PUSH_R0, LDR_R0, Thumb(0x46fc), Thumb(0x4484), POP_R0, THUMB_BX_IP, Distance(4)],
            Self::ErratumThumb => &[ThumbBranch],
            Self::ErratumArm => &[ArmBranch],
            Self::ErratumConditional(_) => &[SkipIf, ThumbResume, ThumbBranch],
            // movw ip; movt ip
            Self::PureCode => &[
                Wide(0xf240_0c00, Some(Field::ThumbMove(0))),
                Wide(0xf2c0_0c00, Some(Field::ThumbMove(16))),
                THUMB_BX_IP,
            ],
        }
    }

    fn offsets(self) -> impl Iterator<Item = (usize, Step)> {
        self.steps().iter().scan(0, |next, &step| Some((std::mem::replace(next, *next + step.unit().size()), step)))
    }

    pub fn size(self) -> u64 {
        self.steps().iter().map(|step| step.unit().size() as u64).sum()
    }

    pub fn starts_in_thumb(self) -> bool {
        self.steps()[0].mapping_symbol() == b"$t"
    }

    pub fn is_for_erratum(self) -> bool {
        matches!(self, Self::ErratumThumb | Self::ErratumArm | Self::ErratumConditional(_))
    }

    pub fn alignment(self) -> u64 {
        if self.steps().iter().all(|step| step.mapping_symbol() == b"$t") { 2 } else { 4 }
    }

    /// The offsets where the state changes, with their mapping symbols.
    pub fn mapping_symbols(self) -> impl Iterator<Item = (u64, &'static [u8])> {
        let mut previous = &[][..];
        let all = self.offsets().map(|(offset, step)| (offset as u64, step.mapping_symbol()));
        all.filter(move |&(_, name)| std::mem::replace(&mut previous, name) != name)
    }

    /// `target` has its Thumb bit; `resume` follows the branch.
    /// `big_endian` is for code and for data, which differ under BE8.
    pub fn write(self, out: &mut [u8], address: u32, [target, resume]: [u32; 2], big_endian: [bool; 2]) {
        for (offset, step) in self.offsets() {
            let distance = target.wrapping_sub(address.wrapping_add(offset as u32));
            let word = match step {
                Arm(word) | Wide(word, None) => word,
                Thumb(half) => half.into(),
                ArmBranch => 0xea00_0000 | distance.wrapping_sub(8) >> 2 & 0xff_ffff,
                Wide(word, Some(field)) => field.encode(word, target.into()).unwrap_or(word),
                ThumbBranch | ThumbResume => {
                    let to = if matches!(step, ThumbBranch) { target & !1 } else { resume };
                    Field::ThumbBranch
                        .encode(0xf000_9000, (to.wrapping_sub(address + offset as u32 + 4) as i32).into())
                        .unwrap_or(0)
                }
                SkipIf => {
                    0xd001 | if let Self::ErratumConditional(condition) = self { u32::from(condition) << 8 } else { 0 }
                }
                Address => target,
                Distance(correction) => distance.wrapping_add_signed(correction),
            };
            step.unit().store(&mut out[offset..], big_endian[usize::from(matches!(step, Address | Distance(_)))], word);
        }
    }
}
