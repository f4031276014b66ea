//! The static rules: what can be seen in an image without running it. Each file holds the rules for one subject.

mod chip;
mod constructors;
mod handlers;
mod instruction_set;
mod jump_table;
mod load;
pub mod speed;
mod spelling;
pub mod stack_top;
pub mod vectors;

use crate::Finding;
use crate::program::Program;

/// `is_thorough` adds a rule that reads the symbols of a sound image too.
pub fn apply(program: &Program, is_thorough: bool) -> Vec<Finding> {
    let mut findings = Vec::new();
    if let Some(finding) = chip::architecture(program) {
        return vec![finding];
    }
    findings.extend(instruction_set::check(program));
    speed::check(program, &mut findings);
    if program.is_hosted() {
        return findings;
    }
    vectors::check(program, &mut findings);
    findings.extend(jump_table::check(program).map(Finding::suspect));
    stack_top::check(program, &mut findings);
    load::check(program, &mut findings);
    chip::check(program, &mut findings);
    handlers::check(program, is_thorough, &mut findings);
    findings.extend(constructors::check(program));
    findings
}
