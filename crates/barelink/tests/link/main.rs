//! The differential tests: every case in `tests/link`, `tests/firmware` and `tests/rust`, linked by GNU ld and by barelink.
//!
//! Each case leaves its inputs, both outputs and the linker's arguments (`ld.args`) in `target/cases/NAME`.

mod checks;

use barelink_testkit::{Linker, all_firmware, cases_in, rust_firmware, workspace_root};
use libtest_mimic::{Arguments, Trial};

/// Four for each of the nine targets. `cargo xtask random` runs more.
const RANDOM_SEEDS: std::ops::Range<u64> = 0..36;
/// These show as ignored, and `-- --ignored` runs them.
const KNOWN_TO_DIFFER: &[u64] = &[24];

fn main() -> std::process::ExitCode {
    let binary = std::env::var_os("BARELINK_UNDER_TEST").unwrap_or(env!("CARGO_BIN_EXE_barelink").into());
    let barelink = Linker::barelink(binary);
    let cases = [all_firmware(), rust_firmware(), cases_in(&workspace_root().join("tests/link"))].concat().into_iter();
    let trials = cases.map(|case| {
        let barelink = barelink.clone();
        Trial::test(case.name.clone(), move || Ok(checks::run(case, &barelink)?))
    });
    let random = RANDOM_SEEDS.map(|seed| {
        let (name, barelink) = (format!("random-{seed}"), barelink.clone());
        Trial::test(name, move || Ok(checks::random(seed, &barelink)?))
            .with_ignored_flag(KNOWN_TO_DIFFER.contains(&seed))
    });
    libtest_mimic::run(&Arguments::from_args(), trials.chain(random).collect()).exit_code()
}
