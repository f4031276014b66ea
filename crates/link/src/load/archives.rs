//! Pulls archive members.
//!
//! GNU ld sweeps an archive's index from front to back, pulling each member that defines a symbol needed at that
//! moment, until a sweep pulls nothing. The same order comes from a queue of index positions: take the next one
//! after the current, and wrap around at the end. Each needed symbol is then looked up once per archive.

use std::collections::BTreeMap;

use barelink_diag::Result;
use barelink_image::elf::abi;

use super::Loader;
use super::files::{BATCH, PARALLEL_RUN};
use super::requests::Request;
use crate::bytes::{Bytes, Map, Set};
use crate::ids::{FileId, SymbolId};
use crate::input::{Archive, FileName, Inputs, MemberOffset, Origin, Parsed, RawSite, parse_object};
use crate::parallel;
use crate::symbols::Site;

/// How many queued names are looked at for members to parse ahead, and how many members are worth threads.
const LOOK_AHEAD: usize = 256;
const PARALLEL_MEMBERS: usize = 24;

pub struct Library {
    pub archive: Archive,
    pub pulled: Set<MemberOffset>,
    /// How many of the wanted symbols it has been asked for.
    asked: usize,
    is_whole: bool,
}

/// One place where the command line or a script names an archive.
pub struct Visit {
    library: usize,
    /// GNU ld forgets those that a group's later rounds pull, until link-time optimisation is done.
    last_member: Option<FileId>,
    is_searched: bool,
    /// The id that the next file was to get.
    next_file: FileId,
}

pub enum GroupEntry {
    Visit(usize),
    Group(Vec<GroupEntry>),
}

impl Loader<'_> {
    pub(super) fn library(&mut self, path: Bytes, data: Bytes) -> Result<usize> {
        if let Some(&known) = self.library_by_path.get(path) {
            return Ok(known);
        }
        let libraries = &mut self.loaded.libraries;
        libraries.push(Library {
            archive: Archive::open(path, data)?,
            pulled: Set::default(),
            asked: 0,
            is_whole: false,
        });
        self.library_by_path.insert(path, libraries.len() - 1);
        Ok(libraries.len() - 1)
    }

    pub(super) fn use_library(&mut self, request: Request, library: usize) -> Result<()> {
        self.note_opened(request, self.loaded.libraries[library].archive.path);
        if request.mode.whole_archive {
            return self.take_whole(library);
        }
        let (visit, next_file) = (self.visits.len(), self.loaded.inputs.files.next_id());
        self.visits.push(Visit { library, last_member: None, is_searched: false, next_file });
        self.search_library(visit)?;
        self.visits[visit].is_searched = true;
        self.remember(GroupEntry::Visit(visit));
        Ok(())
    }

    /// Keeps an archive or group for the searches to come: those of the open group, or that after link-time optimisation.
    fn remember(&mut self, entry: GroupEntry) {
        match self.open_groups.last_mut() {
            Some(group) => group.push(entry),
            None => self.searched.push((entry, self.loaded.inputs.files.next_id())),
        }
    }

    pub(super) fn close_group(&mut self) -> Result<()> {
        let entries = self.open_groups.pop().unwrap_or_default();
        self.search_group(&entries)?;
        self.remember(GroupEntry::Group(entries));
        Ok(())
    }

    pub(super) fn search_entry(&mut self, entry: &GroupEntry) -> Result<()> {
        match entry {
            GroupEntry::Visit(visit) => self.search_library(*visit),
            GroupEntry::Group(inner) => self.search_group(inner),
        }
    }

    fn search_group(&mut self, entries: &[GroupEntry]) -> Result<()> {
        loop {
            let files = self.loaded.inputs.files.len();
            entries.iter().try_for_each(|entry| self.search_entry(entry))?;
            if self.loaded.inputs.files.len() == files {
                return Ok(());
            }
        }
    }

    fn take_whole(&mut self, library: usize) -> Result<()> {
        self.loaded.libraries[library].is_whole = true;
        let members = self.loaded.libraries[library].archive.members()?;
        for batch in members.chunks(BATCH) {
            for parsed in
                parallel::map(batch, members.len() >= 4 * PARALLEL_RUN, |&(name, data)| parse_object(name, data))
            {
                self.add_member(library, parsed?, Origin::WholeArchive)?;
            }
        }
        Ok(())
    }

    /// Whether a member that defines `id` might be pulled for it now.
    fn is_wanted(&self, id: SymbolId) -> bool {
        let symbol = &self.loaded.symbols[id];
        match symbol.own.site {
            Site::Undefined => symbol.is_needed && symbol.slot.is_none_or(|slot| !self.early.defines(slot)),
            site => site == Site::Common,
        }
    }

    fn search_library(&mut self, visit: usize) -> Result<()> {
        let index = self.visits[visit].library;
        let (mut queue, mut next, mut ahead) = (BTreeMap::new(), 0, Map::default());
        while !self.loaded.libraries[index].is_whole {
            let wanted = &self.loaded.symbols.wanted;
            for &id in &wanted[std::mem::replace(&mut self.loaded.libraries[index].asked, wanted.len())..] {
                if self.is_wanted(id) {
                    let archive = &mut self.loaded.libraries[index].archive;
                    archive.read_index()?;
                    queue.extend(
                        archive.definitions(self.loaded.symbols[id].hashed_name()).map(|position| (position, id)),
                    );
                }
            }
            let Some((&position, &id)) = queue.range(next..).next().or(queue.first_key_value()) else { break };
            queue.remove(&position);
            next = position;
            let library = &self.loaded.libraries[index];
            let offset = library.archive.member_at(position);
            if !self.is_wanted(id) || library.pulled.contains(&offset) {
                continue;
            }
            if !ahead.contains_key(&offset) {
                // What is queued is nearly always pulled, so it can be parsed ahead on other threads.
                let queued = queue
                    .range(next..)
                    .filter(|entry| self.is_wanted(*entry.1))
                    .map(|entry| library.archive.member_at(*entry.0));
                let mut batch: Vec<_> = [offset].into_iter().chain(queued.take(LOOK_AHEAD)).collect();
                batch.dedup();
                batch.retain(|offset| !library.pulled.contains(offset) && !ahead.contains_key(offset));
                let parse = |&offset: &MemberOffset| {
                    library.archive.member(offset).and_then(|(name, data)| parse_object(name, data))
                };
                ahead.extend(batch.iter().copied().zip(parallel::map(&batch, batch.len() >= PARALLEL_MEMBERS, parse)));
            }
            let Some(parsed) = ahead.remove(&offset).transpose()? else { continue };
            let symbol = &self.loaded.symbols[id];
            if symbol.own.site != Site::Common || initialises(&parsed, symbol.name) {
                let origin = Origin::Pulled { symbol: id, by: symbol.file };
                self.loaded.libraries[index].pulled.insert(offset);
                self.add_member(index, parsed, origin)?;
                self.file_member(visit);
            }
        }
        Ok(())
    }

    /// A member that is pulled after link-time optimisation joins the others of its archive, or else goes before the next named object.
    fn file_member(&mut self, visit: usize) {
        let (visit, Inputs { files, order, .. }) = (&mut self.visits[visit], &mut self.loaded.inputs);
        let earlier = visit.last_member;
        if self.intermediates.is_compiled || !visit.is_searched {
            visit.last_member = order.last().copied();
        }
        if self.intermediates.is_compiled {
            let position = match earlier {
                Some(earlier) => order.iter().position(|&file| file == earlier).map(|position| position + 1),
                None => order.iter().position(|&file| file >= visit.next_file && files[file].origin == Origin::Named),
            };
            position.into_iter().for_each(|position| order[position..].rotate_right(1));
        }
    }

    fn add_member(&mut self, library: usize, mut parsed: Parsed, origin: Origin) -> Result<()> {
        parsed.source = self.loaded.libraries[library].archive.source_of(parsed.object.name, parsed.object.data);
        let FileName { path, member } = parsed.object.name;
        let member = member.unwrap_or_default();
        let is_thin = self.loaded.libraries[library].archive.is_thin();
        if is_thin {
            self.loaded.opened.push(member);
        }
        if self.options.reports.trace > 1 {
            self.log.stdout.extend(if is_thin {
                [member, b"\n"].concat()
            } else {
                [b"(", path, b")", member, b"\n"].concat()
            });
        }
        self.add_object(parsed, origin)
    }
}

/// A common symbol pulls only a member that defines it as real data.
fn initialises(member: &Parsed, name: &[u8]) -> bool {
    let object = &member.object;
    let position = member.global_names.iter().position(|own| own.bytes == name);
    position.and_then(|position| object.symbol(object.first_global + position as u32)).is_some_and(|symbol| {
        !matches!(symbol.site, RawSite::Undefined | RawSite::Common)
            && !symbol.is_weak()
            && symbol.kind != abi::STT_FUNC
    })
}
