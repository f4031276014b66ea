//! The four requests of FEL, with every reply checked.

use barelink_diag::catalog::project::TRANSFER;
use barelink_diag::{Diagnostic, Result};

use crate::wire::{self, Direction, GUARDED, Request, Version};
use crate::{TransferError, Transport};

/// At full speed this takes a tenth of a second, well inside the time limit of a bulk transfer.
const BULK_SIZE: usize = 64 << 10;
/// An empty packet may end a transfer, but a run of them is a device that makes no progress.
const MOST_EMPTY_PACKETS: u32 = 8;

pub struct Client<'a> {
    transport: &'a mut dyn Transport,
    version: Version,
    progress: Box<dyn FnMut(usize, usize) + 'a>,
}

enum Data<'d> {
    None,
    Out(&'d [u8]),
    In(&'d mut [u8]),
}

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    Transfer(#[from] TransferError),
    #[error("the board sends only empty packets")]
    NoProgress,
    #[error("the board's {0} is corrupt: {1:02x?}")]
    Corrupt(&'static str, Vec<u8>),
    #[error("the board left {0} bytes of the transfer undone")]
    Residue(u32),
    #[error("the board reports failure {0}")]
    Status(u8),
}

impl<'a> Client<'a> {
    /// Opens the conversation with a version request.
    pub fn connect(transport: &'a mut dyn Transport) -> Result<Self> {
        let mut client = Self { transport, version: Version([0; 32]), progress: Box::new(|_, _| ()) };
        let mut version = client.version;
        let request = Request { opcode: wire::VERSION, address: 0, length: 0 };
        client.request(request, Data::In(&mut version.0))?;
        if !version.is_valid() {
            return Err(failed(request, &Failure::Corrupt("version", version.0.into())));
        }
        client.version = version;
        Ok(client)
    }

    /// `report` gets the bytes done and the total, during transfers that take more than one step.
    pub fn on_progress(&mut self, report: impl FnMut(usize, usize) + 'a) {
        self.progress = Box::new(report);
    }

    pub fn version(&self) -> Version {
        self.version
    }

    pub fn read(&mut self, address: u32, length: u32) -> Result<Vec<u8>> {
        let mut bytes = vec![0; length as usize];
        // The ROM refuses an empty request.
        if length > 0 {
            self.request(Request { opcode: wire::READ, address, length }, Data::In(&mut bytes))?;
        }
        Ok(bytes)
    }

    pub fn write(&mut self, address: u32, bytes: &[u8]) -> Result<()> {
        if bytes.is_empty() {
            return Ok(());
        }
        // Where the ROM would refuse an end of the write, widen it with the bytes that are there already.
        let guarded = |at: u32| GUARDED.contains(&at) && self.version.soc() == Version::F133.soc();
        let end = address.wrapping_add(bytes.len() as u32);
        let start = if guarded(address) { GUARDED.start - 1 } else { address };
        let extra = if guarded(end) { GUARDED.end - end } else { 0 };
        let bytes = [&self.read(start, address - start)?, bytes, &self.read(end, extra)?].concat();
        self.request(Request { opcode: wire::WRITE, address: start, length: bytes.len() as u32 }, Data::Out(&bytes))
    }

    /// Writes, then reads back and compares.
    pub fn write_verified(&mut self, address: u32, bytes: &[u8]) -> Result<()> {
        self.write(address, bytes)?;
        let stored = self.read(address, bytes.len() as u32)?;
        let Some(index) = bytes.iter().zip(&stored).position(|(sent, stored)| sent != stored) else { return Ok(()) };
        let (at, sent, stored) = (address as usize + index, bytes[index], stored[index]);
        let message = format!("the byte at {at:#x} reads back as {stored:#04x}, but {sent:#04x} was written");
        Err(Diagnostic::error(&TRANSFER, message).note("nothing was executed"))
    }

    /// The ROM answers first and jumps afterwards, so this succeeds whether or not the code returns.
    pub fn execute(&mut self, address: u32) -> Result<()> {
        self.request(Request { opcode: wire::EXECUTE, address, length: 0 }, Data::None)
    }

    fn request(&mut self, request: Request, data: Data) -> Result<()> {
        self.exchange(request, data).map_err(|failure| failed(request, &failure))
    }

    fn exchange(&mut self, request: Request, data: Data) -> Result<(), Failure> {
        self.transfer_out(&request.encode())?;
        match data {
            Data::None => {}
            Data::Out(bytes) => self.transfer_out(bytes)?,
            Data::In(buffer) => self.transfer_in(buffer)?,
        }
        let mut status = [0; 8];
        self.transfer_in(&mut status)?;
        match status {
            [0xff, 0xff, _, _, 0, ..] => Ok(()),
            [0xff, 0xff, _, _, code, ..] => Err(Failure::Status(code)),
            _ => Err(Failure::Corrupt("status", status.into())),
        }
    }

    fn transfer_out(&mut self, payload: &[u8]) -> Result<(), Failure> {
        self.send(&wire::envelope(Direction::ToDevice, payload.len() as u32))?;
        self.send(payload)?;
        self.acknowledgement()
    }

    fn transfer_in(&mut self, payload: &mut [u8]) -> Result<(), Failure> {
        self.send(&wire::envelope(Direction::ToHost, payload.len() as u32))?;
        self.receive(payload)?;
        self.acknowledgement()
    }

    fn acknowledgement(&mut self) -> Result<(), Failure> {
        let mut bytes = wire::ACKNOWLEDGEMENT.map(|_| 0);
        self.receive(&mut bytes)?;
        match (bytes.starts_with(b"AWUS"), wire::word(&bytes, 8), bytes[12]) {
            (true, 0, 0) => Ok(()),
            (true, 0, code) => Err(Failure::Status(code)),
            (true, residue, _) => Err(Failure::Residue(residue)),
            (false, ..) => Err(Failure::Corrupt("acknowledgement", bytes.into())),
        }
    }

    fn send(&mut self, bytes: &[u8]) -> Result<(), Failure> {
        self.pump(bytes.len(), |transport, part| transport.send(&bytes[part]))
    }

    fn receive(&mut self, buffer: &mut [u8]) -> Result<(), Failure> {
        self.pump(buffer.len(), |transport, part| transport.receive(&mut buffer[part]))
    }

    /// Repeats a bulk operation until `total` bytes have moved.
    fn pump(
        &mut self,
        total: usize,
        mut bulk: impl FnMut(&mut dyn Transport, std::ops::Range<usize>) -> Result<usize, TransferError>,
    ) -> Result<(), Failure> {
        let (mut done, mut empty_packets) = (0, 0);
        while done < total {
            let moved = bulk(self.transport, done..total.min(done + BULK_SIZE))?;
            empty_packets = if moved == 0 { empty_packets + 1 } else { 0 };
            if empty_packets > MOST_EMPTY_PACKETS {
                return Err(Failure::NoProgress);
            }
            done += moved;
            if total > BULK_SIZE {
                (self.progress)(done, total);
            }
        }
        Ok(())
    }
}

fn failed(request: Request, failure: &Failure) -> Diagnostic {
    let error = Diagnostic::error(&TRANSFER, format!("cannot {request}: {failure}"));
    match failure {
        Failure::Transfer(TransferError::Timeout) => error.note("FEL ends when a program starts and does not return"),
        _ => error,
    }
    .help("reset the board into FEL mode, and try again")
}
