//! A chain of commands: checked as a whole, then carried out in order.

use std::fmt;
use std::path::PathBuf;

use barelink_diag::Result;
use barelink_image::elf::abi;
use barelink_image::{Chunk, Firmware, LoadImage, OutputFile};

use crate::rules::{Use, refusal};
use crate::{Client, F133, Rules, SOFT_RESET, Version};

/// More than the DRAM of any board that speaks FEL is likely to need in one piece.
const LONGEST_TRANSFER: u64 = 1 << 30;
/// Sections this close go in one write, with zeros between them.
const LARGEST_JOINED_GAP: u64 = 64;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Command {
    Version,
    Read { address: u32, length: u32, file: PathBuf },
    Hexdump { address: u32, length: u32 },
    Dump { address: u32, length: u32 },
    Write { address: u32, name: String, bytes: Vec<u8> },
    Fill { address: u32, length: u32, value: u8 },
    Execute { address: u32 },
    ReadWord { address: u32 },
    WriteWord { address: u32, value: u32 },
    Sid,
    Reset,
    Run(LoadImage<'static>),
}

/// What a command has to show.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reply {
    Version(Version),
    Hexdump { address: u32, bytes: Vec<u8> },
    Dump { address: u32, bytes: Vec<u8> },
    Word { address: u32, value: u32 },
    Sid(Sid),
    Started { entry: u64, bytes: usize },
}

/// A chip's serial number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sid(pub [u32; 4]);

/// Commands that have passed the rules.
pub struct Plan(Vec<Command>);

impl Command {
    /// Loads a program at the addresses in its ELF file, and starts it.
    pub fn run(firmware: &Firmware) -> Result<Self> {
        let found = match (firmware.header.machine, firmware.header.encoding.is_64) {
            (abi::EM_RISCV, true) => None,
            (abi::EM_RISCV, false) => Some("32-bit RISC-V code"),
            (abi::EM_ARM | abi::EM_AARCH64, _) => Some("ARM code"),
            _ => Some("code for another architecture"),
        };
        if let Some(found) = found {
            return Err(refusal(format!("`{}` holds {found}, and the F133 runs 64-bit RISC-V", firmware.name))
                .help("`barelink flags --chip f133` prints the compiler's flags"));
        }
        let image = firmware.load_image().joined(LARGEST_JOINED_GAP, 0);
        let entry = image.entry;
        if !image.chunks().iter().any(|chunk| (chunk.address.0..chunk.end().0).contains(&entry.0)) {
            return Err(refusal(format!("`{}` stores nothing at its entry point, {entry}", firmware.name)));
        }
        let own = |chunk: Chunk| Chunk {
            name: chunk.name.into_owned().into(),
            address: chunk.address,
            bytes: chunk.bytes.into_owned().into(),
        };
        Ok(Self::Run(LoadImage::new(image.into_chunks().into_iter().map(own).collect(), entry)))
    }

    pub(crate) fn check(&self, rules: Rules, earlier: &[Command]) -> Result<()> {
        let check = |what: &str, usage, address: u32, length: u64| {
            if length > LONGEST_TRANSFER {
                return Err(refusal(format!("{what} is {length} bytes long; one transfer can move at most 1 GiB")));
            }
            rules.check(what, usage, address.into(), length)
        };
        let check_word = |what: &str, usage, address: u32| match address % 4 {
            0 => check(what, usage, address, 4),
            _ => Err(refusal(format!("{what} needs a multiple of 4, not {address:#x}"))),
        };
        match *self {
            Self::Version | Self::Sid | Self::Reset => Ok(()),
            Self::Read { address, length, .. } | Self::Hexdump { address, length } | Self::Dump { address, length } => {
                check("a read", Use::Read, address, length.into())
            }
            Self::Write { address, ref name, ref bytes } => {
                check(&format!("`{name}`"), Use::Write, address, bytes.len() as u64)
            }
            Self::Fill { address, length, .. } => check("a fill", Use::Write, address, length.into()),
            Self::ReadWord { address } => check_word("`readl`", Use::Read, address),
            Self::WriteWord { address, .. } => check_word("`writel`", Use::WriteWord, address),
            Self::Execute { address } if address % 2 == 1 && !rules.unchecked => {
                Err(refusal(format!("RISC-V code cannot start at the odd address {address:#x}")))
            }
            Self::Execute { address } => {
                check("`exec`", Use::Execute, address, 2)?;
                let written = earlier.iter().rev().find_map(|command| command.bytes_at(address));
                written.map_or(Ok(()), |(name, code)| rules.check_code(name, code))
            }
            Self::Run(ref image) => image.chunks().iter().try_for_each(|chunk| {
                let what = format!("the image from `{}` on", chunk.name);
                rules.check(&what, Use::Load, chunk.address.0, chunk.bytes.len() as u64)
            }),
        }
    }

    /// The file that this command writes at `at`, and its bytes from there on.
    fn bytes_at(&self, at: u32) -> Option<(&str, &[u8])> {
        let Self::Write { address, name, bytes } = self else { return None };
        let rest = bytes.get(at.checked_sub(*address)? as usize..)?;
        (!rest.is_empty()).then_some((name, rest))
    }

    fn uploads_code(&self) -> bool {
        matches!(self, Self::ReadWord { .. } | Self::WriteWord { .. } | Self::Sid | Self::Reset | Self::Run(_))
    }

    fn carry_out(self, client: &mut Client) -> Result<Option<Reply>> {
        let silent = |()| None;
        Ok(match self {
            Self::Version => Some(Reply::Version(client.version())),
            Self::Read { address, length, file } => silent(OutputFile::write(&file, &client.read(address, length)?)?),
            Self::Hexdump { address, length } => Some(Reply::Hexdump { address, bytes: client.read(address, length)? }),
            Self::Dump { address, length } => Some(Reply::Dump { address, bytes: client.read(address, length)? }),
            Self::Write { address, bytes, .. } => silent(client.write(address, &bytes)?),
            Self::Fill { address, length, value } => silent(client.write(address, &vec![value; length as usize])?),
            Self::Execute { address } => silent(client.execute(address)?),
            Self::ReadWord { address } => {
                Some(Reply::Word { address, value: F133::identify(client)?.read_word(address)? })
            }
            Self::WriteWord { address, value } => silent(F133::identify(client)?.write_word(address, value)?),
            Self::Sid => Some(Reply::Sid(F133::identify(client)?.sid()?)),
            Self::Reset => silent(F133::identify(client)?.write_word(SOFT_RESET.0, SOFT_RESET.1)?),
            Self::Run(image) => {
                F133::identify(client)?.run(&image)?;
                let bytes = image.chunks().iter().map(|chunk| chunk.bytes.len()).sum();
                Some(Reply::Started { entry: image.entry.0, bytes })
            }
        })
    }
}

impl Plan {
    pub fn new(commands: Vec<Command>, rules: Rules) -> Result<Self> {
        commands.iter().enumerate().try_for_each(|(index, command)| command.check(rules, &commands[..index]))?;
        Ok(Self(commands))
    }

    /// Stops at the first failure.
    pub fn carry_out(self, client: &mut Client, mut show: impl FnMut(Reply) -> Result<()>) -> Result<()> {
        // The wrong chip must be noticed before an earlier command of the chain writes to it.
        if self.0.iter().skip(1).any(Command::uploads_code) {
            F133::identify(client)?;
        }
        self.0.into_iter().try_for_each(|command| command.carry_out(client)?.map_or(Ok(()), &mut show))
    }
}

impl Reply {
    /// What sunxi-fel prints for it.
    pub fn text(self) -> Vec<u8> {
        match self {
            Self::Version(version) => format!("{version}\n").into(),
            Self::Hexdump { address, bytes } => {
                let rows = bytes.chunks(16).zip((u64::from(address)..).step_by(16));
                rows.flat_map(|(row, address)| hexdump_row(address, row).into_bytes()).collect()
            }
            Self::Dump { bytes, .. } => bytes,
            Self::Word { value, .. } => format!("{value:#010x}\n").into(),
            Self::Sid(sid) => format!("{sid}\n").into(),
            Self::Started { entry, bytes } => {
                format!("Loaded and verified {bytes} bytes; started at {entry:#x}\n").into()
            }
        }
    }
}

fn hexdump_row(address: u64, row: &[u8]) -> String {
    let cells = || (0..16).map(|index| row.get(index));
    let hex: String = cells().map(|cell| cell.map_or("__ ".into(), |byte| format!("{byte:02x} "))).collect();
    let text: String =
        cells().map(|cell| cell.filter(|byte| (b' '..=b'~').contains(byte)).map_or('.', |&byte| byte.into())).collect();
    format!("{address:08x}: {hex} {text}\n")
}

impl fmt::Display for Sid {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.map(|word| format!("{word:08x}")).join(":"))
    }
}
