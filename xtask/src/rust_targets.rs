//! Sets up the Rust targets of the test firmware. Where rustup cannot add them, the firmware is compiled by
//! conda-forge's newest Rust, for which the libraries are built from source.

use std::path::{Path, PathBuf};

use anyhow::Result;
use barelink_testkit::rust::{spare_toolchain, toolchain_with};
use barelink_testkit::{Run, cached, entries, file_name, rust_firmware, scratch, tool, write};

use crate::packages::on_path;
use crate::run_visibly;

/// For the tests of `barelink new`.
const F133_TARGET: &str = "riscv64gc-unknown-none-elf";

pub fn ensure() -> Result<()> {
    for triple in rust_firmware().into_iter().filter_map(|case| Some(case.cargo?.triple)).chain([F133_TARGET.into()]) {
        if toolchain_with(&triple).is_some() {
            continue;
        }
        eprintln!("Missing Rust target: {triple}");
        if !(on_path("rustup") && tool("rustup").args(["target", "add", &triple]).outcome().succeeded()) {
            anyhow::ensure!(on_path("micromamba"), "rustup cannot add it: install the target, or micromamba");
            eprintln!("rustup cannot add it; building its libraries for conda-forge's Rust");
            build_libraries(&install_spare_toolchain()?, &triple)?;
        }
    }
    Ok(())
}

fn install_spare_toolchain() -> Result<PathBuf> {
    let host = tool("rustc").arg("--print=host-tuple").run();
    let packages = ["rust", "rust-src", &format!("rust-std-{}", host.trim())];
    let prefix = cached("rust", packages, |prefix| {
        let create = ["create", "--yes", "--no-deps", "--always-copy", "-c", "conda-forge", "-p"];
        tool("micromamba").args(create).arg(prefix).args(packages).run();
    });
    if !spare_toolchain().exists() {
        std::os::unix::fs::symlink(prefix, spare_toolchain())?;
    }
    Ok(spare_toolchain())
}

fn build_libraries(toolchain: &Path, triple: &str) -> Result<()> {
    let package = scratch();
    let package = package.path();
    let manifest = "package = { name = \"empty\", edition = \"2024\" }\nlib.path = \"lib.rs\"\n[workspace]\n";
    write(&package.join("Cargo.toml"), manifest);
    write(&package.join("lib.rs"), "#![no_std]\n");
    let mut build = tool(toolchain.join("bin/cargo"));
    build.current_dir(package).args(["build", "--release", "--target-dir=target", "--target", triple]);
    build.args(["-Zbuild-std=core,alloc", "-Zbuild-std-features=compiler-builtins-mem"]);
    build.env("RUSTC_BOOTSTRAP", "1").env("RUSTC", toolchain.join("bin/rustc"));
    run_visibly(build.env("RUSTFLAGS", "-Cembed-bitcode=yes -Zforce-unstable-if-unmarked"))?;

    // The target's folder appears whole or not at all.
    let staged = package.join("staged");
    std::fs::create_dir_all(staged.join("lib"))?;
    for file in entries(&package.join("target").join(triple).join("release/deps")) {
        if file_name(&file).starts_with("lib") && !file_name(&file).starts_with("libempty") {
            std::fs::rename(&file, staged.join("lib").join(file_name(&file)))?;
        }
    }
    Ok(std::fs::rename(staged, toolchain.join("lib/rustlib").join(triple))?)
}
