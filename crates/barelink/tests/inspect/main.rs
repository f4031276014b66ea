//! The inspection tools, images and reports, through the command line.

mod damaged;
mod images;
mod listings;
mod objcopy;
mod page;
mod reports;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use barelink_testkit::{Arch, Linker, Run, Target, TempDir, all_firmware, scratch, tool, write};

const BARELINK: &str = env!("CARGO_BIN_EXE_barelink");

/// One of the project's test programs, linked by GNU ld.
struct Program {
    name: String,
    arch: Arch,
    elf: PathBuf,
    objects: Vec<PathBuf>,
}

impl Program {
    fn map(&self) -> PathBuf {
        self.elf.with_extension("map")
    }
}

fn programs() -> &'static [Program] {
    static PROGRAMS: OnceLock<Vec<Program>> = OnceLock::new();
    PROGRAMS.get_or_init(|| {
        let link = |case: barelink_testkit::Case| {
            let folder = barelink_testkit::target_folder(&format!("inspect/{}", case.name));
            let build = case.build_in(&folder);
            let elf = build.link(&Linker::Gnu, &["-Wl,-Map=link.map"]);
            std::fs::rename(build.folder.join("link.map"), elf.with_extension("map")).unwrap();
            let objects = build.inputs.iter().map(|input| build.folder.join(input)).collect();
            Program { name: build.case.name.clone(), arch: build.case.target.arch, elf, objects }
        };
        all_firmware().into_iter().map(link).collect()
    })
}

fn program(name: &str) -> &'static Program {
    programs().iter().find(|program| program.name == name).unwrap()
}

/// A library of the toolchain for one of the test targets.
fn library(target: &str, name: &str) -> PathBuf {
    let target = Target::named(target);
    let mut gcc = target.gcc();
    if target.arch == Arch::RiscV {
        let folder = gcc.arg("-print-multi-directory").run();
        return Path::new("/usr/lib/picolibc/riscv64-unknown-elf/lib").join(folder.trim()).join(name);
    }
    gcc.arg(format!("-print-file-name={name}")).run().trim().into()
}

/// `barelink` with arguments that spaces separate.
fn barelink(line: &str) -> Command {
    let mut command = tool(BARELINK);
    command.args(line.split(' '));
    command
}

/// GNU's tool for a line such as `nm -n`.
fn gnu(arch: Arch, line: &str) -> Command {
    let mut words = line.split(' ');
    let mut command = arch.tool(words.next().unwrap());
    command.args(words);
    command
}

/// A scratch folder in which commands run.
struct Workshop(TempDir);

impl Workshop {
    fn new() -> Self {
        Self(scratch())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> Vec<u8> {
        barelink_testkit::read(&self.path(name))
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        write(&self.path(name), contents);
    }

    fn copy(&self, from: &Path, name: &str) {
        std::fs::copy(from, self.path(name)).unwrap();
    }

    /// Any program, with arguments that spaces separate.
    fn command(&self, line: &str) -> Command {
        let mut words = line.split(' ').map(|word| if word == "barelink" { BARELINK } else { word });
        let mut command = tool(words.next().unwrap());
        command.args(words).current_dir(self.0.path());
        command
    }

    #[track_caller]
    fn run(&self, line: &str) -> String {
        self.command(line).run()
    }

    /// The message of a command that must fail with `code`.
    #[track_caller]
    fn fail(&self, line: &str, code: i32) -> String {
        let outcome = self.command(line).outcome();
        assert_eq!(outcome.code, Some(code), "{outcome}");
        outcome.stderr
    }

    /// Builds `NAME.elf` from assembly or C, and the contents of a linker script.
    fn link(&self, target: &str, name: &str, source: (&str, &str), script: &str) {
        let source_name = format!("{name}.{}", source.0);
        self.write(&source_name, source.1);
        self.write("link.ld", script);
        let arguments = ["-g", "-Os", "-nostdlib", "-Tlink.ld", &source_name, "-o", &format!("{name}.elf")];
        Target::named(target).gcc().args(arguments).current_dir(self.0.path()).run();
    }
}

#[track_caller]
fn assert_contains(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is missing from:\n{text}");
    }
}
