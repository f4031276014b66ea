//! The readers of Intel HEX and S-records.

#![no_main]

use barelink_image::formats::Format;

libfuzzer_sys::fuzz_target!(|file: &[u8]| {
    if let Some(Err(error)) = Format::detect(file).map(|format| format.read("fuzz", file)) {
        assert!(error.to_string().contains("fuzz"));
    }
});
