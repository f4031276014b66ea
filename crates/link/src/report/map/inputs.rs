//! The lists around the script in a map: archive members, common symbols, discarded and folded sections, and regions.

use super::Names;
use super::sections::SectionSymbols;
use super::sheet::Sheet;
use crate::ids::FileId;
use crate::input::{Inputs, Origin, Role};
use crate::plan::Traits;
use crate::report::collected::Leftovers;
use crate::view::View;

const SECTIONS_IN_PART: usize = 400;

pub fn archive_members(sheet: &mut Sheet, view: &View, names: &Names) {
    let mut heading = &["Archive member included to satisfy reference by file (symbol)", ""][..];
    for (id, file) in view.loaded.inputs.files.entries() {
        let (by, symbol) = match file.origin {
            Origin::Pulled { symbol, by } => (by, names.symbols[symbol]),
            Origin::WholeArchive => (None, &b"--whole-archive"[..]),
            _ => continue,
        };
        sheet.lines(std::mem::take(&mut heading));
        sheet.put(names.files[id]).tab_or_wrap(30);
        if let Some(by) = by {
            sheet.put(names.files[by]).put(" ");
        }
        sheet.put("(").put(symbol).put(")").end_line();
    }
}

pub fn common_symbols(sheet: &mut Sheet, view: &View, names: &Names, symbols: &SectionSymbols) {
    let mut heading = &["", "Allocating common symbols", "Common symbol       size              file", ""][..];
    let Inputs { files, sections, .. } = &view.loaded.inputs;
    let mut commons: Vec<_> =
        files.iter().flat_map(|file| &file.attached).copied().filter(|&id| sections[id].role == Role::Common).collect();
    commons.sort_unstable();
    for id in commons {
        for &symbol in symbols.in_section(id) {
            sheet.lines(std::mem::take(&mut heading));
            sheet.put(names.symbols[symbol]).tab_or_wrap(20).number(view.loaded.symbols[symbol].size);
            sheet.tab(38).put(names.files[sections[id].file]).end_line();
        }
    }
}

pub fn discarded_sections(sheet: &mut Sheet, view: &View, names: &Names, leftovers: &Leftovers) {
    if view.options.reports.no_map_discarded {
        return;
    }
    let files = &view.loaded.inputs.order;
    let has_any = |file| {
        let mut is_found = false;
        leftovers.for_each(std::slice::from_ref(file), |_| is_found = true);
        is_found
    };
    let Some(first) = files.iter().position(has_any) else { return };
    sheet.lines(&["", "Discarded input sections", ""]);
    let mut sections = 0;
    let fills_a_part = |&file: &FileId| {
        sections += view.loaded.inputs.files[file].sections().size_hint().0;
        sections >= SECTIONS_IN_PART && std::mem::take(&mut sections) > 0
    };
    sheet.in_parts(files[first..].split_inclusive(fills_a_part), |sheet, files| {
        leftovers.for_each(files, |leftover| {
            sheet.put(" ").put(leftover.name).tab_or_wrap(16).address(0).size(leftover.size);
            sheet.put(" ").put(names.files[leftover.file]).end_line();
        });
    });
}

/// What `--shrink` replaced with an equal section. GNU ld has no such list.
pub fn folded_sections(sheet: &mut Sheet, view: &View, names: &Names) {
    let mut heading = &["", "Folded sections", ""][..];
    for fold in &view.loaded.shrunk.folds {
        let [section, into] = [fold.section, fold.into].map(|id| &view.loaded.inputs.sections[id]);
        sheet.lines(std::mem::take(&mut heading));
        // Without an address, the line does not pass for a placed section with tools that add up a map.
        sheet.put("  ").put(section.name).put(" ").number(section.size).put(" ").put(names.files[section.file]);
        sheet.put(" into ").put(into.name).put(" ").put(names.files[into.file]).end_line();
    }
}

pub fn regions(sheet: &mut Sheet, view: &View) {
    const LETTERS: [(Traits, &str); 5] = [
        (Traits::ALLOCATED, "a"),
        (Traits::CODE, "x"),
        (Traits::READ_ONLY, "r"),
        (Traits::DATA, "w"),
        (Traits::LOADED, "l"),
    ];
    sheet.lines(&["", "Memory Configuration", "", "Name             Origin             Length             Attributes"]);
    let declared = view.loaded.script.regions.entries().map(|(id, region)| {
        (region.name.text, view.layout.regions[id].origin, view.layout.regions[id].length, region.attributes)
    });
    for (name, origin, length, attributes) in declared.chain([(&b"*default*"[..], 0, u64::MAX, &[][..])]) {
        let padding = " ".repeat(17 - sheet.digits);
        sheet.put(name).tab(16).put(" ").address(origin).put(&padding).address(length);
        let [wanted, refused] = Traits::of_region(attributes).map(|traits| {
            LETTERS.iter().filter(|letter| traits.has(letter.0)).map(|letter| letter.1).collect::<String>()
        });
        if !wanted.is_empty() || !refused.is_empty() {
            sheet.put(&padding).put(wanted).put(if refused.is_empty() { "" } else { "!" }).put(refused);
        }
        sheet.end_line();
    }
}
