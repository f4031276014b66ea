//! Finds and opens the serial port that a board's UART is wired to.

use std::io::ErrorKind;

use barelink_diag::catalog::project::NO_DEVICE;
use barelink_diag::{Diagnostic, Result};
use serialport::{SerialPort, SerialPortType};

use crate::console::TICK;

const HOW_TO_NAME: &str = "name the port with `--port`, or as `port` under `[console]` in barelink.toml";

/// The only USB serial adapter. Built-in ports are never chosen unasked.
pub fn only_adapter() -> Result<String> {
    let ports = serialport::available_ports().unwrap_or_default().into_iter();
    // macOS lists each adapter twice, and only its `cu` name opens without a carrier.
    let adapters = ports.filter(|port| {
        matches!(port.port_type, SerialPortType::UsbPort(_)) && !port.port_name.starts_with("/dev/tty.")
    });
    let names: Vec<String> = adapters.map(|port| port.port_name).collect();
    let message = match &names[..] {
        [name] => return Ok(name.clone()),
        [] => "no USB serial adapter was found".into(),
        _ => format!("there are several serial adapters: {}", names.join(", ")),
    };
    Err(Diagnostic::error(&NO_DEVICE, message).help(HOW_TO_NAME))
}

/// Eight data bits, no parity, one stop bit and no flow control.
pub fn open(name: &str, baud: u32) -> Result<Box<dyn SerialPort>> {
    serialport::new(name, baud).timeout(10 * TICK).open().map_err(|error| {
        let help = match error.kind {
            serialport::ErrorKind::Io(ErrorKind::PermissionDenied) => "join the group that owns it, often `dialout`",
            _ => "check the name, that the adapter is plugged in, and that no other terminal has it open",
        };
        Diagnostic::error(&NO_DEVICE, format!("cannot open the serial port `{name}`: {error}")).help(help)
    })
}
