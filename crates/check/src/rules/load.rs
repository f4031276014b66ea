//! Load addresses: what runs in RAM has an image in flash, and that image fits its region.

use barelink_diag::Diagnostic;
use barelink_diag::catalog::boot::{DATA_NOT_INITIALISED, LOAD_IMAGE_OVERFLOW, NO_LOAD_IMAGE};
use barelink_image::formats::binary::HUGE_GAP_SIZE;
use barelink_image::record::{ScriptItem, Selection};
use barelink_image::{Region, Section};

use crate::memory_map::{Medium, load_range, run_range};
use crate::program::Program;
use crate::wording::{hex, quoted, span, text};
use crate::{Finding, Gravity, names};

/// How far alignment can push an image that was meant to follow another.
const PADDING: u64 = 64;

pub fn check(program: &Program, findings: &mut Vec<Finding>) {
    let overflow = program.loaded_sections().find_map(|section| overflow(program, section));
    findings.extend(overflow.map(|diagnostic| Finding::new(Gravity::Refusal, diagnostic)));
    let in_flash = || program.firmware.memory_sections().find_map(|section| variables_in_flash(program, section));
    findings
        .extend([not_stored(program), in_flash(), values_dropped(program)].into_iter().flatten().map(Finding::fault));
    findings.extend(stored_far_away(program).or_else(|| far_buffer(program)).map(Finding::suspect));
}

fn overflow(program: &Program, section: &Section) -> Option<Diagnostic> {
    let (image, regions) = (load_range(section), &program.firmware.regions);
    if !section.needs_copy() || regions.iter().any(|it| it.origin <= image.start && image.end <= it.end()) {
        return None;
    }
    let follows_contents = |region: &&Region| {
        image.start.wrapping_sub(region.end()) < PADDING
            && program.firmware.section_stored_at(barelink_image::LoadAddress(region.end().wrapping_sub(1))).is_some()
    };
    let region = program.firmware.region_at(image.start).or_else(|| regions.iter().find(follows_contents))?;
    let (name, excess) = (section.name_text(), image.end.saturating_sub(region.end()));
    let message = format!("the load image of `{name}` runs {excess} bytes past the end of region `{}`", region.name);
    let diagnostic = Diagnostic::error(&LOAD_IMAGE_OVERFLOW, message);
    let diagnostic = program.quote(diagnostic, ScriptItem::Section(&name), format!("is stored at {}", span(&image)));
    let bounds = format!("is {}", span(&(region.origin..region.end())));
    Some(program.quote(diagnostic, ScriptItem::Region(&region.name), bounds).help(format!(
        "make the program smaller or the region larger; `AT> {}` in place of `AT(...)` has the image counted",
        region.name
    )))
}

fn not_stored(program: &Program) -> Option<Diagnostic> {
    no_load_image(program, program.loaded_sections().filter(|section| !program.is_stored(section)))
}

/// Nothing shows that the program starts from flash, but only a loader of ELF files could bridge such a gap.
fn stored_far_away(program: &Program) -> Option<Diagnostic> {
    let start = program.first.load_address.0;
    let is_far = |section: &&Section| {
        section.load_address.0.abs_diff(start) >= HUGE_GAP_SIZE
            && program.map.medium_at(section.load_address.0) == Some(Medium::Ram)
    };
    let diagnostic =
        no_load_image(program, program.loaded_sections().filter(|_| program.may_need_loader()).filter(is_far))?;
    Some(diagnostic.note(format!("that is no fault if {} is RAM, and a loader fills both memories", hex(start))))
}

/// Zeros that can be written, far from flash, in a memory of unknown kind such as a backup RAM.
fn far_buffer(program: &Program) -> Option<Diagnostic> {
    let is_far_buffer = |section: &&Section| {
        let address = section.load_address.0;
        let is_unknown = program.map.medium_at(address).is_none() && program.starts_from_flash();
        let is_far = address.abs_diff(program.first.load_address.0) >= HUGE_GAP_SIZE;
        is_far && is_unknown && section.is_writable() && section.data.iter().all(|&byte| byte == 0)
    };
    no_load_image(program, program.loaded_sections().filter(is_far_buffer))
}

fn no_load_image<'p>(program: &Program, mut strays: impl Iterator<Item = &'p Section<'p>>) -> Option<Diagnostic> {
    let section = strays.next()?;
    let name = section.name_text();
    let flash = program.firmware.region_at(program.first.load_address.0).map_or("FLASH", |region| &region.name);
    let is_buffer = !names::is_data(section.name) && section.data.iter().all(|&byte| byte == 0);
    let (message, help) = match is_buffer {
        true => (
            format!("`{name}` is stored in RAM, so the image spans the gap from flash to RAM"),
            format!("it holds only zeros: write `{name} (NOLOAD) :`"),
        ),
        false => (
            format!("`{name}` has no image in flash, so its contents are lost at power-off"),
            format!("add `AT> {flash}` after its region, and copy it at start-up from `LOADADDR({name})`"),
        ),
    };
    let mut diagnostic = program.at_section(Diagnostic::error(&NO_LOAD_IMAGE, message), section);
    let length = load_range(section).end.abs_diff(program.first.load_address.0);
    if length >= HUGE_GAP_SIZE {
        diagnostic = diagnostic.note(format!("a raw binary of this image is {} MiB long", length >> 20));
    }
    let others: Vec<_> = strays.map(Section::name_text).collect();
    if !others.is_empty() {
        diagnostic = diagnostic.note(format!("the same goes for {}", quoted(&others)));
    }
    Some(diagnostic.help(help))
}

fn variables_in_flash(program: &Program, section: &Section) -> Option<Diagnostic> {
    let holds_variables = matches!(section.name, b".data" | b".sdata" | b".bss" | b".sbss") && section.is_writable();
    // An emulated board may call its only memory flash. With RAM at hand, it is an oversight.
    let has_ram = || program.map.areas.iter().any(|area| area.medium == Some(Medium::Ram));
    (holds_variables && program.map.medium_at(section.run_address.0) == Some(Medium::Flash) && has_ram()).then(|| {
        let message = format!("`{}` runs in flash, where its variables cannot change", section.name_text());
        let help = if section.is_loaded() { "place it with `> RAM AT> FLASH`" } else { "place it with `> RAM`" };
        program.at_section(Diagnostic::error(&DATA_NOT_INITIALISED, message), section).help(help)
    })
}

/// Initialised variables in a `NOLOAD` section.
fn values_dropped<'p>(program: &Program<'p>) -> Option<Diagnostic> {
    let drops = |section: &&Section<'p>| {
        !section.is_loaded() && !names::is_scratch(section.name) && program.initial_values(section).is_none()
    };
    let suspects = program.firmware.memory_sections().filter(|section| !names::is_zeroed(section.name)).filter(drops);
    let ranges = Some(suspects.map(run_range).collect::<Vec<_>>()).filter(|ranges| !ranges.is_empty())?;
    let mut inputs = program.inputs(Selection::StartingIn(&ranges));
    inputs.retain(|input| names::is_data(input.name));
    let section = match inputs.first() {
        Some(input) => program.firmware.section_at(input.address?).filter(drops)?,
        None if program.record.is_none() => program.firmware.memory_sections().filter(drops).find(|it| {
            let has_variable =
                |symbol: &barelink_image::Symbol| symbol.size > 0 && symbol.section_index() == Some(it.index);
            it.name == b".data" && program.symbols().iter().any(has_variable)
        })?,
        None => return None,
    };
    let message = format!("`{}` is not loaded, so its variables lose their initial values", section.name_text());
    let diagnostic = program.at_section(Diagnostic::error(&NO_LOAD_IMAGE, message), section);
    let holds = inputs.first().map(|input| format!("it holds `{}` of {}", text(input.name), program.file_of(input)));
    Some(holds.into_iter().fold(diagnostic, Diagnostic::note).help("remove `(NOLOAD)`, and store it with `AT> FLASH`"))
}
