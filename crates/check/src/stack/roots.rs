//! Where execution starts: reset, `main`, the interrupt handlers and what the user names.

use std::collections::BTreeMap;

use barelink_diag::Result;

use super::Hints;
use super::graph::Graph;
use super::image::Image;
use super::report::Role;
use crate::code;
use crate::program::Program;
use crate::start::{self, Start as Boot};

/// The exception vectors of an ARM7 and its successors, after reset. Number 5 is unused.
const CLASSIC_VECTORS: [usize; 6] = [1, 2, 3, 4, 6, 7];

pub struct Start {
    pub entry: u64,
    pub role: Role,
    /// The numbers of the exceptions that lead here, where a table tells them.
    pub vectors: Vec<usize>,
}

impl Start {
    fn new(entry: u64, role: Role) -> Self {
        Self { entry, role, vectors: Vec::new() }
    }
}

/// Those that the image's tables and the user name.
pub fn declared(program: &Program, image: &Image, hints: &Hints) -> Result<Vec<Start>> {
    let mut handlers: BTreeMap<u64, Vec<usize>> = BTreeMap::new();
    let mut reset = match program.start() {
        Boot::Vectors(table) => {
            for (number, vector) in table.handlers().filter(|&(number, _)| number > 1) {
                handlers.entry(vector | 1).or_default().push(number);
            }
            table.words[1] | 1
        }
        Boot::Code(entry) if program.is_cortex_m() => *entry,
        _ => program.firmware.entry().0,
    };
    let first = program.first;
    let is_jump = |number: usize| first.data.get(4 * number..).is_some_and(|it| start::begins_with_jump(program, it));
    // Some entries may be anything, such as a handler that starts in the table itself.
    if program.is_classic_arm() && is_jump(0) && CLASSIC_VECTORS.into_iter().filter(|&it| is_jump(it)).count() >= 3 {
        reset = code::destination(program, first.run_address.0).unwrap_or(reset);
        for number in CLASSIC_VECTORS {
            let slot = first.run_address.0 + 4 * number as u64;
            handlers.entry(code::destination(program, slot).unwrap_or(slot)).or_default().push(number);
        }
    }
    let mut starts = vec![Start::new(reset, Role::Reset)];
    starts.extend(program.firmware.symbol("main").map(|main| Start::new(image.place_of(main), Role::Main)));
    // An unused vector may simply restart the program, on a new stack.
    let handlers = handlers.into_iter().filter(|(entry, _)| *entry != reset);
    starts.extend(handlers.map(|(entry, vectors)| Start { entry, role: Role::Handler, vectors }));
    for name in &hints.roots {
        starts.extend(image.named(name)?.into_iter().map(|entry| Start::new(entry, Role::Task)));
    }
    Ok(starts)
}

/// Adds the handlers that only the code gives away: what is written to a trap vector register, and functions that
/// nothing calls and that end in a return from interrupt.
pub fn with_discovered(mut starts: Vec<Start>, graph: &mut Graph) -> Vec<Start> {
    let image = graph.image;
    let vectors = graph.nodes.iter().flat_map(|node| &node.routine.trap_vectors);
    // The low bits are the mode. Above 1, vendors differ in what the table holds.
    let vectors = vectors.filter(|&vector| vector & 2 == 0 && image.is_code(vector & !3)).map(|vector| vector & !3);
    let is_function = |entry: u64| image.function_at(entry).is_some();
    let returning = graph.nodes.iter().filter(|it| it.routine.ends_interrupt && !it.is_called && is_function(it.entry));
    let mut found: Vec<u64> = vectors.chain(returning.map(|node| node.entry)).collect();
    let known: foldhash::HashSet<u64> = starts.iter().map(|start| start.entry).collect();
    found.retain(|entry| !known.contains(entry));
    found.sort_unstable();
    found.dedup();
    graph.explore(found.iter().copied());
    starts.extend(found.into_iter().map(|entry| Start::new(entry, Role::Handler)));
    starts
}
