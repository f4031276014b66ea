//! The options that say which image to load and how to reach the board.

use std::path::PathBuf;

use barelink_diag::Result;
use barelink_fel::usb::Location;
use barelink_project::load::{Image, Loader};
use barelink_project::{ProbeSettings, ProbeTool};

use super::build;

#[derive(clap::Args)]
pub struct Choice {
    /// A linked program, instead of the project in this folder
    elf: Option<PathBuf>,
    /// The chip that the ELF file is for; by default, the project's
    #[arg(long)]
    chip: Option<String>,
    /// Load the image even if the boot proof shows a fault
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    build: build::Options,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Loading")]
pub struct Loading {
    /// The F133 to load, if several are in FEL mode
    #[arg(long, value_name = "BUS:DEVICE")]
    dev: Option<Location>,
    /// probe-rs or openocd
    #[arg(long, value_name = "TOOL")]
    probe: Option<ProbeTool>,
    /// A configuration file for OpenOCD; may be repeated
    #[arg(long, value_name = "FILE")]
    config: Vec<String>,
}

impl Choice {
    /// Builds the project if need be, and applies the proof.
    pub fn prepare(&self) -> Result<Image> {
        match &self.elf {
            Some(elf) => Image::from_file(elf, self.chip.as_deref(), self.force),
            None => Image::from_project(self.chip.as_deref(), self.build.options(), self.force),
        }
    }
}

impl Loading {
    pub fn loader(&self) -> Loader {
        Loader { board: self.dev, probe: ProbeSettings { tool: self.probe, config: self.config.clone() } }
    }
}
