//! `barelink fel` and Debian's sunxi-fel, each against the simulated F133.

use std::ffi::OsString;
use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use barelink_board::{FelBoard, Settings};
use barelink_fel::{Client, Device, Plan, Rules, TransferError, Transport, parse_commands};
use barelink_testkit::{Run, read, scratch, tool, write};

use crate::{Project, assert_fails_with, barelink, fixture};

/// `li a0, 42; auipc t0, 0; sw a0, 0x100(t0); ret`
const PAYLOAD: [u32; 4] = [0x02a0_0513, 0x0000_0297, 0x10a2_a023, 0x0000_8067];

/// A simulated board, and every byte that crossed its cable: `true` for those sent to it.
struct Tapped(Device<FelBoard>, Vec<(bool, u8)>);

impl Tapped {
    fn new() -> Self {
        Self(FelBoard::power_on(Settings::default(), false).unwrap(), Vec::new())
    }
}

impl Transport for Tapped {
    fn send(&mut self, bytes: &[u8]) -> Result<usize, TransferError> {
        self.0.send(bytes).inspect(|&count| self.1.extend(bytes[..count].iter().map(|&byte| (true, byte))))
    }

    fn receive(&mut self, buffer: &mut [u8]) -> Result<usize, TransferError> {
        self.0.receive(buffer).inspect(|&count| self.1.extend(buffer[..count].iter().map(|&byte| (false, byte))))
    }
}

/// Runs the real program with `library` in place of libusb, and returns what it prints.
fn sunxi_fel(library: &Path, words: &[OsString], board: &mut Tapped) -> Vec<u8> {
    let (mut socket, theirs) = UnixStream::pair().unwrap();
    socket.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
    let mut command = tool("sunxi-fel");
    // The loader splits this list at spaces, which the workspace's path may hold.
    command.current_dir(library.parent().unwrap()).env("LD_PRELOAD", Path::new(".").join(library.file_name().unwrap()));
    let child = command
        .args(words)
        .stdin(OwnedFd::from(theirs))
        .stdout(Stdio::piped())
        .spawn()
        .expect("sunxi-fel is installed");
    drop(command);
    let mut request = [0; 8];
    while socket.read_exact(&mut request).is_ok() {
        let mut data = vec![0; u32::from_ne_bytes(request[4..].try_into().unwrap()) as usize];
        let to_host = request[..4].contains(&0x82);
        let moved = if to_host {
            board.receive(&mut data)
        } else {
            socket.read_exact(&mut data).map(|()| board.send(&data)).unwrap()
        };
        let moved = moved.unwrap();
        socket.write_all(&[&(moved as i32).to_ne_bytes(), &data[..if to_host { moved } else { 0 }]].concat()).unwrap();
    }
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "sunxi-fel {words:?}");
    output.stdout
}

#[test]
fn our_bytes_are_those_of_sunxi_fel() {
    let folder = scratch();
    let path = |name: &str| folder.path().join(name);
    tool("cc")
        .args(["-shared", "-fPIC", "-Wall", "-Wextra", "-Werror", "-o"])
        .arg(path("usb.so"))
        .arg(fixture("libusb.c"))
        .run();
    let large: Vec<u8> = (0..80_000_u32).map(|index| (index % 253) as u8).collect();
    write(&path("large.bin"), &large);
    write(&path("code.bin"), PAYLOAD.map(u32::to_le_bytes).concat());
    let lines = [
        "version",
        "write 0x20000 large.bin read 0x20000 80000 copy.bin hexdump 0x20013 120 dump 0x20000 9",
        "write 0x24000 code.bin exec 0x24000",
        "fill 0x24000 40 0x41 clear 0x24004 4 hex 0x24000 40",
    ];
    for line in lines {
        let words: Vec<OsString> =
            line.split(' ').map(|word| if word.ends_with(".bin") { path(word).into() } else { word.into() }).collect();
        let (mut theirs, mut ours, mut printed) = (Tapped::new(), Tapped::new(), Vec::new());
        let expected = sunxi_fel(&path("usb.so"), &words, &mut theirs);
        let plan = Plan::new(parse_commands(&words, Rules::default(), &|_| Ok(())).unwrap(), Rules::default()).unwrap();
        let show = |reply: barelink_fel::Reply| {
            printed.extend(reply.text());
            Ok(())
        };
        plan.carry_out(&mut Client::connect(&mut ours).unwrap(), show).unwrap();
        assert!(ours.1.len() > 100 && ours.1 == theirs.1, "the bytes differ for `{line}`");
        match line {
            // It names the chip after its ARM sibling.
            "version" => assert!(expected.starts_with(b"AWUSBFEX soc=00001859(") && printed[..22] == expected[..22]),
            _ => assert_eq!(String::from_utf8_lossy(&printed), String::from_utf8_lossy(&expected)),
        }
        if line.contains("exec") {
            assert_eq!(Client::connect(&mut theirs).unwrap().read(0x24104, 4).unwrap(), [42, 0, 0, 0]);
        }
    }
    assert!(read(&path("copy.bin")) == large);
}

#[test]
fn registers_are_reached_with_risc_v_code() {
    let fel = |line: &str| barelink().args(["fel", "--sim"]).args(line.split(' ')).outcome();
    let output = fel("readl 0x020000c0 writel 0x020000c0 0xffff66ff readl 0x020000c0 sid wdreset").expect_success();
    assert_eq!(output, "0xffffffff\n0xffff66ff\n93000000:73696d75:6c617465:6400f133\n");
    assert_fails_with(&fel("wdreset version readl 0x20000"), &["does not answer"]);
    assert!(fel("--list").expect_success().contains("Allwinner F133"));
    assert!(fel("--progress clear 0x20000 0x22000").stderr.ends_with("100% of 136 KiB\n"));
}

#[test]
fn run_loads_an_elf_file_or_refuses_it_before_looking_for_a_board() {
    let (project, arm) = (Project::new("f133", "c"), Project::new("STM32F030F4", "c"));
    let run = |project: &Project| {
        project.barelink("build").outcome();
        project.barelink("fel --sim run build/debug/blink.elf").outcome()
    };
    assert!(run(&project).expect_success().contains("started at 0x24000"));
    assert_fails_with(&run(&arm), &["holds ARM code", "nothing was sent"]);
    for (origin, reason) in [("0x00042000", "boot ROM's own RAM"), ("0x40000000", "DRAM is not set up")] {
        let original = project.edit("link.ld", "0x00024000", origin);
        assert_fails_with(&run(&project), &[reason, "nothing was sent"]);
        project.write("link.ld", original);
    }
}

#[test]
fn no_device_says_what_to_check() {
    // No USB device has the number 0, so this can never reach a real board.
    assert_fails_with(
        &barelink().args(["fel", "--dev", "0:0", "version"]).outcome(),
        &["no device", "FEL button", "cable"],
    );
}
