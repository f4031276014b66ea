//! Makes the binary start sooner on Linux, where that is much of a small link.
//!
//! Relocating its tables would add a tenth, so it is linked for a fixed address. Loading a second shared library would
//! add a twentieth, so it has its own copy of the unwinder. Mapping code costs a sixth more where the functions that a
//! link calls lie scattered among the rest, so a release build keeps them together.

use std::env;
use std::path::Path;
use std::process::Command;

fn main() -> std::io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let (target, folder) = (variable("TARGET"), variable("OUT_DIR"));
    if !target.ends_with("-linux-gnu") {
        return Ok(());
    }
    for argument in ["-no-pie", "-Wl,--whole-archive", "-lgcc_eh", "-Wl,--no-whole-archive"] {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
    let script = Path::new(&folder).join("order.ld");
    std::fs::write(&script, ordering_script())?;
    let argument = format!("-T{}", script.display());
    if variable("PROFILE") == "release" && linker_takes(&argument, &target, folder.as_ref())? {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
    Ok(())
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_default()
}

/// A line that no longer matches any function does no harm.
fn ordering_script() -> String {
    let rule = |line: &str| format!("    *(.text.*{}*)\n", line.replace(' ', "*"));
    let rules: String = include_str!("usual-functions.txt").lines().skip(1).map(rule).collect();
    format!("SECTIONS {{\n  .text.usual : {{\n{rules}  }}\n}} INSERT BEFORE .text;\n")
}

/// Some linkers, such as mold, read no such script.
fn linker_takes(argument: &str, target: &str, folder: &Path) -> std::io::Result<bool> {
    std::fs::write(folder.join("probe.rs"), "fn main() {}")?;
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.arg(folder.join("probe.rs")).arg("--out-dir").arg(folder).args(["--target", target]);
    rustc.args(variable("CARGO_ENCODED_RUSTFLAGS").split_terminator('\x1f'));
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    Ok(rustc.arg(format!("-Clink-arg={argument}")).output()?.status.success())
}
