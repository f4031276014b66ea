//! `objcopy` writes the bytes that GNU's writes.

use std::os::unix::fs::MetadataExt;

use barelink_testkit::{Arch, Linker, Run, firmware};

use crate::{Workshop, assert_contains, library, program, programs};

/// Runs both tools on the file `in`. `lines` are option lists between `|`. Each writes `out`, since S-records name it.
#[track_caller]
fn compare_with(shop: &Workshop, arch: Arch, lines: &str, view: impl Fn() -> Vec<u8>) {
    for line in lines.split('|') {
        let [theirs, ours] = [arch.program("objcopy"), "barelink objcopy".into()].map(|objcopy| {
            shop.run(&format!("{objcopy} {line} in out"));
            view()
        });
        let first_difference = theirs.iter().zip(&ours).position(|(theirs, ours)| theirs != ours);
        assert_eq!((first_difference, ours.len()), (None, theirs.len()), "objcopy {line}, on {arch:?}");
    }
}

#[track_caller]
fn compare(shop: &Workshop, arch: Arch, lines: &str) {
    compare_with(shop, arch, lines, || shop.read("out"));
}

#[test]
fn every_program_converts_and_strips_as_with_gnu() {
    let shop = Workshop::new();
    for program in programs() {
        shop.copy(&program.elf, "in");
        compare(&shop, program.arch, "-O binary|-O ihex|-O srec");
        let loads = |file: &str| {
            let headers = shop.run(&format!("{} -lW {file}", program.arch.program("readelf")));
            let columns = |line: &str| line.split_whitespace().skip(2).collect::<String>();
            headers.lines().filter(|line| line.contains(" LOAD ")).map(columns).collect::<Vec<_>>()
        };
        if program.name.starts_with("picolibc") || program.name == "sqlite-rv32" {
            // Beside thread-local data, GNU gives one segment a wrong size, so the program headers are left out.
            let sections =
                || shop.run(&format!("{} -SW -x .text -x .data out", program.arch.program("readelf"))).into();
            compare_with(&shop, program.arch, "-S|-g", sections);
        } else {
            compare(&shop, program.arch, "-S|-g");
        }
        assert_eq!(loads("out"), loads("in"), "{}", program.name);
    }
}

#[test]
fn options_for_flat_files() {
    let shop = Workshop::new();
    for (program, end) in [(program("printf-m3"), 0x2_3456), (program("picolibc-rv64"), 0x8002_3456u32)] {
        shop.copy(&program.elf, "in");
        for format in ["binary", "ihex", "srec"] {
            let lines = format!(
                "-j .text -j .data|-R .data -R .absent -S|-j .* -j !.data|--gap-fill 0xff --pad-to {end:#x}|\
                 --pad-to={end}|--change-addresses 0xffff8|--change-section-lma .data+0x1230 --gap-fill=7|--set-start=0x1234|\
                 --srec-len=32 --srec-forceS3|-j .bss --set-section-flags .bss=alloc,load,contents"
            );
            compare(&shop, program.arch, &format!("-O {format} {}", lines.replace('|', &format!("|-O {format} "))));
        }
    }
}

#[test]
fn flat_files_as_input() {
    let shop = Workshop::new();
    shop.copy(&program("iostream-m4f").elf, "fw.elf");
    for format in ["ihex", "srec", "binary"] {
        shop.run(&format!("arm-none-eabi-objcopy -O {format} fw.elf in"));
        for to in ["binary --gap-fill 0xff", "ihex --change-addresses=0x8000000", "srec", "elf32-littlearm"] {
            compare(&shop, Arch::Arm, &format!("-I {format} -O {to}"));
        }
    }
    shop.write("in", "a picture of 20 byte");
    let rodata = "--rename-section .data=.rodata,alloc,load,readonly,data,contents";
    compare(&shop, Arch::Arm, &format!("-I binary -O elf32-littlearm -B arm {rodata}|-F binary --reverse-bytes=4"));
    compare(&shop, Arch::RiscV, "-I binary -O elf64-littleriscv --redefine-sym _binary_in_start=picture");
    compare(&shop, Arch::RiscV, "-I binary -O elf32-littleriscv --set-section-alignment .data=16");
}

#[test]
fn options_for_elf_files() {
    let shop = Workshop::new();
    shop.write("new", "four");
    shop.write("names", "# kept\r\nmain\r\n\r\n");
    let lines = "-p|--strip-unneeded|-x|-X|-S -K main|-S --keep-symbols=names|-R .comment|--localize-hidden|--weaken|\
        -L main|-G main|-w -W ma*|--redefine-sym main=start|--rename-section .comment=.remark|--add-section .extra=new|\
        --add-symbol first=.text:4,global,function --add-symbol second=0x1234,local|--update-section .comment=new|\
        --add-gnu-debuglink=new|-g --keep-file-symbols";
    for program in ["iostream-m4f", "sram-rv64"].map(program) {
        for file in [&program.elf, program.objects.last().unwrap()] {
            shop.copy(file, "in");
            compare(&shop, program.arch, lines);
        }
    }
    shop.write("names", "# kept\rmain\r");
    shop.copy(&program("printf-m3").elf, "in");
    shop.run("barelink objcopy -S --keep-symbols=names in out");
    assert!(shop.run("barelink nm out").ends_with(" T main\n"));
    shop.copy(&library("m3", "libnosys.a"), "in");
    compare(&shop, Arch::Arm, "--weaken -g|--redefine-sym _sbrk=_old_sbrk");
}

/// GNU lays such files out anew in ways of its own, so what they mean is compared, and not their bytes.
#[test]
fn moved_and_removed_sections_load_as_with_gnu() {
    let shop = Workshop::new();
    shop.write("new", "four");
    let lines = "--change-addresses 0x1000|--change-section-lma .data+0x100|-R .data|-j .text|\
        --update-section .data=new|--only-keep-debug";
    let script =
        "SECTIONS { .text 0x1000 : { *(.text*) } .data 0x20000 : AT(0x2000) { *(.*data*) } .bss : { *(.*bss*) } }";
    for (target, arch) in [("m3", Arch::Arm), ("rv64", Arch::RiscV)] {
        shop.link(target, "fw", ("c", "int a = 1, c = 2, b[9]; int main(void) { return a + b[c]; }"), script);
        shop.copy(&shop.path("fw.elf"), "in");
        compare_with(&shop, arch, lines, || {
            shop.run(&format!("{} -O ihex out out.hex", arch.program("objcopy")));
            [shop.read("out.hex"), shop.run(&format!("{} -n out", arch.program("nm"))).into()].concat()
        });
    }
}

#[test]
fn an_empty_section_does_not_move_the_load_image() {
    let shop = Workshop::new();
    let script = "SECTIONS { .text 0 : { *(.text) } .align 0x20000 : AT(8) { KEEP(*(.align)) . = ALIGN(4); }
        .data : AT(4) { *(.data) } }";
    let source = ".text\n.word 1\n.section .align, \"aw\"\n.global mark\nmark:\n.data\n.word 2\n";
    shop.link("rv32", "fw", ("s", source), script);
    shop.run("barelink objcopy -S fw.elf stripped.elf");
    shop.run("riscv64-unknown-elf-objcopy -O binary stripped.elf fw.bin");
    assert_eq!(shop.read("fw.bin"), [1, 0, 0, 0, 2, 0, 0, 0]);
}

#[test]
fn edited_files_still_link_and_boot() {
    let shop = Workshop::new();
    for name in ["iostream-m4f", "picolibc-rv32"] {
        let build = firmware(name).build_in(&shop.path(name));
        for input in &build.inputs {
            shop.run(&format!("barelink objcopy --strip-unneeded {name}/{input} edited.o"));
            std::fs::rename(shop.path("edited.o"), build.folder.join(input)).unwrap();
        }
        let elf = build.link(&Linker::Gnu, &[]);
        shop.command("barelink objcopy -S -R .comment").arg(&elf).run();
        assert_eq!(Some(build.case.target.boot(&elf)), build.case.output);
    }
}

#[test]
fn a_huge_gap_is_named_and_left_sparse() {
    let shop = Workshop::new();
    let script = "SECTIONS { .text 0x08000000 : { *(.text) } .buffer 0x20000000 : { *(.data) } }";
    shop.link("m3", "fw", ("s", ".text\n.word 1\n.data\n.word 2\n"), script);
    let outcome = shop.command("barelink objcopy -O binary fw.elf fw.bin").outcome();
    assert!(outcome.succeeded(), "{outcome}");
    assert_contains(&outcome.stderr, &["warning", "`.buffer`", "0x20000000", "384 MiB"]);
    let written = shop.path("fw.bin").metadata().unwrap();
    assert_eq!(written.len(), 0x1800_0004);
    assert!(written.blocks() < 1000, "{} blocks", written.blocks());
}

#[test]
fn a_failure_leaves_the_input_and_the_old_output_alone() {
    let shop = Workshop::new();
    shop.copy(&program("printf-m3").elf, "fw.elf");
    shop.write("big", vec![1; 1 << 20]);
    shop.write("old", "old");
    let original = shop.read("fw.elf");
    for options in ["--update-section .absent=big", "--update-section .text=big", "--dump-section .text=fw.elf"] {
        shop.fail(&format!("barelink objcopy {options} fw.elf"), 1);
        shop.fail(&format!("barelink objcopy {options} fw.elf old"), 1);
    }
    assert!(shop.read("fw.elf") == original && shop.read("old") == b"old");
    assert_eq!(barelink_testkit::entries(shop.0.path()).len(), 3);

    shop.run("arm-none-eabi-objcopy -S fw.elf stripped.elf");
    shop.run("barelink objcopy -S fw.elf ./fw.elf");
    assert!(shop.read("fw.elf") == shop.read("stripped.elf"));
}
