//! What `--chip` adds: the architecture, the real size of each memory, and the boot ROM's rules.

use std::ops::Range;

use barelink_chips::{BootRules, Chip};
use barelink_diag::Diagnostic;
use barelink_diag::catalog::boot::{BOOT_ROM_RULE, DOES_NOT_FIT_CHIP};
use barelink_image::{LoadAddress, Section};

use crate::memory_map::{joined, load_range, overlap, run_range};
use crate::program::Program;
use crate::wording::{hex, span};
use crate::{Finding, Gravity, code, target};

/// From here up, a Cortex-M has external memory, which no chip's data can list.
const EXTERNAL_MEMORY: u64 = 0x6000_0000;

pub fn architecture(program: &Program) -> Option<Finding> {
    let chip = program.chip.filter(|_| program.chip_core.is_none())?;
    let (image, core) = (target::name(&program.built_for), chip.core.name());
    let message = format!("the image is built for {image}, but the core of the {} is {core}", chip.name);
    let help = format!("build it with `{}`", chip.flags().join(" "));
    Some(Finding::new(Gravity::Refusal, Diagnostic::error(&DOES_NOT_FIT_CHIP, message).help(help)))
}

pub fn check(program: &Program, findings: &mut Vec<Finding>) {
    let Some(chip) = program.chip else { return };
    let faults = [outside_memory(program, chip), reserved_ram(program, chip)];
    findings.extend(faults.into_iter().flatten().map(Finding::fault));
    findings.extend(checksum(program, chip));
    findings.extend(read_protection(program, chip).map(Finding::suspect));
}

fn outside_memory(program: &Program, chip: &Chip) -> Option<Diagnostic> {
    let banks = joined(chip.memory.iter().map(|memory| memory.range.clone()).collect(), 0);
    let bank_at = |address: u64| banks.iter().find(|bank| bank.contains(&address));
    let start = program.first.load_address.0;
    // Many chips show their boot memory at 0 as well.
    if bank_at(start).is_none() && start >= 1 << 20 && (start < EXTERNAL_MEMORY || !chip.core.is_cortex_m()) {
        let message = format!("the image is stored at {}, where the {} has no memory", hex(start), chip.name);
        let diagnostic = program.at_section(Diagnostic::error(&DOES_NOT_FIT_CHIP, message), program.first);
        let boot = chip.flash().or(chip.ram()).map(|memory| format!("it starts from {}", span(&memory.range)));
        return Some(boot.into_iter().fold(diagnostic, Diagnostic::note));
    }
    program.firmware.memory_sections().find_map(|section| {
        let ranges = [Some(run_range(section)), section.needs_copy().then(|| load_range(section))];
        let (range, bank) = ranges.into_iter().flatten().find_map(|range| {
            let by_region = || bank_at(program.firmware.region_at(range.start)?.origin);
            let bank = bank_at(range.start).or_else(by_region)?;
            (range.end > bank.end).then_some((range, bank))
        })?;
        let (name, excess) = (section.name_text(), range.end - bank.end);
        let message = format!("`{name}` ends {excess} bytes past the memory of the {}", chip.name);
        Some(
            (program.at_section(Diagnostic::error(&DOES_NOT_FIT_CHIP, message), section))
                .note(format!("that memory is {}", span(bank)))
                .help("give the script's region the length that the chip has"),
        )
    })
}

fn checksum(program: &Program, chip: &Chip) -> Option<Finding> {
    /// Zero, erased flash or `nop`: the word is left for the flashing tool, and most fill it in.
    const PLACEHOLDERS: [u32; 3] = [0, u32::MAX, 0xe1a0_0000];
    let (offset, base) = (chip.boot.checksum_offset?, chip.flash()?.range.start);
    let words: Vec<u64> = (0..8).map(|index| program.stored_word(base + index * 4)).collect::<Option<_>>()?;
    let sum = words.iter().sum::<u64>() as u32;
    let stored = words[offset as usize / 4] as u32;
    (sum != 0).then(|| {
        let (gravity, state) = if PLACEHOLDERS.contains(&stored) {
            (Gravity::Suspect, "not filled in")
        } else {
            (Gravity::Fault, "wrong")
        };
        let message = format!("the vector checksum is {state}, so the {} stays in its boot ROM", chip.name);
        let diagnostic = program
            .at_section(Diagnostic::error(&BOOT_ROM_RULE, message), program.first)
            .note(format!("the first eight words must add up to zero, and the word at {offset:#x} is {stored:#010x}"))
            .help(format!("store {:#010x} there, unless the flashing tool does", stored.wrapping_sub(sum)));
        Finding::new(gravity, diagnostic)
    })
}

fn read_protection(program: &Program, chip: &Chip) -> Option<Diagnostic> {
    let address = chip.boot.read_protection?;
    let word = program.stored_word(address).filter(|&word| BootRules::LOCKING_WORDS.contains(&(word as u32)))?;
    let message =
        format!("the word at {address:#x} is {}, which turns on the read protection of the {}", hex(word), chip.name);
    let section = program.firmware.section_stored_at(LoadAddress(address))?;
    Some(
        (program.at_section(Diagnostic::error(&BOOT_ROM_RULE, message), section))
            .note("that shuts out the debugger, and at the highest level the serial loader too")
            .help("unless that is meant, reserve the word in the script and store 0xffffffff in it"),
    )
}

/// The RAM that the ROM's flash routines use, if the program calls them.
pub fn iap_ram<'p>(program: &Program<'p>) -> Option<&'p Range<u64>> {
    let iap = program.chip?.boot.iap.as_ref()?;
    (!code::places_of_constant(program, iap.entry).is_empty()).then_some(&iap.ram)
}

fn reserved_ram(program: &Program, chip: &Chip) -> Option<Diagnostic> {
    // Once the program runs, the ROM's RAM is free. Only what is loaded must keep clear of it.
    let loaded = program.loaded_sections().flat_map(|section| chip.boot.rom_ram.iter().map(move |ram| (section, ram)));
    let mut loaded = loaded.filter(|(section, ram)| overlap(&load_range(section), ram));
    let under_iap = || {
        let in_iap =
            |section: &&Section| chip.boot.iap.as_ref().is_some_and(|iap| overlap(&run_range(section), &iap.ram));
        program.firmware.memory_sections().find(in_iap).and_then(|section| Some((section, iap_ram(program)?)))
    };
    let (section, ram) = loaded.next().or_else(under_iap)?;
    let message = format!("`{}` overlaps RAM that the boot ROM of the {} uses", section.name_text(), chip.name);
    Some(
        (program.at_section(Diagnostic::error(&BOOT_ROM_RULE, message), section))
            .note(format!("the ROM reserves {}", span(ram)))
            .help(format!("end the region at {}", hex(ram.start))),
    )
}
