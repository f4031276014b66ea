//! Random linker scripts: the usual output sections in about the usual order, each written in one of many styles.

use fastrand::Rng;

use super::{one_in, origins, pick};
use crate::Arch;

#[derive(Clone, Copy, PartialEq)]
enum Home {
    Flash,
    /// In RAM, with a load image in flash.
    Copied,
    Ram,
}

/// Name, input patterns, home, and one chance in how many that the script has it.
const SECTIONS: [(&str, &[&str], Home, u32); 14] = [
    (".vectors", &[".vectors", ".boot"], Home::Flash, 2),
    (".text", &[".text", ".text.*"], Home::Flash, 1),
    (".rodata", &[".rodata", ".rodata*"], Home::Flash, 1),
    (".ARM.exidx", &[".ARM.exidx*"], Home::Flash, 2),
    (".init_array", &[".init_array"], Home::Flash, 2),
    (".config", &[".config", "commands"], Home::Flash, 3),
    (".ramfunc", &[".ramfunc"], Home::Copied, 2),
    (".data", &[".data", ".data.*", ".sdata*"], Home::Copied, 1),
    (".tdata", &[".tdata"], Home::Copied, 2),
    (".tbss", &[".tbss"], Home::Ram, 2),
    (".ccmram", &[".ccmram"], Home::Copied, 3),
    (".bss", &[".sbss*", ".bss*", "COMMON"], Home::Ram, 1),
    (".noinit", &[".noinit", ".dma"], Home::Ram, 2),
    (".stack", &[], Home::Ram, 2),
];

struct Script<'a> {
    rng: &'a mut Rng,
    parts: Vec<String>,
    has_regions: bool,
    symbols: usize,
}

pub fn generate(rng: &mut Rng, arch: Arch) -> Vec<String> {
    let (flash, ram) = origins(rng, arch);
    let mut script = Script { has_regions: !one_in(rng, 5), rng, parts: vec!["ENTRY(f0)\n".to_owned()], symbols: 0 };
    if script.has_regions {
        let (rx, rw) = pick(script.rng, &[("", ""), ("(rx)", "(rwx)"), ("(rx)", "(rw)"), ("(rxai!w)", "(w!rx)")]);
        script.add(format!("MEMORY {{ FLASH {rx} : o = {flash:#x}, l = 64K RAM {rw} : o = {ram:#x}, l = 64K }}\n"));
    }
    script.add("PROVIDE(__aeabi_unwind_cpp_pr0 = 0);\n");
    script.add("SECTIONS {\n");
    let mut previous = None;
    for (name, patterns, home, odds) in SECTIONS {
        if !one_in(script.rng, odds) || one_in(script.rng, 12) {
            continue;
        }
        if !script.has_regions && previous.is_none_or(|it| it == Home::Flash && home != Home::Flash) {
            script.add(format!("flash_end = .; . = {:#x};\n", if home == Home::Flash { flash } else { ram }));
        }
        let is_first_copy = home == Home::Copied && previous == Some(Home::Flash);
        script.section(name, patterns, home, is_first_copy);
        if arch == Arch::RiscV && name == ".data" {
            script.add("__global_pointer$ = ADDR(.data) + 0x800;\n");
        }
        previous = Some(home);
    }
    script.add("}\n");
    script.parts
}

impl Script<'_> {
    fn add(&mut self, part: impl Into<String>) {
        self.parts.push(part.into());
    }

    fn maybe(&mut self, odds: u32, choices: &[&str]) {
        if one_in(self.rng, odds) {
            self.symbols += 1;
            let part = pick(self.rng, choices).replace("NAME", &format!("s{}", self.symbols));
            self.add(part + " ");
        }
    }

    fn section(&mut self, name: &str, patterns: &[&str], home: Home, is_first_copy: bool) {
        self.maybe(4, &[". = ALIGN(4);", ". = ALIGN(256);", "NAME = .;", "NAME = ALIGN(8);", ". += 12;"]);
        let kind = if home == Home::Ram { pick(self.rng, &["", "", "(NOLOAD)"]) } else { "" };
        let may_have_address = !self.has_regions || [".rodata", ".bss", ".stack"].contains(&name);
        let address = if may_have_address && one_in(self.rng, 5) { "ALIGN(16)" } else { "" };
        self.add(format!("{name} {address} {kind} : "));
        let has_load_address = is_first_copy && !self.has_regions;
        if has_load_address {
            self.add("AT(flash_end) ");
        }
        self.maybe(3, &["ALIGN(4)", "ALIGN(8)", "ALIGN(64)", "ALIGN_WITH_INPUT", "SUBALIGN(4)"]);
        self.add("{ ");
        for pattern in patterns {
            self.statements();
            let forms =
                ["*(@)", "*(@)", "KEEP(*(@))", "*(SORT(@))", "*(SORT_BY_ALIGNMENT(@))", "*(EXCLUDE_FILE(1.o) @)"];
            let form = pick(self.rng, &forms);
            // Nobody sorts or splits the unwind index.
            let form = if name == ".ARM.exidx" { forms[0] } else { form };
            self.add(form.replace('@', pattern) + " ");
        }
        self.statements();
        self.maybe(if patterns.is_empty() { 1 } else { 12 }, &[". += 0x100;", ". = . + 6;"]);
        // Nobody writes data into the thread-local block.
        if ![".tdata", ".tbss"].contains(&name) {
            self.maybe(if home == Home::Ram { 40 } else { 10 }, &["LONG(0)", "BYTE(1)", "LONG(f0)"]);
        }
        self.add("} ");
        if self.has_regions && !one_in(self.rng, 10) {
            self.add(if home == Home::Flash { "> FLASH " } else { "> RAM " });
            match home {
                Home::Copied if !one_in(self.rng, 8) => self.add("AT> FLASH "),
                Home::Ram => self.maybe(5, &["AT> RAM", "AT> FLASH"]),
                _ => self.maybe(10, &["AT> FLASH"]),
            }
        }
        self.maybe(12, &["=0xff", "=0x1234"]);
        self.add("\n");
        let facts = ["LOADADDR", "ADDR", "SIZEOF", "ALIGNOF"].map(|function| format!("NAME = {function}({name});"));
        self.maybe(2, &facts.each_ref().map(String::as_str));
    }

    fn statements(&mut self) {
        self.maybe(3, &[". = ALIGN(4);", ". = ALIGN(8);", ". = ALIGN(32);"]);
        self.maybe(3, &["NAME = .;", "NAME = .;", "PROVIDE(NAME = .);", "NAME = ABSOLUTE(.);"]);
    }
}
