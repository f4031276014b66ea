//! `cargo xtask demo`: links an example firmware with barelink, prints its memory use, and boots it.

use anyhow::{Result, ensure};
use barelink_testkit::{Linker, Run, firmware, target_folder, tool};

use crate::{packages, run_visibly};

pub fn run() -> Result<()> {
    packages::ensure(packages::TOOLCHAINS)?;
    let barelink = crate::build_barelink("release")?;
    let folder = target_folder("demo");

    println!("Compiling tests/firmware/printf for a Cortex-M4F");
    let build = firmware("printf-m4f").build_in(&folder);
    tool(barelink).current_dir(&folder).args(["shims", "shims"]).run();

    // The command is the usual one but for `-B`, as in a user's own build.
    let mut gcc = build.link_command(&Linker::Gnu);
    gcc.args(["-B", "shims/", "-Wl,--print-memory-usage", "-o", "firmware.elf"]);
    let words: Vec<_> =
        std::iter::once(gcc.get_program()).chain(gcc.get_args()).map(|it| it.to_string_lossy()).collect();
    println!("\nLinking with barelink, in {}\n$ {}", folder.display(), words.join(" "));
    run_visibly(&mut gcc)?;

    println!("\nBooting firmware.elf under QEMU");
    let output = build.case.target.boot(&folder.join("firmware.elf"));
    print!("{output}");
    ensure!(Some(output) == build.case.output, "the firmware printed something unexpected");
    Ok(())
}
