//! Constructors that `--gc-sections` or the script removed.

use barelink_diag::Diagnostic;
use barelink_diag::catalog::boot::CONSTRUCTORS_DROPPED;
use barelink_image::record::ScriptItem;

use crate::program::Program;
use crate::wording::{quoted, text};
use crate::{Finding, Gravity, names};

pub fn check(program: &Program) -> Option<Finding> {
    let mut dropped = program.constructor_lists().to_vec();
    // Beside one that is kept, a list may also have gone as the second copy of a C++ group.
    let has_none = dropped.iter().all(|input| input.address.is_none());
    dropped.retain(|input| (has_none || program.is_collected(input)) && !is_toolchain(&program.file_of(input)));
    let list = text(dropped.first()?.name);
    let family = list.split('.').nth(1).unwrap_or_default();
    let mut files: Vec<String> = dropped.iter().map(|input| program.file_of(input)).collect();
    files.dedup();
    let (gravity, cause) = match dropped.iter().any(|input| program.is_collected(input)) {
        true => (Gravity::Fault, "`--gc-sections` removed"),
        false => (Gravity::Suspect, "the script discards"),
    };
    let message = format!("{cause} `{list}`, so its constructors never run");
    let diagnostic = Diagnostic::error(&CONSTRUCTORS_DROPPED, message);
    let diagnostic = program.quote(diagnostic, ScriptItem::Section(&format!(".{family}")), String::new());
    Some(Finding::new(
        gravity,
        (diagnostic.note(format!("they come from {}", quoted(&files))))
            .help(format!("write `KEEP(*(SORT(.{family}.*))) KEEP(*(.{family}))`")),
    ))
}

/// The toolchain's own entries register exit handlers and unwind tables, or fill a pool that is optional.
fn is_toolchain(file: &str) -> bool {
    let libraries = ["libc.a(", "libg.a(", "libc_nano.a(", "libg_nano.a(", "libgcc.a(", "eh_alloc.o)"];
    names::is_start_file(file) || libraries.iter().any(|library| file.contains(library))
}
