//! objcopy on an archive: copies each member, and writes a new index, since symbols may have changed.

use std::io::{Cursor, Write};
use std::path::Path;

use barelink_diag::Result;
use barelink_image::elf::abi;
use barelink_image::{Elf, OutputFile};

use super::request::Request;
use super::{Destination, refusal};
use crate::gnu::Target;
use crate::gnu::inputs::for_each_member;

const HEADER_SIZE: usize = 60;
/// A name that needs more, with its closing slash, goes to the table of long names.
const NAME_SIZE: usize = 16;

pub fn copy(request: &Request, path: &Path, file: &[u8], output: &OutputFile) -> Result<()> {
    if file.starts_with(&object::archive::THIN_MAGIC) || matches!(request.output_target, Some(Target::Flat(_))) {
        return Err(refusal(format!("objcopy cannot convert `{}`, nor copy a thin archive", path.display())));
    }
    let (mut members, mut long_names) = (Vec::new(), Vec::new());
    let (mut index_offsets, mut index_names) = (Vec::new(), Vec::<u8>::new());
    for_each_member(path, file, |member, name, data| {
        let mut copy = Cursor::new(Vec::new());
        if data.starts_with(&abi::ELFMAG) {
            let elf = Elf::parse(&name, data)?;
            super::elf::write(request, &elf, elf.header.clone(), &mut Destination { file: &mut copy, output })?;
            let copied = Elf::parse(name, copy.get_ref())?;
            for symbol in copied.symbols()?.iter().filter(|symbol| symbol.is_defined() && !symbol.is_local()) {
                index_offsets.push(members.len());
                index_names.extend(symbol.name.iter().chain(&[0]));
            }
        } else {
            copy.get_mut().extend_from_slice(data);
        }
        let mut stored_name = [member.name(), b"/"].concat();
        if stored_name.len() > NAME_SIZE {
            let long_name = std::mem::replace(&mut stored_name, format!("/{}", long_names.len()).into_bytes());
            long_names.extend(long_name.into_iter().chain(*b"\n"));
        }
        append(&mut members, &stored_name, ["0", "644"], copy.get_ref());
        Ok(())
    })?;

    long_names.resize(long_names.len().next_multiple_of(2), b'\n');
    index_names.resize(index_names.len().next_multiple_of(2), 0);
    let mut start = object::archive::MAGIC.to_vec();
    let index_size = HEADER_SIZE + 4 * (1 + index_offsets.len()) + index_names.len();
    let base = start.len() + index_size + if long_names.is_empty() { 0 } else { HEADER_SIZE + long_names.len() };
    let numbers = std::iter::once(index_offsets.len()).chain(index_offsets.iter().map(|offset| base + offset));
    let index: Vec<u8> = numbers.flat_map(|number| (number as u32).to_be_bytes()).chain(index_names).collect();
    if !index_offsets.is_empty() {
        append(&mut start, b"/", ["0", "0"], &index);
    }
    if !long_names.is_empty() {
        append(&mut start, b"//", ["", ""], &long_names);
    }
    [start, members].iter().try_for_each(|part| output.file().write_all(part)).map_err(|error| output.error(&error))
}

/// `zero` stands for the time, the owner and the group.
fn append(archive: &mut Vec<u8>, name: &[u8], [zero, mode]: [&str; 2], contents: &[u8]) {
    archive.extend(name.iter().chain(&[b' '; NAME_SIZE]).take(NAME_SIZE));
    archive.extend(format!("{zero:12}{zero:6}{zero:6}{mode:8}{:<10}`\n", contents.len()).bytes());
    archive.extend_from_slice(contents);
    archive.resize(archive.len().next_multiple_of(2), b'\n');
}
