//! Sets up the Rust targets of the test firmware: through rustup, or else by building `core` from its source.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use barelink_testkit::rust::{built_sysroot, sysroot_for, toolchain_path};
use barelink_testkit::{Run, cached, cargo, entries, file_name, rust_firmware, scratch, tool, write};

use crate::packages::on_path;
use crate::run_visibly;

const SOURCE_IN_SYSROOT: &str = "lib/rustlib/src/rust/library";
/// For the tests of `barelink new`.
const F133_TARGET: &str = "riscv64gc-unknown-none-elf";

pub fn ensure() -> Result<()> {
    for triple in rust_firmware().into_iter().filter_map(|case| Some(case.cargo?.triple)).chain([F133_TARGET.into()]) {
        if sysroot_for(&triple).is_some() {
            continue;
        }
        eprintln!("Missing Rust target: {triple}");
        if run_visibly(tool("rustup").args(["target", "add", &triple])).is_err() {
            eprintln!("rustup cannot add it; building its libraries from source");
            build_libraries(&triple)?;
        }
    }
    Ok(())
}

fn build_libraries(triple: &str) -> Result<()> {
    let package = scratch();
    let package = package.path();
    let manifest = "package = { name = \"empty\", edition = \"2024\" }\nlib.path = \"lib.rs\"\n[workspace]\n";
    write(&package.join("Cargo.toml"), manifest);
    write(&package.join("lib.rs"), "#![no_std]\n");
    let mut build = cargo();
    build.current_dir(package).args(["build", "--release", "--target-dir=target", "--target", triple]);
    build.args(["-Zbuild-std=core,alloc", "-Zbuild-std-features=compiler-builtins-mem"]);
    build.env("RUSTC_BOOTSTRAP", "1").env("__CARGO_TESTS_ONLY_SRC_ROOT", library_source()?);
    run_visibly(build.env("RUSTFLAGS", "-Cembed-bitcode=yes -Zforce-unstable-if-unmarked"))?;

    // The target's folder appears whole or not at all.
    let staged = package.join("staged");
    std::fs::create_dir_all(staged.join("lib"))?;
    for file in entries(&package.join("target").join(triple).join("release/deps")) {
        if file_name(&file).starts_with("lib") && !file_name(&file).starts_with("libempty") {
            std::fs::rename(&file, staged.join("lib").join(file_name(&file)))?;
        }
    }
    let rustlib = built_sysroot().join("lib/rustlib");
    std::fs::create_dir_all(&rustlib)?;
    let host = toolchain_path("target-libdir").parent().map(Path::to_owned).context("the host has no libraries")?;
    if !rustlib.join(file_name(&host)).exists() {
        std::os::unix::fs::symlink(&host, rustlib.join(file_name(&host)))?;
    }
    Ok(std::fs::rename(staged, rustlib.join(triple))?)
}

/// The standard library's source, from the toolchain or from conda-forge.
fn library_source() -> Result<PathBuf> {
    let own = toolchain_path("sysroot").join(SOURCE_IN_SYSROOT);
    if own.exists() {
        return Ok(own);
    }
    anyhow::ensure!(on_path("micromamba"), "install this toolchain's `rust-src`, or micromamba to fetch it");
    let banner = tool("rustc").arg("--version").run();
    let package = format!("rust-src={}", banner.split(' ').nth(1).context("rustc prints no version")?);
    let prefix = cached("rust-src", &package, |prefix| {
        tool("micromamba")
            .args(["create", "--yes", "--no-deps", "-c", "conda-forge", &package, "-p"])
            .arg(prefix)
            .run();
    });
    Ok(prefix.join(SOURCE_IN_SYSROOT))
}
