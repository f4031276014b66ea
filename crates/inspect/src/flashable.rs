//! `barelink image`: merges firmware files, applies the fix-ups that boot code expects, and writes a flashable file.

use std::io::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};

use barelink_chips::Chip;
use barelink_diag::catalog::image::{HUGE_GAP, IMAGE_REQUEST, OVERLAP};
use barelink_diag::{Diagnostic, Result, Severity};
use barelink_image::elf::abi;
use barelink_image::formats::{Format, binary, egon, uf2};
use barelink_image::{Chunk, Encoding, Firmware, InputFile, LoadAddress, LoadImage, OutputFile};
use serde::Serialize;

use crate::memory::{self, Kind, Memory};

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

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum CrcKind {
    /// zlib's, over bytes.
    #[default]
    Crc32,
    /// That of an STM32's CRC unit after reset: CRC-32/MPEG-2 over 32-bit words.
    Stm32,
}

#[derive(Default)]
pub struct Request {
    /// Each with its load address if it is a raw binary.
    pub inputs: Vec<(PathBuf, Option<u64>)>,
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
    let files = request.inputs.iter().map(|(path, _)| InputFile::open(path)).collect::<Result<Vec<_>>>()?;
    let parts =
        request.inputs.iter().zip(&files).map(|((path, address), file)| Part::read(request, path, *address, file));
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
        crate::refuse_to_replace(&path, request.inputs.iter().map(|(path, _)| path.as_path()))?;
        let output = OutputFile::create(&path)?;
        let Range { start, end } = write(request, format, &image, &parts, &output)?;
        let file_size = output.file().metadata().map_err(|error| output.error(&error))?.len();
        let path = path.display().to_string();
        outcome.files.push(Written { path, region, load_address: start.0, end_address: end.0, file_size });
        outputs.push(output);
    }
    outputs.into_iter().try_for_each(OutputFile::commit).map(|()| outcome)
}

impl<'a> Part<'a> {
    fn read(request: &Request, path: &Path, address: Option<u64>, file: &'a [u8]) -> Result<Self> {
        let name = path.display().to_string();
        let (image, firmware) = if let Some(address) = address {
            let chunk = Chunk { name: name.clone().into(), address: LoadAddress(address), bytes: file.into() };
            (LoadImage::new(vec![chunk], Default::default()), None)
        } else if let Some(format) = Format::detect(file) {
            (format.read(&name, file)?.into_image(), None)
        } else {
            let mut firmware = Firmware::parse(&name, file).map_err(|error| match file.starts_with(&abi::ELFMAG) {
                true => error,
                false => error.help(format!("if it is a raw binary, add its load address: `{name}@0x08000000`")),
            })?;
            if let Some(chip) = request.chip.as_ref().filter(|_| firmware.regions.is_empty()) {
                firmware.regions = memory::regions_of(chip);
            }
            (firmware.load_image(), Some(firmware))
        };
        if image.chunks().is_empty() {
            return Err(refusal(format!("`{name}` has nothing to load")));
        }
        Ok(Self { name, image, firmware })
    }

    /// Stores the CRC of this part's other bytes at `symbol`, if this part defines it.
    fn store_crc(&self, merged: &mut LoadImage, symbol: &str, kind: CrcKind, fill: u8) -> Result<Option<Stored>> {
        let Some(firmware) = &self.firmware else { return Ok(None) };
        firmware.symbols()?;
        let Some(found) = firmware.symbol(symbol) else { return Ok(None) };
        let slot = firmware.load_address_of(found.address()).unwrap_or(LoadAddress(found.value));
        // Only the memory that holds the slot is covered, and not, say, option bytes far from it.
        let mut runs = self.image.chunks().chunk_by(|below, above| above.address - below.end() < binary::HUGE_GAP_SIZE);
        let span_of = |run: &[Chunk]| run[0].address..run[run.len() - 1].end();
        let span = runs.by_ref().map(span_of).find(|span| span.start <= slot && slot <= span.end);
        let Some(span) = span.filter(|_| found.size == 0 || found.size >= 4) else {
            return Err(refusal(format!(
                "`{symbol}`, at {slot}, is not a 32-bit word in the image of `{}`",
                self.name
            ))
            .help("define it as a `const uint32_t` in flash, or as a label at the end of the image"));
        };
        let is_label_inside = found.size == 0 && firmware.symbol_at(found.address()).is_some_and(|it| it.size > 0);
        if found.is_function() || is_label_inside {
            return Err(refusal(format!("storing the CRC at `{symbol}` would overwrite code or data at {slot}")));
        }

        let entry = merged.entry;
        let (covered, mut rest): (Vec<_>, Vec<_>) =
            std::mem::take(merged).into_chunks().into_iter().partition(|chunk| span.contains(&chunk.address));
        let mut joined = LoadImage::new(covered, entry).joined(u64::MAX, fill).into_chunks().remove(0);
        let (bytes, at) = (joined.bytes.to_mut(), (slot - span.start) as usize);
        bytes.resize(bytes.len().max(at + 4), 0);
        let encoding = firmware.header.encoding;
        let value = crc(kind, &[&bytes[..at], &bytes[at + 4..]].concat(), encoding)
            .ok_or_else(|| refusal(format!("the STM32 CRC takes whole words, but `{}` ends inside one", self.name)))?;
        encoding.store(&mut bytes[at..at + 4], value.into());
        rest.push(joined);
        *merged = LoadImage::new(rest, entry);
        refuse_overlap(merged)?;
        Ok(Some(Stored { address: slot.0, value }))
    }
}

fn crc(kind: CrcKind, bytes: &[u8], encoding: Encoding) -> Option<u32> {
    const POLYNOMIAL: u32 = 0x04c1_1db7;
    let shift = |crc: u32, _| (crc << 1) ^ ((crc >> 31) * POLYNOMIAL);
    let add_word = |crc: u32, word: &[u8]| (0..32).fold(crc ^ encoding.number(word) as u32, shift);
    match kind {
        CrcKind::Crc32 => Some(crate::files::crc32(bytes)),
        CrcKind::Stm32 => bytes.len().is_multiple_of(4).then(|| bytes.chunks(4).fold(u32::MAX, add_word)),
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

fn memory_at(memories: &[Memory], LoadAddress(address): LoadAddress) -> Option<&Memory> {
    memories.iter().find(|memory| memory.spans.iter().any(|span| span.addresses.contains(&address)))
}

fn refuse_to_span(image: &LoadImage, memories: &[Memory]) -> Result<()> {
    let kind_of = |chunk: &Chunk| memory_at(memories, chunk.address).map(|memory| memory.kind);
    let in_kind = |kind| image.chunks().iter().find(|chunk| kind_of(chunk) == Some(kind));
    let error = match (in_kind(Kind::Flash), in_kind(Kind::Ram)) {
        (Some(flash), Some(ram)) => {
            let message = format!("the binary would span flash to RAM: `{}` is stored at {}", ram.name, ram.address);
            let error = Diagnostic::error(&HUGE_GAP, message);
            Some(error.note(format!("`{}` is stored at {}", flash.name, flash.address)).help(binary::GAP_HELP))
        }
        _ => binary::huge_gap(image, Severity::Error),
    };
    error.map_or(Ok(()), |error| Err(error.help("to load both memories, write a .hex file, or add `--per-region`")))
}

/// A chunk that lies in no known memory joins its neighbour, or is named by its address.
fn split<'a>(image: LoadImage<'a>, memories: &[Memory]) -> Vec<(Option<String>, LoadImage<'a>)> {
    let (entry, mut groups) = (image.entry, Vec::<(String, Vec<Chunk>)>::new());
    for chunk in image.into_chunks() {
        let name = memory_at(memories, chunk.address).map(|memory| memory.name.clone());
        let is_near = |chunks: &[Chunk]| chunk.address - chunks[chunks.len() - 1].end() < binary::HUGE_GAP_SIZE;
        match groups.last_mut() {
            Some((last, chunks)) if name.as_ref().is_none_or(|name| name == last) && is_near(chunks) => {
                chunks.push(chunk)
            }
            _ => {
                let is_free = |name: &String| {
                    groups.iter().all(|(taken, _)| !file_word(taken).eq_ignore_ascii_case(&file_word(name)))
                };
                groups.push((name.filter(is_free).unwrap_or_else(|| chunk.address.to_string()), vec![chunk]));
            }
        }
    }
    groups.into_iter().map(|(name, chunks)| (Some(name), LoadImage::new(chunks, entry))).collect()
}

/// A region's name comes from the firmware, so it must not steer the path.
fn file_word(name: &str) -> String {
    name.chars().map(|letter| if letter.is_ascii_alphanumeric() { letter } else { '_' }).collect()
}

/// `fw.FLASH.bin` for `fw.bin`.
fn path_for_region(output: &Path, region: &str) -> PathBuf {
    let mut extension = std::ffi::OsString::from(file_word(region));
    if let Some(old) = output.extension() {
        extension.extend([".".as_ref(), old]);
    }
    output.with_extension(extension)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn crcs_match_their_published_check_values() {
        assert_eq!(crc(CrcKind::Crc32, b"123456789", Encoding::default()), Some(0xcbf4_3926));
        assert_eq!(crc(CrcKind::Stm32, &0x1234_5678u32.to_le_bytes(), Encoding::default()), Some(0xdf8a_8a2b));
    }
}
