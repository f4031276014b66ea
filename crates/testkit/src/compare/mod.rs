//! Links the same inputs with GNU ld and barelink, and holds the results to barelink's promise:
//!
//! - the same sections, load addresses, symbol values and image;
//! - but veneers and common symbols may come in another order;
//! - and on RISC-V that holds under `--no-relax`, while with relaxation the image need only be no larger.

mod commons;
mod details;
mod promise;
mod veneers;

use std::fmt;
use std::path::{Path, PathBuf};

use crate::{Arch, Elf, Outcome, Run, read};
use commons::Commons;

/// Past this size the sections' bytes and load addresses, already compared, stand for the image.
const LARGEST_IMAGE: u64 = 64 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Gnu,
    Barelink,
}

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Identical,
    BothRefuse,
    /// Identical but for the order of veneers or common symbols.
    Reordered,
    /// Relaxation, or the packing of common symbols, differs and costs no more.
    NoLarger,
    Different,
}

#[derive(Clone, Debug)]
pub struct Linked {
    pub outcome: Outcome,
    /// Where the output is kept. Only a link that succeeded should leave one.
    pub file: PathBuf,
}

#[derive(Debug)]
pub struct Comparison {
    pub verdict: Verdict,
    /// How the promise is broken: the first section, symbol and address that differ.
    pub differences: Vec<String>,
    /// Differences outside the promise, such as a symbol's binding or the build attributes.
    pub details: Vec<String>,
    pub gnu: Linked,
    pub barelink: Linked,
    /// On RISC-V, the same link under `--no-relax`.
    pub unrelaxed: Option<Box<Comparison>>,
}

/// One link that either linker can do.
pub struct Job<'a> {
    pub arch: Arch,
    /// Receives the outputs, as `gnu.elf` and `barelink.elf`.
    pub folder: &'a Path,
    /// Runs one side's linker, with an output file and further arguments for the linker.
    pub link: &'a dyn Fn(Side, &Path, &[&str]) -> Outcome,
}

impl Job<'_> {
    pub fn compare(&self) -> Comparison {
        if self.arch == Arch::Arm {
            return self.compare_with(&[], "");
        }
        let unrelaxed = self.compare_with(&["--no-relax"], "-no-relax");
        let mut relaxed = self.compare_with(&[], "");
        if relaxed.verdict == Verdict::Different
            && let Some((gnu, ours)) = relaxed.both_elfs()
            && gnu.kind != object::elf::ET_REL
        {
            relaxed.differences = promise::no_larger(&gnu, &ours);
            relaxed.verdict = if relaxed.differences.is_empty() { Verdict::NoLarger } else { Verdict::Different };
        }
        // Firmware that fits only when relaxed leaves nothing to compare without.
        if unrelaxed.verdict != Verdict::BothRefuse {
            relaxed.verdict = relaxed.verdict.max(unrelaxed.verdict);
            relaxed.details.clone_from(&unrelaxed.details);
            relaxed.differences.splice(..0, unrelaxed.differences.iter().map(|line| format!("--no-relax: {line}")));
        }
        Comparison { unrelaxed: Some(Box::new(unrelaxed)), ..relaxed }
    }

    /// Both sides write to the same name, which reaches map files and S-records.
    pub fn link_one(&self, side: Side, extra: &[&str], keep_as: &str) -> Linked {
        let (output, file) = (self.folder.join("out.elf"), self.folder.join(format!("{keep_as}.elf")));
        let _ = std::fs::remove_file(&file);
        let outcome = (self.link)(side, &output, extra);
        let _ = std::fs::rename(&output, &file);
        Linked { outcome, file }
    }

    fn compare_with(&self, extra: &[&str], suffix: &str) -> Comparison {
        let gnu = self.link_one(Side::Gnu, extra, &format!("gnu{suffix}"));
        let barelink = self.link_one(Side::Barelink, extra, &format!("barelink{suffix}"));
        let (differences, details) = (Vec::new(), Vec::new());
        let mut result =
            Comparison { verdict: Verdict::Different, differences, details, gnu, barelink, unrelaxed: None };
        match self.judge(&mut result, extra) {
            Ok(verdict) => result.verdict = verdict,
            Err(differences) => result.differences = differences,
        }
        result
    }

    fn judge(&self, result: &mut Comparison, extra: &[&str]) -> Result<Verdict, Vec<String>> {
        let (gnu, ours) = (&result.gnu.outcome, &result.barelink.outcome);
        // Under `gcc` the exit code is the driver's, so a crash shows only in the messages.
        let crashed = ["panicked at", "terminated with signal"].iter().any(|sign| ours.stderr.contains(sign));
        let fail = |line: String| Err(vec![line]);
        match (gnu.succeeded(), ours.code) {
            (_, code) if crashed || !matches!(code, Some(0 | 1)) => return fail(format!("barelink crashes: {ours}")),
            (true, Some(1)) => return fail(format!("barelink refuses: {}", without_warnings(&ours.stderr))),
            (false, Some(0)) => return fail(format!("only GNU ld refuses: {}", without_warnings(&gnu.stderr))),
            (false, _) => return Ok(Verdict::BothRefuse),
            (true, _) => {}
        }
        let [theirs, mine] = [&result.gnu, &result.barelink].map(|linked| std::fs::read(&linked.file).ok());
        let (Some(theirs), Some(mine)) = (&theirs, &mine) else {
            return if theirs == mine { Ok(Verdict::Identical) } else { fail("only one linker writes a file".into()) };
        };
        let Ok(gnu) = Elf::parse(theirs) else {
            return first_different_byte("output", theirs, mine).map_or(Ok(Verdict::Identical), fail);
        };
        let ours = Elf::parse(mine).map_err(|error| vec![format!("barelink's output is no ELF file: {error}")])?;

        let mut verdict = promise::identical(&gnu, &ours, &Commons::default());
        if verdict.is_err() {
            let commons = Commons::find(self, extra);
            if commons.moved(&gnu, &ours) {
                verdict = commons.judge(&gnu, &ours);
            }
        }
        if verdict == Ok(Verdict::Identical) {
            result.details = details::differences(&gnu, &ours);
            if (1..LARGEST_IMAGE).contains(&gnu.image_size()) && gnu.kind != object::elf::ET_REL {
                let [theirs, mine] = [&result.gnu, &result.barelink].map(|linked| self.image_of(&linked.file));
                return first_different_byte("image", &theirs, &mine).map_or(verdict, fail);
            }
        }
        verdict
    }

    fn image_of(&self, elf: &Path) -> Vec<u8> {
        let image = elf.with_extension("bin");
        let arguments = ["-O", "binary", "-R", promise::BUILD_ID];
        let outcome = self.arch.tool("objcopy").args(arguments).arg(elf).arg(&image).outcome();
        if outcome.succeeded() { read(&image) } else { Vec::new() }
    }
}

/// A linker's messages from the first error on.
fn without_warnings(messages: &str) -> String {
    let lines: Vec<&str> = messages.lines().collect();
    let ours = lines.iter().position(|line| line.starts_with("error"));
    lines[ours.or(lines.iter().position(|line| !line.contains("warning:"))).unwrap_or(0)..].join("\n")
}

fn first_different_byte(what: &str, gnu: &[u8], ours: &[u8]) -> Option<String> {
    (gnu != ours).then(|| {
        let offset = gnu.iter().zip(ours).take_while(|(left, right)| left == right).count();
        format!("{what}: differs from offset {offset:#x}; GNU ld has {} bytes, barelink {}", gnu.len(), ours.len())
    })
}

/// A line that sets two values side by side.
fn contrast(what: impl fmt::Display, gnu: impl fmt::Display, ours: impl fmt::Display) -> String {
    format!("{what}: GNU ld has {gnu}, barelink {ours}")
}

/// The first place where two lists of descriptions differ.
pub fn first_different_line<T: AsRef<str>>(what: &str, gnu: &[T], ours: &[T]) -> Option<String> {
    let same = gnu.iter().zip(ours).take_while(|(left, right)| left.as_ref() == right.as_ref()).count();
    let [theirs, mine] = [gnu, ours].map(|list| list.get(same).map(|line| format!("`{}`", line.as_ref())));
    let show = |line: Option<String>| line.unwrap_or("nothing".to_owned());
    (theirs != mine).then(|| contrast(format!("{what} {}", same + 1), show(theirs), show(mine)))
}

impl Comparison {
    pub fn agrees(&self) -> bool {
        self.verdict != Verdict::Different
    }

    /// The run in which both linkers should give the same addresses.
    pub fn exact(&self) -> &Comparison {
        self.unrelaxed.as_deref().filter(|unrelaxed| unrelaxed.gnu.outcome.succeeded()).unwrap_or(self)
    }

    fn both_elfs(&self) -> Option<(Elf, Elf)> {
        let parse = |linked: &Linked| Elf::parse(&std::fs::read(&linked.file).ok()?).ok();
        parse(&self.gnu).zip(parse(&self.barelink))
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.verdict {
            Verdict::Identical => write!(f, "identical")?,
            Verdict::BothRefuse => write!(f, "both refuse: {}", self.gnu.outcome.stderr.lines().last().unwrap_or(""))?,
            Verdict::Reordered => write!(f, "identical but for the order of veneers or common symbols")?,
            Verdict::NoLarger => {
                let (gnu, ours) = self.both_elfs().expect("they were compared");
                write!(f, "no larger ({} bytes; GNU ld {})", ours.image_size(), gnu.image_size())?;
                if self.unrelaxed.as_ref().is_some_and(|unrelaxed| unrelaxed.verdict == Verdict::Identical) {
                    write!(f, ", and identical under --no-relax")?;
                }
            }
            Verdict::Different => write!(f, "DIFFERENT")?,
        }
        self.differences.iter().try_for_each(|line| write!(f, "\n  {line}"))?;
        self.details.iter().try_for_each(|line| write!(f, "\n  outside the promise: {line}"))
    }
}
