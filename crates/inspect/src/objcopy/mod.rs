//! `objcopy`: converts between ELF, raw binary, Intel HEX and S-records, and edits sections and symbols on the way.
//!
//! The command line becomes a [`Request`]. Each input object is edited as a list of [`sections`] and one of
//! [`symbols`], which [`flat`] or [`elf`] then writes.

mod archive;
mod elf;
mod flat;
mod layout;
mod request;
mod sections;
mod strings;
mod symbols;

use std::ffi::OsString;
use std::io::{Seek, Write};
use std::path::Path;
use std::process::ExitCode;

use barelink_diag::catalog::image::IMAGE_REQUEST;
use barelink_diag::{Diagnostic, Result};
use barelink_image::elf::{Header, abi};
use barelink_image::formats::Format;
use barelink_image::{Elf, InputFile, OutputFile, RunAddress, wrap_binary};

use crate::gnu::inputs::{is_archive, with_input};
use crate::gnu::options::{CommandLine, usage};
use crate::gnu::{Input, Target};
use request::Request;

pub fn run(args: &[OsString]) -> Result<ExitCode> {
    let Some(line) = CommandLine::parse("objcopy", request::HELP, args)? else { return Ok(ExitCode::SUCCESS) };
    let (input_path, output_path) = match &line.operands[..] {
        [both] => (both, both),
        [input, output] => (input, output),
        _ => return Err(usage("objcopy takes an input file and an output file").help("see `barelink objcopy --help`")),
    };
    let request = Request::new(&line)?;
    let file = InputFile::open(input_path)?;
    let output = OutputFile::create(output_path)?;
    if is_archive(&file, request.input_target) {
        archive::copy(&request, input_path, &file, &output)?;
    } else {
        with_input(input_path, &file, request.input_target, |input| copy(&request, input, &output))?;
    }
    copy_metadata(input_path, &output, line.has("preserve-dates")).map_err(|error| output.error(&error))?;
    // Windows cannot replace a file that is still mapped.
    drop((file, request));
    output.commit().map(|()| ExitCode::SUCCESS)
}

fn copy(request: &Request, input: &Input, output: &OutputFile) -> Result<()> {
    let (encoding, machine) = match request.output_target.unwrap_or(input.target()) {
        Target::Flat(format) => return flat::write(request, input.elf, format, output),
        Target::Elf(encoding, machine) => (encoding, machine),
    };
    let machine = if machine == abi::EM_NONE { request.machine } else { machine };
    let destination = &mut Destination { file: &mut output.file(), output };
    let Some(format) = input.format else {
        let header = &input.elf.header;
        if encoding != header.encoding || ![header.machine, abi::EM_NONE].contains(&machine) {
            let (from, to) = (input.target().name(), Target::Elf(encoding, machine).name());
            return Err(refusal(format!("`{}` is {from}, and cannot become {to}", input.elf.name)));
        }
        return elf::write(request, input.elf, header.clone(), destination);
    };
    let contents = if format == Format::Binary { input.elf.sections[1].data } else { &[] };
    let object = wrap_binary(input.path_bytes(), contents, encoding, machine, 0);
    let wrapped = Elf::parse(&input.elf.name, &object)?;
    let header = Header { entry: input.elf.header.entry, ..wrapped.header.clone() };
    match format {
        Format::Binary => elf::write(request, &wrapped, header, destination),
        _ => elf::write(request, input.elf, header, destination),
    }
}

trait SeekableWriter: Write + Seek {}

impl<W: Write + Seek> SeekableWriter for W {}

/// Where an ELF file goes: the output itself, or the buffer of an archive member.
struct Destination<'d> {
    file: &'d mut dyn SeekableWriter,
    output: &'d OutputFile,
}

impl Destination<'_> {
    fn write_at(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        let written = self.file.seek(std::io::SeekFrom::Start(offset)).and_then(|_| self.file.write_all(bytes));
        written.map_err(|error| self.output.error(&error))
    }
}

impl Request<'_> {
    fn entry(&self, elf: &Elf) -> RunAddress {
        let entry = self.start.map_or(elf.header.entry, RunAddress) + self.start_shift;
        RunAddress(entry.0 & elf.header.encoding.address_mask())
    }
}

/// Like GNU's, the output is executable if the input is. It is never more readable than the input.
fn copy_metadata(input: &Path, output: &OutputFile, with_dates: bool) -> std::io::Result<()> {
    let Some(original) = input.metadata().ok().filter(|metadata| metadata.is_file()) else { return Ok(()) };
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let (old, allowed) = (original.permissions().mode(), output.file().metadata()?.permissions().mode());
        let mode = old & (allowed | (allowed & 0o444) >> 2) & 0o777 | 0o600;
        // A file system without modes, such as a boot loader's drive, refuses this.
        let _ = output.file().set_permissions(std::fs::Permissions::from_mode(mode));
    }
    if with_dates { output.file().set_modified(original.modified()?) } else { Ok(()) }
}

fn refusal(message: String) -> Diagnostic {
    Diagnostic::error(&IMAGE_REQUEST, message)
}

fn text(name: &[u8]) -> std::borrow::Cow<'_, str> {
    String::from_utf8_lossy(name)
}
