//! The `barelink` binary: picks a tool by the name it is called under or by its first argument, and prints.
//!
//! Invariant: no logic lives here. Each command calls into a library crate.

mod commands;

use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::ExitCode;

use clap::Parser;

use commands::{Cli, Tool};

#[global_allocator]
static HEAP: barelink_image::heap::Allocator = barelink_image::heap::Allocator;

fn main() -> ExitCode {
    let args: Vec<OsString> = std::env::args_os().collect();
    // GNU-style tools parse their own arguments, and skip the cost of building clap's tables.
    let result = match gnu_style_call(&args) {
        Some((tool, arguments)) => (tool.run)(arguments),
        None => Cli::parse_from(&args).run(),
    };
    result.unwrap_or_else(|diagnostic| {
        diagnostic.emit();
        ExitCode::FAILURE
    })
}

fn gnu_style_call(args: &[OsString]) -> Option<(&'static Tool, &[OsString])> {
    let (program, rest) = args.split_first()?;
    if let Some(tool) = tool_name(program).and_then(commands::find_tool) {
        return Some((tool, rest));
    }
    match rest.first()?.to_str()? {
        // This is how rustc calls a linker whose name it does not know.
        first if first == "-flavor" || first.starts_with('@') => Some((commands::find_tool("ld")?, rest)),
        first => Some((commands::find_tool(first)?, &rest[1..])),
    }
}

/// `ld` for `/usr/bin/arm-none-eabi-ld.bfd.exe`.
fn tool_name(program: &OsStr) -> Option<&str> {
    Path::new(program).file_name()?.to_str()?.rsplit('-').next()?.split('.').next()
}
