//! What both targets need in order to merge build attributes and header flags.

use barelink_diag::catalog::link::DAMAGED_INPUT;
use barelink_diag::{Diagnostic, Result};
use barelink_isa::attributes::{Attributes, Vendor};

use crate::bytes::{Bytes, Set};
use crate::input::{ATTRIBUTES, Flags, InputSection, Made, Object, Role};
use crate::load::Loaded;

/// The files whose build attributes differ from all before them; the rest add nothing to a merge.
pub fn distinct_attributes(loaded: &Loaded) -> impl Iterator<Item = &Object> {
    let mut seen = Set::default();
    let files = loaded.inputs.order.iter().map(|&file| &loaded.inputs.files[file]);
    files.filter(move |file| !file.attributes.is_empty() && seen.insert(file.attributes))
}

pub fn parse_attributes(file: &Object, vendor: Vendor) -> Result<Attributes<'static>> {
    Attributes::parse(vendor, file.attributes, file.format.big_endian).map_err(|error| {
        let message = format!("`{}` is damaged: its build attributes do not parse ({error})", file.name);
        Diagnostic::error(&DAMAGED_INPUT, message)
    })
}

/// The files with code. The header flags of the others often say nothing, and do not matter.
pub fn files_with_code(loaded: &Loaded) -> impl Iterator<Item = &Object> {
    let inputs = &loaded.inputs;
    let files = inputs.order.iter().map(|&file| &inputs.files[file]);
    files.filter(|file| file.sections().any(|id| inputs.sections[id].is_code() && inputs.sections[id].size > 0))
}

pub fn add_attributes(loaded: &mut Loaded, name: Bytes, bytes: Vec<u8>) {
    if !bytes.is_empty() {
        let section =
            InputSection::new(loaded.inputs.host(), name, ATTRIBUTES, Flags::NONE, 1, Role::Made(Made::Attributes));
        loaded.inputs.attach(section.with_data(bytes.leak()));
    }
}
