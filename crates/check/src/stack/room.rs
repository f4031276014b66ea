//! How much stack the layout leaves, and how much of it the worst case needs.
//!
//! The top of `main`'s stack comes from running the start-up code, so it does not depend on any symbol's name.

use barelink_image::{RunAddress, Section};
use barelink_sim::Core;

use super::graph::Graph;
use super::report::{Role, Root, Stack};
use super::roots::Start;
use crate::memory_map::run_range;
use crate::program::Program;
use crate::{Proof, names, proof};

/// What a Cortex-M pushes on entering a handler, with a word for alignment.
const BASIC_FRAME: u64 = 36;
const FLOAT_FRAME: u64 = 108;
/// Without a memory map, data further below the stack than this is taken to be in another memory.
const LARGEST_GAP: u64 = 128 << 20;

/// The lowest address that a stack starting at `top` may use, and what is there.
fn limit(program: &Program, top: u64) -> Option<(u64, String)> {
    let last = top.checked_sub(1)?;
    let start_of = |address: u64, name: &str| Some((address, format!("the start of `{name}`")));
    let section = program.firmware.section_at(RunAddress(last));
    if let Some(array) = program.firmware.symbol_at(RunAddress(last)).filter(|symbol| symbol.size > 0) {
        return start_of(array.address().0, &barelink_diag::demangle(array.name));
    }
    if let Some(section) = section {
        let label = program
            .firmware
            .symbol_at(RunAddress(last))
            .filter(|it| names::is_stack(it.name) && it.address() > section.run_address);
        match label {
            Some(label) => return start_of(label.address().0, &label.name_text()),
            None if !names::is_scratch(section.name) => return None,
            // A section that only reserves the least room, at the end of RAM, does not stop the stack below it.
            None => {}
        }
    }
    let is_room = |it: &Section| {
        names::is_stack(it.name)
            && !names::mentions(it.name, &["heap"])
            && section.is_none_or(|own| own.index == it.index)
    };
    let in_the_way =
        program.firmware.memory_sections().filter(|it| it.size > 0 && it.run_address.0 < top && !is_room(it));
    let in_the_way = in_the_way.filter(|it| section.is_none_or(|own| own.index != it.index));
    let below = in_the_way
        .map(|it| (if holds_heap_and_stack(it) { it.run_address.0 } else { run_range(it).end }, it))
        .max_by_key(|it| it.0);
    let floor = program.map.area_at(last).filter(|_| program.map.is_bounded).map(|area| area.range.start);
    match (below, floor) {
        (Some((end, it)), _)
            if floor.map_or(
                end >> 28 == last >> 28 && top - end <= LARGEST_GAP && (it.is_writable() || !it.is_loaded()),
                |floor| end >= floor,
            ) =>
        {
            Some((
                end,
                format!("the {} of `{}`", if holds_heap_and_stack(it) { "start" } else { "end" }, it.name_text()),
            ))
        }
        (_, Some(floor)) => Some((floor, "the start of its memory".into())),
        _ => section.and_then(|own| start_of(own.run_address.0, &own.name_text())),
    }
}

/// ST's scripts reserve the least heap and stack in one section, after the data. The stack itself is at the top.
fn holds_heap_and_stack(section: &Section) -> bool {
    names::is_stack(section.name) && names::mentions(section.name, &["heap"])
}

/// A number of bytes, and whether it is an upper bound.
#[derive(Clone, Copy)]
struct Need(u64, bool);

impl Need {
    fn of(root: &Root) -> Self {
        Self(root.depth, root.complete)
    }

    fn plus(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0), self.1 && other.1)
    }

    fn or(self, other: Self) -> Self {
        Self(self.0.max(other.0), self.1 && other.1)
    }
}

fn stack(program: &Program, name: &'static str, top: Option<u64>, thread: Need, handlers: Need) -> Stack {
    let (limit, limited_by) = top.and_then(|top| limit(program, top)).unzip();
    let Need(needs, complete) = thread.plus(handlers);
    let room = top.zip(limit).map(|(top, limit)| top.saturating_sub(limit));
    Stack { name, top, limit, limited_by, room, needs, for_handlers: handlers.0, complete }
}

/// The run to `main`, if the image can start.
fn run_to_main(program: &Program) -> Option<Proof> {
    if matches!(program.start(), crate::start::Start::Misplaced) {
        return None;
    }
    Some(proof::run(program, &proof::Goal::find(program, None).ok()?, &mut Vec::new()))
}

pub fn stacks(program: &Program, graph: &Graph, starts: &[Start], roots: &[Root], nesting: usize) -> Vec<Stack> {
    let with_role = |role| starts.iter().zip(roots).filter(move |(start, _)| start.role == role);
    let (reset_entry, reset) = (starts[0].entry, Need::of(&roots[0]));
    let main = with_role(Role::Main).next().map(|(start, root)| (start.entry, Need::of(root)));

    let exception_frame = match &program.built_for {
        Core::Arm(core) if program.is_cortex_m() && core.fpu.is_some() => FLOAT_FRAME,
        _ if program.is_cortex_m() => BASIC_FRAME,
        _ => 0,
    };
    // A handler that serves several vectors can interrupt itself.
    let each =
        with_role(Role::Handler).flat_map(|(start, root)| std::iter::repeat_n(root.depth, start.vectors.len().max(1)));
    let mut depths: Vec<u64> = each.collect();
    depths.sort_unstable_by(|a, b| b.cmp(a));
    depths.truncate(nesting);
    let total = depths.iter().fold(0, |sum: u64, depth| sum.saturating_add(*depth).saturating_add(exception_frame));
    let handlers = Need(total, nesting == 0 || with_role(Role::Handler).all(|(_, root)| root.complete));
    let nothing = Need(0, true);

    let run = main.and_then(|_| run_to_main(program)).unwrap_or_default();
    let main_top = run.stack_at_goal;
    let table_top = program.start().table().map(|table| table.words[0]).filter(|&top| top != 0);
    let first_frame = Need(total.min(exception_frame), true);
    let is_apart =
        |sp: u64, top: u64| sp > top || limit(program, sp).map(|it| it.0) != limit(program, top).map(|it| it.0);
    // A kernel may start on the stack that it later gives to `main`, and move its handlers to another.
    let moved =
        run.handler_stack_at_goal.filter(|&sp| Some(sp) != main_top && table_top.is_some_and(|top| is_apart(sp, top)));
    if let (Some(handler_top), Some(main_top), Some((_, main))) = (moved.or(table_top), main_top, main)
        && is_apart(main_top, handler_top)
    {
        // `main` has a stack of its own, as under an RTOS. Only the first exception's frame lands on that.
        let handlers = Need(total - first_frame.0, handlers.1);
        let own = stack(program, "main", Some(main_top), main, first_frame);
        return vec![own, stack(program, "handlers", Some(handler_top), nothing, handlers)];
    }
    let way_to_main =
        main.and_then(|(entry, _)| graph.reachable([reset_entry].into_iter()).find(|it| it.0.entry == entry));
    let above_main = way_to_main.map_or(0, |(_, depth)| depth);
    let set_by_reset =
        || graph.reachable([reset_entry].into_iter()).find_map(|(node, _)| Some(node.routine.stack_tops.last()?.0));
    let top = table_top
        .or(main_top.map(|sp| sp.saturating_add(above_main)))
        .or_else(|| set_by_reset().filter(|_| program.is_riscv()));
    let above_main = top.zip(main_top).map_or(above_main, |(top, sp)| top - sp);
    let thread = main.map_or(reset, |(_, main)| reset.or(main.plus(Need(above_main, true))));
    if !program.is_classic_arm() {
        return vec![stack(program, "main", top, thread, handlers)];
    }
    let tops: Vec<_> =
        graph.reachable([reset_entry].into_iter()).flat_map(|it| it.0.routine.stack_tops.clone()).collect();
    with_mode_stacks(program, stack(program, "main", top, thread, nothing), &tops, roots)
}

/// Other ARM cores give each mode a stack of its own. Start-up code mostly lays them out one below the other.
fn with_mode_stacks(program: &Program, main: Stack, tops: &[(u64, Option<u8>)], roots: &[Root]) -> Vec<Stack> {
    let mut stacks = vec![main];
    for (name, mode, vector) in [("IRQ mode", 0x12, 6), ("FIQ mode", 0x11, 7)] {
        // Handlers in no table are those that an interrupt controller hands to the IRQ vector.
        let serves = |root: &&Root| root.vectors.contains(&vector) || root.vectors.is_empty() && vector == 6;
        let handlers = roots.iter().filter(|root| root.role == Role::Handler).filter(serves).map(Need::of);
        if let Some(need) = handlers.reduce(Need::or).filter(|need| need.0 > 0 || !need.1) {
            let top = tops.iter().rfind(|it| it.1 == Some(mode)).map(|it| it.0);
            stacks.push(stack(program, name, top, Need(0, true), need));
        }
    }
    for stack in &mut stacks {
        let Some(top) = stack.top else { continue };
        if let Some(next) = tops.iter().map(|it| it.0).filter(|&it| it < top && Some(it) > stack.limit).max() {
            (stack.limit, stack.room) = (Some(next), Some(top - next));
            stack.limited_by = Some("the top of another mode's stack".into());
        }
    }
    stacks
}
