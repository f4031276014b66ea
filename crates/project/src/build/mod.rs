//! Builds a project: compiles what has changed, links, proves that the image boots, and writes the raw binary.

mod c;
mod cargo;
mod depfile;
mod sources;
mod state;
mod steps;

use std::fmt;
use std::fs::File;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::SystemTime;

use barelink_diag::{Diagnostic, Result, Severity};
use barelink_image::formats::Format;
use barelink_image::{Firmware, InputFile, OutputFile};
use barelink_inspect::memory::{self, Memory};
use barelink_inspect::report::LinkMap;
use barelink_inspect::report::text::percent;
use serde::{Deserialize, Serialize};

use crate::proof::{Proof, prove};
use crate::{Compiler, Language, Manifest, tool};
use state::{Files, State};

const BUILD_FOLDER: &str = "build";

#[derive(Clone, Copy, Default)]
pub struct Options {
    pub release: bool,
    /// Replaces the manifest's choice.
    pub compiler: Option<Compiler>,
    /// Link with the toolchain's own linker, to compare.
    pub gnu_ld: bool,
    pub jobs: Option<NonZeroUsize>,
    pub verbose: bool,
}

pub struct Built {
    pub elf: PathBuf,
    /// How many compiles and links were needed.
    pub steps_run: usize,
    pub summary: Summary,
}

/// What is known about the image. It is kept between builds.
#[derive(Serialize, Deserialize)]
pub struct Summary {
    pub proof: Proof,
    pub memory: Vec<MemoryUse>,
}

#[derive(Serialize, Deserialize)]
pub struct MemoryUse {
    pub region: String,
    pub used: u64,
    pub length: u64,
}

impl fmt::Display for Built {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let elf = self.elf.strip_prefix(std::env::current_dir().unwrap_or_default()).unwrap_or(&self.elf);
        writeln!(f, "{} is {}", elf.display(), if self.steps_run == 0 { "up to date" } else { "built" })?;
        for &MemoryUse { ref region, used, length } in &self.summary.memory {
            writeln!(f, "  {region:<8} {used:>8} of {length:>8} bytes  {:5.1}%", percent(used, length))?;
        }
        writeln!(f, "  boot proof: {}", self.summary.proof.summary)
    }
}

struct Builder<'a> {
    manifest: &'a Manifest,
    options: Options,
    /// Such as `build/debug`.
    folder: String,
    state: State,
    steps_run: usize,
}

/// Progress, and the findings of the proof, go to standard error. A fault in the proof is not an `Err`.
pub fn build(manifest: &Manifest, options: Options) -> Result<Built> {
    let folder = format!("{BUILD_FOLDER}/{}", if options.release { "release" } else { "debug" });
    let path = manifest.root.join(&folder);
    // Held to the end, so that a second build waits for this one.
    let _lock = std::fs::create_dir_all(&path)
        .and_then(|()| File::create(path.with_file_name(".lock")))
        .and_then(|file| file.lock().map(|()| file))
        .map_err(|error| Diagnostic::io("write in", &path, &error))?;
    let state = State::load(&manifest.root, path.join(".state.json"));
    let mut builder = Builder { manifest, options, folder, state, steps_run: 0 };
    let linked = if manifest.language == Language::Rust { builder.build_with_cargo() } else { builder.build_c() };
    let summary = linked.and_then(|()| builder.finish());
    builder.state.save()?;
    Ok(Built { elf: manifest.root.join(builder.output("elf")), steps_run: builder.steps_run, summary: summary? })
}

impl Builder<'_> {
    fn output(&self, extension: &str) -> String {
        format!("{}/{}.{extension}", self.folder, self.manifest.name)
    }

    fn finish(&mut self) -> Result<Summary> {
        let (elf, bin, chip) = (self.output("elf"), self.output("bin"), &self.manifest.chip);
        if let Some(summary) = self.state.fresh(&bin, chip.name) {
            return Ok(summary);
        }
        let started = SystemTime::now();
        let file = InputFile::open(&self.manifest.root.join(&elf))?;
        let mut firmware = Firmware::parse(&elf, &file)?;
        if self.options.gnu_ld && self.manifest.language != Language::Rust {
            // Only barelink records the script's regions in the ELF file.
            let map = self.output("map");
            firmware.regions =
                LinkMap::parse(&map, &InputFile::open(&self.manifest.root.join(&map))?, &firmware)?.regions;
        }
        let (image, path) = (firmware.load_image(), self.manifest.root.join(&bin));
        let proof = prove(&firmware, chip)?;
        if let Some(gap) = barelink_image::formats::binary::huge_gap(&image, Severity::Error) {
            // A binary from an earlier build must not pass for this one's.
            let _ = std::fs::remove_file(&path);
            return Err(gap);
        }
        let output = OutputFile::create(&path)?;
        Format::Binary.write(&image, &output)?;
        output.commit()?;
        let summary = Summary { proof, memory: memory_use(firmware, self.manifest) };
        // Findings are shown by every build until they are mended.
        if summary.proof.findings == 0 {
            let files =
                Files { read: vec![elf, tool::this_program()?.display().to_string()], written: vec![bin.clone()] };
            self.state.record(&bin, chip.name, started, files, &summary);
        }
        Ok(summary)
    }
}

/// For each region of the script, or else each memory of the chip that is in use.
fn memory_use(mut firmware: Firmware, manifest: &Manifest) -> Vec<MemoryUse> {
    let has_regions = !firmware.regions.is_empty();
    memory::assume_chip(&mut firmware, Some(&manifest.chip));
    // riscv-rt gives the stack whatever is left, which would always make 100%.
    let leftover = firmware.section(".stack").filter(|_| manifest.language == Language::Rust).map(|it| it.index);
    let measure = |mut memory: Memory| {
        memory.spans.retain(|span| Some(span.section) != leftover);
        let length = memory.length.filter(|_| has_regions || memory.used() > 0)?;
        Some(MemoryUse { used: memory.used(), region: memory.name, length })
    };
    memory::memories(&firmware).into_iter().filter_map(measure).collect()
}
