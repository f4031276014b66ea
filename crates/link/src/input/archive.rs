//! An archive, read through its own index so that only the members that are pulled are ever touched.

use barelink_diag::catalog::link::DAMAGED_INPUT;
use barelink_diag::{Diagnostic, Result};
use hashbrown::HashTable;
use object::read::archive::{ArchiveFile, ArchiveMember, ArchiveOffset};

use super::{FileName, Format, Parsed, parse_object, peek_format, read};
use crate::bytes::{Bytes, Hashed, from_path, text, to_path, widen};

/// Where a member's header is in its archive.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MemberOffset(u64);

/// The part of an archive that another thread needs to parse a member.
#[derive(Clone, Copy)]
pub struct Members {
    pub path: Bytes,
    data: Bytes,
    file: ArchiveFile<'static>,
}

pub struct Archive {
    pub members: Members,
    /// In the archive's order, which decides the order in which members are pulled.
    index: Vec<(Hashed, MemberOffset)>,
    positions: HashTable<u32>,
}

pub fn is_archive(data: &[u8]) -> bool {
    data.starts_with(b"!<arch>\n") || data.starts_with(b"!<thin>\n")
}

impl Archive {
    pub fn open(path: Bytes, data: Bytes) -> Result<Self> {
        let file = ArchiveFile::parse(data).map_err(|error| damaged(path, error))?;
        Ok(Self { members: Members { path, data, file }, index: Vec::new(), positions: HashTable::new() })
    }

    /// Makes [`Self::definitions`] work.
    pub fn read_index(&mut self) -> Result<()> {
        if !self.index.is_empty() {
            return Ok(());
        }
        let Some(symbols) = self.file.symbols().map_err(|error| damaged(self.path, error))? else {
            // An archive of objects without symbols has no index either.
            let is_object = |member: object::Result<ArchiveMember>| {
                member.is_ok_and(|member| {
                    member.is_thin() || member.data(self.data).is_ok_and(|data| peek_format(data).is_some())
                })
            };
            if self.file.members().take(1).any(is_object) {
                let message = format!("`{}` has no index", text(self.path));
                return Err(Diagnostic::error(&DAMAGED_INPUT, message).help("run ranlib on it"));
            }
            return Ok(());
        };
        let mut index = Vec::with_capacity(symbols.size_hint().0);
        for symbol in symbols {
            let symbol = symbol.map_err(|error| damaged(self.path, error))?;
            index.push((Hashed::new(symbol.name()), MemberOffset(symbol.offset().0)));
        }
        self.index = index;
        let hash_at = |&position: &u32| widen(self.index[position as usize].0.hash);
        self.positions.reserve(self.index.len(), hash_at);
        for position in 0..self.index.len() as u32 {
            self.positions.insert_unique(hash_at(&position), position, hash_at);
        }
        Ok(())
    }

    /// The positions in the index that list `name`, in no order.
    pub fn definitions(&self, name: Hashed) -> impl Iterator<Item = u32> {
        self.positions
            .iter_hash(widen(name.hash))
            .copied()
            .filter(move |&at| self.index[at as usize].0.bytes == name.bytes)
    }

    pub fn member_at(&self, position: u32) -> MemberOffset {
        self.index[position as usize].1
    }

    /// Every name in the index.
    pub fn names(&self) -> impl Iterator<Item = Bytes> {
        self.index.iter().map(|entry| entry.0.bytes)
    }
}

impl std::ops::Deref for Archive {
    type Target = Members;

    fn deref(&self) -> &Members {
        &self.members
    }
}

impl Members {
    /// The format of the first member, by which a library search judges the whole archive.
    pub fn format(&self) -> Option<Format> {
        peek_format(self.file.members().next()?.ok()?.data(self.data).ok()?)
    }

    pub fn parse(&self, offset: MemberOffset) -> Result<Parsed> {
        let (name, data) = self.contents(self.file.member(ArchiveOffset(offset.0)))?;
        parse_object(name, data)
    }

    pub fn all(&self) -> Result<Vec<(FileName, Bytes)>> {
        self.file.members().map(|member| self.contents(member)).collect()
    }

    fn contents(&self, member: object::Result<ArchiveMember<'static>>) -> Result<(FileName, Bytes)> {
        let member = member.map_err(|error| damaged(self.path, error))?;
        if member.is_thin() {
            let path = from_path(&to_path(self.path).with_file_name("").join(to_path(member.name())));
            return Ok((FileName { path: self.path, member: Some(path) }, read(path)?));
        }
        let name = FileName { path: self.path, member: Some(member.name()) };
        let cut_short = |_| damaged(self.path, format!("the member `{}` is cut short", text(member.name())));
        Ok((name, member.data(self.data).map_err(cut_short)?))
    }

    /// The file that holds a member, and its offset there.
    pub fn source_of(&self, name: FileName, data: Bytes) -> (Bytes, u64) {
        name.member.filter(|_| self.is_thin()).map_or_else(
            || (self.path, data.as_ptr().addr().wrapping_sub(self.data.as_ptr().addr()) as u64),
            |path| (path, 0),
        )
    }

    /// Whether its members are files of their own.
    pub fn is_thin(&self) -> bool {
        self.file.is_thin()
    }
}

fn damaged(path: &[u8], cause: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(&DAMAGED_INPUT, format!("the archive `{}` is damaged: {cause}", text(path)))
}
