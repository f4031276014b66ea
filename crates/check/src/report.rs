//! What a check found.

use barelink_diag::{Code, Diagnostic, Severity};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gravity {
    /// Probably a mistake, but the image may well start.
    Suspect,
    Fault,
    /// A fault that refuses even a link that asked for no check.
    Refusal,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub gravity: Gravity,
    diagnostic: Diagnostic,
}

impl Finding {
    pub(crate) fn new(gravity: Gravity, diagnostic: Diagnostic) -> Self {
        Self { gravity, diagnostic }
    }

    pub(crate) fn fault(diagnostic: Diagnostic) -> Self {
        Self::new(Gravity::Fault, diagnostic)
    }

    pub(crate) fn suspect(diagnostic: Diagnostic) -> Self {
        Self::new(Gravity::Suspect, diagnostic)
    }

    pub fn is_fault(&self) -> bool {
        self.gravity >= Gravity::Fault
    }

    pub fn code(&self) -> &'static Code {
        self.diagnostic.code
    }

    /// An error if the finding is at least as grave as `errors_from`, and otherwise a warning.
    pub fn diagnostic(&self, errors_from: Gravity) -> Diagnostic {
        let mut diagnostic = self.diagnostic.clone();
        diagnostic.severity = if self.gravity >= errors_from { Severity::Error } else { Severity::Warning };
        diagnostic
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Pass,
    Fault,
    Unknown,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Fault => "fault",
            Self::Unknown => "unknown",
        }
    }
}

/// How the run in the simulator went.
#[derive(Clone, Debug, Default)]
pub struct Proof {
    /// Such as "`main`".
    pub goal: String,
    /// The instructions from reset to the goal, if the run got there.
    pub instructions_to_goal: Option<u64>,
    /// The stack pointer there, if it was set.
    pub stack_at_goal: Option<u64>,
    /// A Cortex-M's main stack pointer, which its handlers use.
    pub handler_stack_at_goal: Option<u64>,
    pub instructions: u64,
    pub bytes_copied: u64,
    pub bytes_cleared: u64,
    pub constructors: usize,
    /// Why the run proves nothing, if so.
    pub unknown: Option<String>,
    /// What the run took on trust.
    pub assumptions: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Report {
    pub findings: Vec<Finding>,
    pub proof: Proof,
}

impl Report {
    /// The verdict and its grounds, in one line.
    pub fn summary(&self) -> String {
        let Proof { goal, bytes_copied, bytes_cleared, constructors, .. } = &self.proof;
        let counted = |count: usize, noun: &str| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
        let grounds = match (self.verdict(), &self.proof.unknown) {
            (Verdict::Fault, _) => counted(self.findings.iter().filter(|it| it.is_fault()).count(), "fault") + " found",
            (_, Some(reason)) => reason.clone(),
            (_, None) => format!(
                "reaches {goal} after {} instructions, with {bytes_copied} bytes to copy, {bytes_cleared} to clear and {} run",
                self.proof.instructions_to_goal.unwrap_or_default(),
                counted(*constructors, "constructor")
            ),
        };
        format!("{}: {grounds}", self.verdict().name())
    }

    pub fn verdict(&self) -> Verdict {
        if self.findings.iter().any(Finding::is_fault) {
            Verdict::Fault
        } else if self.proof.unknown.is_some() {
            Verdict::Unknown
        } else {
            Verdict::Pass
        }
    }
}
