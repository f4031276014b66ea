//! Seeded random programs print the same with and without `--shrink`. `SHRINK_SEEDS=N` tries more of them.
//!
//! They are built from few kinds of statement, so that runs and whole functions repeat. They call through pointers,
//! compare those pointers, and leave by `longjmp`, or by exceptions past destructors.

use std::fmt::Write;

use barelink_testkit::{Arch, Case, entries, file_name, firmware, read, scratch, write};

use crate::{Linked, cases};

const FUNCTIONS: u64 = 40;

struct Random(u64);

impl Random {
    fn below(&mut self, limit: u64) -> u64 {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) % limit
    }

    fn pick<'p>(&mut self, choices: &[&'p str]) -> &'p str {
        choices[self.below(choices.len() as u64) as usize]
    }

    /// A statement of function `own`, which may call those before it.
    fn statement(&mut self, own: u64, depth: u32) -> String {
        let [x, y] = [(); 2].map(|()| self.pick(&["a", "b", "c", "d"]));
        let (number, cell) = (self.pick(&["3", "77", "4097", "0x12345"]), self.below(4));
        let callee = self.below(own.max(1));
        match self.below(if depth > 1 { 11 } else { 14 }) {
            0 => format!("{x} = {x} * {number} + ({y} >> 3);"),
            1 => format!("cells[{cell}] += {x} ^ {number};"),
            2 => format!("{x} ^= cells[{y} & 3] + squares[{x} & 7];"),
            3 => format!("wide = wide * {number} + {x}; {y} += wide >> 29;"),
            4 => format!("{x} += length(\"{}\");", self.pick(&["one", "stone", "milestone", "mile"])),
            5 => format!("{x} += (unsigned)(({y} & 255) * 1.5);"),
            6 | 7 if own > 0 => format!("if (fuel && fuel--) {x} += f{callee}({y}, {number});"),
            8 => format!("if (fuel && fuel--) {x} += table[{y} % 8]({x}, {y}) + (table[{x} % 8] == table[{cell}]);"),
            9 => format!("if ({x} % 61 == 0) LEAVE({y});"),
            // So many values across a call that GCC keeps some in the temporaries that the callee leaves alone.
            6..=10 => {
                let loads: String = (0..20).map(|it| format!("unsigned v{it} = cells[{}] + {it}; ", it % 4)).collect();
                let sum: String = (0..20).map(|it| format!(" + v{it} * cells[{}]", it % 4)).collect();
                format!("{{ {loads}{x} = mix{cell}({x}); {x} = {x}{sum}; }}")
            }
            11 => {
                format!("if ({x} & 4) {{ {} }} else {{ {} }}", self.block(own, depth + 1), self.block(own, depth + 1))
            }
            12 => format!("for (unsigned i = 0; i < ({x} & 3); i++) {{ {} }}", self.block(own, depth + 1)),
            _ => {
                let arms: String =
                    (0..6).map(|arm| format!("case {arm}: {} break; ", self.statement(own, 2))).collect();
                format!("switch ({x} % 7) {{ {arms}}}")
            }
        }
    }

    fn block(&mut self, own: u64, depth: u32) -> String {
        (0..=self.below(if depth == 0 { 6 } else { 2 })).map(|_| self.statement(own, depth) + "\n").collect()
    }

    fn program(&mut self) -> String {
        let (mut text, mut body) = (include_str!("random.h").to_owned(), String::new());
        for own in 0..FUNCTIONS {
            if own == 0 || self.below(4) > 0 {
                body = self.block(own, 0);
            }
            let head = format!("{} unsigned f{own}(unsigned a, unsigned b)", self.pick(&["static", ""]));
            writeln!(text, "{head} {{ GUARD unsigned c = a + b, d = a ^ b;\n{body} return a + b * c - d; }}").unwrap();
        }
        let mut names = |count| (0..count).map(|_| format!("f{}, ", self.below(FUNCTIONS))).collect::<String>();
        writeln!(text, "Function volatile table[8] = {{{}}}, roots[24] = {{{}}};", names(8), names(24)).unwrap();
        text
    }
}

/// Whether a symbol is `f` and a number, in C or in C++.
fn is_generated(symbol: &str) -> bool {
    (0..FUNCTIONS).map(|own| format!("f{own}")).any(|name| symbol == name || symbol.ends_with(&format!("{name}jj")))
}

/// `base` is a firmware whose `main` source is replaced.
fn compare(base: Case, flags: &[&str]) {
    let seeds = std::env::var("SHRINK_SEEDS").map_or(flags.len(), |count| count.parse().unwrap());
    let mut changed = 0;
    for (seed, flags) in flags.iter().cycle().take(seeds).enumerate() {
        let folder = scratch();
        let source = base.sources.iter().find(|source| source.starts_with("main.")).unwrap();
        write(&folder.path().join(source), Random(seed as u64 * 100 + base.name.len() as u64).program());
        for script in
            base.uses.iter().map(String::as_str).chain(["."]).flat_map(|used| entries(&base.folder.join(used)))
        {
            if script.extension().is_some_and(|ending| ending == "ld") {
                write(&folder.path().join(file_name(&script)), read(&script));
            }
        }
        let mut case = Case {
            uses: base.uses.iter().map(|used| base.folder.join(used).display().to_string()).collect(),
            sources: base.sources.iter().filter(|it| *it == source || it.ends_with(".c")).cloned().collect(),
            folder: folder.path().to_owned(),
            ..base.clone()
        };
        case.sources.iter_mut().filter(|it| *it == source).for_each(|it| *it += &format!(" -fno-inline -g0 {flags}"));
        let build = case.build();
        let (plain, shrunk) = (Linked::new(&build, &[]), Linked::new(&build, &["--shrink"]));
        let [expected, found] = [&plain, &shrunk].map(|linked| build.case.target.boot(&linked.file));
        assert_eq!(expected.lines().count(), 24);
        assert_eq!(found, expected, "seed {seed} for {} with {flags}", base.name);
        // The library alone would give savings, so they are looked for in the program's own functions.
        changed += usize::from(match build.case.target.arch {
            Arch::Arm => shrunk.record().folds.iter().any(|fold| is_generated(&fold.name)),
            Arch::RiscV => shrunk.users_of_outlined_code(&build).iter().any(|name| is_generated(name)),
        });
    }
    assert!(2 * changed > seeds, "{}: {changed} of {seeds} programs were changed", base.name);
}

#[test]
fn riscv_32() {
    compare(firmware("picolibc-rv32"), &["-O2", "-Os -msave-restore", "-O0 -fno-function-sections"]);
    compare(firmware("picolibc-rv32e"), &["-Os"]);
    compare(firmware("picolibc-rv32-clang"), &["-O2 -mno-relax"]);
}

#[test]
fn riscv_64() {
    compare(firmware("picolibc-rv64gc"), &["-O2 -fno-omit-frame-pointer"]);
}

#[test]
fn riscv_with_exception_tables() {
    let base = |name: &str| cases("unwinding").into_iter().find(|case| case.name.ends_with(name)).unwrap();
    compare(base("rv32"), &["-O2 -fexceptions"]);
    compare(base("rv32-clang"), &["-Os -fexceptions -mno-relax"]);
}

#[test]
fn arm() {
    compare(firmware("printf-m0-nano"), &["-Os -fno-ipa-icf"]);
    compare(firmware("iostream-m4f"), &["-O1"]);
}
