//! The client against the simulated boot ROM, over sound and faulty links.

use std::ffi::OsString;

use barelink_diag::Result;
use barelink_fel::{Client, Command, Device, Plan, Rules, Soc, TransferError, Transport, parse_commands};
use barelink_image::{Chunk, LoadAddress, LoadImage, RunAddress};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// Memory, and a list of the calls. Code at 0x24000 never returns.
struct Sram {
    bytes: Vec<u8>,
    calls: Vec<u32>,
    stuck_byte: Option<usize>,
}

impl Soc for Sram {
    fn read(&mut self, address: u32, buffer: &mut [u8]) {
        buffer.copy_from_slice(&self.bytes[address as usize..][..buffer.len()]);
    }

    fn write(&mut self, address: u32, bytes: &[u8]) {
        self.bytes[address as usize..][..bytes.len()].copy_from_slice(bytes);
        self.stuck_byte.inspect(|&address| self.bytes[address] = 0);
    }

    fn call(&mut self, address: u32) {
        self.calls.push(address);
    }

    fn rom_is_running(&mut self) -> bool {
        !self.calls.contains(&0x24000)
    }
}

fn device() -> Device<Sram> {
    let mut bytes: Vec<u8> = (0..0x48000_u32).map(|address| (address % 251) as u8).collect();
    bytes[..4].copy_from_slice(&barelink_fel::RISCV_ROM_WORD.to_le_bytes());
    Device::new(Sram { bytes, calls: Vec::new(), stuck_byte: None })
}

type Moved = Result<usize, TransferError>;

/// Moves at most `packet` bytes at a time, and lets `meddle` change the result of each numbered operation.
struct Link<F> {
    device: Device<Sram>,
    packet: usize,
    operations: usize,
    meddle: F,
}

fn link<F: FnMut(usize, &mut [u8]) -> Moved>(packet: usize, meddle: F) -> Link<F> {
    Link { device: device(), packet, operations: 0, meddle }
}

impl<F: FnMut(usize, &mut [u8]) -> Moved> Transport for Link<F> {
    fn send(&mut self, bytes: &[u8]) -> Moved {
        let mut bytes = bytes[..bytes.len().min(self.packet)].to_vec();
        self.operations += 1;
        let count = (self.meddle)(self.operations, &mut bytes)?;
        self.device.send(&bytes[..count])
    }

    fn receive(&mut self, buffer: &mut [u8]) -> Moved {
        let most = buffer.len().min(self.packet);
        let count = self.device.receive(&mut buffer[..most])?;
        self.operations += 1;
        (self.meddle)(self.operations, &mut buffer[..count])
    }
}

fn program() -> Command {
    let text = Chunk { name: ".text".into(), address: LoadAddress(0x24000), bytes: vec![0x13; 100].into() };
    Command::Run(LoadImage::new(vec![text], RunAddress(0x24000)))
}

fn carry_out(transport: &mut dyn Transport, commands: Vec<Command>) -> Result<()> {
    Plan::new(commands, Rules::default())?.carry_out(&mut Client::connect(transport)?, |_| Ok(()))
}

fn plan(line: &str, rules: Rules) -> Result<Plan> {
    Plan::new(parse_commands(&line.split(' ').map(OsString::from).collect::<Vec<_>>(), rules, &|_| Ok(()))?, rules)
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    /// The range covers the window in which the ROM refuses a write to begin or end.
    #[test]
    fn a_write_in_short_transfers_changes_exactly_its_bytes(
        address in 0x37c00_usize..0x38100,
        bytes in proptest::collection::vec(any::<u8>(), 0..0x400),
        packet in 1_usize..100,
    ) {
        let mut link = link(packet, |_, bytes| Ok(bytes.len()));
        let mut expected = link.device.soc.bytes.clone();
        expected[address..][..bytes.len()].copy_from_slice(&bytes);
        Client::connect(&mut link).unwrap().write_verified(address as u32, &bytes).unwrap();
        prop_assert!(link.device.soc.bytes == expected);
    }
}

#[test]
fn run_empties_the_cache_between_the_write_and_the_jump() {
    let mut device = device();
    carry_out(&mut device, vec![program()]).unwrap();
    assert_eq!(device.soc.calls, [0x45000, 0x24000]);
    let error = Client::connect(&mut device).err().unwrap().to_string();
    assert!(error.contains("does not answer") && error.contains("does not return"), "{error}");
}

#[test]
fn a_broken_link_is_an_error_at_every_step() {
    let mut sound = link(usize::MAX, |_, bytes| Ok(bytes.len()));
    carry_out(&mut sound, vec![program()]).unwrap();
    for step in 1..=sound.operations {
        for fault in [TransferError::Stall, TransferError::Timeout, TransferError::Disconnected] {
            let mut link = link(usize::MAX, |at, bytes| if at == step { Err(fault.clone()) } else { Ok(bytes.len()) });
            let error = carry_out(&mut link, vec![program()]).unwrap_err();
            assert!(error.message.contains(&fault.to_string()), "step {step}: {error}");
        }
    }
}

#[test]
fn endless_empty_packets_end_in_an_error() {
    let error = Client::connect(&mut link(64, |_, _| Ok(0))).err().unwrap();
    assert!(error.message.contains("only empty packets"), "{error}");
}

#[test]
fn each_field_of_a_reply_is_checked() {
    // The version request's operations 3, 5 and 8 are an acknowledgement, the version and the status.
    let cases = [
        (3, 0, "acknowledgement is corrupt"),
        (3, 8, "left 1 bytes"),
        (3, 12, "reports failure 1"),
        (5, 0, "version is corrupt"),
        (8, 0, "status is corrupt"),
        (8, 4, "reports failure 1"),
    ];
    for (step, offset, expected) in cases {
        let mut link = link(64, |at, bytes| {
            if at == step {
                bytes[offset] ^= 1;
            }
            Ok(bytes.len())
        });
        let error = Client::connect(&mut link).err().unwrap();
        assert!(error.message.contains(expected), "{error}");
    }
}

#[test]
fn a_request_that_the_rom_refuses_is_an_error() {
    // Operation 11 is the write's request block; the ROM refuses a length of zero.
    let mut link = link(64, |at, bytes| {
        if at == 11 {
            bytes[8..12].fill(0);
        }
        Ok(bytes.len())
    });
    let error = Client::connect(&mut link).unwrap().write(0x24000, &[1; 8]).unwrap_err();
    assert!(error.message.starts_with("cannot write 8 bytes at 0x24000"), "{error}");
}

#[test]
fn a_program_that_was_not_stored_is_not_started() {
    let mut device = device();
    device.soc.stuck_byte = Some(0x24010);
    let error = carry_out(&mut device, vec![program()]).unwrap_err();
    assert_eq!(error.message, "the byte at 0x24010 reads back as 0x00, but 0x13 was written");
    assert_eq!(device.soc.calls, []);
}

#[test]
fn the_arm_sibling_gets_no_risc_v_code() {
    for command in [program(), Command::Sid, Command::Reset, Command::ReadWord { address: 0x0200_0000 }] {
        let mut device = device();
        device.soc.bytes[..4].copy_from_slice(&0xea00_0019_u32.to_le_bytes());
        let before = device.soc.bytes.clone();
        let clear = Command::Fill { address: 0x20000, length: 16, value: 0 };
        let error = carry_out(&mut device, vec![clear, command]).unwrap_err();
        assert!(error.message.contains("ARM R528 or T113"), "{error}");
        assert!(device.soc.bytes == before && device.soc.calls.is_empty());
    }
}

#[test]
fn mistakes_are_refused_without_a_board() {
    let cases = [
        ("exec 0x2400g", "`0x2400g` is not one"),
        ("exec zzz", "`zzz` is not one"),
        ("exec 00024000", "`00024000` is not one"),
        ("exec 0x100024000", "is not one"),
        ("exec 0x24001", "odd address"),
        ("exec 0x240000", "no memory"),
        ("version fill 0x24000 4 256", "needs a byte"),
        ("version hex 0x24000", "lacks a length"),
        ("spl u-boot.bin", "not a command"),
        ("clear 24000 4", "that is the boot ROM"),
        ("clear 0x42ffc 5", "own RAM lies at 0x43000..0x45000"),
        ("writel 0x47d00 1", "own RAM lies at 0x47d00..0x48000"),
        ("clear 0x40000000 4", "DRAM is not set up"),
        ("readl 0x40000000", "DRAM is not set up"),
        ("readl 0x02000001", "multiple of 4"),
        ("clear 0x02000000 8", "a word at a time"),
        ("dump 0x20000 0xffffffff", "at most 1 GiB"),
    ];
    for (line, expected) in cases {
        let error = plan(line, Rules::default()).err().unwrap_or_else(|| panic!("`{line}` passed"));
        assert!(error.message.contains(expected), "{line}: {error}");
    }
    plan("ver clear 0x20000 0x23000 hex 0 16 writel 0x020000c0 0 exe 131072", Rules::default()).unwrap();
    plan("clear 0x40000000 4", Rules { dram_ready: true, ..Rules::default() }).unwrap();
    plan("clear 0x2000 4", Rules { unchecked: true, ..Rules::default() }).unwrap();
}

#[test]
fn a_jump_to_other_bytes_than_risc_v_code_is_refused() {
    let attempt = |words: &[u32]| {
        let bytes = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        let write = Command::Write { address: 0x24000, name: "f.bin".into(), bytes };
        let commands = vec![write, Command::Execute { address: 0x24000 }];
        Plan::new(commands, Rules::default()).err().map(|error| error.message.clone()).unwrap_or_default()
    };
    assert!(attempt(&[0xe3a0_002a, 0xe12f_ff1e]).contains("ARM code"));
    assert!(attempt(&[0x464c_457f, 0x0001_0102]).contains("ELF file"));
    assert_eq!(attempt(&[0x02a0_0513, 0x0000_8067]), "");
    // `addi sp, sp, -32; sd ra, 24(sp)`, compressed, looks like one ARM instruction.
    assert_eq!(attempt(&[0xec06_1101, 0x1000_e822, 0x87aa_4501, 0x8082_6105]), "");
}
