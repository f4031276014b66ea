//! The options that say which image to load and how to reach the board.

use std::path::{Path, PathBuf};

use barelink_chips::Chip;
use barelink_diag::catalog::general::USAGE;
use barelink_diag::{Diagnostic, Result, say};
use barelink_fel::usb::{self, Location};
use barelink_fel::{Client, Command, Plan, Rules};
use barelink_image::{Firmware, InputFile};
use barelink_project::probe::{self, Probe};
use barelink_project::proof::prove;
use barelink_project::{Manifest, ProbeTool};

use super::{build, fel};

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

/// A program that may be loaded.
pub struct Image {
    pub chip: Chip,
    pub project: Option<Manifest>,
    /// Absolute, so that no tool takes it for an option.
    pub path: PathBuf,
    name: String,
    file: InputFile,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Loading")]
pub struct Loader {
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

/// The named chip or the project's, and the project if it is for that chip.
pub fn chip_and_project(name: Option<&str>) -> Result<(Chip, Option<Manifest>)> {
    match name {
        // A command that names its chip must not fail over a manifest that happens to lie above it.
        Some(name) => {
            let chip = barelink_chips::find(name)?;
            let project = Manifest::nearest().ok().flatten().filter(|project| project.chip.name == chip.name);
            Ok((chip, project))
        }
        None => Manifest::nearest()?.map(|project| (project.chip.clone(), Some(project))).ok_or_else(|| {
            Diagnostic::error(&USAGE, "outside a project, `--chip` must name the chip")
                .help("`barelink chips` lists them")
        }),
    }
}

impl Choice {
    /// Builds the project if need be, and applies the proof.
    pub fn prepare(&self) -> Result<Image> {
        let Some(elf) = &self.elf else {
            let project = Manifest::required()?;
            if let Some(name) = &self.chip
                && barelink_chips::find(name)?.name != project.chip.name
            {
                let message = format!("`--chip` names `{name}`, but this project is for the {}", project.chip.name);
                return Err(Diagnostic::error(&USAGE, message));
            }
            let built = self.build.build(&project)?;
            say(build::describe(&built));
            let image = Image::open(&built.elf, project.chip.clone(), Some(project))?;
            return if self.force { Ok(image) } else { built.summary.proof.admit(&image.name).map(|()| image) };
        };
        let (chip, project) = chip_and_project(self.chip.as_deref())?;
        let image = Image::open(elf, chip, project)?;
        let firmware = image.firmware()?;
        if !self.force {
            prove(&firmware, &image.chip)?.admit(&image.name)?;
        }
        drop(firmware);
        Ok(image)
    }
}

impl Image {
    fn open(path: &Path, chip: Chip, project: Option<Manifest>) -> Result<Self> {
        let (file, name) = (InputFile::open(path)?, path.display().to_string());
        Ok(Self { chip, project, path: std::path::absolute(path).unwrap_or(path.into()), name, file })
    }

    pub fn firmware(&self) -> Result<Firmware<'_>> {
        Firmware::parse(&self.name, &self.file)
    }
}

impl Loader {
    pub fn probe(&self, image: &Image) -> Result<Probe> {
        let mut settings = image.project.as_ref().map(Manifest::probe_settings).unwrap_or_default();
        settings.tool = self.probe.or(settings.tool);
        if !self.config.is_empty() {
            settings.config.clone_from(&self.config);
        }
        Ok(Probe::choose(&image.chip, &settings)?.for_image(&image.chip, &image.firmware()?))
    }

    /// Puts the image on the board and starts it. `when_found` runs once the means to do so are at hand.
    pub fn load<T>(&self, image: &Image, when_found: impl FnOnce() -> Result<T>) -> Result<T> {
        if !probe::loads_by_fel(&image.chip) {
            let (probe, ready) = (self.probe(image)?, when_found()?);
            return probe.flash(&image.path).map(|()| ready);
        }
        let plan = Plan::new(vec![Command::run(&image.firmware()?)?], Rules::default())?;
        let (mut board, ready) = (usb::open(self.dev)?, when_found()?);
        let mut client = Client::connect(&mut board)?;
        client.on_progress(fel::progress(false));
        plan.carry_out(&mut client, |reply| {
            say(reply.text());
            Ok(())
        })?;
        Ok(ready)
    }
}
