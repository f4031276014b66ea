//! Chooses the image to load, passes it through the proof, and puts it on a board.

use std::io::IsTerminal;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use barelink_board::{Board, Settings};
use barelink_chips::Chip;
use barelink_diag::catalog::general::USAGE;
use barelink_diag::{Diagnostic, Result, say};
use barelink_fel::usb::{self, Location};
use barelink_fel::{Client, Command, Plan, Rules};
use barelink_image::{Firmware, InputFile};

use crate::probe::{self, Probe};
use crate::proof::prove;
use crate::{Manifest, ProbeSettings, build};

/// A program that may be loaded: its proof shows no fault, or the user has forced it.
pub struct Image {
    pub chip: Chip,
    pub project: Option<Manifest>,
    /// Absolute, so that no tool takes it for an option.
    pub path: PathBuf,
    name: String,
    file: InputFile,
}

/// How to reach the board, where the manifest is not to decide.
pub struct Loader {
    /// One of several in FEL mode.
    pub board: Option<Location>,
    pub probe: ProbeSettings,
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

impl Image {
    pub fn from_file(elf: &Path, chip: Option<&str>, force: bool) -> Result<Self> {
        let (chip, project) = chip_and_project(chip)?;
        let image = Self::open(elf, chip, project)?;
        let firmware = image.firmware()?;
        if !force {
            prove(&firmware, &image.chip)?.admit(&image.name)?;
        }
        drop(firmware);
        Ok(image)
    }

    /// Builds the project in this folder, which must be for `chip` if that is given.
    pub fn from_project(chip: Option<&str>, options: build::Options, force: bool) -> Result<Self> {
        let project = Manifest::required()?;
        if let Some(name) = chip
            && barelink_chips::find(name)?.name != project.chip.name
        {
            let message = format!("`--chip` names `{name}`, but this project is for the {}", project.chip.name);
            return Err(Diagnostic::error(&USAGE, message));
        }
        let built = build::build(&project, options)?;
        say(built.to_string());
        let image = Self::open(&built.elf, project.chip.clone(), Some(project))?;
        if !force {
            built.summary.proof.admit(&image.name)?;
        }
        Ok(image)
    }

    fn open(path: &Path, chip: Chip, project: Option<Manifest>) -> Result<Self> {
        let (file, name) = (InputFile::open(path)?, path.display().to_string());
        Ok(Self { chip, project, path: std::path::absolute(path).unwrap_or(path.into()), name, file })
    }

    pub fn firmware(&self) -> Result<Firmware<'_>> {
        Firmware::parse(&self.name, &self.file)
    }

    /// A simulated board that holds the image. Its terminal has the project's rate, unless `baud` gives another.
    pub fn simulated(&self, baud: Option<NonZeroU32>, crystal: Option<NonZeroU32>) -> Result<Board> {
        let baud = baud.or_else(|| self.project.as_ref()?.console.baud);
        Board::load(
            &self.chip,
            &self.firmware()?,
            Settings { baud: baud.map(u32::from), crystal: crystal.map(u32::from) },
        )
    }
}

impl Loader {
    pub fn probe(&self, image: &Image) -> Result<Probe> {
        let mut settings = image.project.as_ref().map(Manifest::probe_settings).unwrap_or_default();
        settings.tool = self.probe.tool.or(settings.tool);
        if !self.probe.config.is_empty() {
            settings.config.clone_from(&self.probe.config);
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
        let (mut board, ready) = (usb::open(self.board)?, when_found()?);
        let mut client = Client::connect(&mut board)?;
        client.on_progress(progress(false));
        plan.carry_out(&mut client, |reply| {
            say(reply.text());
            Ok(())
        })?;
        Ok(ready)
    }
}

/// Shows how far a long transfer is: on one line at a terminal, and elsewhere in tenths if `always`.
pub fn progress(always: bool) -> impl FnMut(usize, usize) {
    let is_terminal = std::io::stderr().is_terminal();
    let mut shown = None;
    move |done, total| {
        let percent = done as u64 * 100 / total as u64;
        let line = format!("{percent:3}% of {} KiB", total.div_ceil(1024));
        if is_terminal {
            say(format!("\r{line}{}", if done == total { "\n" } else { "" }));
        } else if always && shown.replace(percent / 10) != Some(percent / 10) {
            say(line + "\n");
        }
    }
}
