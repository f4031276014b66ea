//! `cargo xtask install`: installs barelink as users do, and tries each binary outside the checkout.
//! It builds everything twice, which is too slow for CI.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use barelink_testkit::{Run, TempDir, cargo, empty_folder, entries, file_name, target_folder, tool, workspace_root};

use crate::{packages, run_visibly};

pub fn run() -> Result<()> {
    packages::ensure(packages::TOOLCHAINS)?;
    let outside = TempDir::new()?;
    let install = |name: &str, source: &mut dyn FnMut(&mut Command) -> &mut Command| {
        let root = outside.path().join(name);
        // Cargo would take crates that were built from another commit for these, since their versions are the same.
        empty_folder(&target_folder("install"));
        let mut command = cargo();
        command.current_dir(outside.path()).args(["install", "--debug", "--root"]).arg(&root);
        run_visibly(source(command.arg("--target-dir").arg(target_folder("install"))))?;
        try_out(&root).with_context(|| format!("the binary installed from {name} does not work"))
    };

    let url = format!("file://{}", workspace_root().display());
    install("git", &mut |command| command.args(["--locked", "--git", &url, "barelink"]))?;

    let unpacked = outside.path().join("crates");
    let patches = unpack_packages(&unpacked)?;
    let binary_crate = unpacked.join(concat!("barelink-", env!("CARGO_PKG_VERSION")));
    install("packages", &mut |command| command.arg("--path").arg(&binary_crate).args(&patches))?;
    println!("Both installations link, check and run a new project.");
    Ok(())
}

/// Returns the options that make Cargo take the unpacked crates for published ones.
fn unpack_packages(into: &Path) -> Result<Vec<String>> {
    let package = ["package", "--workspace", "--no-verify", "--exclude=xtask", "--exclude=barelink-testkit"];
    run_visibly(cargo().current_dir(workspace_root()).args(package))?;
    std::fs::create_dir_all(into)?;
    for archive in entries(&target_folder("package")).iter().filter(|path| file_name(path).ends_with(".crate")) {
        tool("tar").arg("-xzf").arg(archive).arg("-C").arg(into).run();
    }
    let patch = |folder: &Path| {
        let name = file_name(folder)
            .strip_suffix(concat!("-", env!("CARGO_PKG_VERSION")))
            .filter(|&name| name != "barelink")?;
        Some(format!("--config=patch.crates-io.{name}.path='{}'", folder.display()))
    };
    Ok(entries(into).iter().filter_map(|folder| patch(folder)).collect())
}

fn try_out(root: &Path) -> Result<()> {
    let (barelink, project) = (root.join("bin/barelink"), root.join("blink"));
    run_visibly(Command::new(&barelink).current_dir(root).args(["new", "blink", "--chip", "stm32f411re"]))?;
    run_visibly(Command::new(&barelink).current_dir(&project).args(["run", "--sim", "--until", "Hello"]))
}
