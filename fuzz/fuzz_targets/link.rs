//! A whole link of one object or archive: relocations, unwind data, merging, the map and the search for causes.
//! The linker never frees its inputs, so run this with `-fork=1`.

#![no_main]

use barelink_link::{Log, Options, link};

const OPTIONS: [&str; 4] = ["--gc-sections -M --cref", "--eh-frame-hdr --emit-relocs", "-r", "--whole-archive -pie"];

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    // A script or a thin archive could name other files of this machine.
    if !input.starts_with(b"\x7fELF") && !input.starts_with(b"!<arch>\n") {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let paths = ["input", "output"].map(|name| &*folder.path().join(name).display().to_string().leak());
    std::fs::write(paths[0], input).unwrap();
    let arguments = OPTIONS[input.len() % OPTIONS.len()].split(' ').chain([paths[0], "-o", paths[1]]);
    let (options, mut log) = (Options::parse(arguments.map(str::as_bytes).collect()).unwrap(), Log::default());
    assert!(link(&options, &|_| Vec::new(), &mut log).is_some() != log.has_errors());
    assert!(log.diagnostics.iter().all(|diagnostic| !diagnostic.to_string().is_empty()));
});
