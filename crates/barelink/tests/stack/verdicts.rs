//! The room, the verdict, the user's hints, and hand-written code.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use barelink_testkit::{Arch, Run, TempDir, scratch, write};
use serde_json::{Value, json};

use crate::{build, list, named, report, stack};

/// `handlers.c`, with `room` bytes between its data and the top of its stack.
fn with_handlers(target: &str, room: u64) -> (TempDir, PathBuf) {
    let folder = scratch();
    let script = format!(
        "ENTRY(reset) SECTIONS {{ .text : {{ *(.vectors) *(.text*) }}
        .init_array : {{ __init_array_start = .; *(.init_array) __init_array_end = .; }}
        .bss 0x20000000 : {{ *(.bss) }} top = . + {room}; }}"
    );
    write(&folder.path().join("link.ld"), script);
    let elf = build(target, Path::new("handlers.c"), "-O1 -Tlink.ld", folder.path());
    (folder, elf)
}

fn depth(report: &Value, root: &str) -> u64 {
    named(report, "roots", root)["depth"].as_u64().unwrap()
}

#[test]
fn the_worst_case_is_start_up_and_the_deepest_handler() {
    for (target, exception_frame) in [("m3", 36), ("m4f", 108), ("rv32", 0)] {
        let (_folder, elf) = with_handlers(target, 1024);
        let once = report(&elf, &[]);
        let reset = &once["roots"][0];
        assert!(list(reset, "path").iter().any(|step| step["function"] == "prepare"), "{reset}");
        let needs = reset["depth"].as_u64().unwrap() + depth(&once, "serial") + exception_frame;
        let main = named(&once, "stacks", "main");
        assert_eq!((&once["verdict"], &main["needs"], &main["room"]), (&json!("fits"), &json!(needs), &json!(1024)));
        let nested = report(&elf, &["--nesting", "2"]);
        assert_eq!(nested["stacks"][0]["needs"], needs + depth(&once, "tick") + exception_frame);

        let (_folder, elf) = with_handlers(target, 512);
        let outcome = stack(&elf, &[]);
        assert_eq!(outcome.code, Some(1));
        assert!(outcome.stderr.contains(&format!("can need {needs} bytes, and has 512")), "{}", outcome.stderr);
        assert!(outcome.stdout.contains("down to the end of `.bss`"), "{}", outcome.stdout);
    }
}

#[test]
fn handlers_are_judged_on_the_stack_that_a_kernel_moves_them_to() {
    let folder = scratch();
    let script = "ENTRY(reset) SECTIONS { .text : { *(.vectors) *(.text*) } .bss 0x20000000 : { *(.bss) } }";
    write(&folder.path().join("link.ld"), script);
    let report = report(&build("m3", Path::new("kernel.c"), "-O1 -Tlink.ld", folder.path()), &[]);
    let room = |stack| &named(&report, "stacks", stack)["room"];
    assert_eq!((&report["verdict"], room("main"), room("handlers")), (&json!("fits"), &json!(512), &json!(256)));
}

#[test]
fn hints_turn_unknowns_into_bounds() {
    let folder = scratch();
    let elf = build("m3", Path::new("frames.c"), "-O2", folder.path());
    let roots = ["--root", "indirect", "--root", "recursive", "--root", "variable"];
    let before = report(&elf, &roots);
    let unknowns: Vec<_> = list(&before, "unknowns")
        .iter()
        .map(|it| format!("{} {}", it["function"], it["cause"]).replace('"', ""))
        .collect();
    assert_eq!(unknowns, ["variable variable_frame", "recursive recursion", "indirect indirect_call"]);
    assert!(stack(&elf, &roots).stdout.contains("8 + ?  indirect\n"));

    let hints = ["--calls", "indirect=small,medium", "--depth", "recursive=500", "--depth", "variable=99"];
    let after = report(&elf, &[&roots[..], &hints].concat());
    assert_eq!(after["unknowns"], json!([]));
    assert_eq!(depth(&after, "indirect"), 8 + named(&after, "functions", "medium")["depth"].as_u64().unwrap());
    assert_eq!(depth(&after, "recursive"), 500);
}

#[test]
fn unusable_input_is_named() {
    let (_folder, elf) = with_handlers("m3", 1024);
    let refusal = |arguments: &[&str]| Some(stack(&elf, arguments)).filter(|it| it.code == Some(2)).unwrap().stderr;
    assert!(refusal(&["--calls", "main=absent"]).contains("has no function `absent`"));
    assert!(refusal(&["--depth", "main"]).contains("FUNCTION=BYTES"));
    Arch::Arm.tool("strip").arg(&elf).run();
    assert!(refusal(&[]).contains("stripped"));
}

/// The report on assembly in which `F name` starts a function.
fn assembled(target: &str, code: &str) -> Value {
    let folder = scratch();
    let prelude = if target.starts_with("rv") { "" } else { ".syntax unified" };
    let macros = ".macro F name; .global \\name; .type \\name, %function; \\name:; .endm";
    write(&folder.path().join("code.s"), format!("{prelude}\n{macros}\n{code}\n"));
    report(&build(target, &folder.path().join("code.s"), "-Wl,-e,main,--no-relax", folder.path()), &[])
}

#[test]
fn hand_written_code_is_followed_or_called_unknown() {
    let arm = |code| format!("F main; {code}; F big; sub sp, 96; add sp, 96; bx lr");
    let riscv = |code| format!("F main; {code}; F big; addi sp, sp, -96; addi sp, sp, 96; ret");
    for (target, code, bytes, cause) in [
        ("arm7", arm("push {r4, lr}; cmp r0, 0; popeq {r4, lr}; beq big; pop {r4, pc}"), 96, None),
        ("arm7", arm("push {r4, lr}; ldr r3, =big; mov lr, pc; bx r3; pop {r4, lr}; bx lr"), 104, None),
        ("arm7", arm("push {r4, lr}; mov lr, pc; ldr pc, [r0]; pop {r4, pc}"), 8, Some("indirect_call")),
        ("m0", arm("push {r0, r1}; ldr r0, =big; str r0, [sp, 4]; pop {r0, pc}"), 96, None),
        ("m0", arm("push {r0, r1}; ldr r0, [r2]; str r0, [sp, 4]; pop {r0, pc}"), 8, Some("indirect_call")),
        ("m3", arm("push {r0}"), 100, None),
        ("m3", arm("1: push {r0}; subs r0, 1; bne 1b; b ."), 20, Some("variable_frame")),
        ("m3", arm("mov r1, sp; bic r0, r1, 31; mov sp, r0; bl big; b ."), 124, None),
        ("m3", arm("ldr sp, [r0]; bl big; b ."), 0, Some("stack_switch")),
        ("m3", arm("ldr r0, =0x1fff0001; bx r0"), 0, Some("outside_image")),
        ("m3", arm("cbz r0, 1f; b other; 1: b big; F other; push {r0-r3}; pop {r0-r3}; b main"), 96, None),
        ("rv32", riscv("lw a5, 4(sp); jr a5"), 0, Some("indirect_call")),
        ("rv32", riscv("addi sp, sp, -16; mv t0, ra; call big; addi sp, sp, 16; jr t0"), 112, None),
        ("rv32", riscv("li sp, 0x20000ff0; addi sp, sp, -16; call big; j ."), 112, None),
        ("rv32", riscv("jal __outlined_1; jalr s1; j .; F __outlined_1; lla s1, big; ret"), 96, None),
        ("rv32", riscv(".word 0x0000000b; ret"), 0, Some("unknown_instruction")),
    ] {
        let report = assembled(target, &code);
        assert_eq!((depth(&report, "main"), report["unknowns"][0]["cause"].as_str()), (bytes, cause), "{code}");
    }
}

#[test]
fn each_arm7_mode_has_the_room_down_to_the_next_stack() {
    let code = "F _start; b 1f; .rept 5; b .; .endr; b irq; b .
        1: ldr r0, =0x40008000; msr cpsr_c, 0xd2; mov sp, r0; sub r0, 16; msr cpsr_c, 0xd3; mov sp, r0; bl main; b .
        F irq; push {r0-r3, ip, lr}; ldm sp!, {r0-r3, ip, pc}^; F main; b .";
    let report = assembled("arm7", code);
    let irq = named(&report, "stacks", "IRQ mode");
    assert_eq!((&irq["needs"], &irq["room"], &report["verdict"]), (&json!(24), &json!(16), &json!("overflows")));
}

#[test]
fn an_image_that_cannot_start_still_has_depths() {
    let folder = scratch();
    let elf = build("rv32", Path::new("frames.c"), "-O1 -Wl,-Ttext=0x80000000", folder.path());
    let report = report(&elf, &[]);
    assert!(depth(&report, "main") > 5000 && report["stacks"][0]["top"].is_null());
}

#[test]
fn a_very_long_call_chain_is_added_up() {
    let mut code = String::from("F main\n");
    for level in 0..30_000 {
        writeln!(code, "push {{r4, lr}}; bl f{level}; pop {{r4, pc}}; F f{level}").unwrap();
    }
    assert_eq!(depth(&assembled("m3", &format!("{code} bx lr")), "main"), 240_000);
}
