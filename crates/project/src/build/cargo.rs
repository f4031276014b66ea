//! Builds a Rust project by running Cargo, and copies its results beside those of other builds.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use barelink_diag::Result;
use barelink_image::{InputFile, OutputFile};
use serde::Deserialize;

use super::Builder;
use crate::{doctor, tool};

/// The fields that matter in Cargo's JSON messages.
#[derive(Deserialize)]
struct Message {
    package_id: String,
    executable: Option<PathBuf>,
    /// Of a build script.
    out_dir: Option<PathBuf>,
    fresh: Option<bool>,
}

impl Builder<'_> {
    pub(super) fn build_with_cargo(&mut self) -> Result<()> {
        let cargo = tool::find("cargo").ok_or_else(|| tool::missing("Cargo", "see https://rustup.rs"))?;
        let mut command = Command::new(cargo);
        command.current_dir(&self.manifest.root).args(["build", "--message-format=json-render-diagnostics"]);
        command.args(self.options.release.then_some("--release")).args(self.options.verbose.then_some("--verbose"));
        command.args(self.options.jobs.map(|jobs| format!("--jobs={jobs}")));
        // The project names `barelink` as its linker, which may not be installed on PATH.
        let path = std::env::var_os("PATH").unwrap_or_default();
        let folders = std::env::split_paths(&path).chain(tool::this_program()?.parent().map(Path::to_owned));
        command.env("PATH", std::env::join_paths(folders).unwrap_or(path.clone()));

        let output = tool::output(command.stderr(Stdio::inherit()))?;
        if !output.status.success() {
            doctor::rust_target(self.manifest.chip.rust_target())?;
            return Err(tool::failed(&command));
        }
        let lines = output.stdout.split(|&byte| byte == b'\n');
        let messages: Vec<Message> = lines.filter_map(|line| serde_json::from_slice(line).ok()).collect();
        self.steps_run += messages.iter().filter(|message| message.fresh == Some(false)).count();

        let programs: Vec<_> =
            messages.iter().filter_map(|it| Some((it.executable.as_ref()?, &it.package_id))).collect();
        let name = &self.manifest.name;
        let named = programs.iter().find(|(path, _)| programs.len() == 1 || path.ends_with(name));
        let (program, package) =
            named.ok_or_else(|| self.manifest.error(None, format!("Cargo built no program named `{name}`")))?;
        self.copy(program, "elf")?;
        let folders = messages.iter().filter(|it| it.package_id == **package).filter_map(|it| it.out_dir.as_ref());
        folders
            .map(|folder| folder.join("firmware.map"))
            .filter(|map| map.exists())
            .try_for_each(|map| self.copy(&map, "map"))
    }

    fn copy(&self, from: &Path, extension: &str) -> Result<()> {
        let (bytes, to) = (InputFile::open(from)?, self.manifest.root.join(self.output(extension)));
        if InputFile::open(&to).is_ok_and(|old| *old == *bytes) { Ok(()) } else { OutputFile::write(&to, &bytes) }
    }
}
