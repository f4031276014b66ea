//! Finds boards in FEL mode on USB, and carries transfers to one.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use barelink_diag::catalog::project::NO_DEVICE;
use barelink_diag::{Diagnostic, Result};
use nusb::descriptors::TransferType;
use nusb::transfer::{Buffer, Bulk, Completion, Direction, In, Out};
use nusb::{DeviceInfo, Endpoint, ErrorKind, MaybeFuture};

use crate::{TransferError, Transport};

/// Every Allwinner chip has these vendor and product ids in FEL mode.
const IDS: (u16, u16) = (0x1f3a, 0xefe8);
const TIMEOUT: Duration = Duration::from_secs(10);

/// Lets the user at the machine open such a board on Linux.
pub const UDEV_RULE: &str = r#"SUBSYSTEM=="usb", ATTR{idVendor}=="1f3a", ATTR{idProduct}=="efe8", TAG+="uaccess""#;
pub const UDEV_FILE: &str = "/etc/udev/rules.d/70-allwinner-fel.rules";

/// A place on USB, written `bus:device` as `lsusb` numbers them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Location {
    pub bus: u32,
    pub device: u8,
}

pub struct Found(DeviceInfo);

pub struct Usb {
    to_device: Endpoint<Bulk, Out>,
    to_host: Endpoint<Bulk, In>,
}

/// The boards in FEL mode.
pub fn list() -> Result<Vec<Found>> {
    let devices =
        nusb::list_devices().wait().map_err(|error| absent(None).note(format!("USB is unusable: {error}")))?;
    Ok(devices.filter(|device| (device.vendor_id(), device.product_id()) == IDS).map(Found).collect())
}

/// The board at `location`, or the only one.
pub fn open(location: Option<Location>) -> Result<Usb> {
    let mut boards = list()?;
    boards.retain(|board| location.is_none_or(|location| board.location() == location));
    match &boards[..] {
        [] => Err(absent(location)),
        [board] => board.open(),
        _ => {
            let places: Vec<String> = boards.iter().map(|board| board.location().to_string()).collect();
            Err(Diagnostic::error(&NO_DEVICE, format!("several boards are in FEL mode: {}", places.join(", ")))
                .help("choose one with `--dev BUS:DEVICE`"))
        }
    }
}

/// The error for a board that is not there, with what to check.
pub fn absent(location: Option<Location>) -> Diagnostic {
    let place = location.map(|location| format!(" at {location}")).unwrap_or_default();
    Diagnostic::error(&NO_DEVICE, format!("no device in FEL mode was found{place} (USB id 1f3a:efe8)"))
        .help("check that the cable carries data, and that it is in the board's OTG port")
        .help("hold the FEL button while you reset the board, or reset it with no SD card and an empty SPI flash")
        .help("a program that is running has ended FEL: reset the board before each load")
        .help("`--sim` uses a simulated board")
}

impl Found {
    pub fn location(&self) -> Location {
        Location { bus: self.0.bus_id().parse().unwrap_or(0), device: self.0.device_address() }
    }

    pub fn open(&self) -> Result<Usb> {
        let failed = |reason: &dyn fmt::Display| {
            Diagnostic::error(&NO_DEVICE, format!("cannot open the board at USB {}: {reason}", self.location()))
        };
        let explain = |error: nusb::Error| match error.kind() {
            ErrorKind::PermissionDenied => {
                failed(&error).help(format!("put this line in {UDEV_FILE}, and plug the board in again:\n{UDEV_RULE}"))
            }
            ErrorKind::Busy => failed(&error).help("another program is using it"),
            _ => failed(&error),
        };
        let interface = self.0.open().wait().and_then(|device| device.claim_interface(0).wait()).map_err(explain)?;
        let address = |direction: Direction| {
            let mut endpoints = interface.descriptor().into_iter().flat_map(|descriptor| descriptor.endpoints());
            let bulk = endpoints.find(|at| at.transfer_type() == TransferType::Bulk && at.direction() == direction);
            bulk.map(|endpoint| endpoint.address()).ok_or_else(|| failed(&"it lacks a bulk endpoint"))
        };
        Ok(Usb {
            to_device: interface.endpoint(address(Direction::Out)?).map_err(explain)?,
            to_host: interface.endpoint(address(Direction::In)?).map_err(explain)?,
        })
    }
}

impl Transport for Usb {
    fn send(&mut self, bytes: &[u8]) -> Result<usize, TransferError> {
        moved(&self.to_device.transfer_blocking(bytes.into(), TIMEOUT))
    }

    fn receive(&mut self, buffer: &mut [u8]) -> Result<usize, TransferError> {
        // A request must be whole packets long; a short packet ends it.
        let requested = buffer.len().next_multiple_of(self.to_host.max_packet_size().max(1));
        let completion = self.to_host.transfer_blocking(Buffer::new(requested), TIMEOUT);
        let count = moved(&completion)?;
        let excess = || TransferError::Other("the board sent more than was asked for".into());
        buffer.get_mut(..count).ok_or_else(excess)?.copy_from_slice(&completion.buffer[..count]);
        Ok(count)
    }
}

fn moved(completion: &Completion) -> Result<usize, TransferError> {
    use nusb::transfer::TransferError as Usb;
    match completion.status {
        Ok(()) => Ok(completion.actual_len),
        Err(Usb::Cancelled) => Err(TransferError::Timeout),
        Err(Usb::Stall) => Err(TransferError::Stall),
        Err(Usb::Disconnected) => Err(TransferError::Disconnected),
        Err(other) => Err(TransferError::Other(other.to_string())),
    }
}

impl FromStr for Location {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = |(bus, device): (&str, &str)| Some(Self { bus: bus.parse().ok()?, device: device.parse().ok()? });
        text.split_once(':').and_then(parse).ok_or("expected `BUS:DEVICE`, such as `1:12`")
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:03}:{:03}", self.bus, self.device)
    }
}
