//! The blocks that FEL sends. All fields are little-endian.
//!
//! A *transfer* is an envelope to the device, a payload in either direction, and an acknowledgement from the
//! device. A *request* is two or three transfers: the request block, any data, and a status block.

use std::fmt;
use std::ops::Range;

pub const ENVELOPE_SIZE: usize = 32;
pub const ACKNOWLEDGEMENT: [u8; 13] = *b"AWUS\0\0\0\0\0\0\0\0\0";
pub const REQUEST_SIZE: usize = 16;

pub const VERSION: u16 = 0x0001;
pub const WRITE: u16 = 0x0101;
pub const EXECUTE: u16 = 0x0102;
pub const READ: u16 = 0x0103;

/// The F133's ROM refuses a write whose start or end lies here, but takes one that reaches across.
pub const GUARDED: Range<u32> = 0x3_7d00..0x3_8000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    ToHost = 0x11,
    ToDevice = 0x12,
}

pub fn envelope(direction: Direction, length: u32) -> [u8; ENVELOPE_SIZE] {
    let mut bytes = [0; ENVELOPE_SIZE];
    bytes[..4].copy_from_slice(b"AWUC");
    bytes[8..12].copy_from_slice(&length.to_le_bytes());
    bytes[15] = 0x0c;
    bytes[16] = direction as u8;
    bytes[18..22].copy_from_slice(&length.to_le_bytes());
    bytes
}

pub fn status(failed: bool) -> [u8; 8] {
    [0xff, 0xff, 0, 0, failed.into(), 0, 0, 0]
}

pub fn word(bytes: &[u8], offset: usize) -> u32 {
    u32::from_le_bytes(std::array::from_fn(|index| bytes[offset + index]))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Request {
    pub opcode: u16,
    pub address: u32,
    pub length: u32,
}

impl Request {
    pub fn encode(self) -> Vec<u8> {
        [self.opcode.into(), self.address, self.length, 0].iter().flat_map(|word| word.to_le_bytes()).collect()
    }

    pub fn decode(bytes: &[u8]) -> Self {
        Self { opcode: word(bytes, 0) as u16, address: word(bytes, 4), length: word(bytes, 8) }
    }
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.opcode {
            VERSION => write!(f, "ask for the version"),
            EXECUTE => write!(f, "execute at {:#x}", self.address),
            WRITE => write!(f, "write {} bytes at {:#x}", self.length, self.address),
            _ => write!(f, "read {} bytes at {:#x}", self.length, self.address),
        }
    }
}

/// The boot ROM's reply to a version request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version(pub [u8; 32]);

impl Version {
    pub const F133: Self = Self(*b"AWUSBFEX\x00\x59\x18\x00\x01\0\0\0\x01\0\x44\x08\x00\x50\x04\x00\0\0\0\0\0\0\0\0");

    pub fn is_valid(&self) -> bool {
        self.0.starts_with(b"AWUSBFEX")
    }

    pub fn soc(&self) -> u16 {
        (word(&self.0, 8) >> 8) as u16
    }

    /// The id does not tell the RISC-V parts from their ARM siblings.
    pub fn soc_name(&self) -> &'static str {
        if self.soc() == Self::F133.soc() { "D1/F133/R528" } else { "unknown" }
    }

    pub fn scratchpad(&self) -> u32 {
        word(&self.0, 20)
    }
}

/// The line that sunxi-fel prints.
impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [firmware, protocol, scratchpad, first, second] = [12, 16, 20, 24, 28].map(|offset| word(&self.0, offset));
        write!(f, "AWUSBFEX soc={:08x}({}) {firmware:08x} ", self.soc(), self.soc_name())?;
        write!(f, "ver={:04x} {:02x} {:02x} ", protocol as u16, self.0[18], self.0[19])?;
        write!(f, "scratchpad={scratchpad:08x} {first:08x} {second:08x}")
    }
}
