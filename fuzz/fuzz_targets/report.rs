//! The reader of linked programs and their debug data, the report, the boot check and the stack analysis.

#![no_main]

use barelink_image::Firmware;
use barelink_inspect::report::{Checks, Grouping, Report};

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    let Ok(firmware) = Firmware::parse("fuzz", file) else { return };
    let Ok(report) = Report::new(&firmware, None) else { return };
    let flash = report.groups(Grouping::Symbol).iter().fold(0, |sum: u64, it| sum.saturating_add(it.size.flash));
    assert_eq!(flash, report.total().flash);
    report.to_html(&Checks::run(&firmware, None));
});
