//! `cargo xtask compare`: runs GNU ld and barelink on one command line, and says whether barelink keeps its promise.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, bail};
use barelink_testkit::compare::{Comparison, Job, Side};
use barelink_testkit::{Arch, Elf, Run, empty_folder, release_of, response_file, target_folder, tool};

/// Options that write a second file, which must not replace the user's.
const SIDE_OUTPUTS: [&str; 3] = ["-Map", "-out-implib", "-dependency-file"];

/// A GNU ld and a barelink that is told to match it.
pub struct Linkers {
    arch: Arch,
    gnu: String,
    release: String,
    barelink: PathBuf,
}

impl Linkers {
    pub fn new(arch: Arch, gnu: Option<String>, barelink: PathBuf) -> Linkers {
        let gnu = gnu.unwrap_or(arch.program("ld"));
        Linkers { arch, release: release_of(&gnu), gnu, barelink }
    }

    /// Links in `working_folder`, and leaves the outputs in `results`.
    pub fn compare(&self, working_folder: &Path, arguments: &[String], results: &Path) -> Comparison {
        let expanded = expand(working_folder, arguments);
        let link = |side: Side, output: &Path, extra: &[&str]| {
            let (mut command, name) = match side {
                Side::Gnu => (tool(&self.gnu), "gnu"),
                Side::Barelink => (tool(&self.barelink), "barelink"),
            };
            if side == Side::Barelink {
                command.arg("ld").env("BARELINK_LIKE_LD", &self.release);
            }
            command.current_dir(working_folder).args(arguments).arg("-o").arg(output);
            for option in SIDE_OUTPUTS {
                if expanded.iter().any(|word| word.starts_with(option) || word.starts_with(&format!("-{option}"))) {
                    command.arg(format!("-{option}={}", results.join(format!("{name}{option}")).display()));
                }
            }
            command.args(extra).outcome_within(std::time::Duration::from_secs(120))
        };
        Job { arch: self.arch, folder: results, link: &link }.compare()
    }
}

pub fn run(args: &[String]) -> Result<ExitCode> {
    let split = args.iter().position(|word| word == "--").context("the linker's arguments follow `--`")?;
    let (options, arguments) = (&args[..split], &args[split + 1..]);
    let (mut barelink, mut gnu, mut results) = (None, None, None);
    for pair in options.chunks(2) {
        match pair {
            [option, value] if option == "--barelink" => barelink = Some(std::path::absolute(value)?),
            [option, value] if option == "--gnu" => gnu = Some(value.clone()),
            [option, value] if option == "--results" => results = Some(std::path::absolute(value)?),
            _ => bail!("unknown option `{}`", pair[0]),
        }
    }
    let results = results.unwrap_or_else(|| {
        let folder = target_folder("compare");
        empty_folder(&folder);
        folder
    });
    std::fs::create_dir_all(&results)?;
    let here = Path::new(".");
    let barelink = barelink.map_or_else(|| crate::build_barelink("dev"), Ok)?;
    let comparison = Linkers::new(arch_of(&expand(here, arguments)), gnu, barelink).compare(here, arguments, &results);
    println!("{comparison}");
    if !comparison.agrees() {
        println!("  outputs: {}", results.display());
    }
    Ok(if comparison.agrees() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn expand(folder: &Path, arguments: &[String]) -> Vec<String> {
    let text_of = |word: &str| std::fs::read_to_string(folder.join(word.strip_prefix('@')?)).ok();
    let words_of = |word: &String| text_of(word).map_or(vec![word.clone()], |text| response_file::parse(&text));
    arguments.iter().flat_map(words_of).collect()
}

/// The machine of the first object named. With archives alone, the emulation or a library path tells.
fn arch_of(arguments: &[String]) -> Arch {
    let of_object = arguments.iter().find_map(|word| Elf::parse(&std::fs::read(word).ok()?).ok()?.arch);
    of_object.unwrap_or(if arguments.iter().any(|word| word.contains("riscv")) { Arch::RiscV } else { Arch::Arm })
}
