//! An input section.

use barelink_image::Encoding;
use barelink_image::elf::abi;

use super::Relocations;
use crate::bytes::{Bytes, text};
use crate::ids::{FileId, SectionId};

/// The type of a section of build attributes, which has the same number on ARM and RISC-V.
pub const ATTRIBUTES: abi::SectionType = abi::SHT_ARM_ATTRIBUTES;

/// `SHF_*`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags(pub u32);

impl Flags {
    pub const NONE: Self = Self(0);
    pub const WRITE: Self = Self(0x1);
    pub const ALLOC: Self = Self(0x2);
    pub const CODE: Self = Self(0x4);
    pub const MERGE: Self = Self(0x10);
    pub const STRINGS: Self = Self(0x20);
    pub const INFO_LINK: Self = Self(0x40);
    pub const LINK_ORDER: Self = Self(0x80);
    pub const GROUP: Self = Self(0x200);
    pub const THREAD_LOCAL: Self = Self(0x400);
    pub const COMPRESSED: Self = Self(0x800);
    pub const RETAIN: Self = Self(0x20_0000);
    pub const PURE_CODE: Self = Self(0x2000_0000);
    pub const EXCLUDE: Self = Self(0x8000_0000);

    /// Whether any of `flags` is set.
    #[inline]
    pub fn has(self, flags: Self) -> bool {
        self.0 & flags.0 != 0
    }

    pub fn only(self, flags: Self) -> Self {
        Self(self.0 & flags.0)
    }
}

impl std::ops::BitOr for Flags {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// What makes the linker treat a section specially.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Plain,
    Debug,
    EhFrame,
    /// Never in the output: its content is for the linker, or it asks to be left out.
    Consumed,
    /// A member of a COMDAT group that an earlier file already supplied.
    Duplicate,
    /// A file's common symbols.
    Common,
    Made(Made),
}

/// A section whose content comes from the linker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Made {
    /// Always empty. GNU ld has it too, and it counts for the alignment of the output section that takes it.
    Placeholder,
    Attributes,
    BuildId,
    Note,
    EhFrameHeader,
    Got,
    GotHeader,
    SecureGateways,
    Interpreter,
    Dynamic,
    DynamicSymbols,
    DynamicStrings,
    DynamicRelocations,
    Hash,
    GnuHash,
    /// Added by `--shrink`, with its contents.
    Shrunk,
}

#[derive(Clone)]
pub struct InputSection {
    pub name: Bytes,
    /// Empty for `SHT_NOBITS`.
    pub data: Bytes,
    pub(super) relocation_bytes: Bytes,
    pub size: u64,
    pub kind: abi::SectionType,
    pub flags: Flags,
    pub file: FileId,
    /// The section that this one describes, under `SHF_LINK_ORDER`.
    pub link: Option<SectionId>,
    /// An index into the file's groups.
    pub group: Option<u32>,
    pub entry_size: u32,
    pub alignment_log2: u8,
    pub role: Role,
    pub(super) encoding: Encoding,
    pub(super) explicit_addends: bool,
}

impl InputSection {
    /// An empty section with no relocations.
    pub fn new(file: FileId, name: Bytes, kind: abi::SectionType, flags: Flags, alignment: u64, role: Role) -> Self {
        Self {
            name,
            data: &[],
            relocation_bytes: &[],
            size: 0,
            kind,
            flags,
            file,
            link: None,
            group: None,
            entry_size: 0,
            alignment_log2: alignment.max(1).ilog2() as u8,
            role,
            encoding: Encoding::default(),
            explicit_addends: false,
        }
    }

    #[must_use]
    pub fn with_data(self, data: Bytes) -> Self {
        Self { data, size: data.len() as u64, ..self }
    }

    /// Replaces compressed contents with what they stand for.
    pub(super) fn expand(&mut self) -> Result<(), String> {
        let alignment = self.encoding.compression_header(self.data).map_or(1, |(header, _)| header.alignment);
        let bytes = barelink_image::decompress(self.data, self.encoding)
            .map_err(|cause| format!("`{}` {cause}", text(self.name)))?;
        (self.size, self.data) = (bytes.len() as u64, bytes.leak());
        self.alignment_log2 = alignment.max(1).ilog2() as u8;
        self.flags.0 &= !Flags::COMPRESSED.0;
        self.check_extent()
    }

    pub(super) fn check_extent(&self) -> Result<(), String> {
        if self.alignment_log2 > 31 || self.size > 1 << 48 {
            return Err(format!("`{}` has an impossible size or alignment", text(self.name)));
        }
        Ok(())
    }

    #[inline]
    pub fn relocations(&self) -> Relocations {
        Relocations { bytes: self.relocation_bytes, encoding: self.encoding, explicit_addends: self.explicit_addends }
    }

    pub fn set_relocations(&mut self, bytes: Bytes, encoding: Encoding, explicit_addends: bool) {
        (self.relocation_bytes, self.encoding, self.explicit_addends) = (bytes, encoding, explicit_addends);
    }

    #[inline]
    pub fn alignment(&self) -> u64 {
        1 << self.alignment_log2
    }

    #[inline]
    pub fn is_allocated(&self) -> bool {
        self.flags.has(Flags::ALLOC)
    }

    pub fn is_code(&self) -> bool {
        self.flags.has(Flags::CODE)
    }

    /// Whether it can be in the output at all.
    #[inline]
    pub fn is_candidate(&self) -> bool {
        !matches!(self.role, Role::Consumed | Role::Duplicate)
    }
}
