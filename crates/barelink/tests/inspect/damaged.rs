//! Damaged files get an error with a line or an offset, and untidy ones read like clean ones.

use std::time::Duration;

use barelink_testkit::{Run, read};

use crate::{Workshop, assert_contains, program};

fn text_of(shop: &Workshop, format: &str) -> String {
    shop.write("data", (0..100).collect::<Vec<u8>>());
    shop.run(&format!("arm-none-eabi-objcopy -I binary -O {format} --change-addresses 0x08000000 data clean"));
    String::from_utf8(shop.read("clean")).unwrap().replace('\r', "")
}

#[test]
fn untidy_records_read_like_clean_ones() {
    let shop = Workshop::new();
    for format in ["ihex", "srec"] {
        let clean = text_of(&shop, format);
        let line_ends = ["\r\n", "\r", " \t\n\n  "].map(|end| clean.replace('\n', end));
        let others = [clean.to_lowercase(), format!("\u{feff}\n{clean}\x1a"), clean.trim_end().into()];
        for untidy in line_ends.iter().chain(&others) {
            shop.write("untidy", untidy);
            shop.run("barelink objcopy -O binary untidy out");
            assert_eq!(shop.read("out"), shop.read("data"), "{untidy:?}");
        }
    }
}

#[test]
fn damaged_records_name_their_line() {
    let shop = Workshop::new();
    for format in ["ihex", "srec"] {
        let clean = text_of(&shop, format);
        let lines: Vec<&str> = clean.lines().collect();
        let with_third = |line: &str| [&lines[..2], &[line], &lines[3..]].concat().join("\n");
        for (damaged, message) in [
            (with_third(&lines[2].replace("1415", "1416")), "line 3: the checksum is"),
            (with_third(&lines[2].replace("1415", "14G5")), "line 3: `G` is not"),
            (with_third(&lines[2].replace("1415", "14")), "line 3: the record has"),
            (with_third(&lines[2][1..]), "line 3: an "),
            (lines[..3].join("\n"), "line 3: the file ends without its closing record"),
            (clean.repeat(2), &format!("line {}: there is more after", lines.len() + 1)),
        ] {
            shop.write("bad", &damaged);
            assert_contains(&shop.fail("barelink objcopy -O binary bad out", 1), &["`bad`", message]);
            assert!(!shop.path("out").exists());
        }
    }
    shop.write("bad", ":0100000011EE\n:0100000022DD\n:00000001FF\n");
    assert_contains(
        &shop.fail("barelink image bad -o out.bin", 1),
        &["line 2", "0x00000000 a second, different value"],
    );
}

#[test]
fn a_truncated_elf_file_names_the_offset() {
    let shop = Workshop::new();
    let elf = read(&program("printf-m3").elf);
    for length in [10, 60, elf.len() / 2, elf.len() - 1] {
        shop.write("cut.elf", &elf[..length]);
        assert_contains(&shop.fail("barelink size cut.elf", 1), &["`cut.elf` is damaged at offset 0x"]);
    }
}

/// The test build checks arithmetic, so this also finds overflows. `BARELINK_FUZZ_ROUNDS` makes it run for longer.
#[test]
fn no_damage_makes_a_command_panic_or_hang() {
    const COMMANDS: [&str; 8] = [
        "size -A --common bad",
        "nm -l -C -S bad",
        "readelf -e -s -r -A -x 1 -p 1 bad",
        "objdump -x -s -S bad",
        "objcopy -g --change-section-address .text+4 bad out",
        "objcopy -O ihex bad out",
        "image bad --crc main -o out.hex",
        "report bad --json --html out",
    ];
    let rounds = std::env::var("BARELINK_FUZZ_ROUNDS").map_or(60, |rounds| rounds.parse().unwrap());
    let shop = Workshop::new();
    let script = "SECTIONS { .text 0 : { *(.text*) } .data 0x20000000 : AT(0x100) { *(.data) } }";
    shop.link("m3", "small", ("c", "int a = 1, b[9]; int main(void) { return a + b[a]; }"), script);
    let sram = program("sram-rv64");
    let originals = [&shop.path("small.elf"), &sram.elf, &sram.objects[0], &program("arm7-mixed").objects[0]]
        .map(|path| read(path));
    let mut state = 0x9e37_79b9_7f4a_7c15u64;
    let mut random = |bound: usize| {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 33) as usize % bound
    };
    for round in 0..rounds {
        let mut bytes = originals[round % originals.len()].clone();
        for _ in 0..1 + random(6) {
            // The headers and tables are at the two ends.
            let at = [random(256), bytes.len() - 8 - random(1500), random(bytes.len() - 8)][random(3)];
            bytes[at..at + [1, 1, 4, 8][random(4)]].fill([0, 1, 0x7f, 0xff, random(256) as u8][random(5)]);
        }
        shop.write("bad", &bytes);
        for command in COMMANDS {
            let outcome = shop.command(&format!("barelink {command}")).outcome_within(Duration::from_secs(60));
            assert!(
                matches!(outcome.code, Some(0..=2)),
                "round {round}: {:?} {command}\n{}",
                outcome.code,
                outcome.stderr
            );
        }
    }
}
