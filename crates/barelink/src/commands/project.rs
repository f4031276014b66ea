//! From a project to a running board.

mod build;
mod debug;
mod fel;
mod image;
mod run;
mod setup;

use std::process::ExitCode;

use barelink_diag::Result;
use serde_json::Value;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Create a project with its linker script, startup code and drivers
    New(setup::New),
    /// Build the project, and prove that it boots
    Build(build::Args),
    /// Build, load, and show the board's console
    Run(run::Run),
    /// Build and load
    Flash(run::Flash),
    /// Show a serial port, and send it what you type
    Monitor(run::Monitor),
    /// Start gdb on the board or the simulator
    Debug(debug::Args),
    /// Print a chip's target flags, for an existing build
    Flags(setup::Flags),
    /// Show the state of the toolchain, and what is missing
    Doctor(setup::Doctor),
    /// Talk to an Allwinner chip's USB loader
    Fel(fel::Args),
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::New(args) => args.run(),
            Self::Build(args) => args.run(),
            Self::Run(args) => args.run(),
            Self::Flash(args) => args.run(),
            Self::Monitor(args) => args.run(),
            Self::Debug(args) => args.run(),
            Self::Flags(args) => args.run(),
            Self::Doctor(args) => args.run(),
            Self::Fel(args) => args.run(),
        }
    }
}

/// Prints an object with the version of these commands' JSON format.
fn print_json(mut report: Value) -> Result<()> {
    report["format"] = 1.into();
    super::print(format!("{report:#}\n"))
}

fn exit_code(succeeded: bool) -> ExitCode {
    if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
