//! The `size` group: the flash that `--shrink`, GNU ld and lld at its best need for the same objects.
//!
//! Each shrunk image is booted, and each link is timed against GNU ld's plain one.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use barelink_testkit::rust::toolchain_path;
use barelink_testkit::{Arch, Linker, Run, firmware, response_file, target_folder, tool, write};

use super::link::adapt_for_lld;
use super::{Bench, measure};

const FIRMWARE: &str = "printf-m0-nano printf-m4f arm7-mixed sqlite-m3 iostream-m4f rust-cortex-m-debug \
    rust-cortex-m-small picolibc-rv32 library-rv32 library-rv64 sqlite-rv32 rust-riscv-debug rust-riscv-small";

/// RISC-V images above this size should be this much smaller than the best peer's; all others no larger.
const LARGE: u64 = 20_000;
const RISCV_GOAL_PERCENT: f64 = 6.0;

pub fn run(bench: &Bench) -> Result<()> {
    let wanted: Vec<_> = FIRMWARE.split_whitespace().filter(|name| bench.wants(&format!("size/{name}"))).collect();
    if wanted.is_empty() {
        return Ok(());
    }
    crate::rust_targets::ensure()?;
    println!("| Firmware | GNU ld | lld | --shrink | Below the smaller | Goal | Time / GNU ld's |");
    println!("|---|--:|--:|--:|--:|---|--:|");
    for name in wanted {
        let folder = target_folder("bench").join(format!("size-{name}"));
        let build = firmware(name).build_in(&folder);
        let (target, arguments) = (build.case.target, build.ld_arguments());
        write(&folder.join("ld.args"), response_file::render(&arguments));
        write(&folder.join("lld.args"), response_file::render(&adapt_for_lld(arguments, &folder)?));

        let mut commands = [Linker::barelink(&bench.barelink), Linker::Gnu].map(|linker| linker.command(target.arch));
        commands[0].args(["@ld.args", "--shrink", "-o", "barelink.elf"]);
        commands[1].args(["@ld.args", "-o", "gnu.elf"]);
        for command in &mut commands {
            command.current_dir(&folder).env_remove("LD_LIBRARY_PATH");
        }
        let [our_time, gnu_time] = measure::in_turn(commands)?.map(|measurement| measurement.milliseconds);
        let booted = target.boot(&folder.join("barelink.elf"));
        ensure!(Some(&booted) == build.case.output.as_ref(), "{name} printed {booted:?} under --shrink");

        let mut lld = tool(toolchain_path("target-libdir").with_file_name("bin/rust-lld"));
        lld.env("LD_LIBRARY_PATH", toolchain_path("sysroot").join("lib")).args(["-flavor", "gnu"]);
        lld.current_dir(&folder).args(["@lld.args", "-O2", "--icf=all", "-o", "lld.elf"]);
        let has_linked = lld.args((target.arch == Arch::RiscV).then_some("--relax-gp")).outcome().succeeded();
        let size = |file: &str| flash(target.arch, &folder.join(file));
        let (ours, gnu, lld) =
            (size("barelink.elf")?, size("gnu.elf")?, has_linked.then(|| size("lld.elf")).transpose()?);

        let best = gnu.min(lld.unwrap_or(gnu));
        let below = 100.0 * (1.0 - ours as f64 / best as f64);
        let needed = if target.arch == Arch::RiscV && best > LARGE { RISCV_GOAL_PERCENT } else { 0.0 };
        let (goal, lld) =
            (if below >= needed { "met" } else { "missed" }, lld.map_or("refuses".into(), |it| it.to_string()));
        println!("| {name} | {gnu} | {lld} | {ours} | {below:.1}% | {goal} | {:.2} |", our_time / gnu_time);
    }
    println!();
    Ok(())
}

/// `text` and `data`, as GNU `size` counts them.
fn flash(arch: Arch, file: &Path) -> Result<u64> {
    let table = arch.tool("size").arg(file).run();
    let columns = table.lines().nth(1).context("size printed no row")?.split_whitespace();
    Ok(columns.take(2).map(str::parse::<u64>).sum::<Result<_, _>>()?)
}
