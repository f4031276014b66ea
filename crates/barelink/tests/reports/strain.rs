//! Links under strain: many threads or few, a jobserver, and a world that fails halfway.

use std::io::{Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};

use barelink_testkit::Run;

use crate::{Project, assert_refused, repeated};

const OBJECTS: usize = 300;

/// Large enough for each phase to use threads. Its inputs are in `@objects`.
fn large_project() -> Project {
    let project = Project::new();
    let function = ".section .text._Z1fILi#EEvv, \"ax\"; .weak _Z1fILi#EEvv; _Z1fILi#EEvv: bl _start";
    let strings = ".section .debug_str, \"MS\", %progbits, 1; .asciz \"a name in the debug data, number #\"";
    project.assemble("names.o", &repeated(1500, function));
    project.assemble("part.o", &(repeated(70, function) + &repeated(30, strings) + ".data; .fill 20000, 1, 7"));
    let part = project.read("part.o");
    (0..OBJECTS).for_each(|number| project.write(&format!("part{number}.o"), &part));
    project.write("objects", format!("-T link.ld main.o names.o {}", repeated(OBJECTS, "part#.o")));
    project
}

/// Starts a link whose last input is the pipe `late.ld`, and returns when the link has opened that.
fn start_held(project: &Project, line: &str) -> (Child, std::fs::File) {
    project.command("mkfifo late.ld").outcome();
    let mut command = project.command(line);
    let link = command.env("RAYON_NUM_THREADS", "16").stderr(Stdio::piped()).spawn().unwrap();
    (link, std::fs::OpenOptions::new().write(true).open(project.path("late.ld")).unwrap())
}

fn finish(link: Child) -> (std::process::ExitStatus, String) {
    let output = link.wait_with_output().unwrap();
    (output.status, String::from_utf8_lossy(&output.stderr).into_owned())
}

#[test]
fn the_bytes_depend_on_neither_threads_nor_folder_nor_the_limit_on_open_files() {
    let link = |threads: &str| {
        let project = large_project();
        let line = "prlimit --nofile=256 ld @objects -o fw --build-id -Map=fw.map --cref --dependency-file=fw.d";
        project.command(line).env("RAYON_NUM_THREADS", threads).run();
        ["fw", "fw.map", "fw.d"].map(|name| project.read(name))
    };
    let alone = link("1");
    assert!(alone == link("2") && alone == link("16"));
}

#[test]
fn threads_take_only_the_free_job_slots_and_give_them_back() {
    let project = large_project();
    project.command("mkfifo jobs").run();
    let mut jobs = std::fs::OpenOptions::new().read(true).write(true).open(project.path("jobs")).unwrap();
    for (flags, free, threads) in [("-j", 0, 16), ("fifo:jobs", 0, 1), ("fifo:jobs", 2, 3), ("900,901", 0, 1)] {
        jobs.write_all(&b"++"[..free]).unwrap();
        let flags = if flags == "-j" { flags.into() } else { format!("--jobserver-auth={flags}") };
        let (link, pipe) = start_held(&project, &format!("env MAKEFLAGS={flags} ld @objects -o fw late.ld"));
        assert_eq!(std::fs::read_dir(format!("/proc/{}/task", link.id())).unwrap().count(), threads, "{flags}");
        drop(pipe);
        assert!(finish(link).0.success());
        let mut left = [0; 8];
        jobs.write_all(b".").unwrap();
        assert_eq!(jobs.read(&mut left).unwrap(), free + 1);
    }
}

#[test]
fn a_failed_write_leaves_nothing() {
    let project = Project::new();
    project.assemble("big.o", ".data; .fill 100000, 1, 1");
    let clean = project.names();
    for (line, message) in [
        ("prlimit --fsize=50000 ld -T link.ld main.o big.o -o fw", "cannot write `fw`: File too large"),
        ("prlimit --fsize=100 ld -T link.ld main.o -o fw -Map=fw.map", "cannot write `fw.map`: File too large"),
        ("ld -T link.ld main.o -o fw -Map=/dev/full", "cannot write `/dev/full`: No space left"),
    ] {
        project.write("fw", "from an earlier link");
        assert_refused(&project.command(line).outcome(), message);
        assert_eq!(project.names(), clean, "{line}");
    }
    assert_refused(&project.command("ld -T link.ld main.o -o /dev/full").outcome(), "No space left");
    // No user may create a file in this folder, not even root.
    assert_refused(&project.command("ld -T link.ld main.o -o /proc/fw").outcome(), "cannot write `/proc/fw`");
}

#[test]
fn a_closed_pipe_fails_the_link() {
    let project = Project::new();
    let (_, writer) = std::io::pipe().unwrap();
    let link = project.command("ld -T link.ld main.o -o fw -M").stdout(writer).stderr(Stdio::piped()).spawn().unwrap();
    let (status, message) = finish(link);
    assert!(status.code() == Some(1) && message.contains("`standard output`: Broken pipe"), "{message}");
    assert!(!project.path("fw").exists());
}

#[test]
fn a_signal_leaves_no_output_and_no_temporary_file() {
    let project = large_project();
    let clean = project.names();
    for (signal, number, expected) in [("INT", 2, "interrupted"), ("TERM", 15, "interrupted"), ("KILL", 9, "")] {
        project.write("fw", "from an earlier link");
        // The map does not fit the pipe, so the link waits there with its ELF file written but not yet named.
        let mut command = project.command("env --default-signal ld @objects -o fw -M");
        let mut link = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let mut map = link.stdout.take().unwrap();
        map.read_exact(&mut [0]).unwrap();
        project.command("sh -c").arg(format!("kill -{signal} {}", link.id())).run();
        let (status, message) = finish(link);
        assert!(status.signal() == Some(number) && message.contains(expected), "{status}: {message}");
        assert_eq!(project.names(), clean);
    }
}

#[test]
fn an_input_that_is_cut_short_during_the_link_is_named() {
    let project = Project::new();
    project.assemble("big.o", ".data; .fill 100000, 1, 1");
    let (link, pipe) = start_held(&project, "ld -T link.ld main.o big.o late.ld -o fw");
    project.write("big.o", "");
    drop(pipe);
    let (status, message) = finish(link);
    assert!(status.code() == Some(1) && message.contains("`big.o`: it was cut short"), "{status}: {message}");
    assert_eq!(project.names(), ["big.o", "late.ld", "link.ld", "main.o"]);
}

#[test]
fn of_links_to_one_output_one_wins_whole() {
    let project = Project::new();
    let lines = [1, 2, 3, 4].map(|byte| {
        project.assemble(&format!("{byte}.o"), &format!(".data; .fill {byte}00000, 1, {byte}"));
        format!("ld -T link.ld main.o {byte}.o -o fw")
    });
    let alone = lines.clone().map(|line| (project.command(&line).run(), project.read("fw")).1);
    let names = project.names();
    for _ in 0..5 {
        let links = lines.clone().map(|line| project.command(&line).spawn());
        assert!(links.map(|link| link.unwrap().wait().unwrap().success()) == [true; 4]);
        assert!(alone.contains(&project.read("fw")));
        assert_eq!(project.names(), names);
    }
}

#[test]
fn a_failed_link_removes_neither_a_library_nor_a_symbolic_link() {
    let project = Project::new();
    project.command("arm-none-eabi-ar rcs libmain.a main.o").run();
    assert_refused(&project.command("ld -T link.ld -L. -lmain -o libmain.a").outcome(), "both an input and the output");
    project.write("real", "from an earlier link");
    std::os::unix::fs::symlink("real", project.path("fw")).unwrap();
    assert_refused(&project.command("ld absent.o -o fw").outcome(), "absent.o");
    assert_eq!(project.names(), ["fw", "libmain.a", "link.ld", "main.o"]);
}
