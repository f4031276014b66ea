//! Pulls archive members.
//!
//! GNU ld sweeps an archive's index from front to back, pulling each member that defines a symbol needed at that
//! moment, until a sweep pulls nothing. The same order comes from a queue of index positions: take the next one
//! after the current, and wrap around at the end. Each needed symbol is then looked up once per archive.

use std::collections::BTreeMap;

use barelink_diag::Result;
use barelink_image::elf::abi;

use super::Loader;
use super::files::PARALLEL_RUN;
use super::requests::Request;
use crate::bytes::{Map, Set};
use crate::ids::{FileId, SymbolId};
use crate::input::{Archive, FileName, Inputs, MemberOffset, Origin, Parsed, RawSite, parse_object};
use crate::parallel::{self, Ahead};
use crate::symbols::Site;

/// How many queued names are worth threads, and how many sections show that the link is.
const PARALLEL_MEMBERS: usize = 64;
const PARALLEL_SECTIONS: usize = 2000;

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
    pub(super) fn library(&mut self, archive: Archive) -> usize {
        let libraries = &mut self.loaded.libraries;
        *self.library_by_path.entry(archive.path).or_insert_with(|| {
            libraries.push(Library { archive, pulled: Set::default(), asked: 0, is_whole: false });
            libraries.len() - 1
        })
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
        let members = self.loaded.libraries[library].archive.members.all()?;
        let threads = members.len() >= 4 * PARALLEL_RUN;
        parallel::stream(members, threads, |(name, data)| parse_object(name, data))
            .try_for_each(|parsed| self.add_member(library, parsed?, Origin::WholeArchive))
    }

    /// Whether a member that defines `id` might be pulled for it now.
    fn is_wanted(&self, id: SymbolId) -> bool {
        let symbol = &self.loaded.symbols[id];
        match symbol.own.site {
            Site::Undefined => symbol.is_needed && symbol.slot.is_none_or(|slot| !self.early.defines(slot)),
            site => site == Site::Common,
        }
    }

    /// The symbols that a library has not been asked for yet, and that a member might be pulled for.
    fn newly_wanted(&mut self, library: usize) -> Vec<SymbolId> {
        let symbols = &self.loaded.symbols;
        let asked = std::mem::replace(&mut self.loaded.libraries[library].asked, symbols.wanted.len());
        // A link can have hundreds of libraries. Each new one is spared the symbols that are settled by then.
        if asked == 0 {
            let (seen, open) = &mut self.open_symbols;
            open.extend(&symbols.wanted[std::mem::replace(seen, symbols.wanted.len())..]);
            open.retain(|&id| symbols[id].own.section().is_none() || symbols[id].is_weak_definition);
        }
        let candidates = if asked == 0 { &self.open_symbols.1 } else { &symbols.wanted[asked..] };
        candidates.iter().copied().filter(|&id| self.is_wanted(id)).collect()
    }

    fn search_library(&mut self, visit: usize) -> Result<()> {
        let index = self.visits[visit].library;
        let (mut queue, mut next, mut ahead) = (BTreeMap::new(), 0, Map::default());
        while !self.loaded.libraries[index].is_whole {
            for id in self.newly_wanted(index) {
                let Library { archive, pulled, .. } = &mut self.loaded.libraries[index];
                archive.read_index()?;
                for position in archive.definitions(self.loaded.symbols[id].hashed_name()) {
                    queue.insert(position, id);
                    // What is queued is nearly always pulled, so other threads can parse it ahead.
                    let (members, offset) = (archive.members, archive.member_at(position));
                    let threads =
                        queue.len() >= PARALLEL_MEMBERS || self.loaded.inputs.sections.len() > PARALLEL_SECTIONS;
                    if !pulled.contains(&offset) {
                        ahead.entry(offset).or_insert_with(|| Ahead::start(threads, move || members.parse(offset)));
                    }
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
            let parsed = ahead.remove(&offset).map_or_else(|| library.archive.members.parse(offset), Ahead::finish)?;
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
