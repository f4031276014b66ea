//! Writes a new project from the files in `templates/`.
//!
//! A template holds `{{key}}` where a fact of the chip or the project goes. The result is the user's to edit:
//! barelink never reads or rewrites it as a template again.

/// The text of a file in `templates/`.
macro_rules! template {
    ($($part:expr),*) => {
        include_str!(concat!("../../templates/", $($part),*))
    };
}

mod c;
mod layout;
mod rust;

use std::fs;
use std::io::Write;
use std::path::Path;

use barelink_chips::Chip;
use barelink_diag::catalog::project::NEW_PROJECT;
use barelink_diag::{Diagnostic, Result};

use crate::manifest::{self, name_objection};
use crate::{Language, probe};

/// Paths within the project, with their text.
type Files = Vec<(&'static str, String)>;

/// Which drivers a chip gets.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Board {
    F133,
    Stm32f411,
    Lpc2148,
    /// None: the console is the debugger's.
    OtherCortexM,
}

impl Board {
    fn of(chip: &Chip) -> Option<Self> {
        match chip.name {
            "F133" => Some(Self::F133),
            "LPC2148" => Some(Self::Lpc2148),
            "STM32F411RE" => Some(Self::Stm32f411),
            _ => chip.core.is_cortex_m().then_some(Self::OtherCortexM),
        }
    }
}

/// Whether the chip's template has its console on a UART.
pub fn has_uart_driver(chip: &Chip) -> bool {
    Board::of(chip).is_some_and(|board| board != Board::OtherCortexM)
}

/// Creates the project in `folder`, which must be new or empty, and returns the files' paths.
pub fn create(folder: &Path, chip: &Chip, language: Language) -> Result<Vec<&'static str>> {
    let absolute = std::path::absolute(folder).map_err(|error| Diagnostic::io("create", folder, &error))?;
    let name = absolute.file_name().unwrap_or_default().to_string_lossy();
    let files = files(&name, chip, language)?;
    // A fresh clone of an empty repository is as good as an empty folder.
    let holds_files = |entries: fs::ReadDir| entries.flatten().any(|entry| entry.file_name() != ".git");
    if fs::read_dir(folder).map_or(folder.symlink_metadata().is_ok(), holds_files) {
        return Err(refusal(format!("`{}` exists and is not an empty folder", folder.display())));
    }
    for (index, (path, text)) in files.iter().enumerate() {
        let path = folder.join(path);
        let created = fs::create_dir_all(path.parent().unwrap_or(folder)).and_then(|()| fs::File::create_new(&path));
        let own = index + usize::from(created.is_ok());
        if let Err(error) = created.and_then(|mut file| file.write_all(text.as_bytes())) {
            // Half a project would block the next attempt.
            for written in files[..own].iter().map(|(path, _)| folder.join(path)) {
                let _ = fs::remove_file(&written).and_then(|()| fs::remove_dir(written.parent().unwrap_or(folder)));
            }
            return Err(Diagnostic::io("write", &path, &error));
        }
    }
    Ok(files.into_iter().map(|(path, _)| path).collect())
}

fn files(name: &str, chip: &Chip, language: Language) -> Result<Files> {
    if let Some(objection) = name_objection(name) {
        return Err(refusal(objection));
    }
    let board = Board::of(chip).ok_or_else(|| {
        refusal(format!("there is no template for the {}, whose core is {}", chip.name, chip.core.name()))
            .note("templates cover the F133, the LPC2148 and Cortex-M chips")
            .help("with your own script and startup code, `barelink build` works for any chip")
    })?;
    let layout = layout::Layout::of(chip, board)?;
    let (mut files, build) = match language {
        Language::Rust => (rust::files(name, chip, board, &layout)?, "language = \"rust\"\n".into()),
        _ => (c::files(chip, board, language, &layout), c::manifest_section(chip, language)),
    };
    let console = if has_uart_driver(chip) { template!("console.toml") } else { "" };
    let probe = match probe::usual_config(chip) {
        config if board == Board::Lpc2148 => {
            format!("\n[probe]\n# OpenOCD's files for your JTAG adapter and the chip.\nconfig = {config:?}\n")
        }
        _ => String::new(),
    };
    let sections = [("build", &*build), ("console", console), ("probe", &probe)];
    files.insert(0, (manifest::FILE_NAME, fill(template!("barelink.toml"), &sections)));
    let made = if language == Language::Rust { "/target/" } else { "/compile_commands.json" };
    files.push((".gitignore", format!("/build/\n{made}\n")));
    Ok(files.into_iter().map(|(path, text)| (path, fill(&text, &[("name", name), ("chip", chip.name)]))).collect())
}

fn fill(template: &str, values: &[(&str, &str)]) -> String {
    values.iter().fold(template.into(), |text, (key, value)| text.replace(&format!("{{{{{key}}}}}"), value))
}

fn refusal(message: String) -> Diagnostic {
    Diagnostic::error(&NEW_PROJECT, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_family_of_cortex_m_chips_gets_a_whole_project() {
        let mut chips = barelink_chips::search("");
        chips.retain(|chip| chip.core.is_cortex_m());
        chips.dedup_by_key(|chip| chip.family);
        assert!(chips.len() > 100);
        for chip in chips {
            let files = files("blink", &chip, Language::C).unwrap_or_else(|error| panic!("{error}"));
            assert!(files.iter().all(|(_, text)| !text.contains("{{")), "{}", chip.name);
            let manifest = crate::Manifest::parse(".".as_ref(), files[0].0, files[0].1.as_bytes()).unwrap();
            assert_eq!(manifest.chip.name, chip.name);
        }
    }
}
