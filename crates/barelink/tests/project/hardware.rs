//! What stands between barelink and a board: gdb, a serial port, and a probe's tool.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use barelink_testkit::{Run, scratch};
use rustix::fs::{Mode, OFlags};
use rustix::pty::{self, OpenptFlags};

use crate::{CHIPS, Project, assert_fails_with, barelink};

#[test]
fn gdb_stops_at_main_and_reads_and_writes_a_variable() {
    for chip in CHIPS {
        let project = Project::new(chip, "c");
        let script = [
            "break main",
            "continue",
            "print blink_ms",
            "set var blink_ms = 2",
            "stepi",
            "break gpio_write if level",
            "continue",
            "print timer_ms()",
        ];
        let mut debug = project.barelink("debug --sim -- -nx -batch");
        let outcome = debug.args(script.iter().flat_map(|line| ["-ex", line])).outcome_within(Duration::from_secs(120));
        for text in ["Breakpoint 1, main () at src/main.c", "$1 = 250", "Breakpoint 2, gpio_write", "$2 = 2\n"] {
            assert!(outcome.succeeded() && outcome.stdout.contains(text), "no `{text}` in {outcome}");
        }
        assert!(outcome.stderr.contains("Hello from blink"), "{outcome}");
    }
}

/// The board's end of a pseudo-terminal, and the name of the other.
fn pseudo_terminal() -> (File, String) {
    let board = pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
    pty::grantpt(&board).and_then(|()| pty::unlockpt(&board)).unwrap();
    let name = pty::ptsname(&board, Vec::new()).unwrap().into_string().unwrap();
    (board.into(), name)
}

/// Starts the monitor, and waits until it has the port open.
fn start_monitor(port: &str) -> Child {
    let mut command = barelink();
    command.args(["monitor", port, "--until", "pong", "--timeout", "60"]);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    let mut line = String::new();
    BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut line).unwrap();
    assert_eq!(line, format!("Showing {port} at 115200 baud.\n"));
    child
}

#[test]
fn monitor_copies_both_ways() {
    let (mut board, name) = pseudo_terminal();
    let mut monitor = start_monitor(&name);
    monitor.stdin.take().unwrap().write_all(b"ping").unwrap();
    let mut typed = [0; 4];
    board.read_exact(&mut typed).unwrap();
    assert_eq!(&typed, b"ping");
    board.write_all(b"\xff\0po").unwrap();
    let mut first = [0; 4];
    monitor.stdout.as_mut().unwrap().read_exact(&mut first).unwrap();
    board.write_all(b"ng").unwrap();
    let output = monitor.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &first, &output.stdout[..]), (Some(0), b"\xff\0po", &b"ng"[..]));
}

#[test]
fn monitor_fails_when_the_port_is_gone() {
    let (board, name) = pseudo_terminal();
    let monitor = start_monitor(&name);
    drop(board);
    let output = monitor.wait_with_output().unwrap();
    assert!(
        output.status.code() == Some(1) && String::from_utf8_lossy(&output.stderr).contains("unplugged"),
        "{output:?}"
    );
    let folder = scratch();
    assert_fails_with(
        &barelink().arg("monitor").arg(folder.path().join("tty")).outcome(),
        &["cannot open the serial port"],
    );
}

#[test]
fn at_a_terminal_keys_arrive_at_once_and_ctrl_c_restores_it() {
    let project = Project::new("lpc2148", "c");
    project.barelink("build").run();
    let (mut user, name) = pseudo_terminal();
    let terminal = rustix::fs::open(name, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty()).unwrap();
    let modes = || rustix::termios::tcgetattr(&terminal).unwrap().local_modes;
    let before = modes();
    let mut run = project.barelink("run --sim --timeout 60");
    let mut child =
        run.stdin(terminal.try_clone().unwrap()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut output = BufReader::new(child.stdout.as_mut().unwrap());
    output.read_line(&mut String::new()).unwrap();
    assert_ne!(modes(), before);
    user.write_all(b"x").unwrap();
    let mut echo = [0];
    output.read_exact(&mut echo).unwrap();
    user.write_all(b"\x03").unwrap();
    assert_eq!((&echo, child.wait().unwrap().code(), modes()), (b"x", Some(0), before));
}

/// The only tools on the `PATH` are the named ones, and each is `program` instead.
fn with_tools(project: &Project, line: &str, tools: &[&str], program: &str) -> Command {
    let folder = project.root.join("tools");
    barelink_testkit::empty_folder(&folder);
    tools.iter().for_each(|name| std::os::unix::fs::symlink(program, folder.join(name)).unwrap());
    let mut command = project.barelink(line);
    command.env("PATH", folder);
    command
}

#[test]
fn other_chips_load_through_a_probes_tool() {
    let project = Project::new("stm32f411re", "c");
    project.barelink("build").run();
    let elf = project.root.join("build/debug/blink.elf").display().to_string();
    let attempt = |line: &str, tools: &[&str], program| with_tools(&project, line, tools, program).outcome();
    let flash = "flash build/debug/blink.elf";

    let commands = attempt(flash, &["probe-rs", "openocd"], "/bin/echo").stderr;
    assert_eq!(commands, format!("download --chip STM32F411RE --verify {elf}\nreset --chip STM32F411RE\n"));
    let expected = "-c gdb_port disabled; tcl_port disabled; telnet_port disabled -f interface/stlink.cfg \
                    -f target/stm32f4x.cfg -c program $::env(BARELINK_ELF) verify reset exit\n";
    assert_eq!(attempt(flash, &["openocd"], "/bin/echo").stderr, expected);
    assert_fails_with(&attempt(flash, &["probe-rs"], "/bin/false"), &["`probe-rs` failed"]);
    assert_fails_with(&attempt(flash, &[], "/bin/echo"), &["cargo install probe-rs-tools"]);

    let debug = attempt("debug build/debug/blink.elf", &["probe-rs", "gdb-multiarch"], "/bin/echo").expect_success();
    assert!(debug.starts_with("gdb --chip STM32F411RE --reset-halt --gdb-connection-string 127.0.0.1:"), "{debug}");

    // The board speaks as soon as it is flashed, so the port must be open by then.
    let (mut board, port) = pseudo_terminal();
    let mut run = with_tools(
        &project,
        &format!("run build/debug/blink.elf --port {port} --until Hello --timeout 60"),
        &["probe-rs"],
        "/bin/echo",
    );
    let mut child = run.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    board.write_all(b"Hello").unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), &output.stdout[..]), (Some(0), &b"Hello"[..]));
}

#[test]
fn a_program_in_ram_is_started_through_the_probe_and_never_flashed() {
    let project = Project::new("RP2040", "c");
    project.barelink("build").run();
    let attempt = |line: &str| with_tools(&project, line, &["probe-rs", "openocd"], "/bin/echo").outcome();
    assert_fails_with(&attempt("flash build/debug/blink.elf"), &["linked for RAM"]);
    assert!(attempt("run build/debug/blink.elf").expect_success().starts_with("run --chip RP2040 /"));
    let script = attempt("run build/debug/blink.elf --config board.cfg").expect_success();
    assert!(script.contains("-f board.cfg") && script.contains("semihosting enable; resume 0x2000"), "{script}");
}
