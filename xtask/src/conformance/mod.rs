//! `cargo xtask conformance`: links the inputs of GNU ld's own tests with both linkers, and counts the agreement.
//!
//! The inputs come from Debian's `binutils-source` at run time and stay under `target/`. Each test leaves a folder
//! in `target/conformance`, where `xtask compare -- @ld.args` repeats it.

mod suite;
mod tcl;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result};
use barelink_testkit::compare::{Comparison, Verdict};
use barelink_testkit::{
    Arch, Run, cached, empty_folder, entries, file_name, response_file, target_folder, tool, write,
};

use crate::compare::Linkers;
use crate::packages;
use suite::Test;

const REQUIRED_PERCENT: usize = 95;

const GROUPS: [(&str, Arch); 8] = [
    ("ld-scripts", Arch::Arm),
    ("ld-scripts", Arch::RiscV),
    ("ld-gc", Arch::Arm),
    ("ld-gc", Arch::RiscV),
    ("ld-elf", Arch::Arm),
    ("ld-elf", Arch::RiscV),
    ("ld-arm", Arch::Arm),
    ("ld-riscv-elf", Arch::RiscV),
];

const DYNAMIC_OPTIONS: [&str; 7] =
    ["shared", "Bshareable", "dynamic-list", "force-dynamic", "export-dynamic", "version-script", "dynamic-linker"];

enum Finding {
    LeftOut(&'static str),
    Compared(Box<Comparison>),
}

/// The tests of one folder for one architecture, which run in order.
struct Group<'a> {
    name: String,
    arch: Arch,
    inputs: PathBuf,
    /// What earlier tests made, for later ones to use.
    products: PathBuf,
    linkers: Linkers,
    filter: &'a str,
}

pub fn run(args: &[String]) -> Result<ExitCode> {
    packages::ensure(&[packages::TOOLCHAINS, packages::GNU_TEST_SUITE].concat())?;
    let (barelink, suite) = (crate::build_barelink("dev")?, unpack_suite()?);
    let filter = args.first().map_or("", String::as_str);
    let mut groups = Vec::new();
    for (folder, arch) in GROUPS {
        let name = format!("{}-{}", &folder["ld-".len()..], if arch == Arch::Arm { "arm" } else { "riscv" });
        let (inputs, products) = (suite.join(folder), target_folder("conformance").join(&name).join("products"));
        groups.push(Group {
            name,
            arch,
            inputs,
            products,
            linkers: Linkers::new(arch, None, barelink.clone()),
            filter,
        });
    }
    let findings = crate::in_parallel(&groups, Group::run);
    Ok(report(groups.iter().map(|group| group.name.as_str()).zip(findings).collect()))
}

/// Only the test folders are unpacked, and none of the linker's sources.
fn unpack_suite() -> Result<PathBuf> {
    let archives = entries(Path::new(packages::BINUTILS_SOURCE));
    let archive = archives.iter().find(|path| file_name(path).ends_with(".tar.xz")).context("no binutils archive")?;
    Ok(cached("ld-testsuite", archive, |folder| {
        empty_folder(folder);
        let mut patterns = GROUPS.map(|(name, _)| format!("*/ld/testsuite/{name}")).to_vec();
        patterns.dedup();
        let mut tar = tool("tar");
        tar.current_dir(folder).arg("-xf").arg(archive).args(["--strip-components=3", "--wildcards"]);
        tar.args(patterns).run();
    }))
}

impl Group<'_> {
    fn run(&self) -> Vec<(String, Finding)> {
        empty_folder(&self.products);
        let mut findings = Vec::new();
        for test in suite::tests_in(&self.inputs, self.arch) {
            let name = format!("{}/{}", self.name, test.name);
            let is_wanted = name.contains(self.filter);
            let is_archive = test.name.ends_with(".a");
            if is_wanted || is_archive || test.name.ends_with(".o") {
                let finding = self.attempt(&test).unwrap_or_else(Finding::LeftOut);
                findings.extend((is_wanted && !is_archive).then_some((name, finding)));
            }
        }
        findings
    }

    fn attempt(&self, test: &Test) -> Result<Finding, &'static str> {
        if let Some(reason) = reason_to_leave_out(test) {
            return Err(reason);
        }
        let folder = self.products.with_file_name(&test.name);
        self.assemble(test, &folder)?;
        if test.name.ends_with(".a") {
            let objects = test.sources.iter().map(|source| &source.object);
            self.arch.tool("ar").current_dir(&folder).arg("rc").arg(self.products.join(&test.name)).args(objects).run();
            return Err("makes a library");
        }
        write(&folder.join("ld.args"), response_file::render(&test.arguments));
        let comparison = self.linkers.compare(&folder, &test.arguments, &folder);

        let implib = test.arguments.iter().find_map(|word| word.strip_prefix("--out-implib=tmpdir/"));
        let made = [(comparison.gnu.file.clone(), test.product.as_deref()), (folder.join("gnu-out-implib"), implib)];
        for (file, name) in made {
            // A link that failed made nothing.
            let _ = name.map(|name| std::fs::copy(file, self.products.join(name)));
        }
        let gnu = &comparison.gnu.outcome;
        let says = |texts: &[&str]| !gnu.succeeded() && texts.iter().any(|text| gnu.stderr.contains(text));
        if !matches!(gnu.code, Some(0 | 1)) {
            Err("GNU ld crashes")
        } else if says(&["unrecognized option", "unrecognised emulation", "-pie not supported"]) {
            Err("the bare-metal GNU ld lacks an option")
        } else if says(&["cannot find tmpdir", "cannot find -l", "No such file", "no input files", "flex scanner"]) {
            Err("needs a file that only the suite's own driver makes")
        } else {
            Ok(Finding::Compared(Box::new(comparison)))
        }
    }

    /// Fills `folder/tmpdir` with the test's objects, and with the earlier products that it names.
    fn assemble(&self, test: &Test, folder: &Path) -> Result<(), &'static str> {
        empty_folder(folder);
        empty_folder(&folder.join("tmpdir"));
        for product in entries(&self.products) {
            let name = file_name(&product);
            let stem = name.strip_prefix("lib").and_then(|name| name.strip_suffix(".a")).unwrap_or(name);
            if test.arguments.iter().any(|word| word.contains(stem)) {
                std::fs::copy(&product, folder.join("tmpdir").join(name)).expect("cannot copy a product");
            }
        }
        for source in &test.sources {
            let file = self.inputs.join(&source.file);
            if std::fs::read_to_string(&file).is_ok_and(|text| text.contains("gnu_indirect_function")) {
                return Err("indirect functions, which need a loader");
            }
            let mut assembler = self.arch.tool("as");
            assembler.current_dir(folder).arg("-I").arg(&self.inputs).args(&source.flags).arg(file);
            if !assembler.args(["-o", &source.object]).outcome().succeeded() {
                return Err("does not assemble for this target");
            }
            let object = folder.join(&source.object);
            if test.product.is_some() {
                std::fs::copy(&object, self.products.join(file_name(&object))).expect("cannot copy an object");
            }
        }
        Ok(())
    }
}

fn reason_to_leave_out(test: &Test) -> Option<&'static str> {
    let words = || test.arguments.iter().skip(1).chain(test.sources.iter().flat_map(|source| &source.flags));
    let is_dynamic = |word: &String| {
        let option = word.trim_start_matches('-');
        word.starts_with('-') && DYNAMIC_OPTIONS.iter().any(|name| option.starts_with(name)) || word.ends_with(".so")
    };
    if words().any(is_dynamic) {
        Some("shared libraries or dynamic linking")
    } else if test.is_for_other_targets || words().any(|word| word.contains("fdpic") || word.contains("vxworks")) {
        Some("marked for other targets")
    } else {
        None
    }
}

fn report(groups: Vec<(&str, Vec<(String, Finding)>)>) -> ExitCode {
    let mut left_out: BTreeMap<&str, usize> = BTreeMap::new();
    let (mut rows, mut listing, mut total) = (String::new(), String::new(), [0; 3]);
    for (group, findings) in &groups {
        let mut counts = [0; 3];
        for (name, finding) in findings {
            match finding {
                Finding::LeftOut(reason) => {
                    *left_out.entry(reason).or_default() += 1;
                    listing += &format!("{name}: left out: {reason}\n");
                }
                Finding::Compared(comparison) => {
                    let tally = [true, comparison.agrees(), comparison.verdict == Verdict::BothRefuse];
                    for (index, counted) in tally.into_iter().enumerate() {
                        counts[index] += usize::from(counted);
                        total[index] += usize::from(counted);
                    }
                    if let Some(difference) = comparison.differences.first() {
                        println!("{name}: {}", difference.lines().next().unwrap_or_default());
                    }
                    listing += &format!("{name}: {comparison}\n");
                }
            }
        }
        rows += &format!("| {group} | {} | {} | {} |\n", counts[0], counts[1], counts[2]);
    }
    let [compared, agreed, refused] = total;
    println!("\n| Tests | Compared | Agree | Of those, both refuse |\n|---|--:|--:|--:|");
    println!("{rows}| all | {compared} | {agreed} | {refused} |\n\n| Left out | Tests |\n|---|--:|");
    left_out.iter().for_each(|(reason, count)| println!("| {reason} | {count} |"));
    let path = target_folder("conformance").join("results.txt");
    write(&path, listing);
    println!("\n{:.1}% agree. Every result is in {}", 100.0 * agreed as f64 / compared as f64, path.display());
    if agreed * 100 >= compared * REQUIRED_PERCENT { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
