//! What may be done to each section, from the rule that places it and from the symbols in it.
//!
//! A script says "any order will do" with a catch-all pattern such as `*(.text.*)`. `KEEP`, `SORT`, a file name or a
//! narrower pattern say that the list is a table, or that its place matters. A compiler says the same of a section by
//! filling it with sized functions and objects; hand-written code may run on into the next section, or count its bytes.

use barelink_image::elf::abi;
use barelink_script::ast::{Expr, InputRule, SortKey};

use super::riscv::is_compressed;
use super::work::Work;
use crate::bytes::{Bytes, Map, Set};
use crate::ids::{Id, IdVec, SectionId, SymbolId};
use crate::input::{Flags, Object, Role};
use crate::plan::{Output, Part, Traits};
use crate::symbols::Definition;

/// The names that compilers use, alone or with a dot and a symbol after them.
#[rustfmt::skip]
const ORDINARY: [&str; 25] = [
    ".text", ".text.unlikely", ".text.startup", ".text.hot", ".text.exit",
    ".rodata", ".rodata.str", ".rodata.str1", ".rodata.cst",
    ".srodata", ".srodata.cst2", ".srodata.cst4", ".srodata.cst8", ".srodata.cst16",
    ".data", ".data.rel.ro", ".data.rel", ".data.rel.local", ".data.rel.ro.local", ".sdata", ".sdata2",
    ".bss", ".sbss", ".ARM.extab", ".gcc_except_table",
];

#[derive(Clone, Copy)]
pub struct Named {
    pub name: Bytes,
    pub offset: u64,
    pub size: u64,
    pub kind: abi::SymbolType,
    pub thumb: bool,
    pub global: Option<SymbolId>,
}

#[derive(Clone, Default)]
pub struct Facts {
    /// Sections of one zone are interchangeable: they are in the same memory, with no script symbol between them.
    /// `None` for a section that is part of a table.
    pub zone: Option<u32>,
    /// A catch-all pattern takes it, though perhaps a sorting one.
    pub is_ordinary: bool,
    /// A compiler made all of it.
    pub is_compiled: bool,
    /// It must keep its place among its neighbours.
    pub is_fixed: bool,
    /// It branches to the section after it, with a short reach.
    pub leads_next: bool,
    /// A mapping symbol says that not all of it is instructions, or that some must not be compressed.
    pub is_laid_out_by_hand: bool,
    /// The script or an option names something in it.
    pub is_exported: bool,
    /// By offset, without the assembler's own labels.
    pub symbols: Vec<Named>,
}

impl Facts {
    /// Whether its contents may be rewritten.
    pub fn is_open(&self) -> bool {
        self.zone.is_some() && self.is_compiled
    }

    /// Whether it may also go elsewhere in its zone.
    pub fn is_free(&self) -> bool {
        self.is_open() && !self.is_fixed
    }
}

pub type Survey = IdVec<SectionId, Facts>;

/// `flash` is the size of the plain image.
pub fn survey(work: &Work, flash: u64) -> Survey {
    let mut facts = Survey::filled(Facts::default(), work.loaded.inputs.sections.len());
    work.loaded.inputs.files.iter().for_each(|file| note_symbols(work, file, &mut facts));
    note_rules(work, &mut facts);
    note_script_symbols(work, &mut facts);
    note_short_reaches(work, flash, &mut facts);
    note_end_markers(work, &mut facts);
    facts
}

/// The facts of a section that a technique adds next to `like`.
pub fn admit(facts: &mut Survey, id: SectionId, like: SectionId) {
    let new = Facts { zone: facts[like].zone, is_ordinary: true, is_compiled: true, ..Facts::default() };
    facts.resize_with(id.index() + 1, Facts::default);
    facts[id] = new;
}

fn is_stem(name: &[u8]) -> bool {
    ORDINARY.iter().any(|stem| stem.as_bytes() == name)
}

pub fn has_ordinary_name(name: &[u8]) -> bool {
    let stems = [".text", ".rodata", ".srodata", ".data", ".sdata", ".sdata2", ".bss", ".sbss", ".ARM.extab"];
    let follows = |stem: &str| matches!(name.strip_prefix(stem.as_bytes()), Some([] | [b'.', ..]));
    stems.into_iter().chain([".gcc_except_table"]).any(follows)
}

fn note_symbols(work: &Work, file: &Object, facts: &mut Survey) {
    let is_wanted = |id: SectionId| work.plan.is_placed(id) && work.section(id).is_allocated();
    if !file.sections().any(is_wanted) {
        return;
    }
    let (mut has_source, mut has_assembly) = (false, false);
    for (index, symbol) in file.symbols() {
        if symbol.kind == abi::STT_FILE {
            let ending = file.symbol_name(&symbol).rsplit(|&byte| byte == b'.').next().unwrap_or_default();
            has_source = true;
            has_assembly |= [&b"s"[..], b"sx", b"asm", b"o", b"obj"].iter().any(|own| ending.eq_ignore_ascii_case(own));
        }
        if symbol.kind == abi::STT_SECTION || symbol.name_offset == 0 || file.name_starts_with(&symbol, b".L") {
            continue;
        }
        let Some(id) = Definition::of(file, &symbol).section().filter(|&id| is_wanted(id)) else { continue };
        let (name, global) = (file.symbol_name(&symbol), file.global(index));
        match name {
            [b'$', state, isa @ ..] if symbol.kind == abi::STT_NOTYPE => {
                let lacks = |extension: &[u8]| !isa.windows(extension.len()).any(|part| part == extension);
                let is_widened = isa.starts_with(b"rv") && lacks(b"_c2") && lacks(b"_zca") && is_compressed(work, id);
                facts[id].is_laid_out_by_hand |= *state == b'd' || is_widened;
            }
            [] => {}
            _ => {
                let Definition { value: offset, kind, thumb, .. } = Definition::of(file, &symbol);
                facts[id].symbols.push(Named { name, offset, size: symbol.size, kind, thumb, global });
            }
        }
    }
    for id in file.sections().filter(|&id| is_wanted(id)) {
        let (section, symbols) = (work.section(id), &mut facts[id].symbols);
        symbols.sort_by_key(|symbol| (symbol.offset, u64::MAX - symbol.size, symbol.global.is_none()));
        let kind = if section.is_code() { abi::STT_FUNC } else { abi::STT_OBJECT };
        // Some aliases have no size. An object without one is a marker for what follows it.
        let is_sized = |(index, symbol): (usize, &Named)| {
            symbol.kind == kind && (symbol.size > 0 || (index > 0 && symbols[index - 1].offset == symbol.offset))
        };
        let is_covered = !section.is_code() || symbols.first().is_some_and(|first| first.offset == 0);
        // A name from an attribute gathers things for a purpose that the linker cannot see.
        let has_own_name = symbols.is_empty()
            || is_stem(section.name)
            || symbols.iter().any(|symbol| section.name.ends_with(symbol.name))
            || section.name.windows(3).any(|part| part == b"..L");
        let is_hollow = section.size == 0 && symbols.is_empty();
        let is_regular = has_source && !has_assembly && is_covered && symbols.iter().enumerate().all(is_sized);
        facts[id].is_compiled = section.role == Role::Plain
            && !section.flags.has(Flags::RETAIN | Flags::THREAD_LOCAL | Flags::LINK_ORDER)
            && (is_hollow || (is_regular && has_own_name));
    }
}

/// For each pattern of a rule, whether it takes everything of an ordinary kind.
fn catch_alls(rule: &InputRule) -> Vec<bool> {
    let is_catch_all = |glob: &[u8]| {
        let stem = glob.strip_suffix(b"*").unwrap_or(glob);
        !rule.keep && rule.file == b"*" && is_stem(stem.strip_suffix(b".").unwrap_or(stem))
    };
    rule.patterns.iter().map(|pattern| is_catch_all(pattern.glob)).collect()
}

/// Whether two sections that no rule names ended up side by side, in the same memory.
fn are_twin_orphans(one: &Output, other: &Output) -> bool {
    let place = |output: &Output| (output.is_orphan, output.region, output.load_region, output.traits);
    one.is_orphan && place(one) == place(other) && !one.has_address() && !other.has_address()
}

fn note_rules(work: &Work, facts: &mut Survey) {
    let (mut zone, mut previous) = (0, None);
    for output in work.plan.ordered().map(|id| &work.plan.outputs[id]) {
        let continues = previous.replace(output).is_some_and(|previous| are_twin_orphans(previous, output));
        zone += u32::from(!continues);
        // The first code or constant of a section may be found by its address, as start-up code and headers are.
        let mut is_entered = !continues && output.traits.has(Traits::READ_ONLY | Traits::CODE);
        for part in output.parts.iter().filter(|_| output.traits.has(Traits::ALLOCATED)) {
            let Part::Inputs(rule, range) = part else {
                zone += 1;
                continue;
            };
            let rule = rule.map(|rule| work.loaded.script.rules[rule].syntax);
            let catch_alls = rule.map(catch_alls);
            let is_sorted = rule.is_some_and(|rule| {
                let orders = rule.patterns.iter().map(|pattern| pattern.order).chain([rule.file_order]);
                orders.into_iter().any(|order| order.first.is_some_and(|key| key != SortKey::Never))
            });
            for &id in &work.plan.inputs[range.clone()] {
                let (section, assigned, facts) = (work.section(id), work.assignments.sections[id], &mut facts[id]);
                facts.is_ordinary = has_ordinary_name(section.name)
                    && !assigned.keep
                    && output.fixed_address.is_none_or(|_| !output.is_orphan)
                    && catch_alls.as_ref().is_none_or(|all| all.get(usize::from(assigned.pattern)) == Some(&true));
                // Sorted code keeps its order and its addresses apart, but nothing reads it as a table.
                facts.zone = (facts.is_ordinary && (!is_sorted || section.is_code())).then_some(zone);
                facts.is_fixed = is_sorted;
                if section.size > 0 {
                    facts.is_fixed |= is_entered;
                    is_entered = section.is_code() && !facts.is_compiled && may_run_on(work, id, facts);
                }
            }
        }
    }
}

/// Hand-written code that ends with a sized function is taken to end there.
fn may_run_on(work: &Work, id: SectionId, facts: &Facts) -> bool {
    const PADDING: u64 = 3;
    let size = work.section(id).size;
    let ends_it = |symbol: &Named| symbol.offset.saturating_add(symbol.size).saturating_add(PADDING) >= size;
    !facts.symbols.iter().any(|symbol| symbol.kind == abi::STT_FUNC && symbol.size > 0 && ends_it(symbol))
}

fn note_script_symbols(work: &Work, facts: &mut Survey) {
    let (loaded, script) = (&*work.loaded, &work.loaded.script);
    let home = |name: &[u8]| loaded.symbols[loaded.script_symbol(name)?].own.section();
    let (mut computed_with, mut aliased) = (Set::default(), Vec::new());
    let used = script.assignments.iter().filter(|it| it.slot.is_some() || it.syntax.moves_dot());
    for expr in used.map(|assignment| &assignment.syntax.value).chain(script.other_expressions()) {
        match expr {
            Expr::Symbol(name) => aliased.extend(home(name.text)),
            _ => expr.walk(&mut |part| {
                computed_with.extend(if let Expr::Symbol(name) = part { home(name.text) } else { None })
            }),
        }
    }
    for id in aliased.into_iter().chain(loaded.root_names(work.options).filter_map(home)) {
        facts[id].is_exported = true;
    }
    // `DEFINED(x) ? x : y` lands here too, which only costs a little.
    for id in computed_with {
        (facts[id].is_exported, facts[id].zone) = (true, None);
    }
    if let Some(id) = loaded.entry_name(work.options).and_then(home) {
        facts[id].is_fixed = true;
    }
}

/// Both ends of a short branch between sections stay, and so nothing new comes between them.
fn note_short_reaches(work: &Work, flash: u64, facts: &mut Survey) {
    for id in work.code() {
        for other in work.others_named(id, |kind| work.is_short(kind, flash)) {
            (facts[id].zone, facts[other].is_fixed) = (None, true);
        }
    }
}

/// A program finds the size of a function that it copies by taking the address of an empty one that follows it.
fn note_end_markers(work: &Work, facts: &mut Survey) {
    /// An empty function, unoptimised.
    const LARGEST_MARKER: u64 = 16;
    let code: Vec<_> = work.code().filter(|&id| work.section(id).size > 0).collect();
    let calls = |id: SectionId| work.others_named(id, |kind| work.is_transfer(kind)).next().is_some();
    let is_pair = |&&[body, marker]: &&[SectionId; 2]| {
        let (first, second) = (work.section(body), work.section(marker));
        first.file == second.file && second.size <= LARGEST_MARKER && second.relocations().is_empty() && !calls(body)
    };
    let markers: Map<_, _> = code.array_windows().filter(is_pair).map(|&[body, marker]| (body, marker)).collect();
    let files: Set<_> = markers.keys().map(|&id| work.section(id).file).collect();
    for &user in code.iter().filter(|&&id| files.contains(&work.section(id).file)) {
        let is_address = |kind| !work.is_transfer(kind) && !work.is_remark(kind);
        let taken: Set<_> = work.others_named(user, is_address).collect();
        for (&body, &marker) in taken.iter().filter_map(|id| markers.get_key_value(id)) {
            if taken.contains(&marker) {
                (facts[body].zone, facts[marker].zone) = (None, None);
            }
        }
    }
}
