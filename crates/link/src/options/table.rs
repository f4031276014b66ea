//! Every option: what it sets, why it is safe to accept without effect, or why it is refused.
//! `--help` and the option reference in the docs are made from this table.

use barelink_script::ast::SortKey;

use super::{BuildId, CommonOrder, Discard, Operand, Options, Orphans, OutputKind, Paging, Strip, Target2, Unresolved};
use crate::bytes::{Bytes, text};
use crate::input::Machine;

pub struct Entry {
    /// Separated by spaces, without dashes.
    pub names: &'static str,
    pub takes: Takes,
    pub text: &'static str,
    pub effect: Effect,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Takes {
    Nothing,
    Value(&'static str),
    /// Only after `=`.
    Optional(&'static str),
}

pub enum Effect {
    Sets(fn(&mut Options, Bytes)),
    /// `None` when the value is not valid.
    Parses(fn(&mut Options, Bytes) -> Option<()>),
    Nothing,
    Refused,
}

impl Takes {
    pub fn what(self) -> &'static str {
        match self {
            Self::Nothing => "",
            Self::Value(what) | Self::Optional(what) => what,
        }
    }
}

impl Entry {
    pub fn spellings(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.names.split_ascii_whitespace()
    }

    pub fn is_named(&self, name: &[u8]) -> bool {
        self.names.as_bytes().split(|&byte| byte == b' ').any(|own| own == name)
    }
}

const fn flag(names: &'static str, text: &'static str, set: fn(&mut Options, Bytes)) -> Entry {
    Entry { names, takes: Takes::Nothing, text, effect: Effect::Sets(set) }
}

const fn value(names: &'static str, what: &'static str, text: &'static str, set: fn(&mut Options, Bytes)) -> Entry {
    Entry { names, takes: Takes::Value(what), text, effect: Effect::Sets(set) }
}

const fn parsed(
    names: &'static str,
    takes: Takes,
    text: &'static str,
    parse: fn(&mut Options, Bytes) -> Option<()>,
) -> Entry {
    Entry { names, takes, text, effect: Effect::Parses(parse) }
}

const fn inert(names: &'static str, takes: Takes, text: &'static str) -> Entry {
    Entry { names, takes, text, effect: Effect::Nothing }
}

const fn refused(names: &'static str, takes: Takes, text: &'static str) -> Entry {
    Entry { names, takes, text, effect: Effect::Refused }
}

fn set<T>(field: &mut T, value: Option<T>) -> Option<()> {
    value.map(|value| *field = value)
}

fn choose<T: Copy>(word: &[u8], choices: &[(&str, T)]) -> Option<T> {
    choices.iter().find(|(name, _)| name.as_bytes() == word).map(|choice| choice.1)
}

fn hex(word: &[u8]) -> Option<u64> {
    u64::from_str_radix(text(word).to_ascii_lowercase().trim_start_matches("0x"), 16).ok()
}

/// A number as C writes it.
pub(crate) fn number(word: &[u8]) -> Option<u64> {
    match word {
        [b'0', b'x' | b'X', ..] => hex(word),
        [b'0', ..] => u64::from_str_radix(&text(word), 8).ok(),
        _ => text(word).parse().ok(),
    }
}

fn page_size(word: &[u8]) -> Option<Option<u64>> {
    number(word).filter(|size| size.is_power_of_two()).map(Some)
}

fn start_section(options: &mut Options, name: Bytes, address: Bytes) -> Option<()> {
    options.section_starts.push((name, hex(address)?));
    Some(())
}

fn start_segment(options: &mut Options, name: Bytes, address: Bytes) -> Option<()> {
    options.segment_starts.push((name, hex(address)?));
    Some(())
}

fn build_id(style: &[u8]) -> Option<Option<BuildId>> {
    Some(match style {
        b"" | b"sha1" => Some(BuildId::Sha1),
        // A random id would break "the same inputs give the same bytes", and a hash is as unique.
        b"md5" | b"uuid" => Some(BuildId::Md5),
        b"none" => Some(BuildId::None),
        _ => {
            let digits: Vec<u8> =
                style.strip_prefix(b"0x")?.iter().copied().filter(|byte| !b"-:".contains(byte)).collect();
            let bytes = digits.chunks(2).map(|pair| hex(pair).filter(|_| pair.len() == 2).map(|byte| byte as u8));
            Some(BuildId::Given(bytes.collect::<Option<_>>()?))
        }
    })
}

fn emulation(options: &mut Options, name: Bytes) -> Option<()> {
    let (machine, big_endian) = Machine::from_emulation(&text(name))?;
    options.machine = Some(machine);
    options.big_endian = options.big_endian.or(big_endian);
    Some(())
}

use Takes::{Nothing as NO, Optional, Value};

const NO_SHARED: &str = "Concerns shared libraries, which are never linked";
const NO_EXPORTS: &str = "Concerns exported symbols, and a static image exports none";
const NO_SUCH_WARNING: &str = "Controls a warning that barelink does not give";
const TUNING: &str = "Tunes GNU ld's own time or memory, not its output";

#[rustfmt::skip]
pub static OPTIONS: &[Entry] = &[
    // Inputs
    value("l library", "NAME", "Search for libNAME.a, or for NAME itself after a colon", |o, v| o.operands.push(Operand::Library(v, o.mode))),
    value("L library-path Y", "DIR", "Add DIR to the search path", |o, v| o.search_dirs.push(v)),
    value("T script", "FILE", "Read a linker script in place of the built-in one", |o, v| o.operands.push(Operand::Script(v))),
    value("dT default-script", "FILE", "Use this script unless -T names one", |o, v| o.default_script = Some(v)),
    value("R just-symbols", "FILE", "Take the symbols of FILE as absolute addresses", |o, v| o.operands.push(Operand::JustSymbols(v))),
    parsed("b format", Value("binary, default or an ELF format"), "Set the format of the inputs that follow", |o, v| {
        set(&mut o.mode.raw, (matches!(v, b"binary" | b"default") || v.starts_with(b"elf")).then_some(v == b"binary"))
    }),
    flag("( start-group", "Start a group of archives that are searched until nothing changes", |o, _| o.operands.push(Operand::StartGroup)),
    flag(") end-group", "End a group", |o, _| o.operands.push(Operand::EndGroup)),
    flag("whole-archive", "Link every member of the archives that follow", |o, _| o.mode.whole_archive = true),
    flag("no-whole-archive", "Link only the members that are needed", |o, _| o.mode.whole_archive = false),
    flag("push-state", "Save the state of -b and --whole-archive", |o, _| o.saved_modes.push(o.mode)),
    parsed("pop-state", NO, "Restore the state that --push-state saved", |o, _| set(&mut o.mode, o.saved_modes.pop())),
    value("sysroot", "DIR", "Put DIR in place of a leading = in search paths", |o, v| o.sysroot = v),
    value("plugin", "FILE", "Load GCC's plugin when an input needs link-time optimisation", |o, v| o.plugin = Some(v)),
    value("plugin-opt", "ARG", "Pass ARG to the plugin", |o, v| o.plugin_options.push(v)),
    // Output
    value("o output", "FILE", "Write FILE (default a.out)", |o, v| o.output = Some(v)),
    value("oformat", "FORMAT", "Write an ELF format, binary, ihex or srec", |o, v| o.output_format = Some(v)),
    parsed("m", Value("armelf, elf32lriscv or elf64lriscv"), "Set the target (default: that of the inputs)", emulation),
    flag("EB", "Link big-endian objects", |o, _| o.big_endian = Some(true)),
    flag("EL", "Link little-endian objects", |o, _| o.big_endian = Some(false)),
    flag("Ur", "As -r, and define __start_ and __stop_ symbols", |o, _| (o.kind, o.bounds_in_partial_link) = (OutputKind::Relocatable, true)),
    flag("r i relocatable", "Make an object for a later link", |o, _| o.kind = OutputKind::Relocatable),
    flag("pie pic-executable", "Make a static position-independent executable", |o, _| o.kind = OutputKind::PositionIndependent),
    flag("no-pie", "Make an executable with fixed addresses (default)", |o, _| if o.is_position_independent() { o.kind = OutputKind::Executable }),
    flag("q emit-relocs", "Keep relocations in the output", |o, _| o.emit_relocations = true),
    flag("s strip-all", "Leave out symbols and debug data", |o, _| o.strip = Strip::All),
    flag("S strip-debug", "Leave out debug data", |o, _| o.strip = Strip::Debug),
    flag("x discard-all", "Leave out local symbols", |o, _| o.discard = Some(Discard::All)),
    flag("X discard-locals", "Leave out local labels (.L)", |o, _| o.discard = Some(Discard::Labels)),
    flag("discard-none", "Keep every local symbol", |o, _| o.discard = Some(Discard::Nothing)),
    value("retain-symbols-file", "FILE", "Keep only the symbols that FILE lists", |o, v| o.retained_symbols = Some(v)),
    parsed("build-id", Optional("sha1, md5, uuid, 0xHEX or none"), "Add a note that identifies the build", |o, v| set(&mut o.build_id, build_id(v))),
    parsed("package-metadata", Optional("JSON"), "Add a note that describes the package", |o, v| set(&mut o.package_metadata, Some(v))),
    flag("eh-frame-hdr", "Add a search table for .eh_frame", |o, _| o.eh_frame_hdr = true),
    flag("no-eh-frame-hdr", "Add no such table (default)", |o, _| o.eh_frame_hdr = false),
    value("I dynamic-linker", "FILE", "Name the loader of a position-independent executable", |o, v| o.dynamic.interpreter = Some(v)),
    flag("no-dynamic-linker", "Name no loader", |o, _| o.dynamic.no_interpreter = true),
    parsed("hash-style", Value("sysv, gnu or both"), "Choose the hash tables of a position-independent executable", |o, v| {
        choose(v, &[("sysv", (false, Some(false))), ("gnu", (true, Some(true))), ("both", (false, Some(true)))]).map(|style| (o.dynamic.no_sysv_hash, o.dynamic.gnu_hash) = style)
    }),
    value("exclude-libs", "LIBS", "Make the symbols of these archives, or of ALL, local to a position-independent executable", |o, v| o.dynamic.excluded_libraries.push(v)),
    // Symbols
    value("e entry", "SYMBOL", "Set the entry point", |o, v| o.entry = Some(v)),
    value("u undefined", "SYMBOL", "Treat SYMBOL as needed", |o, v| o.undefined.push(v)),
    value("require-defined", "SYMBOL", "Treat SYMBOL as needed, and fail without it", |o, v| o.required.push(v)),
    value("init", "SYMBOL", "Keep SYMBOL in place of _init", |o, v| o.init = Some(v)),
    value("fini", "SYMBOL", "Keep SYMBOL in place of _fini", |o, v| o.fini = Some(v)),
    value("defsym", "SYMBOL=EXPRESSION", "Define a symbol", |o, v| o.operands.push(Operand::Defsym(v))),
    value("wrap", "SYMBOL", "Send SYMBOL to __wrap_SYMBOL, and __real_SYMBOL to SYMBOL", |o, v| o.wrapped.push(v)),
    parsed("unresolved-symbols", Value("report-all, ignore-all, ignore-in-object-files or ignore-in-shared-libs"), "Choose whether undefined symbols are errors", |o, v| {
        let (report, ignore) = (Unresolved::Error, Unresolved::Ignore);
        set(&mut o.unresolved, choose(v, &[("report-all", report), ("ignore-all", ignore), ("ignore-in-object-files", ignore), ("ignore-in-shared-libs", report)]))
    }),
    flag("warn-unresolved-symbols noinhibit-exec", "Make undefined symbols warnings", |o, _| o.unresolved = Unresolved::Warn),
    flag("error-unresolved-symbols no-undefined", "Make undefined symbols errors (default)", |o, _| o.unresolved = Unresolved::Error),
    value("ignore-unresolved-symbol", "SYMBOL", "Let SYMBOL stay undefined", |o, v| o.ignored_unresolved.push(v)),
    flag("allow-multiple-definition", "Let the first of several definitions win", |o, _| o.allow_duplicates = true),
    flag("d dc dp", "Give common symbols space even with -r", |o, _| o.define_common = Some(true)),
    parsed("sort-common", Optional("ascending or descending"), "Order common symbols by alignment", |o, v| {
        let down = Some(CommonOrder::Descending);
        set(&mut o.sort_common, choose(v, &[("", down), ("descending", down), ("ascending", Some(CommonOrder::Ascending))]))
    }),
    flag("force-group-allocation", "Dissolve section groups even with -r", |o, _| o.resolve_groups = true),
    // Layout
    flag("gc-sections", "Remove sections that nothing uses", |o, _| o.gc_sections = true),
    flag("no-gc-sections", "Keep every section (default)", |o, _| o.gc_sections = false),
    flag("gc-keep-exported", "Keep sections that define visible global symbols", |o, _| o.gc_keep_exported = true),
    flag("relax", "Shorten RISC-V code (default)", |o, _| o.no_relax = false),
    flag("no-relax", "Leave RISC-V code at its length", |o, _| o.no_relax = true),
    flag("relax-gp", "Shorten RISC-V code through gp (default)", |o, _| o.no_relax_gp = false),
    flag("no-relax-gp", "Leave gp alone", |o, _| o.no_relax_gp = true),
    parsed("sort-section", Value("name or alignment"), "Sort the sections of every wildcard", |o, v| {
        set(&mut o.sort_section, choose(v, &[("name", Some(SortKey::Name)), ("alignment", Some(SortKey::Alignment))]))
    }),
    parsed("orphan-handling", Value("place, warn, error or discard"), "Choose what happens to sections that no rule names", |o, v| {
        set(&mut o.orphans, choose(v, &[("place", Orphans::Place), ("warn", Orphans::Warn), ("error", Orphans::Error), ("discard", Orphans::Discard)]))
    }),
    parsed("unique", Optional("SECTION"), "Give each orphan, or each such section, its own output section", |o, v| {
        if v.is_empty() { o.unique_orphans = true } else { o.unique_sections.push(v) }
        Some(())
    }),
    parsed("section-start", Value("SECTION=HEX"), "Set the address of a section", |o, v| {
        let at = memchr::memrchr(b'=', v)?;
        start_section(o, &v[..at], &v[at + 1..])
    }),
    parsed("Ttext", Value("HEX"), "Set the address of .text", |o, v| start_section(o, b".text", v).and(start_segment(o, b"text", v))),
    parsed("Tdata", Value("HEX"), "Set the address of .data", |o, v| start_section(o, b".data", v).and(start_segment(o, b"data", v))),
    parsed("Tbss", Value("HEX"), "Set the address of .bss", |o, v| start_section(o, b".bss", v).and(start_segment(o, b"bss", v))),
    parsed("Ttext-segment image-base", Value("HEX"), "Set the start of the code segment", |o, v| start_segment(o, b"text-segment", v)),
    parsed("Trodata-segment", Value("HEX"), "Set the start of the read-only segment", |o, v| start_segment(o, b"rodata-segment", v)),
    parsed("Tldata-segment", Value("HEX"), "Set the start of the large data segment", |o, v| start_segment(o, b"ldata-segment", v)),
    flag("n nmagic", "Do not align segments to pages", |o, _| o.paging = Paging::Unpaged),
    flag("N omagic", "As -n, and make code writable", |o, _| o.paging = Paging::Writable),
    flag("no-omagic", "Align segments to pages (default)", |o, _| o.paging = Paging::Paged),
    flag("enable-non-contiguous-regions", "Move what does not fit its region to the next section that matches it", |o, _| o.non_contiguous_regions = true),
    flag("enable-non-contiguous-regions-warnings", "Warn of each input that could move", |o, _| o.warn_non_contiguous = true),
    flag("check-sections", "Refuse overlaps and full regions (default)", |o, _| o.no_check_sections = false),
    flag("no-check-sections", "Allow overlaps", |o, _| o.no_check_sections = true),
    value("z", "KEYWORD", "See the keywords below", |_, _| {}),
    // ARM
    flag("be8", "Keep code little-endian in a big-endian image", |o, _| o.arm.be8 = true),
    flag("target1-rel", "Treat R_ARM_TARGET1 as relative", |o, _| o.arm.target1_relative = true),
    flag("target1-abs", "Treat R_ARM_TARGET1 as absolute (default)", |o, _| o.arm.target1_relative = false),
    parsed("target2", Value("rel, abs or got-rel"), "Set the meaning of R_ARM_TARGET2 (default rel)", |o, v| {
        set(&mut o.arm.target2, choose(v, &[("rel", Target2::Relative), ("abs", Target2::Absolute), ("got-rel", Target2::GotRelative)]))
    }),
    flag("fix-v4bx", "Rewrite BX as MOV PC, for ARMv4", |o, _| o.arm.fix_v4bx = true),
    flag("use-blx", "Use BLX whatever the inputs' architecture", |o, _| o.arm.use_blx = true),
    flag("fix-arm1176", "Avoid BLX on cores that may be an ARM1176 (default)", |o, _| o.arm.no_fix_arm1176 = false),
    flag("no-fix-arm1176", "Use BLX from ARMv5T on", |o, _| o.arm.no_fix_arm1176 = true),
    flag("fix-cortex-a8", "Work around the Cortex-A8 branch erratum (default on ARMv7-A)", |o, _| o.arm.fix_cortex_a8 = Some(true)),
    flag("no-fix-cortex-a8", "Do not work around it", |o, _| o.arm.fix_cortex_a8 = Some(false)),
    flag("pic-veneer", "Make veneers position-independent", |o, _| o.arm.pic_veneers = true),
    parsed("stub-group-size", Value("BYTES"), "Set how much code shares one pool of veneers", |o, v| {
        let size = v.strip_prefix(b"-").map_or(number(v).map(|size| size as i64), |v| number(v).map(|size| (size as i64).wrapping_neg()));
        set(&mut o.arm.stub_group_size, size.map(Some))
    }),
    flag("no-merge-exidx-entries", "Keep repeated unwind entries", |o, _| o.arm.no_merge_exidx = true),
    flag("no-enum-size-warning", "Allow inputs with different enum sizes in silence", |o, _| o.arm.no_enum_size_warning = true),
    flag("no-wchar-size-warning", "Allow inputs with different wchar_t sizes in silence", |o, _| o.arm.no_wchar_size_warning = true),
    value("thumb-entry", "SYMBOL", "Set a Thumb entry point", |o, v| (o.entry, o.arm.thumb_entry) = (Some(v), true)),
    flag("cmse-implib", "Make the import library one of secure gateways", |o, _| o.arm.cmse_implib = true),
    value("in-implib", "FILE", "Keep the gateway addresses of an earlier import library", |o, v| o.arm.in_implib = Some(v)),
    value("out-implib", "FILE", "Write an import library", |o, v| o.arm.out_implib = Some(v)),
    // Reports
    value("Map", "FILE", "Write a map", |o, v| o.reports.map = Some(v)),
    flag("M print-map", "Print a map", |o, _| o.reports.map = Some(b"-")),
    flag("print-map-discarded", "List discarded sections in the map (default)", |o, _| o.reports.no_map_discarded = false),
    flag("no-print-map-discarded", "Do not list them", |o, _| o.reports.no_map_discarded = true),
    flag("cref", "Add a cross reference table", |o, _| o.reports.cross_references = true),
    flag("print-memory-usage", "Print how full each region is", |o, _| o.reports.memory_usage = true),
    flag("print-gc-sections", "List the sections that --gc-sections removes", |o, _| o.reports.collected_sections = true),
    flag("no-print-gc-sections", "Do not list them (default)", |o, _| o.reports.collected_sections = false),
    flag("t trace", "List the input files; twice, archive members too", |o, _| o.reports.trace = o.reports.trace.saturating_add(1)),
    value("y trace-symbol", "SYMBOL", "List the files that define or use SYMBOL", |o, v| o.reports.traced_symbols.push(v)),
    value("dependency-file", "FILE", "Write the inputs as a Make rule", |o, v| o.reports.dependency_file = Some(v)),
    parsed("demangle", Optional("STYLE"), "Demangle names in reports (default)", |o, _| set(&mut o.reports.no_demangle, Some(false))),
    flag("no-demangle", "Leave names mangled in reports", |o, _| o.reports.no_demangle = true),
    flag("fatal-warnings", "Make the linker's warnings errors; boot findings stay warnings", |o, _| o.fatal_warnings = true),
    flag("no-fatal-warnings", "Leave warnings as they are (default)", |o, _| o.fatal_warnings = false),
    flag("w no-warnings", "Print no warnings", |o, _| o.no_warnings = true),
    flag("no-warn-mismatch", "Link inputs whose calling conventions differ", |o, _| o.no_warn_mismatch = true),
    flag("warn-common", "Warn when a common symbol meets another definition", |o, _| o.warn_common = true),
    flag("help target-help", "Print this list", |o, _| o.queries.help = true),
    flag("version", "Print the version and stop", |o, _| o.queries.version_only = true),
    flag("v", "Print the version", |o, _| o.queries.version = true),
    flag("V", "Print the version and the targets", |o, _| (o.queries.version, o.queries.emulations) = (true, true)),
    parsed("verbose", Optional("LEVEL"), "As -V, and print the built-in script", |o, _| {
        (o.queries.version, o.queries.emulations) = (true, true);
        set(&mut o.queries.verbose, Some(true))
    }),
    flag("print-sysroot", "Print the value of --sysroot", |o, _| o.queries.sysroot = true),
    flag("print-output-format", "Print the name of the output format", |o, _| o.queries.output_format = true),
    // barelink's own
    flag("check", "Also prove by execution that the image reaches main; any fault is an error", |o, _| o.check = Some(true)),
    flag("no-check", "Skip the static boot rules", |o, _| o.check = Some(false)),
    value("chip", "NAME", "Check against this chip", |o, v| o.chip = Some(text(v).into())),
    parsed("like-ld", Value("a release such as 2.40"), "Match the layout of this release of GNU ld", |o, v| set(&mut o.dialect, text(v).parse().ok().map(Some))),
    flag("shrink", "Make the image smaller than GNU ld's, and print what each technique saved", |o, _| o.shrink.is_on = true),
    parsed("no-shrink", Optional("a list of unwind, strings, fold, order, small-data, relax, tails, outline, springboards and compress"), "Switch off --shrink, or only these techniques", |o, v| o.shrink.switch_off(v)),
    value("why-live", "SYMBOL", "Print what keeps SYMBOL in the image", |o, v| o.reports.why_live.push(v)),
    value("replay", "FOLDER", "Read the inputs from an unpacked --reproduce archive, as if in FOLDER", |o, v| o.reports.replay = Some(v)),
    value("reproduce", "FILE", "Write a tar archive that replays this link", |o, v| o.reports.reproduce = Some(v)),
    // Accepted without effect
    inert("static Bstatic dn non_shared Bdynamic dy call_shared as-needed no-as-needed copy-dt-needed-entries no-copy-dt-needed-entries \
        allow-shlib-undefined no-allow-shlib-undefined Bgroup Bsymbolic Bsymbolic-functions Bno-symbolic enable-new-dtags disable-new-dtags long-plt \
        default-symver default-imported-symver", NO, NO_SHARED),
    inert("rpath rpath-link h soname a audit P depaudit", Value("NAME"), NO_SHARED),
    inert("E export-dynamic no-export-dynamic undefined-version no-undefined-version dynamic-list-data dynamic-list-cpp-new dynamic-list-cpp-typeinfo", NO, NO_EXPORTS),
    inert("version-script dynamic-list export-dynamic-symbol export-dynamic-symbol-list version-exports-section", Value("NAME"), NO_EXPORTS),
    inert("warn-rwx-segments no-warn-rwx-segments warn-execstack no-warn-execstack warn-once warn-constructors warn-multiple-gp warn-section-align \
        warn-textrel warn-shared-textrel warn-alternate-em no-warn-search-mismatch warn-execstack-objects error-rwx-segments \
        no-error-rwx-segments error-execstack no-error-execstack check-uleb128 no-check-uleb128 disable-multiple-abs-defs", NO, NO_SUCH_WARNING),
    inert("no-keep-memory reduce-memory-overheads no-stats map-whole-files no-map-whole-files", NO, TUNING),
    inert("stats", Optional("FILE"), "Reports on GNU ld's own time and memory"),
    inert("hash-size max-cache-size", Value("SIZE"), TUNING),
    inert("O", Value("LEVEL"), "GNU ld optimises only shared libraries by it"),
    inert("nostdlib", NO, "barelink has no built-in search path to switch off"),
    inert("G gpsize", Value("SIZE"), "Concerns only MIPS"),
    inert("g Qy qmagic p no-pipeline-knowledge fno-lto strip-discarded no-accept-unknown-input-arch disable-linker-version no-print-map-locals", NO, "GNU ld ignores it, or it states the default"),
    inert("flto flto-partition fuse-ld", Optional("VALUE"), "An option of the compiler, which GNU ld ignores too"),
    inert("A architecture assert", Value("NAME"), "GNU ld ignores it on these targets"),
    inert("compress-debug-sections", Value("STYLE"), "Debug data is written uncompressed, which every reader takes; the image is the same"),
    inert("ctf-variables no-ctf-variables ctf-share-types", Optional("STYLE"), "Concerns CTF type data, which is no part of the image"),
    inert("print-map-locals", NO, "The map lists global symbols only; `nm` lists the local ones, and the image is the same"),
    inert("enable-linker-version", NO, "It adds a string to .comment, which is no part of the image"),
    inert("plugin-save-temps", NO, "It keeps files for debugging GCC's plugin; gcc -save-temps does that too"),
    inert("error-handling-script", Value("FILE"), "It only adds to the messages of a link that fails"),
    inert("rosegment no-rosegment", NO, "Concerns only the built-in script under -z separate-code"),
    inert("flavor", Value("gnu"), "rustc passes it to choose GNU's command line, the only one here"),
    // Refused
    refused("shared Bshareable", NO, "barelink makes static images, not shared libraries"),
    refused("c mri-script", Value("FILE"), "MRI scripts are not read; write a GNU script"),
    refused("fix-v4bx-interworking", NO, "Use --fix-v4bx for ARMv4, and nothing for ARMv4T"),
    refused("vfp11-denorm-fix fix-stm32l4xx-629360", Optional("MODE"), "This erratum workaround is not built"),
    refused("no-define-common f auxiliary F filter spare-dynamic-tags", Optional("VALUE"), "It applies only to shared libraries"),
    refused("remap-inputs remap-inputs-file", Value("RULES"), "Inputs are not renamed; name the wanted files on the command line"),
    refused("section-ordering-file", Value("FILE"), "Put these rules in the linker script"),
    refused("accept-unknown-input-arch", NO, "Give a file that is no object after -b binary"),
    refused("no-strip-discarded", NO, "Symbols of discarded sections are always left out"),
    refused("split-by-file split-by-reloc traditional-format embedded-relocs force-exe-suffix task-link", Optional("SIZE"), "It serves formats other than ELF"),
];

#[rustfmt::skip]
pub static KEYWORDS: &[Entry] = &[
    parsed("max-page-size", Value("a power of two"), "Set the alignment of segments", |o, v| set(&mut o.max_page_size, page_size(v))),
    parsed("common-page-size", Value("a power of two"), "Set COMMONPAGESIZE", |o, v| set(&mut o.common_page_size, page_size(v))),
    parsed("stack-size", Value("BYTES"), "Set the size in PT_GNU_STACK", |o, v| set(&mut o.stack_size, number(v).map(Some))),
    flag("execstack", "Mark the stack as executable", |o, _| o.executable_stack = Some(true)),
    flag("noexecstack", "Mark the stack as not executable", |o, _| o.executable_stack = Some(false)),
    flag("muldefs", "As --allow-multiple-definition", |o, _| o.allow_duplicates = true),
    flag("defs", "Make undefined symbols errors (default)", |o, _| o.unresolved = Unresolved::Error),
    flag("undefs", "Allow undefined symbols", |o, _| o.unresolved = Unresolved::Ignore),
    flag("unique-symbol", "Number local symbols so that no two have one name", |o, _| o.unique_locals = true),
    flag("nounique-symbol", "Leave their names alone (default)", |o, _| o.unique_locals = false),
    flag("start-stop-gc", "Let __start_ and __stop_ symbols keep nothing alive", |o, _| o.start_stop_gc = true),
    flag("nostart-stop-gc", "Let them keep their sections (default)", |o, _| o.start_stop_gc = false),
    flag("text", "Refuse load-time relocations in read-only sections", |o, _| o.dynamic.forbid_text_relocations = true),
    flag("notext textoff", "Allow them (default)", |o, _| o.dynamic.forbid_text_relocations = false),
    flag("now", "Mark a position-independent executable for immediate binding", |o, _| o.dynamic.bind_now = true),
    flag("lazy", "Do not mark it (default)", |o, _| o.dynamic.bind_now = false),
    flag("combreloc", "Sort load-time relocations (default)", |o, _| o.dynamic.no_combined_relocations = false),
    flag("nocombreloc", "Leave them in input order", |o, _| o.dynamic.no_combined_relocations = true),
    flag("separate-code", "With a script it leaves the image as it is; without one it is refused", |o, _| o.separate_code = true),
    flag("noseparate-code", "Let code and constants share a segment (default)", |o, _| o.separate_code = false),
    inert("relro norelro", NO, "Bare metal has no loader to protect pages"),
    inert("nocopyreloc nodefaultlib nodelete nodlopen origin global globalaudit initfirst interpose unique nounique loadfltr nodump \
        nocommon sectionheader memory-seal nomemory-seal", NO, "It states the default, or concerns shared libraries"),
    inert("common start-stop-visibility", Optional("VALUE"), "It changes the type or visibility of some symbols, and not their values"),
    refused("nosectionheader", NO, "Every tool that reads firmware needs the section headers; --oformat writes a bare image"),
];
