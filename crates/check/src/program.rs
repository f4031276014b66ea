//! The image under check, with what is worked out once for all rules.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::ops::Range;

use barelink_chips::Chip;
use barelink_diag::catalog::boot::NOT_CHECKABLE;
use barelink_diag::{Diagnostic, Result};
use barelink_image::elf::abi;
use barelink_image::record::{Global, InputSection, LinkRecord, ScriptText, Selection};
use barelink_image::shrink_record::ShrinkRecord;
use barelink_image::{Firmware, LoadAddress, RunAddress, Section, SourceLines, Symbol};
use barelink_isa::riscv;
use barelink_sim::Core;

use crate::code::{self, Code};
use crate::memory_map::{Medium, MemoryMap};
use crate::start::Start;
use crate::{Subject, names, target};

/// Several rules compare each section with each other one.
const MAX_SECTIONS: usize = 8192;
const MAX_UNPACKED_OFFSET: u64 = 64 << 20;

pub struct Program<'a> {
    pub firmware: &'a Firmware<'a>,
    pub chip: Option<&'a Chip>,
    pub record: Option<&'a dyn LinkRecord>,
    pub script: Option<&'a dyn ScriptText>,
    /// What the merged attributes say.
    pub built_for: Core,
    /// The chip's core, if a chip is named and has one for this architecture.
    pub chip_core: Option<Core>,
    pub map: MemoryMap,
    /// The section that is stored first in the memory that the program starts from.
    pub first: &'a Section<'a>,
    start: OnceCell<Start>,
    constructor_lists: OnceCell<Vec<InputSection<'a>>>,
    code: OnceCell<Code<'a>>,
    first_float: OnceCell<Option<u64>>,
    pub lines: SourceLines<'a>,
}

impl<'a> Program<'a> {
    pub fn new(subject: Subject<'a>) -> Result<Self> {
        let Subject { firmware, chip, record, script } = subject;
        let refuse = |cause| Diagnostic::error(&NOT_CHECKABLE, format!("cannot check `{}`: {cause}", firmware.name));
        if !matches!(firmware.header.machine, abi::EM_ARM | abi::EM_RISCV) {
            return Err(refuse("it is neither 32-bit ARM nor RISC-V code".into()));
        }
        if firmware.memory_sections().count() > MAX_SECTIONS {
            return Err(refuse(format!("it has more than {MAX_SECTIONS} sections in memory")));
        }
        let built_for = target::of_image(firmware);
        let chip_core = chip.and_then(|chip| target::of_chip(chip, &built_for));
        let map = MemoryMap::new(subject, target::is_cortex_m(chip_core.as_ref().unwrap_or(&built_for)));
        let first = first_section(firmware).ok_or_else(|| refuse("it has no section to load".into()))?;
        let (start, constructor_lists, code, first_float) = Default::default();
        let lines = SourceLines::for_a_few(firmware);
        Ok(Self {
            firmware,
            chip,
            record,
            script,
            built_for,
            chip_core,
            map,
            first,
            start,
            constructor_lists,
            code,
            first_float,
            lines,
        })
    }

    pub fn is_cortex_m(&self) -> bool {
        target::is_cortex_m(self.chip_core.as_ref().unwrap_or(&self.built_for))
    }

    pub fn is_riscv(&self) -> bool {
        self.firmware.header.machine == abi::EM_RISCV
    }

    /// An ARM core with modes and a table of jumps: an ARM7, or the A or R profile.
    pub fn is_classic_arm(&self) -> bool {
        !self.is_riscv() && !self.is_cortex_m()
    }

    pub fn code(&self) -> &Code<'a> {
        self.code.get_or_init(|| Code::new(self.firmware, self.symbols()))
    }

    pub fn first_float_instruction(&self) -> Option<u64> {
        let may_have = || match &self.built_for {
            Core::Arm(features) => features.fpu.is_some(),
            Core::RiscV(isa) => isa.has("f"),
        };
        let find = || self.code().sifted(code::may_be_float).find(|(_, it)| it.is_float()).map(|(address, _)| address);
        *self.first_float.get_or_init(|| may_have().then(find)?)
    }

    /// The core to simulate.
    pub fn core(&self) -> Core {
        self.chip_core.clone().unwrap_or_else(|| target::generous(&self.built_for))
    }

    pub fn start(&self) -> &Start {
        self.start.get_or_init(|| Start::find(self))
    }

    pub fn starts_from_flash(&self) -> bool {
        let is_loaded = self.chip.is_some_and(|chip| chip.boot.fills_ram);
        !is_loaded && self.map.medium_at(self.first.load_address.0) == Some(Medium::Flash)
    }

    /// Whether nothing tells what the first memory is, while variables are stored where they run, in another.
    pub fn may_need_loader(&self) -> bool {
        let is_in_ram = |section: &Section| self.map.medium_at(section.load_address.0) == Some(Medium::Ram);
        self.map.medium_at(self.first.load_address.0).is_none() && self.loaded_sections().any(is_in_ram)
    }

    /// Whether it suits only a loader that also supplies a stack: a debugger, an emulator or an operating system. That
    /// shows in the addresses of the linker's built-in script, or in a program at 0 whose entry is an ordinary function.
    pub fn is_hosted(&self) -> bool {
        let base = if self.is_riscv() { 0x1_0000 } else { 0x8000 };
        let is_plain = !self.map.is_bounded && !self.firmware.memory_sections().any(Section::needs_copy);
        let entry = self.firmware.entry();
        let opens_a_frame = || {
            let xlen = if self.firmware.header.encoding.is_64 { 64 } else { 32 };
            let first = self.firmware.bytes_at(entry).and_then(|bytes| riscv::decode_bytes(bytes, xlen));
            first.is_some_and(|it| it.op == riscv::Op::Addi && [it.rd, it.rs1] == [riscv::SP; 2] && it.imm < 0)
        };
        let is_called = || self.is_riscv() && self.first.run_address.0 == 0 && entry.0 != 0 && opens_a_frame();
        is_plain && ((base..base + 0x200).contains(&self.first.load_address.0) || is_called())
    }

    pub fn loaded_sections(&self) -> impl Iterator<Item = &'a Section<'a>> + use<'a> {
        self.firmware.memory_sections().filter(|section| section.is_loaded())
    }

    /// Whether the section's contents are there at power-on, or put there by the loader of an image for RAM.
    pub fn is_stored(&self, section: &Section) -> bool {
        !self.starts_from_flash() || self.map.medium_at(section.load_address.0) != Some(Medium::Ram)
    }

    /// The initial contents of a section, if it has any. Those that `--shrink` compressed are not in the section itself.
    pub fn initial_values(&self, section: &Section<'a>) -> Option<Cow<'a, [u8]>> {
        if section.is_loaded() {
            return Some(section.data.into());
        }
        let mut unpacked = ShrinkRecord::read(self.firmware).ok()?.unpacked;
        unpacked.retain(|(address, _)| section.run_range().contains(address));
        let mut values = Vec::new();
        for (address, bytes) in
            unpacked.iter().filter(|(address, _)| *address - section.run_address < MAX_UNPACKED_OFFSET)
        {
            let range =
                (*address - section.run_address) as usize..(*address - section.run_address) as usize + bytes.len();
            values.resize(values.len().max(range.end), 0);
            values[range].copy_from_slice(bytes);
        }
        (!unpacked.is_empty()).then_some(values.into())
    }

    pub fn number(&self, bytes: &[u8]) -> u64 {
        self.firmware.header.encoding.number(bytes)
    }

    pub fn words<'b>(&self, bytes: &'b [u8]) -> impl Iterator<Item = u64> + use<'b> {
        let encoding = self.firmware.header.encoding;
        bytes.as_chunks::<4>().0.iter().map(move |word| encoding.number(word))
    }

    pub fn stored_word(&self, address: u64) -> Option<u64> {
        let section = self.firmware.section_stored_at(LoadAddress(address))?;
        self.words(section.data.get((address - section.load_address.0) as usize..)?).next()
    }

    pub fn is_code(&self, address: u64) -> bool {
        self.firmware.section_at(RunAddress(address & !1)).is_some_and(Section::is_code)
    }

    pub fn symbols(&self) -> &'a [Symbol<'a>] {
        self.firmware.elf.symbols().unwrap_or_default()
    }

    /// From the link's record if there is one, which also knows those that were dropped or stripped.
    pub fn global(&self, name: &str) -> Option<Global<'a>> {
        match self.record {
            Some(record) => record.global(name.as_bytes()),
            None => self.firmware.symbol(name).filter(|symbol| !symbol.is_local()).map(|symbol| self.as_global(symbol)),
        }
    }

    pub fn value_of(&self, name: &str) -> Option<u64> {
        self.global(name)?.value
    }

    pub fn weak_functions(&self, wanted: impl Fn(&Global) -> bool) -> Vec<Global<'a>> {
        self.functions(LinkRecord::visit_weak_globals, |global| global.is_weak && wanted(global))
    }

    /// Without a record, every function may be one.
    pub fn unreferenced_functions(&self, wanted: impl Fn(&Global) -> bool) -> Vec<Global<'a>> {
        self.functions(LinkRecord::visit_unreferenced_globals, wanted)
    }

    /// Empty without a record.
    pub fn optimised_functions(&self, wanted: impl Fn(&Global) -> bool) -> Vec<Global<'a>> {
        self.record.map(|_| self.functions(LinkRecord::visit_optimised_globals, wanted)).unwrap_or_default()
    }

    fn functions(
        &self,
        from_record: fn(&'a (dyn LinkRecord + 'a), &mut dyn FnMut(Global<'a>)),
        wanted: impl Fn(&Global) -> bool,
    ) -> Vec<Global<'a>> {
        let mut functions = Vec::new();
        let mut visit = |global: Global<'a>| functions.extend(Some(global).filter(|it| it.is_code && wanted(it)));
        match self.record {
            Some(record) => from_record(record, &mut visit),
            None => self
                .symbols()
                .iter()
                .filter(|it| !it.is_local() && it.is_defined())
                .for_each(|it| visit(self.as_global(it))),
        }
        functions
    }

    fn as_global(&self, symbol: &Symbol<'a>) -> Global<'a> {
        let is_code = symbol.is_function() || symbol.kind == abi::STT_NOTYPE && self.is_code(symbol.value);
        Global { name: symbol.name, value: Some(symbol.value), is_weak: symbol.is_weak(), is_code, file: None }
    }

    /// Whether it was `--gc-sections` that removed the input.
    pub fn is_collected(&self, input: &InputSection) -> bool {
        self.record.is_some_and(|record| record.is_collected(input))
    }

    /// Empty without a record.
    pub fn inputs(&self, selection: Selection) -> Vec<InputSection<'a>> {
        let mut inputs = Vec::new();
        if let Some(record) = self.record {
            record.visit_sections(selection, &mut |input| inputs.push(input));
        }
        inputs
    }

    /// The addresses from `__NAME_start` to `__NAME_end`.
    pub fn list_bounds(&self, name: &str) -> Option<Range<u64>> {
        let bound = |end| self.firmware.symbol(&format!("__{name}_{end}")).map(|symbol| symbol.value);
        Some(bound("start")?..bound("end")?)
    }

    pub fn constructor_lists(&self) -> &[InputSection<'a>] {
        self.constructor_lists.get_or_init(|| self.inputs(Selection::Named(names::is_constructor_list)))
    }

    pub fn input_at(&self, address: u64) -> Option<InputSection<'a>> {
        let before = self.firmware.section_at(RunAddress(address))?.run_address.0..address + 1;
        let inputs = self.inputs(Selection::StartingIn(&[before]));
        inputs.into_iter().rfind(|input| placed_range(input).is_some_and(|range| range.contains(&address)))
    }

    pub fn file_of(&self, input: &InputSection) -> String {
        self.record.map(|record| record.file_name(input.file)).unwrap_or_default()
    }
}

/// The lowest stored section in the run of sections that holds the entry point. Option bytes, other banks and
/// stray sections lie further off.
fn first_section<'a>(firmware: &'a Firmware<'a>) -> Option<&'a Section<'a>> {
    const WIDEST_GAP: u64 = 64 << 10;
    let mut sections: Vec<&Section> = firmware.memory_sections().filter(|section| section.is_loaded()).collect();
    sections.sort_by_key(|section| section.load_address);
    let entry = RunAddress(firmware.entry().0 & !1);
    let home = (sections.iter().position(|section| section.run_range().contains(&entry)))
        .or_else(|| sections.iter().position(|section| section.is_code()))
        .unwrap_or(0);
    let region = |section: &Section| firmware.region_at(section.load_address.0);
    let is_apart = |pair: &[&Section]| {
        let share_a_region = region(pair[0]).is_some() && region(pair[0]) == region(pair[1]);
        !share_a_region && pair[1].load_address.0.saturating_sub(pair[0].load_range().end.0) > WIDEST_GAP
    };
    let first = sections.get(..=home)?.windows(2).rposition(is_apart).map_or(0, |gap| gap + 1);
    Some(sections[first])
}

pub fn placed_range(input: &InputSection) -> Option<Range<u64>> {
    input.address.map(|RunAddress(start)| start..start.saturating_add(input.size))
}
