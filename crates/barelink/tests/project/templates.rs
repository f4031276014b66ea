//! Every template builds without a warning, and does what it says.

use std::process::Command;
use std::time::Duration;

use barelink_testkit::{Outcome, Run, entries, rust, scratch, target_folder, tool, write};

use crate::{CHIPS, Project, assert_fails_with, barelink};

const GOALS: &str = "--until ping --blinks 2";

#[track_caller]
fn assert_greets_echoes_and_blinks(chip: &str, outcome: Outcome) {
    let led = ["PD22", "PA5", "P0.10"][CHIPS.iter().position(|&name| name == chip).unwrap()];
    let blinks = format!("[0.250 s] pin {led} goes high\n[0.500 s] pin {led} goes low\n");
    assert!(outcome.stderr.contains(&blinks) && outcome.stderr.contains("boot proof: pass"), "{outcome}");
    assert!(!outcome.stderr.replace("RWX permissions", "\0").lines().any(is_complaint), "{outcome}");
    assert_eq!(outcome.expect_success(), format!("Hello from blink on the {}\nping\n", chip.to_uppercase()));
}

/// GNU ld's remark about a program that runs from RAM is none.
fn is_complaint(line: &str) -> bool {
    line.contains("warning") && !line.ends_with('\0')
}

#[track_caller]
fn assert_greets_on_qemu(project: &Project) {
    let mut qemu = tool("qemu-system-arm");
    qemu.args("-M netduinoplus2 -nic none -display none -monitor none -serial null -serial stdio -kernel".split(' '));
    qemu.arg(project.root.join("build/debug/blink.elf"));
    // It never ends by itself, and a busy machine may need the longer time.
    let greets =
        |seconds| qemu.outcome_within(Duration::from_secs(seconds)).stdout == "Hello from blink on the STM32F411RE\r\n";
    assert!([1, 20].into_iter().any(greets));
}

#[test]
fn c_runs_from_either_linker() {
    for chip in CHIPS {
        let project = Project::new(chip, "c");
        assert_greets_echoes_and_blinks(chip, project.simulate(&format!("{GOALS} --gnu-ld"), "ping\r"));
        let reference = project.read("build/debug/blink.bin");
        assert_greets_echoes_and_blinks(chip, project.simulate(GOALS, "ping\r"));
        let ours = project.read("build/debug/blink.bin");
        assert!(if chip == "f133" { ours.len() <= reference.len() } else { ours == reference }, "{chip}");
        if chip == "stm32f411re" {
            assert_greets_on_qemu(&project);
        }
    }
}

#[test]
fn cpp_runs_from_either_compiler() {
    for chip in CHIPS {
        let project = Project::new(chip, "cpp");
        assert_greets_echoes_and_blinks(chip, project.simulate(&format!("{GOALS} --compiler clang"), "ping\r"));
        project.edit("barelink.toml", "\"-Wextra\"", "\"-Wextra\", \"-flto\"");
        assert_greets_echoes_and_blinks(chip, project.simulate(&format!("{GOALS} --release"), "ping\r"));
    }
}

#[test]
fn rust_runs_from_barelink_and_from_cargo() {
    for (chip, triple) in [("f133", "riscv64gc-unknown-none-elf"), ("stm32f411re", "thumbv7em-none-eabihf")] {
        let project = Project::new(chip, "rust");
        let installed = std::path::Path::new(env!("CARGO_BIN_EXE_barelink")).with_file_name("");
        let with_target = |mut command: Command| {
            command.env("PATH", rust::path_with(&[installed.clone(), rust::programs_for(triple)]));
            command.env("CARGO_TARGET_DIR", target_folder("rust-firmware")).current_dir(&project.root);
            command
        };
        let run = with_target(project.barelink(&format!("run --sim --timeout 60 {GOALS}")));
        assert_greets_echoes_and_blinks(chip, project.type_into(run, "ping\r"));
        assert!(String::from_utf8_lossy(&project.read("build/debug/blink.map")).contains(".text"));
        if chip == "stm32f411re" {
            assert_greets_on_qemu(&project);
        }

        project.edit(
            "src/main.rs",
            "let mut led",
            "unsafe { (0x7000_0000 as *const u32).read_volatile() };\nlet mut led",
        );
        let mut cargo = with_target(barelink_testkit::tool("cargo"));
        let output = cargo.args(["run", "--release", "--", "--sim", "--timeout=60", "--until=Fault: "]).run();
        assert!(output.starts_with("Hello") && output.contains(" at pc=0x"), "{output}");
    }
}

#[test]
fn the_c_library_and_the_fault_handlers_work() {
    let faults = ["load access fault", "HardFault", "data abort", "HardFault"];
    let libraries = ["picolibc", "newlib-nano", "newlib-nano", "picolibc"];
    for ((chip, libc), fault) in CHIPS.into_iter().chain(["stm32f411re"]).zip(libraries).zip(faults) {
        let project = Project::new(chip, "c");
        if chip != "f133" {
            project.edit("barelink.toml", "newlib-nano", libc);
        }
        project.replace_main("runtime.c");
        for options in ["--until never", "--until never --release"] {
            let outcome = project.simulate(options, "a line\r");
            assert_eq!(outcome.stderr.contains("shrink"), options.ends_with("release"), "{outcome}");
            let expected = "data 42 7, bss 0, constructors ab, float 3\nmalloc stops at the stack: yes\nread a line\n";
            assert_eq!((outcome.code, outcome.stdout.as_str()), (Some(3), expected), "{outcome}");
        }

        project.replace_main("fault.c");
        let outcome = project.simulate("--force", "");
        assert_fails_with(&outcome, &["the core faulted", "in `main` (main.c:5)", "stopped after a fault"]);
        let pc = outcome.stderr.split("the program is at ").nth(1).map(|rest| &rest[..10]).unwrap();
        assert!(outcome.stdout.starts_with(&format!("\nFault: {fault} at pc={pc}, ")), "{outcome}");
    }
}

#[test]
fn other_cortex_m_chips_greet_through_semihosting() {
    for (chip, language) in [("LPC810M021", "c"), ("STM32L552ZE", "cpp"), ("RP2040", "c")] {
        let project = Project::new(chip, language);
        let output = project.barelink("run --sim --timeout 60").run();
        assert!(output.starts_with(&format!("Hello from blink on the {chip}")), "{output}");
    }
}

#[test]
fn new_overwrites_nothing() {
    let folder = scratch();
    let new = |line: &str| barelink().current_dir(&folder).arg("new").args(line.split(' ')).outcome();
    write(&folder.path().join("notes"), "mine");
    assert_fails_with(&new(". --chip f133"), &["P002"]);
    assert_fails_with(&new("notes --chip f133"), &["not an empty folder"]);
    assert_fails_with(&new("a\"b --chip f133"), &["cannot name a project"]);
    assert_fails_with(&new("blink --chip lpc2148 --lang rust"), &["no Rust template"]);
    assert_fails_with(&new("blink --chip f1333"), &["f1333"]);
    assert_eq!(entries(folder.path()), [folder.path().join("notes")]);

    std::fs::create_dir(folder.path().join("blink")).unwrap();
    new("blink --chip f133").expect_success();
    write(&folder.path().join("blink/link.ld"), "mine");
    assert_fails_with(&new("blink --chip f133"), &["not an empty folder"]);
    assert_eq!(barelink_testkit::read(&folder.path().join("blink/link.ld")), b"mine");
}
