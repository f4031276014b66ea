//! Runs many rounds of a delay, fill or copy loop at once, with the result that running each would have.
//!
//! Three rounds are watched. If they only add, subtract, move and compare, and every register and variable changes by
//! the same step each time, then so it goes on for as long as the loop takes the same path. The path depends only on
//! whether certain numbers, the *guards*, are negative, zero or positive. Those move in even steps too, so a division
//! tells how many rounds are safe.
//!
//! An access either stays at one address, a *cell*, or moves on with each round. What a moving load brings may only be
//! stored again. The last safe round is left to run, so that registers which merely carry such data end up right.

use std::cell::RefCell;
use std::ops::Range;

use crate::engine::{Engine, Port, Processor, listed};
use crate::{Access, Bus, BusError, Call, Fill, Stop, UndefinedUse, Value};

const LONGEST_ROUND: usize = 48;
const WATCHED_ROUNDS: u64 = 3;
/// The bus is offered about this many bytes at a time.
const BLOCK: u64 = 4096;

/// What an instruction is about to do, if that is linear. Sets of registers are masks.
#[derive(Clone, Copy, Default)]
pub(crate) struct Role {
    /// Read for a sum, a comparison or an address.
    pub reads: u32,
    /// Written with a sum.
    pub writes: u32,
    /// Loaded or stored, with one access each, from the lowest.
    pub loads: u32,
    pub stores: u32,
    /// With their sign in the top bit.
    pub guards: [u64; 3],
}

#[derive(Clone, Copy)]
struct Transfer {
    access: Access,
    value: Value,
}

/// Passes everything on to the real bus, and lists the loads and stores.
struct Recorder<'b> {
    bus: &'b mut dyn Bus,
    transfers: &'b RefCell<Vec<Transfer>>,
}

impl Bus for Recorder<'_> {
    fn fetch(&mut self, address: u64) -> Result<u16, BusError> {
        self.bus.fetch(address)
    }

    fn load(&mut self, access: Access) -> Result<Value, BusError> {
        self.bus.load(access).inspect(|&value| self.transfers.borrow_mut().push(Transfer { access, value }))
    }

    fn store(&mut self, access: Access, value: Value) -> Result<(), BusError> {
        self.bus.store(access, value).inspect(|()| self.transfers.borrow_mut().push(Transfer { access, value }))
    }

    fn call(&mut self, call: Call) {
        self.bus.call(call);
    }

    fn undefined_use(&mut self, used: UndefinedUse) -> Result<(), BusError> {
        self.bus.undefined_use(used)
    }
}

struct Round {
    steps: Vec<(u64, Role)>,
    transfers: Vec<Transfer>,
    /// At its end.
    registers: [u64; 32],
}

/// The step by which three numbers of `width` bits go up, if there is one.
fn even_step([a, b, c]: [u64; 3], width: u32) -> Option<i64> {
    let step = |from: u64, to: u64| (to.wrapping_sub(from) << (64 - width)) as i64 >> (64 - width);
    (step(a, b) == step(b, c)).then_some(step(a, b))
}

/// How many steps a guard can take from its first value and stay negative, zero or positive.
fn safe_steps(guard: [u64; 3]) -> Option<u64> {
    let (first, step) = (guard[0] as i64, even_step(guard, 64)?);
    let limit = match (first.signum(), step > 0) {
        (1, true) => i64::MAX,
        (1, false) => 1,
        (-1, true) => -1,
        (-1, false) => i64::MIN,
        _ => 0,
    };
    Some(first.abs_diff(limit).checked_div(step.unsigned_abs()).unwrap_or(u64::MAX))
}

fn registers_in(mask: u32) -> impl Iterator<Item = usize> {
    listed(mask).map(usize::from)
}

fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start < b.end && b.start < a.end
}

/// The moving stores of the last round that was watched.
#[derive(Default)]
struct Stream {
    stores: Vec<Transfer>,
    stride: i64,
    /// For a copy, how far above its destination each byte comes from.
    shift: Option<u64>,
}

/// How a loop goes on.
struct Forecast {
    rounds: u64,
    steps: Vec<(usize, i64)>,
    /// Each access to a cell, with the step of its value if it is a store.
    cells: Vec<(Transfer, Option<i64>)>,
    stream: Stream,
}

impl Forecast {
    fn of(rounds: &[Round; 3], width: u32) -> Option<Self> {
        let last = &rounds[2];
        let path = |step: &(u64, Role)| (step.0, step.1.writes, step.1.loads, step.1.stores);
        if rounds.iter().any(|it| !it.steps.iter().map(path).eq(last.steps.iter().map(path))) {
            return None;
        }
        let mut forecast = Self { rounds: u64::MAX, steps: Vec::new(), cells: Vec::new(), stream: Stream::default() };
        // The registers that hold what a moving load of this round brought, and those whose old value is read.
        let (mut carried, mut written, mut needed) = ([None::<(Access, i64)>; 32], 0, 0);
        let mut transfers = (0..).map(|index| rounds.each_ref().map(|round| round.transfers[index]));
        for (index, (_, role)) in last.steps.iter().enumerate() {
            for guard in 0..role.guards.len() {
                forecast.guard(rounds.each_ref().map(|round| round.steps[index].1.guards[guard]))?;
            }
            if registers_in(role.reads).any(|number| carried[number].is_some()) {
                return None;
            }
            needed |= (role.reads | role.stores) & !written;
            written |= role.writes | role.loads;
            for (number, seen) in registers_in(role.loads | role.stores).zip(&mut transfers) {
                let stride = even_step(seen.map(|it| it.access.address), width)?;
                if role.stores == 0 {
                    carried[number] = (stride != 0).then_some((seen[2].access, stride));
                }
                match (stride, role.stores) {
                    (0, _) if carried[number].is_none() => forecast.add_cell(seen, role.stores != 0)?,
                    (0, _) => return None,
                    (_, 0) => {}
                    _ => forecast.stream.add(seen, stride, carried[number])?,
                }
            }
            registers_in(role.writes).for_each(|number| carried[number] = None);
        }
        for number in registers_in(written) {
            match carried[number] {
                Some(_) if needed >> number & 1 != 0 => return None,
                Some(_) => {}
                None => {
                    forecast.steps.push((number, even_step(rounds.each_ref().map(|it| it.registers[number]), width)?))
                }
            }
        }
        // A load that is not stored again could have any effect on the bus.
        let copied = forecast.stream.shift.map_or(0, |_| forecast.stream.stores.len());
        let is_whole = last.transfers.len() == forecast.cells.len() + forecast.stream.stores.len() + copied;
        forecast.rounds = forecast.rounds.checked_sub(WATCHED_ROUNDS)?;
        is_whole.then_some(forecast)
    }

    fn guard(&mut self, values: [u64; 3]) -> Option<()> {
        self.rounds = self.rounds.min(safe_steps(values)?);
        Some(())
    }

    fn add_cell(&mut self, seen: [Transfer; 3], is_store: bool) -> Option<()> {
        let (values, width) = (seen.map(|it| it.value.bits), 8 * u32::from(seen[2].access.size));
        // Cutting a number down and extending it again is linear only while its sign stays.
        self.guard(values.map(|bits| bits << (64 - width)))?;
        let range = seen[2].access.range();
        let is_partly_shared =
            self.cells.iter().any(|(it, _)| it.access.range() != range && overlap(&it.access.range(), &range));
        self.cells.push((seen[2], even_step(values, width).filter(|_| is_store)));
        (!is_partly_shared).then_some(())
    }
}

impl Stream {
    fn add(&mut self, seen: [Transfer; 3], stride: i64, source: Option<(Access, i64)>) -> Option<()> {
        let store = seen[2].access;
        let is_plain = match source {
            Some((load, load_stride)) => (load.size, load_stride) == (store.size, stride),
            None => seen.iter().all(|it| it.value.bits == seen[2].value.bits),
        };
        let shift = source.map(|(load, _)| load.address.wrapping_sub(store.address));
        let is_alike = self.stores.is_empty() || (self.stride, self.shift) == (stride, shift);
        (self.stride, self.shift) = (stride, shift);
        self.stores.push(seen[2]);
        (is_plain && is_alike).then_some(())
    }

    /// What the last round covered, if it left no gap.
    fn block(&mut self) -> Option<Range<u64>> {
        self.stores.sort_by_key(|store| store.access.address);
        let block = self.stores.first()?.access.range().start..self.stores.last()?.access.range().end;
        let is_tiled =
            self.stores.array_windows().all(|[low, high]| low.access.range().end == high.access.range().start);
        (is_tiled && block.end - block.start == self.stride.unsigned_abs()).then_some(block)
    }

    /// Gives the bus as many of `rounds` as it takes and as stay clear of `fixed`. Returns their number.
    fn pour(&mut self, port: &mut Port, rounds: u64, fixed: &[Range<u64>]) -> u64 {
        let Some(block) = self.block() else { return 0 };
        let length = block.end - block.start;
        let bytes_of = |store: &Transfer| store.value.bits.to_le_bytes().into_iter().take(store.access.size.into());
        let pattern: Vec<u8> = self.stores.iter().flat_map(bytes_of).collect();
        let stores: Vec<Access> = self.stores.iter().map(|store| store.access).collect();
        let (mut done, mut count) = (0, BLOCK.div_ceil(length).min(rounds));
        let mut bytes = pattern.repeat(count as usize);
        while count > 0 {
            let size = count * length;
            let address = match self.stride > 0 {
                true => block.end.wrapping_add(done * length),
                false => block.start.wrapping_sub(done * length + size),
            };
            let (range, bytes) = (address..address.wrapping_add(size), &mut bytes[..size as usize]);
            let is_read = self.shift.is_none_or(|shift| {
                let is_apart = shift.cast_signed().unsigned_abs() >= size;
                let source = address.wrapping_add(shift)..range.end.wrapping_add(shift);
                let is_clear = is_apart && !source.is_empty() && !fixed.iter().any(|it| overlap(it, &source));
                is_clear && port.bus().load_block(source.start, stores[0].size, bytes)
            });
            let is_clear = !range.is_empty() && !fixed.iter().any(|it| overlap(it, &range));
            if is_clear && is_read && port.fill(Fill { address, bytes, stores: &stores, stride: self.stride }) {
                done += count;
                count = count.min(rounds - done);
            } else {
                count /= 4;
            }
        }
        done
    }
}

impl<P: Processor> Engine<P> {
    /// Runs at most `budget` instructions, and hardly any unless the core is in a loop that can be cut short.
    pub fn hurry(&mut self, bus: &mut dyn Bus, budget: u64) -> Stop {
        let transfers = RefCell::default();
        let watched = self.connected(&mut Recorder { bus, transfers: &transfers }, |engine, port, instructions| {
            let wait = engine.core.poll(port)?;
            port.poll_at = port.clock.instructions.saturating_add(wait.min(budget));
            transfers.take();
            let mut rounds = Vec::new();
            while rounds.len() < WATCHED_ROUNDS as usize
                && let Some(round) = engine.watch_round(port, instructions, &transfers)?
            {
                rounds.push(round);
            }
            // With a timer's interrupt due, a loop that stays in place may be waiting for it. Skipping time suits that
            // better than spending the caller's budget.
            let addresses = |round: &Round| round.transfers.iter().map(|it| it.access.address).collect::<Vec<_>>();
            if wait != u64::MAX && rounds.first().map(addresses) == rounds.last().map(addresses) {
                rounds.clear();
            }
            Ok((rounds, port.poll_at.saturating_sub(port.clock.instructions)))
        });
        let (rounds, budget) = match watched {
            Ok((rounds, budget)) => (<[Round; 3]>::try_from(rounds), budget),
            Err(stop) => return stop,
        };
        let Ok(rounds) = rounds else { return Stop::Budget };
        let skipped = self.with_port(bus, |core, port| skip(core, port, &rounds, budget));
        skipped.map_or_else(|stop| stop, |rest| self.run(bus, rest))
    }

    /// Runs until the core is back where it was. `None` as soon as it is plain that this is no linear loop.
    fn watch_round(
        &mut self,
        port: &mut Port,
        instructions: &mut [P::Instruction],
        transfers: &RefCell<Vec<Transfer>>,
    ) -> Result<Option<Round>, Stop> {
        let (head, mut steps) = (self.core.code_key(), Vec::new());
        let mut accesses = 0;
        while steps.is_empty() || self.core.code_key() != head {
            if steps.len() == LONGEST_ROUND || port.clock.instructions >= port.poll_at {
                return Ok(None);
            }
            port.pc = self.core.pc();
            // A breakpoint is never cached.
            let Some(instruction) = port.cached(self.core.code_key(), instructions) else { return Ok(None) };
            let Some(role) = self.core.role(instruction) else { return Ok(None) };
            steps.push((port.pc, role));
            self.core.execute(instruction, port)?;
            port.clock.instructions += 1;
            accesses += (role.loads | role.stores).count_ones() as usize;
        }
        let transfers = transfers.take();
        let is_plain = |it: &Transfer| it.value.is_defined() && it.access.address.is_multiple_of(it.access.size.into());
        // The core's own timers are read without the bus.
        let is_linear = transfers.len() == accesses && transfers.iter().all(is_plain);
        let registers = std::array::from_fn(|number| self.core.general(number as u8).bits);
        Ok(is_linear.then_some(Round { steps, transfers, registers }))
    }
}

/// Returns how many instructions must follow, to bring the carried data up to date.
fn skip<P: Processor>(core: &mut P, port: &mut Port, rounds: &[Round; 3], budget: u64) -> Result<u64, Stop> {
    let Some(Forecast { rounds: safe, steps, cells, mut stream }) = Forecast::of(rounds, core.width()) else {
        return Ok(0);
    };
    let last = &rounds[2];
    let length = last.steps.len() as u64;
    let mut count = safe.min((budget / length).saturating_sub(1));
    if count == 0 || !cells.iter().all(|(cell, step)| port.bus().is_plain(cell.access.range(), step.is_some())) {
        return Ok(0);
    }
    if !stream.stores.is_empty() {
        let code = last.steps.iter().map(|&(pc, _)| pc..pc.saturating_add(4));
        let fixed: Vec<_> = cells.iter().map(|(cell, _)| cell.access.range()).chain(code).collect();
        count = stream.pour(port, count, &fixed);
    }
    let advanced = |bits: u64, step: i64| Value::known(bits.wrapping_add(count.wrapping_mul(step as u64)));
    for (number, step) in steps {
        core.set_general(number as u8, advanced(last.registers[number], step));
    }
    port.clock.instructions += count * length;
    for (Transfer { access, value }, step) in cells.into_iter().filter_map(|(cell, step)| Some((cell, step?))) {
        port.pc = access.pc;
        port.store(access.address, access.size, advanced(value.bits, step))?;
    }
    Ok(length)
}
