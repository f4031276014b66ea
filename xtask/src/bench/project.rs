//! The `project` group: a build with nothing to do, and the simulated boards' speed.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use barelink_testkit::{Run, empty_folder, read, target_folder, tool, workspace_root, write};

use super::Bench;
use super::measure::{self, verdict};

const IDLE_BUILD_GOAL_MS: f64 = 20.0;
const GOAL_MILLIONS_A_SECOND: f64 = 50.0;
/// The size of the large project.
const EXTRA_SOURCES: usize = 300;

pub fn run(bench: &Bench) -> Result<()> {
    let chips = ["f133", "stm32f411re", "lpc2148"].into_iter().filter(|chip| bench.wants(&format!("project/{chip}")));
    for chip in chips {
        let folder = target_folder("bench").join(format!("project-{chip}"));
        empty_folder(&folder);
        let barelink = |line: &str| {
            let mut command = tool(&bench.barelink);
            command.current_dir(&folder).args(line.split(' '));
            command
        };
        barelink(&format!("new . --chip {chip}")).run();
        println!("| {chip} | Measured | Goal |\n|---|--:|---|");
        idle_build("the new project", &barelink)?;
        simulation("the new project, polling its UART and timer", "--blinks 12", &barelink)?;
        write(&folder.join("src/main.c"), read(&workspace_root().join("tests/project/workload.c")));
        simulation("sorting and formatting", "--release", &barelink)?;
        if chip == "stm32f411re" {
            add_sources(&folder);
            idle_build(&format!("{EXTRA_SOURCES} more sources"), &barelink)?;
        }
        println!();
    }
    Ok(())
}

fn add_sources(folder: &Path) {
    for index in 0..EXTRA_SOURCES {
        let text =
            format!("#include <stdio.h>\n#include \"gpio.h\"\nvoid show{index}(void) {{ puts(\"{index}\"); }}\n");
        write(&folder.join(format!("src/part{index}.c")), text);
    }
}

fn idle_build(subject: &str, barelink: &dyn Fn(&str) -> Command) -> Result<()> {
    let [time] = measure::in_turn([barelink("build")])?.map(|time| time.milliseconds);
    println!("| A build with nothing to do: {subject} | {time:.1} ms | {} |", verdict(time < IDLE_BUILD_GOAL_MS));
    Ok(())
}

/// The time is the whole command's, loading included.
fn simulation(subject: &str, options: &str, barelink: &dyn Fn(&str) -> Command) -> Result<()> {
    let line = format!("run --sim --timeout 600 --json {options}");
    let report: serde_json::Value = serde_json::from_str(&barelink(&line).run())?;
    let instructions = report["instructions"].as_f64().context("the report has no count of instructions")?;
    let [rate] = measure::in_turn([barelink(&line)])?.map(|time| instructions / time.milliseconds / 1e3);
    println!("| Simulating {subject} | {rate:.0} M instructions/s | {} |", verdict(rate >= GOAL_MILLIONS_A_SECOND));
    Ok(())
}
