//! Input files: objects with their sections, and archives.

mod archive;
mod machine;
mod object;
mod parse;
mod raw;
mod search;
mod section;

use barelink_diag::Result;
use barelink_image::InputFile;

pub use archive::{Archive, MemberOffset, is_archive};
pub use machine::{Format, Machine};
pub use object::{FileName, Group, Object, Origin};
pub use parse::{Parsed, parse_object, peek_format};
pub use raw::{RawSite, RawSymbol, Relocation, Relocations, half_at, word_at};
pub use search::SearchPath;
pub use section::{ATTRIBUTES, Flags, InputSection, Made, Role};

use crate::bytes::{Bytes, keep};
use crate::ids::{FileId, Id, IdVec, SectionId};
use crate::parallel;
use crate::report::reproduce::{locate, note_read};

/// How many sections are brought into the cache at once.
const WARMED: usize = 64;

/// The contents of a file, which stay for the rest of the process.
pub fn read(path: &[u8]) -> Result<Bytes> {
    Ok(note_read(path, keep(InputFile::open(&locate(path))?)))
}

#[derive(Default)]
pub struct Inputs {
    pub files: IdVec<FileId, Object>,
    /// The order in which wildcards take the files.
    pub order: Vec<FileId>,
    pub sections: IdVec<SectionId, InputSection>,
    /// The `.eh_frame` sections, and those under `SHF_LINK_ORDER`. Most links have few, and need no search for them.
    pub unwind_sections: Vec<SectionId>,
    /// The sections that the linker fills, for finding them by kind.
    made: Vec<(Made, SectionId)>,
    has_compressed_sections: bool,
}

impl Inputs {
    /// Whether the link is large enough for threads to help with work that is done per section.
    pub fn is_large(&self) -> bool {
        self.sections.len() > 20_000
    }

    /// Starts to bring into the cache the bytes that `parts` gives for each section. The sections of one output lie
    /// far apart in memory: a tight loop waits for many of them at once, where the real work would wait for each.
    #[inline(always)]
    pub fn warm<const N: usize>(&self, ids: &[SectionId], parts: impl Fn(SectionId, &InputSection) -> [Bytes; N]) {
        const LINE: usize = 64;
        /// The processor reads ahead by itself after this many lines.
        const LINES: usize = 8;
        let ends = |section: &InputSection| section.name.len() as u8 ^ section.alignment_log2;
        let mut sum = ids.iter().fold(0, |sum, &id| sum ^ ends(&self.sections[id]));
        for bytes in ids.iter().flat_map(|&id| parts(id, &self.sections[id])) {
            sum = bytes.iter().step_by(LINE).take(LINES).fold(sum, |sum, byte| sum ^ byte);
        }
        std::hint::black_box(sum);
    }

    /// The sections that pass a test, in order. Threads share the search in a large link.
    pub fn select(&self, is_wanted: impl Fn(SectionId) -> bool + Sync) -> Vec<SectionId> {
        const SECTIONS_IN_PART: usize = 4096;
        let (count, threads) = (self.sections.len(), self.is_large());
        let search = |&first: &usize| -> Vec<_> {
            (first..count.min(first + SECTIONS_IN_PART)).map(SectionId::new).filter(|&id| is_wanted(id)).collect()
        };
        parallel::map(&Vec::from_iter((0..count).step_by(SECTIONS_IN_PART)), threads, search).concat()
    }

    /// The sections of `ids`, warmed a batch at a time.
    #[inline(always)]
    pub fn warmed<const N: usize>(
        &self,
        ids: &[SectionId],
        parts: impl Fn(&InputSection) -> [Bytes; N],
    ) -> impl Iterator<Item = (SectionId, &InputSection)> {
        let batches = ids.chunks(WARMED).inspect(move |batch| self.warm(batch, |_, section| parts(section)));
        batches.flatten().map(|&id| (id, &self.sections[id]))
    }

    /// Expands the compressed debug sections that are `wanted`. Until then they have their size, but not their bytes.
    pub fn expand_debug_data(&mut self, wanted: impl Fn(SectionId) -> bool) -> Result<()> {
        const WORTH_THREADS: u64 = 128 << 10;
        let all = self.sections.ids().zip(self.sections.iter_mut()).take_while(|_| self.has_compressed_sections);
        let mut pending: Vec<_> =
            all.filter(|(id, section)| section.flags.has(Flags::COMPRESSED) && wanted(*id)).map(|it| it.1).collect();
        let threads = pending.iter().fold(0, |sum: u64, section| sum.saturating_add(section.size)) > WORTH_THREADS;
        let expand = |section: &mut &mut InputSection| {
            section.expand().map_err(|cause| parse::damaged(self.files[section.file].name, &cause))
        };
        parallel::map_mut(&mut pending, threads, expand).into_iter().collect()
    }

    pub fn file_of(&self, section: SectionId) -> &Object {
        &self.files[self.sections[section].file]
    }

    /// Every section, in the order in which wildcards take them.
    pub fn ordered_sections(&self) -> impl Iterator<Item = SectionId> {
        self.order.iter().flat_map(|&file| self.files[file].sections())
    }

    /// Adds a section of the linker's own, which wildcards will see as the last of its file.
    pub fn attach(&mut self, section: InputSection) -> SectionId {
        let id = self.sections.next_id();
        self.files[section.file].attached.push(id);
        if let Role::Made(made) = section.role {
            self.made.push((made, id));
        }
        self.sections.add(section)
    }

    pub fn made(&self, wanted: Made) -> Option<SectionId> {
        self.made.iter().find(|(made, _)| *made == wanted).map(|entry| entry.1)
    }

    /// The sections of the group that `section` belongs to, itself included.
    pub fn group_members(&self, section: SectionId) -> impl Iterator<Item = SectionId> {
        let (file, group) = (self.file_of(section), self.sections[section].group);
        group.into_iter().flat_map(move |group| file.members(&file.groups[group as usize]))
    }

    /// For a member of a COMDAT group that lost to another copy, its counterpart in the winner.
    pub fn counterpart(&self, id: SectionId) -> Option<SectionId> {
        let section = &self.sections[id];
        let (file, group) = self.files[section.file].groups[section.group? as usize].replaced_by?;
        let winner = &self.files[file];
        let is_like = |other: &InputSection| other.name == section.name && other.size == section.size;
        winner.members(&winner.groups[group as usize]).find(|&member| is_like(&self.sections[member]))
    }

    /// `file.o:(.text+0x10)`.
    pub fn describe(&self, id: SectionId, offset: u64) -> String {
        format!("{}:({}+{offset:#x})", self.file_of(id).name, crate::bytes::text(self.sections[id].name))
    }

    /// The file that the tables for relocations join, as in GNU ld: the first object that has relocations.
    pub fn table_host(&self) -> FileId {
        let has_relocations =
            |&file: &FileId| self.files[file].sections().any(|id| !self.sections[id].relocations().is_empty());
        self.order.iter().copied().find(has_relocations).unwrap_or_else(|| self.host())
    }

    /// The file that the linker's other sections join, as in GNU ld: the first object.
    pub fn host(&self) -> FileId {
        let is_real = |&file: &FileId| !self.files[file].data.is_empty() && self.files[file].section_count > 0;
        self.order.iter().copied().find(is_real).unwrap_or(FileId::new(0))
    }
}
