//! The `tools` group: objcopy, size, nm, readelf and objdump against GNU's, and the reports on their own.
//!
//! Each input stays in `target/bench/tools-NAME/fw.elf`.

use std::path::Path;

use anyhow::Result;
use barelink_testkit::{Arch, Linker, Run, Target, empty_folder, firmware, target_folder, tool, write};

use super::{Bench, generated, measure};

const INPUTS: [&str; 4] = ["10mb-arm", "10mb-riscv", "iostream-m4f", "printf-m0-nano"];

const COMMANDS: &str = "objcopy -O binary fw.elf out|objcopy -O ihex fw.elf out|objcopy -O srec fw.elf out|\
    objcopy -I ihex -O binary fw.hex out|objcopy -S fw.elf out|objcopy -R .comment fw.elf out|\
    size fw.elf|size -A fw.elf|\
    nm fw.elf|nm -n -C fw.elf|nm -S --size-sort fw.elf|nm -l fw.elf|readelf -e -A fw.elf|readelf -s -W fw.elf|\
    objdump -h fw.elf|objdump -x fw.elf|objdump -s fw.elf|objdump -d fw.elf|objdump -S fw.elf";
/// GNU has none of these.
const OWN_COMMANDS: [&str; 4] = ["report fw.elf", "report fw.elf --json", "report fw.elf --html", "diff fw.elf fw.elf"];

/// Where GNU's tool takes longer than this, ours must be twice as fast.
const SLOW_MS: f64 = 5.0;
/// Elsewhere it may take this much longer.
const ALLOWANCE_MS: f64 = 0.5;
const REPORT_MS: f64 = 500.0;

pub fn run(bench: &Bench) -> Result<()> {
    for input in INPUTS {
        let is_wanted = |line: &&str| bench.wants(&format!("tools/{input}/{line}"));
        if !COMMANDS.split('|').chain(OWN_COMMANDS).any(|line| is_wanted(&line)) {
            continue;
        }
        let folder = target_folder("bench").join(format!("tools-{input}"));
        let arch = prepare(input, &folder);
        let command = |program: &Path, words: &str| {
            let mut command = tool(program);
            // Cargo's longer search path would slow the start of GNU's tools, which load shared libraries.
            command.args(words.split(' ')).current_dir(&folder).env_remove("LD_LIBRARY_PATH");
            command
        };
        command(arch.program("objcopy").as_ref(), "-O ihex fw.elf fw.hex").run();
        println!(
            "| {input}, {} kB | barelink | GNU | GNU / barelink | Goal |",
            folder.join("fw.elf").metadata()?.len() / 1000
        );
        println!("|---|--:|--:|--:|---|");

        for line in COMMANDS.split('|').filter(is_wanted) {
            let (name, words) = line.split_once(' ').unwrap_or_default();
            let times =
                measure::in_turn([command(&bench.barelink, line), command(arch.program(name).as_ref(), words)])?;
            let [ours, gnu] = times.map(|time| time.milliseconds);
            let goal = measure::verdict(ours <= if gnu > SLOW_MS { gnu / 2.0 } else { gnu + ALLOWANCE_MS });
            println!("| `{line}` | {ours:.1} ms | {gnu:.1} ms | {:.1}x | {goal} |", gnu / ours);
        }
        for line in OWN_COMMANDS.into_iter().filter(is_wanted) {
            let [time] = measure::in_turn([command(&bench.barelink, line)])?.map(|time| time.milliseconds);
            println!("| `{line}` | {time:.1} ms | | | {} |", measure::verdict(time < REPORT_MS));
        }
        println!();
    }
    Ok(())
}

/// Links `fw.elf` in `folder` with GNU ld.
fn prepare(input: &str, folder: &Path) -> Arch {
    // Enough generated modules for an ELF file of 10 MB.
    let (target, emulation, modules) = match input {
        "10mb-arm" => (Target::named("m4f"), "-marmelf", 1100),
        "10mb-riscv" => (Target::named("rv32"), "-melf32lriscv", 850),
        name => {
            let build = firmware(name).build_in(folder);
            write(&folder.join("fw.elf"), barelink_testkit::read(&build.link(&Linker::Gnu, &[])));
            return build.case.target.arch;
        }
    };
    empty_folder(folder);
    write(&folder.join("link.ld"), generated::SCRIPT);
    // GNU ld would spend minutes on relaxing this much.
    let options = [emulation, "--no-relax", "-Tlink.ld", "-o", "fw.elf"];
    target.arch.tool("ld").args(options).args(generated::objects(target, modules)).current_dir(folder).run();
    target.arch
}
