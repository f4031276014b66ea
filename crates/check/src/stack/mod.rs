//! Worst-case stack depth, from the machine code alone.
//!
//! [`walk`] follows one routine's control flow with what is [`state::Known`] about each register, and finds its frame
//! and its calls. [`graph`] adds the frames up along the calls. [`roots`] says where to start, and [`room`] how much
//! stack the layout leaves.
//!
//! What cannot be bounded is listed as an [`Unknown`], and makes every depth that includes it a lower bound.

mod arm;
mod blocks;
mod graph;
mod image;
mod report;
mod riscv;
mod room;
mod roots;
mod routine;
mod state;
mod walk;

use barelink_diag::catalog::stack::NOT_MEASURABLE;
use barelink_diag::{Diagnostic, Result};

use crate::Subject;
use crate::program::Program;
use graph::Graph;
use image::Image;
pub use report::{Cause, Function, Report, Role, Root, Stack, Step, Unknown, Verdict};

/// What the user knows and the machine code does not show. Functions go by their symbols or demangled names.
#[derive(Clone, Debug)]
pub struct Hints {
    /// For a function, all that its indirect calls can reach.
    pub calls: Vec<(String, Vec<String>)>,
    /// For a function or a ROM address, the bytes that it needs with all that it calls.
    pub depths: Vec<(String, u64)>,
    /// More functions to measure, such as an RTOS's tasks.
    pub roots: Vec<String>,
    /// How many handlers can be active at once.
    pub nesting: usize,
}

impl Default for Hints {
    fn default() -> Self {
        Self { calls: Vec::new(), depths: Vec::new(), roots: Vec::new(), nesting: 1 }
    }
}

pub fn analyse(subject: Subject, hints: &Hints) -> Result<Report> {
    subject.firmware.symbols()?;
    let program = Program::new(subject)?;
    let image = Image::new(&program).map_err(|cause| {
        Diagnostic::error(&NOT_MEASURABLE, format!("cannot measure the stack of `{}`: {cause}", subject.firmware.name))
    })?;
    let starts = roots::declared(&program, &image, hints)?;
    let mut graph = Graph::build(&image, hints, starts.iter().map(|start| start.entry))?;
    let starts = roots::with_discovered(starts, &mut graph);
    barelink_image::parallel::release();
    graph.add_up();

    let roots: Vec<Root> = starts.iter().map(|start| graph.root(start)).collect();
    let stacks = room::stacks(&program, &graph, &starts, &roots, hints.nesting);
    Ok(Report::new(roots, stacks, graph.unknowns(&starts), graph.functions()))
}
