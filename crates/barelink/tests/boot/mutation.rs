//! Breaks a working program at random, and compares the verdict with what QEMU does when it is given only the flash
//! image and its RAM is full of junk.
//!
//! `BARELINK_MUTANTS=600 cargo test -p barelink --test boot -- mutants` runs more of them and prints the rates.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::time::Duration;

use barelink_testkit::{Linker, Run, tool, write};
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

use crate::project::Project;
use crate::{BARELINK, check_json};

const MUTANTS_IN_CI: usize = 60;
/// A sound program ends within a few thousand instructions; the rest is for a busy machine.
const HANG: Duration = Duration::from_secs(3);
/// For a program that is expected to end, waiting longer costs nothing.
const PATIENCE: Duration = Duration::from_secs(20);
const FLASH_SIZE: u64 = 64 << 10;
const RAM_SIZE: u64 = 16 << 10;

struct Board {
    core: &'static str,
    start: &'static str,
    qemu: &'static str,
    flash: u64,
    ram: u64,
}

#[rustfmt::skip]
const BOARDS: [Board; 3] = [
    Board { core: "-mcpu=cortex-m0 -mthumb", start: "cortex-m.S", qemu: "qemu-system-arm -M microbit", flash: 0, ram: 0x2000_0000 },
    Board { core: "-mcpu=cortex-m4 -mthumb -mfpu=fpv4-sp-d16 -mfloat-abi=hard", start: "cortex-m.S",
            qemu: "qemu-system-arm -M mps2-an386", flash: 0, ram: 0x2000_0000 },
    Board { core: "-march=rv32imafc -mabi=ilp32f", start: "riscv.S",
            qemu: "qemu-system-riscv32 -M virt -bios none", flash: 0x8000_0000, ram: 0x8010_0000 },
];

/// Words of the script that a mutation can drop.
const DROPPABLE: [&str; 11] = [
    "KEEP",
    " AT> FLASH",
    " ALIGN(4) ",
    ". = ALIGN(4);",
    "*(.sdata*)",
    "*(.sbss*)",
    "*(.ramfunc)",
    "*(.data*)",
    "*(.bss*)",
    "KEEP(*(SORT(.init_array.*)))",
    "*(.srodata*)",
];
const BOUNDS: [&str; 8] = ["_sdata", "_edata", "_sidata", "_sbss", "_ebss", "_sinit", "_einit", "_estack"];

fn pick<'a, T>(random: &mut TestRng, items: &'a [T]) -> &'a T {
    &items[random.random_range(0..items.len())]
}

impl Board {
    fn project(&self) -> Project {
        let mut project =
            Project::board("self-test").edited(&[["build", "CORE", self.core], ["build", "START", self.start]]);
        let Self { flash, ram, .. } = self;
        let regions =
            format!("FLASH : ORIGIN = {flash}, LENGTH = {FLASH_SIZE}\nRAM : ORIGIN = {ram}, LENGTH = {RAM_SIZE}");
        project.files.insert("memory.ld".into(), format!("MEMORY {{ {regions} }}"));
        project
    }

    /// Changes one thing, and says what.
    fn mutate(&self, project: &mut Project, random: &mut TestRng) -> String {
        let kind = random.random_range(0..8);
        let text = project.files.get_mut(if kind < 3 { self.start } else { "link.ld" }).expect("the file exists");
        let mut lines: Vec<String> = text.lines().map(String::from).collect();
        let is_movable = |line: &str| line.ends_with("step */") || line.ends_with("FLASH") || line.ends_with("> RAM");
        let movable: Vec<usize> = (0..lines.len()).filter(|&index| is_movable(&lines[index])).collect();
        let (one, other, bound) = (*pick(random, &movable), *pick(random, &movable), *pick(random, &BOUNDS));
        let (old, new) = match kind {
            0 => (lines[one].clone(), String::new()),
            1 | 3 => {
                lines.swap(one, other);
                *text = lines.join("\n") + "\n";
                return format!("swap {:.40} and {:.40}", lines[one].trim(), lines[other].trim());
            }
            2 => (bound.into(), (*pick(random, &BOUNDS)).into()),
            4 | 5 => (String::from(*pick(random, &DROPPABLE)), " ".into()),
            _ => {
                let distance = pick(random, &[-16200, -64, -16, -8, -4, -1, 2, 4, 8, 16, 64]);
                (format!("{bound} = "), format!("{bound} = {distance} + "))
            }
        };
        let places: Vec<usize> = text.match_indices(&old).map(|(at, _)| at).collect();
        if !places.is_empty() {
            let at = *pick(random, &places);
            text.replace_range(at..at + old.len(), &new);
            // A pattern in brackets is not valid without its `KEEP`.
            *text = text.replace(" (*(.vectors))", "*(.vectors)").replace(" (*(.init_array))", " *(.init_array)");
            *text = text.replace(" (*(SORT(.init_array.*)))", " *(SORT(.init_array.*))");
        }
        format!("{old:.60} => {new}")
    }

    fn boots(&self, project: &Project, elf: &Path, limit: Duration, random: &mut TestRng) -> bool {
        let folder = elf.with_file_name(".");
        // A flasher writes only what is stored in flash.
        let headers = project.arch().tool("objdump").arg("-h").arg(elf).run();
        let mut objcopy = project.arch().tool("objcopy");
        for row in headers.lines().map(|line| line.split_whitespace().collect::<Vec<_>>()).filter(|row| row.len() == 7)
        {
            if u64::from_str_radix(row[4], 16).is_ok_and(|address| address >= self.ram) {
                objcopy.args(["-R", row[1]]);
            }
        }
        objcopy.current_dir(&folder).args(["-O", "binary"]).arg(elf).arg("flash.bin").run();
        write(&folder.join("junk.bin"), (0..RAM_SIZE).map(|_| random.random_range(1..=255)).collect::<Vec<u8>>());
        let mut words = self.qemu.split(' ');
        let mut qemu = tool(words.next().expect("the line names a program"));
        qemu.current_dir(&folder)
            .args(words)
            .args("-nic none -display none -monitor none -serial null -semihosting".split(' '));
        for (file, address) in [("flash.bin", self.flash), ("junk.bin", self.ram)] {
            qemu.args(["-device", &format!("loader,file={file},addr={address},force-raw=on")]);
        }
        qemu.outcome_within(limit).succeeded()
    }
}

pub fn verdicts_agree_with_qemu() {
    let count = std::env::var("BARELINK_MUTANTS").map_or(MUTANTS_IN_CI, |count| count.parse().expect("a number"));
    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[7; 32]);
    let (mut seen, mut outcomes) = (BTreeSet::new(), BTreeMap::<_, Vec<String>>::new());
    let mut done = 0;
    for (round, board) in BOARDS.iter().cycle().enumerate().take(count * 20) {
        let mut project = board.project();
        let change = if round < BOARDS.len() { "none".into() } else { board.mutate(&mut project, &mut random) };
        if done == count || !seen.insert(project.files.clone()) {
            continue;
        }
        let compiled = project.compile(&[]);
        let (elf, link) = compiled.link(&Linker::Gnu, &[]);
        if !link.succeeded() {
            continue;
        }
        done += 1;
        let of_check = check_json(&elf, &["--script=link.ld"])["verdict"].as_str().expect("a verdict").to_owned();
        let boots = board.boots(&project, &elf, if of_check == "pass" { PATIENCE } else { HANG }, &mut random);
        assert!(boots || change != "none", "the sound program fails in {}", board.qemu);
        let (_, link) = compiled.link(&Linker::barelink(BARELINK), &["--check"]);
        let of_link = [("error[B0", "fault"), ("[B024]", "unknown")].into_iter().find(|it| link.stderr.contains(it.0));
        for (command, verdict) in [("check", of_check), ("ld --check", of_link.map_or("pass", |it| it.1).into())] {
            outcomes.entry((command, boots, verdict)).or_default().push(format!("{:.16}: {change}", board.core));
        }
    }
    for ((command, boots, verdict), changes) in &outcomes {
        println!(
            "barelink {command}: {verdict} on {} that {} in QEMU",
            changes.len(),
            if *boots { "boot" } else { "fail" }
        );
        if verdict != if *boots { "pass" } else { "fault" } {
            changes.iter().for_each(|change| println!("    {change}"));
        }
    }
    let total = |boots: bool, verdict: &str| outcomes.get(&("ld --check", boots, verdict.into())).map_or(0, Vec::len);
    assert!(
        total(false, "fault") >= 10 * (total(false, "pass") + total(false, "unknown")).max(1),
        "too few were caught"
    );
    // QEMU forgives some real faults, such as a stack just past the RAM that the script declares.
    assert!(total(true, "pass") >= 2 * total(true, "fault").max(1), "too many were refused");
}
