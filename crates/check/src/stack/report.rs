//! The result of the stack analysis, as data and as text.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use barelink_diag::Diagnostic;
use barelink_diag::catalog::stack::OVERFLOW;
use serde::Serialize;

use crate::wording::hex;

/// The text shows this many functions for each cause; the JSON has all.
const NAMES_SHOWN: usize = 8;
const STEPS_SHOWN: usize = 40;

#[derive(Clone, Debug, Serialize)]
pub struct Report {
    pub format: u32,
    pub verdict: Verdict,
    /// `main`'s first.
    pub stacks: Vec<Stack>,
    pub roots: Vec<Root>,
    /// What the roots lead to that cannot be bounded.
    pub unknowns: Vec<Unknown>,
    pub functions: Vec<Function>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Fits,
    Overflows,
    Unknown,
}

#[derive(Clone, Debug, Serialize)]
pub struct Stack {
    pub name: &'static str,
    pub top: Option<u64>,
    pub limit: Option<u64>,
    pub limited_by: Option<String>,
    pub room: Option<u64>,
    pub needs: u64,
    /// The part of `needs` that handlers and their exception frames take.
    pub for_handlers: u64,
    /// If not, `needs` is a lower bound. The same goes for each `complete` and `depth` below.
    pub complete: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Reset,
    Main,
    Handler,
    /// Named by the user.
    Task,
}

#[derive(Clone, Debug, Serialize)]
pub struct Root {
    pub name: String,
    pub address: u64,
    pub role: Role,
    pub vectors: Vec<usize>,
    pub depth: u64,
    pub complete: bool,
    pub path: Vec<Step>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Step {
    pub function: String,
    /// What it has on the stack while the next one runs.
    pub frame: u64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Function {
    pub name: String,
    pub address: u64,
    /// If `variable`, only the fixed part.
    pub frame: u64,
    pub variable: bool,
    pub depth: u64,
    pub complete: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Unknown {
    pub cause: Cause,
    pub function: String,
    pub address: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    IndirectCall,
    Recursion,
    VariableFrame,
    StackSwitch,
    OutsideImage,
    UnknownInstruction,
    TooComplex,
}

impl Cause {
    /// Comes before a list of functions.
    fn heading(self) -> &'static str {
        match self {
            Self::IndirectCall => "indirect calls in",
            Self::Recursion => "recursion in",
            Self::VariableFrame => "a variable frame in",
            Self::StackSwitch => "a switch of stacks in",
            Self::OutsideImage => "code outside the image at",
            Self::UnknownInstruction => "an unknown instruction in",
            Self::TooComplex => "too many paths in",
        }
    }
}

impl Stack {
    fn overflows(&self) -> bool {
        self.room.is_some_and(|room| self.needs > room)
    }
}

fn bytes(depth: u64, complete: bool) -> String {
    if complete { format!("{depth} bytes") } else { format!("at least {depth} bytes") }
}

impl Report {
    pub(super) fn new(roots: Vec<Root>, stacks: Vec<Stack>, unknowns: Vec<Unknown>, functions: Vec<Function>) -> Self {
        let verdict = if stacks.iter().any(Stack::overflows) {
            Verdict::Overflows
        } else if stacks.iter().all(|stack| stack.complete && stack.room.is_some()) {
            Verdict::Fits
        } else {
            Verdict::Unknown
        };
        Self { format: 1, verdict, stacks, roots, unknowns, functions }
    }

    /// An error for each stack that the worst case does not fit.
    pub fn overflows(&self) -> impl Iterator<Item = Diagnostic> {
        self.stacks.iter().filter(|stack| stack.overflows()).map(|stack| {
            let (needs, room) = (bytes(stack.needs, stack.complete), stack.room.unwrap_or(0));
            Diagnostic::error(&OVERFLOW, format!("the stack of {} can need {needs}, and has {room}", stack.name))
                .help("give it more room, or take the largest frame of the deepest path off the stack")
        })
    }

    fn write_path(out: &mut fmt::Formatter, root: &Root) -> fmt::Result {
        writeln!(out, "\nDeepest path from {}\n  total  frame", root.name)?;
        let mut total = 0u64;
        for (index, step) in root.path.iter().enumerate() {
            total = total.saturating_add(step.frame);
            if index < STEPS_SHOWN || index + 1 == root.path.len() {
                writeln!(out, "{total:>7}{:>7}  {}", step.frame, step.function)?;
            } else if index == STEPS_SHOWN {
                writeln!(out, "{:16}and {} more, then", "", root.path.len() - STEPS_SHOWN - 1)?;
            }
        }
        Ok(())
    }

    fn write_unknowns(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut by_cause: BTreeMap<Cause, Vec<&str>> = BTreeMap::new();
        self.unknowns.iter().for_each(|it| by_cause.entry(it.cause).or_default().push(&it.function));
        writeln!(out, "\nUnknown, and not counted")?;
        for (cause, mut names) in by_cause {
            names.dedup();
            write!(out, "  {} {}", cause.heading(), names[..names.len().min(NAMES_SHOWN)].join(", "))?;
            if names.len() > NAMES_SHOWN {
                write!(out, " and {} more (see --json)", names.len() - NAMES_SHOWN)?;
            }
            writeln!(out)?;
        }
        writeln!(out, "  Supply targets with --calls FUNCTION=TARGET,... and bounds with --depth FUNCTION=BYTES.")
    }
}

impl Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "{:>10}  from", "depth")?;
        for root in &self.roots {
            let role = match (root.role, &root.vectors[..]) {
                (Role::Reset, _) => " (reset)".into(),
                (Role::Handler, []) => " (handler)".into(),
                (Role::Handler, [vector]) => format!(" (vector {vector})"),
                (Role::Handler, vectors) => format!(" ({} vectors)", vectors.len()),
                _ => String::new(),
            };
            let depth = if root.complete { root.depth.to_string() } else { format!("{} + ?", root.depth) };
            writeln!(out, "{depth:>10}  {}{role}", root.name)?;
        }
        let deepest =
            |roles: &[Role]| self.roots.iter().filter(|it| roles.contains(&it.role)).max_by_key(|it| it.depth);
        let main = self.roots.iter().find(|it| it.role == Role::Main);
        // Start-up's own path is of interest only if it does not go through `main`.
        let reset = deepest(&[Role::Reset]).filter(|it| {
            main.is_none_or(|main| it.depth > main.depth && it.path.iter().all(|step| step.function != main.name))
        });
        let tasks = self.roots.iter().filter(|it| it.role == Role::Task);
        for root in
            [main, reset, deepest(&[Role::Handler])].into_iter().flatten().chain(tasks).filter(|it| it.depth > 0)
        {
            Self::write_path(out, root)?;
        }
        if !self.unknowns.is_empty() {
            self.write_unknowns(out)?;
        }
        writeln!(out)?;
        for stack in &self.stacks {
            write!(out, "The stack of {} needs {}", stack.name, bytes(stack.needs, stack.complete))?;
            if stack.for_handlers > 0 && stack.for_handlers < stack.needs {
                write!(out, ", {} of them for interrupts", stack.for_handlers)?;
            }
            match (stack.top, stack.room, &stack.limited_by) {
                (Some(top), Some(room), Some(limit)) => {
                    writeln!(out, ".\nIt has {room}, from {} down to {limit}.", hex(top))?
                }
                (Some(top), ..) => writeln!(out, ".\nIt starts at {}; --chip may tell where it must end.", hex(top))?,
                _ => writeln!(out, ".\nThe image does not show where it starts.")?,
            }
        }
        writeln!(
            out,
            "{}",
            match self.verdict {
                Verdict::Fits => "fits: the worst case is within the room",
                Verdict::Overflows => "overflows: the worst case needs more than the room",
                Verdict::Unknown => "unknown: the worst case or the room has no bound",
            }
        )
    }
}
