//! Frames against `-fstack-usage`, and depths against what the simulator sees.

use std::collections::HashMap;
use std::path::Path;

use barelink_sim::{Call, Register, Stop};
use barelink_testkit::{Linker, firmware, read, scratch};

use crate::board::Board;
use crate::{build, list, named, report};

#[test]
fn frames_are_those_that_gcc_reports() {
    let targets =
        [("m0", ""), ("m4f", ""), ("arm7", ""), ("arm7", " -mthumb"), ("rv32", " -msave-restore"), ("rv64gc", "")];
    for (target, extra) in targets {
        for level in ["-O0", "-O2", "-Os"] {
            let folder = scratch();
            let elf = build(target, Path::new("frames.c"), &format!("{level} -fstack-usage{extra}"), folder.path());
            let report = report(&elf, &[]);
            let usage = String::from_utf8(read(&folder.path().join("a-frames.su"))).unwrap();
            assert_eq!(usage.lines().count(), 20);
            for line in usage.lines() {
                let [name, frame, kind] = line.rsplit(':').next().unwrap().split('\t').collect::<Vec<_>>()[..] else {
                    panic!("{line}")
                };
                let (ours, context) = (named(&report, "functions", name), format!("{target}{extra} {level} {name}"));
                assert_eq!(ours["variable"], kind == "dynamic", "{context}");
                let expected = match (name, frame.parse::<u64>().unwrap()) {
                    // GCC's figure for ARM leaves out the argument registers that a variadic function pushes.
                    ("variadic", frame) if !target.starts_with("rv") => frame + 16,
                    // It counts a call of `__riscv_save_0` that it later removes,
                    ("checked" | "indirect_tail", _) if target == "rv32" && ours["frame"] == 0 => 0,
                    // and not that `__riscv_save_4` takes 64 bytes before it gives some back.
                    ("recursive", 32 | 48) if target == "rv32" && ours["frame"] == 64 => 64,
                    (_, frame) => frame,
                };
                assert!(kind == "dynamic" || ours["frame"] == expected, "{context}: {ours}, not {expected}");
                let is_bounded = kind != "dynamic" && !name.starts_with("indirect") && name != "recursive";
                assert_eq!(ours["complete"], is_bounded, "{context}");
            }
            let path =
                list(named(&report, "roots", "main"), "path").iter().map(|step| step["function"].as_str().unwrap());
            assert_eq!(path.take(3).collect::<Vec<_>>(), ["main", "cases", "large"], "{target}{extra} {level}");
        }
    }
}

/// The most stack that any call of each function took, by the function's address.
fn observe(elf: &Path) -> HashMap<u64, u64> {
    let (mut board, mut depths) = (Board::load(elf), HashMap::new());
    // Each call under way, with the lowest stack pointer since.
    let mut open: Vec<(Call, u64)> = Vec::new();
    loop {
        match board.cpu.run(&mut board.ram, 1) {
            Stop::Budget => {}
            Stop::Semihosting if board.host.serve(&mut board.cpu, &mut board.ram) == Ok(None) => {}
            _ => return depths,
        }
        let sp = board.cpu.register(Register::Sp).unwrap().bits;
        open.extend(board.ram.last_call.take().map(|call| (call, sp)));
        let mut lowest = sp;
        while let Some((call, low)) = open.last_mut() {
            lowest = lowest.min(*low);
            *low = lowest;
            if board.cpu.pc() != call.return_to && sp <= call.sp.bits {
                break;
            }
            let depth = depths.entry(call.target).or_insert(0);
            *depth = (call.sp.bits - lowest).max(*depth);
            open.pop();
        }
    }
}

#[test]
fn no_call_goes_deeper_than_its_bound_and_most_reach_it() {
    let (mut bounded, mut reached) = (0, 0);
    for name in [
        "printf-m0",
        "printf-m4f-clang",
        "iostream-m4f",
        "arm7-mixed",
        "printf-a7",
        "picolibc-rv32",
        "picolibc-rv64gc",
        "sqlite-m3",
        "sqlite-rv32",
    ] {
        let build = firmware(name).build();
        let elf = build.link(&Linker::Gnu, &[]);
        let (report, depths) = (report(&elf, &[]), observe(&elf));
        let is_constructor_loop = |it: &&serde_json::Value| it["function"] == "__libc_init_array";
        assert_eq!(list(&report, "unknowns").iter().find(is_constructor_loop), None, "{name}");
        for function in list(&report, "functions").iter().filter(|it| it["complete"] == true) {
            let Some(&depth) = depths.get(&function["address"].as_u64().unwrap()) else { continue };
            let bound = function["depth"].as_u64().unwrap();
            assert!(depth <= bound, "{name}: {function} took {depth}");
            bounded += 1;
            reached += usize::from(depth == bound);
        }
    }
    println!("{reached} of {bounded} functions reached their bound");
    assert!(bounded > 300 && 4 * reached > 3 * bounded, "{reached} of {bounded}");
}
