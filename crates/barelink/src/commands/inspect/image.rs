//! `barelink image`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use barelink_diag::{Result, say};
use barelink_inspect::flashable::{self, CrcKind, OutputFormat, Request};
use barelink_inspect::report::text::{json, parse_size};

use crate::commands::print;

#[derive(clap::Args)]
pub struct Args {
    /// ELF, Intel HEX or S-record files, or raw binaries as FILE@ADDRESS. Several are merged
    #[arg(required = true, value_name = "FILE")]
    inputs: Vec<PathBuf>,
    /// The file to write
    #[arg(short, long)]
    output: PathBuf,
    /// bin, hex, srec, uf2 or egon [default: by the output's extension]
    #[arg(short = 'O', long, value_parser = format)]
    format: Option<OutputFormat>,
    /// The chip, for its UF2 family id, its memories and, on an LPC, the vector checksum
    #[arg(long)]
    chip: Option<String>,
    /// The UF2 family id, in place of the chip's
    #[arg(long, value_name = "ID", value_parser = number::<u32>)]
    family: Option<u32>,
    /// Fill the gaps inside each memory with this byte [default: zeros in a binary, nothing in HEX]
    #[arg(long, alias = "gap-fill", value_name = "BYTE", value_parser = number::<u8>)]
    fill: Option<u8>,
    /// Write one file for each memory region, named OUT.REGION.EXT
    #[arg(long)]
    per_region: bool,
    /// Store a 32-bit CRC of the rest of the image at this symbol
    #[arg(long, value_name = "SYMBOL")]
    crc: Option<String>,
    /// crc32 is zlib's; stm32 is that of an STM32's CRC unit
    #[arg(long, value_name = "KIND", requires = "crc", value_parser = ["crc32", "stm32"])]
    crc_kind: Option<String>,
    /// Set the vector checksum that an LPC's boot ROM requires
    #[arg(long)]
    lpc_checksum: bool,
    /// Print what was written as JSON
    #[arg(long)]
    json: bool,
}

fn format(name: &str) -> Result<OutputFormat, &'static str> {
    OutputFormat::named(name).ok_or("the formats are bin, hex, srec, uf2 and egon")
}

fn number<T: TryFrom<u64>>(text: &str) -> Result<T, String> {
    let number = parse_size(text).and_then(|number| number.try_into().ok());
    number.ok_or_else(|| format!("it must be a number of {} bits, such as 0xff", 8 * size_of::<T>()))
}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        let crc_kind = if self.crc_kind.as_deref() == Some("stm32") { CrcKind::Stm32 } else { CrcKind::Crc32 };
        let is_piped = self.output == Path::new("/dev/stdout");
        let outcome = flashable::build(&Request {
            inputs: self.inputs,
            output: self.output,
            format: self.format,
            chip: self.chip.as_deref().map(barelink_chips::find).transpose()?,
            uf2_family: self.family,
            fill: self.fill,
            per_region: self.per_region,
            crc: self.crc.map(|symbol| (symbol, crc_kind)),
            lpc_checksum: self.lpc_checksum,
        })?;
        let summary = if self.json { json(&outcome) } else { outcome.to_string() };
        if is_piped {
            say(summary)
        } else {
            print(summary)?
        }
        Ok(ExitCode::SUCCESS)
    }
}
