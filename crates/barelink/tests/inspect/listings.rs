//! `size`, `nm`, `readelf` and `objdump` print what GNU's do.

use std::path::Path;

use barelink_testkit::{Arch, Linker, Run, firmware, tool};

use crate::{Workshop, assert_contains, barelink, gnu, library, program, programs};

/// Run on every test program.
const COMMON: &str = "size -B -x -t|size -A|size -G|nm|nm -n -S -C|nm --size-sort -S|nm -g|readelf -e -s -A|\
    readelf -eW -s -r|objdump -x|objdump -s -j .text -j .data";
/// Run on a few programs, their objects and their libraries.
const FURTHER: &str = "size -o --common|size -A -x|nm -u|nm -a --special-syms -p|nm --size-sort -r|nm -n -r -A|nm -P|\
    nm -f sysv -t d|nm -j --defined-only -W|readelf -h|readelf -S|readelf -l|readelf -r -sT|\
    readelf -x .data -p .comment|objdump -h -w|objdump -f -t -C|objdump -r|objdump -s -j .comment";

#[track_caller]
fn assert_same_text(what: &str, theirs: &str, ours: &str) {
    let pairs = theirs.split('\n').zip(ours.split('\n'));
    if let Some((number, (theirs, ours))) = (1..).zip(pairs).find(|(_, (theirs, ours))| theirs != ours) {
        panic!("{what}, line {number}:\n     GNU: {theirs:?}\nbarelink: {ours:?}");
    }
    assert_eq!(theirs.len(), ours.len(), "{what}");
}

/// Disassembly need not repeat -1 in hexadecimal, nor guess where a `jalr` leads.
fn without_optional_comments(text: &str) -> String {
    let lines = text.split('\n').map(|line| match line.split_once(" # ") {
        Some((instruction, _)) if instruction.contains("\tjalr\t") || instruction.contains("\tjr\t") => instruction,
        _ => line.trim_end_matches("\t@ 0xffffffff"),
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// `lines` are command lines between `|`.
#[track_caller]
fn compare(arch: Arch, lines: &str, files: &[impl AsRef<Path>]) {
    let files: Vec<&Path> = files.iter().map(AsRef::as_ref).collect();
    for line in lines.split('|') {
        let (theirs, ours) = (gnu(arch, line).args(&files).run(), barelink(line).args(&files).run());
        let [theirs, ours] = [theirs, ours].map(|text| without_optional_comments(&text));
        assert_same_text(&format!("{line} {files:?}"), &theirs, &ours);
    }
}

#[test]
fn every_program_is_listed_as_gnu_lists_it() {
    for program in programs() {
        compare(program.arch, COMMON, &[&program.elf]);
    }
}

#[test]
fn objects_and_rarer_options() {
    for program in ["iostream-m4f", "printf-m4f-clang", "arm7-mixed", "picolibc-rv32", "picolibc-rv64"].map(program) {
        compare(program.arch, FURTHER, &[&program.elf]);
        compare(program.arch, &format!("{COMMON}|{FURTHER}"), &program.objects);
    }
}

#[test]
fn archives() {
    let lines = "size -t|size -A|nm -C|nm -A -S -n|readelf -e -r -s -A|objdump -x";
    compare(Arch::Arm, lines, &[library("m3", "libsupc++.a"), library("m3", "libnosys.a")]);
    compare(Arch::RiscV, lines, &[library("rv32", "libsemihost.a")]);
    compare(Arch::Arm, "nm -C", &[library("m3", "libstdc++.a")]);

    let shop = Workshop::new();
    shop.copy(&program("printf-m3").objects[0], "startup.o");
    shop.run("arm-none-eabi-ar rcT thin.a startup.o");
    for line in ["size thin.a", "nm thin.a", "readelf -h thin.a"] {
        assert_same_text(line, &shop.run(&format!("arm-none-eabi-{line}")), &shop.run(&format!("barelink {line}")));
    }
}

#[test]
fn source_lines_of_symbols() {
    // Where flash starts at 0, GNU takes lines from discarded code, so the ARM programs are compared as objects.
    for program in ["iostream-m4f", "arm7-mixed"].map(program) {
        compare(program.arch, "nm -l", &program.objects);
    }
    for program in ["picolibc-rv32", "picolibc-rv64", "sram-rv64"].map(program) {
        compare(program.arch, "nm -l", &[&program.elf]);
        compare(program.arch, "nm -l", &program.objects);
    }
}

#[test]
fn other_encodings_and_compressed_debug_data() {
    let shop = Workshop::new();
    shop.write("a.c", "int count = 3;\nint twice(int x) {\n  return 2 * x + count;\n}\n");
    for flags in ["-mbig-endian", "-mbig-endian -mcpu=cortex-r5 -mthumb", "-gz", "-gdwarf-3 -Wl,-q"] {
        shop.run(&format!("arm-none-eabi-gcc -g -nostdlib -e twice {flags} a.c -o a.elf"));
        compare(Arch::Arm, "size -A|nm -l -g|readelf -e -s -r -A|objdump -x|objdump -S", &[shop.path("a.elf")]);
    }
}

#[test]
fn position_independent_and_unpaged_programs() {
    let shop = Workshop::new();
    shop.write("a.c", "int count = 3, *pointer = &count;\nint get(void) { return *pointer; }\n");
    shop.write("link.ld", "SECTIONS { .text : { *(.text) } .dynstr : { *(.dynstr) } .dynsym : { *(.dynsym) } }");
    for flags in ["-fpie -pie -Wl,--no-dynamic-linker -Tlink.ld", "-Wl,-N"] {
        shop.run(&format!("arm-none-eabi-gcc -nostdlib -e get {flags} a.c -o a.elf"));
        compare(Arch::Arm, "size -A|nm|readelf -e -s -r|objdump -x", &[shop.path("a.elf")]);
    }
}

#[test]
fn hex_and_raw_files() {
    let shop = Workshop::new();
    for format in ["ihex", "srec", "binary"] {
        gnu(Arch::Arm, &format!("objcopy -O {format}")).arg(&program("printf-m3").elf).arg(shop.path(format)).run();
    }
    compare(Arch::Arm, "size|size -A|objdump -h -s", &[shop.path("ihex"), shop.path("srec")]);
    compare(Arch::Arm, "size --target=ihex", &[shop.path("ihex")]);
    let line =
        "objdump -D -b binary -m arm -M force-thumb --adjust-vma=0x100 --start-address=0x1100 --stop-address=0x1120";
    compare(Arch::Arm, line, &[shop.path("binary")]);
}

#[test]
fn disassembly_has_gnus_layout() {
    for program in ["printf-m0", "printf-m4f", "arm7-mixed", "printf-a7", "sram-rv64"].map(program) {
        compare(program.arch, "objdump -d", &[&program.elf]);
    }
    for program in ["iostream-m4f", "arm7-mixed", "picolibc-rv32", "picolibc-rv64gc"].map(program) {
        compare(program.arch, "objdump -S -C|objdump -d -r|objdump -d -z --no-show-raw-insn", &program.objects);
        compare(program.arch, "objdump -S --disassemble=main", &[&program.elf]);
    }
}

#[test]
fn shims_and_response_files_reach_the_tools() {
    let shop = Workshop::new();
    shop.copy(&program("printf-m3").elf, "my fw.elf");
    shop.write("args", "-A\r\n'my fw.elf'\r\n");
    shop.run("barelink shims tools");
    let ours = tool(shop.path("tools/size")).arg("@args").current_dir(shop.0.path()).run();
    assert_eq!(ours, shop.run("arm-none-eabi-size @args"));
}

#[test]
fn rust_programs() {
    let shop = Workshop::new();
    for name in ["rust-cortex-m-debug", "rust-riscv-small"] {
        let build = firmware(name).build_in(&shop.path(name));
        compare(build.case.target.arch, COMMON, &[build.link(&Linker::Gnu, &[])]);
    }
}

#[test]
fn an_option_that_we_lack_is_an_error() {
    let shop = Workshop::new();
    assert_contains(&shop.fail("barelink objdump --dwarf=info a.elf", 1), &["does not support", "--dwarf"]);
    assert_contains(&shop.fail("barelink objcopy -O verilog a.elf a.v", 1), &["verilog", "ihex"]);
    assert_contains(&shop.fail("barelink nm -D a.elf", 1), &["`-D`", "nm --help"]);
}

#[test]
fn a_missing_file_does_not_hide_the_others() {
    let outcome = barelink("size missing.elf").arg(&program("printf-m3").elf).outcome();
    assert_eq!((outcome.code, outcome.stdout.lines().count()), (Some(1), 2), "{outcome}");
    assert_contains(&outcome.stderr, &["missing.elf"]);
}
