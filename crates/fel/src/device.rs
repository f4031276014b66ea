//! The boot ROM's side of FEL, as the F133's ROM behaves, over any model of the chip.
//!
//! Like the ROM, it takes the size of a payload from the request and only the direction from the envelope. A
//! refused request skips its data, which puts a client that sends the data anyway out of step.

use std::collections::VecDeque;

use crate::wire::{self, Direction, GUARDED, Request, Version};
use crate::{TransferError, Transport};

/// The longest transfer that the simulation buffers: the size of the F133's DRAM.
const LONGEST: u32 = 64 << 20;

/// The chip that the ROM runs on.
pub trait Soc {
    fn read(&mut self, address: u32, buffer: &mut [u8]);
    fn write(&mut self, address: u32, bytes: &[u8]);
    /// Starts the code at `address`.
    fn call(&mut self, address: u32);
    /// Gives started code its time, and says whether the ROM has the core again.
    fn rom_is_running(&mut self) -> bool;
}

pub struct Device<S> {
    pub soc: S,
    /// The transfer that the ROM waits for, once its envelope has come.
    next: Transfer,
    has_envelope: bool,
    from_host: Vec<u8>,
    to_host: VecDeque<u8>,
    /// The ROM jumps here once the host has read the status.
    jump: Option<u32>,
}

enum Transfer {
    Request,
    DataOut(Request),
    DataIn(Vec<u8>),
    Status { failed: bool, jump: Option<u32> },
}

impl<S: Soc> Device<S> {
    pub fn new(soc: S) -> Self {
        let (from_host, to_host) = Default::default();
        Self { soc, next: Transfer::Request, has_envelope: false, from_host, to_host, jump: None }
    }

    /// How many bytes the ROM wants from the host before it goes on.
    fn wanted(&self) -> usize {
        match self.next {
            Transfer::Request if self.has_envelope => wire::REQUEST_SIZE,
            Transfer::DataOut(request) if self.has_envelope => request.length as usize,
            _ => wire::ENVELOPE_SIZE,
        }
    }

    fn take_envelope(&mut self, envelope: &[u8]) -> Result<(), TransferError> {
        let direction = match self.next {
            Transfer::Request | Transfer::DataOut(_) => Direction::ToDevice,
            Transfer::DataIn(_) | Transfer::Status { .. } => Direction::ToHost,
        };
        if !envelope.starts_with(b"AWUC") || envelope[16] != direction as u8 {
            return Err(TransferError::Stall);
        }
        match self.next {
            Transfer::Request | Transfer::DataOut(_) => self.has_envelope = true,
            Transfer::DataIn(ref data) => {
                self.to_host.extend(data);
                self.finish(Transfer::Status { failed: false, jump: None });
            }
            Transfer::Status { failed, jump } => {
                self.to_host.extend(wire::status(failed));
                self.jump = jump;
                self.finish(Transfer::Request);
            }
        }
        Ok(())
    }

    fn take_payload(&mut self, payload: &[u8]) {
        let next = if let Transfer::DataOut(request) = self.next {
            self.soc.write(request.address, payload);
            Transfer::Status { failed: false, jump: None }
        } else {
            self.begin(Request::decode(payload))
        };
        self.finish(next);
    }

    fn begin(&mut self, request: Request) -> Transfer {
        let Request { opcode, address, length } = request;
        let guarded = GUARDED.contains(&address) || GUARDED.contains(&address.wrapping_add(length));
        match (opcode, length) {
            (wire::VERSION, _) => Transfer::DataIn(Version::F133.0.into()),
            (wire::EXECUTE, _) => Transfer::Status { failed: false, jump: Some(address) },
            (wire::WRITE, 1..=LONGEST) if !guarded => Transfer::DataOut(request),
            (wire::READ, 1..=LONGEST) => {
                let mut data = vec![0; length as usize];
                self.soc.read(address, &mut data);
                Transfer::DataIn(data)
            }
            _ => Transfer::Status { failed: true, jump: None },
        }
    }

    fn finish(&mut self, next: Transfer) {
        self.to_host.extend(wire::ACKNOWLEDGEMENT);
        self.has_envelope = false;
        self.next = next;
    }
}

impl<S: Soc> Transport for Device<S> {
    fn send(&mut self, bytes: &[u8]) -> Result<usize, TransferError> {
        if !self.to_host.is_empty() || !self.soc.rom_is_running() {
            return Err(TransferError::Timeout);
        }
        let taken = bytes.len().min(self.wanted() - self.from_host.len());
        self.from_host.extend(&bytes[..taken]);
        if self.from_host.len() == self.wanted() {
            let block = std::mem::take(&mut self.from_host);
            if self.has_envelope { self.take_payload(&block) } else { self.take_envelope(&block)? }
        }
        Ok(taken)
    }

    fn receive(&mut self, buffer: &mut [u8]) -> Result<usize, TransferError> {
        if self.to_host.is_empty() {
            return Err(TransferError::Timeout);
        }
        let count = buffer.len().min(self.to_host.len());
        buffer.iter_mut().zip(self.to_host.drain(..count)).for_each(|(slot, byte)| *slot = byte);
        if let Some(address) = self.jump.take_if(|_| self.to_host.is_empty()) {
            self.soc.call(address);
        }
        Ok(count)
    }
}
