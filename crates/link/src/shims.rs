//! A folder in which barelink answers to the names of GNU's tools, with a record of the linkers that it replaces.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use barelink_diag::catalog::general::USAGE;
use barelink_diag::{Diagnostic, Result};
use barelink_image::OutputFile;

use crate::dialect::{Dialect, Releases};

/// Lines such as `arm 2.40`.
const RECORD: &str = "barelink-shims.txt";
const ARM_PREFIXES: [&str; 3] = ["arm-none-eabi-", "arm-zephyr-eabi-", "arm-eabi-"];
const RISCV_PREFIXES: [&str; 7] = [
    "riscv64-unknown-elf-",
    "riscv32-unknown-elf-",
    "riscv-none-elf-",
    "riscv-none-embed-",
    "riscv64-zephyr-elf-",
    "riscv64-elf-",
    "riscv64-linux-gnu-",
];

pub struct Shims {
    pub names: Vec<String>,
    pub releases: Releases,
}

/// Fills `dir` with links to `program`: `ld` and the other `tools`, plain and with each toolchain's prefix.
pub fn create_shims(dir: &Path, program: &Path, tools: &[&str]) -> Result<Shims> {
    let installed = |prefixes: &[&'static str]| {
        prefixes.iter().filter_map(|&prefix| Some((prefix, release_of(prefix)?))).collect::<Vec<_>>()
    };
    let (arm, riscv) = (installed(&ARM_PREFIXES), installed(&RISCV_PREFIXES));
    let releases = Releases { arm: arm.first().map(|found| found.1), riscv: riscv.first().map(|found| found.1) };
    let mut prefixes = vec!["", ARM_PREFIXES[0], RISCV_PREFIXES[0]];
    prefixes.extend(arm.iter().chain(&riscv).map(|found| found.0));
    let tools = || ["ld", "ld.bfd", "ld.barelink"].iter().chain(tools);
    let mut names: Vec<_> = prefixes
        .iter()
        .flat_map(|prefix| tools().map(move |tool| format!("{prefix}{tool}{}", std::env::consts::EXE_SUFFIX)))
        .collect();
    names.sort();
    names.dedup();

    let is_foreign = |path: &PathBuf| {
        path.exists() && !dir.join(RECORD).exists() && path.canonicalize().ok() != program.canonicalize().ok()
    };
    if let Some(taken) = names.iter().map(|name| dir.join(name)).find(is_foreign) {
        return Err(Diagnostic::error(&USAGE, format!("`{}` exists and is no shim", taken.display()))
            .help("give the shims a folder of their own"));
    }
    std::fs::create_dir_all(dir).map_err(|error| Diagnostic::io("create", dir, &error))?;
    let record: String = releases.entries().map(|(family, release)| format!("{family} {release}\n")).collect();
    OutputFile::write(&dir.join(RECORD), record.as_bytes())?;
    for path in names.iter().map(|name| dir.join(name)) {
        // If an old one cannot be removed, making the new one says why.
        let _ = std::fs::remove_file(&path);
        #[cfg(unix)]
        let made = std::os::unix::fs::symlink(program, &path);
        // Not links to `program` itself: Windows could not remove those while it runs.
        #[cfg(not(unix))]
        let made = std::fs::hard_link(dir.join(&names[0]), &path).or_else(|_| std::fs::copy(program, &path).map(drop));
        made.map_err(|error| Diagnostic::io("create", &path, &error))?;
    }
    Ok(Shims { names, releases })
}

fn on_path(name: &Path) -> impl Iterator<Item = PathBuf> {
    let dirs: Vec<_> = std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()).collect();
    dirs.into_iter().map(move |dir| dir.join(name)).filter(|path| path.is_file())
}

/// The release of the first GNU ld on the path with this prefix.
fn release_of(prefix: &str) -> Option<Dialect> {
    on_path(format!("{prefix}ld{}", std::env::consts::EXE_SUFFIX).as_ref()).find_map(|linker| {
        let output = Command::new(linker).arg("--version").stdin(Stdio::null()).output().ok()?;
        let text = String::from_utf8_lossy(&output.stdout);
        let line = text.lines().next().filter(|line| line.starts_with("GNU ld") && !line.contains("barelink"))?;
        line.rsplit(' ').next()?.parse().ok()
    })
}

/// The releases to match by default: that of `BARELINK_LIKE_LD`, else those recorded beside the shim `called_as`.
pub fn default_releases(called_as: &Path) -> Result<Releases> {
    if let Some(value) = std::env::var_os("BARELINK_LIKE_LD").filter(|value| !value.is_empty()) {
        let release = value
            .to_string_lossy()
            .parse()
            .map_err(|cause| Diagnostic::error(&USAGE, format!("BARELINK_LIKE_LD: {cause}")))?;
        return Ok(Releases { arm: Some(release), riscv: Some(release) });
    }
    let shim = match called_as.components().count() {
        // The name may lack its `.exe`, but a shim is a program of its own there.
        _ if cfg!(windows) => std::env::current_exe().ok(),
        2.. => Some(called_as.to_owned()),
        _ => on_path(called_as).next(),
    };
    let record = shim.and_then(|shim| std::fs::read_to_string(shim.with_file_name(RECORD)).ok()).unwrap_or_default();
    let recorded = |family: &str| record.lines().find_map(|line| line.strip_prefix(family)?.parse().ok());
    let is_riscv_shim = called_as.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"riscv"));
    Ok(Releases { arm: recorded("arm").filter(|_| !is_riscv_shim), riscv: recorded("riscv") })
}
