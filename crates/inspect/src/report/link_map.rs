//! Reads a map file in GNU ld's form for what an ELF file does not say: the regions, and which object gave each byte.

use std::ops::Range;

use barelink_diag::catalog::image::IMAGE_REQUEST;
use barelink_diag::{Diagnostic, Result};
use barelink_image::{Firmware, Region};
use foldhash::HashMap;

const REGIONS_TITLE: &str = "Memory Configuration";
const SECTIONS_TITLE: &str = "Linker script and memory map";

pub struct LinkMap {
    pub regions: Vec<Region>,
    sections: HashMap<String, OutputSection>,
}

struct OutputSection {
    address: u64,
    size: u64,
    inputs: Vec<InputSection>,
}

pub struct InputSection {
    /// In the output section.
    pub offsets: Range<u64>,
    /// `None` for fill.
    pub object: Option<String>,
}

impl LinkMap {
    /// Fails unless the map comes from the link that made `firmware`.
    pub fn parse(name: &str, file: &[u8], firmware: &Firmware) -> Result<Self> {
        let error = |cause: String| Diagnostic::error(&IMAGE_REQUEST, format!("`{name}` {cause}"));
        let text = String::from_utf8_lossy(file);
        let (head, body) = (text.split_once(SECTIONS_TITLE))
            .ok_or_else(|| error(format!("is not a UTF-8 map file in GNU ld's form: it lacks `{SECTIONS_TITLE}`")))?;
        let regions =
            head.rsplit_once(REGIONS_TITLE).map_or("", |(_, table)| table).lines().filter_map(region).collect();
        let map = Self { regions, sections: sections(body) };
        for section in firmware.memory_sections() {
            let listed = map.sections.get(&*section.name_text());
            if listed.is_none_or(|listed| (listed.address, listed.size) != (section.run_address.0, section.size)) {
                let cause =
                    format!("is not the map of `{}`: they disagree on `{}`", firmware.name, section.name_text());
                return Err(error(cause).help("link again with `-Map=FILE`"));
            }
        }
        Ok(map)
    }

    pub(super) fn inputs_of(&self, section: &str) -> &[InputSection] {
        self.sections.get(section).map_or(&[], |section| &section.inputs)
    }
}

/// Splits off the first word.
fn word(text: &str) -> (&str, &str) {
    let text = text.trim_ascii();
    text.split_once([' ', '\t']).unwrap_or((text, ""))
}

/// Two hexadecimal numbers, and the rest.
fn numbers(text: &str) -> Option<(u64, u64, &str)> {
    let hex = |word: &str| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok();
    let (first, rest) = word(text);
    let (second, rest) = word(rest);
    Some((hex(first)?, hex(second)?, rest.trim_ascii()))
}

fn region(line: &str) -> Option<Region> {
    let (name, rest) = Some(word(line)).filter(|(name, _)| *name != "*default*")?;
    numbers(rest).map(|(origin, length, attributes)| Region {
        name: name.into(),
        origin,
        length,
        attributes: attributes.into(),
    })
}

/// An output section's line starts in the first column, an input's in the second. A long name stands alone, with its
/// numbers on the next line.
fn sections(body: &str) -> HashMap<String, OutputSection> {
    let mut sections: Vec<(String, OutputSection)> = Vec::new();
    let mut lines = body.lines().peekable();
    while let Some(line) = lines.next() {
        let (name, rest) = word(line);
        if line.starts_with("  ") || name.is_empty() {
            continue;
        }
        let next_line = lines.peek().filter(|next| rest.is_empty() && next.starts_with("  "));
        let Some((address, size, rest)) = numbers(next_line.unwrap_or(&rest)) else { continue };
        if !line.starts_with(' ') {
            sections.push((name.into(), OutputSection { address, size, inputs: Vec::new() }));
        } else if let Some((_, section)) = sections.last_mut().filter(|_| size > 0) {
            let start = address.wrapping_sub(section.address);
            // Merged strings are listed with their size before merging, so the next input shows where one ends.
            while section.inputs.pop_if(|last| last.offsets.start >= start).is_some() {}
            section.inputs.last_mut().into_iter().for_each(|last| last.offsets.end = last.offsets.end.min(start));
            let object = (name != "*fill*").then(|| rest.to_owned());
            section.inputs.push(InputSection { offsets: start..start.saturating_add(size), object });
        }
    }
    sections.into_iter().filter(|(_, section)| section.size > 0).collect()
}
