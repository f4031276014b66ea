//! `cargo xtask order`: rewrites the list of the functions that a usual run calls, which `build.rs` keeps together.
//!
//! Mangled names hold hashes that differ from build to build. So each line is only a few parts that a name has in that
//! order: enough to tell it from the functions that did not run.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use barelink_testkit::{Run, read, tool, workspace_root, write};
use regex_lite::Regex;

use crate::bench::Link;
use crate::packages;

const PLAIN: &str = "ld @ld.args -o out.elf";
const FULL: &str = "ld @ld.args -o out.elf -Map=out.map --cref --check";
const COMMON_OPTIONS: &str =
    "ld @ld.args -o out.elf --build-id --print-memory-usage --sort-section=alignment --emit-relocs";
const WITH_FINDINGS: &str = "ld @ld.args -o out.elf --check --orphan-handling=warn --chip=lpc2148";
/// Each benchmark's commands come after those that more runs have in common.
const RUNS: &[(&str, &[&str])] = &[
    ("printf-arm", &[PLAIN]),
    ("printf-riscv", &[PLAIN]),
    ("500-objects-arm", &[PLAIN]),
    ("rust-debug-arm", &[PLAIN]),
    ("sqlite-riscv", &[PLAIN]),
    ("iostream-arm", &[PLAIN]),
    ("printf-nano-arm", &[FULL]),
    ("iostream-arm", &[FULL]),
    ("rust-debug-arm", &[FULL]),
    ("500-objects-riscv", &[FULL]),
    ("printf-riscv", &[FULL, "size out.elf", "objcopy -O binary out.elf out.bin", "objcopy -O ihex out.elf out.hex"]),
    ("sqlite-arm", &[COMMON_OPTIONS]),
    ("printf-arm", &[WITH_FINDINGS]),
    ("printf-riscv", &[WITH_FINDINGS]),
];

/// How many more bytes of other functions a line may take in, for being shorter.
const TOLERANCE: u64 = 200;

/// The functions that no run called.
struct Others {
    /// A name on each line.
    names: String,
    /// Each function's place in the names, and its size.
    functions: Vec<(Range<usize>, u64)>,
    /// Which functions have a part in their name.
    holders: BTreeMap<String, Vec<usize>>,
}

pub fn run() -> Result<()> {
    packages::ensure(&[packages::TOOLCHAINS, packages::PROFILER].concat())?;
    let barelink = crate::build_barelink("release")?;
    let (mut sizes, mut called) = (function_sizes(&barelink), Vec::new());
    for &(name, commands) in RUNS {
        let folder = Link::named(name)?.folder;
        for command in commands {
            called.extend(trace(&barelink, &folder, command).into_iter().filter(|name| sizes.remove(name).is_some()));
        }
    }
    let (mut others, mut lines) = (Others::new(sizes), Vec::<Vec<&str>>::new());
    for name in &called {
        if !lines.iter().any(|line| has_parts(name, line)) {
            lines.push(others.telling_parts(parts(name)));
        }
    }
    let text: String = lines.iter().map(|parts| parts.join(" ") + "\n").collect();
    write(
        &workspace_root().join("crates/barelink/usual-functions.txt"),
        format!("# Written by `cargo xtask order`.\n{text}"),
    );
    Ok(())
}

fn function_sizes(binary: &Path) -> BTreeMap<String, u64> {
    let listed = tool("nm").args(["--print-size", "--radix=d"]).arg(binary).run();
    let function = |line: &str| match Vec::from_iter(line.split(' '))[..] {
        [_, size, "t" | "T", name] => Some((name.to_owned(), size.parse().ok()?)),
        _ => None,
    };
    listed.lines().filter_map(function).collect()
}

fn has_parts(name: &str, parts: &[&str]) -> bool {
    parts.iter().try_fold(name, |rest, part| Some(rest.split_once(part)?.1)).is_some()
}

/// The parts of a mangled name between its crates' hashes and its references to earlier offsets.
fn parts(mangled: &str) -> Vec<&str> {
    static UNSTABLE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"Cs[0-9a-zA-Z]{8,11}_|B[0-9a-zA-Z]{0,2}_|\..*").unwrap());
    UNSTABLE.split(mangled).filter(|part| !part.is_empty()).collect()
}

/// The names of the functions that a command calls.
fn trace(barelink: &Path, folder: &Path, command: &str) -> BTreeSet<String> {
    let options = ["--tool=callgrind", "--demangle=no", "--compress-strings=no", "--callgrind-out-file=calls"];
    tool("valgrind").current_dir(folder).args(options).arg(barelink).args(command.split(' ')).outcome();
    let calls = String::from_utf8_lossy(&read(&folder.join("calls"))).into_owned();
    calls.lines().filter_map(|line| line.strip_prefix("fn=")).map(String::from).collect()
}

impl Others {
    fn new(sizes: BTreeMap<String, u64>) -> Self {
        let (mut names, mut functions) = (String::new(), Vec::new());
        for (name, size) in sizes {
            functions.push((names.len()..names.len() + name.len(), size));
            names.extend([&name, "\n"]);
        }
        Self { names, functions, holders: BTreeMap::new() }
    }

    /// Leaves out the parts that tell little, the most common first.
    fn telling_parts<'p>(&mut self, mut parts: Vec<&'p str>) -> Vec<&'p str> {
        for part in &parts {
            self.holders.entry(part.to_string()).or_insert_with(|| {
                let places = self.names.match_indices(part).map(|found| found.0);
                let mut holders: Vec<_> =
                    places.map(|at| self.functions.partition_point(|it| it.0.end <= at)).collect();
                holders.dedup();
                holders
            });
        }
        let allowed = self.bytes_with(&parts).unwrap_or(0) + TOLERANCE;
        let mut by_use = parts.clone();
        by_use.sort_by_key(|&part| std::cmp::Reverse(self.holders[part].len()));
        for part in by_use {
            let rest: Vec<_> = parts.iter().copied().filter(|&other| other != part).collect();
            if self.bytes_with(&rest).is_some_and(|size| size <= allowed) {
                parts = rest;
            }
        }
        parts
    }

    /// The size of the functions that a line of these parts takes in.
    fn bytes_with(&self, parts: &[&str]) -> Option<u64> {
        let candidates = parts.iter().map(|&part| &self.holders[part]).min_by_key(|holders| holders.len())?;
        let functions = candidates.iter().map(|&index| &self.functions[index]);
        Some(functions.filter(|(name, _)| has_parts(&self.names[name.clone()], parts)).map(|it| it.1).sum())
    }
}
