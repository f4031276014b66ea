//! Points gp at the constants, where code names them more often than it names data.
//!
//! The psABI lets the linker send any marked access through gp, which is set once and never changed. But a script
//! aims it at `.data`, and some code that reads only constants may rely on that: it may run before gp is set, or be
//! called by another image. So only code that the program reaches after setting gp, and in no other way, gets to use it.

use barelink_isa::riscv::GP;
use barelink_script::ast::Expr;

use super::GLOBAL_POINTER;
use super::precautions::with_fixed_addresses;
use super::program::{Code, Program};
use super::small_data::{REACH, Uses};
use crate::bytes::Set;
use crate::ids::{IdVec, SectionId, SymbolId};
use crate::input::{Flags, InputSection, Relocation, Role};
use crate::shrink::order::movable_runs;
use crate::shrink::pack::{Item, end, pack};
use crate::shrink::survey::Survey;
use crate::shrink::work::{Trial, Work};
use crate::symbols::Definition;

/// A smaller gain, in accesses, is not worth a layout.
const LEAST_GAIN: u64 = 8;

pub fn aim_at_constants(
    work: &mut Work,
    facts: &Survey,
    trial: &mut Trial,
    program: &mut Program,
    present: &Uses,
) -> Option<()> {
    let gp = work.loaded.symbols.find(GLOBAL_POINTER).filter(|&gp| is_ours(work, trial, gp))?;
    let needed = present.near(trial, work.view(trial).address_of(GLOBAL_POINTER)?) + LEAST_GAIN;
    best_order(work, facts, trial, present).filter(|best| best.reached >= needed)?;
    let Strangers { sections: strangers, settled } = strangers(work, facts, program, gp)?;
    let uses = Uses::count(work, trial, |id| !strangers[id]);
    let Order { inputs, first, .. } = best_order(work, facts, trial, &uses).filter(|best| best.reached >= needed)?;

    let symbol = &mut work.loaded.symbols.all[gp];
    let aim = Definition::at(first, REACH);
    let old =
        (symbol.slot.take(), std::mem::replace(&mut symbol.own, aim), std::mem::replace(&mut work.plan.inputs, inputs));
    let is_stranger = |code: &&mut Code| strangers[code.id];
    for code in program.codes.iter_mut().filter(is_stranger) {
        work.set_relocations(
            code.id,
            with_fixed_addresses(code.relocations, |offset| !settled.contains(&(code.id, offset))),
        );
    }
    work.loaded.shrunk.has_moved_gp = true;
    if work.try_to_improve(trial) {
        program.codes.iter_mut().for_each(|code| code.relocations = work.section(code.id).relocations());
        return Some(());
    }
    let symbol = &mut work.loaded.symbols.all[gp];
    (symbol.slot, symbol.own, work.plan.inputs, work.loaded.shrunk.has_moved_gp) = (old.0, old.1, old.2, false);
    for code in program.codes.iter_mut().filter(is_stranger) {
        work.set_relocations(code.id, code.relocations.iter());
    }
    None
}

/// Whether gp's value is the script's own idea, which nothing else in the script builds on. A fixed one may be a ROM's.
fn is_ours(work: &Work, trial: &Trial, gp: SymbolId) -> bool {
    let mut is_named = false;
    work.loaded.script.walk_expressions(&mut |part| {
        is_named |= matches!(part, Expr::Symbol(name) if name.text == GLOBAL_POINTER);
    });
    let value = work.loaded.symbols[gp].slot.and_then(|slot| trial.layout.slots[slot]);
    !is_named && !work.options.is_position_independent() && value.is_some_and(|value| value.home.is_some())
}

/// The plan's inputs with the busiest constants of one wildcard side by side, from `first` on.
struct Order {
    inputs: Vec<SectionId>,
    first: SectionId,
    reached: u64,
}

fn best_order(work: &Work, facts: &Survey, trial: &Trial, uses: &Uses) -> Option<Order> {
    let item = |id: &SectionId| Item::of(work, trial, *id);
    let is_constant = |&id: &SectionId| !work.section(id).flags.has(Flags::WRITE | Flags::CODE);
    let runs = movable_runs(work, facts)
        .map(|entry| entry.1)
        .filter(|run| work.plan.inputs[run.clone()].iter().all(is_constant));
    let weighed = runs.map(|run| {
        let is_busy = |&id: &SectionId| facts[id].is_free() && uses.of(id) > 0 && work.shapes.edit(id).is_none();
        let mut busy: Vec<_> = work.plan.inputs[run.clone()].iter().copied().filter(is_busy).collect();
        busy.sort_by_key(|&id| uses.bytes_per_use(id, item(&id).size));
        let (mut room, mut reached) = (2 * REACH, 0);
        // The last may lie partly out of reach.
        busy.retain(|&id| {
            let (size, left) = (item(&id).size.max(1), room);
            (reached, room) = (reached + uses.of(id) * size.min(room) / size, room.saturating_sub(size));
            left > 0
        });
        (reached, run, busy)
    });
    let (reached, run, mut busy) = weighed.max_by_key(|entry| entry.0)?;
    let (last, mut inputs) = (busy.pop()?, work.plan.inputs.clone());
    let is_near: Set<_> = busy.iter().copied().chain([last]).collect();
    let rest = inputs[run.clone()].iter().copied().filter(|id| !is_near.contains(id)).collect();
    let (mut at, mut order) = (trial.layout.addresses[inputs[run.start]], Vec::new());
    for group in [busy, vec![last], rest] {
        let packed = pack(at, &group.iter().map(item).collect::<Vec<_>>());
        at = end(at, packed.iter().map(|&position| item(&group[position])));
        order.extend(packed.into_iter().map(|position| group[position]));
    }
    inputs[run].copy_from_slice(&order);
    Some(Order { inputs, first: order[0], reached })
}

/// The code that may run without this program's gp.
struct Strangers {
    sections: IdVec<SectionId, bool>,
    /// The places in them that are exceptions, because they follow a setting of gp.
    settled: Set<(SectionId, u64)>,
}

/// `None` unless gp is only ever set to its symbol, and that symbol has no other use.
fn strangers(work: &Work, facts: &Survey, program: &Program, gp: SymbolId) -> Option<Strangers> {
    let (mut settings, mut special) = (Vec::new(), Set::default());
    let names_gp = |id, it: &Relocation| work.loaded.inputs.file_of(id).global(it.symbol) == Some(gp);
    for (index, step) in program.steps.iter().enumerate().filter(|it| it.1.ends_trap() || it.1.writes >> GP & 1 != 0) {
        let code = program.code_of(index);
        special.insert(code.id);
        if !step.ends_trap() {
            code.relocations.get(step.relocation.get()?).filter(|it| names_gp(code.id, it))?;
            settings.push(index);
        }
    }
    let mentions = |id: SectionId| work.section(id).relocations().iter().filter(|it| names_gp(id, it)).count();
    if settings.is_empty() || work.allocated().map(mentions).sum::<usize>() != settings.len() {
        return None;
    }
    let is_assembly = |id: SectionId| work.section(id).is_code() && !facts[id].is_compiled;
    // Sections that the hardware, another core or another image may enter.
    let is_gate =
        |id: SectionId| special.contains(&id) || is_assembly(id) || !facts[id].is_ordinary || facts[id].is_exported;
    let (mut settled, mut next) = (Set::default(), settings);
    while let Some(index) = next.pop() {
        let (step, id) = (&program.steps[index], program.code_of(index).id);
        if is_gate(id) && settled.insert((id, u64::from(step.offset))) {
            let following =
                Some(index + 1).filter(|it| step.flow.goes_on() && program.function_of(index).steps.contains(it));
            next.extend(following.into_iter().chain(step.destination.get()));
        }
    }

    // All that `roots` lead to, through the relocations that are wanted.
    let closure = |mut roots: Vec<SectionId>, is_wanted: &dyn Fn(SectionId, u64) -> bool| {
        let mut found = IdVec::filled(false, facts.len());
        roots.iter().for_each(|&id| found[id] = true);
        while let Some(user) = roots.pop() {
            let wanted =
                work.section(user).relocations().iter().filter(|it| it.symbol != 0 && is_wanted(user, it.offset));
            let named =
                wanted.filter_map(|it| work.referent(user, &it)?.0.section()).map(|id| work.shapes.survivor(id));
            roots.extend(named.filter(|&id| !std::mem::replace(&mut found[id], true)));
        }
        found
    };
    let starters = settled.iter().map(|place| place.0).collect::<Set<_>>();
    let reached = closure(starters.iter().copied().collect(), &|_, _| true);
    // Unwind data names every function, and calls none.
    let is_unwinding = |it: &InputSection| it.role == Role::EhFrame || it.name.starts_with(b".gcc_except_table");
    let exposed = work.allocated().filter(|&id| (is_gate(id) || !reached[id]) && !is_unwinding(work.section(id)));
    let sections =
        closure(exposed.collect(), &|id, offset| !(starters.contains(&id) && settled.contains(&(id, offset))));
    Some(Strangers { sections, settled })
}
