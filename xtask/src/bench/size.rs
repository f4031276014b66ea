//! The `size` group: the flash that `--shrink`, GNU ld and lld at its best need for the same objects.
//!
//! Each shrunk image is booted, and each link is timed against GNU ld's plain one.

use anyhow::{Result, ensure};
use barelink_testkit::{Arch, Run, firmware};

use super::link::{Inputs, Link};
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
    println!("| Firmware | GNU ld | lld | --shrink | Below the smaller | Goal | Time / GNU ld's |");
    println!("|---|--:|--:|--:|--:|---|--:|");
    for name in wanted {
        let (link, case) = (Link::prepare(name, &Inputs::Firmware(name))?, firmware(name));
        let target = case.target;
        let [our_time, gnu_time] =
            measure::in_turn([link.barelink(bench, &["--shrink"]), link.gnu(&[])])?.map(|it| it.milliseconds);
        let booted = target.boot(&link.folder.join("barelink.elf"));
        ensure!(Some(&booted) == case.output.as_ref(), "{name} printed {booted:?} under --shrink");

        let mut lld = link.lld(&["-O2", "--icf=all"]);
        let has_linked = lld.args((target.arch == Arch::RiscV).then_some("--relax-gp")).outcome().succeeded();
        let size = |file: &str| target.arch.flash_size(&link.folder.join(file));
        let (ours, gnu, lld) = (size("barelink.elf"), size("gnu.elf"), has_linked.then(|| size("lld.elf")));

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
