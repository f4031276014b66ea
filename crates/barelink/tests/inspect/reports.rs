//! `barelink report` and `barelink diff`.

use barelink_testkit::{Linker, Run, firmware};
use serde_json::{Value, json};

use crate::{Workshop, assert_contains, barelink, gnu, program, programs};

const SCRIPT: &str =
    "MEMORY { FLASH (rx) : ORIGIN = 0x08000000, LENGTH = 4K  RAM (rw) : ORIGIN = 0x20000000, LENGTH = 1K }
    SECTIONS { .text : { *(.text*) } > FLASH  .rodata : ALIGN(64) { *(.rodata*) } > FLASH
    .data : { *(.data*) } > RAM AT> FLASH  .bss : { *(.bss*) } > RAM }";

fn parse(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

fn sum(list: &Value, number: impl Fn(&Value) -> &Value) -> i64 {
    list.as_array().unwrap().iter().map(|entry| number(entry).as_i64().unwrap()).sum()
}

#[track_caller]
fn named<'v>(list: &'v Value, name: &str) -> &'v Value {
    list.as_array().unwrap().iter().find(|entry| entry["name"] == name).unwrap_or_else(|| panic!("no `{name}`"))
}

#[test]
fn every_byte_is_counted_once() {
    let shop = Workshop::new();
    for program in programs() {
        gnu(program.arch, "objcopy -O binary").arg(&program.elf).arg(shop.path("fw.bin")).run();
        let report = parse(&barelink("report --json --map").arg(program.map()).arg(&program.elf).run());
        assert_eq!(report["version"], 1);
        for memory in ["flash", "ram"] {
            for list in ["sections", "libraries", "files", "crates", "symbols"] {
                assert_eq!(
                    sum(&report[list], |entry| &entry[memory]),
                    report["total"][memory],
                    "{} {list}",
                    program.name
                );
            }
        }
        if report["total"]["flash"] != 0 {
            assert_eq!(report["total"]["flash"], shop.read("fw.bin").len(), "{}", program.name);
        }
    }
}

#[test]
fn regions_agree_with_gnu_ld_with_or_without_a_map() {
    let shop = Workshop::new();
    let build = firmware("printf-m3").build_in(&shop.path("build"));
    let (elf, link) = build.try_link(&Linker::Gnu, &["-Wl,--print-memory-usage"]);
    let program = program("printf-m3");
    let with_map = parse(&barelink("report --json --map").arg(program.map()).arg(&elf).run());
    let inferred = parse(&barelink("report --json").arg(&elf).run());
    assert_eq!(with_map["total"], inferred["total"]);
    for line in link.stdout.lines().skip(1) {
        let [name, used, unit, ..] = line.split_whitespace().collect::<Vec<_>>()[..] else { panic!("{line}") };
        let used = used.parse::<u64>().unwrap() << if unit == "KB" { 10 } else { 0 };
        assert_eq!(named(&with_map["regions"], name.trim_end_matches(':'))["used"], used);
    }
    assert_eq!(named(&with_map["symbols"], "_vfprintf_r")["library"], "libg.a");
    assert_eq!(named(&inferred["symbols"], "_vfprintf_r")["library"], "libc");
    assert!(named(&inferred["symbols"], "main")["file"].as_str().unwrap().ends_with("main.c"));
    let error = barelink("report --map").arg(crate::program("printf-m0").map()).arg(&elf).outcome().stderr;
    assert_contains(&error, &["is not the map of"]);
}

#[test]
fn aliases_overlays_padding_and_crates() {
    let shop = Workshop::new();
    let source = r#"
        .macro sized name, size
        \name: .fill \size, 1, 9
        .size \name, \size
        .endm
        .text
        .balign 8
        .global main
        .weak alias
        alias: sized main, 6
        .size alias, 6
        .balign 8, 0
        sized _ZN8heapless3vec4push17h0123456789abcdefE, 8
        .ascii "literal!"
        .section .one, "aw"
        sized first, 16
        .section .two, "aw"
        sized second, 24
    "#;
    let script =
        "SECTIONS { .text 0 : { *(.text) } OVERLAY 0x20000000 : AT(32) { .one { *(.one) } .two { *(.two) } } }";
    shop.link("m3", "fw", ("s", source), script);
    let report = parse(&shop.run("barelink report --json fw.elf"));
    let rows = report["symbols"].as_array().unwrap().iter().map(|row| json!([row["name"], row["flash"], row["ram"]]));
    let expected = json!([
        ["(padding)", 8, 0],
        ["main", 6, 0],
        ["(padding)", 2, 0],
        ["heapless::vec::push", 8, 0],
        ["(unnamed in .text)", 8, 0],
        ["first", 16, 16],
        ["second", 24, 8],
    ]);
    assert_eq!(rows.collect::<Value>(), expected);
    assert_eq!(named(&report["crates"], "heapless")["flash"], 8);
    assert_contains(
        &shop.run("barelink report fw.elf"),
        &["72 bytes of flash, 24 bytes of RAM", "crate\n", "heapless\n"],
    );
}

fn two_builds() -> Workshop {
    let shop = Workshop::new();
    shop.link(
        "m3",
        "old",
        ("c", "const char table[100] = {1}, gone[8] = {1}; char buffer[64], same[4] = {1};"),
        SCRIPT,
    );
    shop.link(
        "m3",
        "new",
        ("c", "const char table[400] = {1}; char buffer[32], same[4] = {1}, fresh[12] = {1};"),
        SCRIPT,
    );
    shop
}

#[test]
fn a_diff_explains_the_whole_change() {
    let shop = two_builds();
    let diff = parse(&shop.run("barelink diff old.elf new.elf --json"));
    assert_eq!(diff["total"]["delta"], json!({"flash": 304, "ram": -20}));
    let changes = diff["symbols"].as_array().unwrap().iter().map(|it| json!([it["name"], it["status"]]));
    let expected = json!([["table", "grew"], ["buffer", "shrank"], ["fresh", "added"], ["gone", "removed"]]);
    assert_eq!(changes.collect::<Value>(), expected);
    for list in ["sections", "libraries", "files", "symbols"] {
        assert_eq!(sum(&diff[list], |change| &change["delta"]["flash"]), 304, "{list}");
    }
    assert_contains(&shop.run("barelink diff old.elf new.elf"), &["flash +304 bytes, RAM -20 bytes", "grew     table"]);
    assert_contains(&shop.run("barelink diff old.elf new.elf --markdown"), &["| `gone` | removed | -8 | 0 |"]);
    assert_eq!(parse(&shop.run("barelink diff old.elf old.elf --json"))["symbols"], json!([]));
}

#[test]
fn budgets_fail_one_byte_past_the_limit() {
    let shop = two_builds();
    for (command, passing, failing) in [
        ("report new.elf", "flash=416,RAM=48", "flash=415"),
        ("report new.elf", "1K", "0x100"),
        ("report new.elf", ".bss=32", ".bss=31"),
        ("report new.elf --chip STM32F411RE", "flash=0.08%", "flash=0.07%"),
        ("diff old.elf new.elf", "flash=+304,ram=+0", "flash=+303"),
        ("diff old.elf new.elf --markdown", "+300%", "+200%"),
    ] {
        shop.run(&format!("barelink {command} --budget {passing}"));
        assert_contains(
            &shop.fail(&format!("barelink {command} --budget {failing}"), 1),
            &["over the budget", failing],
        );
    }
    for unanswerable in ["FLAHS=1K", "flash=90%", "flash=+1K", "flash=much"] {
        shop.fail(&format!("barelink report new.elf --budget {unanswerable}"), 2);
    }
}
