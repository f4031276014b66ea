//! Finds and runs other programs.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use barelink_diag::catalog::project::{MISSING_TOOL, TOOL_FAILED};
use barelink_diag::{Diagnostic, Result};

/// The program of this name on `PATH`, or at this path.
pub fn find(name: &str) -> Option<PathBuf> {
    let name = format!("{name}{}", std::env::consts::EXE_SUFFIX);
    let path = std::env::var_os("PATH").unwrap_or_default();
    let found = std::env::split_paths(&path).map(|folder| folder.join(&name)).find(|program| program.is_file());
    std::path::absolute(found?).ok()
}

pub fn missing(what: &str, remedy: &str) -> Diagnostic {
    Diagnostic::error(&MISSING_TOOL, format!("{what} is not installed")).help(remedy)
}

pub fn this_program() -> Result<PathBuf> {
    std::env::current_exe().map_err(|error| Diagnostic::io("find", "barelink".as_ref(), &error))
}

/// Runs a command and collects what it prints, whether or not it succeeds.
pub fn output(command: &mut Command) -> Result<Output> {
    command.stdin(Stdio::null()).output().map_err(|error| cannot_run(command, &error))
}

/// What a command that must succeed prints, trimmed.
pub fn answer(command: &mut Command) -> Result<String> {
    let output = output(command)?;
    if !output.status.success() {
        return Err(failed(command).note(String::from_utf8_lossy(&output.stderr).trim()));
    }
    Ok(String::from_utf8_lossy(&output.stdout).trim().into())
}

pub fn cannot_run(command: &Command, error: &std::io::Error) -> Diagnostic {
    Diagnostic::io("run", command.get_program().as_ref(), error)
}

pub fn failed(command: &Command) -> Diagnostic {
    let program = Path::new(command.get_program()).file_name().unwrap_or_default();
    Diagnostic::error(&TOOL_FAILED, format!("`{}` failed", program.display()))
}

/// Words as a POSIX shell would need them.
pub fn shell_words(words: impl IntoIterator<Item = impl AsRef<OsStr>>) -> String {
    let quote = |word: &str| {
        let plain = !word.is_empty() && word.chars().all(|it| it.is_alphanumeric() || "-_=+.,/:@".contains(it));
        if plain { word.to_owned() } else { format!("'{}'", word.replace('\'', r"'\''")) }
    };
    words.into_iter().map(|word| quote(&word.as_ref().to_string_lossy())).collect::<Vec<_>>().join(" ")
}
