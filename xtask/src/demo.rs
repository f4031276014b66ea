//! `cargo xtask demo`: barelink as the linker of an existing build, then from an empty folder to a running board.

use std::fs::File;
use std::path::Path;

use anyhow::{Result, ensure};
use barelink_testkit::{Linker, Run, empty_folder, firmware, target_folder, tool, write};

use crate::{packages, run_visibly};

pub fn run() -> Result<()> {
    packages::ensure(packages::TOOLCHAINS)?;
    let barelink = crate::build_barelink("release")?;
    let folder = target_folder("demo");
    empty_folder(&folder);
    link_an_existing_build(&barelink, &folder)?;
    run_a_new_project(&barelink, &folder)
}

fn link_an_existing_build(barelink: &Path, folder: &Path) -> Result<()> {
    println!("Compiling tests/firmware/printf for a Cortex-M4F");
    let build = firmware("printf-m4f").build_in(folder);
    tool(barelink).current_dir(folder).args(["shims", "shims"]).run();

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

fn run_a_new_project(barelink: &Path, folder: &Path) -> Result<()> {
    let command = |folder: &Path, line: &str| {
        println!("\n$ barelink {line}");
        let mut command = tool(barelink);
        command.current_dir(folder).args(line.split(' '));
        command
    };
    let (project, typed) = (folder.join("blink"), folder.join("typed"));
    run_visibly(&mut command(folder, "new blink --chip f133"))?;
    write(&typed, "This line is typed, and the board echoes it.\r");
    run_visibly(command(&project, "run --sim --until echoes --blinks 3").stdin(File::open(&typed)?))?;

    println!("\nNow without the line of src/uart.c that opens the UART's clock gate, as a warm reboot would forgive:");
    let driver = project.join("src/uart.c");
    let original = std::fs::read_to_string(&driver)?;
    write(&driver, original.replace("UART_BGR |= UART0_GATE;", ""));
    let outcome = command(&project, "run --sim --until Hello").outcome();
    write(&driver, original);
    eprint!("{}", outcome.stderr);
    ensure!(outcome.stderr.contains("clock gate is closed"), "the simulator did not name the missing step");
    println!("\nThe project, with its driver restored, is in {}", project.display());
    Ok(())
}
