//! `--shrink`: programs behave as they do without it, are smaller, and can still be debugged.
//!
//! The programs in `tests/shrink` are those that a careless technique would break.

mod debugging;
mod random;
mod techniques;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use barelink_image::shrink_record::ShrinkRecord;
use barelink_testkit::{Build, Case, Elf, Linker, Run, all_firmware, cases_in, read, rust_firmware, workspace_root};

fn barelink() -> Linker {
    Linker::barelink(env!("CARGO_BIN_EXE_barelink"))
}

/// The variants of a folder in `tests/shrink`.
fn cases(folder: &str) -> Vec<Case> {
    let mut cases = cases_in(&workspace_root().join("tests/shrink"));
    cases.retain(|case| case.folder.ends_with(folder));
    assert!(!cases.is_empty(), "no case {folder}");
    cases
}

/// An output, and what the linker printed.
struct Linked {
    file: PathBuf,
    printed: String,
}

impl Linked {
    #[track_caller]
    fn new(build: &Build, options: &[&str]) -> Self {
        let file = build.folder.join(format!("out{}.elf", options.concat().replace([',', '=', '/'], "-")));
        Self { printed: build.link_to(&barelink(), &file, options).expect_success(), file }
    }

    /// Links and boots a case, which must print what it says.
    #[track_caller]
    fn booted(build: &Build, options: &[&str]) -> Self {
        let linked = Self::new(build, options);
        let expected = build.case.output.as_deref().expect("the case boots");
        assert_eq!(build.case.target.boot(&linked.file), expected, "{} with {options:?}", build.case.name);
        linked
    }

    /// The printed saving of a technique, if it ran.
    fn saved(&self, technique: &str) -> Option<i64> {
        self.printed.lines().find_map(|line| line.trim().strip_prefix(technique)?.trim().parse().ok())
    }

    fn flash(&self, build: &Build) -> i64 {
        build.case.target.arch.flash_size(&self.file) as i64
    }

    fn record(&self) -> ShrinkRecord {
        let bytes = read(&self.file);
        ShrinkRecord::read(&barelink_image::Elf::parse("out.elf", &bytes).unwrap()).unwrap()
    }

    /// The disassembly of each function, by its name.
    fn functions(&self, build: &Build) -> BTreeMap<String, String> {
        let listing = build.case.target.arch.tool("objdump").arg("-d").arg(&self.file).run();
        let functions = listing.split("\n\n").filter_map(|function| function.split_once(">:\n"));
        functions.filter_map(|(heading, code)| Some((heading.split_once('<')?.1.into(), code.into()))).collect()
    }

    /// The functions that call an outlined run.
    fn users_of_outlined_code(&self, build: &Build) -> BTreeSet<String> {
        self.functions(build).into_iter().filter(|(_, code)| code.contains("__outlined_")).map(|it| it.0).collect()
    }

    #[track_caller]
    fn address(&self, symbol: &str) -> u64 {
        Elf::read(&self.file).symbol(symbol).unwrap_or_else(|| panic!("no symbol {symbol}")).value
    }
}

#[test]
fn the_test_firmware_boots_and_the_printed_savings_are_real() {
    // An unoptimised barelink takes too long over SQLite; `cargo xtask bench size` boots that.
    for case in all_firmware().into_iter().chain(rust_firmware()).filter(|case| !case.name.starts_with("sqlite")) {
        let build = case.build();
        let (plain, shrunk) = (Linked::new(&build, &[]), Linked::booted(&build, &["--shrink"]));
        let (before, after) = (plain.flash(&build), shrunk.flash(&build));
        assert!(after <= before, "{} grew from {before} to {after}", build.case.name);
        let parts = shrunk.printed.lines().skip(1).filter_map(|line| line.split(' ').next_back()?.parse::<i64>().ok());
        assert_eq!(parts.sum::<i64>(), before - after, "{}: {}", build.case.name, shrunk.printed);
    }
}
