//! The comparison can be trusted: with GNU ld on both sides, one of them disturbed, it says what changed.

use std::path::Path;

use barelink_testkit::compare::{Comparison, Job, Side, Verdict};
use barelink_testkit::{Case, Elf, Linker, cases_in, firmware, read, workspace_root, write};

/// GNU ld orders veneers and common symbols by its hash tables, so their size shuffles both.
const SHUFFLE: &str = "--hash-size=31";

/// The second side gets `options`, and then one bit flipped at the first byte of the symbol `damaged`, plus an offset.
fn compare(case: Case, options: &[&str], damaged: Option<(&str, u64)>) -> Comparison {
    let build = case.build();
    let link = |side: Side, output: &Path, extra: &[&str]| {
        if side == Side::Gnu {
            return build.link_to(&Linker::Gnu, output, extra);
        }
        let outcome = build.link_to(&Linker::Gnu, output, &[extra, options].concat());
        if let Some((symbol, offset)) = damaged {
            flip_bit(output, symbol, offset);
        }
        outcome
    };
    Job { arch: build.case.target.arch, folder: &build.folder, link: &link }.compare()
}

fn flip_bit(file: &Path, symbol: &str, offset: u64) {
    let (elf, mut bytes) = (Elf::read(file), read(file));
    let symbol = elf.symbol(symbol).unwrap();
    let section = elf.section(&symbol.section).unwrap();
    let start = bytes.windows(section.data.len()).position(|window| window == section.data).unwrap();
    bytes[start + ((symbol.value & !1) - section.address + offset) as usize] ^= 4;
    write(file, bytes);
}

fn link_case(name: &str) -> Case {
    cases_in(&workspace_root().join("tests/link")).into_iter().find(|case| case.name == name).unwrap()
}

#[track_caller]
fn assert_differs(comparison: Comparison, texts: &[&str]) {
    let report = comparison.to_string();
    assert!(!comparison.agrees() && texts.iter().all(|text| report.contains(text)), "{report}");
}

#[test]
fn equal_links_are_identical() {
    let comparison = compare(firmware("printf-m3"), &[], None);
    assert_eq!((comparison.verdict, comparison.details), (Verdict::Identical, vec![]));
}

#[test]
fn names_the_first_section_symbol_and_address() {
    assert_differs(
        compare(firmware("printf-m3"), &["--no-gc-sections"], None),
        &[".text at", "symbol `", "address 0x"],
    );
    assert_differs(compare(firmware("printf-m3"), &["--defsym=extra=1"], None), &["symbol `extra`"]);
    assert_differs(compare(firmware("printf-m3"), &[], Some(("main", 2))), &["after `main`"]);
    assert_differs(compare(firmware("printf-m3"), &["-lnothing"], None), &["barelink refuses"]);
}

#[test]
fn veneers_may_change_places_but_not_their_code() {
    assert_eq!(compare(firmware("arm7-mixed"), &[SHUFFLE], None).verdict, Verdict::Reordered);
    let damaged = Some(("__ram_triple_from_thumb", 8));
    assert_differs(compare(firmware("arm7-mixed"), &[SHUFFLE], damaged), &["the code of `__ram_triple_from_thumb`"]);
    assert_differs(compare(firmware("arm7-mixed"), &[SHUFFLE], Some(("main", 0))), &["after `main`"]);
}

#[test]
fn common_symbols_may_change_places() {
    for name in ["many-commons-m4", "many-commons-rv64"] {
        assert_eq!(compare(link_case(name), &[SHUFFLE], None).verdict, Verdict::Reordered);
        assert_differs(compare(link_case(name), &[SHUFFLE], Some(("constant", 0))), &["after `constant`"]);
    }
}

#[test]
fn relaxation_may_save_more_but_not_less() {
    assert_differs(compare(firmware("sram-rv64"), &["--no-relax"], None), &["larger"]);
    let mut unrelaxed = firmware("sram-rv64");
    unrelaxed.ldflags += " -Wl,--no-relax";
    let comparison = compare(unrelaxed, &["--relax"], None);
    assert!(comparison.differences.iter().all(|line| line.starts_with("--no-relax: ")), "{comparison}");
    assert!(!comparison.agrees());
}
