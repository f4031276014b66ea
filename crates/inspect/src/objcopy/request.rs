//! objcopy's command line, checked before any file is touched.

use std::path::Path;

use barelink_diag::Result;
use barelink_image::InputFile;
use barelink_image::elf::abi;
use barelink_image::formats::srec;
use barelink_image::text::{os_string, without_bom};
use barelink_script::glob_matches;
use foldhash::{HashMap, HashSet};

use super::sections::Flags;
use crate::gnu::Target;
use crate::gnu::options::{CommandLine, Given, split_once};

pub const HELP: &str = "\
Usage: objcopy [OPTIONS] INPUT [OUTPUT]
Copies a file, in another format or with changes. Without OUTPUT, replaces INPUT.

Formats: binary, ihex, srec, elf32-littlearm, elf32-bigarm, elf32-littleriscv, elf64-littleriscv
  -I, --input-target=FORMAT       needed only for binary
  -O, --output-target=FORMAT      by default the input's
  -F, --target=FORMAT             both at once
  -B, --binary-architecture=ARCH  arm or riscv, for an input that names none
      --gap-fill=BYTE             fill the gaps between sections
      --pad-to=ADDRESS            extend the last section to this load address
      --reverse-bytes=N           reverse each group of N bytes
      --srec-len=N                data bytes in each S-record
      --srec-forceS3              32-bit addresses in all S-records

Sections. A PATTERN may hold * ? [ ], and start with ! for an exception
  -j, --only-section=PATTERN
  -R, --remove-section=PATTERN
      --keep-section=PATTERN
      --rename-section=OLD=NEW[,FLAGS]
      --set-section-flags=PATTERN=FLAGS  alloc, load, noload, readonly, code, data, contents, ...
      --set-section-alignment=PATTERN=N
      --prefix-sections=PREFIX
      --prefix-alloc-sections=PREFIX
      --add-section=NAME=FILE
      --update-section=NAME=FILE
      --dump-section=NAME=FILE
      --add-gnu-debuglink=FILE

Addresses
      --change-addresses, --adjust-vma=N  move every section and the entry point
      --change-section-address, --adjust-section-vma=PATTERN{=+-}N
      --change-section-lma=PATTERN{=+-}N
      --change-section-vma=PATTERN{=+-}N
      --set-start=ADDRESS
      --change-start, --adjust-start=N
      --change-warnings, --adjust-warnings  warn when a pattern above matches nothing (the default)
      --no-change-warnings, --no-adjust-warnings

Symbols. A FILE lists one on each line
  -S, --strip-all                 remove symbols, relocations and debug data
  -g, --strip-debug               remove debug data
      --strip-unneeded            remove debug data, and symbols that linking does not need
      --only-keep-debug           remove the contents that --strip-debug would keep
  -x, --discard-all               remove local symbols
  -X, --discard-locals            remove assembler labels
      --keep-file-symbols
  -K, --keep-symbol=NAME
      --keep-symbols=FILE
  -N, --strip-symbol=NAME
      --strip-symbols=FILE
  -L, --localize-symbol=NAME
      --localize-symbols=FILE
      --localize-hidden
  -G, --keep-global-symbol=NAME   make all others local
      --keep-global-symbols=FILE
      --globalize-symbol=NAME
      --globalize-symbols=FILE
  -W, --weaken-symbol=NAME
      --weaken-symbols=FILE
      --weaken                    make all global symbols weak
  -w, --wildcard                  take these names as patterns
      --redefine-sym=OLD=NEW
      --redefine-syms=FILE        with OLD NEW on each line
      --prefix-symbols=PREFIX
      --add-symbol=NAME=[SECTION:]VALUE[,FLAGS]  local, global, weak, function, object

  -p, --preserve-dates            give the output the input's time
  -D, --enable-deterministic-archives  no times or owners in archives (always so)
  -h, --help                      print this text
  -V, --version                   print the version
";

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Strip {
    #[default]
    Nothing,
    Debug,
    Unneeded,
    All,
    AllButDebug,
}

/// Names and patterns from several options.
#[derive(Default)]
pub struct Names {
    exact: HashSet<Vec<u8>>,
    patterns: Vec<Vec<u8>>,
}

impl Names {
    fn add(&mut self, name: &[u8], is_pattern: bool) {
        if is_pattern {
            self.patterns.push(name.to_vec());
        } else {
            self.exact.insert(name.to_vec());
        }
    }

    pub fn is_empty(&self) -> bool {
        self.exact.is_empty() && self.patterns.is_empty()
    }

    #[inline]
    pub fn contains(&self, name: &[u8]) -> bool {
        let patterns = || self.patterns.iter();
        !self.is_empty()
            && (self.exact.contains(name) || patterns().any(|pattern| glob_matches(pattern, name)))
            && !patterns().filter_map(|pattern| pattern.strip_prefix(b"!")).any(|pattern| glob_matches(pattern, name))
    }
}

pub struct AddressChange<'r> {
    pub option: &'r Given,
    pub pattern: &'r [u8],
    /// Whether `value` replaces the address, rather than moving it.
    pub is_absolute: bool,
    pub value: u64,
}

pub struct Rename<'r> {
    pub name: &'r [u8],
    pub flags: Option<Flags>,
}

pub struct NewSymbol<'r> {
    pub name: &'r [u8],
    pub section: Option<&'r [u8]>,
    pub value: u64,
    pub binding: abi::SymbolBind,
    pub kind: abi::SymbolType,
}

#[derive(Default)]
pub struct Request<'r> {
    pub input_target: Option<Target>,
    pub output_target: Option<Target>,
    pub machine: abi::Machine,
    pub gap_fill: Option<u8>,
    pub pad_to: Option<u64>,
    pub reverse_bytes: Option<u64>,
    pub srec: srec::Options,

    pub only_sections: Names,
    pub removed_sections: Names,
    pub kept_sections: Names,
    pub renamed_sections: HashMap<&'r [u8], Rename<'r>>,
    pub section_flags: Vec<(&'r [u8], Flags)>,
    pub section_alignments: Vec<(&'r [u8], u64)>,
    pub section_prefix: Option<&'r [u8]>,
    pub allocated_prefix: Option<&'r [u8]>,
    pub added_sections: Vec<(&'r [u8], InputFile)>,
    pub updated_sections: Vec<(&'r [u8], InputFile)>,
    pub dumped_sections: Vec<(&'r [u8], &'r [u8])>,
    pub debug_link: Option<&'r Path>,

    pub shift: u64,
    pub address_changes: Vec<AddressChange<'r>>,
    pub start: Option<u64>,
    pub start_shift: u64,
    pub is_quiet_about_changes: bool,

    pub strip: Strip,
    pub discards_locals: bool,
    pub discards_labels: bool,
    pub keeps_file_symbols: bool,
    pub localizes_hidden: bool,
    pub weakens_all: bool,
    pub kept_symbols: Names,
    pub stripped_symbols: Names,
    pub localized_symbols: Names,
    pub kept_global_symbols: Names,
    pub globalized_symbols: Names,
    pub weakened_symbols: Names,
    pub renamed_symbols: HashMap<Vec<u8>, Vec<u8>>,
    pub symbol_prefix: &'r [u8],
    pub added_symbols: Vec<NewSymbol<'r>>,
}

impl<'r> Request<'r> {
    pub fn new(line: &'r CommandLine) -> Result<Self> {
        let mut request = Self::default();
        let has_wildcards = line.has("wildcard");
        for option in &line.options {
            let Some(names) = request.symbol_list(option.name.trim_end_matches('s')) else {
                request.add_file_option(option)?;
                request.add_section_option(option)?;
                request.add_symbol_option(option)?;
                continue;
            };
            if option.name.ends_with('s') {
                for_each_line(option, |words| words.first().map(|name| names.add(name, has_wildcards)))?;
            } else {
                names.add(option.bytes(), has_wildcards);
            }
        }
        Ok(request)
    }

    fn symbol_list(&mut self, option: &str) -> Option<&mut Names> {
        Some(match option {
            "keep-symbol" => &mut self.kept_symbols,
            "strip-symbol" => &mut self.stripped_symbols,
            "localize-symbol" => &mut self.localized_symbols,
            "keep-global-symbol" => &mut self.kept_global_symbols,
            "globalize-symbol" => &mut self.globalized_symbols,
            "weaken-symbol" => &mut self.weakened_symbols,
            _ => return None,
        })
    }

    fn add_file_option(&mut self, option: &'r Given) -> Result<()> {
        let number = || option.number(option.bytes());
        let positive = || number().ok().filter(|&size| size as i64 > 0).ok_or_else(|| option.invalid("above zero"));
        match option.name {
            "input-target" => self.input_target = Some(Target::parse(option)?),
            "output-target" => self.output_target = Some(Target::parse(option)?),
            "target" => [self.input_target, self.output_target] = [Some(Target::parse(option)?); 2],
            "binary-architecture" => self.machine = crate::gnu::inputs::parse_machine(option)?,
            "gap-fill" => self.gap_fill = Some(number()?.try_into().map_err(|_| option.invalid("a byte"))?),
            "pad-to" => self.pad_to = Some(number()?),
            "reverse-bytes" => self.reverse_bytes = Some(positive()?),
            "srec-len" => self.srec.record_size = positive()? as usize,
            "srec-forceS3" => self.srec.force_s3 = true,
            "change-addresses" => [self.shift, self.start_shift] = [number()?; 2],
            "set-start" => self.start = Some(number()?),
            "change-start" => self.start_shift = number()?,
            "change-warnings" => self.is_quiet_about_changes = false,
            "no-change-warnings" => self.is_quiet_about_changes = true,
            _ => {}
        }
        Ok(())
    }

    fn add_section_option(&mut self, option: &'r Given) -> Result<()> {
        let value = option.bytes();
        let named_file = || -> Result<_> {
            let (name, path) = option.pair("NAME=FILE")?;
            Ok((name, InputFile::open(os_string(path).as_ref())?))
        };
        match option.name {
            "only-section" => self.only_sections.add(value, true),
            "remove-section" => self.removed_sections.add(value, true),
            "keep-section" => self.kept_sections.add(value, true),
            "rename-section" => {
                let (old, new) = option.pair("OLD=NEW[,FLAGS]")?;
                let rename = match split_once(new, b',') {
                    Some((name, flags)) => Rename { name, flags: Some(Flags::parse(option, flags)?) },
                    None => Rename { name: new, flags: None },
                };
                if self.renamed_sections.insert(old, rename).is_some() {
                    return Err(option.invalid("the only new name for that section"));
                }
            }
            "set-section-flags" => {
                let (pattern, flags) = option.pair("PATTERN=FLAGS")?;
                self.section_flags.push((pattern, Flags::parse(option, flags)?));
            }
            "set-section-alignment" => {
                let (pattern, alignment) = option.pair("PATTERN=N")?;
                let alignment = Some(option.number(alignment)?).filter(|alignment| alignment.is_power_of_two());
                self.section_alignments.push((pattern, alignment.ok_or_else(|| option.invalid("a power of two"))?));
            }
            "prefix-sections" => self.section_prefix = Some(value),
            "prefix-alloc-sections" => self.allocated_prefix = Some(value),
            "add-section" => self.added_sections.push(named_file()?),
            "update-section" => self.updated_sections.push(named_file()?),
            "dump-section" => self.dumped_sections.push(option.pair("NAME=FILE")?),
            "add-gnu-debuglink" => self.debug_link = Some(option.value.as_ref()),
            "change-section-address" | "change-section-lma" | "change-section-vma" => {
                let at = b"=+-".iter().find_map(|&sign| memchr::memchr(sign, value));
                let at = at.ok_or_else(|| option.invalid("PATTERN=N, PATTERN+N or PATTERN-N"))?;
                let (pattern, change) = value.split_at(at);
                let absolute = change.strip_prefix(b"=");
                let value = option.number(absolute.unwrap_or(change))?;
                self.address_changes.push(AddressChange { option, pattern, is_absolute: absolute.is_some(), value });
            }
            _ => {}
        }
        Ok(())
    }

    fn add_symbol_option(&mut self, option: &'r Given) -> Result<()> {
        let mut rename = |old: &[u8], new: &[u8]| drop(self.renamed_symbols.insert(old.to_vec(), new.to_vec()));
        match option.name {
            "strip-all" => self.strip = Strip::All,
            "strip-debug" => self.strip = Strip::Debug,
            "strip-unneeded" => self.strip = Strip::Unneeded,
            "only-keep-debug" => self.strip = Strip::AllButDebug,
            "discard-all" => self.discards_locals = true,
            "discard-locals" => self.discards_labels = true,
            "keep-file-symbols" => self.keeps_file_symbols = true,
            "localize-hidden" => self.localizes_hidden = true,
            "weaken" => self.weakens_all = true,
            "redefine-sym" => option.pair("OLD=NEW").map(|(old, new)| rename(old, new))?,
            "redefine-syms" => for_each_line(option, |words| words.as_array().map(|[old, new]| rename(old, new)))?,
            "prefix-symbols" => self.symbol_prefix = option.bytes(),
            "add-symbol" => self.added_symbols.push(new_symbol(option)?),
            _ => {}
        }
        Ok(())
    }
}

fn new_symbol(option: &Given) -> Result<NewSymbol<'_>> {
    let (name, definition) = option.pair("NAME=[SECTION:]VALUE[,FLAGS]")?;
    let (section, rest) = split_once(definition, b':').map_or((None, definition), |(name, rest)| (Some(name), rest));
    let mut parts = rest.split(|&byte| byte == b',');
    let value = option.number(parts.next().unwrap_or_default())?;
    let mut symbol = NewSymbol { name, section, value, binding: abi::STB_GLOBAL, kind: abi::STT_NOTYPE };
    for flag in parts {
        match flag {
            b"local" => symbol.binding = abi::STB_LOCAL,
            b"weak" => symbol.binding = abi::STB_WEAK,
            b"global" | b"export" => {}
            b"function" => symbol.kind = abi::STT_FUNC,
            b"object" => symbol.kind = abi::STT_OBJECT,
            _ => return Err(option.invalid("flagged only as local, global, weak, function or object")),
        }
    }
    Ok(symbol)
}

/// Calls `take` with the words on each line of the option's file, skipping blank lines and `#` comments.
fn for_each_line(option: &Given, mut take: impl FnMut(&[&[u8]]) -> Option<()>) -> Result<()> {
    let file = InputFile::open(option.value.as_ref())?;
    let lines = (1..).zip(without_bom(&file).split(|&byte| byte == b'\n'));
    for (number, line) in lines.flat_map(|(number, line)| line.split(|&byte| byte == b'\r').map(move |it| (number, it)))
    {
        let line = split_once(line, b'#').map_or(line, |(line, _)| line);
        let words: Vec<&[u8]> = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()).collect();
        if line.contains(&0) || !words.is_empty() && take(&words).is_none() {
            return Err(option.invalid(&format!("UTF-8 text in the form that `--help` shows, unlike line {number}")));
        }
    }
    Ok(())
}
