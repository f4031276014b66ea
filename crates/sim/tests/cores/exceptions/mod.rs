//! Programs that print what their exception handlers see. QEMU and the simulator must agree.

use std::path::Path;

use barelink_sim::Stop;
use barelink_testkit::{Target, scratch};

use crate::board::Board;

fn compare(target: &str, source: &str, flags: &[&str], lines: usize) {
    let (target, folder) = (Target::named(target), scratch());
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cores/exceptions").join(source);
    let elf = Board::build(target, &source, flags, folder.path());
    let mut board = Board::load(&elf);
    while let Err(stop) = board.run() {
        let Stop::Fault(fault) = stop else { panic!("{stop:?} at {:#x} after\n{}", board.cpu.pc(), board.output()) };
        board.cpu.take_fault(&mut board.ram, fault).unwrap();
        assert!(board.cpu.instructions() < 1_000_000, "{}", board.output());
    }
    assert_eq!(board.output(), target.boot(&elf));
    assert_eq!((board.output().lines().count(), &board.ram.undefined_uses[..]), (lines, &[][..]));
}

#[test]
fn cortex_m4f() {
    compare("m4f", "cortex_m.c", &[], 30);
}

#[test]
fn cortex_m0() {
    compare("m0", "cortex_m.c", &[], 18);
}

#[test]
fn arm7() {
    compare("arm7", "arm7.c", &[], 15);
}

#[test]
fn riscv() {
    compare("rv32", "riscv.c", &["-march=rv32imafc_zicsr"], 21);
    compare("rv64", "riscv.c", &["-march=rv64imafc_zicsr"], 21);
}
