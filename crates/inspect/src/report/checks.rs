//! What the HTML report says of the boot check and the stack. An image that cannot be checked still gets its report.

use barelink_check::{Gravity, Subject, Verdict, stack};
use barelink_chips::Chip;
use barelink_diag::Diagnostic;
use barelink_image::Firmware;

use super::text::grouped;

pub struct Boot {
    pub verdict: Verdict,
    /// One sentence on how far the check got.
    pub summary: String,
    pub findings: Vec<Diagnostic>,
}

pub struct Stack {
    /// On its depth and room.
    pub summary: String,
    /// The deepest path: each function with the bytes of its frame.
    pub path: Vec<(String, u64)>,
}

pub struct Checks {
    pub(super) boot: Boot,
    pub(super) stack: Stack,
}

impl Checks {
    pub fn run<'a>(firmware: &'a Firmware<'a>, chip: Option<&'a Chip>) -> Self {
        let subject = Subject { firmware, chip, record: None, script: None };
        let boot = match barelink_check::check(subject, None) {
            Ok(report) => Boot {
                verdict: report.verdict(),
                summary: report.summary(),
                findings: report.findings.iter().map(|finding| finding.diagnostic(Gravity::Fault)).collect(),
            },
            Err(error) => Boot { verdict: Verdict::Unknown, summary: error.message.clone(), findings: Vec::new() },
        };
        let without_path = |summary: &str| Stack { summary: summary.into(), path: Vec::new() };
        let stack = match stack::analyse(subject, &stack::Hints::default()) {
            Ok(report) => deepest(&report).unwrap_or_else(|| without_path("No entry point was found.")),
            Err(error) => without_path(&error.message),
        };
        Self { boot, stack }
    }
}

fn deepest(report: &stack::Report) -> Option<Stack> {
    let bytes =
        |count, is_complete| format!("{} {} bytes", if is_complete { "at most" } else { "at least" }, grouped(count));
    // Of equals, the first root is the one nearest to reset.
    let root = report.roots.iter().rev().max_by_key(|root| root.depth)?;
    let mut summary = format!("`{}` needs {}.", root.name, bytes(root.depth, root.complete));
    if let Some(stack) = report.stacks.first() {
        let room = stack.room.map(|room| format!(", and has room for {}", grouped(room))).unwrap_or_default();
        summary += &format!(" With handlers, the stack needs {}{room}.", bytes(stack.needs, stack.complete));
    }
    if !root.complete {
        summary += " `barelink stack` lists what cannot be bounded.";
    }
    Some(Stack { summary, path: root.path.iter().map(|step| (step.function.clone(), step.frame)).collect() })
}
