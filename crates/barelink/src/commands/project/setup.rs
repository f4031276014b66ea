//! `barelink new`, `flags` and `doctor`.

use std::path::PathBuf;
use std::process::ExitCode;

use barelink_diag::Result;
use barelink_project::load::chip_and_project;
use barelink_project::{Language, Manifest, doctor, flags, scaffold};
use serde_json::json;

use super::{exit_code, print_json};
use crate::commands::print;

#[derive(clap::Args)]
pub struct New {
    /// The folder to create; its last part names the project
    name: PathBuf,
    /// f133, stm32f411re, lpc2148, or any Cortex-M chip that `barelink chips` lists
    #[arg(long)]
    chip: String,
    /// c, cpp or rust
    #[arg(long, default_value = "c")]
    lang: Language,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl New {
    pub fn run(self) -> Result<ExitCode> {
        let chip = barelink_chips::find(&self.chip)?;
        let (files, folder) = (scaffold::create(&self.name, &chip, self.lang)?, self.name.to_string_lossy());
        if self.json {
            print_json(json!({ "folder": folder, "chip": chip.name, "files": files }))?;
        } else {
            let next = "In it, `barelink run` loads a board, and `barelink run --sim` needs none.";
            print(format!("Created `{folder}` for the {}.\n{next}\n", chip.name))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(clap::Args)]
pub struct Flags {
    /// The chip; by default, the project's
    #[arg(long)]
    chip: Option<String>,
    /// Print a fragment for a Makefile to include
    #[arg(long, group = "form")]
    make: bool,
    /// Print a CMake toolchain file
    #[arg(long, group = "form")]
    cmake: bool,
    /// Print JSON
    #[arg(long, group = "form")]
    json: bool,
}

impl Flags {
    pub fn run(self) -> Result<ExitCode> {
        let (chip, project) = chip_and_project(self.chip.as_deref())?;
        let own = project.filter(|_| self.chip.is_none()).and_then(|project| project.build.target_flags);
        let target = own.unwrap_or_else(|| chip.flags());
        match self {
            Self { json: true, .. } => {
                print_json(json!({ "chip": chip.name, "flags": target, "rust_target": chip.rust_target() }))
            }
            Self { make: true, .. } => print(flags::make(&chip, &target)),
            Self { cmake: true, .. } => print(flags::cmake(&chip, &target)),
            _ => print(target.join(" ") + "\n"),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}

#[derive(clap::Args)]
pub struct Doctor {
    /// The chip; by default the project's, or else the three that have drivers
    #[arg(long)]
    chip: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Doctor {
    pub fn run(self) -> Result<ExitCode> {
        let project = if self.chip.is_none() { Manifest::nearest()? } else { None };
        let named = self.chip.as_deref().or(project.as_ref().map(|project| project.chip.name));
        let mut reports = Vec::new();
        for name in named.map_or(vec!["F133", "STM32F411RE", "LPC2148"], |name| vec![name]) {
            let chip = barelink_chips::find(name)?;
            reports.push((chip.name, doctor::examine(&chip, project.as_ref())));
        }
        if self.json {
            let chips: Vec<_> = reports.iter().map(|(chip, items)| json!({ "chip": chip, "items": items })).collect();
            print_json(json!({ "chips": chips }))?;
        } else {
            let section =
                |(chip, items): &(_, Vec<_>)| format!("{chip}\n{}", items.iter().map(line).collect::<String>());
            print(reports.iter().map(section).collect::<Vec<_>>().join("\n"))?;
        }
        Ok(exit_code(reports.iter().flat_map(|(_, items)| items).all(|item| item.found || !item.required)))
    }
}

fn line(item: &doctor::Item) -> String {
    let state = match (item.found, item.required) {
        (true, _) => "ok",
        (false, true) => "MISSING",
        (false, false) => "optional",
    };
    format!("  {state:<9}{:<13}{}\n", item.name, item.detail.replace('\n', &format!("\n{:24}", "")))
}
