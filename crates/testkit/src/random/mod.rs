//! Seeded random links: a few assembly files, a script in the style of firmware's, and options.
//!
//! Every file is a list of parts, most of which can be dropped alone. That is how a link on which the linkers
//! differ is reduced to the few parts that matter.

mod program;
mod script;

use std::path::Path;

use fastrand::Rng;

use crate::compare::{Comparison, Job, Side};
use crate::{Arch, Linker, Run, Target, empty_folder, response_file, write};

const TARGETS: [&str; 9] = ["m0", "m3", "m4f", "m33", "arm7", "a7", "rv32", "rv32i", "rv64"];
const SCRIPT: &str = "link.ld";
const ARGUMENTS: &str = "ld.args";

#[derive(Clone)]
pub struct RandomLink {
    pub target: Target,
    /// Each file's name and parts.
    files: Vec<(String, Vec<String>)>,
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

fn one_in(rng: &mut Rng, times: u32) -> bool {
    rng.u32(..times) == 0
}

impl RandomLink {
    pub fn new(seed: u64) -> RandomLink {
        let rng = &mut Rng::with_seed(seed);
        let target = Target::named(TARGETS[seed as usize % TARGETS.len()]);
        let sources = program::generate(rng, target);
        let mut arguments: Vec<String> = (0..sources.len()).map(|index| format!("{index}.o")).collect();
        arguments.push(format!("-T{SCRIPT}"));
        arguments.extend(target.flags.contains("rv32").then(|| "-melf32lriscv".to_owned()));
        for (option, odds) in
            [("--gc-sections", 3), ("--sort-section=alignment", 12), ("--sort-section=name", 12), ("-n", 8)]
        {
            arguments.extend(one_in(rng, odds).then(|| option.to_owned()));
        }
        let mut files: Vec<_> = sources.into_iter().enumerate().map(|(index, it)| (format!("{index}.s"), it)).collect();
        files.extend([(SCRIPT.to_owned(), script::generate(rng, target.arch)), (ARGUMENTS.to_owned(), arguments)]);
        RandomLink { target, files }
    }

    /// Writes the link into `folder`, where `@ld.args` repeats it, and compares. `None` if it does not assemble.
    pub fn compare(&self, barelink: &Linker, folder: &Path) -> Option<Comparison> {
        empty_folder(folder);
        for (name, parts) in &self.files {
            write(&folder.join(name), if name == ARGUMENTS { response_file::render(parts) } else { parts.concat() });
            if let Some(stem) = name.strip_suffix(".s") {
                let mut assembler = self.target.arch.tool("as");
                assembler.args(self.target.flags.split(' ').filter(|flag| !flag.starts_with("-mcmodel")));
                assembler
                    .current_dir(folder)
                    .args([name, "-o", &format!("{stem}.o")])
                    .outcome()
                    .succeeded()
                    .then_some(())?;
            }
        }
        let link = |side: Side, output: &Path, extra: &[&str]| {
            let mut ld = if side == Side::Gnu { &Linker::Gnu } else { barelink }.command(self.target.arch);
            ld.current_dir(folder).arg(format!("@{ARGUMENTS}")).args(extra).arg("-o").arg(output).outcome()
        };
        Some(Job { arch: self.target.arch, folder, link: &link }.compare())
    }

    /// Drops parts for as long as the linkers disagree in the same way, and leaves the result in `folder`.
    pub fn reduce(mut self, barelink: &Linker, folder: &Path) -> (RandomLink, Comparison) {
        let symptom = |link: &RandomLink| {
            let comparison = link.compare(barelink, folder)?;
            let exact = comparison.exact();
            let codes = [&exact.gnu, &exact.barelink].map(|linked| linked.outcome.code);
            // A new warning from GNU ld means that the link has become one that nobody would write.
            let warns = exact.gnu.outcome.stderr.lines().any(|line| line.contains("warning") && !line.contains("RWX"));
            // Without its numbers, the first difference stays the same while the addresses change.
            let words = |it: &String| it.split(' ').filter(|word| !word.starts_with("0x")).collect::<String>();
            let first = exact.differences.first().filter(|_| codes == [Some(0); 2]).map(words);
            Some((comparison.agrees(), first, codes, warns))
        };
        let wanted = symptom(&self);
        for span in [32, 8, 3, 1, 6, 5, 4, 3, 2, 1] {
            for file in 0..self.files.len() {
                let mut end = self.files[file].1.len();
                while end >= span {
                    let mut smaller = self.clone();
                    let is_needed = smaller.files[file].1.drain(end - span..end).any(|part| part.starts_with("-T"));
                    let is_kept = !is_needed && symptom(&smaller) == wanted;
                    if is_kept {
                        self = smaller;
                    }
                    end -= if is_kept || span > 6 { span } else { 1 };
                }
            }
        }
        let comparison = self.compare(barelink, folder).expect("it assembled before");
        (self, comparison)
    }
}

impl std::fmt::Display for RandomLink {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.files.iter().filter(|(_, parts)| !parts.is_empty()).try_for_each(|(name, parts)| {
            let text = parts.join(if name == ARGUMENTS { " " } else { "" });
            writeln!(f, "  {name}: {}", text.trim().replace('\n', if name.ends_with(".s") { "; " } else { " " }))
        })
    }
}

/// Where flash and RAM are. On RV64 they stay within reach of `lui`.
fn origins(rng: &mut Rng, arch: Arch) -> (u64, u64) {
    let flash = pick(rng, &[0, 0x1000, 0x0800_0000, 0x0800_4400]);
    let ram = if arch == Arch::Arm { [0x2000_0000, 0x4000_0200] } else { [0x2000_0000, flash + 0x2_0000] };
    (flash, pick(rng, &ram))
}
