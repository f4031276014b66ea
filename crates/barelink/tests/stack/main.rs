//! `barelink stack`, against GCC's own figures, against the simulator, and on what it must call unknown.

#[allow(dead_code)]
#[path = "../../../sim/tests/cores/board.rs"]
mod board;
mod measured;
mod verdicts;

use std::path::{Path, PathBuf};

use barelink_testkit::{Outcome, Run, Target, tool};
use serde_json::Value;

fn stack(elf: &Path, arguments: &[&str]) -> Outcome {
    tool(env!("CARGO_BIN_EXE_barelink")).arg("stack").arg(elf).args(arguments).outcome()
}

fn report(elf: &Path, arguments: &[&str]) -> Value {
    let outcome = stack(elf, &[arguments, &["--json"]].concat());
    serde_json::from_str(&outcome.stdout).unwrap_or_else(|_| panic!("{}", outcome.stderr))
}

fn list<'a>(report: &'a Value, key: &str) -> &'a [Value] {
    report[key].as_array().unwrap()
}

#[track_caller]
fn named<'a>(report: &'a Value, key: &str, name: &str) -> &'a Value {
    list(report, key).iter().find(|it| it["name"] == name).unwrap_or_else(|| panic!("no {name} in {key}"))
}

/// Compiles and links one source file in `folder`, with libgcc alone.
fn build(target: &str, source: &Path, flags: &str, folder: &Path) -> PathBuf {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stack").join(source);
    let mut gcc = Target::named(target).gcc();
    gcc.current_dir(folder).args(flags.split(' ')).arg("-nostdlib").arg(source).args(["-lgcc", "-o", "a.out"]).run();
    folder.join("a.out")
}
