//! `readelf -A`: the build attributes, in words.

use barelink_diag::Result;
use barelink_isa::arm::tag;
use barelink_isa::attributes::{Value, Vendor};

use super::Readelf;

/// A line for each tag: its number, its name, and after a colon the words for the values 0, 1, 2 and so on.
const ARM_TAGS: &str = "\
4 CPU_raw_name
5 CPU_name
6 CPU_arch:Pre-v4|v4|v4T|v5T|v5TE|v5TEJ|v6|v6KZ|v6T2|v6K|v7|v6-M|v6S-M|v7E-M|v8|v8-R|v8-M.baseline|v8-M.mainline|\
v8.1-A|v8.2-A|v8.3-A|v8.1-M.mainline|v9
7 CPU_arch_profile:None
8 ARM_ISA_use:No|Yes
9 THUMB_ISA_use:No|Thumb-1|Thumb-2|Yes
10 FP_arch:No|VFPv1|VFPv2|VFPv3|VFPv3-D16|VFPv4|VFPv4-D16|FP for ARMv8|FPv5/FP-D16 for ARMv8
11 WMMX_arch:No|WMMXv1|WMMXv2
12 Advanced_SIMD_arch:No|NEONv1|NEONv1 with Fused-MAC|NEON for ARMv8|NEON for ARMv8.1
13 PCS_config:None|Bare platform|Linux application|Linux DSO|PalmOS 2004|PalmOS (reserved)|SymbianOS 2004|\
SymbianOS (reserved)
14 ABI_PCS_R9_use:V6|SB|TLS|Unused
15 ABI_PCS_RW_data:Absolute|PC-relative|SB-relative|None
16 ABI_PCS_RO_data:Absolute|PC-relative|None
17 ABI_PCS_GOT_use:None|direct|GOT-indirect
18 ABI_PCS_wchar_t:None|??? 1|2|??? 3|4
19 ABI_FP_rounding:Unused|Needed
20 ABI_FP_denormal:Unused|Needed|Sign only
21 ABI_FP_exceptions:Unused|Needed
22 ABI_FP_user_exceptions:Unused|Needed
23 ABI_FP_number_model:Unused|Finite|RTABI|IEEE 754
24 ABI_align_needed:None|8-byte|4-byte|??? 3
25 ABI_align_preserved:None|8-byte, except leaf SP|8-byte|??? 3
26 ABI_enum_size:Unused|small|int|forced to int
27 ABI_HardFP_use:As Tag_FP_arch|SP only|Reserved|Deprecated
28 ABI_VFP_args:AAPCS|VFP registers|custom|compatible
29 ABI_WMMX_args:AAPCS|WMMX registers|custom
30 ABI_optimization_goals:None|Prefer Speed|Aggressive Speed|Prefer Size|Aggressive Size|Prefer Debug|Aggressive Debug
31 ABI_FP_optimization_goals:None|Prefer Speed|Aggressive Speed|Prefer Size|Aggressive Size|Prefer Accuracy|\
Aggressive Accuracy
32 compatibility
34 CPU_unaligned_access:None|v6
36 FP_HP_extension:Not Allowed|Allowed
38 ABI_FP_16bit_format:None|IEEE 754|Alternative Format
42 MPextension_use:Not Allowed|Allowed
44 DIV_use:Allowed in Thumb-ISA, v7-R or v7-M|Not allowed|Allowed in v7-A with integer division extension
46 DSP_extension:Follow architecture|Allowed
48 MVE_arch:No MVE|MVE Integer only|MVE Integer and FP
50 PAC_extension:No PAC/AUT instructions|PAC/AUT instructions permitted in the NOP space|\
PAC/AUT instructions permitted in the NOP and in the non-NOP space
52 BTI_extension:BTI instructions not permitted|BTI instructions permitted in the NOP space|\
BTI instructions permitted in the NOP and in the non-NOP space
64 nodefaults:True
65 also_compatible_with
66 T2EE_use:Not Allowed|Allowed
67 conformance
68 Virtualization_use:Not Allowed|TrustZone|Virtualization Extensions|TrustZone and Virtualization Extensions
70 MPextension_use_legacy:Not Allowed|Allowed
74 BTI_use:Compiled without branch target enforcement|Compiled with branch target enforcement
76 PACRET_use:Compiled without return address signing and authentication|\
Compiled with return address signing and authentication";

const RISCV_TAGS: &str = "\
4 RISCV_stack_align
5 RISCV_arch
6 RISCV_unaligned_access:No unaligned access|Unaligned access
8 RISCV_priv_spec
10 RISCV_priv_spec_minor
12 RISCV_priv_spec_revision";

impl Readelf<'_, '_> {
    pub(super) fn print_attributes(&mut self) -> Result<()> {
        let Some((vendor, attributes)) = crate::gnu::view::attributes(self.elf)? else { return Ok(()) };
        putln!(self.out, "Attribute Section: {}\nFile Attributes", vendor.name());
        for (number, value) in attributes.iter() {
            self.out.bytes("  Tag_").name(describe(vendor, number, value).as_bytes()).end_line();
        }
        Ok(())
    }
}

/// A tag's name and its words for values.
fn find(vendor: Vendor, number: u32) -> Option<(&'static str, &'static str)> {
    let lines = if vendor == Vendor::Arm { ARM_TAGS } else { RISCV_TAGS }.lines();
    let (_, rest) = lines.filter_map(|line| line.split_once(' ')).find(|(known, _)| known.parse() == Ok(number))?;
    Some(rest.split_once(':').unwrap_or((rest, "")))
}

fn describe(vendor: Vendor, number: u32, value: &Value) -> String {
    let Some((name, words)) = find(vendor, number) else {
        return match value {
            Value::Number(value) => format!("unknown_{number}: {value} ({value:#x})"),
            Value::Text(text) | Value::Compatibility(_, text) => format!("unknown_{number}: \"{text}\""),
        };
    };
    let word =
        |words: &str, value: u64| words.split('|').nth(value as usize).map_or(format!("??? ({value})"), String::from);
    let meaning = match (name, value) {
        (_, Value::Compatibility(flag, toolchain)) => format!("flag = {flag}, vendor = {toolchain}"),
        ("also_compatible_with", Value::Text(text)) => match *text.as_bytes() {
            [6, arch] => word(find(vendor, tag::CPU_ARCH).unwrap_or_default().1, arch.into()),
            _ => "???".into(),
        },
        (_, Value::Text(text)) => format!("\"{text}\""),
        ("CPU_arch_profile", Value::Number(0x41)) => "Application".into(),
        ("CPU_arch_profile", Value::Number(0x52)) => "Realtime".into(),
        ("CPU_arch_profile", Value::Number(0x4d)) => "Microcontroller".into(),
        ("CPU_arch_profile", Value::Number(0x53)) => "Application or Realtime".into(),
        ("ABI_align_needed" | "ABI_align_preserved", Value::Number(power @ 4..=12)) => {
            format!("8-byte and up to {}-byte extended", 1 << power)
        }
        ("RISCV_stack_align", Value::Number(bytes)) => format!("{bytes}-bytes"),
        (_, Value::Number(value)) if words.is_empty() => value.to_string(),
        (_, &Value::Number(value)) => word(words, value),
    };
    format!("{name}: {meaning}")
}
