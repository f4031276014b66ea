//! The linker's notes. That of `--build-id` is a hash of the file: it is written with zeros, and filled in last.

use barelink_diag::Result;
use barelink_image::elf::abi;
use barelink_image::elf::write::Encoder;
use barelink_image::{OutputFile, regions};
use md5::Md5;
use sha1::{Digest, Sha1};

use super::file_layout::{FileLayout, has_contents};
use crate::input::{Flags, InputSection, Made, Role};
use crate::load::Loaded;
use crate::options::{BuildId, Options};
use crate::parallel;
use crate::view::View;

const NAME: &[u8] = b".note.gnu.build-id";
const NT_GNU_BUILD_ID: u32 = 3;
const NT_FDO_PACKAGING_METADATA: u32 = 0xcafe_1a7e;
const HEADER_SIZE: u64 = 16;
/// Blocks are hashed on their own, so that threads can share the work, and then their hashes are.
const BLOCK_SIZE: usize = 256 << 10;

pub fn add_notes(options: &Options, loaded: &mut Loaded) {
    if let Some(style) = &options.build_id {
        // The id of a partial link does not identify this one.
        loaded
            .inputs
            .sections
            .iter_mut()
            .filter(|section| section.name == NAME)
            .for_each(|section| section.role = Role::Consumed);
        let id = match style {
            BuildId::Sha1 => &[0; 20][..],
            BuildId::Md5 => &[0; 16],
            BuildId::Given(bytes) => bytes,
            BuildId::None => &[],
        };
        add_note(loaded, NAME, (b"GNU\0", NT_GNU_BUILD_ID), id, Made::BuildId);
    }
    if !options.package_metadata.is_empty() {
        let mut text = options.package_metadata.to_vec();
        text.resize((text.len() + 1).next_multiple_of(4), 0);
        add_note(loaded, b".note.package", (b"FDO\0", NT_FDO_PACKAGING_METADATA), &text, Made::Note);
    }
}

fn add_note(loaded: &mut Loaded, name: &'static [u8], (owner, kind): (&[u8; 4], u32), descriptor: &[u8], made: Made) {
    if descriptor.is_empty() {
        return;
    }
    let mut note = Encoder::new(loaded.format.encoding());
    [owner.len() as u32, descriptor.len() as u32, kind].into_iter().for_each(|word| note.number(4, word));
    note.bytes.extend(owner.iter().chain(descriptor));
    note.align(4);
    let section = InputSection::new(loaded.inputs.host(), name, abi::SHT_NOTE, Flags::ALLOC, 4, Role::Made(made));
    loaded.inputs.attach(section.with_data(note.bytes.leak()));
}

/// The memory regions, so that later commands need no script.
pub fn regions_note(view: &View) -> Option<Vec<u8>> {
    let all = view.regions();
    (!all.is_empty() && !view.options.is_relocatable()).then(|| regions::encode(&all, view.loaded.format.encoding()))
}

pub fn fill_build_id(view: &View, file: &FileLayout, output: &OutputFile) -> Result<()> {
    let note = view.loaded.inputs.made(Made::BuildId).and_then(|id| Some((id, view.plan.output_of[id]?)));
    let Some((id, home)) = note.filter(|note| has_contents(view, note.1)) else { return Ok(()) };
    let hash: fn(&[u8]) -> Vec<u8> = match view.options.build_id {
        Some(BuildId::Sha1) => |bytes| Sha1::digest(bytes).to_vec(),
        Some(BuildId::Md5) => |bytes| Md5::digest(bytes).to_vec(),
        _ => return Ok(()),
    };
    let bytes = output.contents()?;
    let blocks: Vec<_> = bytes.chunks(BLOCK_SIZE).collect();
    let digest = hash(&parallel::map(&blocks, blocks.len() > 2, |block| hash(block)).concat());
    let offset = file.offsets[home] + view.layout.addresses[id].wrapping_sub(view.layout.outputs[home].address.0);
    super::write_at(output, offset + HEADER_SIZE, &digest)
}
