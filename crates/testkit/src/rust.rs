//! Rust firmware: builds a package of `tests/rust`, and captures what `rustc` gives the linker.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde::Deserialize;

use crate::cache::version_of;
use crate::{Case, Run, cached, empty_folder, entries, file_name, read, response_file, target_folder, tool};

/// The `cargo` table of a case whose folder is a Cargo package.
#[derive(Clone, Debug, Deserialize, Hash)]
#[serde(deny_unknown_fields)]
pub struct Cargo {
    pub triple: String,
    pub profile: String,
}

/// The file in a captured link that holds the linker's arguments.
pub(crate) const ARGUMENTS: &str = "rustc.args";

/// What `rustc --print WHAT` names.
pub fn toolchain_path(what: &str) -> PathBuf {
    tool("rustc").args(["--print", what]).run().trim().into()
}

/// Where `cargo xtask test` puts a toolchain for the targets that rustup cannot add.
pub fn spare_toolchain() -> PathBuf {
    target_folder("cache").join("spare-rust")
}

/// The usual toolchain or the spare one, whichever has libraries for `triple`.
pub fn toolchain_with(triple: &str) -> Option<PathBuf> {
    [toolchain_path("sysroot"), spare_toolchain()]
        .into_iter()
        .find(|root| root.join("lib/rustlib").join(triple).exists())
}

/// The folder of the `cargo` and `rustc` that can build for `triple`.
pub fn programs_for(triple: &str) -> PathBuf {
    toolchain_with(triple).unwrap_or_else(|| panic!("no Rust target {triple}; run `cargo xtask test`")).join("bin")
}

/// `PATH`, with these folders first.
pub fn path_with(folders: &[PathBuf]) -> OsString {
    let rest = std::env::var_os("PATH").unwrap_or_default();
    std::env::join_paths(folders.iter().cloned().chain(std::env::split_paths(&rest))).expect("a folder has a colon")
}

impl Case {
    /// Builds the package as a user would, with `-C linker=LINKER`. More `rustc` arguments may follow.
    pub fn cargo_command(&self, linker: &Path, ldflags: &str) -> Command {
        let Cargo { triple, profile } = self.cargo.as_ref().expect("the case is a Cargo package");
        let mut command = tool(programs_for(triple).join("cargo"));
        command.current_dir(&self.folder).env("CARGO_TARGET_DIR", target_folder("rust-firmware"));
        command.env("RUSTC", programs_for(triple).join("rustc"));
        command.args(["rustc", "--locked", "--message-format=json-render-diagnostics"]);
        command.args(["--target", triple, "--profile", profile, "--", "-L"]).arg(&self.folder);
        command.arg(format!("-Clinker={}", linker.display())).arg(format!("-Clink-args={ldflags}"));
        command
    }

    /// A cached folder with every input of the package's link, and [`ARGUMENTS`].
    pub(crate) fn capture_link(&self) -> PathBuf {
        let folders = [self.folder.with_file_name(""), self.folder.clone(), self.folder.join("src")];
        let files = folders.iter().flat_map(|folder| entries(folder)).filter(|path| path.is_file());
        let texts: Vec<Vec<u8>> = files.map(|path| read(&path)).collect();
        let rustc = programs_for(&self.cargo.as_ref().expect("the case is a Cargo package").triple).join("rustc");
        cached(&self.name, (version_of(&rustc.to_string_lossy()), &self.cargo, texts), |folder| {
            empty_folder(folder);
            // The file's name is new each time, so Cargo cannot skip the step that prints it.
            let printed = folder.join(ARGUMENTS);
            let mut cargo = self.cargo_command(self.target.arch.program("ld").as_ref(), &self.ldflags);
            cargo.arg("-Csave-temps").arg(format!("--print=link-args={}", printed.display())).run();
            let words = response_file::parse(&String::from_utf8_lossy(&read(&printed)));
            crate::write(&printed, response_file::render(&self.copy_inputs(words, folder)));
        })
    }

    /// Copies the files and scripts that a command line uses into `folder`, and returns the line for use there.
    fn copy_inputs(&self, words: Vec<String>, folder: &Path) -> Vec<String> {
        let keep = |path: &Path| {
            std::fs::copy(path, folder.join(file_name(path))).expect("cannot copy an input");
            file_name(path).to_owned()
        };
        let linker = self.target.arch.program("ld");
        let mut words = words.into_iter().skip_while(|word| *word != linker).skip(1);
        let mut arguments = Vec::new();
        while let Some(word) = words.next() {
            match word.as_str() {
                "-o" => drop(words.next()),
                "-L" => {
                    let files = words.next().map(PathBuf::from).filter(|path| path.is_dir()).map(|path| entries(&path));
                    let is_script = |path: &&PathBuf| path.extension().is_some_and(|ending| ending == "x");
                    files.iter().flatten().filter(is_script).for_each(|script| drop(keep(script)));
                }
                _ if word.starts_with('/') => arguments.push(keep(word.as_ref())),
                _ if self.ldflags.split(' ').any(|flag| flag == word) => {}
                _ => arguments.push(word),
            }
        }
        arguments
    }
}

/// The executable that [`Case::cargo_command`] reports having built.
pub fn executable_in(messages: &str) -> PathBuf {
    let parse = |line| serde_json::from_str::<serde_json::Value>(line).ok();
    let mut paths = messages.lines().filter_map(parse).filter_map(|it| it["executable"].as_str().map(PathBuf::from));
    paths.next_back().expect("cargo built no executable")
}
