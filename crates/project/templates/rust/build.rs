//! Tells the linker where the memory map is, and has it write a map file.

fn main() {
    let folder = |name| std::env::var(name).expect("Cargo sets this");
    println!("cargo::rerun-if-changed=memory.x");
    println!("cargo::rustc-link-search={}", folder("CARGO_MANIFEST_DIR"));
    for argument in [{{link_arguments}}, &format!("-Map={}/firmware.map", folder("OUT_DIR"))] {
        println!("cargo::rustc-link-arg={argument}");
    }
}
