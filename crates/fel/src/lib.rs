//! Allwinner's FEL loader: the protocol, the rules that keep an F133 alive, and the boot ROM's side for simulation.
//!
//! A [`Client`] speaks over a [`Transport`], which is [`usb`] or a simulated [`Device`]. A [`Plan`] is a chain of
//! commands that has passed the [`Rules`].
//!
//! Invariants:
//! - A whole chain is read and checked before its first byte is sent.
//! - For version, read, write and exec, the bytes on the wire are sunxi-fel's.
//! - Every reply is checked, and every wait is bounded.
//! - Code is uploaded only to a chip that has been identified as RISC-V.

mod client;
mod command_line;
mod device;
mod f133;
mod plan;
mod rules;
mod transport;
pub mod usb;
mod wire;

pub use client::Client;
pub use command_line::{COMMAND_HELP, parse_commands};
pub use device::{Device, Soc};
pub use f133::{F133, RISCV_ROM_WORD, SID, SOFT_RESET};
pub use plan::{Command, Plan, Reply, Sid};
pub use rules::Rules;
pub use transport::{TransferError, Transport};
pub use wire::Version;
