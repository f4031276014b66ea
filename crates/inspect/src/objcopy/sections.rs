//! Chooses the output's sections, and applies the options that change them.

use std::borrow::Cow;

use barelink_diag::catalog::image::IMAGE_REQUEST;
use barelink_diag::{Diagnostic, Result};
use barelink_image::elf::abi;
use barelink_image::elf::write::Encoder;
use barelink_image::text::os_string;
use barelink_image::{Elf, InputFile, LoadAddress, OutputFile, RunAddress, Section};
use barelink_script::glob_matches;

use super::request::{Request, Strip};
use super::{refusal, text};
use crate::gnu::options::Given;
use crate::gnu::view;

/// More than any memory that firmware fills.
pub const MAX_FILL: u64 = 1 << 30;

/// A section of the output.
pub struct Copied<'a> {
    pub name: Cow<'a, [u8]>,
    pub contents: Cow<'a, [u8]>,
    /// The other fields. Its index is that in the input; an added section's lies past the input's last.
    pub header: Section<'a>,
}

impl<'a> Copied<'a> {
    pub fn set_contents(&mut self, contents: impl Into<Cow<'a, [u8]>>) {
        self.contents = contents.into();
        self.header.size = self.contents.len() as u64;
    }

    pub fn extend(&mut self, length: u64, fill: u8) -> Result<()> {
        if length > MAX_FILL {
            return Err(refusal(format!("`{}` would grow by more than the limit of 1 GiB", text(&self.name))));
        }
        let mut contents = std::mem::take(&mut self.contents).into_owned();
        contents.resize(contents.len() + length as usize, fill);
        self.set_contents(contents);
        Ok(())
    }
}

/// The list of words in `--set-section-flags` and `--rename-section`.
#[derive(Clone, Copy)]
pub struct Flags {
    elf: u64,
    has_contents: bool,
    is_never_loaded: bool,
}

impl Flags {
    pub fn parse(option: &Given, words: &[u8]) -> Result<Self> {
        const KNOWN: &str = "alloc, load, noload, readonly, code, data, rom, contents, debug, exclude, merge, strings";
        let mut flags = Self { elf: abi::SHF_WRITE.0, has_contents: false, is_never_loaded: false };
        for word in words.split(|&byte| byte == b',') {
            match &word.to_ascii_lowercase()[..] {
                b"alloc" => flags.elf |= abi::SHF_ALLOC.0,
                b"readonly" => flags.elf &= !abi::SHF_WRITE.0,
                b"code" => flags.elf |= abi::SHF_EXECINSTR.0,
                b"exclude" => flags.elf |= abi::SHF_EXCLUDE.0,
                b"merge" => flags.elf |= abi::SHF_MERGE.0,
                b"strings" => flags.elf |= abi::SHF_STRINGS.0,
                b"load" | b"contents" | b"content" => flags.has_contents = true,
                b"noload" => flags.is_never_loaded = true,
                b"data" | b"rom" | b"debug" => {}
                _ => return Err(option.invalid(&format!("flagged with some of {KNOWN}"))),
            }
        }
        Ok(flags)
    }

    fn apply(self, section: &mut Copied) -> Result<()> {
        let kept = abi::SHF_GROUP | abi::SHF_LINK_ORDER | abi::SHF_COMPRESSED | abi::SHF_TLS;
        section.header.flags = abi::SectionFlags(self.elf) | section.header.flags & kept;
        if self.is_never_loaded && section.header.is_allocated() {
            (section.header.kind, section.contents) = (abi::SHT_NOBITS, Cow::default());
        } else if self.has_contents && !section.header.has_contents() {
            section.header.kind = abi::SHT_PROGBITS;
            section.extend(section.header.size, 0)?;
        }
        Ok(())
    }
}

pub fn copy<'a>(request: &'a Request, elf: &'a Elf) -> Result<Vec<Copied<'a>>> {
    let missing = |name: &[u8]| refusal(format!("`{}` has no section `{}` with contents", elf.name, text(name)));
    let kept = view::sections(elf).filter(|section| is_kept(request, section));
    let mut sections: Vec<Copied> =
        kept.map(|it| Copied { name: it.name.into(), contents: it.data.into(), header: it.clone() }).collect();
    for (name, file) in &request.updated_sections {
        let section = sections.iter_mut().find(|section| section.name == *name && section.header.has_contents());
        section.ok_or_else(|| missing(name))?.set_contents(&**file);
    }
    add_sections(request, elf, &mut sections)?;
    for section in &mut sections {
        edit(request, section, elf.header.encoding.address_mask())?;
    }
    for change in request.address_changes.iter().filter(|_| !request.is_quiet_about_changes) {
        if !sections.iter().any(|section| glob_matches(change.pattern, section.header.name)) {
            let message = format!("`--{} {}` matches no section", change.option.name, change.option.text());
            Diagnostic::warning(&IMAGE_REQUEST, message).emit();
        }
    }
    for &(name, path) in &request.dumped_sections {
        let section = view::sections(elf).find(|section| section.name == name && section.has_contents());
        let path = os_string(path);
        crate::refuse_to_replace(path.as_ref(), [elf.name.as_ref()])?;
        OutputFile::write(path.as_ref(), section.ok_or_else(|| missing(name))?.data)?;
    }
    Ok(sections)
}

fn is_kept(request: &Request, section: &Section) -> bool {
    let strips_debug = matches!(request.strip, Strip::Debug | Strip::Unneeded | Strip::All) || request.discards_locals;
    request.kept_sections.contains(section.name)
        || !request.removed_sections.contains(section.name)
            && (request.only_sections.is_empty() || request.only_sections.contains(section.name))
            && !(strips_debug && view::is_debugging(section))
}

fn add_sections<'a>(request: &'a Request, elf: &Elf, sections: &mut Vec<Copied<'a>>) -> Result<()> {
    let files = request.added_sections.iter().rev();
    let mut added: Vec<_> = files.map(|(name, file)| (*name, Cow::from(&**file), 1)).collect();
    if let Some(path) = request.debug_link {
        let mut link = Encoder::new(elf.header.encoding);
        link.bytes.extend(path.file_name().unwrap_or_default().as_encoded_bytes().iter().chain(&[0]));
        link.align(4);
        link.number(4, crate::flashable::crc32(&InputFile::open(path)?));
        added.push((b".gnu_debuglink", link.bytes.into(), 4));
    }
    for (index, (name, contents, alignment)) in (elf.sections.len()..).zip(added) {
        if sections.iter().any(|section| section.name == name) {
            return Err(refusal(format!("`{}` already has a section `{}`", elf.name, text(name))));
        }
        let kind = if name.starts_with(b".note") { abi::SHT_NOTE } else { abi::SHT_PROGBITS };
        let header = Section { index, name, kind, size: contents.len() as u64, alignment, ..Section::default() };
        sections.push(Copied { name: name.into(), contents, header });
    }
    Ok(())
}

/// Options name a section as the input does.
fn edit<'a>(request: &'a Request, section: &mut Copied<'a>, address_mask: u64) -> Result<()> {
    let name = section.header.name;
    if let Some(rename) = request.renamed_sections.get(name) {
        section.name = rename.name.into();
        rename.flags.map(|flags| flags.apply(section)).transpose()?;
    }
    let allocated_prefix = request.allocated_prefix.filter(|_| section.header.is_allocated());
    if let Some(prefix) = request.section_prefix.or(allocated_prefix) {
        section.name = [prefix, &section.name].concat().into();
    }
    if let Some((_, flags)) = request.section_flags.iter().rfind(|(pattern, _)| glob_matches(pattern, name)) {
        flags.apply(section)?;
    }
    if let Some(&(_, alignment)) = request.section_alignments.iter().rfind(|(pattern, _)| glob_matches(pattern, name)) {
        section.header.alignment = alignment;
    }
    let moved = |address: u64, other_kind: &str| {
        let mut changes = request.address_changes.iter().filter(|change| change.option.name != other_kind);
        let moved = match changes.rfind(|change| glob_matches(change.pattern, name)) {
            Some(change) if change.is_absolute => change.value,
            Some(change) => address.wrapping_add(change.value),
            None => address.wrapping_add(request.shift),
        };
        moved & address_mask
    };
    section.header.run_address = RunAddress(moved(section.header.run_address.0, "change-section-lma"));
    section.header.load_address = LoadAddress(moved(section.header.load_address.0, "change-section-vma"));
    if let Some(group) = request.reverse_bytes.filter(|_| section.header.is_loaded()) {
        if !section.header.size.is_multiple_of(group) {
            return Err(refusal(format!("the size of `{}` is not a multiple of {group}", text(name))));
        }
        section.contents.to_mut().chunks_mut(group as usize).for_each(<[u8]>::reverse);
    }
    let is_for_debugger = section.header.kind == abi::SHT_NOTE || request.kept_sections.contains(name);
    if request.strip == Strip::AllButDebug && section.header.is_allocated() && !is_for_debugger {
        (section.header.kind, section.contents) = (abi::SHT_NOBITS, Cow::default());
    }
    Ok(())
}

/// How many bytes `--gap-fill` and `--pad-to` add after each section, by its position in `sections`.
pub fn gaps(request: &Request, sections: &[Copied]) -> Vec<(usize, u64)> {
    let mut loaded: Vec<usize> = (0..sections.len()).filter(|&at| sections[at].header.is_loaded()).collect();
    loaded.sort_by_key(|&at| (sections[at].header.load_address, sections[at].header.size));
    let mut end = 0;
    let mut gaps = Vec::new();
    for (rank, &at) in loaded.iter().enumerate() {
        end = sections[at].header.load_range().end.0.max(end);
        let stop = match loaded.get(rank + 1) {
            Some(&next) => request.gap_fill.map(|_| sections[next].header.load_address.0),
            None => request.pad_to,
        };
        if let Some(stop) = stop.filter(|&stop| stop > end && end == sections[at].header.load_range().end.0) {
            gaps.push((at, stop - end));
        }
    }
    gaps
}
