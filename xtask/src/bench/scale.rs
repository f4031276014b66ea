//! The `scale` group: each command on a usual large program and on one ten times its size, with 256 open files.

use std::path::{Path, PathBuf};

use anyhow::Result;
use barelink_testkit::{Target, empty_folder, response_file, target_folder, tool, write};

use super::{Bench, generated, measure};

const OBJECTS: [usize; 2] = [5_000, 50_000];
const OBJECTS_PER_RULE: usize = 10;
/// The first makes the ELF file that the others read.
const COMMANDS: [(&str, &str); 6] = [
    ("ld", "ld @ld.args -o fw.elf"),
    ("ld -Map --cref --check", "ld @ld.args -o other.elf -Map=other.map --cref --check"),
    ("ld --shrink", "ld @ld.args -o other.elf --shrink"),
    ("check", "check fw.elf"),
    ("stack", "stack fw.elf"),
    ("report --html", "report fw.elf --html fw.html"),
];

pub fn run(bench: &Bench) -> Result<()> {
    for (name, target) in [("arm", "m4f"), ("riscv", "rv32")] {
        if !bench.wants(&format!("scale/{name}")) {
            continue;
        }
        let folders = OBJECTS.map(|count| prepare(name, Target::named(target), count));
        println!("| {name} | 5,000 objects | 50,000 objects | Time | Memory |\n|---|--:|--:|--:|--:|");
        for (label, line) in COMMANDS {
            let [usual, large] = measure::in_turn(folders.each_ref().map(|folder| command(bench, folder, line)))?;
            let (time, memory) = (large.milliseconds / usual.milliseconds, large.mebibytes / usual.mebibytes);
            println!("| `{label}` | {usual} | {large} | {time:.1}x | {memory:.1}x |");
        }
        println!();
    }
    Ok(())
}

fn prepare(name: &str, target: Target, count: usize) -> PathBuf {
    let folder = target_folder("bench").join(format!("scale-{name}-{count}"));
    empty_folder(&folder);
    let rule = |module: usize| match module / OBJECTS_PER_RULE % 2 {
        0 => format!("*(.text.module_{module:05}_*)\n"),
        _ => format!("*module{module:05}.o(.text.*)\n"),
    };
    let rules: String = (0..count).step_by(OBJECTS_PER_RULE).map(rule).collect();
    // One module in a hundred is out of a branch's reach, so that on ARM both sizes have veneers.
    let script = generated::SCRIPT.replace("*(.text ", &format!("{rules}*(.text "));
    let script = script.replace("MEMORY {", "MEMORY { FAR (rx) : ORIGIN = 0x1c000000, LENGTH = 64M ");
    write(&folder.join("link.ld"), script.replace("  .text :", "  .far : { *01.o(.text.*) } > FAR\n  .text :"));
    write(&folder.join("ld.args"), response_file::render(&generated::arguments(target, count)));
    folder
}

fn command(bench: &Bench, folder: &Path, line: &str) -> std::process::Command {
    let mut command = tool("prlimit");
    command.current_dir(folder).arg("--nofile=256").arg(&bench.barelink).args(line.split(' '));
    command
}
