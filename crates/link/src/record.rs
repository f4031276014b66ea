//! Answers the boot checks' questions from the record of a finished link.

use barelink_diag::Excerpt;
use barelink_image::elf::{Place, abi};
use barelink_image::record::{self, FileIndex, Global, LinkRecord, ScriptItem, ScriptText, Selection, UnusedMember};
use barelink_image::{RunAddress, Symbol};
use barelink_script::glob_matches;

use crate::Linked;
use crate::bytes::{Hashed, to_path};
use crate::ids::{FileId, Id, SectionId, SymbolId};
use crate::input::{Archive, MemberOffset, Object, RawSite, RawSymbol, read};
use crate::options::Unresolved;
use crate::symbols::Definition;

/// They hold no interrupt handlers, so they are not worth an index that the link itself did not need.
const TOOLCHAIN_LIBRARIES: [&str; 8] =
    ["libc", "libg", "libm", "libgcc", "libnosys", "libstdc++", "libsupc++", "librdimon"];

impl Linked<'_> {
    /// Why the output is not meant to be flashed, if it is not.
    pub fn why_not_firmware(&self) -> Option<&'static str> {
        let options = self.options;
        let has_layout = options.names_script()
            || !self.record.loaded.script.regions.is_empty()
            || !options.section_starts.is_empty()
            || !options.segment_starts.is_empty();
        if options.is_relocatable() {
            Some("it is a partial link")
        } else if options.output == Some(b"/dev/null") || !has_layout {
            Some("it looks like a build system's probe, with no script or no output")
        } else {
            (options.unresolved != Unresolved::Error)
                .then_some("it may leave symbols unresolved, as an early pass does")
        }
    }

    fn object(&self, file: FileIndex) -> &Object {
        &self.record.loaded.inputs.files[FileId::new(file.0)]
    }

    fn describe(&self, id: SymbolId) -> Option<Global<'_>> {
        let view = self.view();
        let (symbol, definition) = (&view.loaded.symbols[id], view.definition(id));
        let is_in_code = || definition.section().is_some_and(|section| view.loaded.inputs.sections[section].is_code());
        symbol.is_defined().then(|| Global {
            name: symbol.name,
            value: view.address(&definition, 0).ok().map(|address| address | u64::from(definition.thumb)),
            is_weak: symbol.is_weak_definition && symbol.slot.is_none(),
            is_code: definition.kind == abi::STT_FUNC || is_in_code(),
            file: symbol.file.filter(|_| symbol.slot.is_none()).map(|file| FileIndex(file.index())),
        })
    }
}

impl LinkRecord for Linked<'_> {
    fn file_count(&self) -> usize {
        self.record.loaded.inputs.files.len()
    }

    fn file_name(&self, file: FileIndex) -> String {
        self.object(file).name.to_string()
    }

    fn is_archive_member(&self, file: FileIndex) -> bool {
        self.object(file).name.member.is_some()
    }

    fn attributes(&self, file: FileIndex) -> &[u8] {
        self.object(file).attributes
    }

    fn visit_sections<'r>(&'r self, selection: Selection, visit: &mut dyn FnMut(record::InputSection<'r>)) {
        let view = self.view();
        let inputs = &view.loaded.inputs;
        let is_selected = |id: SectionId| match selection {
            Selection::Named(wanted) => inputs.sections[id].is_allocated() && wanted(inputs.sections[id].name),
            Selection::StartingIn(ranges) => {
                ranges.iter().any(|range| range.contains(&view.layout.addresses[id])) && view.plan.is_placed(id)
            }
        };
        for id in inputs.select(is_selected) {
            let section = &inputs.sections[id];
            if !section.is_allocated() || !section.is_candidate() || section.size == 0 {
                continue;
            }
            let address = view.plan.is_placed(id).then(|| RunAddress(view.layout.addresses[id]));
            let size = if address.is_some() { view.size(id) } else { section.size };
            let (name, file) = (section.name, FileIndex(section.file.index()));
            visit(record::InputSection { name, file, size, is_code: section.is_code(), address });
        }
    }

    fn is_collected(&self, section: &record::InputSection) -> bool {
        let script = &self.record.loaded.script;
        let rules = script.rules.iter().filter(|rule| script.sections[rule.section].discards());
        let mut discarded = rules.flat_map(|rule| &rule.syntax.patterns).filter(|pattern| pattern.glob != b"*");
        section.address.is_none()
            && self.options.gc_sections
            && !discarded.any(|it| glob_matches(it.glob, section.name))
    }

    fn global(&self, name: &[u8]) -> Option<Global<'_>> {
        self.describe(self.record.loaded.symbols.find(name)?)
    }

    fn visit_weak_globals<'r>(&'r self, visit: &mut dyn FnMut(Global<'r>)) {
        let weak = self.record.loaded.symbols.all.entries().filter(|(_, symbol)| symbol.is_weak_definition);
        weak.filter_map(|(id, _)| self.describe(id)).for_each(visit);
    }

    fn visit_unreferenced_globals<'r>(&'r self, visit: &mut dyn FnMut(Global<'r>)) {
        let unreferenced = self.record.loaded.symbols.all.entries().filter(|(_, symbol)| !symbol.is_referenced);
        unreferenced.filter_map(|(id, _)| self.describe(id)).for_each(visit);
    }

    fn visit_optimised_globals<'r>(&'r self, visit: &mut dyn FnMut(Global<'r>)) {
        let loaded = &self.record.loaded;
        for &(id, file, is_weak) in loaded.optimised.iter().filter(|it| !loaded.symbols[it.0].is_defined()) {
            let (name, file) = (loaded.symbols[id].name, Some(FileIndex(file.index())));
            visit(Global { name, value: None, is_weak, is_code: true, file });
        }
    }

    fn symbols(&self, file: FileIndex) -> Vec<Symbol<'_>> {
        let (view, object) = (self.view(), self.object(file));
        let placed = |(_, raw): (u32, RawSymbol)| {
            let definition = Definition::of(object, &raw);
            definition.section()?;
            Some(Symbol {
                name: object.symbol_name(&raw),
                value: view.address(&definition, 0).ok()? | u64::from(raw.thumb),
                size: view
                    .address(&Definition { value: raw.value.wrapping_add(raw.size), ..definition }, 0)
                    .ok()?
                    .saturating_sub(view.address(&definition, 0).ok()?),
                kind: raw.kind,
                place: Place::Absolute,
                is_thumb: raw.thumb,
                ..Symbol::default()
            })
        };
        object.symbols().filter_map(placed).collect()
    }

    fn unused_members(&self, names: &[&[u8]]) -> Vec<UnusedMember> {
        let loaded = &self.record.loaded;
        let names: Vec<Hashed> = names
            .iter()
            .filter_map(|name| loaded.symbols.find(name))
            .map(|id| loaded.symbols[id].hashed_name())
            .collect();
        let mut members = Vec::new();
        for library in &loaded.libraries {
            let reopened = library.archive.names().next().is_none().then(|| indexed(library.archive.path)).flatten();
            let archive = reopened.as_ref().unwrap_or(&library.archive);
            let positions = names.iter().flat_map(|&name| archive.definitions(name));
            let mut offsets: Vec<MemberOffset> = positions.map(|position| archive.member_at(position)).collect();
            offsets.retain(|offset| !library.pulled.contains(offset));
            offsets.sort_unstable();
            offsets.dedup();
            members.extend(offsets.into_iter().filter_map(|offset| unused_member(self, archive, offset)));
        }
        members
    }
}

/// An archive that the link had no reason to search.
fn indexed(path: &'static [u8]) -> Option<Archive> {
    let file = to_path(path);
    if TOOLCHAIN_LIBRARIES.contains(&file.file_stem()?.to_str()?.trim_end_matches("_nano")) {
        return None;
    }
    let mut archive = Archive::open(path, read(path).ok()?).ok()?;
    archive.read_index().ok().map(|()| archive)
}

fn unused_member(linked: &Linked, archive: &Archive, offset: MemberOffset) -> Option<UnusedMember> {
    let object = archive.parse(offset).ok()?.object;
    let name = object.name;
    // `--whole-archive` takes members without pulling them.
    if linked.record.loaded.inputs.files.iter().any(|file| file.name == name) {
        return None;
    }
    let globals = object.symbols().filter(|(index, _)| *index >= object.first_global).map(|(_, symbol)| symbol);
    let is_function = |it: &RawSymbol| it.kind == abi::STT_FUNC && it.site != RawSite::Undefined && !it.is_weak();
    let functions = globals.filter(is_function).map(|symbol| object.symbol_name(&symbol).to_vec()).collect();
    Some(UnusedMember { name: name.to_string(), functions })
}

impl ScriptText for Linked<'_> {
    fn quote(&self, item: ScriptItem) -> Option<Excerpt> {
        let script = &self.record.loaded.script;
        let span = match item {
            ScriptItem::Section(name) => {
                script.sections.iter().find(|it| it.syntax.name == name.as_bytes())?.syntax.span
            }
            ScriptItem::Symbol(name) => {
                script.assignments.iter().rfind(|it| it.syntax.target == name.as_bytes())?.syntax.span
            }
            ScriptItem::Region(name) => script.regions[script.region(name.as_bytes())?].name.span,
        };
        Some(script.sources.excerpt(span, ""))
    }
}
