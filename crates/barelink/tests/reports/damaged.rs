//! Cut and corrupt inputs end in exit 0, or in exit 1 with a message: no panic, no hang, no huge allocation.
//!
//! `BARELINK_MUTANTS=N` tries N mutants of each file instead of a few dozen.

use std::os::unix::fs::FileExt;
use std::time::Duration;

use barelink_testkit::{Run, Target, cached, read, target_folder, workspace_root, write};

use crate::Project;

const CAPPED: &str = "prlimit --as=1000000000 --fsize=100000000 ld";
const EDGES: [u32; 12] = [0, 1, 2, 3, 8, 0xff, 0xfff1, 0xffff, 1 << 28, 0x7fff_ffff, 1 << 31, u32::MAX];
const WORDS: &str = "( ) { } ; , = . : \" /* * - / % << 0 -1 0xffffffffffffffff 0x80000000 @arguments ALIGN(0x40000000) \
    SUBALIGN(0x40000000) AT(-1) (NOLOAD) .=-1; .+=0x70000000; FILL(1) LONG(.) INCLUDE /DISCARD/ SIZEOF_HEADERS -r -pie -N -q";
const LIBRARY: &str = "
    struct Base { virtual int step(int) = 0; };
    struct Counter : Base { int step(int by) override { if (by < 0) throw by; return total += by; } int total = 1; };
    thread_local int local = 2; int zeroed[9]; extern int absent __attribute__((weak));
    const char *name(int at) { return at ? \"first name\" : \"name\"; }
    __attribute__((section(\".ramfunc\"), noinline)) int far(int at) { return zeroed[at] + absent; }
    Base *made() { static Counter counter; return &counter; }
    extern \"C\" int _start(int at) { return made()->step(far(at)) + *name(at) + local; }";

struct Random(u64);

impl Random {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % bound.max(1)
    }

    fn mutate(&mut self, original: &[u8]) -> Vec<u8> {
        let (mut bytes, is_text) = (original.to_vec(), !original.contains(&0));
        for _ in 0..=self.below(3) {
            let length = bytes.len();
            // Headers and tables are at the two ends of a file.
            let at = [self.below(length), self.below(length.min(256)), length - self.below(length / 2)][self.below(3)];
            let (at, end) = (at.min(length), (at + self.below(12)).min(length));
            match self.below(16) {
                0 => bytes.truncate(at),
                1..=3 if at < length => bytes[at] ^= 1 << self.below(8),
                4..=6 if at < length => bytes[at] = self.below(if is_text { 128 } else { 64 }) as u8,
                7..=9 if is_text => drop(bytes.drain(at..end)),
                _ if is_text => {
                    let words: Vec<_> = WORDS.split(' ').collect();
                    let gap = bytes[at..].iter().position(|&byte| byte == b' ').map_or(at, |space| at + space);
                    bytes.splice(gap..gap, format!(" {} ", words[self.below(words.len())]).bytes());
                }
                _ => {
                    let edge = EDGES[self.below(EDGES.len())].to_le_bytes();
                    bytes[at & !3..].iter_mut().zip(edge).for_each(|(byte, new)| *byte = new);
                }
            }
        }
        bytes
    }
}

fn project(target: &str) -> Project {
    let project = Project::new();
    let object = cached("library.o", (target, LIBRARY), |object| {
        project.write("library.cpp", LIBRARY);
        let mut gcc = Target::named(target).gcc();
        gcc.args(["-Os", "-g1", "-ffunction-sections", "-fno-threadsafe-statics", "-c", "library.cpp", "-o"]);
        gcc.arg(object).arg(format!("-fdebug-prefix-map={}=.", project.0.path().display()));
        gcc.current_dir(project.0.path()).run();
    });
    project.write("main.o", read(&object));
    project.command(&format!("{} rcsD libmain.a main.o", Target::named(target).arch.program("ar"))).run();
    // From a low address, a call reaches a function that stays undefined.
    let script = String::from_utf8(read(&workspace_root().join("tests/link/common/plain.ld"))).unwrap();
    project.write("link.ld", script.replace("0x08000000", "0x1000"));
    project
}

/// Links mutants of the file `name` with each of `lines` in turn.
fn survives(project: &Project, name: &str, lines: &[&str]) {
    let count = std::env::var("BARELINK_MUTANTS").map_or(60, |count| count.parse().unwrap());
    let (original, mut faults) = (project.read(name), Vec::new());
    let link = |line: &str| project.command(&format!("{CAPPED} -o fw {line}")).outcome_within(Duration::from_secs(60));
    assert!(link(lines[0]).succeeded(), "{}", link(lines[0]));
    let mut random = Random(original.len() as u64);
    for (number, line) in lines.iter().cycle().take(count).enumerate() {
        let mutant = random.mutate(&original);
        project.write(name, &mutant);
        let outcome = link(line);
        let is_refusal = outcome.code == Some(1) && outcome.stderr.contains("error[") && !project.path("fw").exists();
        if !outcome.succeeded() && !is_refusal {
            let kept = target_folder("mutants").join(format!("{}-{number}-{name}", original.len()));
            write(&kept, mutant);
            faults.push(format!("{}: {outcome}", kept.display()));
        }
        _ = std::fs::remove_file(project.path("fw"));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

const OBJECT_LINES: [&str; 5] = [
    "-T link.ld main.o --unresolved-symbols=ignore-all",
    "-T link.ld main.o --gc-sections -M --cref --why-live=* --print-gc-sections",
    "main.o --warn-unresolved-symbols --eh-frame-hdr --emit-relocs --build-id",
    "-r main.o",
    "-T link.ld main.o main.o",
];

#[test]
fn arm_objects() {
    survives(&project("m4"), "main.o", &OBJECT_LINES);
}

#[test]
fn riscv_objects() {
    survives(&project("rv32"), "main.o", &OBJECT_LINES);
    survives(&project("rv64"), "main.o", &OBJECT_LINES);
}

#[test]
fn a_huge_alignment_or_zeroed_input_needs_no_memory() {
    let project = Project::new();
    let rules = "main.o(.text) wide.o(.bss) wide.o(.data)";
    project
        .write("link.ld", format!("SECTIONS {{ .all 0 : SUBALIGN(0x40000000) {{ {rules} }} /DISCARD/ : {{ *(*) }} }}"));
    project.assemble("wide.o", ".bss; .zero 0x40000000; .data; .ascii \"last\"");
    project.command("prlimit --as=1000000000 ld -T link.ld main.o wide.o -o fw --no-check").run();
    // The file is sparse, and its first section starts on its second page.
    let mut found = [0; 4];
    std::fs::File::open(project.path("fw")).unwrap().read_exact_at(&mut found, 0x8000_1000).unwrap();
    assert_eq!(&found, b"last");
}

#[test]
fn archives() {
    let lines = ["-T link.ld -L. -lmain --unresolved-symbols=ignore-all", "-T link.ld --whole-archive libmain.a -M"];
    survives(&project("m4"), "libmain.a", &lines);
}

#[test]
fn scripts() {
    let lines = ["-T link.ld main.o --unresolved-symbols=ignore-all -M --print-memory-usage"];
    survives(&project("rv64"), "link.ld", &lines);
    let project = project("m4");
    project.write("link.ld", read(&workspace_root().join("tests/link/map-statements/link.ld")));
    survives(&project, "link.ld", &["-T link.ld main.o --gc-sections -e 0 -M"]);
}

#[test]
fn response_files() {
    let project = project("m4");
    let arguments = "-T link.ld 'main.o' --unresolved-symbols=ignore-all \"--defsym=size=4 * 1K\" -z max-page-size=16 \
        --section-start .bss=0x20001000 --start-group -L . -lmain --end-group --wrap far -u name -Ttext 0x1100";
    project.write("arguments", arguments);
    survives(&project, "arguments", &["@arguments"]);
}
