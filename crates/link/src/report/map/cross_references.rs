//! `--cref`: for each global symbol, the files that define it and then those that use it.

use super::Names;
use super::sheet::Sheet;
use crate::ids::{FileId, IdVec, SymbolId};
use crate::input::Role;
use crate::symbols::{Definition, Site};
use crate::view::View;

const ROWS_IN_PART: usize = 200;

/// In the order in which the table lists them.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Defines,
    Common,
    Uses,
}

struct Mention {
    file: FileId,
    part: Part,
    /// The index of the symbol's mention before this one.
    earlier: Option<u32>,
}

pub struct Table {
    mentions: Vec<Mention>,
    /// Each symbol with its last mention, by name.
    rows: Vec<(SymbolId, u32)>,
}

impl Table {
    pub fn of(view: &View, names: &Names) -> Self {
        let inputs = &view.loaded.inputs;
        let mut last: IdVec<SymbolId, Option<u32>> = IdVec::filled(None, names.symbols.len());
        let mut is_defined: IdVec<SymbolId, bool> = IdVec::filled(false, names.symbols.len());
        let mut mentions = Vec::<Mention>::with_capacity(inputs.files.iter().map(|file| file.globals.len()).sum());
        for (file, object) in inputs.files.entries() {
            for (index, &symbol) in (object.first_global..).zip(&object.globals) {
                let Some(raw) = object.symbol(index) else { continue };
                let part = match Definition::of(object, &raw).site {
                    Site::Section(home) if inputs.sections[home].role == Role::Duplicate => Part::Uses,
                    Site::Undefined => Part::Uses,
                    Site::Common => Part::Common,
                    // A weak definition that comes too late is not listed.
                    _ if std::mem::replace(&mut is_defined[symbol], true) && raw.is_weak() => continue,
                    _ => Part::Defines,
                };
                match last[symbol].map(|at| &mut mentions[at as usize]).filter(|mention| mention.file == file) {
                    // With `--wrap`, a file can both define a symbol and use it.
                    Some(same) if part == Part::Defines => same.part = part,
                    Some(_) => {}
                    None => mentions.push(Mention { file, part, earlier: last[symbol].replace(mentions.len() as u32) }),
                }
            }
        }
        let mut rows: Vec<_> = last.entries().filter_map(|(id, last)| Some((id, (*last)?))).collect();
        barelink_image::sorting::by_text(&mut rows, |row| names.symbols[row.0]);
        Self { mentions, rows }
    }

    pub fn write(&self, sheet: &mut Sheet, names: &Names) {
        sheet.lines(&["", "Cross Reference Table", ""]);
        sheet.put("Symbol").tab(50).put("File").end_line();
        if self.rows.is_empty() {
            sheet.lines(&["No symbols"]);
        }
        sheet.in_parts(self.rows.chunks(ROWS_IN_PART), |sheet, rows| {
            rows.iter().for_each(|&(symbol, last)| self.write_row(sheet, names, symbol, last));
        });
    }

    fn write_row(&self, sheet: &mut Sheet, names: &Names, symbol: SymbolId, last: u32) {
        let mention = |at: u32| &self.mentions[at as usize];
        sheet.put(names.symbols[symbol]).put(" ");
        for part in [Part::Defines, Part::Common, Part::Uses] {
            let all = std::iter::successors(Some(mention(last)), |later| later.earlier.map(mention));
            for mention in all.filter(|mention| mention.part == part) {
                sheet.tab(50).put(names.files[mention.file]).end_line();
            }
        }
    }
}
