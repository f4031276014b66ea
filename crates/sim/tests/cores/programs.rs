//! The project's test firmware prints in the simulator what it prints in QEMU.

use barelink_testkit::{Linker, all_firmware};

use crate::board::Board;

#[test]
fn every_test_firmware_runs_without_using_an_undefined_value() {
    for case in all_firmware().into_iter().filter(|case| case.output.is_some()) {
        let build = case.build();
        let mut board = Board::load(&build.link(&Linker::Gnu, &[]));
        let name = &build.case.name;
        assert_eq!(board.run(), Ok(0), "{name} at {:#x}", board.cpu.pc());
        assert_eq!(Some(board.output()), build.case.output, "{name}");
        assert!(board.ram.undefined_uses.is_empty(), "{name}: {:x?}", board.ram.undefined_uses);
    }
}
