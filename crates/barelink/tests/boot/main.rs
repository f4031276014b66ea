//! The boot checks, through `barelink ld --check` and `barelink check`.

mod cases;
mod command;
mod mutation;
mod project;

use std::path::Path;

use barelink_testkit::{Linker, Outcome, Run, all_firmware, tool};
use libtest_mimic::{Arguments, Trial};
use serde_json::Value;

const BARELINK: &str = env!("CARGO_BIN_EXE_barelink");

fn main() -> std::process::ExitCode {
    let mut trials = cases::trials();
    trials.extend(command::trials());
    trials.push(trial("mutants", mutation::verdicts_agree_with_qemu));
    for case in all_firmware().into_iter().filter(|case| case.output.is_some()) {
        trials.push(trial(format!("firmware::{}", case.name), || {
            let build = case.build();
            let report = check_json(&build.link(&Linker::Gnu, &[]), &[]);
            assert_eq!(
                (&report["verdict"], &report["findings"]),
                (&"pass".into(), &Value::Array(Vec::new())),
                "{report:#}"
            );
            let (_, link) = build.try_link(&Linker::barelink(BARELINK), &["-Wl,--check"]);
            assert!(link.succeeded() && !link.stderr.contains("[B0"), "{link}");
        }));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn trial(name: impl Into<String>, test: impl FnOnce() + Send + 'static) -> Trial {
    Trial::test(name, || {
        test();
        Ok(())
    })
}

/// Runs `barelink check` in the file's folder.
fn check(elf: &Path, options: &[&str]) -> Outcome {
    tool(BARELINK).current_dir(elf.with_file_name(".")).arg("check").arg(elf).args(options).outcome()
}

fn check_json(elf: &Path, options: &[&str]) -> Value {
    let outcome = check(elf, &[options, &["--json"]].concat());
    let report: Value = serde_json::from_str(&outcome.stdout).unwrap_or_else(|_| panic!("{outcome}"));
    assert_eq!(outcome.code, Some((report["verdict"] == "fault").into()), "{outcome}");
    report
}
