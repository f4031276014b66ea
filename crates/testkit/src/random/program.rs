//! Random assembly files: functions that call each other, data of every kind, strings, and sections no script names.

use fastrand::Rng;

use super::{one_in, pick};
use crate::{Arch, Target};

/// Name, flags and type. A name that ends in a dot gets the symbol's name added.
const DATA_SECTIONS: [(&str, &str, &str); 17] = [
    (".rodata", "a", "progbits"),
    (".rodata.", "a", "progbits"),
    (".data", "aw", "progbits"),
    (".data.", "aw", "progbits"),
    (".sdata.", "aw", "progbits"),
    (".bss", "aw", "nobits"),
    (".bss.", "aw", "nobits"),
    (".sbss.", "aw", "nobits"),
    (".noinit", "aw", "nobits"),
    (".init_array", "aw", "init_array"),
    (".config", "a", "progbits"),
    ("commands", "a", "progbits"),
    (".ccmram", "aw", "progbits"),
    (".dma", "aw", "nobits"),
    (".tdata", "awT", "progbits"),
    (".tbss", "awT", "nobits"),
    (".note.version", "a", "note"),
];
const CODE_SECTIONS: [&str; 6] = [".text", ".text.", ".text.", ".text.", ".ramfunc", ".boot"];
const STRINGS: [&str; 8] = ["", "r", "error", "read error", "timeout", "out", "write timeout", "ok"];

struct Program<'a> {
    rng: &'a mut Rng,
    target: Target,
    functions: usize,
    variables: usize,
}

pub fn generate(rng: &mut Rng, target: Target) -> Vec<Vec<String>> {
    let prelude = if target.arch == Arch::Arm { ".syntax unified\n" } else { "" };
    let mut files = vec![vec![format!("{prelude}.weak absent\n")]; rng.usize(1..4)];
    let mut program = Program { functions: rng.usize(2..9), variables: rng.usize(2..12), rng, target };
    for index in 0..program.functions + program.variables {
        let parts = match index.checked_sub(program.functions) {
            None => program.function(index),
            Some(index) => program.variable(index),
        };
        let file = program.rng.usize(..files.len());
        files[file].extend(parts);
    }
    files
}

fn section_name(name: &str, symbol: &str) -> String {
    if name.ends_with('.') { format!("{name}{symbol}") } else { name.to_owned() }
}

impl Program<'_> {
    fn any_function(&mut self) -> String {
        if one_in(self.rng, 12) { "absent".to_owned() } else { format!("f{}", self.rng.usize(..self.functions)) }
    }

    fn any_variable(&mut self) -> String {
        format!("v{}", self.rng.usize(..self.variables))
    }

    fn function(&mut self, index: usize) -> Vec<String> {
        let name = format!("f{index}");
        let section = section_name(pick(self.rng, &CODE_SECTIONS), &name);
        let is_arm = self.target.arch == Arch::Arm;
        let is_thumb = self.target.flags.contains("-mthumb") || self.rng.bool();
        let state = if !is_arm {
            ""
        } else if is_thumb {
            ".thumb; "
        } else {
            ".arm; "
        };
        let align = pick(self.rng, &[4, 4, 4, 8, 16]);
        let mut parts = vec![
            format!(".section {section},\"ax\"\n"),
            format!("{state}.balign {align}; .global {name}; .type {name},%function; {name}: nop\n"),
        ];
        for _ in 0..self.rng.usize(..7) {
            parts.push(if is_arm { self.arm_code(is_thumb) } else { self.riscv_code() } + "\n");
        }
        if is_arm && one_in(self.rng, 3) {
            let unwinding = pick(self.rng, &[".cantunwind", ".save {r4,lr}", ".pad #8"]);
            parts.push(format!(".fnstart; {unwinding}; nop; .fnend\n"));
        }
        parts
    }

    fn arm_code(&mut self, is_thumb: bool) -> String {
        let can_jump_far = !is_thumb || !["m0", "arm7"].contains(&self.target.name);
        match self.rng.u32(..5) {
            0 | 1 => format!("bl {}", self.any_function()),
            2 if can_jump_far => format!("b{} {}", if is_thumb { ".w" } else { "" }, self.any_function()),
            3 => format!("ldr r0,={}; .ltorg", self.any_variable()),
            _ => "nop".to_owned(),
        }
    }

    fn riscv_code(&mut self) -> String {
        let (function, variable) = (self.any_function(), self.any_variable());
        match self.rng.u32(..9) {
            0 | 1 => format!("call {function}"),
            2 => format!("tail {function}"),
            3 => format!("lui a0,%hi({variable}); lw a0,%lo({variable})(a0)"),
            4 => format!("lla a1,{variable}"),
            5 => format!("sw a1,{variable},a2"),
            6 => format!(".balign {}", pick(self.rng, &[4, 8, 16])),
            7 => format!(".fill {},4,0x13", pick(self.rng, &[1, 60, 250, 500])),
            _ => "nop".to_owned(),
        }
    }

    fn variable(&mut self, index: usize) -> Vec<String> {
        let name = format!("v{index}");
        if one_in(self.rng, 5) {
            let align = pick(self.rng, &[1, 1, 4]);
            let mut parts = vec![format!(".section .rodata.str1.{align},\"aMS\",%progbits,1\n")];
            for number in 0..self.rng.usize(1..4) {
                let text = pick(self.rng, &STRINGS);
                parts.push(format!(".balign {align}; {name}_{number}: .asciz \"{text}\"\n"));
            }
            parts.push(format!(".section .rodata.{name},\"a\"; .balign 4; .global {name}; {name}: .word {name}_0\n"));
            return parts;
        }
        let (section, flags, kind) = pick(self.rng, &DATA_SECTIONS);
        let (align, size) = (pick(self.rng, &[1, 2, 4, 4, 8, 32]), pick(self.rng, &[0, 1, 4, 6, 20, 100, 2100]));
        let contents = match kind {
            "nobits" => format!(".zero {size}"),
            "note" => ".word 4,4,1; .asciz \"ver\"; .word 7".to_owned(),
            _ if one_in(self.rng, 3) => format!(".4byte {},{}", self.any_function(), self.any_variable()),
            _ => format!(".fill {size},1,{}", index + 1),
        };
        let header = format!(".section {},\"{flags}\",%{kind}\n", section_name(section, &name));
        // Code cannot take a thread-local variable's address directly, so an ordinary one stands in.
        let (label, stand_in) = match flags.contains('T') {
            true => (format!("local{index}"), format!(".bss; .global {name}; {name}: .zero 4\n")),
            false => (name, String::new()),
        };
        vec![header, format!(".balign {align}; .global {label}; {label}:\n"), contents + "\n", stand_in]
    }
}
