//! What a piece of ARM code needs, or what a core offers: one type for both, so that they can be compared.

use super::tag;
use crate::attributes::Attributes;

/// The values of `Tag_CPU_arch`. Their order is not an order of ability.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Architecture {
    PreV4 = 0,
    V4,
    V4T,
    V5T,
    V5TE,
    V5TEJ,
    V6,
    V6KZ,
    V6T2,
    V6K,
    V7,
    V6M,
    V6SM,
    V7EM,
    V8A,
    V8R,
    V8MBase,
    V8MMain,
    V81A,
    V82A,
    V83A,
    V81MMain,
    V9A,
}

impl Architecture {
    pub fn from_tag(value: u64) -> Option<Self> {
        use Architecture::*;
        let all = [
            PreV4, V4, V4T, V5T, V5TE, V5TEJ, V6, V6KZ, V6T2, V6K, V7, V6M, V6SM, V7EM, V8A, V8R, V8MBase, V8MMain,
            V81A, V82A, V83A, V81MMain, V9A,
        ];
        all.get(usize::try_from(value).ok()?).copied()
    }

    /// The number in the architecture's name.
    pub fn version(self) -> u8 {
        use Architecture::*;
        match self {
            PreV4 => 3,
            V4 | V4T => 4,
            V5T | V5TE | V5TEJ => 5,
            V6 | V6KZ | V6T2 | V6K | V6M | V6SM => 6,
            V7 | V7EM => 7,
            V8A | V8R | V8MBase | V8MMain | V81A | V82A | V83A | V81MMain => 8,
            V9A => 9,
        }
    }

    fn thumb(self) -> Thumb {
        use Architecture::*;
        match self {
            PreV4 | V4 => Thumb::None,
            V4T | V5T | V5TE | V5TEJ | V6 | V6KZ | V6K | V6M | V6SM => Thumb::One,
            V8MBase => Thumb::Baseline,
            _ => Thumb::Two,
        }
    }

    /// The profile, where the architecture alone tells it.
    fn profile(self) -> Option<Profile> {
        use Architecture::*;
        match self {
            V6M | V6SM | V7EM | V8MBase | V8MMain | V81MMain => Some(Profile::Microcontroller),
            V8R => Some(Profile::RealTime),
            V8A | V81A | V82A | V83A | V9A => Some(Profile::Application),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Profile {
    /// A core before ARMv7, or code for no profile in particular.
    Classic,
    Application,
    RealTime,
    Microcontroller,
}

/// How much of the Thumb instruction set. Each level includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Thumb {
    None,
    /// The 16-bit instructions and `bl`.
    One,
    /// ARMv8-M Baseline adds `movw`, `movt`, `b.w`, `cbz`, division and exclusive access.
    Baseline,
    Two,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fpu {
    /// 1 to 4 for VFPv1 to VFPv4; 5 for FPv5 and ARMv8's unit.
    pub version: u8,
    pub double_precision: bool,
    /// 16 or 32.
    pub double_registers: u8,
}

impl Fpu {
    pub const FPV4_SP: Self = Self { version: 4, double_precision: false, double_registers: 16 };
    pub const FPV5_SP: Self = Self { version: 5, ..Self::FPV4_SP };
    pub const FPV5_DP: Self = Self { double_precision: true, ..Self::FPV5_SP };
    pub const VFPV4: Self = Self { version: 4, double_precision: true, double_registers: 32 };

    fn from_attributes(attributes: &Attributes) -> Option<Self> {
        let (version, double_registers) = match attributes.number(tag::FP_ARCH) {
            0 => return None,
            1 => (1, 16),
            2 => (2, 16),
            3 => (3, 32),
            4 => (3, 16),
            5 => (4, 32),
            6 => (4, 16),
            8 => (5, 16),
            _ => (5, 32),
        };
        Some(Self { version, double_precision: attributes.number(tag::ABI_HARDFP_USE) != 1, double_registers })
    }
}

/// Attributes state what the compiler was *allowed* to use. Assembly files often allow more than they use, and
/// Thumb code for a classic core allows ARM state too: mapping symbols tell what is really there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Features {
    pub architecture: Architecture,
    pub profile: Profile,
    pub arm_state: bool,
    pub thumb: Thumb,
    pub dsp: bool,
    pub divide: bool,
    pub fpu: Option<Fpu>,
    /// NEON or MVE.
    pub vectors: bool,
}

/// Something that code may use and a core lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lack {
    ArmState,
    Thumb(Thumb),
    /// The code is for a later architecture version.
    Version,
    Dsp,
    Divide,
    Fpu,
    DoublePrecision,
    /// The core has an FPU, but an earlier one or one with fewer registers.
    FpuVersion,
    Vectors,
}

impl Features {
    /// All that every core of an architecture has: no FPU, no optional extension.
    /// `profile` matters only for ARMv7, whose tag does not tell it.
    pub fn of(architecture: Architecture, profile: Profile) -> Self {
        use Architecture::*;
        let profile = architecture.profile().unwrap_or(profile);
        let microcontroller = profile == Profile::Microcontroller;
        let version = architecture.version();
        Self {
            architecture,
            profile,
            arm_state: !microcontroller,
            thumb: architecture.thumb(),
            dsp: if microcontroller { architecture == V7EM } else { version >= 5 && architecture != V5T },
            divide: version >= 8 || version == 7 && (microcontroller || profile == Profile::RealTime),
            fpu: None,
            vectors: false,
        }
    }

    /// `None` if the attributes say nothing about the architecture, as in a file that holds only data.
    pub fn from_attributes(attributes: &Attributes) -> Option<Self> {
        attributes.get(tag::CPU_ARCH)?;
        let architecture = Architecture::from_tag(attributes.number(tag::CPU_ARCH))?;
        let profile = match attributes.number(tag::CPU_ARCH_PROFILE) as u8 {
            b'A' => Profile::Application,
            b'R' => Profile::RealTime,
            b'M' => Profile::Microcontroller,
            _ => Profile::Classic,
        };
        let base = Self::of(architecture, profile);
        let arm_state = base.arm_state && attributes.number(tag::ARM_ISA_USE) != 0;
        // Plain ARMv7 is the part that all three profiles share.
        let shared_v7 = architecture == Architecture::V7 && profile == Profile::Classic && !arm_state;
        Some(Self {
            arm_state,
            thumb: match attributes.number(tag::THUMB_ISA_USE) {
                0 => Thumb::None,
                1 => Thumb::One,
                _ => base.thumb,
            },
            dsp: base.dsp && !shared_v7 || attributes.number(tag::DSP_EXTENSION) != 0,
            divide: match attributes.number(tag::DIV_USE) {
                0 => base.divide,
                value => value == 2,
            },
            fpu: Fpu::from_attributes(attributes),
            vectors: attributes.number(tag::ADVANCED_SIMD_ARCH) != 0 || attributes.number(tag::MVE_ARCH) != 0,
            ..base
        })
    }

    pub fn is_microcontroller(&self) -> bool {
        self.profile == Profile::Microcontroller
    }

    /// What `code` may use that this core lacks, the gravest first.
    pub fn lacks(&self, code: &Self) -> impl Iterator<Item = Lack> + use<> {
        let fpus = self.fpu.zip(code.fpu);
        [
            (code.arm_state && !self.arm_state, Lack::ArmState),
            (code.thumb > self.thumb, Lack::Thumb(code.thumb)),
            (code.fpu.is_some() && self.fpu.is_none(), Lack::Fpu),
            (fpus.is_some_and(|(has, uses)| uses.double_precision && !has.double_precision), Lack::DoublePrecision),
            (code.dsp && !self.dsp, Lack::Dsp),
            (code.divide && !self.divide, Lack::Divide),
            (code.vectors && !self.vectors, Lack::Vectors),
            (code.architecture.version() > self.architecture.version(), Lack::Version),
            (
                fpus.is_some_and(|(has, uses)| {
                    uses.version > has.version || uses.double_registers > has.double_registers
                }),
                Lack::FpuVersion,
            ),
        ]
        .into_iter()
        .filter_map(|(lacking, lack)| lacking.then_some(lack))
    }

    /// The architecture as ARM writes it, such as `ARMv7E-M`.
    pub fn name(&self) -> &'static str {
        use Architecture::*;
        match (self.architecture, self.profile) {
            (PreV4, _) => "ARMv3",
            (V4, _) => "ARMv4",
            (V4T, _) => "ARMv4T",
            (V5T, _) => "ARMv5T",
            (V5TE, _) => "ARMv5TE",
            (V5TEJ, _) => "ARMv5TEJ",
            (V6, _) => "ARMv6",
            (V6KZ, _) => "ARMv6KZ",
            (V6T2, _) => "ARMv6T2",
            (V6K, _) => "ARMv6K",
            (V7, Profile::Classic) => "ARMv7",
            (V7, Profile::Application) => "ARMv7-A",
            (V7, Profile::RealTime) => "ARMv7-R",
            (V7, Profile::Microcontroller) => "ARMv7-M",
            (V6M | V6SM, _) => "ARMv6-M",
            (V7EM, _) => "ARMv7E-M",
            (V8A, _) => "ARMv8-A",
            (V8R, _) => "ARMv8-R",
            (V8MBase, _) => "ARMv8-M Baseline",
            (V8MMain, _) => "ARMv8-M Mainline",
            (V81A, _) => "ARMv8.1-A",
            (V82A, _) => "ARMv8.2-A",
            (V83A, _) => "ARMv8.3-A",
            (V81MMain, _) => "ARMv8.1-M Mainline",
            (V9A, _) => "ARMv9-A",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn code(tags: &[(u32, u64)]) -> Features {
        let mut attributes = Attributes::default();
        tags.iter().for_each(|&(tag, value)| attributes.set_number(tag, value));
        Features::from_attributes(&attributes).unwrap()
    }

    #[test]
    fn a_core_is_compared_with_code() {
        let m0 = Features::of(Architecture::V6SM, Profile::Microcontroller);
        let m3 = Features::of(Architecture::V7, Profile::Microcontroller);
        let m4f = code(&[(tag::CPU_ARCH, 13), (tag::THUMB_ISA_USE, 2), (tag::FP_ARCH, 6), (tag::ABI_HARDFP_USE, 1)]);
        assert_eq!(m4f.fpu, Some(Fpu::FPV4_SP));
        assert_eq!(m3.lacks(&m4f).collect::<Vec<_>>(), [Lack::Fpu, Lack::Dsp]);
        assert_eq!(m0.lacks(&m3).next(), Some(Lack::Thumb(Thumb::Two)));
        assert_eq!(m4f.lacks(&m0).next(), None);
        let arm7 = code(&[(tag::CPU_ARCH, 2), (tag::ARM_ISA_USE, 1), (tag::THUMB_ISA_USE, 1)]);
        assert_eq!(m4f.lacks(&arm7).collect::<Vec<_>>(), [Lack::ArmState]);
        assert_eq!(m3.lacks(&code(&[(tag::CPU_ARCH, 10), (tag::THUMB_ISA_USE, 2)])).next(), None);
    }
}
