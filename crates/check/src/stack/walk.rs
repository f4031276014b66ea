//! Follows one routine's control flow, to find its frame and what it calls at which depth.
//!
//! A *block* runs from a place that something branches to, up to the next branch. It is walked again whenever less
//! is known on entry than before; since knowledge only shrinks, that ends. Three things need more than that:
//!
//! - ARM code often pops and returns under one condition, so a run of conditional instructions is walked twice,
//!   once assuming that the condition holds and once that it does not.
//! - A `switch` jumps through a table, which is read for as long as its entries point into the function.
//! - Exception landing pads and the targets of computed jumps have no visible way in. What is left of a function
//!   when all else is done is walked as if reached from its deepest call or computed jump.

use barelink_isa::arm::{ALWAYS, ItState, Op};
use barelink_isa::{arm as arm_isa, riscv as riscv_isa};

use super::blocks::{Blocks, Position};
use super::image::{Extent, Image};
use super::report::Cause;
use super::routine::{Call, Routine};
use super::state::Known::{self, *};
use super::state::{Flow, State};
use super::{arm, riscv};

/// A stack pointer that is lower each time a block is reached is in a loop that keeps pushing.
const MOST_DEEPENINGS: u8 = 4;
const LONGEST_SUBROUTINE: usize = 512;
/// libgcc's helpers for a Thumb-1 `switch` return to one of the cases.
const SWITCH_HELPER: &[u8] = b"__gnu_thumb1_case_";
/// Pieces that `--shrink` and LLVM cut out of functions. They keep no calling convention.
const OUTLINED: [&[u8]; 2] = [b"__outlined_", b"OUTLINED_FUNCTION_"];

struct Walker<'w, 'a> {
    image: &'w Image<'a>,
    extent: &'w Extent<'w>,
    entry: u64,
    sp: u8,
    link: u8,
    blocks: &'w mut Blocks,
    found: Routine,
    /// For each halfword of the extent; empty if leftover code is not looked for.
    walked: Vec<bool>,
    search: u32,
    /// The state at the deepest computed jump (`true`) or, failing that, call.
    hidden_entry: Option<(bool, i64, State)>,
    /// A computed jump may land on any block, with other numbers in its registers.
    distrusts_numbers: bool,
    fuel: &'w mut u64,
}

/// `fuel` is the number of instructions that may still be looked at, in all routines together.
pub fn walk(image: &Image, entry: u64, fuel: &mut u64, blocks: &mut Blocks) -> Routine {
    let Some(extent) = image.extent(entry & !1).filter(|_| !image.is_data(entry & !1)) else {
        return Routine::with_problem(entry & !1, Cause::OutsideImage);
    };
    let (routine, jumps_blindly) = Walker::new(image, &extent, entry, false, fuel, blocks).run();
    if jumps_blindly { Walker::new(image, &extent, entry, true, fuel, blocks).run().0 } else { routine }
}

impl<'w, 'a> Walker<'w, 'a> {
    fn new(
        image: &'w Image<'a>,
        extent: &'w Extent<'w>,
        entry: u64,
        distrusts_numbers: bool,
        fuel: &'w mut u64,
        blocks: &'w mut Blocks,
    ) -> Self {
        let (sp, link) = if image.is_riscv { (riscv_isa::SP, riscv_isa::RA) } else { (arm_isa::SP, arm_isa::LR) };
        let searches = extent.is_sized && image.marks_data() && entry & !1 == extent.range.start;
        let own_end = image.next_function(entry).map_or(extent.range.end, |next| next.min(extent.range.end));
        let walked = vec![false; if searches { (own_end - extent.range.start).div_ceil(2) as usize } else { 0 }];
        Self {
            image,
            extent,
            entry,
            sp,
            link,
            blocks,
            found: Routine::default(),
            walked,
            search: 0,
            hidden_entry: None,
            distrusts_numbers,
            fuel,
        }
    }

    /// Also tells whether the routine has a computed jump.
    fn run(mut self) -> (Routine, bool) {
        self.reach(Position::at(self.entry), &State::at_entry(self.sp, self.link), false);
        self.settle();
        for index in 0..self.walked.len() {
            let address = self.extent.range.start + 2 * index as u64;
            let Some((_, _, state)) =
                self.hidden_entry.as_ref().filter(|_| !self.walked[index] && !self.image.is_data(address))
            else {
                continue;
            };
            let (mut state, position) = (state.clone(), Position::at(self.image.place(address)));
            state.forget_data(u32::MAX);
            if let Some((Flow::Nop | Flow::Trap, _)) = self.step(position, &mut state.clone(), self.extent) {
                continue;
            }
            self.search += 1;
            self.reach(position, &state, false);
            self.settle();
        }
        let mut routine = if *self.fuel == 0 {
            Routine::with_problem(self.entry & !1, Cause::TooComplex)
        } else {
            Routine::default()
        };
        self.blocks.empty_into(&mut routine);
        routine.calls.sort_unstable_by(|a, b| b.cmp(a));
        routine.problems.sort_unstable();
        routine.problems.dedup();
        // A routine with a variable frame may well bring `sp` back from memory.
        if routine.problems.iter().any(|it| it.1 == Cause::VariableFrame) {
            routine.problems.retain(|it| it.1 != Cause::StackSwitch);
        }
        (routine, self.hidden_entry.is_some_and(|it| it.0))
    }

    fn settle(&mut self) {
        while let Some((position, index)) = self.blocks.dequeue() {
            let mut state = self.blocks.get(index).state.clone();
            self.walk_block(position, &mut state);
            self.blocks.get(index).found = std::mem::take(&mut self.found);
        }
    }

    /// Notes a way into a block. A `doubtful` one, such as the return from a call that may never return, counts
    /// only if it agrees with the others about the stack.
    fn reach(&mut self, position: Position, state: &State, doubtful: bool) {
        if self.distrusts_numbers && position.assumed == ALWAYS {
            let mut state = state.clone();
            state.forget_data(u32::MAX);
            self.merge(position, &state, doubtful);
        } else {
            self.merge(position, state, doubtful);
        }
    }

    fn merge(&mut self, position: Position, state: &State, doubtful: bool) {
        let Some(index) = self.blocks.find(position) else { return self.blocks.add(position, state, self.search) };
        let block = self.blocks.get(index);
        let (ours, theirs) = (block.state.get(self.sp), state.get(self.sp));
        if ours != theirs && (doubtful || block.search < self.search) {
            return;
        }
        let mut changed = block.state.meet(state, self.sp, self.image);
        if ours != theirs && depth_of(ours).is_some() && depth_of(theirs).is_none_or(|it| Some(it) > depth_of(ours)) {
            if block.deepenings == MOST_DEEPENINGS {
                return self.found.problems.push((position.address(), Cause::VariableFrame));
            }
            block.deepenings += 1;
            block.state.set(self.sp, theirs);
            changed = true;
        }
        if changed {
            self.blocks.enqueue(index);
        }
    }

    /// Runs the instruction at `position` on `state`, or decides that its condition needs a block of its own.
    /// Gives the flow and the next position; `None` at the end of the extent.
    fn step(&self, position: Position, state: &mut State, extent: &Extent) -> Option<(Flow, Position)> {
        let address = position.address();
        let bytes = extent.bytes.get(address.checked_sub(extent.range.start)? as usize..)?;
        if self.image.is_riscv {
            let it = riscv_isa::decode_bytes(bytes, 8 * u32::from(self.image.word_size))?;
            return Some((
                riscv::step(&it, address, state, self.image, extent),
                Position::at(address + u64::from(it.size)),
            ));
        }
        let it_state = ItState(position.it_state);
        let it = arm_isa::decode_bytes(bytes, position.place & 1 != 0, it_state)?;
        let mut next =
            Position { place: position.place + u64::from(it.size), it_state: it_state.after(&it).0, ..position };
        let flow = match it.condition.min(ALWAYS) {
            condition if condition == position.assumed => arm::step(&it, address, state, self.image, extent),
            condition if condition == position.assumed ^ 1 => return Some((Flow::Next, next)),
            _ if position.assumed != ALWAYS => return Some((Flow::Fork(ALWAYS), position)),
            _ if it.op == Op::B => Flow::Branch(u64::from(it.target(address as u32)?) | position.place & 1),
            condition => return Some((Flow::Fork(condition), position)),
        };
        if it.sets_flags || it.op == Op::Vmrs || matches!(flow, Flow::Call(_)) {
            next.assumed = ALWAYS;
        }
        Some((flow, next))
    }

    fn walk_block(&mut self, mut position: Position, state: &mut State) {
        let (mut follows_call, mut code) = (false, 0..0);
        while *self.fuel > 0 {
            *self.fuel -= 1;
            let address = position.address();
            if !code.contains(&address) {
                code = self.image.code_from(address);
                if code.is_empty() {
                    return;
                }
            }
            let sp_before = state.get(self.sp);
            let Some((flow, next)) = self.step(position, state, self.extent) else {
                return self.run_off_the_end(position, state, follows_call);
            };
            self.mark_walked(address, next.address());
            self.watch_stack(address, sp_before, state);
            follows_call = matches!(flow, Flow::Call(_)) || follows_call && matches!(flow, Flow::Nop);
            if !self.follow(flow, position, next, state) {
                return;
            }
            position = next;
            if self.blocks.find(position).is_some() {
                return self.reach(position, state, follows_call);
            }
        }
    }

    /// Acts on an instruction's flow. Returns whether the block goes on.
    fn follow(&mut self, flow: Flow, position: Position, next: Position, state: &mut State) -> bool {
        let address = position.address();
        match flow {
            Flow::Next | Flow::Nop => return true,
            Flow::Call(Number(target)) if self.is_named(Number(target), &OUTLINED) => {
                state.set(self.link, Number(next.place));
                return self.follow_subroutine(address, target, next, state);
            }
            Flow::Call(target) => return self.call(address, target, state),
            Flow::Subroutine(target) => return self.follow_subroutine(address, target, next, state),
            Flow::SetsTrapVector(vector) => {
                self.found.trap_vectors.push(vector);
                return true;
            }
            Flow::NotUnderstood => {
                self.found.problems.push((address, Cause::UnknownInstruction));
                state.forget_data(u32::MAX);
                return true;
            }
            Flow::Fork(ALWAYS) => self.reach(Position { assumed: ALWAYS, ..position }, state, false),
            Flow::Fork(condition) => {
                for assumed in [condition, condition ^ 1] {
                    self.reach(Position { assumed, ..position }, state, false);
                }
            }
            Flow::Branch(target) => {
                self.jump(position, Number(target), state);
                self.reach(next, state, false);
            }
            Flow::Jump(target) => self.jump(position, target, state),
            Flow::ShortTable(size) => self.read_short_table(next.address(), size, state),
            Flow::InterruptReturn => self.found.ends_interrupt = true,
            Flow::Return | Flow::Trap => {}
        }
        false
    }

    fn mark_walked(&mut self, from: u64, to: u64) {
        let index = |address: u64| ((address - self.extent.range.start) / 2) as usize;
        let end = index(to).min(self.walked.len());
        (index(from)..end).for_each(|index| self.walked[index] = true);
    }

    fn watch_stack(&mut self, address: u64, before: Known, state: &mut State) {
        match state.get(self.sp) {
            Stack(depth) => self.found.frame = self.found.frame.max(depth.max(0) as u64),
            MovedStack(depth) => {
                self.found.frame = self.found.frame.max(depth.max(0) as u64);
                if !matches!(before, MovedStack(_)) {
                    self.found.problems.push((address, Cause::VariableFrame));
                }
            }
            // Start-up code sets up a stack. That may take two instructions, so it counts as done once `sp` rests.
            Number(top) if before == Number(top) || !self.image.is_riscv => {
                self.found.stack_tops.push((top, state.mode));
                state.set(self.sp, Stack(0));
            }
            Number(top) if matches!(before, Number(_)) => self.watch_stack(address, Number(top), state),
            Number(_) => {}
            _ => state.set(self.sp, Nothing),
        }
    }

    fn leave(&mut self, site: u64, target: Known, returns_here: bool, state: &State) {
        // An absent weak function, which the code tests for before calling it.
        if target == Number(0) {
            return;
        }
        let depth = match depth_of(state.get(self.sp)) {
            Some(depth) => depth,
            // What a call needs on some other stack must not be charged to this one.
            None if returns_here => return self.found.problems.push((site, Cause::StackSwitch)),
            None => 0,
        };
        let mut call = |target| self.found.calls.push(Call { depth, target, site, returns_here });
        match target {
            Number(place) => call(Some(place)),
            Constructor(list) => self.image.listed_functions(list).map(Some).for_each(call),
            _ => call(None),
        }
    }

    fn is_inside(&self, place: u64) -> bool {
        self.extent.range.contains(&(place & !1))
    }

    /// Notes a place from which code without a visible way in may be reached.
    fn note_hidden_entry(&mut self, site: u64, is_jump: bool, state: &State) {
        let depth = depth_of(state.get(self.sp)).unwrap_or(0);
        if is_jump && self.walked.is_empty() {
            self.leave(site, Nothing, false, state);
        } else if self.hidden_entry.as_ref().is_none_or(|it| (is_jump, depth) > (it.0, it.1)) {
            self.hidden_entry = Some((is_jump, depth, state.clone()));
        }
    }

    /// Returns whether the code after the call can be reached.
    fn call(&mut self, site: u64, target: Known, state: &mut State) -> bool {
        match target {
            // Thumb-1 has no far branch but `bl`, and assembly routines have subroutines of their own.
            Number(place) if self.extent.is_sized && self.is_inside(place) && place & !1 != self.extent.range.start => {
                let mut inside = state.clone();
                inside.set(self.link, Nothing);
                self.reach(Position::at(place), &inside, false);
            }
            Indexed(base) if self.is_inside(base) => self.note_hidden_entry(site, true, state),
            _ => self.leave(site, target, true, state),
        }
        let is_switch = self.is_named(target, &[SWITCH_HELPER]);
        state.set(self.link, Nothing);
        state.forget_data(if self.image.is_riscv { riscv::CALLER_SAVED } else { arm::CALLER_SAVED });
        self.note_hidden_entry(site, is_switch, state);
        !is_switch
    }

    fn jump(&mut self, from: Position, target: Known, state: &State) {
        let site = from.address();
        match target {
            ReturnAddress => {}
            Number(place) if self.is_inside(place) => self.reach(Position::at(place), state, false),
            Entry(table) if self.read_table(table, 0, from, state) => {}
            RelativeEntry(table) if self.read_table(table, table, from, state) => {}
            Indexed(base) if self.is_inside(base) || base == self.extent.range.end => {
                self.note_hidden_entry(site, true, state)
            }
            _ => self.leave(site, target, false, state),
        }
    }

    /// Follows the words of a table, each plus `base`. Returns false if it is no `switch` table of this function.
    fn read_table(&mut self, table: u64, base: u64, from: Position, state: &State) -> bool {
        let (image, extent) = (self.image, self.extent);
        let is_wide = image.word_size == 8 && base == 0 && image.stored(table.wrapping_add(4), 4) == Some(0);
        // The next table's entries, taken with this one's base, would point into the middle of instructions.
        let count = state.checked_range.filter(|_| base != 0).map_or(usize::MAX, |count| count as usize);
        self.note_hidden_entry(from.address(), false, state);
        let entries = (table..).step_by(if is_wide { 8 } else { 4 }).take(count).map_while(|at| image.stored(at, 4));
        let targets = entries.map(
            |entry| if base == 0 { entry } else { image.wrap(base.wrapping_add_signed((entry as i32).into())) } & !1,
        );
        // A table of function pointers may name this very function, but only by its start.
        let cases: Vec<_> = targets.take_while(|at| extent.range.contains(at) && *at != extent.range.start).collect();
        *self.fuel = self.fuel.saturating_sub(cases.len() as u64);
        cases.iter().for_each(|case| self.reach(Position::at(case | from.place & 1), state, false));
        !cases.is_empty()
    }

    /// The table of `tbb` or `tbh` ends where the code goes on.
    fn read_short_table(&mut self, table: u64, size: u8, state: &State) {
        let (mut at, mut end) = (table, self.extent.range.end);
        while let Some(entry) =
            self.image.stored(at, size).filter(|_| at < end && (self.image.is_data(at) || !self.image.marks_data()))
        {
            at += u64::from(size);
            let case = table + 2 * entry;
            // A table of an odd number of bytes ends in padding.
            if case >= at && self.is_inside(case) {
                end = end.min(case);
                self.reach(Position::at(case | 1), state, false);
            }
        }
    }

    fn is_named(&self, target: Known, prefixes: &[&[u8]]) -> bool {
        let Number(place) = target else { return false };
        self.image.function_at(place).is_some_and(|it| prefixes.iter().any(|prefix| it.name.starts_with(prefix)))
    }

    /// Runs straight through a helper on the caller's own state, or else takes it for an ordinary call.
    /// Returns whether the code after it can be reached.
    fn follow_subroutine(&mut self, site: u64, target: u64, back: Position, state: &mut State) -> bool {
        let (mut position, mut inside) = (Position::at(target), state.clone());
        for _ in 0..LONGEST_SUBROUTINE {
            let Some(extent) = self.image.extent(position.address()) else { break };
            let before = inside.get(self.sp);
            let Some((flow, next)) = self.step(position, &mut inside, &extent) else { break };
            self.watch_stack(position.address(), before, &mut inside);
            let is_linked = inside.get(self.link) == Number(back.place);
            // `--shrink` leaves out a last jump to the function that comes next.
            let runs_on = is_linked && flow == Flow::Next && next.address() == extent.range.end;
            position = match if runs_on { Flow::Jump(Number(next.place)) } else { flow } {
                Flow::Next | Flow::Nop => next,
                _ if flow == Flow::Return || flow == Flow::Jump(Number(back.place)) => {
                    *state = inside;
                    return true;
                }
                // The sequence ended in a call, which now returns straight to our caller.
                Flow::Jump(callee) if is_linked => {
                    *state = inside;
                    return self.call(site, callee, state);
                }
                Flow::Jump(Number(place)) => Position::at(place),
                _ => break,
            };
        }
        self.call(site, Number(target), state)
    }

    /// Assembly routines run on into the next one. Compiled ones end like this only after a call that never returns.
    fn run_off_the_end(&mut self, position: Position, state: &State, follows_call: bool) {
        let address = position.address();
        let before_function = self.image.function_at(address).is_some();
        let is_end = follows_call && (self.extent.is_sized || before_function) || self.search > 0;
        if !is_end && address == self.extent.range.end && self.image.extent(address).is_some() {
            self.leave(address, Number(position.place), false, state);
        }
    }
}

/// A stack that was just set up is empty. `None` if the stack pointer came from elsewhere.
fn depth_of(sp: Known) -> Option<i64> {
    match sp {
        Stack(depth) | MovedStack(depth) => Some(depth),
        Number(_) => Some(0),
        _ => None,
    }
}
