//! RAM that did not get its initial value: which section, which variables, and what start-up did instead.

use std::ops::Range;

use barelink_diag::catalog::boot::{BSS_NOT_CLEARED, DATA_NOT_INITIALISED};
use barelink_diag::{Code, Diagnostic};
use barelink_image::RunAddress;

use crate::memory_map::{joined, overlap};
use crate::program::Program;
use crate::proof::ledger::{Account, EarlyUse, State};
use crate::proof::machine::Machine;
use crate::proof::sweeps::Sweep;
use crate::rules::stack_top;
use crate::wording::{quoted, span, text};

#[derive(Default)]
pub struct Judgement {
    pub faults: Vec<Diagnostic>,
    pub doubt: Option<String>,
}

/// `is_over` says that start-up has had its chance, and `is_finished` that the whole program has.
pub fn judge(machine: &Machine, is_over: bool, is_finished: bool, has_crashed: bool) -> Judgement {
    let ledger = &machine.bus.ledger;
    let mut judgement = Judgement::default();
    for account in &ledger.accounts {
        let first = |wanted: fn(State) -> bool| {
            account.states.iter().position(|&state| wanted(state)).map(|offset| account.range.start + offset as u64)
        };
        let early =
            ledger.early_uses().find(|early| account.range.contains(&early.address)).filter(|_| machine.rom_calls == 0);
        let wrong = ledger.wrong_use.as_ref().filter(|it| account.state_at(it.address) == State::Wrong);
        let wrong = wrong.filter(|_| has_crashed || is_copied_askew(machine, account));
        let missed = || (is_over && ledger.outstanding > 0).then(|| first(State::is_outstanding))?;
        let section = account.duty.section;
        if machine.program.firmware.is_scatter_loaded(section) && first(State::is_outstanding).is_some() {
            judgement.doubt = Some(format!(
                "`{}` does not get the stored bytes, but armlink may have compressed them",
                section.name_text()
            ));
        } else if let Some(usage) = early.or(wrong) {
            judgement.faults.push(explain(machine, account, usage.address, Some(usage)));
        } else if let Some(address) = missed() {
            if !is_finished && may_come_later(machine, account) {
                let name = section.name_text();
                judgement.doubt =
                    Some(format!("`{name}` is not set up yet when the run ends, but later code may do it"));
            } else {
                let usage = ledger.wrong_use.as_ref().filter(|it| account.range.contains(&it.address));
                judgement.faults.push(explain(machine, account, address, usage));
            }
        }
    }
    if judgement.faults.is_empty() {
        judgement.faults.extend(ledger.sweeps.iter().find_map(|sweep| overrun(machine, sweep)));
    }
    judgement
}

/// Whether a loop filled much of the section from one place beside its load image, or from itself.
fn is_copied_askew(machine: &Machine, account: &Account) -> bool {
    const BESIDE: u64 = 4096;
    let (section, sweeps) = (account.duty.section, &machine.bus.ledger.sweeps);
    let inside = || sweeps.iter().filter(|sweep| overlap(&sweep.range, &account.range));
    let is_near = |&source: &u64| source == section.run_address.0 || source.abs_diff(section.load_address.0) < BESIDE;
    let Some(source) = inside().filter_map(|sweep| source_of(account, sweep)).find(is_near) else { return false };
    let copied = inside().filter(|sweep| source_of(account, sweep) == Some(source)).map(|it| it.range.clone());
    let bytes: u64 = joined(copied.collect(), 0).iter().map(|range| range.end - range.start).sum();
    account.duty.values.is_some() && source != section.load_address.0 && bytes >= section.size.min(16)
}

/// Whether code that has not run holds the address that it would need to set the section up.
fn may_come_later(machine: &Machine, account: &Account) -> bool {
    let (section, bus) = (account.duty.section, &machine.bus);
    let is_touched = bus.ledger.sweeps.iter().any(|sweep| overlap(&sweep.range, &account.range));
    let bound = if section.is_loaded() { section.load_address.0 } else { account.range.end };
    // No program runs this far without its ordinary variables.
    let is_main = matches!(section.name, b".data" | b".sdata" | b".bss" | b".sbss");
    !is_touched && !is_main && bus.has_unused_constant(machine.program, bound)
}

/// "`Reset_Handler` (startup.c:10)", also when that called `memcpy` to do the work.
fn author(program: &Program, sweep: &Sweep) -> String {
    let is_library = program.name_at(sweep.pc).is_some_and(|name| name.contains("mem") && name.len() < 20);
    program.code_at(sweep.call.filter(|_| is_library).map_or(sweep.pc, |call| call.pc))
}

/// "0x20000000..0x20000004, `_sdata` to `_edata`", and the label of the end alone.
fn bounds(program: &Program, range: &Range<u64>) -> (String, Option<String>) {
    let label =
        |value, inside| program.labels(value, program.firmware.section_at(RunAddress(inside))).into_iter().next();
    match (label(range.start, range.start), label(range.end, range.end - 1)) {
        (Some(start), Some(end)) => (format!("{}, `{start}` to `{end}`", span(range)), Some(end)),
        (_, end) => (span(range), end),
    }
}

/// The loop that did this kind of work nearest to `address`, with all that it and its unrolled copies covered.
fn nearest_loop<'m>(machine: &'m Machine, is_copy: bool, address: u64) -> Option<(&'m Sweep, Range<u64>)> {
    let ledger = &machine.bus.ledger;
    let is_of_kind = |sweep: &&Sweep| {
        let begins_in = |it: &&Account| it.range.contains(&sweep.range.start);
        sweep.settles && ledger.accounts.iter().find(begins_in).is_some_and(|it| it.duty.values.is_some() == is_copy)
    };
    let sweeps: Vec<&Sweep> = ledger.sweeps.iter().filter(is_of_kind).collect();
    let ranges = joined(sweeps.iter().map(|sweep| sweep.range.clone()).collect(), 0);
    let distance = |range: &Range<u64>| address.saturating_sub(range.end).max(range.start.saturating_sub(address));
    let range = ranges.into_iter().min_by_key(distance)?;
    Some((sweeps.into_iter().find(|sweep| overlap(&sweep.range, &range))?, range))
}

fn explain(machine: &Machine, account: &Account, address: u64, usage: Option<&EarlyUse>) -> Diagnostic {
    let (program, section) = (machine.program, account.duty.section);
    let (name, is_copy, state) = (section.name_text(), account.duty.values.is_some(), account.state_at(address));
    let (code, done, does) = account_words(account);
    let start = |message| program.at_section(Diagnostic::error(code, message), section);
    let writer = machine.bus.ledger.sweeps.iter().rfind(|sweep| sweep.range.contains(&address));
    let source = writer.and_then(|sweep| source_of(account, sweep)).filter(|&source| source != section.load_address.0);
    let pattern = program.input_at(address).map_or_else(|| name.clone(), |input| text(input.name));
    let mut diagnostic = match (state, writer.zip(source), nearest_loop(machine, is_copy, address)) {
        (State::Wrong, Some((sweep, source)), _) if is_copy => {
            let message = format!("`{name}` is copied from the wrong place");
            let note = format!(
                "{} copies it from {}, not from {}",
                author(program, sweep),
                program.labelled(source),
                section.load_address
            );
            program.at_label(start(message), source).note(note).help(format!("take the source from `LOADADDR({name})`"))
        }
        (State::Wrong, _, _)
            if writer.is_some_and(|sweep| sweep.settles || sweep.range.end - sweep.range.start > 8) =>
        {
            let note = writer
                .map(|it| format!("{} fills {} with other values", author(program, it), bounds(program, &it.range).0));
            let help = match section.load_address.0 % 4 {
                1.. if is_copy => format!("its image is not word-aligned: write `{name} : ALIGN(4)`"),
                _ => "check the bounds and the source of that loop".into(),
            };
            start(format!("`{name}` gets the wrong initial values")).note(note.unwrap_or_default()).help(help)
        }
        (State::Settled, _, Some((sweep, range))) if range.contains(&address) && sweep_settled(machine, address) => {
            start(format!("`{name}` is used before it is {done}"))
                .note(format!("{} {does} it only afterwards", author(program, sweep)))
                .help("set up RAM first, or keep variables out of the code that runs before")
        }
        (_, _, Some((sweep, range))) => {
            let (covered, end) = bounds(program, &range);
            let is_partial = overlap(&range, &account.range);
            let message = if is_partial {
                format!("only a part of `{name}` is {done}")
            } else {
                format!("`{name}` is never {done}")
            };
            let home =
                program.firmware.section_at(RunAddress(range.start)).map(|it| it.name_text()).unwrap_or_default();
            let before = end.map(|end| format!(", before `{end}`")).unwrap_or_default();
            let help = match is_partial {
                true => format!("make those bounds cover all of `{name}`, {}", span(&account.range)),
                false => format!("move `*({pattern})` into `{home}`{before}, or give it a loop of its own"),
            };
            start(message).note(format!("{} {does} only {covered}", author(program, sweep))).help(help)
        }
        (_, _, None) => {
            let from =
                if is_copy { format!(" from {}", program.labelled(section.load_address.0)) } else { String::new() };
            let verb = if is_copy { "copy" } else { "clear" };
            start(format!("`{name}` is never {done}"))
                .help(format!("in the start-up code, {verb} {}{from}", bounds(program, &account.range).0))
        }
    };
    let variable = |address| program.quoted_name(address);
    diagnostic = match usage {
        Some(usage) if usage.pc == usage.address => {
            diagnostic.note(format!("the program calls {} there", variable(usage.address)))
        }
        Some(usage) => {
            diagnostic.note(format!("{} {} {}", program.code_at(usage.pc), usage.verb, variable(usage.address)))
        }
        None => diagnostic,
    };
    let victims = victims(program, account);
    if victims.is_empty() {
        diagnostic
    } else {
        diagnostic.note(format!("without their initial values: {}", quoted(&victims)))
    }
}

/// The code for a section's faults, and two forms of what start-up does to it.
fn account_words(account: &Account) -> (&'static Code, &'static str, &'static str) {
    match account.duty.values {
        Some(_) => (&DATA_NOT_INITIALISED, "copied to RAM", "copies"),
        None => (&BSS_NOT_CLEARED, "cleared", "clears"),
    }
}

/// A variable that is set before start-up gives it its initial value, and read afterwards.
pub fn lost_write(machine: &Machine) -> Option<Diagnostic> {
    let (program, ledger) = (machine.program, &machine.bus.ledger);
    let lost = ledger.lost_writes.found.iter().find(|it| stack_top::variable_at(program, it.address).is_some())?;
    let account = ledger.accounts.iter().find(|account| account.range.contains(&lost.address))?;
    let sweep = ledger.sweeps.iter().find(|it| it.pc == lost.wiper && it.range.contains(&lost.address))?;
    let (section, name, (code, done, does)) =
        (account.duty.section, program.quoted_name(lost.address), account_words(account));
    let message = format!("{name} is set before `{}` is {done}, which undoes that", section.name_text());
    Some(
        (program.at_section(Diagnostic::warning(code, message), section))
            .note(format!("{} sets it", program.code_at(lost.writer)))
            .note(format!("{} then {does} the section", author(program, sweep)))
            .note(format!("{} reads the initial value", program.code_at(lost.reader)))
            .help("set it after RAM is set up, or keep it in a `.noinit` section"),
    )
}

fn sweep_settled(machine: &Machine, address: u64) -> bool {
    machine.bus.ledger.sweeps.iter().any(|sweep| sweep.settles && sweep.range.contains(&address))
}

/// Where a copy takes the section's first byte from.
fn source_of(account: &Account, sweep: &Sweep) -> Option<u64> {
    Some(account.range.start.wrapping_add(sweep.shift?))
}

fn victims(program: &Program, account: &Account) -> Vec<String> {
    let is_hit = |start: u64, size: u64| {
        (start..start.saturating_add(size).min(account.range.end)).any(|it| account.state_at(it).is_outstanding())
    };
    let mut symbols: Vec<_> =
        program.symbols().iter().filter(|it| it.section_index() == Some(account.duty.section.index)).collect();
    symbols.retain(|symbol| account.range.contains(&symbol.address().0) && is_hit(symbol.address().0, symbol.size));
    symbols.sort_by_key(|symbol| symbol.value);
    symbols.iter().map(|symbol| barelink_diag::demangle(symbol.name).into_owned()).collect()
}

/// A loop that sets up one section and runs on over another that was already set up.
fn overrun(machine: &Machine, sweep: &Sweep) -> Option<Diagnostic> {
    let (program, ledger) = (machine.program, &machine.bus.ledger);
    let account =
        ledger.accounts.iter().find(|account| sweep.clobbered.is_some_and(|at| account.range.contains(&at)))?;
    let address = sweep.clobbered.filter(|_| sweep.settles)?;
    let mut later = ledger.sweeps.iter().skip_while(|other| !std::ptr::eq(*other, sweep)).skip(1);
    if later.any(|other| other.range.contains(&address) && other.clobbered.is_none()) {
        return None;
    }
    let section = account.duty.section;
    let message = format!("`{}` is overwritten after it was set up", section.name_text());
    let victim = program.quoted_name(address);
    Some(
        (program.at_section(Diagnostic::error(account_words(account).0, message), section))
            .note(format!("{} fills {}, and so also {victim}", author(program, sweep), bounds(program, &sweep.range).0))
            .help("give that loop the bounds of its own section"),
    )
}
