//! Makes the binary start sooner on Linux. Relocating its tables would add a tenth to a small link, so it is linked for
//! a fixed address; loading a second shared library would add a twentieth, so it has its own copy of the unwinder.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("TARGET").is_ok_and(|target| target.ends_with("-linux-gnu")) {
        for argument in ["-no-pie", "-Wl,--whole-archive", "-lgcc_eh", "-Wl,--no-whole-archive"] {
            println!("cargo::rustc-link-arg-bins={argument}");
        }
    }
}
