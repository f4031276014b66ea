//! The commands' options, exit codes and limits.

use barelink_testkit::{Linker, Run, firmware, read, tool, write};
use libtest_mimic::Trial;
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::project::Project;
use crate::{BARELINK, check, check_json, trial};

pub fn trials() -> Vec<Trial> {
    macro_rules! trials {
        ($($test:ident),*) => { vec![$(trial(concat!("command::", stringify!($test)), $test)),*] };
    }
    trials![
        only_two_findings_refuse_a_plain_link,
        a_refused_link_leaves_no_output,
        probes_and_bare_scripts_link_in_silence,
        a_program_for_an_operating_system_links_in_silence,
        regions_travel_in_the_image,
        a_stripped_link_is_still_checked,
        compressed_data_is_followed,
        until_names_another_goal,
        an_inlined_main_is_found,
        a_fault_names_its_source_line,
        scripts_are_read_as_people_save_them,
        unusable_input_exits_with_2,
        damaged_images_never_panic,
        chips_are_listed
    ]
}

fn board() -> Project {
    Project::board("cortex-m")
}

fn barelink() -> Linker {
    Linker::barelink(BARELINK)
}

const MISALIGNED_STACK: [&str; 3] = ["link.ld", "+ LENGTH(RAM)", "+ LENGTH(RAM) - 4"];
const NO_COPY: [&str; 3] = ["startup.c", "*to++ = *from++;", "break;"];

fn only_two_findings_refuse_a_plain_link() {
    let misaligned = board().edited(&[MISALIGNED_STACK]).compile(&[]);
    let (_, link) = misaligned.link(&barelink(), &["--fatal-warnings"]);
    assert!(link.succeeded() && link.stderr.contains("warning[B006]"), "{link}");
    let (_, link) = misaligned.link(&barelink(), &["--no-check"]);
    assert!(link.succeeded() && link.stderr.is_empty(), "{link}");

    let call = ["main.c", "errors != 0", "__builtin_strlen((char *)&errors) == 3"];
    let wrong_library = board().edited(&[call, ["build", "link: same", "link:"]]);
    let past_the_end =
        board().edited(&[["link.ld", ".data : ALIGN(4)", ".data : AT(0x0803fffe)"], ["link.ld", " AT> FLASH", ""]]);
    for (project, error) in [(wrong_library, "error[B009]"), (past_the_end, "error[B008]")] {
        let compiled = project.compile(&[]);
        let (_, link) = compiled.link(&barelink(), &[]);
        assert!(!link.succeeded() && link.stderr.contains(error), "{link}");
        compiled.link(&barelink(), &["--no-check"]).1.expect_success();
    }
}

fn a_refused_link_leaves_no_output() {
    let compiled = board().edited(&[NO_COPY]).compile(&[]);
    let (elf, link) = compiled.link(&barelink(), &[]);
    assert!(elf.exists() && link.stderr.is_empty(), "{link}");
    let mut ld = tool(BARELINK);
    ld.current_dir(elf.with_file_name(".")).args(["ld", "--check", "-Tlink.ld", "startup.o", "main.o", "-o"]).arg(&elf);
    assert_eq!((ld.outcome().code, elf.exists()), (Some(1), false));
}

fn probes_and_bare_scripts_link_in_silence() {
    let alone = ["build", "startup.c main.c", "main.c"];
    let bare = board().edited(&[alone, ["link.ld", "Reset_Handler", "main"]]).compile(&[]);
    let (_, link) = bare.link(&barelink(), &[]);
    assert!(link.succeeded() && link.stderr.is_empty(), "{link}");
    bare.link(&barelink(), &["--check"]).1.expect_success();
    for options in ["--specs=nosys.specs", "-r"] {
        let edit = ["build", "-nostartfiles -Wl,--gc-sections -T link.ld", options];
        let probe = board().edited(&[alone, edit]).compile(&[]);
        let (_, link) = probe.link(&barelink(), &["--chip=stm32f411re"]);
        assert!(link.succeeded() && !link.stderr.contains("[B0"), "{link}");
        let (_, link) = probe.link(&barelink(), &["--check"]);
        assert!(link.succeeded() && link.stderr.contains("is not checked"), "{link}");
    }
}

fn a_program_for_an_operating_system_links_in_silence() {
    let mut project = Project::board("riscv").edited(&[["build", "start.S main.c", "main.c enter.c"]]);
    let enter = "int main(void);\nvoid enter(void) { main(); for (;;) {} }\n";
    let script = "ENTRY(enter) SECTIONS { . = 0; .text : { main.o(.text*) *(.text*) } .data : { *(.sdata* .sbss*) } }";
    project.files.extend([("enter.c".into(), enter.into()), ("link.ld".into(), script.into())]);
    let (_, link) = project.compile(&[]).link(&barelink(), &[]);
    assert!(link.succeeded() && !link.stderr.contains("[B0"), "{link}");
}

fn regions_travel_in_the_image() {
    let compiled = board().edited(&[["link.ld", "+ LENGTH(RAM)", "+ 128K"]]).compile(&[]);
    assert_eq!(check_json(&compiled.link(&barelink(), &[]).0, &[])["findings"][0]["code"], "B006");
    let blind = check_json(&compiled.link_with_gnu(), &[]);
    assert!(blind["verdict"] == "pass" && blind["proof"]["assumptions"][0].as_str().unwrap().contains("--script"));
}

fn a_stripped_link_is_still_checked() {
    let (_, link) = board().compile(&[]).link(&barelink(), &["-s", "--check"]);
    assert!(link.succeeded() && link.stderr.is_empty(), "{link}");
    let broken = board().edited(&[NO_COPY]).compile(&[]);
    assert!(broken.link(&barelink(), &["-s", "--check"]).1.stderr.contains("error[B012]"));
    assert_eq!(check_json(&broken.link(&Linker::Gnu, &["-s"]).0, &[])["findings"][0]["code"], "B012");
}

fn compressed_data_is_followed() {
    let call = "void __barelink_init_memory(void); __barelink_init_memory();";
    let project = board().edited(&[
        ["startup.c", "for (unsigned *from = _sidata, *to = _sdata; to < _edata;) *to++ = *from++;", ""],
        ["startup.c", "for (unsigned *to = _sbss; to < _ebss;) *to++ = 0;", call],
        ["main.c", "errors;", "errors, table[400] = { [300] = 9 };"],
        ["main.c", "errors != 0", "errors != 0 || table[300] != 9"],
    ]);
    let compiled = project.compile(&[]);
    let (elf, link) = compiled.link(&barelink(), &["--shrink", "--check"]);
    assert!(link.succeeded() && !link.stderr.contains("[B0"), "{link}");
    let report = check_json(&elf, &[]);
    assert_eq!((&report["verdict"], &report["proof"]["bytes_to_copy"]), (&"pass".into(), &1604.into()));
}

fn until_names_another_goal() {
    let build = firmware("printf-m3-nano").build();
    let elf = build.link(&Linker::Gnu, &[]);
    let instructions = |goal| check_json(&elf, &["--until", goal])["proof"]["instructions_to_goal"].as_u64();
    assert!(instructions("main").unwrap() < instructions("_write").unwrap());
    assert_eq!(check(&elf, &["--until", "no_such_function"]).code, Some(2));

    let unread = [
        NO_COPY,
        ["main.c", "speed != 42", "(speed = 1, 0)"],
        ["main.c", "speed = 42,", "speed = 42, more[2] = { 1 }, *volatile user = more,"],
    ];
    let compiled = board()
        .edited(&unread)
        .edited(&[["main.c", "errors != 0", "(errors = (int)&user)"]])
        .compile(&["-Dmain=application"]);
    assert_eq!(check_json(&compiled.link_with_gnu(), &["--until=application"])["findings"][0]["code"], "B012");
}

fn an_inlined_main_is_found() {
    let compiled = board().compile(&["-flto", "-g"]);
    let elf = compiled.link_with_gnu();
    assert!(!barelink_testkit::Arch::Arm.tool("nm").arg(&elf).run().contains(" main\n"));
    assert_eq!(check_json(&elf, &[])["proof"]["goal"], "main");
    // Without debug data, nothing marks it, and the fault shows all the same.
    let compiled = board().edited(&[NO_COPY]).compile(&["-flto"]);
    let elf = compiled.link_with_gnu();
    assert_eq!(check_json(&elf, &[])["findings"][0]["code"], "B012");
}

fn a_fault_names_its_source_line() {
    let compiled = board().edited(&[NO_COPY]).compile(&["-g"]);
    let elf = compiled.link_with_gnu();
    let outcome = check(&elf, &["--script", "link.ld"]);
    for words in ["`.data` is never copied", "link.ld:9:3", "`main` (main.c:2) reads `speed`"] {
        assert!(outcome.code == Some(1) && outcome.stderr.contains(words), "{outcome}");
    }
}

fn scripts_are_read_as_people_save_them() {
    let project = board().edited(&[["link.ld", "+ LENGTH(RAM)", "+ 128K"]]);
    let compiled = project.compile(&[]);
    let elf = compiled.link_with_gnu();
    let script = project.files["link.ld"].replace('\n', "\r\n").replace("64K", "size");
    write(&elf.with_file_name("mémoire 1.ld"), [b"\xef\xbb\xbf/* \xe9 */ size = 64K;\r\n", script.as_bytes()].concat());
    write(&elf.with_file_name("outer.ld"), "INCLUDE \"mémoire 1.ld\"");
    assert_eq!(check_json(&elf, &["--script", "outer.ld"])["findings"][0]["places"][0]["line"], 5);
}

fn unusable_input_exits_with_2() {
    let compiled = board().compile(&[]);
    let elf = compiled.link_with_gnu();
    for file in ["missing.elf", "main.o", "link.ld"] {
        let outcome = check(&elf.with_file_name(file), &[]);
        assert!(outcome.code == Some(2) && outcome.stderr.contains(file), "{outcome}");
    }
    for option in ["--chip=stm32f41", "--script=missing.ld", "--script=main.c"] {
        assert_eq!(check(&elf, &[option]).code, Some(2), "{option}");
    }
}

fn damaged_images_never_panic() {
    let rounds = std::env::var("BARELINK_DAMAGE_ROUNDS").map_or(40, |count| count.parse().expect("a number"));
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[4; 32]);
    for name in ["cortex-m", "arm7", "riscv"] {
        let compiled = Project::board(name).compile(&[]);
        let elf = compiled.link_with_gnu();
        let sound = read(&elf);
        let places: Vec<usize> =
            (0..sound.len()).filter(|&at| sound[at / 16 * 16..].iter().take(16).any(|&it| it != 0)).collect();
        for _ in 0..rounds {
            let mut damaged = sound.clone();
            for _ in 0..3 {
                let byte = [0, 0xff, random.random()][random.random_range(0..3)];
                damaged[places[random.random_range(0..places.len())]] = byte;
            }
            write(&elf, damaged);
            let outcome = check(&elf, &["--script=link.ld"][..random.random_range(0..2)]);
            assert!(matches!(outcome.code, Some(0..=2)), "{outcome}");
        }
    }
}

fn chips_are_listed() {
    let json: serde_json::Value =
        serde_json::from_str(&tool(BARELINK).args(["chips", "f411re", "--json"]).run()).unwrap();
    let chip = &json["chips"][0];
    assert_eq!((&chip["name"], &chip["memory"][0]["size"]), (&"STM32F411RE".into(), &(512 << 10).into()));
    assert!(tool(BARELINK).args(["chips", "lpc2148"]).run().contains("checksum is the word at 0x14"));
    assert!(tool(BARELINK).args(["chips", "nrf52"]).run().lines().any(|line| line.starts_with("nRF52840")));
}
