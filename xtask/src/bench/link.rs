//! The `link` and `full` groups: barelink, GNU ld and the Rust toolchain's lld on the same command lines.
//!
//! Each link leaves `target/bench/NAME`, where `barelink ld @ld.args -o out.elf` repeats it.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use barelink_testkit::rust::toolchain_path;
use barelink_testkit::{Arch, Linker, Target, empty_folder, firmware, read, response_file, target_folder, tool, write};

use super::{Bench, generated, measure};

pub enum Inputs {
    /// One of `tests/firmware`, as `gcc` or `rustc` would pass it.
    Firmware(&'static str),
    /// A target, and a number of objects.
    Generated(&'static str, usize),
}

use Inputs::{Firmware, Generated};

const LINKS: &[(&str, Inputs)] = &[
    ("printf-nano-arm", Firmware("printf-m0-nano")),
    ("printf-arm", Firmware("printf-m4f")),
    ("printf-riscv", Firmware("picolibc-rv32")),
    ("library-riscv", Firmware("library-rv32")),
    ("iostream-arm", Firmware("iostream-m4f")),
    ("sqlite-arm", Firmware("sqlite-m3")),
    ("sqlite-riscv", Firmware("sqlite-rv32")),
    ("rust-debug-arm", Firmware("rust-cortex-m-debug")),
    ("rust-debug-riscv", Firmware("rust-riscv-debug")),
    ("500-objects-arm", Generated("m4f", 500)),
    ("500-objects-riscv", Generated("rv32", 500)),
    ("5000-objects-arm", Generated("m4f", 5000)),
    ("5000-objects-riscv", Generated("rv32", 5000)),
];

/// How far above GNU ld's peak memory barelink may go.
const MEMORY_ALLOWANCE_MIB: f64 = 4.0;
/// A link that GNU ld finishes sooner is mostly the start of a process, and does not count towards the `full` goal.
const SHORT_LINK_MS: f64 = 10.0;

/// Plain links.
pub fn run(bench: &Bench) -> Result<()> {
    let mut heading = "| Link | ELF | barelink | GNU ld | rust-lld | Faster peer / barelink | Goal |\n\
                       |---|--:|--:|--:|--:|--:|---|\n";
    for link in wanted(bench, "link") {
        let link = link?;
        let [ours, gnu, lld] = measure::in_turn([link.barelink(bench, &[]), link.gnu(&[]), link.lld(&[])])?;
        let speedup = gnu.milliseconds.min(lld.milliseconds) / ours.milliseconds;
        let goal = match (speedup >= 2.0, ours.mebibytes <= gnu.mebibytes + MEMORY_ALLOWANCE_MIB) {
            (true, true) => "met",
            (false, true) => "missed: time",
            (true, false) => "missed: memory",
            (false, false) => "missed: time, memory",
        };
        let (name, kilobytes) = (link.name, link.folder.join("gnu.elf").metadata()?.len() / 1000);
        print!("{}", std::mem::take(&mut heading));
        println!("| {name} | {kilobytes} kB | {ours} | {gnu} | {lld} | {speedup:.1}x | {goal} |");
    }
    if heading.is_empty() {
        println!();
    }
    Ok(())
}

/// barelink with a map, cross references and the boot proof, against peers that write a map alone.
pub fn run_full(bench: &Bench) -> Result<()> {
    let mut heading = "| Link | barelink | GNU ld | rust-lld | Faster peer / barelink | mold | Copying the ELF |\n\
                       |---|--:|--:|--:|--:|--:|--:|\n";
    let mut speedups = Vec::new();
    for link in wanted(bench, "full") {
        let link = link?;
        let [ours, gnu, lld, copy] = measure::in_turn([
            link.barelink(bench, &["-Map=barelink.map", "--cref", "--check"]),
            link.gnu(&["-Map=gnu.map"]),
            link.lld(&["-Map=lld.map"]),
            link.in_folder(tool("cp"), &["--remove-destination", "--reflink=never", "gnu.elf", "copy.elf"]),
        ])?;
        let speedup = gnu.milliseconds.min(lld.milliseconds) / ours.milliseconds;
        let counts = gnu.milliseconds >= SHORT_LINK_MS;
        speedups.extend(counts.then_some(speedup));
        let shown = if counts { format!("{speedup:.1}x") } else { format!("({speedup:.1}x)") };
        print!("{}", std::mem::take(&mut heading));
        let mold = measure::in_turn([link.mold()]).map_or("fails".into(), |[it]| format!("{:.1} ms", it.milliseconds));
        let (name, copy) = (link.name, copy.milliseconds);
        println!("| {name} | {ours} | {gnu} | {lld} | {shown} | {mold} | {copy:.1} ms |");
    }
    if let Some(least) = speedups.iter().copied().reduce(f64::min) {
        let mean = speedups.iter().product::<f64>().powf(1.0 / speedups.len() as f64);
        println!("\nGeometric mean {mean:.1}x (goal 4x), least {least:.1}x (goal 2.5x).\n");
    }
    Ok(())
}

fn wanted(bench: &Bench, group: &str) -> impl Iterator<Item = Result<Link>> {
    let links = LINKS.iter().filter(move |(name, _)| bench.wants(&format!("{group}/{name}")));
    links.map(|(name, inputs)| Link::prepare(name, inputs))
}

/// A folder with the inputs of a link, and a response file for each linker.
pub struct Link {
    name: &'static str,
    pub folder: PathBuf,
    arch: Arch,
}

impl Link {
    pub fn named(name: &'static str) -> Result<Self> {
        Self::prepare(name, &LINKS.iter().find(|link| link.0 == name).context("no such benchmark")?.1)
    }

    pub fn prepare(name: &'static str, inputs: &Inputs) -> Result<Self> {
        crate::rust_targets::ensure()?;
        let folder = target_folder("bench").join(name);
        let (arch, arguments) = inputs.prepare(&folder);
        write(&folder.join("ld.args"), response_file::render(&arguments));
        write(&folder.join("mold.args"), response_file::render(&without_scripts(&arguments)));
        write(&folder.join("lld.args"), response_file::render(&adapt_for_lld(arguments, &folder)?));
        Ok(Self { name, folder, arch })
    }

    fn in_folder(&self, mut command: Command, arguments: &[&str]) -> Command {
        // Cargo's longer search path would slow the start of the peers, which load shared libraries.
        command.current_dir(&self.folder).env_remove("LD_LIBRARY_PATH").args(arguments);
        command
    }

    pub fn barelink(&self, bench: &Bench, extra: &[&str]) -> Command {
        let command = Linker::barelink(&bench.barelink).command(self.arch);
        self.in_folder(command, &[&["@ld.args", "-o", "barelink.elf"], extra].concat())
    }

    pub fn gnu(&self, extra: &[&str]) -> Command {
        self.in_folder(Linker::Gnu.command(self.arch), &[&["@ld.args", "-o", "gnu.elf"], extra].concat())
    }

    pub fn lld(&self, extra: &[&str]) -> Command {
        let lld = tool(toolchain_path("target-libdir").with_file_name("bin/rust-lld"));
        let mut command = self.in_folder(lld, &[&["-flavor", "gnu", "@lld.args", "-o", "lld.elf"], extra].concat());
        command.env("LD_LIBRARY_PATH", toolchain_path("sysroot").join("lib"));
        command
    }

    /// Its output cannot boot: what the script would define stays undefined.
    fn mold(&self) -> Command {
        let lenient = ["--unresolved-symbols=ignore-all", "--noinhibit-exec", "--no-gc-sections", "--no-fork"];
        self.in_folder(
            tool("mold"),
            &[&["@mold.args", "-static", "-Map=mold.map", "-o", "mold.elf"], &lenient[..]].concat(),
        )
    }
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
                (target.arch, generated::arguments(target, count))
            }
        }
    }
}

/// mold takes no scripts, and has another name for ARM.
fn without_scripts(arguments: &[String]) -> Vec<String> {
    let is_script = |at: usize| arguments[at].starts_with("-T") || (at > 0 && arguments[at - 1] == "-T");
    let kept = (0..arguments.len()).filter(|&at| !is_script(at) && arguments[at] != "-marmelf");
    kept.map(|at| arguments[at].clone()).collect()
}

/// lld cannot read picolibc's script, so it gets a copy without ALIGN_WITH_INPUT and a backward move.
fn adapt_for_lld(mut arguments: Vec<String>, folder: &Path) -> Result<Vec<String>> {
    if let Some(index) = arguments.iter().position(|word| word == "-Tpicolibc.ld") {
        let mut candidates =
            arguments.iter().filter_map(|word| Some(Path::new(word.strip_prefix("-L")?).join("picolibc.ld")));
        let script = String::from_utf8(read(&candidates.find(|path| path.exists()).context("no picolibc.ld")?))?;
        write(&folder.join("lld.ld"), script.replace("ALIGN_WITH_INPUT", "").replace(". = ADDR(.tbss);", ""));
        arguments[index] = "-Tlld.ld".to_owned();
    }
    Ok(arguments)
}
