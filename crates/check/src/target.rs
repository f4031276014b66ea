//! Instruction sets: what a chip offers, and what a file's build attributes allow.

use barelink_chips::{Chip, Core as ChipCore};
use barelink_image::Firmware;
use barelink_image::elf::abi;
use barelink_isa::arm::{Architecture, Features, Fpu, Profile};
use barelink_isa::attributes::{Attributes, Vendor};
use barelink_isa::riscv::{self, Isa};
use barelink_sim::Core;

/// The RISC-V extensions that chips differ in and that compilers use unasked.
pub const JUDGED_EXTENSIONS: [&str; 9] = ["m", "zmmul", "a", "f", "d", "c", "zba", "zbb", "zbs"];

/// What the attributes section `bytes`, of `firmware` or one of its inputs, allows.
pub fn from_attributes(firmware: &Firmware, bytes: &[u8]) -> Option<Core> {
    let is_arm = firmware.header.machine == abi::EM_ARM;
    let vendor = if is_arm { Vendor::Arm } else { Vendor::RiscV };
    let attributes = Attributes::parse(vendor, bytes, firmware.header.encoding.big_endian).ok()?;
    match is_arm {
        true => Features::from_attributes(&attributes).map(Core::Arm),
        false => attributes.text(riscv::tag::ARCH)?.parse().ok().map(Core::RiscV),
    }
}

/// What the whole image was built for. Without attributes, an odd entry point suggests a Cortex-M, and
/// RISC-V's calling convention tells its floating point.
pub fn of_image(firmware: &Firmware) -> Core {
    let section = firmware.section(".ARM.attributes").or_else(|| firmware.section(".riscv.attributes"));
    section.and_then(|section| from_attributes(firmware, section.data)).unwrap_or_else(|| {
        match (firmware.header.machine, firmware.entry().0 & 1) {
            (abi::EM_ARM, 1) => Core::Arm(Features::of(Architecture::V8MMain, Profile::Microcontroller)),
            (abi::EM_ARM, _) => Core::Arm(Features::of(Architecture::V7, Profile::Application)),
            _ => {
                let xlen = 8 * firmware.header.encoding.word_size();
                let float = ["", "f", "fd", "fd"][(firmware.header.flags as usize >> 1) & 3];
                Core::RiscV(isa(&format!("rv{xlen}ima{float}c")))
            }
        }
    })
}

fn isa(text: &str) -> Isa {
    text.parse().expect("our own ISA strings are valid")
}

pub fn is_cortex_m(core: &Core) -> bool {
    matches!(core, Core::Arm(features) if features.is_microcontroller())
}

/// The most that the chip's core for this image can have: what its data leaves open is granted. `None` if the chip has
/// no core of the image's architecture.
pub fn of_chip(chip: &Chip, image: &Core) -> Option<Core> {
    let cores = || [chip.core].into_iter().chain(chip.other_cores.iter().copied());
    let features = match image {
        Core::Arm(features) => features,
        Core::RiscV(image) => {
            let wanted = if image.xlen() == 64 { ChipCore::RiscV64 } else { ChipCore::RiscV32 };
            cores().find(|&core| core == wanted)?;
            let mut offered = chip.march.map_or_else(|| isa(&format!("rv{}gcb", image.xlen())), isa);
            chip.extensions.iter().for_each(|name| offered.insert(name, None));
            let unjudged = image.extensions().iter().map(|extension| extension.name.as_str());
            let unjudged = unjudged.filter(|name| name.len() > 1 && !JUDGED_EXTENSIONS.contains(name));
            // The parts of `a` and `c` would bring back what the chip lacks.
            for name in unjudged.filter(|name| !name.starts_with("za") && !name.starts_with("zc")) {
                offered.insert(name, None);
            }
            ["zicsr", "zifencei"].iter().for_each(|name| offered.insert(name, None));
            return Some(Core::RiscV(offered));
        }
    };
    let offers = cores().filter_map(|core| arm_features(chip, core));
    offers
        .min_by_key(|offer| {
            (offer.is_microcontroller() != features.is_microcontroller(), offer.lacks(features).count())
        })
        .map(Core::Arm)
}

fn arm_features(chip: &Chip, core: ChipCore) -> Option<Features> {
    let (cpu, fpu) = if core == chip.core { (chip.cpu, chip.fpu) } else { (None, None) };
    let (architecture, profile) = match core {
        ChipCore::ArmV4T => (Architecture::V4T, Profile::Classic),
        ChipCore::ArmV6M => (Architecture::V6SM, Profile::Microcontroller),
        ChipCore::ArmV7M => (Architecture::V7, Profile::Microcontroller),
        ChipCore::ArmV7EM => (Architecture::V7EM, Profile::Microcontroller),
        ChipCore::ArmV8M if cpu == Some("cortex-m23") => (Architecture::V8MBase, Profile::Microcontroller),
        ChipCore::ArmV8M if cpu.is_some() => (Architecture::V8MMain, Profile::Microcontroller),
        ChipCore::ArmV8M => (Architecture::V81MMain, Profile::Microcontroller),
        ChipCore::ArmV7A | ChipCore::ArmV8A => (Architecture::V8A, Profile::Application),
        ChipCore::ArmV7R => (Architecture::V7, Profile::RealTime),
        ChipCore::RiscV32 | ChipCore::RiscV64 => return None,
    };
    let most = with_options(Features::of(architecture, profile));
    let fpu = match fpu {
        Some("none") => None,
        Some("fpv4-sp-d16") => Some(Fpu::FPV4_SP),
        Some("fpv5-sp-d16") => Some(Fpu::FPV5_SP),
        _ => most.fpu,
    };
    Some(Features { fpu, ..most })
}

/// Adds the optional parts that a core of this architecture may have.
fn with_options(features: Features) -> Features {
    match (features.architecture, features.profile) {
        (Architecture::V7EM, _) => Features { fpu: Some(Fpu::FPV5_DP), ..features },
        (Architecture::V8MMain, _) => Features { fpu: Some(Fpu::FPV5_DP), dsp: true, ..features },
        (Architecture::V81MMain, _) => Features { fpu: Some(Fpu::FPV5_DP), dsp: true, vectors: true, ..features },
        (_, Profile::Application | Profile::RealTime) => {
            Features { fpu: Some(Fpu { version: 5, ..Fpu::VFPV4 }), vectors: true, divide: true, ..features }
        }
        _ => features,
    }
}

/// The core to simulate when no chip is named: the image's architecture with its options, since assembly code may use
/// more than its attributes admit.
pub fn generous(image: &Core) -> Core {
    match image {
        Core::Arm(features) => {
            let most = with_options(Features::of(features.architecture, features.profile));
            Core::Arm(Features { fpu: most.fpu.or(features.fpu), ..most })
        }
        Core::RiscV(image) => {
            let mut most = image.clone();
            ["m", "a", "c", "b", "zicsr", "zifencei"].iter().for_each(|name| most.insert(name, None));
            Core::RiscV(most)
        }
    }
}

/// Everything that either allows.
pub fn union(a: Core, b: &Core) -> Core {
    match (a, b) {
        (Core::Arm(a), Core::Arm(b)) => {
            let rank = |it: &Features| (it.is_microcontroller(), it.thumb, it.architecture.version(), it.dsp);
            let base = if rank(b) > rank(&a) { *b } else { a };
            let fpus = [a.fpu, b.fpu].into_iter().flatten();
            let fpu = fpus.max_by_key(|fpu| (fpu.double_precision, fpu.version, fpu.double_registers));
            let whole = Features::of(base.architecture, base.profile);
            Core::Arm(Features {
                fpu,
                dsp: whole.dsp || base.dsp,
                divide: whole.divide || base.divide,
                vectors: a.vectors || b.vectors,
                ..whole
            })
        }
        (Core::RiscV(a), Core::RiscV(b)) => Core::RiscV(a.union(b).unwrap_or(a)),
        (a, _) => a,
    }
}

/// Whether attributes allow `code` to use something that `core` lacks.
pub fn may_exceed(code: &Core, core: &Core) -> bool {
    match (code, core) {
        (Core::Arm(code), Core::Arm(core)) => core.lacks(code).next().is_some(),
        (Core::RiscV(code), Core::RiscV(core)) => core.lacks(code).any(|name| JUDGED_EXTENSIONS.contains(&name)),
        _ => false,
    }
}

pub fn name(core: &Core) -> String {
    match core {
        Core::Arm(features) if features.fpu.is_some() => format!("{} with an FPU", features.name()),
        Core::Arm(features) => features.name().into(),
        Core::RiscV(isa) => short_march(isa),
    }
}

/// The base and single-letter extensions, which are what picks a multilib.
fn short_march(isa: &Isa) -> String {
    isa.march().split('_').next().unwrap_or_default().into()
}

/// The gcc flags that pick the libraries for `core`, in an image with these ELF header flags.
pub fn flags(core: &Core, header_flags: u32) -> String {
    let features = match core {
        Core::Arm(features) => features,
        Core::RiscV(isa) => {
            let base = if isa.xlen() == 64 { "lp64" } else { "ilp32" };
            let float = ["", "f", "d", "q"][(header_flags as usize >> 1) & 3];
            return format!("-march={} -mabi={base}{}", short_march(isa), if isa.names("e") { "e" } else { float });
        }
    };
    let cpu = match (features.architecture, features.profile) {
        (Architecture::V4T, _) => "-mcpu=arm7tdmi".into(),
        (Architecture::V6M | Architecture::V6SM, _) => "-mcpu=cortex-m0".into(),
        (Architecture::V7, Profile::Microcontroller) => "-mcpu=cortex-m3".into(),
        (Architecture::V7EM, _) if features.fpu.is_some_and(|fpu| fpu.version == 5) => "-mcpu=cortex-m7".into(),
        (Architecture::V7EM, _) => "-mcpu=cortex-m4".into(),
        (Architecture::V8MBase, _) => "-mcpu=cortex-m23".into(),
        (Architecture::V8MMain, _) => "-mcpu=cortex-m33".into(),
        (Architecture::V81MMain, _) => "-mcpu=cortex-m55".into(),
        _ => format!("-march={}", features.name().to_lowercase()),
    };
    const HARD_FLOAT: u32 = 0x400;
    let abi = if header_flags & HARD_FLOAT != 0 { "hard" } else { "softfp" };
    let float = match features.fpu {
        None => "-mfloat-abi=soft".into(),
        Some(fpu) if features.is_microcontroller() => {
            format!("-mfpu=fpv{}{}-d16 -mfloat-abi={abi}", fpu.version, if fpu.double_precision { "" } else { "-sp" })
        }
        Some(_) => format!("-mfloat-abi={abi}"),
    };
    format!("{cpu}{} {float}", if features.is_microcontroller() { " -mthumb" } else { "" })
}
