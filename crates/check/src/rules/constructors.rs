//! Constructors that `--gc-sections` removed.

use barelink_diag::Diagnostic;
use barelink_diag::catalog::boot::CONSTRUCTORS_DROPPED;
use barelink_image::record::ScriptItem;

use crate::program::{Program, quoted, text};
use crate::{Finding, names};

pub fn check(program: &Program) -> Option<Finding> {
    let mut dropped = program.constructor_lists().to_vec();
    dropped.retain(|input| program.is_collected(input) && !is_toolchain(&program.file_of(input)));
    let list = text(dropped.first()?.name);
    let family = list.split('.').nth(1).unwrap_or_default();
    let mut files: Vec<String> = dropped.iter().map(|input| program.file_of(input)).collect();
    files.dedup();
    let message = format!("`--gc-sections` removed `{list}`, so its constructors never run");
    let diagnostic = Diagnostic::error(&CONSTRUCTORS_DROPPED, message);
    let diagnostic = program.quote(diagnostic, ScriptItem::Section(&format!(".{family}")), String::new());
    Some(Finding::fault(
        (diagnostic.note(format!("they come from {}", quoted(&files))))
            .help(format!("write `KEEP(*(SORT(.{family}.*))) KEEP(*(.{family}))`")),
    ))
}

/// The toolchain's own entries register exit handlers and unwind tables, or fill a pool that is optional.
fn is_toolchain(file: &str) -> bool {
    let libraries = ["libc.a(", "libg.a(", "libc_nano.a(", "libg_nano.a(", "libgcc.a(", "eh_alloc.o)"];
    names::is_start_file(file) || libraries.iter().any(|library| file.contains(library))
}
