//! The `driver` group: links as builds start them, through `gcc` and through Cargo. The driver's own time counts.

use anyhow::Result;
use barelink_testkit::rust::toolchain_path;
use barelink_testkit::{Linker, firmware};

use super::{Bench, measure};

const THROUGH_GCC: [&str; 4] = ["printf-m4f", "picolibc-rv32", "iostream-m4f", "sqlite-rv32"];
const THROUGH_CARGO: [&str; 2] = ["rust-cortex-m-debug", "rust-riscv-debug"];

pub fn run(bench: &Bench) -> Result<()> {
    let wants = |name: &&str| bench.wants(&format!("driver/{name}"));
    if !THROUGH_GCC.iter().chain(&THROUGH_CARGO).any(wants) {
        return Ok(());
    }
    println!("| Firmware | Command | With barelink | With the driver's own linker | Ratio |\n|---|---|--:|--:|--:|");
    let print = |name: &str, command: &str, measured: [measure::Measurement; 2]| {
        let [ours, theirs] = measured.map(|it| it.milliseconds);
        println!("| {name} | {command} | {ours:.1} ms | {theirs:.1} ms | {:.1}x |", theirs / ours);
    };
    for name in THROUGH_GCC.into_iter().filter(wants) {
        let build = firmware(name).build();
        let commands = [Linker::barelink(&bench.barelink), Linker::Gnu].map(|linker| {
            let mut gcc = build.link_command(&linker);
            gcc.env_remove("LD_LIBRARY_PATH").arg("-o").arg(linker.name());
            gcc
        });
        print(name, "`gcc`, linking", measure::in_turn(commands)?);
    }
    for name in THROUGH_CARGO.into_iter().filter(wants) {
        crate::rust_targets::ensure()?;
        let case = firmware(name);
        let lld = toolchain_path("target-libdir").with_file_name("bin/gcc-ld/ld.lld");
        let commands = [&bench.barelink, &lld].map(|linker| {
            let cargo = case.cargo_command(linker, &case.ldflags);
            measure::started_by(&["sh", "-c", "touch src/main.rs && exec \"$@\"", "sh"], &cargo)
        });
        print(name, "`cargo`, compiling `main.rs` and linking", measure::in_turn(commands)?);
    }
    println!();
    Ok(())
}
