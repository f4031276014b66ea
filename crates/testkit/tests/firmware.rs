//! The test firmware is sound: linked by GNU ld, each program prints what its case says.

use barelink_testkit::{Linker, all_firmware};

#[test]
fn firmware_boots_when_gnu_ld_links_it() {
    std::thread::scope(|scope| {
        for case in all_firmware() {
            scope.spawn(|| {
                let build = case.build();
                let output = build.case.target.boot(&build.link(&Linker::Gnu, &[]));
                assert_eq!(Some(output), build.case.output, "{}", build.case.name);
            });
        }
    });
}
