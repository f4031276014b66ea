//! `barelink build`, `flags` and `doctor`.

use barelink_testkit::{Run, scratch, tool};
use serde_json::Value;

use crate::{Project, assert_fails_with, barelink};

/// The files that a build compiles, and `link` if it links.
#[track_caller]
fn steps(project: &Project) -> Vec<String> {
    let outcome = project.barelink("build -j1").outcome();
    assert!(outcome.succeeded() && outcome.stdout.contains("FLASH"), "{outcome}");
    let step = |line: &str| {
        line.strip_prefix("Compiling ").or(line.starts_with("Linking").then_some("link")).map(String::from)
    };
    outcome.stderr.lines().filter_map(step).collect()
}

#[test]
fn only_what_a_change_touches_is_built_again() {
    let project = Project::new("stm32f411re", "c");
    assert_eq!(steps(&project).len(), 8);
    assert_eq!(steps(&project), [""; 0]);

    project.edit("src/timer.h", "49 days", "seven weeks");
    assert_eq!(steps(&project), ["src/main.c", "src/timer.c", "link"]);

    // An older file with the same size, as from a backup.
    let main = project.root.join("src/main.c");
    let modified = main.metadata().unwrap().modified().unwrap();
    project.edit("src/main.c", "= 250", "= 500");
    std::fs::File::options().write(true).open(main).unwrap().set_modified(modified).unwrap();
    assert_eq!(steps(&project), ["src/main.c", "link"]);

    project.write("more things.ld", "answer = 41;");
    project.edit("link.ld", "ENTRY(", "INCLUDE \"more things.ld\"\nENTRY(");
    assert_eq!(steps(&project), ["link"]);
    project.write("more things.ld", "answer = 42;");
    assert_eq!(steps(&project), ["link"]);

    project.write("src/logo.bin", "old");
    project.write("src/my logo.s", ".section .rodata\n.incbin \"src/logo.bin\"\n");
    assert_eq!(steps(&project), ["src/my logo.s", "link"]);
    project.write("src/logo.bin", "new");
    assert_eq!(steps(&project), ["src/my logo.s", "link"]);
    std::fs::remove_file(project.root.join("src/my logo.s")).unwrap();
    assert_eq!(steps(&project), ["link"]);

    // A new header can hide one of the library's.
    project.write("src/picotls.h", "");
    assert_eq!(steps(&project), [""; 0]);
    project.write("src/errno.h", "#include_next <errno.h>\n");
    assert_eq!(steps(&project), ["src/libc.c", "link"]);

    std::fs::remove_file(project.root.join("build/debug/blink.bin")).unwrap();
    assert_eq!(steps(&project), [""; 0]);
    assert_eq!(project.read("build/debug/blink.bin")[..4], 0x2002_0000_u32.to_le_bytes());

    project.edit("barelink.toml", "115200", "9600");
    assert_eq!(steps(&project).len(), 8);
    project.barelink("run --sim --until Hello --timeout 60").run();

    project.write("src/gpio.c", "int broken(");
    for _ in 0..2 {
        assert_fails_with(&project.barelink("build").outcome(), &["src/gpio.c:1", "P004"]);
    }
    project.edit("barelink.toml", "link.ld", "lnik.ld");
    assert_fails_with(&project.barelink("build").outcome(), &["barelink.toml:9:10", "cannot use `lnik.ld`"]);
}

#[test]
fn a_build_folder_that_lies_elsewhere_holds_no_sources() {
    let (project, elsewhere) = (Project::new("stm32f411re", "c"), scratch());
    std::os::unix::fs::symlink(elsewhere.path(), project.root.join("build")).unwrap();
    project.write("build/left-over.c", "#error");
    project.edit("barelink.toml", r#"["src"]"#, r#"["."]"#);
    assert_eq!(steps(&project).len(), 8);
}

#[test]
fn progress_that_nobody_reads_stops_nothing() {
    let project = Project::new("stm32f411re", "c");
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut run = project.barelink("run --sim --until Hello");
    let output = run.stdin(std::process::Stdio::null()).stderr(writer).output().unwrap();
    assert!(output.status.success() && output.stdout.starts_with(b"Hello"), "{output:?}");
}

#[test]
fn a_no_break_space_in_the_manifest_is_named() {
    let project = Project::new("stm32f411re", "c");
    project.edit("barelink.toml", "format = 1", "format =\u{a0}1");
    assert_fails_with(&project.barelink("build").outcome(), &["barelink.toml:1", "no-break space"]);
}

#[test]
fn every_command_has_the_chips_flags() {
    let project = Project::new("lpc2148", "c");
    let flags = project.barelink("flags").run();
    assert_eq!(flags, "-mcpu=arm7tdmi -marm -mfloat-abi=soft\n");
    let outcome = project.barelink("build --verbose --json").outcome();
    let commands: Vec<&str> = outcome.stderr.lines().filter(|line| line.contains("-gcc ")).collect();
    assert!(commands.len() == 8 && commands.iter().all(|line| line.contains(flags.trim())), "{outcome}");
    let report: Value = serde_json::from_str(&outcome.expect_success()).unwrap();
    assert_eq!((&report["verdict"], &report["memory"][0]["length"]), (&"pass".into(), &0x7d000.into()));

    let database: Vec<Value> = serde_json::from_slice(&project.read("compile_commands.json")).unwrap();
    assert_eq!(database.len(), 7);
    let words: Vec<String> = serde_json::from_value(database[0]["arguments"].clone()).unwrap();
    tool(&words[0]).args(&words[1..]).current_dir(database[0]["directory"].as_str().unwrap()).run();

    project.write("chip.mk", project.barelink("flags --make").run());
    project.write("Makefile", "include chip.mk\nall:\n\t@echo $(CROSS_COMPILE)gcc $(LDFLAGS)\n");
    assert_eq!(
        tool("make").arg("-s").env_remove("LDFLAGS").current_dir(&project.root).run(),
        format!("arm-none-eabi-gcc {flags}")
    );
    let cmake = project.barelink("flags --cmake").run();
    assert!(cmake.contains(&format!("set(CMAKE_CXX_FLAGS_INIT \"{}\")", flags.trim())), "{cmake}");
}

#[test]
fn an_image_with_a_fault_is_loaded_only_by_force() {
    let project = Project::new("f133", "c");
    project.edit("src/runtime.c", "*word = 0;", "{}");
    for _ in 0..2 {
        assert_fails_with(&project.barelink("build").outcome(), &["error[B"]);
    }
    for line in ["run --sim", "flash", "run build/debug/blink.elf --chip f133", "fel --sim run build/debug/blink.elf"] {
        assert_fails_with(&project.barelink(line).outcome(), &["was not loaded", "--force"]);
    }
    project.barelink("run --sim --force --until Hello --timeout 60").run();
}

#[test]
fn doctor_names_what_the_flags_select_and_what_is_missing() {
    let folder = scratch();
    let report = barelink().current_dir(&folder).args(["doctor", "--chip", "stm32f411re"]).run();
    for text in ["triple       arm-none-eabi", "multilib     thumb/v7e-m+fp/hard", "thumb/v7e-m+fp/hard/libc_nano.a"] {
        assert!(report.contains(text), "{report}");
    }
    let bare = barelink().current_dir(&folder).env("PATH", folder.path()).arg("doctor").outcome();
    assert_eq!(bare.code, Some(1));
    for text in
        ["apt install gcc-riscv64-unknown-elf", "apt install gcc-arm-none-eabi", "apt install openocd", "udev rule"]
    {
        assert!(bare.stdout.contains(text), "{bare}");
    }
}
