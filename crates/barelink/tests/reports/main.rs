//! The linker's files and failures, through the command line: reports, damaged input, and strain.

mod damaged;
mod files;
mod options;
mod strain;

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use barelink_testkit::{Outcome, Run, Target, TempDir, cached, entries, file_name, read, scratch, tool, write};

const BARELINK: &str = env!("CARGO_BIN_EXE_barelink");
const SCRIPT: &str = "ENTRY(_start) SECTIONS { .text 0x1000 : { *(.text*) } .data : { *(.data*) } }";

/// A folder with `link.ld`, and `main.o`, which defines `_start`.
struct Project(TempDir);

impl Project {
    fn new() -> Self {
        let project = Self(scratch());
        project.write("link.ld", SCRIPT);
        project.assemble("main.o", ".global _start\n_start: bx lr");
        project
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).with_file_name("")).unwrap();
        write(&self.path(name), contents);
    }

    fn read(&self, name: &str) -> Vec<u8> {
        read(&self.path(name))
    }

    fn names(&self) -> Vec<String> {
        entries(self.0.path()).iter().map(|path| file_name(path).to_owned()).collect()
    }

    fn assemble(&self, name: &str, source: &str) {
        let object = cached("assembled.o", source, |object: &Path| {
            let folder = scratch();
            write(&folder.path().join("in.s"), format!("{source}\n"));
            Target::named("arm9").gcc().current_dir(folder.path()).args(["-c", "in.s", "-o"]).arg(object).run();
        });
        self.write(name, read(&object));
    }

    /// Runs `line` in the folder. Its word `ld` is the linker under test.
    fn command(&self, line: &str) -> Command {
        let mut words = line.split(' ').flat_map(|word| if word == "ld" { vec![BARELINK, word] } else { vec![word] });
        let mut command = tool(words.next().unwrap());
        command.args(words).current_dir(self.0.path());
        ["CARGO_MAKEFLAGS", "MAKEFLAGS", "MFLAGS"].iter().for_each(|name| _ = command.env_remove(name));
        command
    }
}

/// One line for each number below `count`, with the number in place of each `#`.
fn repeated(count: usize, line: &str) -> String {
    (0..count).fold(String::new(), |mut text, number| {
        writeln!(text, "{}", line.replace('#', &number.to_string())).unwrap();
        text
    })
}

#[track_caller]
fn assert_refused(outcome: &Outcome, text: &str) {
    assert!(outcome.code == Some(1) && outcome.stderr.contains(text), "expected `{text}`; {outcome}");
}
