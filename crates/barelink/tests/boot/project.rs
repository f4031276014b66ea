//! A board from `tests/boot`, held as text so that it can be edited and built.

use std::collections::BTreeMap;
use std::path::PathBuf;

use barelink_testkit::{
    Arch, Linker, Outcome, Run, TempDir, cached, entries, file_name, read, scratch, workspace_root, write,
};

const COMPILE_FLAGS: [&str; 4] = ["-Os", "-ffreestanding", "-ffunction-sections", "-fdata-sections"];

#[derive(Clone)]
pub struct Project {
    pub files: BTreeMap<String, String>,
}

/// A project's objects and script, ready to link.
pub struct Compiled {
    arch: Arch,
    arguments: Vec<String>,
    folder: TempDir,
}

pub fn cases_folder() -> PathBuf {
    workspace_root().join("tests/boot")
}

impl Project {
    pub fn board(name: &str) -> Self {
        let text = |path: &PathBuf| (file_name(path).into(), String::from_utf8(read(path)).expect("UTF-8"));
        Self { files: entries(&cases_folder().join(name)).iter().map(text).collect() }
    }

    /// Applies `[file, old, new]` replacements, each of which must fit in exactly one place.
    pub fn edited(mut self, edits: &[[impl AsRef<str>; 3]]) -> Self {
        for [file, old, new] in edits.iter().map(|edit| edit.each_ref().map(AsRef::as_ref)) {
            let text = self.files.get_mut(file).unwrap_or_else(|| panic!("no file {file}"));
            assert_eq!(text.matches(old).count(), 1, "{old:?} in {file}:\n{text}");
            *text = text.replace(old, new);
        }
        self
    }

    fn setting(&self, key: &str) -> Vec<&str> {
        let value = self.files["build"].lines().find_map(|line| line.strip_prefix(key)?.strip_prefix(':'));
        value.expect("the build file has every key").split_whitespace().collect()
    }

    pub fn arch(&self) -> Arch {
        if self.files["build"].contains("-march=rv") { Arch::RiscV } else { Arch::Arm }
    }

    /// `extra` is for every step, as `-flto` must be.
    pub fn compile(&self, extra: &[&str]) -> Compiled {
        let (arch, folder) = (self.arch(), scratch());
        self.files.iter().for_each(|(name, text)| write(&folder.path().join(name), text));
        let flags = [&self.setting("core"), &COMPILE_FLAGS[..], extra].concat();
        let compile = |source: &str| {
            let object = format!("{}.o", source.split('.').next().unwrap_or(source));
            let made = cached(&object, (source, &self.files[source], &flags), |made| {
                arch.tool("gcc").current_dir(&folder).args(&flags).args(["-c", source, "-o"]).arg(made).run();
            });
            write(&folder.path().join(&object), read(&made));
            object
        };
        let link = self.setting("link");
        let link = if link == ["same"] { flags.clone() } else { [&link, extra].concat() };
        let mut arguments: Vec<String> = link.into_iter().map(String::from).collect();
        arguments.extend(self.setting("sources").into_iter().map(compile));
        let members: Vec<String> = self.setting("archive").into_iter().map(compile).collect();
        if !members.is_empty() {
            arch.tool("gcc-ar").current_dir(&folder).args(["rcs", "libcase.a"]).args(members).run();
            arguments.push("libcase.a".into());
        }
        arguments.extend(self.setting("options").into_iter().map(String::from));
        Compiled { arch, arguments, folder }
    }
}

impl Compiled {
    /// `options` are the linker's. The link may fail.
    pub fn link(&self, linker: &Linker, options: &[&str]) -> (PathBuf, Outcome) {
        let elf = self.folder.path().join(format!("{}.elf", linker.name()));
        let mut gcc = self.arch.tool("gcc");
        linker.select(&mut gcc);
        gcc.current_dir(&self.folder).args(&self.arguments).args(options.iter().map(|option| format!("-Wl,{option}")));
        let outcome = gcc.arg("-o").arg(&elf).outcome();
        (elf, outcome)
    }

    pub fn link_with_gnu(&self) -> PathBuf {
        let (elf, outcome) = self.link(&Linker::Gnu, &[]);
        outcome.expect_success();
        elf
    }
}
