//! The finished link, and how its files reach their places.

use barelink_diag::catalog::link::UNSUPPORTED;
use barelink_diag::{Diagnostic, Result, Severity};
use barelink_image::{Firmware, InputFile, OutputFile, formats};

use crate::bytes::{Bytes, text, to_path};
use crate::gc::Liveness;
use crate::input::Format;
use crate::layout::Layout;
use crate::load::Loaded;
use crate::log::Log;
use crate::options::Options;
use crate::pieces::{Frames, Shapes};
use crate::plan::Plan;
use crate::tables::Tables;
use crate::view::{Context, View};

/// A link whose ELF file is written but does not have its name yet, with the record of how it came about.
///
/// The record is never freed: the process is about to end, and that is quicker.
pub struct Linked<'o> {
    pub(crate) options: &'o Options,
    pub(crate) record: &'static Record,
    pub(crate) elf: OutputFile,
    pub(crate) import_library: Option<OutputFile>,
}

pub(crate) struct Record {
    pub loaded: Loaded,
    pub live: Liveness,
    pub plan: Plan,
    pub frames: Frames,
    pub tables: Tables,
    pub shapes: Shapes,
    pub layout: Layout,
}

pub(crate) fn output_path(options: &Options, loaded: Option<&Loaded>) -> Bytes {
    options.output.or(loaded.and_then(|loaded| loaded.script.output)).unwrap_or(b"a.out")
}

/// The format to convert the ELF file to, if `--oformat` or `OUTPUT_FORMAT` names another.
pub(crate) fn raw_format(options: &Options, loaded: &Loaded) -> Result<Option<formats::Format>> {
    let Some(name) = options.output_format.or(loaded.script.output_format(options.big_endian)) else { return Ok(None) };
    let raw = formats::Format::from_gnu_name(&text(name));
    let is_same_family = |named: Format| named.machine.elf_number() == loaded.format.machine.elf_number();
    if raw.is_none()
        && !Format::from_name(name).is_some_and(is_same_family)
        && !matches!(name, b"default" | b"elf32-little" | b"elf64-little")
    {
        let message = format!("cannot write the format `{}` from {} inputs", text(name), loaded.format.name());
        return Err(Diagnostic::error(&UNSUPPORTED, message).help("use the inputs' own format, binary, ihex or srec"));
    }
    Ok(raw)
}

impl Record {
    pub fn view<'v>(&'v self, options: &'v Options) -> View<'v> {
        let Self { loaded, live, plan, frames, tables, shapes, layout } = self;
        View { context: Context { options, loaded, live, plan, frames, tables }, shapes, layout }
    }
}

impl Linked<'_> {
    pub(crate) fn view(&self) -> View<'_> {
        self.record.view(self.options)
    }

    /// The bytes of the ELF file.
    pub fn elf(&self) -> Result<InputFile> {
        self.elf.contents()
    }

    pub fn path(&self) -> &std::path::Path {
        self.elf.path()
    }

    /// Gives the output its name.
    pub fn commit(mut self, log: &mut Log) -> Result<()> {
        self.import_library.take().map(OutputFile::commit).transpose()?;
        let Some(format) = raw_format(self.options, self.view().loaded)? else { return self.elf.commit() };
        let bytes = self.elf()?;
        let image = Firmware::parse(self.path().to_string_lossy(), &bytes)?.load_image();
        if format == formats::Format::Binary {
            log.diagnostics.extend(formats::binary::huge_gap(&image, Severity::Warning));
        }
        let raw = OutputFile::create_executable(self.path())?;
        format.write(&image, &raw)?;
        raw.commit()
    }
}

/// After a failure, an output from an earlier link would pass for this one's.
pub(crate) fn remove_stale_output(options: &Options, loaded: Option<&Loaded>) {
    let path = output_path(options, loaded);
    if !is_an_input(options, loaded, path) {
        OutputFile::remove(&to_path(path));
    }
}

pub(crate) fn is_an_input(options: &Options, loaded: Option<&Loaded>, path: &[u8]) -> bool {
    use crate::options::Operand::{File, JustSymbols, Script};
    let named = options.operands.iter().filter_map(|operand| {
        if let File(name, _) | Script(name) | JustSymbols(name) = *operand { Some(name) } else { None }
    });
    let output = to_path(path);
    let last_part = output.file_name().map_or(path, std::ffi::OsStr::as_encoded_bytes);
    let mut alike = named
        .chain(loaded.into_iter().flat_map(|loaded| &loaded.opened).copied())
        .filter(|input| input.ends_with(last_part));
    alike.any(|input| {
        to_path(input).canonicalize().is_ok_and(|input| output.canonicalize().is_ok_and(|output| input == output))
    })
}

/// Freeing a large file's pages takes milliseconds. That happens when it is last closed, which another thread can do.
pub(crate) fn remove_in_background(path: &[u8]) {
    let path = to_path(path);
    let is_large = cfg!(unix) && path.symlink_metadata().is_ok_and(|found| found.is_file() && found.len() > 1 << 20);
    let held = is_large.then(|| std::fs::File::open(&path));
    OutputFile::remove(&path);
    held.into_iter().for_each(|file| crate::parallel::spawn(move || drop(file)));
}
