//! The `check` group: what the static rules add to a link, and how long the boot proof takes.

use std::process::Command;

use anyhow::Result;
use barelink_testkit::{Linker, firmware, response_file, target_folder, tool, write};

use super::{Bench, measure};

/// Firmware, and the milliseconds that its proof may take.
const PROGRAMS: [(&str, f64); 5] =
    [("printf-m0-nano", 3.0), ("printf-m4f", 3.0), ("picolibc-rv32", 3.0), ("iostream-m4f", 20.0), ("sqlite-m3", 20.0)];
const MOST_PERCENT_FOR_RULES: f64 = 5.0;

pub fn run(bench: &Bench) -> Result<()> {
    let wanted: Vec<_> = PROGRAMS.iter().filter(|(name, _)| bench.wants(&format!("check/{name}"))).collect();
    if wanted.is_empty() {
        return Ok(());
    }
    println!("| Program | `ld --no-check` | Static rules add | `--check` adds | `barelink check` | Goal |");
    println!("|---|--:|--:|--:|--:|---|");
    for &(name, limit) in wanted {
        let folder = target_folder("bench").join(format!("check-{name}"));
        let build = firmware(name).build_in(&folder);
        write(&folder.join("ld.args"), response_file::render(&build.ld_arguments()));
        let link = |options: &[&str]| -> Command {
            let mut command = Linker::barelink(&bench.barelink).command(build.case.target.arch);
            command.current_dir(&folder).args(["@ld.args", "-o", "out.elf"]).args(options);
            command
        };
        let mut check = tool(&bench.barelink);
        check.arg("check").arg(build.link(&Linker::Gnu, &[]));
        let commands = [link(&["--no-check"]), link(&[]), link(&["--check"]), check];
        let [bare, rules, proof, check] = measure::in_turn(commands)?;
        let (percent, proof) =
            (100.0 * rules.milliseconds_over(&bare) / bare.milliseconds, proof.milliseconds_over(&rules));
        let (bare, check) = (bare.milliseconds, check.milliseconds);
        let goal = measure::verdict(percent <= MOST_PERCENT_FOR_RULES && proof <= limit);
        println!("| {name} | {bare:.1} ms | {percent:.1}% | {proof:.1} ms | {check:.1} ms | {goal} |");
    }
    println!();
    Ok(())
}
