//! From `barelink new` to a running board, through the binary.

mod building;
mod cold;
mod fel;
mod hardware;
mod templates;

use std::fs::File;
use std::path::PathBuf;
use std::process::Command;

use barelink_testkit::{Outcome, Run, TempDir, read, scratch, tool, workspace_root, write};

const CHIPS: [&str; 3] = ["f133", "stm32f411re", "lpc2148"];

fn barelink() -> Command {
    tool(env!("CARGO_BIN_EXE_barelink"))
}

fn fixture(name: &str) -> PathBuf {
    workspace_root().join("tests/project").join(name)
}

#[track_caller]
fn assert_fails_with(outcome: &Outcome, texts: &[&str]) {
    assert!(outcome.code.is_some_and(|code| code != 0 && code != 101), "{outcome}");
    for text in texts {
        assert!(outcome.stderr.contains(text), "no `{text}` in {outcome}");
    }
}

/// A new project called `blink`, in a folder whose name a shell or a Makefile would trip over.
struct Project {
    root: PathBuf,
    _folder: TempDir,
}

impl Project {
    fn new(chip: &str, language: &str) -> Self {
        let folder = scratch();
        let root = folder.path().join("it's $my café/blink");
        barelink().arg("new").arg(&root).args(["--chip", chip, "--lang", language]).run();
        Self { root, _folder: folder }
    }

    /// `line` is split at spaces.
    fn barelink(&self, line: &str) -> Command {
        let mut command = barelink();
        command.current_dir(&self.root).args(line.split(' '));
        command
    }

    fn simulate(&self, options: &str, typed: &str) -> Outcome {
        self.type_into(self.barelink(&format!("run --sim --timeout 60 {options}")), typed)
    }

    /// The command must end by itself.
    fn type_into(&self, mut command: Command, typed: &str) -> Outcome {
        self.write("typed", typed);
        let output = command.stdin(File::open(self.root.join("typed")).unwrap()).output().unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).replace('\r', ""));
        Outcome { command: format!("{command:?}"), code: output.status.code(), timed_out: false, stdout, stderr }
    }

    fn read(&self, path: &str) -> Vec<u8> {
        read(&self.root.join(path))
    }

    fn write(&self, path: &str, contents: impl AsRef<[u8]>) {
        write(&self.root.join(path), contents);
    }

    /// Returns the old text.
    #[track_caller]
    fn edit(&self, path: &str, old: &str, new: &str) -> String {
        let text = String::from_utf8(self.read(path)).unwrap();
        assert!(text.contains(old), "no `{old}` in {path}");
        self.write(path, text.replace(old, new));
        text
    }

    fn replace_main(&self, fixture_name: &str) {
        self.write("src/main.c", read(&fixture(fixture_name)));
    }
}
