//! C++ names: any text is decoded or declined.

#![no_main]

libfuzzer_sys::fuzz_target!(|name: &str| {
    barelink_demangle::demangle(name);
});
