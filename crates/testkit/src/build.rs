//! Compiles a case into a folder of objects, archives and scripts, and links it there.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::cache::version_of;
use crate::case::{Compiler, Driver, Libc};
use crate::{Case, Linker, Outcome, Run, Target, TempDir, cached, crate_source, entries, file_name, read, tool};

/// A compiled case, ready to be linked any number of times.
pub struct Build {
    pub case: Case,
    /// Holds the objects and a copy of the case's files. Links run here.
    pub folder: PathBuf,
    /// The objects and archives for the link's command line, relative to `folder`.
    pub inputs: Vec<String>,
    links: AtomicUsize,
    _scratch: Option<TempDir>,
}

/// Compiles one file with `gcc`, and returns the cached object. The headers beside the file count as its inputs.
pub fn compile(target: Target, source: &Path, flags: &[&str]) -> PathBuf {
    let flags: Vec<String> = target.flags.split(' ').chain(flags.iter().copied()).map(String::from).collect();
    compile_with(&target.arch.program("gcc"), source, &flags, &[])
}

fn compile_with(compiler: &str, source: &Path, flags: &[String], includes: &[PathBuf]) -> PathBuf {
    let home = source.with_file_name("");
    let is_header = |path: &PathBuf| path.extension().is_some_and(|ending| ending == "h" || ending == "inc");
    let headers = includes.iter().chain([&home]).flat_map(|folder| entries(folder)).filter(is_header);
    let texts: Vec<Vec<u8>> = headers.chain([source.to_owned()]).map(|path| read(&path)).collect();
    cached(&object_name(file_name(source)), (version_of(compiler), source, flags, texts), |object| {
        let object_only = if compiler.ends_with("rustc") { "--emit=obj" } else { "-c" };
        let mut command = tool(compiler);
        for folder in includes {
            command.arg("-I").arg(folder);
        }
        command.current_dir(&home).args(flags).args([object_only, file_name(source), "-o"]).arg(object).run();
    })
}

fn object_name(source: &str) -> String {
    format!("{}.o", source.rsplit_once('.').map_or(source, |(stem, _)| stem))
}

impl Case {
    /// Compiles the case into a scratch folder that lasts as long as the result.
    pub fn build(self) -> Build {
        let scratch = crate::scratch();
        let build = self.build_in(scratch.path());
        Build { _scratch: Some(scratch), ..build }
    }

    /// Compiles the case into `folder`, which is emptied first and stays afterwards.
    pub fn build_in(self, folder: &Path) -> Build {
        crate::empty_folder(folder);
        let folders = self.folders();
        // The case's own files come last, to replace shared ones of the same name.
        let ours = folders.iter().rev().filter(|path| path.starts_with(&self.folder));
        let captured = self.cargo.is_some().then(|| self.capture_link());
        for file in ours.chain(&captured).flat_map(|path| entries(path)).filter(|path| path.is_file()) {
            crate::write(&folder.join(file_name(&file)), read(&file));
        }
        let compile_all = |sources: &[String]| -> Vec<String> {
            sources.iter().map(|source| self.compile_into(folder, source, &folders)).collect()
        };
        let mut inputs = compile_all(&self.sources);
        for (archive, sources) in &self.archives {
            self.target
                .arch
                .tool("gcc-ar")
                .current_dir(folder)
                .args(["rcsD", archive])
                .args(compile_all(sources))
                .run();
            inputs.push(archive.clone());
        }
        let placed = [self.before.join(" "), self.ldflags.clone()].join(" ");
        inputs.retain(|input| !placed.split([' ', '\n', ',', '=', ':']).any(|word| word == input));
        if captured.is_some() {
            inputs.push(format!("@{}", crate::rust::ARGUMENTS));
        }
        Build { case: self, folder: folder.to_owned(), inputs, links: AtomicUsize::new(0), _scratch: None }
    }

    /// Where sources and headers are looked for, in order.
    fn folders(&self) -> Vec<PathBuf> {
        let used = self.uses.iter().map(|path| match path.strip_prefix("crate:").and_then(|it| it.split_once('/')) {
            Some((name, inside)) => crate_source(name).join(inside),
            None => self.folder.join(path),
        });
        std::iter::once(self.folder.clone()).chain(used).collect()
    }

    /// Compiles one entry of `sources`, and returns the object's name in `destination`.
    fn compile_into(&self, destination: &Path, entry: &str, folders: &[PathBuf]) -> String {
        let (name, own_flags) = entry.split_once(' ').unwrap_or((entry, ""));
        let home = folders.iter().position(|folder| folder.join(name).exists());
        let home = home.unwrap_or_else(|| panic!("{}: no source file {name}", self.name));
        let source = folders[home].join(name).canonicalize().expect("the file exists");
        let (compiler, mut flags) = self.compiler_and_flags();
        let core_flags = if self.compiler == Compiler::Rustc { "" } else { self.target.flags };
        flags.extend([core_flags, &self.cflags, own_flags].join(" ").split_whitespace().map(String::from));
        // A shared file sees only the folders after its own, so cases with equal flags share its object.
        let includes: Vec<PathBuf> =
            folders[home + 1..].iter().map(|path| path.canonicalize().expect("used")).collect();
        let object = object_name(name);
        std::fs::copy(compile_with(&compiler, &source, &flags, &includes), destination.join(&object))
            .expect("cannot copy an object");
        object
    }

    fn compiler_and_flags(&self) -> (String, Vec<String>) {
        if self.compiler == Compiler::Gcc {
            return (self.target.arch.program("gcc"), self.specs().iter().map(|flag| flag.to_string()).collect());
        }
        if self.compiler == Compiler::Rustc {
            let triple = self.cflags.split(' ').find_map(|flag| flag.strip_prefix("--target="));
            let rustc = crate::rust::programs_for(triple.expect("cflags names a target")).join("rustc");
            return (rustc.display().to_string(), vec!["--crate-type=lib".to_owned()]);
        }
        // Clang reads no specs files, so it is given the folder where gcc finds the C library's headers.
        let mut flags = vec![format!("--target={}", self.target.triple())];
        if self.libc.is_some() {
            let mut gcc = self.target.gcc();
            let rule = gcc.args(self.specs()).args(["-M", "-include", "stdio.h", "-xc", "/dev/null"]).run();
            let headers = rule.split_whitespace().find_map(|path| path.strip_suffix("/stdio.h"));
            flags.push(format!("-isystem{}", headers.expect("the C library has a stdio.h")));
        }
        ("clang".to_owned(), flags)
    }

    fn specs(&self) -> &'static [&'static str] {
        match self.libc {
            None => &[],
            Some(Libc::Newlib) => &["--specs=nosys.specs"],
            Some(Libc::Nano) => &["--specs=nano.specs", "--specs=nosys.specs"],
            Some(Libc::Picolibc) => &["--specs=picolibc.specs"],
        }
    }
}

impl Build {
    /// The command that links the case, all but its `-o`.
    pub fn link_command(&self, linker: &Linker) -> Command {
        let case = &self.case;
        let mut command = match case.driver {
            Driver::Ld => linker.command(case.target.arch),
            Driver::Gcc => {
                let is_cpp = case.libc.is_some() && case.sources.iter().any(|source| source.contains(".cpp"));
                let mut gcc = case.target.arch.tool(if is_cpp { "g++" } else { "gcc" });
                linker.select(&mut gcc);
                gcc.args(case.target.flags.split(' ')).args(case.specs()).args(case.cflags.split_whitespace());
                gcc
            }
        };
        command.current_dir(&self.folder).args(&self.inputs).args(case.ldflags.split_whitespace());
        command
    }

    /// The arguments that reach the linker, all but `-o`.
    pub fn ld_arguments(&self) -> Vec<String> {
        let mut command = self.link_command(&Linker::Gnu);
        if self.case.driver == Driver::Ld {
            return command.get_args().map(|word| word.to_string_lossy().into_owned()).collect();
        }
        // The driver prints the linker's command line last, quoted like a response file.
        let plan = command.arg("-###").outcome().stderr;
        let line = plan.lines().rfind(|line| line.starts_with(' ')).unwrap_or_else(|| panic!("gcc says: {plan}"));
        crate::response_file::parse(line).split_off(1)
    }

    /// Runs the steps before the link and then the link, stopping at one that fails. `extra` is for the linker.
    pub fn link_to(&self, linker: &Linker, output: &Path, extra: &[&str]) -> Outcome {
        let prefix = if self.case.driver == Driver::Gcc { "-Wl," } else { "" };
        let mut command = self.link_command(linker);
        self.run_link(linker, command.args(extra.iter().map(|word| format!("{prefix}{word}"))).arg("-o").arg(output))
    }

    /// Links with further arguments for the driver, such as `-Wl,--shrink`, into a file of its own. The link may fail.
    pub fn try_link(&self, linker: &Linker, extra: &[&str]) -> (PathBuf, Outcome) {
        let elf = self.folder.join(format!("{}-{}.elf", linker.name(), self.links.fetch_add(1, Ordering::Relaxed)));
        let outcome = self.run_link(linker, self.link_command(linker).args(extra).arg("-o").arg(&elf));
        (elf, outcome)
    }

    fn run_link(&self, linker: &Linker, link: &mut Command) -> Outcome {
        let arch = self.case.target.arch;
        let mut steps = self.case.before.iter().map(|step| {
            let mut words = step.split_whitespace();
            let program = words.next().expect("a step names a program");
            let mut command = if program == "ld" { linker.command(arch) } else { arch.tool(program) };
            command.current_dir(&self.folder).args(words).outcome()
        });
        steps.find(|outcome| !outcome.succeeded()).unwrap_or_else(|| link.outcome())
    }

    /// Like [`Build::try_link`], for a link that must succeed.
    #[track_caller]
    pub fn link(&self, linker: &Linker, extra: &[&str]) -> PathBuf {
        let (elf, outcome) = self.try_link(linker, extra);
        outcome.expect_success();
        elf
    }
}
