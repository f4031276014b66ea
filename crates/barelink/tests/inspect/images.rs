//! `barelink image`, checked with srec_cat, mkimage and GNU objcopy.

use serde_json::Value;

use crate::{Workshop, assert_contains, program};

/// Links a program with a gap in its flash, initialised data, and a word for a CRC at the end.
fn link_at(shop: &Workshop, name: &str, origin: u32) {
    let source = r#"
        .text
        .word 0x20001000, start, 2, 3, 4, 5, 6, 7
        .global start
        .thumb_func
        start: b start
        .section .table, "a"
        .fill 300, 1, 0x5a
        .data
        .word 0x11223344
        .section .crc, "a"
        crc: .word 0
        .size crc, 4
    "#;
    let script = format!(
        "ENTRY(start) MEMORY {{ FLASH : ORIGIN = {origin:#x}, LENGTH = 16K  RAM : ORIGIN = 0x20000000, LENGTH = 4K }}
        SECTIONS {{ .text : {{ *(.text) }} > FLASH  .table ALIGN(256) : {{ *(.table) }} > FLASH
        .data : {{ *(.data) }} > RAM AT> FLASH  .crc : {{ *(.crc) }} > FLASH  end = .; }}"
    );
    shop.link("m3", name, ("s", source), &script);
}

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect()
}

#[test]
fn each_format_holds_the_same_bytes() {
    let shop = Workshop::new();
    link_at(&shop, "fw", 0x0800_0000);
    shop.run("arm-none-eabi-objcopy -O binary --gap-fill 0xff fw.elf expected.bin");
    let expected = shop.read("expected.bin");
    assert_contains(&shop.run("barelink image fw.elf --fill 0xff -o fw.bin"), &["load address 0x08000000"]);
    assert_eq!(shop.read("fw.bin"), expected);
    for (file, format) in [("fw.hex", "-intel"), ("fw.S19", "-motorola")] {
        shop.run(&format!("barelink image fw.elf --fill 0xff -o {file}"));
        shop.run(&format!("srec_cat {file} {format} -offset -0x08000000 -o back.bin -binary"));
        assert_eq!(shop.read("back.bin"), expected, "{file}");
    }

    assert_contains(&shop.fail("barelink image fw.elf -o fw.uf2", 1), &["family", "--chip"]);
    shop.run("barelink image fw.elf --fill 0xff --chip STM32F411RE -o fw.uf2");
    let uf2 = shop.read("fw.uf2");
    assert_eq!(uf2.len(), 3 * 512);
    for (number, (block, page)) in (0..).zip(uf2.chunks(512).zip(expected.chunks(256))) {
        let header = [0x0a32_4655, 0x9e5d_5157, 0x2000, 0x0800_0000 + 256 * number, 256, number, 3, 0x5775_5a57];
        assert_eq!((words(&block[..32]), words(&block[508..])), (header.to_vec(), vec![0x0ab1_6f30]));
        assert_eq!(&block[32..][..page.len()], page);
    }
}

#[test]
fn a_bootloader_and_an_application_merge_unless_they_overlap() {
    let shop = Workshop::new();
    link_at(&shop, "boot", 0x0800_0000);
    link_at(&shop, "app", 0x0800_4000);
    link_at(&shop, "clash", 0x0800_0200);
    for name in ["boot", "app"] {
        shop.run(&format!("arm-none-eabi-objcopy -O ihex {name}.elf {name}.hex"));
    }
    shop.run("srec_cat boot.hex -intel app.hex -intel -o expected.hex -intel");
    shop.run("barelink image app.elf boot.hex -o both.hex");
    shop.run("srec_cat both.hex -intel -offset -0x08000000 -o ours.bin -binary");
    shop.run("srec_cat expected.hex -intel -offset -0x08000000 -o expected.bin -binary");
    assert_eq!(shop.read("ours.bin"), shop.read("expected.bin"));
    shop.run("barelink image boot.elf -o boot.bin");
    shop.run("barelink image boot.bin@0x08000000 app.elf -o both.bin");
    assert_eq!(shop.read("both.bin"), shop.read("expected.bin"));

    let error = shop.fail("barelink image boot.elf clash.elf -o clash.hex", 1);
    assert_contains(&error, &["overlap at 0x08000200", "boot.elf(.table)", "clash.elf(.text)"]);
    assert_contains(&shop.fail("barelink image boot.bin -o boot2.hex", 1), &["boot.bin@"]);
    assert!(!shop.path("clash.hex").exists());
}

#[test]
fn a_load_address_is_never_guessed() {
    let shop = Workshop::new();
    link_at(&shop, "fw", 0);
    shop.run("barelink image fw.elf -o fw.hex");
    shop.write("raw.bin", ":1 is no record");
    for address in ["08000000", "800c000", "0x800g000"] {
        assert_contains(&shop.fail(&format!("barelink image raw.bin@{address} -o out.hex"), 1), &[address, "`0x`"]);
    }
    for input in ["fw.elf", "fw.hex"] {
        assert_contains(&shop.fail(&format!("barelink image {input}@0x4000 -o out.hex"), 1), &["of its own"]);
    }
    assert!(!shop.path("out.hex").exists());
    for (address, shown) in [("0", "0x00000000"), ("4096", "0x00001000"), ("16K", "0x00004000")] {
        assert_contains(&shop.run(&format!("barelink image raw.bin@{address} -o out.hex")), &[shown]);
    }
}

#[test]
fn crcs_are_those_of_srec_cat() {
    let shop = Workshop::new();
    link_at(&shop, "fw", 0);
    shop.run("arm-none-eabi-objcopy -O binary --gap-fill 0xff fw.elf plain.bin");
    let end = shop.read("plain.bin").len();
    for (symbol, at) in [("crc", end - 4), ("end", end)] {
        for (kind, filter) in [("crc32", "-crc32-l-e"), ("stm32", "-stm32-l-e")] {
            shop.run(&format!("srec_cat plain.bin -binary -crop 0 {at} {filter} {at} -o expected.bin -binary"));
            shop.run(&format!("barelink image fw.elf --fill 0xff --crc {symbol} --crc-kind {kind} -o fw.bin"));
            assert_eq!(shop.read("fw.bin"), shop.read("expected.bin"), "{symbol} {kind}");
        }
    }
    // The gaps that the CRC covers must reach the chip, whatever the format.
    shop.run("barelink image fw.elf --crc crc -o fw.hex");
    shop.run("barelink image fw.elf --crc crc -o fw.bin");
    shop.run("arm-none-eabi-objcopy -I ihex -O binary --gap-fill 0xff fw.hex flashed.bin");
    assert_eq!(shop.read("flashed.bin"), shop.read("fw.bin"));
    assert_contains(&shop.fail("barelink image fw.elf --crc start -o fw.bin", 1), &["overwrite code"]);
    assert_contains(&shop.fail("barelink image fw.elf --crc absent -o fw.bin", 1), &["`absent`"]);
}

#[test]
fn the_lpc_checksum_goes_where_each_core_has_it() {
    let shop = Workshop::new();
    link_at(&shop, "m3", 0);
    shop.copy(&program("arm7-mixed").elf, "arm7.elf");
    for (name, option, slot) in [("m3", "--lpc-checksum", 7), ("arm7", "--chip=LPC2148", 5)] {
        shop.run(&format!("barelink image {name}.elf -o plain.bin"));
        shop.run(&format!("barelink image {name}.elf {option} -o fw.bin"));
        let (mut plain, fixed) = (words(&shop.read("plain.bin")), words(&shop.read("fw.bin")));
        assert_eq!(fixed[..8].iter().copied().fold(0, u32::wrapping_add), 0);
        plain[slot] = fixed[slot];
        assert!(plain == fixed);
    }
}

#[test]
fn egon_images_are_those_of_mkimage() {
    let shop = Workshop::new();
    let script = |origin: u32| format!("SECTIONS {{ .text {origin:#x} : {{ *(.text) }} }}");
    for (target, arch) in [("rv64", "riscv"), ("a7", "arm")] {
        shop.link(target, "fw", ("s", ".global _start\n_start: nop\n.fill 9000, 1, 7\n"), &script(0x2_0060));
        shop.run("barelink image fw.elf -o fw.bin");
        shop.run(&format!("mkimage -A {arch} -T sunxi_egon -d fw.bin expected.img"));
        assert_contains(&shop.run("barelink image fw.elf --format egon -o fw.img"), &["load address 0x00020000"]);
        assert!(shop.read("fw.img") == shop.read("expected.img"));
    }
    let own_header = ".option norvc\nj 1f\n.ascii \"eGON.BT0\"\n.word 0, 0\n.ascii \"SPL\\1\"\n.org 0x60\n1: nop\n";
    shop.link("rv64", "own", ("s", own_header), &script(0x2_0000));
    shop.run("barelink image own.elf -o own.egon");
    assert_contains(&shop.run("mkimage -A riscv -l own.egon"), &["eGON image, size: 8192"]);
    shop.link("rv64", "wrong", ("s", "nop\n"), &script(0x2_0000));
    assert_contains(&shop.fail("barelink image wrong.elf -o wrong.egon", 1), &["link the program for 0x00020060"]);
}

#[test]
fn a_binary_never_spans_flash_to_ram() {
    let shop = Workshop::new();
    for ram in [0x2000_0000, 0x20_0000] {
        let script = format!("SECTIONS {{ .text 0 : {{ *(.text) }} .buffer {ram:#x} : {{ *(.data) }} }}");
        shop.link("m3", "fw", ("s", ".text\n.word 1\n.data\n.word 2\n"), &script);
        assert_contains(&shop.fail("barelink image fw.elf -o fw.bin", 1), &["`.buffer`", "flash to RAM", "AT> FLASH"]);
        assert!(!shop.path("fw.bin").exists());
        let outcome: Value =
            serde_json::from_str(&shop.run("barelink image fw.elf --per-region --json -o fw.bin")).unwrap();
        assert_eq!((&outcome["version"], &outcome["files"][1]["load_address"]), (&1.into(), &ram.into()));
        assert_eq!([words(&shop.read("fw.FLASH.bin")), words(&shop.read("fw.RAM.bin"))], [[1], [2]]);
    }
}

#[test]
fn the_output_is_never_the_input() {
    let shop = Workshop::new();
    link_at(&shop, "fw", 0);
    let original = shop.read("fw.elf");
    std::os::unix::fs::symlink("fw.elf", shop.path("link.bin")).unwrap();
    assert_contains(&shop.fail("barelink image fw.elf -o link.bin", 1), &["would destroy"]);
    assert_contains(&shop.fail("barelink image fw.elf -O hex -o ./fw.elf", 1), &["would destroy"]);
    assert_contains(&shop.fail("barelink report fw.elf --html fw.elf", 2), &["would destroy"]);
    assert!(shop.read("fw.elf") == original);
}
