//! `barelink check` and `barelink chips`.

mod chips;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use barelink_check::{Finding, Gravity, Report, Script, Subject, Verdict};
use barelink_diag::{Diagnostic, Result};
use barelink_image::record::ScriptText;
use barelink_image::{Firmware, InputFile};
use barelink_script::{Includes, Sources};
use serde_json::{Value, json};

use super::print;

/// Status 1 is for a verdict against the firmware, so input that cannot be used gets another.
pub fn refuse(diagnostic: Diagnostic) -> ExitCode {
    diagnostic.emit();
    2.into()
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show whether an image will start, and if not, why
    Check(Args),
    /// List chips, with their cores, memory maps and boot rules
    Chips(chips::Args),
}

#[derive(clap::Args)]
pub struct Args {
    /// A linked ELF file, from any linker
    firmware: PathBuf,
    /// The chip that it is for; `barelink chips` lists them
    #[arg(long, value_name = "NAME")]
    chip: Option<String>,
    /// The linker script, for its memory regions and to quote from
    #[arg(long, short = 'T', value_name = "FILE")]
    script: Vec<PathBuf>,
    /// Where else to look for the files that the script includes
    #[arg(short = 'L', value_name = "DIR")]
    library_path: Vec<PathBuf>,
    /// Run to this function instead of `main`
    #[arg(long, value_name = "SYMBOL")]
    until: Option<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Command {
    pub fn run(self) -> Result<ExitCode> {
        match self {
            Self::Check(args) => Ok(args.run().unwrap_or_else(refuse)),
            Self::Chips(args) => args.run(),
        }
    }
}

impl Args {
    fn run(self) -> Result<ExitCode> {
        let report = self.check()?;
        if self.json {
            print(format!("{:#}\n", as_json(&report)))?;
        } else {
            report.findings.iter().for_each(|finding| finding.diagnostic(Gravity::Fault).emit());
            let assumptions = report.proof.assumptions.iter().filter(|_| report.verdict() == Verdict::Pass);
            let assumptions: String = assumptions.map(|it| format!("  assuming that {it}\n")).collect();
            print(format!("{}\n{assumptions}", report.summary()))?;
        }
        Ok(if report.verdict() == Verdict::Fault { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }

    fn check(&self) -> Result<Report> {
        let chip = self.chip.as_deref().map(barelink_chips::find).transpose()?;
        let file = InputFile::open(&self.firmware)?;
        let mut firmware = Firmware::parse(self.firmware.display().to_string(), &file)?;
        firmware.symbols()?;
        let script_folders = self.script.iter().filter_map(|script| script.parent()).map(Path::to_owned);
        let mut files = ScriptFiles {
            folders: [PathBuf::new()].into_iter().chain(self.library_path.clone()).chain(script_folders).collect(),
        };
        let (mut sources, mut commands) = (Sources::default(), Vec::new());
        for path in &self.script {
            commands.extend(sources.parse(&path.display().to_string(), read_for_good(path)?, &mut files)?);
        }
        let script = Script { sources: &sources, commands: &commands };
        let regions = script.regions(&firmware)?;
        if !regions.is_empty() {
            firmware.regions = regions;
        }
        let script: &dyn ScriptText = &script;
        let subject = Subject { firmware: &firmware, chip: chip.as_ref(), record: None, script: Some(script) };
        barelink_check::check(subject, self.until.as_deref())
    }
}

/// The syntax tree borrows from every script until the command ends.
fn read_for_good(path: &Path) -> Result<&'static [u8]> {
    Ok(Box::leak(Box::new(InputFile::open(path)?)))
}

struct ScriptFiles {
    folders: Vec<PathBuf>,
}

impl<'a> Includes<'a> for ScriptFiles {
    fn open(&mut self, name: &'a [u8]) -> Result<(String, &'a [u8])> {
        let name = PathBuf::from(&*String::from_utf8_lossy(name));
        let path = self.folders.iter().map(|folder| folder.join(&name)).find(|path| path.exists()).unwrap_or(name);
        let text = read_for_good(&path).map_err(|error| error.help("name its folder with `-L`"))?;
        Ok((path.display().to_string(), text))
    }

    fn add_search_dir(&mut self, dir: &'a [u8]) {
        self.folders.push(PathBuf::from(&*String::from_utf8_lossy(dir)));
    }
}

fn as_json(report: &Report) -> Value {
    let proof = &report.proof;
    json!({
        "format": 1,
        "verdict": report.verdict().name(),
        "reason": proof.unknown.as_ref().filter(|_| report.verdict() == Verdict::Unknown),
        "findings": report.findings.iter().map(finding_as_json).collect::<Vec<_>>(),
        "proof": {
            "goal": proof.goal.trim_matches('`'),
            "instructions_to_goal": proof.instructions_to_goal,
            "instructions": proof.instructions,
            "bytes_to_copy": proof.bytes_copied,
            "bytes_to_clear": proof.bytes_cleared,
            "constructors_run": proof.constructors,
            "assumptions": proof.assumptions,
        },
    })
}

fn finding_as_json(finding: &Finding) -> Value {
    let diagnostic: Diagnostic = finding.diagnostic(Gravity::Fault);
    let places = diagnostic.excerpts.iter().map(|it| json!({ "path": it.path, "line": it.line, "label": it.label }));
    json!({
        "code": diagnostic.code.id,
        "severity": if diagnostic.is_error() { "error" } else { "warning" },
        "message": diagnostic.message,
        "places": places.collect::<Vec<_>>(),
        "notes": diagnostic.notes,
        "help": diagnostic.helps,
    })
}
