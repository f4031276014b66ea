//! Merges the inputs' build attributes into the output's, and refuses calling conventions that cannot meet.

use barelink_diag::catalog::link::INCOMPATIBLE_INPUT;
use barelink_diag::{Diagnostic, Result};
use barelink_isa::arm::{Architecture, tag};
use barelink_isa::attributes::{Attributes, Value, Vendor};

use crate::bytes::Map;
use crate::input::FileName;
use crate::load::Loaded;
use crate::log::Log;
use crate::options::Options;
use crate::target::attributes::{add_attributes, distinct_attributes, files_with_code, parse_attributes};

const EABI_VERSION: u32 = 0xff00_0000;
const EABI_5: u32 = 0x0500_0000;
const BE8: u32 = 0x0080_0000;
const SOFT_FLOAT: u32 = 0x200;
const HARD_FLOAT: u32 = 0x400;

/// What the linker may assume of the core, from the merged attributes.
pub struct Core {
    pub is_thumb_only: bool,
    pub has_thumb2: bool,
    pub has_thumb_movw: bool,
    /// A Thumb `bl` reaches 16 MiB, not 4.
    pub has_long_thumb_branch: bool,
    pub has_blx: bool,
    pub has_arm_nop: bool,
    pub has_security: bool,
    pub may_be_cortex_a8: bool,
}

impl Core {
    fn of(merged: &Attributes, options: &Options) -> Self {
        use Architecture::*;
        let architecture = Architecture::from_tag(merged.number(tag::CPU_ARCH)).unwrap_or(V9A);
        let is_from_v6t2 = architecture == V6T2 || architecture as u8 >= V7 as u8;
        let is_microcontroller = matches!(architecture, V6M | V6SM | V7EM | V8MBase | V8MMain | V81MMain);
        let has_thumb2 = match merged.number(tag::THUMB_ISA_USE) {
            level @ 0..=2 => level == 2,
            _ => is_from_v6t2 && !matches!(architecture, V6M | V6SM | V8MBase),
        };
        Self {
            is_thumb_only: Some(merged.number(tag::CPU_ARCH_PROFILE))
                .filter(|&profile| profile != 0)
                .map_or(is_microcontroller, |profile| profile == u64::from(b'M')),
            has_security: matches!(architecture, V8MBase | V8MMain | V81MMain),
            may_be_cortex_a8: options
                .arm
                .fix_cortex_a8
                .unwrap_or(architecture == V7 && matches!(merged.number(tag::CPU_ARCH_PROFILE) as u8, 0 | b'A')),
            has_thumb2,
            has_thumb_movw: has_thumb2 || architecture == V8MBase,
            has_long_thumb_branch: is_from_v6t2,
            // An ARM1176 can mispredict `blx`, so by default only later cores get it.
            has_blx: options.arm.use_blx || is_from_v6t2 || (options.arm.no_fix_arm1176 && architecture.version() >= 5),
            has_arm_nop: architecture == V6K || (is_from_v6t2 && !is_microcontroller),
        }
    }
}

struct Merger<'m> {
    options: &'m Options,
    log: &'m mut Log,
    merged: Attributes<'static>,
    /// The file that gave each tag its present value.
    sources: Map<u32, FileName>,
}

/// Adds the output's attributes section, and returns the core and the header flags.
pub fn merge(options: &Options, loaded: &mut Loaded, log: &mut Log) -> Result<(Core, u32)> {
    let mut merger = Merger { options, log, merged: Attributes::default(), sources: Map::default() };
    for file in distinct_attributes(loaded) {
        merger.add(file.name, &parse_attributes(file, Vendor::Arm)?);
    }
    let first = files_with_code(loaded).next();
    let mut flags = first.map_or(EABI_5, |file| file.elf_flags);
    let version = |flags: u32| (flags & EABI_VERSION) >> 24;
    let differs = |other: u32| version(other) != version(flags) && version(other).min(version(flags)) < 4;
    if let Some((first, other)) = first.zip(files_with_code(loaded).find(|file| differs(file.elf_flags))) {
        let message = format!(
            "`{}` has EABI version {}, but `{}` has version {}",
            other.name,
            version(other.elf_flags),
            first.name,
            version(flags)
        );
        merger
            .refuse(Diagnostic::error(&INCOMPATIBLE_INPUT, message).help("build both with an arm-none-eabi toolchain"));
    }
    let merged = merger.merged;
    if !options.is_relocatable() && flags & EABI_VERSION == EABI_5 {
        flags = flags & !(SOFT_FLOAT | HARD_FLOAT)
            | if merged.number(tag::ABI_VFP_ARGS) == 1 { HARD_FLOAT } else { SOFT_FLOAT };
    }
    if options.arm.be8 && !loaded.format.big_endian {
        return Err(
            Diagnostic::error(&INCOMPATIBLE_INPUT, "--be8 needs big-endian inputs").help("compile with -mbig-endian")
        );
    }
    add_attributes(loaded, b".ARM.attributes", merged.encode(Vendor::Arm, loaded.format.big_endian));
    Ok((Core::of(&merged, options), flags | if options.arm.be8 { BE8 } else { 0 }))
}

impl Merger<'_> {
    fn refuse(&mut self, error: Diagnostic) {
        if !self.options.no_warn_mismatch {
            self.log.add(error);
        }
    }

    /// The ABI has attributes that a linker must understand, or refuse the file.
    fn check_understood(&mut self, file: FileName, new: &Attributes) {
        let is_unknown = |tag: u32| matches!(tag, 33 | 35 | 37 | 39..=41 | 43 | 45 | 47 | 49 | 51 | 53..=63);
        let unknown = new
            .iter()
            .find(|entry| is_unknown(entry.0))
            .map(|entry| format!("the unknown build attribute {}", entry.0));
        let vendor =
            new.text(tag::COMPATIBILITY).filter(|&vendor| new.number(tag::COMPATIBILITY) > 0 && vendor != "gnu");
        if let Some(what) =
            unknown.or(vendor.map(|vendor| format!("contents that only the toolchain `{vendor}` can link")))
        {
            self.refuse(Diagnostic::error(&INCOMPATIBLE_INPUT, format!("`{file}` has {what}")));
        }
    }

    fn add(&mut self, file: FileName, new: &Attributes<'static>) {
        self.check_understood(file, new);
        if self.sources.is_empty() {
            self.merged = new.clone();
            self.sources.extend((0..128).map(|tag| (tag, file)));
            return;
        }
        self.add_float_convention(file, new);
        self.add_architecture(file, new);
        let tags: std::collections::BTreeSet<_> = self.merged.iter().chain(new.iter()).map(|entry| entry.0).collect();
        let before = self.merged.clone();
        for tag in tags {
            match new.get(tag).or(before.get(tag)) {
                Some(Value::Number(_)) => {
                    let value = self.combine(tag, file, &before, new);
                    self.set(tag, value, file);
                }
                _ if tag == tag::CONFORMANCE && new.get(tag) != before.get(tag) => self.merged.remove(tag),
                _ => {}
            }
        }
    }

    fn set(&mut self, tag: u32, value: u64, file: FileName) {
        if value != self.merged.number(tag) {
            self.merged.set_number(tag, value);
            self.sources.insert(tag, file);
        }
    }

    /// Code that passes no floats, or works either way, fits any convention.
    fn add_float_convention(&mut self, file: FileName, new: &Attributes) {
        const EITHER: u64 = 3;
        let convention = |attributes: &Attributes| {
            Some(attributes.number(tag::ABI_VFP_ARGS))
                .filter(|&convention| convention != EITHER && attributes.number(tag::ABI_FP_NUMBER_MODEL) != 0)
        };
        match (convention(&self.merged), convention(new)) {
            (Some(old), Some(own)) if old != own => {
                let earlier = self.sources[&tag::ABI_VFP_ARGS];
                let (hard, soft) = if own == 1 { (file, earlier) } else { (earlier, file) };
                let message =
                    format!("`{hard}` uses VFP register arguments (hard float), but `{soft}` does not (soft float)");
                let help = "give every compile and the link the same -mfloat-abi: `-mfloat-abi=hard` with `-mfpu=…`, or `-mfloat-abi=soft`";
                if !self.log.has_errors() {
                    self.refuse(Diagnostic::error(&INCOMPATIBLE_INPUT, message).help(help));
                }
            }
            (None, own) if own.is_some() || self.merged.number(tag::ABI_FP_NUMBER_MODEL) == 0 => {
                self.merged.set_number(tag::ABI_VFP_ARGS, new.number(tag::ABI_VFP_ARGS));
                self.sources.insert(tag::ABI_VFP_ARGS, file);
            }
            _ => {}
        }
    }

    fn add_architecture(&mut self, file: FileName, new: &Attributes<'static>) {
        let (old, own) = (self.merged.number(tag::CPU_ARCH), new.number(tag::CPU_ARCH));
        // No architecture is stated by a file of data, and by ARM code older than ARMv4.
        let stated = |number, attributes: &Attributes| {
            Architecture::from_tag(if number == 0 && attributes.number(tag::ARM_ISA_USE) > 0 && old != own {
                1
            } else {
                number
            })
        };
        let both = stated(old, &self.merged).zip(stated(own, new));
        let Some(joint) =
            both.map_or(Some(old.max(own)), |(old, own)| joint_architecture(old, own).map(|joint| joint as u64))
        else {
            return self.conflict(tag::CPU_ARCH, file, "are built for CPU architectures that no core combines");
        };
        if joint != old {
            self.set(tag::CPU_ARCH, joint, file);
            for name in [tag::CPU_NAME, tag::CPU_RAW_NAME] {
                match new.get(name).filter(|_| joint == own) {
                    Some(value) => self.merged.set(name, value.clone()),
                    None => self.merged.remove(name),
                }
            }
        }
    }

    fn conflict(&mut self, tag: u32, file: FileName, how: &str) {
        let error = Diagnostic::error(&INCOMPATIBLE_INPUT, format!("`{}` and `{file}` {how}", self.sources[&tag]));
        self.refuse(error.help("give every compile and the link the same -mcpu and ABI flags"));
    }

    fn caution(&mut self, tag: u32, file: FileName, how: &str, silencer: &str) {
        let warning = Diagnostic::warning(&INCOMPATIBLE_INPUT, format!("`{}` and `{file}` {how}", self.sources[&tag]));
        if !self.options.no_warn_mismatch && self.log.diagnostics.iter().all(|earlier| !earlier.message.ends_with(how))
        {
            self.log.add(warning.help(format!("if they pass no such values to each other, link with {silencer}")));
        }
    }

    /// The value of a numeric tag that covers both sides.
    fn combine(&mut self, tag: u32, file: FileName, before: &Attributes, new: &Attributes) -> u64 {
        let (old, own) = (before.number(tag), new.number(tag));
        let by_rank = |order: [u64; 3]| {
            [old, own]
                .into_iter()
                .max_by_key(|value| order.iter().position(|known| known == value).map_or(*value, |rank| rank as u64))
        };
        match tag {
            tag::CPU_ARCH | tag::ABI_VFP_ARGS | tag::ABI_OPTIMIZATION_GOALS | tag::ABI_FP_OPTIMIZATION_GOALS => {
                return self.merged.number(tag);
            }
            _ if old == own => return old,
            tag::ABI_ALIGN_PRESERVED | tag::ABI_PCS_RO_DATA | tag::ABI_PCS_RW_DATA => return old.min(own),
            tag::ABI_ALIGN_NEEDED | tag::ABI_FP_DENORMAL | tag::ABI_PCS_GOT_USE => {
                return by_rank([0, 2, 1]).unwrap_or(old);
            }
            tag::DIV_USE => return by_rank([1, 0, 2]).unwrap_or(old),
            tag::VIRTUALIZATION_USE => return old | own,
            tag::FP_ARCH => return joint_fpu(old, own),
            // Zero means "all that the FPU has" for a file with an FPU, and nothing for one without.
            tag::ABI_HARDFP_USE if before.number(tag::FP_ARCH) != 0 && new.number(tag::FP_ARCH) != 0 => return 0,
            // Three means that the register is not used.
            tag::ABI_PCS_R9_USE if old == 3 || own == 3 => return old.min(own),
            tag::ABI_PCS_R9_USE => self.conflict(tag, file, "use r9 in different ways"),
            _ if old == 0 || own == 0 => {}
            // 'S' is the A or the R profile.
            tag::CPU_ARCH_PROFILE if old.max(own) == u64::from(b'S') && old.min(own) != u64::from(b'M') => {
                return old.min(own);
            }
            tag::CPU_ARCH_PROFILE => {
                self.conflict(
                    tag,
                    file,
                    &format!(
                        "are built for different architecture profiles ({} and {})",
                        char::from(old as u8),
                        char::from(own as u8)
                    ),
                );
                return old;
            }
            // Three means 32-bit enums only where they are visible outside the file.
            tag::ABI_ENUM_SIZE if old == 3 || own == 3 => return old.min(own),
            tag::ABI_ENUM_SIZE | tag::ABI_PCS_WCHAR_T => {
                let (silent, how, silencer) = match tag {
                    tag::ABI_ENUM_SIZE => (
                        self.options.arm.no_enum_size_warning,
                        "use different sizes of enum (-fshort-enums)",
                        "--no-enum-size-warning",
                    ),
                    _ => (
                        self.options.arm.no_wchar_size_warning,
                        "use different sizes of wchar_t (-fshort-wchar)",
                        "--no-wchar-size-warning",
                    ),
                };
                if !silent {
                    self.caution(tag, file, how, silencer);
                }
                return old;
            }
            tag::ABI_FP_16BIT_FORMAT => self.conflict(tag, file, "use different formats of half-precision float"),
            _ => {}
        }
        old.max(own)
    }
}

/// The least architecture that runs code for both.
fn joint_architecture(a: Architecture, b: Architecture) -> Option<Architecture> {
    use Architecture::*;
    let (low, high) = if (a as u8) < b as u8 { (a, b) } else { (b, a) };
    Some(match (low, high) {
        // A file of data states no architecture.
        (PreV4, _) => high,
        _ if low == high => high,
        (V6KZ, V6T2) | (V6T2, V6K | V6M | V6SM) | (V7, V6M | V6SM) => V7,
        (V6KZ, V6K | V6M | V6SM) => V6KZ,
        (V6M, V6SM) => V6SM,
        (V4, V6M | V6SM | V7EM) => return None,
        (_, V6M | V6SM) => V6K,
        (V8A, V8R) => V8A,
        (V6M | V6SM, V8MBase) | (V7 | V6M | V6SM | V7EM | V8MBase | V8MMain, V8MMain | V81MMain) => high,
        (_, V8MBase | V8MMain | V81MMain) => return None,
        _ => high,
    })
}

/// `Tag_FP_arch` numbers each pair of a version and a register count.
fn joint_fpu(a: u64, b: u64) -> u64 {
    const UNITS: [(u8, u8); 9] = [(0, 0), (1, 16), (2, 16), (3, 32), (3, 16), (4, 32), (4, 16), (8, 32), (8, 16)];
    let joint = UNITS.get(a as usize).zip(UNITS.get(b as usize)).map(|(a, b)| (a.0.max(b.0), a.1.max(b.1)));
    UNITS.iter().position(|&unit| Some(unit) == joint).map_or(a.max(b), |value| value as u64)
}
