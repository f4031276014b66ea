//! Tells the linker where the memory map is, has it write a map file, and lets it shrink release builds.

fn main() {
    let variable = |name| std::env::var(name).expect("Cargo sets this");
    println!("cargo::rerun-if-changed=memory.x");
    println!("cargo::rustc-link-search={}", variable("CARGO_MANIFEST_DIR"));
    for argument in [{{link_arguments}}, &format!("-Map={}/firmware.map", variable("OUT_DIR"))] {
        println!("cargo::rustc-link-arg={argument}");
    }
    if variable("PROFILE") == "release" {
        println!("cargo::rustc-link-arg=--shrink");
    }
}
