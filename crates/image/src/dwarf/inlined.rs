//! Finds where a C function was inlined.

use foldhash::HashSet;
use gimli::AttributeValue;
use memchr::memmem;

use super::{Reader, with_dwarf};
use crate::{Elf, RunAddress};

type Unit<'a> = gimli::Unit<Reader<'a>>;
type Entry<'a> = gimli::DebuggingInformationEntry<Reader<'a>>;

/// The start of each inlined copy. Discarded code has copies too, at or near address 0.
pub fn inlined_copies(elf: &Elf, function: &str) -> Vec<RunAddress> {
    with_dwarf(elf, |dwarf| find(elf, dwarf, function.as_bytes())).unwrap_or_default()
}

fn find(elf: &Elf, dwarf: &gimli::Dwarf<Reader>, function: &[u8]) -> gimli::Result<Vec<RunAddress>> {
    let section = |name| elf.section(name).and_then(|it| elf.contents(it).ok()).unwrap_or_default();
    let info = section(".debug_info");
    // Parsing every unit takes longer than the link, so the bytes say first which units can name it: in place, or
    // by the offset of a string, which may be the tail of another. An index hides the offset from its unit.
    let (text, spelling) = (section(".debug_str"), [function, b"\0"].concat());
    let mut strings: Vec<usize> = memmem::find_iter(text, &spelling).collect();
    // A linker that shares tails leaves no whole name beside a longer one that ends in it.
    let is_whole = |at: &usize| text[..*at].last().is_none_or(|&before| before == 0);
    if strings.iter().any(is_whole) {
        strings.retain(is_whole);
    }
    let is_indexed = !places_of_offsets(section(".debug_str_offsets"), &strings).is_empty();
    let in_place = memmem::find_iter(info, &spelling);
    let mentions = (!is_indexed).then(|| in_place.chain(places_of_offsets(info, &strings)).collect());
    let origin_of = |unit: &Unit, entry: &Entry| match entry.attr_value(gimli::DW_AT_abstract_origin)? {
        AttributeValue::UnitRef(offset) => offset.to_debug_info_offset(&unit.header),
        AttributeValue::DebugInfoRef(offset) => Some(offset),
        _ => None,
    };
    let (mut originals, mut stand_ins, mut starts) = (Vec::new(), Vec::new(), Vec::new());
    visit_entries(dwarf, mentions, gimli::DW_TAG_subprogram, |unit, entry| {
        let name = entry.attr_value(gimli::DW_AT_name).and_then(|name| dwarf.attr_string(unit, name).ok());
        if entry.attr_value(gimli::DW_AT_linkage_name).is_none() && name.is_some_and(|name| name.slice() == function) {
            originals.extend(entry.offset().to_debug_info_offset(&unit.header).map(|offset| offset.0));
        }
        Ok(())
    })?;
    // An entry is referred to from its own unit, or by its offset.
    let near = |entries: &[usize]| Some([&places_of_offsets(info, entries)[..], entries].concat());
    let comes_from = |originals: &[usize], unit: &Unit, entry: &Entry| {
        origin_of(unit, entry).is_some_and(|it| originals.contains(&it.0))
    };
    // With LTO, an inlined copy may refer to the function through one more entry.
    visit_entries(dwarf, near(&originals), gimli::DW_TAG_subprogram, |unit, entry| {
        let offset = entry.offset().to_debug_info_offset(&unit.header).filter(|_| comes_from(&originals, unit, entry));
        stand_ins.extend(offset.map(|offset| offset.0));
        Ok(())
    })?;
    originals.extend(stand_ins);
    visit_entries(dwarf, near(&originals), gimli::DW_TAG_inlined_subroutine, |unit, entry| {
        if comes_from(&originals, unit, entry) {
            starts.extend(dwarf.die_ranges(unit, entry)?.next()?.map(|range| RunAddress(range.begin)));
        }
        Ok(())
    })?;
    Ok(starts)
}

/// Where `bytes` may hold one of `offsets`.
fn places_of_offsets(bytes: &[u8], offsets: &[usize]) -> Vec<usize> {
    /// Up to here, a search for each is quicker than one look at every byte.
    const FEW: usize = 12;
    if offsets.len() > FEW {
        let mut is_wanted = vec![false; 1 << 16];
        offsets.iter().for_each(|&offset| is_wanted[offset & 0xffff] = true);
        let wanted: HashSet<usize> = offsets.iter().copied().collect();
        let numbers = bytes.array_windows().map(|&word| u32::from_le_bytes(word) as usize).enumerate();
        return numbers.filter(|(_, it)| is_wanted[it & 0xffff] && wanted.contains(it)).map(|(at, _)| at).collect();
    }
    let places_of = |&offset: &usize| {
        let (finder, mut from) = (memmem::Finder::new(&(offset as u32).to_le_bytes()).into_owned(), 0);
        // Matches may overlap.
        std::iter::from_fn(move || {
            from += finder.find(&bytes[from..])? + 1;
            Some(from - 1)
        })
    };
    offsets.iter().flat_map(places_of).collect()
}

/// Looks in the units that hold one of `places`, or in all. Entries with other tags are not decoded.
fn visit_entries<'a>(
    dwarf: &gimli::Dwarf<Reader<'a>>,
    mut places: Option<Vec<usize>>,
    tag: gimli::DwTag,
    mut visit: impl FnMut(&Unit<'a>, &Entry<'a>) -> gimli::Result<()>,
) -> gimli::Result<()> {
    places.iter_mut().for_each(|places| places.sort_unstable());
    let (mut headers, mut end) = (dwarf.units(), 0);
    while let Some(header) = headers.next()? {
        let start = end;
        end += header.length_including_self();
        if places.as_ref().is_some_and(|it| it.partition_point(|&at| at < start) == it.partition_point(|&at| at < end))
        {
            continue;
        }
        let unit = dwarf.unit(header)?;
        let mut entries = unit.entries_raw(None)?;
        while !entries.is_empty() {
            let offset = entries.next_offset();
            let Some(abbreviation) = entries.read_abbreviation()? else { continue };
            if abbreviation.tag() == tag {
                visit(&unit, &unit.entry(offset)?)?;
            }
            entries.skip_attributes(abbreviation.attributes())?;
        }
    }
    Ok(())
}
