//! `barelink report` and `barelink diff`. They exit with 1 over a budget, and with 2 when they cannot answer.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use barelink_chips::Chip;
use barelink_diag::{Result, say};
use barelink_image::{Firmware, InputFile, OutputFile, heap};
use barelink_inspect::diff::Diff;
use barelink_inspect::report::budget::{Budget, Verdict};
use barelink_inspect::report::{Checks, Grouping, LinkMap, Report};
use barelink_inspect::{memory, refuse_to_replace};

use crate::commands::print;

#[derive(clap::Args)]
pub struct ReportArgs {
    /// A linked ELF file, from any linker
    firmware: PathBuf,
    /// The link's map file, for the regions and the exact library of each byte
    #[arg(long, value_name = "FILE")]
    map: Option<PathBuf>,
    /// Write a self-contained page [default: the firmware's name with .html]
    #[arg(long, value_name = "FILE", num_args = 0..=1)]
    html: Option<Option<PathBuf>>,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
pub struct DiffArgs {
    /// The earlier build
    old: PathBuf,
    /// The later build
    new: PathBuf,
    /// Print Markdown, for a pull request
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    #[command(flatten)]
    common: Common,
}

#[derive(clap::Args)]
struct Common {
    /// Group by section, library, file, crate or symbol; several may be given
    #[arg(long, value_name = "WHAT", value_delimiter = ',', value_parser = grouping)]
    by: Vec<Grouping>,
    /// The rows in each table, or 0 for all
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
    /// Exit with 1 past a limit: flash=60K, RAM=90%, .bss=4096, or in a diff flash=+512 for growth
    #[arg(long, value_name = "[NAME=]LIMIT", value_delimiter = ',')]
    budget: Vec<Budget>,
    /// The chip, for the sizes of the memories when the ELF file does not carry them
    #[arg(long)]
    chip: Option<String>,
    /// Print everything as JSON
    #[arg(long)]
    json: bool,
}

fn grouping(name: &str) -> Result<Grouping, &'static str> {
    let name = if name == "source" { "file" } else { name };
    Grouping::ALL.into_iter().find(|it| it.name() == name).ok_or("use section, library, file, crate or symbol")
}

impl Common {
    fn chip(&self) -> Result<Option<Chip>> {
        self.chip.as_deref().map(barelink_chips::find).transpose()
    }

    fn parse<'a>(&self, path: &Path, file: &'a [u8]) -> Result<Firmware<'a>> {
        let mut firmware = Firmware::parse(path.display().to_string(), file)?;
        memory::assume_chip(&mut firmware, self.chip()?.as_ref());
        Ok(firmware)
    }

    fn judge(&self, report: &Report, old: Option<&Report>) -> Result<Vec<Verdict>> {
        self.budget.iter().map(|budget| budget.judge(report, old)).collect()
    }

    fn groupings<'g>(&'g self, default: &'g [Grouping]) -> &'g [Grouping] {
        if self.by.is_empty() { default } else { &self.by }
    }

    fn top(&self) -> usize {
        if self.top == 0 { usize::MAX } else { self.top }
    }
}

fn exit_code(verdicts: Result<Vec<Verdict>>) -> ExitCode {
    let (errors, code) = match verdicts {
        Ok(verdicts) => (verdicts.iter().filter_map(Verdict::error).collect(), 1),
        Err(error) => (vec![error], 2),
    };
    errors.iter().for_each(|error| error.emit());
    ExitCode::from(if errors.is_empty() { 0 } else { code })
}

impl ReportArgs {
    pub fn run(self) -> ExitCode {
        heap::prepare(barelink_image::heap::Need::Little);
        exit_code(self.report())
    }

    fn report(&self) -> Result<Vec<Verdict>> {
        let (common, file) = (&self.common, InputFile::open(&self.firmware)?);
        let chip = common.chip()?;
        let mut firmware = common.parse(&self.firmware, &file)?;
        let read_map = |path: &Path| LinkMap::parse(&path.display().to_string(), &InputFile::open(path)?, &firmware);
        let map = self.map.as_deref().map(read_map).transpose()?;
        if let Some(map) = map.as_ref().filter(|map| !map.regions.is_empty()) {
            firmware.regions.clone_from(&map.regions);
        }
        let report = Report::new(&firmware, map.as_ref())?;
        let verdicts = common.judge(&report, None)?;
        if let Some(path) = &self.html {
            let path = path.clone().unwrap_or_else(|| self.firmware.with_extension("html"));
            refuse_to_replace(&path, std::iter::once(&*self.firmware).chain(self.map.as_deref()))?;
            OutputFile::write(&path, report.to_html(&Checks::run(&firmware, chip.as_ref())).as_bytes())?;
            say(format!("wrote {}\n", path.display()));
        }
        if common.json {
            print(report.to_json(&verdicts))?;
        } else if self.html.is_none() {
            let origin = if report.has_rust() { Grouping::Crate } else { Grouping::Library };
            print(report.to_text(common.groupings(&[Grouping::Section, origin, Grouping::Symbol]), common.top()))?;
        }
        Ok(verdicts)
    }
}

impl DiffArgs {
    pub fn run(self) -> ExitCode {
        heap::prepare(barelink_image::heap::Need::Little);
        exit_code(self.diff())
    }

    fn diff(&self) -> Result<Vec<Verdict>> {
        let common = &self.common;
        let (old, new) = (InputFile::open(&self.old)?, InputFile::open(&self.new)?);
        let (mut old, mut new) = (common.parse(&self.old, &old)?, common.parse(&self.new, &new)?);
        // Where only one linker recorded the regions, both builds are measured by them.
        match (old.regions.is_empty(), new.regions.is_empty()) {
            (true, _) => old.regions.clone_from(&new.regions),
            (_, true) => new.regions.clone_from(&old.regions),
            _ => {}
        }
        let (old, new) = (Report::new(&old, None)?, Report::new(&new, None)?);
        let verdicts = common.judge(&new, Some(&old))?;
        let diff = Diff::new(&old, &new, &verdicts);
        let groupings = common.groupings(&[Grouping::Section, Grouping::Symbol]);
        print(match (common.json, self.markdown) {
            (true, _) => diff.to_json(),
            (_, true) => diff.to_markdown(groupings, common.top()),
            _ => diff.to_text(groupings, common.top()),
        })?;
        Ok(verdicts)
    }
}
