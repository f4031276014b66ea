//! `barelink fel`, with sunxi-fel's command line.

use std::ffi::OsString;
use std::process::ExitCode;

use barelink_board::{FelBoard, Settings};
use barelink_diag::{Result, say};
use barelink_fel::usb::{self, Location};
use barelink_fel::{COMMAND_HELP, Client, F133, Plan, Reply, Rules, Transport, parse_commands};
use barelink_image::Firmware;
use barelink_project::load::progress;
use barelink_project::proof::prove;
use serde_json::{Value, json};

use super::print_json;
use crate::commands::print;

#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = COMMAND_HELP)]
pub struct Args {
    /// One or more commands, each with its arguments
    #[arg(required_unless_present = "list")]
    commands: Vec<OsString>,
    /// List the boards in FEL mode
    #[arg(short, long, conflicts_with = "commands")]
    list: bool,
    /// The board to use, if there are several
    #[arg(short, long, value_name = "BUS:DEVICE")]
    dev: Option<Location>,
    /// Show progress even where standard error is not a terminal
    #[arg(short, long)]
    progress: bool,
    /// Say which chip answers
    #[arg(short, long)]
    verbose: bool,
    /// Use a simulated F133, fresh from power-on
    #[arg(long, conflicts_with = "dev")]
    sim: bool,
    /// An earlier program has set up DRAM
    #[arg(long)]
    dram_ready: bool,
    /// Drop the F133's rules about addresses and code, for another Allwinner chip
    #[arg(long)]
    unchecked: bool,
    /// Let `run` load a program even if the boot proof shows a fault
    #[arg(long)]
    force: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        if self.list {
            return self.list_boards();
        }
        let admit = |firmware: &Firmware| match self.force {
            true => Ok(()),
            false => prove(firmware, &barelink_chips::find("F133")?)?.admit(&firmware.name),
        };
        let rules = Rules { dram_ready: self.dram_ready, unchecked: self.unchecked };
        let plan = Plan::new(parse_commands(&self.commands, rules, &admit)?, rules)?;
        let mut transport = self.open(self.dev)?;
        let mut client = Client::connect(&mut *transport)?;
        client.on_progress(progress(self.progress || self.commands.contains(&"write-with-progress".into())));
        if self.verbose {
            say(format!("{}\n", client.version()));
        }
        let mut replies = Vec::new();
        plan.carry_out(&mut client, |reply| {
            if !self.json {
                return print(reply.text());
            }
            replies.push(as_json(&reply));
            Ok(())
        })?;
        if self.json {
            print_json(json!({ "replies": replies }))?;
        }
        Ok(ExitCode::SUCCESS)
    }

    fn open(&self, location: Option<Location>) -> Result<Box<dyn Transport>> {
        match self.sim {
            true => Ok(Box::new(FelBoard::power_on(Settings::default(), self.dram_ready)?)),
            false => Ok(Box::new(usb::open(location)?)),
        }
    }

    fn list_boards(&self) -> Result<ExitCode> {
        let simulated = Location { bus: 0, device: 0 };
        let locations =
            if self.sim { vec![simulated] } else { usb::list()?.iter().map(usb::Found::location).collect() };
        if locations.is_empty() {
            return Err(usb::absent(None));
        }
        let (mut text, mut boards) = (String::new(), Vec::new());
        for location in locations {
            // A board that does not answer must not hide the others.
            let (name, sid) = self.identify(location).unwrap_or_else(|error| {
                error.emit();
                ("unknown", None)
            });
            text += &format!("USB device {location}   Allwinner {name:<8}{}\n", sid.as_deref().unwrap_or_default());
            boards.push(json!({ "location": location.to_string(), "chip": name, "sid": sid }));
        }
        if self.json { print_json(json!({ "boards": boards })) } else { print(text) }?;
        Ok(ExitCode::SUCCESS)
    }

    fn identify(&self, location: Location) -> Result<(&'static str, Option<String>)> {
        let mut transport = self.open(Some(location))?;
        let mut client = Client::connect(&mut *transport)?;
        let family = client.version().soc_name();
        F133::identify(&mut client).map_or(Ok((family, None)), |mut f133| Ok(("F133", Some(f133.sid()?.to_string()))))
    }
}

fn as_json(reply: &Reply) -> Value {
    match reply {
        Reply::Version(version) => {
            json!({ "soc": version.soc(), "name": version.soc_name(), "scratchpad": version.scratchpad() })
        }
        Reply::Hexdump { address, bytes } | Reply::Dump { address, bytes } => {
            json!({ "address": address, "bytes": bytes.iter().map(|byte| format!("{byte:02x}")).collect::<String>() })
        }
        Reply::Word { address, value } => json!({ "address": address, "value": value }),
        Reply::Sid(sid) => json!({ "sid": sid.to_string() }),
        Reply::Started { entry, bytes } => json!({ "entry": entry, "bytes_loaded": bytes }),
    }
}
