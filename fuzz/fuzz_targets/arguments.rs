//! Response files and the option parser. The linker never frees its arguments, so run this with `-fork=1`.

#![no_main]

use barelink_link::{Options, expand_response_files};

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    // A further `@` would read some other file of this machine.
    if text.contains(&b'@') {
        return;
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let argument = format!("@{}", file.path().display()).leak().as_bytes();
    if let Err(error) = expand_response_files([argument]).and_then(Options::parse) {
        assert!(!error.to_string().is_empty());
    }
});
