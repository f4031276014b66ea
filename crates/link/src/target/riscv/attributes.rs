//! Merges the inputs' header flags and attributes, and refuses calling conventions that cannot meet.

use barelink_diag::catalog::link::INCOMPATIBLE_INPUT;
use barelink_diag::{Diagnostic, Result};
use barelink_isa::attributes::{Attributes, Value, Vendor};
use barelink_isa::riscv::{Isa, tag};

use crate::input::Object;
use crate::load::Loaded;
use crate::log::Log;
use crate::options::Options;
use crate::target::attributes::{add_attributes, distinct_attributes, files_with_code, parse_attributes};

pub const COMPRESSED: u32 = 0x1;
const FLOAT_ABI: u32 = 0x6;
const EMBEDDED: u32 = 0x8;

/// The value of `-mabi` that gives a file's flags.
fn abi_name(file: &Object) -> String {
    let base = if file.format.encoding().is_64 { "lp64" } else { "ilp32" };
    let float = ["", "f", "d", "q"][(file.elf_flags & FLOAT_ABI) as usize >> 1];
    format!("{base}{float}{}", if file.elf_flags & EMBEDDED != 0 { "e" } else { "" })
}

/// Adds the output's attributes section, and returns the header flags.
pub fn merge(options: &Options, loaded: &mut Loaded, log: &mut Log) -> Result<u32> {
    let mut refuse = |message: String| {
        if !options.no_warn_mismatch {
            log.add(
                Diagnostic::error(&INCOMPATIBLE_INPUT, message)
                    .help("give every compile and the link the same -march and -mabi"),
            );
        }
    };
    let first = files_with_code(loaded).next().unwrap_or(&loaded.inputs.files[loaded.inputs.host()]);
    if let Some(other) =
        files_with_code(loaded).find(|file| (file.elf_flags ^ first.elf_flags) & (FLOAT_ABI | EMBEDDED) != 0)
    {
        refuse(format!(
            "`{}` is built with -mabi={}, but `{}` with -mabi={}",
            other.name,
            abi_name(other),
            first.name,
            abi_name(first)
        ));
    }
    let flags =
        files_with_code(loaded).fold(first.elf_flags, |flags, file| flags | file.elf_flags & !(FLOAT_ABI | EMBEDDED));

    let (mut merged, mut joint, mut stack_source) = (Attributes::default(), None::<Isa>, first.name);
    for file in distinct_attributes(loaded) {
        for (tag, value) in parse_attributes(file, Vendor::RiscV)?.iter() {
            let old = merged.number(tag);
            match value {
                Value::Text(text) if tag == tag::ARCH => match text.parse::<Isa>() {
                    Ok(own) => joint = joint.as_ref().map_or(Some(own.clone()), |joint| joint.union(&own)).or(joint),
                    Err(error) => refuse(format!("`{}` names an architecture that does not parse: {error}", file.name)),
                },
                Value::Number(own) if tag == tag::STACK_ALIGN && old != 0 && *own != 0 && old != *own => {
                    refuse(format!("`{}` aligns the stack to {own} bytes, but `{stack_source}` to {old}", file.name));
                }
                Value::Number(own) => {
                    merged.set_number(tag, old.max(*own));
                    stack_source = if tag == tag::STACK_ALIGN { file.name } else { stack_source };
                }
                _ => merged.set(tag, value.clone()),
            }
        }
    }
    if let Some(isa) = joint {
        merged.set_text(tag::ARCH, isa.to_string());
    }
    add_attributes(loaded, b".riscv.attributes", merged.encode(Vendor::RiscV, false));
    Ok(flags)
}
