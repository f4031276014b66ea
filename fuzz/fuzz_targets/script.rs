//! The script parser, the pattern matcher, and the rendering of their errors.

#![no_main]

use barelink_script::ast::{Command, Item};
use barelink_script::matcher::{FileName, Matcher};
use barelink_script::{NoIncludes, Sources};

libfuzzer_sys::fuzz_target!(|text: &[u8]| {
    let mut sources = Sources::default();
    let _ = sources.parse_defsym(text);
    let commands = match sources.parse("fuzz.ld", text, &mut NoIncludes) {
        Ok(commands) => commands,
        Err(error) => return assert!(error.to_string().contains("fuzz.ld")),
    };
    let sections =
        commands.iter().filter_map(|command| if let Command::Section(it) = command { Some(it) } else { None });
    let items = sections.flat_map(|section| &section.items);
    let matcher =
        Matcher::new(items.filter_map(|item| if let Item::Rule(it) = item { Some(it) } else { None }).collect());
    for archive in [None, Some(&b"lib/libc.a"[..])] {
        matcher.for_file(FileName { name: b"crt0.o", archive }).find(b".text.main", 6, |_| true);
    }
});
