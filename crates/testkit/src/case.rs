//! Reads `case.toml`, the description of a test program. docs/testing.md lists its keys.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml::{Table, Value};

use crate::{Expect, Target, entries, file_name, read, workspace_root};

/// One program: a folder with a `case.toml`, or one `[variant.NAME]` of it.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Case {
    /// `FOLDER`, or `FOLDER-VARIANT`.
    #[serde(skip)]
    pub name: String,
    #[serde(skip)]
    pub folder: PathBuf,
    /// What the case shows.
    pub about: String,
    pub target: Target,
    #[serde(default)]
    pub compiler: Compiler,
    pub libc: Option<Libc>,
    /// Further folders of sources and scripts: relative to this one, or `crate:NAME/FOLDER`.
    #[serde(default)]
    pub uses: Vec<String>,
    /// In link order. Each is a file name, which flags for that file alone may follow.
    #[serde(default)]
    pub sources: Vec<String>,
    /// Archives and their sources. They follow the objects.
    #[serde(default)]
    pub archives: BTreeMap<String, Vec<String>>,
    /// For compiling and for linking.
    #[serde(default)]
    pub cflags: String,
    /// For linking. An object or archive named here or in `before` is not put on the command line again.
    #[serde(default)]
    pub ldflags: String,
    #[serde(default)]
    pub driver: Driver,
    /// Commands that come before the link: `ld` for the linker in use, or another of the toolchain's programs.
    #[serde(default)]
    pub before: Vec<String>,
    #[serde(default)]
    pub expect: Expect,
    /// Set when the folder is a Cargo package, which takes the place of `sources`.
    pub cargo: Option<crate::rust::Cargo>,
    /// What the program prints under QEMU. Without it, the program is not booted.
    pub output: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub enum Compiler {
    #[default]
    Gcc,
    /// Compiles only; `gcc` still drives the link and brings the libraries.
    Clang,
    /// For single files, where a case needs what only a recent LLVM emits.
    Rustc,
}

/// What `ldflags` is given to.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub enum Driver {
    #[default]
    Gcc,
    Ld,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "kebab-case")]
pub enum Libc {
    Newlib,
    Nano,
    Picolibc,
}

/// Every program in `tests/firmware`.
pub fn all_firmware() -> Vec<Case> {
    cases_in(&workspace_root().join("tests/firmware"))
}

/// Every program in `tests/rust`. These are linked without `gcc`, so further arguments need no `-Wl,`.
pub fn rust_firmware() -> Vec<Case> {
    cases_in(&workspace_root().join("tests/rust"))
}

/// One of either kind, such as `printf-m3`, `picolibc-rv32` or `rust-riscv-debug`.
#[track_caller]
pub fn firmware(name: &str) -> Case {
    all_firmware()
        .into_iter()
        .chain(rust_firmware())
        .find(|case| case.name == name)
        .unwrap_or_else(|| panic!("no test firmware `{name}`"))
}

/// The cases in the folders directly under `parent`.
pub fn cases_in(parent: &Path) -> Vec<Case> {
    entries(parent).iter().filter(|folder| folder.join("case.toml").exists()).flat_map(|folder| load(folder)).collect()
}

fn load(folder: &Path) -> Vec<Case> {
    let path = folder.join("case.toml");
    let reject = |error: toml::de::Error| -> ! { panic!("{}: {error}", path.display()) };
    let mut common: Table = toml::from_slice(&read(&path)).unwrap_or_else(|error| reject(error));
    let finish = |name: String, table: Table| Case {
        name,
        folder: folder.to_owned(),
        ..table.try_into().unwrap_or_else(|error| reject(error))
    };
    let Some(variants) = common.remove("variant") else {
        return vec![finish(file_name(folder).to_owned(), common)];
    };
    let variants: BTreeMap<String, Table> = variants.try_into().unwrap_or_else(|error| reject(error));
    let name_of = |variant| format!("{}-{variant}", file_name(folder));
    variants.into_iter().map(|(variant, table)| finish(name_of(variant), combine(common.clone(), table))).collect()
}

/// A variant's flags, lists and tables extend the common ones; its other keys replace them.
fn combine(mut common: Table, variant: Table) -> Table {
    for (key, value) in variant {
        match (common.get_mut(&key), value) {
            (Some(Value::String(flags)), Value::String(more)) if key.ends_with("flags") => {
                *flags += &format!(" {more}")
            }
            (Some(Value::Array(list)), Value::Array(more)) => list.extend(more),
            (Some(Value::Table(table)), Value::Table(more)) => *table = combine(std::mem::take(table), more),
            (_, value) => drop(common.insert(key, value)),
        }
    }
    common
}
