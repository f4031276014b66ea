//! Where the core starts: a Cortex-M's vector table, found by its contents, or another core's first instruction.

use barelink_image::record::Selection;
use barelink_image::{RunAddress, Section};
use barelink_sim::Core;

use crate::memory_map::Medium;
use crate::program::Program;
use crate::{names, proof};

const SYSTEM_VECTORS: usize = 16;
const MOST_VECTORS: usize = 512;
/// The architecture reserves these entries, and vendors keep checksums and version numbers in them.
const RESERVED_VECTORS: [usize; 5] = [7, 8, 9, 10, 13];

pub enum Start {
    Vectors(VectorTable),
    /// A Cortex-M image without a table.
    NoVectors,
    /// The address of the first instruction to run, with the Thumb bit.
    Code(u64),
    /// The first byte is no way to start, though the entry point may be.
    Misplaced,
}

pub struct VectorTable {
    /// An index into the image's sections.
    pub section: usize,
    pub run_address: u64,
    pub load_address: u64,
    /// The initial stack pointer, the reset vector and the handlers.
    pub words: Vec<u64>,
}

impl VectorTable {
    /// Whether several entries hold this vector, as they do for a default handler.
    pub fn is_shared(&self, vector: u64) -> bool {
        self.words.iter().filter(|&&word| word == vector).count() > 1
    }

    /// Each exception's number and vector, where it has one.
    pub fn handlers(&self) -> impl Iterator<Item = (usize, u64)> {
        let entries = self.words.iter().copied().enumerate().skip(1);
        entries.filter(|(number, vector)| *vector != 0 && !RESERVED_VECTORS.contains(number))
    }
}

impl Start {
    pub fn find(program: &Program) -> Self {
        if program.is_cortex_m() {
            let without_table = || entry_in_header(program).map_or(Self::NoVectors, Self::Code);
            return find_table(program).map_or_else(without_table, Self::Vectors);
        }
        let (entry, first) = (program.firmware.entry().0, program.first);
        let has_header = program.chip.is_some_and(|chip| chip.boot.has_header);
        if entry & !1 == first.run_address.0 || program.is_hosted() || has_header {
            return Self::Code(entry);
        }
        if !first.is_code() && !begins_with_jump(program, first.data) {
            return if names::is_ordinary(first.name) { Self::Misplaced } else { Self::Code(entry) };
        }
        // The entry point is only for debuggers. What counts is whether the first bytes act as start-up code.
        match proof::try_first_byte(program) {
            proof::FirstByte::Starts => Self::Code(first.load_address.0),
            proof::FirstByte::IsData => Self::Code(entry),
            proof::FirstByte::IsFunction => Self::Misplaced,
        }
    }

    pub fn table(&self) -> Option<&VectorTable> {
        if let Self::Vectors(table) = self { Some(table) } else { None }
    }
}

/// Whether the bytes open with ARM's `b` or `ldr pc`, or with RISC-V's `j`.
pub fn begins_with_jump(program: &Program, bytes: &[u8]) -> bool {
    program.words(bytes).next().is_some_and(|word| match program.built_for {
        Core::Arm(_) => word >> 24 == 0xea || word & 0xff7f_f000 == 0xe51f_f000,
        Core::RiscV(_) => word & 0xfff == 0x06f,
    })
}

/// An i.MX RT's ROM jumps to the code that its image vector table names, which may build the real vectors in RAM.
fn entry_in_header(program: &Program) -> Option<u64> {
    // A tag, a length of 32 and a version of 4.x, where serial or parallel flash keeps them.
    const HEADER: u64 = 0x4020_00d1;
    let places = [0x1000, 0x400].into_iter().map(|offset| (program.first.load_address + offset).0);
    let mut headers = places.filter(|&at| program.stored_word(at).is_some_and(|word| word & 0xf0ff_ffff == HEADER));
    program.stored_word(headers.next()? + 4).filter(|&entry| entry & 1 == 1 && program.is_code(entry))
}

fn find_table(program: &Program) -> Option<VectorTable> {
    let at = |section: &Section, offset: usize| {
        is_table(program, section.data.get(offset..)?).then(|| read_table(program, section, offset))
    };
    let at_start = [program.first].into_iter().chain(program.loaded_sections()).find_map(|section| at(section, 0));
    // A link knows its inputs by name, so it need not search further than a boot header reaches.
    let searched_words = if program.record.is_some() { 4096 } else { usize::MAX };
    // Inside a section, any list of functions could pass for a table, so its start must be vouched for.
    let by_entry = || {
        program.loaded_sections().find_map(|section| {
            let resets = program.words(section.data).enumerate().take(searched_words).skip(1);
            let mut resets = resets.filter(|&(_, word)| word == program.firmware.entry().0 | 1);
            resets.find_map(|(index, _)| at(section, index * 4 - 4).filter(|table| table.handlers().count() > 1))
        })
    };
    let by_name = || {
        let places: Vec<RunAddress> = match program.record {
            Some(_) => {
                program.inputs(Selection::Named(names::is_vector_table)).iter().filter_map(|it| it.address).collect()
            }
            None => program
                .symbols()
                .iter()
                .filter(|it| names::mentions(it.name, &["vector"]))
                .map(|it| it.address())
                .collect(),
        };
        places.into_iter().find_map(|address| {
            let section = program.firmware.section_at(address)?;
            at(section, (address - section.run_address) as usize)
        })
    };
    at_start.or_else(by_entry).or_else(by_name)
}

/// Whether the bytes open with something like a stack pointer and a reset vector. Either may be wrong in the ways
/// that the rules look for, but not both.
pub fn is_table(program: &Program, bytes: &[u8]) -> bool {
    let mut words = program.words(bytes);
    let (Some(stack), Some(reset)) = (words.next(), words.next()) else { return false };
    let is_entry = reset | 1 == program.firmware.entry().0 | 1 && reset != 0;
    let is_in_ram = crate::memory_map::CORTEX_M_SRAM.contains(&stack)
        || program.map.medium_at(stack.wrapping_sub(1)) == Some(Medium::Ram);
    let is_handler = |word: u64| word & 1 == 1 && program.is_code(word);
    if is_handler(stack) {
        return false;
    }
    let handlers_follow = words.take(2).filter(|&word| is_handler(word)).count() == 2;
    match (is_in_ram, is_handler(reset)) {
        (true, true) => true,
        (true, false) => is_entry || handlers_follow,
        (false, true) => is_entry || handlers_follow && stack % 4 == 0,
        (false, false) => is_entry && handlers_follow,
    }
}

fn read_table(program: &Program, section: &Section, offset: usize) -> VectorTable {
    let run_address = section.run_address.0 + offset as u64;
    let mut length = section.data.len() - offset;
    // In a section that holds more than the table, only its own size tells it from what follows.
    if section.is_code() || !names::is_vector_table(section.name) {
        let of_input = program
            .inputs(Selection::StartingIn(std::slice::from_ref(&(run_address..run_address + 1))))
            .pop()
            .map(|it| it.size);
        let of_symbol = || program.firmware.symbol_at(RunAddress(run_address)).map(|symbol| symbol.size);
        length = length.min(of_input.or_else(of_symbol).filter(|&size| size > 0).map_or(length, |size| size as usize));
    }
    let words = program.words(&section.data[offset..][..length.max(8)]).take(MOST_VECTORS).enumerate();
    let belongs = |&(number, word): &(usize, u64)| {
        number < 2 || word == 0 || RESERVED_VECTORS.contains(&number) || program.is_code(word)
    };
    let mut words: Vec<u64> = words.take_while(belongs).map(|(_, word)| word).collect();
    while words.len() > SYSTEM_VECTORS && words.last() == Some(&0) {
        words.pop();
    }
    VectorTable { section: section.index, run_address, load_address: section.load_address.0 + offset as u64, words }
}
