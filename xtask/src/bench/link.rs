//! The `link` group: barelink, GNU ld and the Rust toolchain's lld on the same command lines.
//!
//! Each link leaves `target/bench/NAME`, where `barelink ld @ld.args -o out.elf` repeats it.

use std::path::Path;

use anyhow::{Context, Result};
use barelink_testkit::rust::toolchain_path;
use barelink_testkit::{Arch, Linker, Target, empty_folder, firmware, read, response_file, target_folder, tool, write};

use super::{Bench, generated, measure};

enum Inputs {
    /// One of `tests/firmware`, as `gcc` or `rustc` would pass it.
    Firmware(&'static str),
    /// A target, and a number of objects.
    Generated(&'static str, usize),
}

use Inputs::{Firmware, Generated};

/// Name, inputs, further arguments.
const LINKS: &[(&str, Inputs, &[&str])] = &[
    ("printf-nano-arm", Firmware("printf-m0-nano"), &[]),
    ("printf-arm", Firmware("printf-m4f"), &[]),
    ("printf-riscv", Firmware("picolibc-rv32"), &[]),
    ("iostream-arm", Firmware("iostream-m4f"), &[]),
    ("iostream-map-arm", Firmware("iostream-m4f"), &["-Map=out.map"]),
    ("sqlite-arm", Firmware("sqlite-m3"), &[]),
    ("sqlite-riscv", Firmware("sqlite-rv32"), &[]),
    ("rust-debug-arm", Firmware("rust-cortex-m-debug"), &[]),
    ("rust-debug-riscv", Firmware("rust-riscv-debug"), &[]),
    ("500-objects-arm", Generated("m4f", 500), &[]),
    ("500-objects-map-arm", Generated("m4f", 500), &["-Map=out.map"]),
    ("500-objects-riscv", Generated("rv32", 500), &[]),
    ("5000-objects-arm", Generated("m4f", 5000), &[]),
    ("5000-objects-riscv", Generated("rv32", 5000), &[]),
];

/// How far above GNU ld's peak memory barelink may go.
const MEMORY_ALLOWANCE_MIB: f64 = 4.0;

pub fn run(bench: &Bench) -> Result<()> {
    let wanted: Vec<_> = LINKS.iter().filter(|(name, ..)| bench.wants(&format!("link/{name}"))).collect();
    if wanted.is_empty() {
        return Ok(());
    }
    crate::rust_targets::ensure()?;
    let lld = toolchain_path("target-libdir").with_file_name("bin/rust-lld");
    let library_path = toolchain_path("sysroot").join("lib");
    println!("| Link | ELF | barelink | GNU ld | rust-lld | Faster peer / barelink | Goal |");
    println!("|---|--:|--:|--:|--:|--:|---|");
    for (name, inputs, extra) in wanted {
        let folder = target_folder("bench").join(name);
        let (arch, mut arguments) = inputs.prepare(&folder);
        arguments.extend(extra.iter().map(|word| word.to_string()));
        write(&folder.join("ld.args"), response_file::render(&arguments));
        write(&folder.join("lld.args"), response_file::render(&adapt_for_lld(arguments, &folder)?));

        let mut commands = [Linker::barelink(&bench.barelink).command(arch), Linker::Gnu.command(arch), tool(&lld)];
        commands[0].args(["@ld.args", "-o", "barelink.elf"]);
        commands[1].args(["@ld.args", "-o", "gnu.elf"]);
        commands[2].args(["-flavor", "gnu", "@lld.args", "-o", "lld.elf"]);
        for command in &mut commands {
            // Cargo's longer search path would slow the start of the peers, which load shared libraries.
            command.current_dir(&folder).env_remove("LD_LIBRARY_PATH");
        }
        commands[2].env("LD_LIBRARY_PATH", &library_path);
        let [ours, gnu, lld] = measure::in_turn(commands)?;

        let speedup = gnu.milliseconds.min(lld.milliseconds) / ours.milliseconds;
        let goal = match (speedup >= 2.0, ours.mebibytes <= gnu.mebibytes + MEMORY_ALLOWANCE_MIB) {
            (true, true) => "met",
            (false, true) => "missed: time",
            (true, false) => "missed: memory",
            (false, false) => "missed: time, memory",
        };
        let kilobytes = folder.join("gnu.elf").metadata()?.len() / 1000;
        println!("| {name} | {kilobytes} kB | {ours} | {gnu} | {lld} | {speedup:.1}x | {goal} |");
    }
    println!();
    Ok(())
}

impl Inputs {
    /// Fills `folder`, and returns the arguments of a link that runs there.
    fn prepare(&self, folder: &Path) -> (Arch, Vec<String>) {
        match *self {
            Firmware(name) => {
                let build = firmware(name).build_in(folder);
                (build.case.target.arch, build.ld_arguments())
            }
            Generated(target, count) => {
                let target = Target::named(target);
                empty_folder(folder);
                write(&folder.join("link.ld"), generated::SCRIPT);
                let emulation = if target.arch == Arch::Arm { "-marmelf" } else { "-melf32lriscv" };
                let options = [emulation, "-Tlink.ld", "--gc-sections"].map(String::from);
                let objects = generated::objects(target, count).into_iter().map(|path| path.display().to_string());
                (target.arch, options.into_iter().chain(objects).collect())
            }
        }
    }
}

/// lld cannot read picolibc's script, so it gets a copy without ALIGN_WITH_INPUT and a backward move.
pub fn adapt_for_lld(mut arguments: Vec<String>, folder: &Path) -> Result<Vec<String>> {
    if let Some(index) = arguments.iter().position(|word| word == "-Tpicolibc.ld") {
        let mut candidates =
            arguments.iter().filter_map(|word| Some(Path::new(word.strip_prefix("-L")?).join("picolibc.ld")));
        let script = String::from_utf8(read(&candidates.find(|path| path.exists()).context("no picolibc.ld")?))?;
        write(&folder.join("lld.ld"), script.replace("ALIGN_WITH_INPUT", "").replace(". = ADDR(.tbss);", ""));
        arguments[index] = "-Tlld.ld".to_owned();
    }
    Ok(arguments)
}
