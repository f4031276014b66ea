//! Images, reports and the GNU-style inspection tools.

mod image;
mod report;

use std::ffi::OsString;
use std::process::ExitCode;

use barelink_diag::Result;
use barelink_inspect::{nm, objcopy, objdump, readelf, size};

use super::Tool;

pub const TOOLS: &[Tool] = &[
    Tool { name: "objcopy", run: |args| objcopy::run(&start(args)?) },
    Tool { name: "size", run: |args| size::run(&start(args)?) },
    Tool { name: "nm", run: |args| nm::run(&start(args)?) },
    Tool { name: "readelf", run: |args| readelf::run(&start(args)?) },
    Tool { name: "objdump", run: |args| objdump::run(&start(args)?) },
];

/// Readies the process for a tool, and gives its arguments with the contents of each `@FILE` in its place.
fn start(args: &[OsString]) -> Result<Vec<OsString>> {
    barelink_image::heap::prepare(barelink_image::heap::Need::Little);
    let args = args.iter().map(|arg| &*arg.as_encoded_bytes().to_vec().leak());
    Ok(barelink_link::expand_response_files(args)?.into_iter().map(barelink_image::text::os_string).collect())
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Write a flashable file: bin, Intel HEX, S-record, UF2 or eGON
    Image(image::Args),
    /// Show where every byte of flash and RAM went
    Report(report::ReportArgs),
    /// Show what grew, shrank, came and went between two builds
    Diff(report::DiffArgs),
    /// Convert or edit a file, with GNU objcopy's options
    Objcopy(GnuArgs),
    /// Print section sizes, with GNU size's options
    Size(GnuArgs),
    /// List symbols, with GNU nm's options
    Nm(GnuArgs),
    /// Print ELF headers and tables, with GNU readelf's options
    Readelf(GnuArgs),
    /// Disassemble and print a file's parts, with GNU objdump's options
    Objdump(GnuArgs),
}

/// These tools parse their own arguments. They are listed here for the help text and for completion.
#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct GnuArgs {
    /// `--help` after the command lists the options
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    args: Vec<OsString>,
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Image(args) => args.run(),
            Self::Report(args) => Ok(args.run()),
            Self::Diff(args) => Ok(args.run()),
            Self::Objcopy(gnu) => objcopy::run(&start(&gnu.args)?),
            Self::Size(gnu) => size::run(&start(&gnu.args)?),
            Self::Nm(gnu) => nm::run(&start(&gnu.args)?),
            Self::Readelf(gnu) => readelf::run(&start(&gnu.args)?),
            Self::Objdump(gnu) => objdump::run(&start(&gnu.args)?),
        }
    }
}
