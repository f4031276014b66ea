//! The words that messages have for places in the image, and the lines of the script that they quote.

use std::borrow::Cow;
use std::ops::Range;

use barelink_diag::{Diagnostic, demangle};
use barelink_image::elf::abi;
use barelink_image::record::ScriptItem;
use barelink_image::{RunAddress, Section, Symbol};

use crate::memory_map::run_range;
use crate::names;
use crate::program::Program;

impl Program<'_> {
    /// The name of the function, variable or label at `address`.
    pub fn name_at(&self, address: u64) -> Option<String> {
        self.firmware.symbol_at(RunAddress(address)).map(|symbol| demangle(symbol.name).into_owned())
    }

    pub fn name_or_address(&self, address: u64) -> String {
        self.name_at(address).unwrap_or_else(|| hex(address))
    }

    /// "`counter`", or else the address.
    pub fn quoted_name(&self, address: u64) -> String {
        self.name_at(address).map_or_else(|| hex(address), |name| format!("`{name}`"))
    }

    /// "`Reset_Handler` (startup.c:10)", or as much of that as is known.
    pub fn code_at(&self, address: u64) -> String {
        let line = self.lines.find(RunAddress(address)).map(|line| line.to_string());
        let origin = line.or_else(|| Some(format!("{}, {}", self.file_of(&self.input_at(address)?), hex(address))));
        match (self.name_at(address), origin) {
            (Some(name), origin) => format!("`{name}` ({})", origin.unwrap_or_else(|| hex(address))),
            (None, origin) => format!("the code at {}", origin.unwrap_or_else(|| hex(address))),
        }
    }

    /// The script's symbols with this value. Those at the edges of neighbouring sections coincide, so the ones that
    /// belong to `section` are preferred.
    pub fn labels(&self, value: u64, section: Option<&Section>) -> Vec<String> {
        let is_label = |it: &&Symbol| it.value == value && it.kind == abi::STT_NOTYPE && it.is_program_name();
        let mut labels: Vec<&Symbol> = self.symbols().iter().filter(is_label).filter(|it| it.is_defined()).collect();
        let belongs = |label: &&Symbol| section.is_some_and(|section| label.section_index() == Some(section.index));
        if labels.iter().any(belongs) {
            labels.retain(belongs);
        }
        labels.sort_by_key(|label| names::is_list_bound(label.name));
        labels.iter().take(3).map(|label| label.name_text().into_owned()).collect()
    }

    /// "0x20010000 (`_estack`)"
    pub fn labelled(&self, value: u64) -> String {
        match self.labels(value, None).as_slice() {
            [] => hex(value),
            labels => format!("{} ({})", hex(value), quoted(labels)),
        }
    }

    /// The value of the label that a stack pointer came from, by way of a frame or another mode's stack, or else its own.
    pub fn stack_origin(&self, sp: u64) -> u64 {
        const FARTHEST: u64 = 16 << 10;
        let is_top = |it: &&Symbol| it.kind == abi::STT_NOTYPE && it.size == 0 && names::is_stack(it.name);
        let above = self.symbols().iter().filter(is_top).map(|it| it.value).filter(|it| it.wrapping_sub(sp) < FARTHEST);
        above.min().filter(|_| self.labels(sp, None).is_empty()).unwrap_or(sp)
    }

    /// "0x2000ffe0 (32 below `_estack`)"
    pub fn labelled_stack(&self, sp: u64) -> String {
        match self.stack_origin(sp) {
            top if top == sp => self.labelled(sp),
            top => format!("{} ({} below {})", hex(sp), top - sp, quoted(&self.labels(top, None))),
        }
    }

    /// Adds the script's line for `item`, if the script is known. Otherwise the label becomes a note.
    pub fn quote(&self, diagnostic: Diagnostic, item: ScriptItem, label: String) -> Diagnostic {
        let (ScriptItem::Section(name) | ScriptItem::Symbol(name) | ScriptItem::Region(name)) = item;
        match self.script.and_then(|script| script.quote(item)) {
            Some(excerpt) => diagnostic.at(barelink_diag::Excerpt { label, ..excerpt }),
            None if label.is_empty() => diagnostic,
            None => diagnostic.note(format!("`{name}` {label}")),
        }
    }

    /// Quotes the section's line, with its addresses.
    pub fn at_section(&self, diagnostic: Diagnostic, section: &Section) -> Diagnostic {
        let range = span(&run_range(section));
        let label = match section.needs_copy() {
            true => format!("runs at {range}, stored at {}", section.load_address),
            false => format!("lies at {range}"),
        };
        self.quote(diagnostic, ScriptItem::Section(&section.name_text()), label)
    }

    /// The same for a section that may not be there.
    pub fn at_any_section(&self, diagnostic: Diagnostic, section: Option<&Section>) -> Diagnostic {
        section.into_iter().fold(diagnostic, |it, section| self.at_section(it, section))
    }

    /// Quotes the assignments that give a symbol this value.
    pub fn at_label(&self, diagnostic: Diagnostic, value: u64) -> Diagnostic {
        let labels = self.labels(value, None);
        labels.iter().fold(diagnostic, |it, label| self.quote(it, ScriptItem::Symbol(label), String::new()))
    }
}

pub fn hex(address: u64) -> String {
    RunAddress(address).to_string()
}

pub fn span(range: &Range<u64>) -> String {
    format!("{}..{}", hex(range.start), hex(range.end))
}

pub fn text(name: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(name)
}

/// "`a`, `b`, `c` and 4 more"
pub fn quoted(names: &[impl AsRef<str>]) -> String {
    const MOST: usize = 4;
    let shown: Vec<String> = names.iter().take(MOST).map(|name| format!("`{}`", name.as_ref())).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
