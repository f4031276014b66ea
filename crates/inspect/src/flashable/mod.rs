//! `barelink image`: merges firmware files, applies the fix-ups that boot code expects, and writes a flashable file.

mod crc;
mod regions;

use std::fmt;
use std::io::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};

use barelink_chips::Chip;
use barelink_diag::catalog::image::{IMAGE_REQUEST, OVERLAP};
use barelink_diag::{Diagnostic, Result};
use barelink_image::elf::abi;
use barelink_image::formats::{Format, binary, egon, uf2};
use barelink_image::{Chunk, Firmware, InputFile, LoadAddress, LoadImage, OutputFile};
use serde::Serialize;

use crate::memory::{self, Memory};
use crate::report::text::{grouped, parse_size, printable};
pub use crc::CrcKind;
pub(crate) use crc::crc32;
use regions::{path_for_region, refuse_to_span, split};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum OutputFormat {
    Bin,
    Hex,
    Srec,
    Uf2,
    Egon,
}

impl OutputFormat {
    /// A format's name, or one of its usual extensions.
    pub fn named(name: &str) -> Option<Self> {
        match &*name.to_ascii_lowercase() {
            "bin" | "binary" => Some(Self::Bin),
            "hex" | "ihex" | "ihx" => Some(Self::Hex),
            "srec" | "s19" | "s28" | "s37" | "mot" => Some(Self::Srec),
            "uf2" => Some(Self::Uf2),
            "egon" | "bt0" => Some(Self::Egon),
            _ => None,
        }
    }
}

#[derive(Default)]
pub struct Request {
    /// Paths, or `PATH@ADDRESS` for raw binaries.
    pub inputs: Vec<PathBuf>,
    pub output: PathBuf,
    pub format: Option<OutputFormat>,
    pub chip: Option<Chip>,
    pub uf2_family: Option<u32>,
    pub fill: Option<u8>,
    pub per_region: bool,
    pub crc: Option<(String, CrcKind)>,
    pub lpc_checksum: bool,
}

/// What was written. This is also the JSON output.
#[derive(Serialize)]
pub struct Outcome {
    version: u32,
    pub format: OutputFormat,
    pub files: Vec<Written>,
    pub lpc_checksum: Option<Stored>,
    pub crcs: Vec<Stored>,
}

#[derive(Serialize)]
pub struct Written {
    pub path: String,
    pub region: Option<String>,
    pub load_address: u64,
    pub end_address: u64,
    pub file_size: u64,
}

#[derive(Serialize)]
pub struct Stored {
    pub address: u64,
    pub value: u32,
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let checksums = self.lpc_checksum.iter().map(|stored| ("vector checksum", stored));
        for (what, Stored { address, value }) in checksums.chain(self.crcs.iter().map(|stored| ("CRC", stored))) {
            writeln!(f, "{what} {value:#010x} stored at {address:#010x}")?;
        }
        self.files.iter().try_for_each(|Written { path, load_address, end_address, file_size, .. }| {
            let (path, size) = (printable(path), grouped(*file_size));
            writeln!(f, "{path}: {size} bytes, load address {load_address:#010x}, ends at {end_address:#010x}")
        })
    }
}

/// One input, read.
struct Part<'a> {
    name: String,
    image: LoadImage<'a>,
    firmware: Option<Firmware<'a>>,
}

fn refusal(message: impl Into<String>) -> Diagnostic {
    Diagnostic::error(&IMAGE_REQUEST, message)
}

pub fn build(request: &Request) -> Result<Outcome> {
    let extension = request.output.extension().and_then(|extension| extension.to_str());
    let format = request.format.or(extension.and_then(OutputFormat::named)).ok_or_else(|| {
        refusal(format!("the name `{}` does not say which format to write", request.output.display()))
            .help("end it in .bin, .hex, .srec, .uf2 or .egon, or add `--format`")
    })?;
    let inputs = request.inputs.iter().map(|input| with_address(input)).collect::<Result<Vec<_>>>()?;
    let files = inputs.iter().map(|(path, _)| InputFile::open(path)).collect::<Result<Vec<_>>>()?;
    let parts = inputs.iter().zip(&files).map(|(&(path, address), file)| Part::read(request, path, address, file));
    let parts = parts.collect::<Result<Vec<_>>>()?;
    let mut image = merge(&parts)?;
    let memories: Vec<Memory> = parts.iter().flat_map(|part| &part.firmware).flat_map(memory::memories).collect();
    if matches!(format, OutputFormat::Bin | OutputFormat::Egon) && !request.per_region {
        refuse_to_span(&image, &memories)?;
    }

    let mut outcome = Outcome { version: 1, format, files: Vec::new(), lpc_checksum: None, crcs: Vec::new() };
    if request.lpc_checksum || request.chip.as_ref().is_some_and(|chip| chip.boot.checksum_offset.is_some()) {
        let (address, value) = (image.set_lpc_checksum())
            .ok_or_else(|| refusal("the image does not start with the eight words that an LPC checksum covers"))?;
        outcome.lpc_checksum = Some(Stored { address: address.0, value });
    }
    if let Some((symbol, kind)) = &request.crc {
        for part in &parts {
            outcome.crcs.extend(part.store_crc(&mut image, symbol, *kind, request.fill.unwrap_or(0))?);
        }
        if outcome.crcs.is_empty() {
            return Err(refusal(format!("no input defines `{symbol}`, where the CRC is to be stored")));
        }
    }

    // Every file is complete before the first one appears.
    let mut outputs = Vec::new();
    for (region, image) in if request.per_region { split(image, &memories) } else { vec![(None, image)] } {
        let path = region.as_ref().map_or(request.output.clone(), |name| path_for_region(&request.output, name));
        crate::refuse_to_replace(&path, inputs.iter().map(|&(path, _)| path))?;
        let output = OutputFile::create(&path)?;
        let Range { start, end } = write(request, format, &image, &parts, &output)?;
        let file_size = output.file().metadata().map_err(|error| output.error(&error))?.len();
        let path = path.display().to_string();
        outcome.files.push(Written { path, region, load_address: start.0, end_address: end.0, file_size });
        outputs.push(output);
    }
    outputs.into_iter().try_for_each(OutputFile::commit).map(|()| outcome)
}

/// Splits `boot.bin@0x08000000`, unless a file has that very name.
fn with_address(input: &Path) -> Result<(&Path, Option<u64>)> {
    match input.to_str().and_then(|whole| whole.rsplit_once('@')) {
        Some((path, address)) if !input.exists() && address.starts_with(|first: char| first.is_ascii_digit()) => {
            let error = || {
                refusal(format!("`{address}` is not a load address for `{path}`"))
                    .help("write it in hexadecimal with `0x`, or in decimal without leading zeros")
            };
            Ok((path.as_ref(), Some(parse_size(address).ok_or_else(error)?)))
        }
        _ => Ok((input, None)),
    }
}

impl<'a> Part<'a> {
    fn read(request: &Request, path: &Path, address: Option<u64>, file: &'a [u8]) -> Result<Self> {
        let name = path.display().to_string();
        let (image, firmware) = if let Some(address) = address {
            if file.starts_with(&abi::ELFMAG) || Format::detect(file).is_some_and(|it| it.read(&name, file).is_ok()) {
                return Err(refusal(format!("`{name}` is not a raw binary: it has addresses of its own"))
                    .help("leave out `@ADDRESS`, or move it with `barelink objcopy --change-addresses`")
                    .help("to store the file itself, wrap it with `barelink objcopy -I binary -O ihex`"));
            }
            let chunk = Chunk { name: name.clone().into(), address: LoadAddress(address), bytes: file.into() };
            (LoadImage::new(vec![chunk], Default::default()), None)
        } else if let Some(format) = Format::detect(file) {
            (format.read(&name, file)?.into_image(), None)
        } else {
            let mut firmware = Firmware::parse(&name, file).map_err(|error| match file.starts_with(&abi::ELFMAG) {
                true => error,
                false => error.help(format!("if it is a raw binary, add its load address: `{name}@0x08000000`")),
            })?;
            memory::assume_chip(&mut firmware, request.chip.as_ref());
            (firmware.load_image(), Some(firmware))
        };
        if image.chunks().is_empty() {
            return Err(refusal(format!("`{name}` has nothing to load")));
        }
        Ok(Self { name, image, firmware })
    }
}

/// The entry point is that of the first input that has one.
fn merge<'a>(parts: &[Part<'a>]) -> Result<LoadImage<'a>> {
    let mut chunks = Vec::new();
    for part in parts {
        // A HEX file may repeat itself, and its reader has checked that it agrees with itself.
        let image = if part.firmware.is_some() { part.image.clone() } else { part.image.joined(0, 0) };
        chunks.extend(image.into_chunks().into_iter().map(|chunk| match parts.len() {
            _ if part.firmware.is_none() => Chunk { name: part.name.clone().into(), ..chunk },
            1 => chunk,
            _ => Chunk { name: format!("{}({})", part.name, chunk.name).into(), ..chunk },
        }));
    }
    let entry = parts.iter().map(|part| part.image.entry).find(|entry| entry.0 != 0);
    let image = LoadImage::new(chunks, entry.unwrap_or_default());
    refuse_overlap(&image).map(|()| image)
}

fn refuse_overlap(image: &LoadImage) -> Result<()> {
    let Some([below, above]) = image.chunks().array_windows().find(|[below, above]| above.address < below.end()) else {
        return Ok(());
    };
    let place = |chunk: &Chunk| format!("`{}` is stored at {}..{}", chunk.name, chunk.address, chunk.end());
    let message = format!("`{}` and `{}` overlap at {}", below.name, above.name, above.address);
    Err(Diagnostic::error(&OVERLAP, message).note(place(below)).note(place(above)))
}

/// Returns the addresses that the file covers.
fn write(
    request: &Request,
    format: OutputFormat,
    image: &LoadImage,
    parts: &[Part],
    output: &OutputFile,
) -> Result<Range<LoadAddress>> {
    let filled = request.fill.map(|fill| image.joined(binary::HUGE_GAP_SIZE - 1, fill));
    let (image, fill) = (filled.as_ref().unwrap_or(image), request.fill.unwrap_or(0));
    let mut span = image.span().unwrap_or_default();
    let write_all = |bytes: &[u8]| output.file().write_all(bytes).map_err(|error| output.error(&error));
    match format {
        OutputFormat::Bin => Format::Binary.write(image, output)?,
        OutputFormat::Hex => Format::IntelHex.write(image, output)?,
        OutputFormat::Srec => Format::SRecord.write(image, output)?,
        OutputFormat::Uf2 => {
            let family =
                request.uf2_family.or(request.chip.as_ref().and_then(|chip| chip.uf2_family)).ok_or_else(|| {
                    let message = match &request.chip {
                        Some(chip) => format!("no UF2 family id is known for {}", chip.name),
                        None => "a UF2 file needs its chip's family id, or the boot loader may ignore it".into(),
                    };
                    refusal(message)
                        .help("add `--chip NAME`, or `--family ID` with the id that the boot loader expects")
                })?;
            write_all(&uf2::encode(image, family, fill)?)?;
        }
        OutputFormat::Egon => {
            let of_chip =
                request.chip.as_ref().map(|chip| if chip.core.is_riscv() { abi::EM_RISCV } else { abi::EM_ARM });
            let machine = parts.iter().find_map(|part| Some(part.firmware.as_ref()?.header.machine)).or(of_chip);
            let (bytes, start) = egon::encode(image, machine, fill)?;
            span = start..start + bytes.len() as u64;
            write_all(&bytes)?;
        }
    }
    Ok(span)
}
