//! The built-in script, for links without `-T`. It gives the layout of GNU ld's own for the same target.

use crate::input::{Format, Machine};
use crate::options::{Options, Paging};

const DEBUG_SECTIONS: &str = ".stab .stabstr .comment .gnu.build.attributes .debug .line .debug_aranges .debug_pubnames \
    .debug_info .debug_abbrev .debug_line .debug_frame .debug_str .debug_loc .debug_macinfo .debug_pubtypes \
    .debug_ranges .debug_addr .debug_line_str .debug_loclists .debug_macro .debug_names .debug_rnglists \
    .debug_str_offsets";

struct Builder {
    text: String,
    /// A partial link keeps `.text.*` and the like apart, and defines nothing.
    partial: bool,
    /// The layout of GNU ld's later releases.
    revised: bool,
}

impl Builder {
    fn line(&mut self, line: &str) {
        if !self.partial {
            self.text += &format!("  {line}\n");
        }
    }

    /// `body` is for a final link; a partial one takes only the inputs of the same name.
    fn section(&mut self, name: &str, head: &str, body: &str) {
        let body = if self.partial { &format!("*({name})") } else { body };
        let is_at_zero = self.partial && head.starts_with(':') && name != ".persistent";
        let head = if is_at_zero { &format!("0 {head}") } else { head };
        self.text += &format!("  {name} {head} {{ {body} }}\n");
    }

    fn plain(&mut self, names: &str) {
        names.split(' ').for_each(|name| self.section(name, ":", &format!("*({name})")));
    }

    /// A section of `NAME`, `NAME.*` and the old link-once spelling, between two statements.
    fn family(&mut self, name: &str, link_once: &str, before: &str, after: &str) {
        self.section(name, ":", format!("{before} *({name} {name}.* .gnu.linkonce.{link_once}.*) {after}").trim());
    }

    fn bss_start(&mut self) {
        self.line(if self.revised { ". = ALIGN(ALIGNOF(NEXT_SECTION));" } else { ". = .;" });
        self.line("__bss_start = .;");
    }

    fn table(&mut self, name: &str, old_name: Option<&str>) {
        let inputs = match old_name {
            Some(old) => format!(
                "KEEP(*(SORT_BY_INIT_PRIORITY(.{name}.*) SORT_BY_INIT_PRIORITY(.{old}.*))) KEEP(*(.{name} {OUTSIDE_CRT} .{old}))"
            ),
            None => format!("KEEP(*(.{name}))"),
        };
        self.line(&format!(
            ".{name} : {{ PROVIDE_HIDDEN(__{name}_start = .); {inputs} PROVIDE_HIDDEN(__{name}_end = .); }}"
        ));
    }

    fn exception_tables(&mut self, constraint: &str) {
        self.section(".eh_frame", constraint, "KEEP(*(.eh_frame)) *(.eh_frame.*)");
        self.section(".gcc_except_table", constraint, "*(.gcc_except_table .gcc_except_table.*)");
    }
}

const OUTSIDE_CRT: &str = "EXCLUDE_FILE(*crtbegin.o *crtbegin?.o *crtend.o *crtend?.o)";

pub fn default_script(format: Format, options: &Options) -> String {
    let revised = options.dialect(Some(format.machine)).has_revised_data_script();
    let mut script = Builder { text: "SECTIONS {\n".into(), partial: options.is_relocatable(), revised };
    let is_arm = format.machine == Machine::Arm;
    read_only_part(&mut script, format.machine, options);
    script.line(match (is_arm, options.paging) {
        (_, Paging::Writable) => ". = .;",
        (true, _) => ". = ALIGN(CONSTANT(MAXPAGESIZE)) + (. & (CONSTANT(MAXPAGESIZE) - 1));",
        (false, _) => ". = DATA_SEGMENT_ALIGN(CONSTANT(MAXPAGESIZE), CONSTANT(COMMONPAGESIZE));",
    });
    script.exception_tables(": ONLY_IF_RW");
    script.family(".tdata", "td", "PROVIDE_HIDDEN(__tdata_start = .);", "");
    script.family(".tbss", "tb", "", "*(.tcommon)");
    script.table("preinit_array", None);
    script.table("init_array", Some("ctors"));
    script.table("fini_array", Some("dtors"));
    for list in [".ctors", ".dtors"] {
        script.line(&format!(
            "{list} : {{ KEEP(*crtbegin.o({list})) KEEP(*crtbegin?.o({list})) \
             KEEP(*(EXCLUDE_FILE(*crtend.o *crtend?.o) {list})) KEEP(*(SORT({list}.*))) KEEP(*({list})) }}"
        ));
    }
    script.section(".jcr", ":", "KEEP(*(.jcr))");
    script.line(".data.rel.ro : { *(.data.rel.ro.local*) *(.data.rel.ro .data.rel.ro.*) }");
    script.plain(".dynamic");
    let word = format.encoding().word_size();
    let bss_padding = format!("*(COMMON) . = ALIGN(. != 0 ? {word} : 1);");
    if is_arm {
        arm_data(&mut script, &bss_padding)
    } else {
        riscv_data(&mut script, &bss_padding, word)
    }
    for name in DEBUG_SECTIONS.split_ascii_whitespace() {
        let parts = if name == ".debug_line" { " .debug_line.* .debug_line_end" } else { "" };
        script.section(name, "0 :", &format!("*({name}{parts})"));
    }
    if is_arm {
        script.section(".ARM.attributes", "0 :", "KEEP(*(.ARM.attributes))");
    }
    script.line("/DISCARD/ : { *(.gnu_debuglink) *(.gnu.lto_*) }");
    script.text + "}\n"
}

const GOT: &str = "*(.got.plt) *(.igot.plt) *(.got) *(.igot)";

fn read_only_part(script: &mut Builder, machine: Machine, options: &Options) {
    let is_arm = machine == Machine::Arm;
    let is_movable = options.is_position_independent();
    let base = if is_movable {
        "0"
    } else if is_arm {
        "0x8000"
    } else {
        "0x10000"
    };
    let base = format!("SEGMENT_START(\"text-segment\", {base})");
    script.line(&format!("PROVIDE(__executable_start = {base});"));
    script.line(&format!(". = {base}{};", if is_arm && !is_movable { "" } else { " + SIZEOF_HEADERS" }));
    let has_new_notes = options.dialect(Some(machine)).keeps_notes_with_constants();
    script.plain(if has_new_notes { ".note.gnu.build-id .interp" } else { ".interp .note.gnu.build-id" });
    script.plain(".hash .gnu.hash .dynsym .dynstr");
    let rel = if is_arm { "rel" } else { "rela" };
    script.line(&format!(
        ".{rel}.dyn : {{ *(.{rel}.got) PROVIDE_HIDDEN(__{rel}_iplt_start = .); *(.{rel}.iplt) PROVIDE_HIDDEN(__{rel}_iplt_end = .); }}"
    ));
    script.section(".init", ":", "KEEP(*(SORT_NONE(.init)))");
    script.plain(".plt .iplt");
    if is_arm && script.revised {
        script.section(".gnu.sgstubs", ":", "*(.gnu.sgstubs*)");
    }
    let glue = if is_arm { " *(.glue_7t) *(.glue_7) *(.vfp11_veneer) *(.v4_bx)" } else { "" };
    let by_heat = "*(.text.unlikely .text.*_unlikely .text.unlikely.*) *(.text.exit .text.exit.*) \
        *(.text.startup .text.startup.*) *(.text.hot .text.hot.*) *(SORT(.text.sorted.*))";
    script.section(".text", ":", &format!("{by_heat} *(.text .stub .text.* .gnu.linkonce.t.*){glue}"));
    script.section(".fini", ":", "KEEP(*(SORT_NONE(.fini)))");
    script.line("PROVIDE(__etext = .); PROVIDE(_etext = .); PROVIDE(etext = .);");
    script.family(".rodata", "r", "", "");
    script.plain(".rodata1");
    if is_arm {
        script.section(".ARM.extab", ":", "*(.ARM.extab* .gnu.linkonce.armextab.*)");
        let index = "PROVIDE_HIDDEN(__exidx_start = .); *(.ARM.exidx* .gnu.linkonce.armexidx.*) PROVIDE_HIDDEN(__exidx_end = .);";
        script.section(".ARM.exidx", ":", index);
    } else {
        script.family(".sdata2", "s2", "", "");
        script.family(".sbss2", "sb2", "", "");
    }
    script.plain(".eh_frame_hdr");
    script.exception_tables(": ONLY_IF_RO");
    if has_new_notes {
        script.plain(".note.ABI-tag .note.package");
    }
}

fn arm_data(script: &mut Builder, bss_padding: &str) {
    let (outside, inside) = if script.revised { (" ALIGN(4)", "") } else { ("", ". = ALIGN(4); ") };
    let bounded = |name: &str, link_once: &str| {
        format!(
            "{inside}PROVIDE(__{name}_start = .); *(.{name} .{name}.* .gnu.linkonce.{link_once}.*) \
             . = ALIGN(4); PROVIDE(__{name}_end = .);"
        )
    };
    script.section(".got", ":", GOT);
    script.family(".data", "d", "__data_start = .;", "");
    script.plain(".data1");
    script.line("_edata = .; PROVIDE(edata = .);");
    script.section(".persistent", &format!(":{outside}"), &bounded("persistent", "p"));
    script.bss_start();
    script.line("__bss_start__ = .;");
    script.family(".bss", "b", "", bss_padding);
    script.line("_bss_end__ = .; __bss_end__ = .;");
    script.section(".noinit", &format!("(NOLOAD) :{outside}"), &bounded("noinit", "n"));
    script.line(". = ALIGN(4); . = SEGMENT_START(\"ldata-segment\", .); . = ALIGN(4);");
    script.line("__end__ = .; _end = .; PROVIDE(end = .);");
    script.line(".stack 0x80000 : { _stack = .; *(.stack) }");
}

fn riscv_data(script: &mut Builder, bss_padding: &str, word: usize) {
    if script.revised {
        script.section(".got", ":", "*(.got) *(.igot)");
        script.section(".got.plt", ":", "*(.got.plt) *(.igot.plt)");
    }
    script.family(".data", "d", "__DATA_BEGIN__ = .;", "");
    script.plain(".data1");
    if !script.revised {
        script.section(".got", ":", GOT);
    }
    let constants = "*(.srodata.cst16) *(.srodata.cst8) *(.srodata.cst4) *(.srodata.cst2) *(.srodata .srodata.*)";
    script.family(".sdata", "s", &format!("__SDATA_BEGIN__ = .; {constants}"), "");
    script.line("_edata = .; PROVIDE(edata = .);");
    script.bss_start();
    script.family(".sbss", "sb", "", "*(.scommon)");
    script.family(".bss", "b", "", bss_padding);
    script.line(&format!(
        ". = ALIGN({word}); . = SEGMENT_START(\"ldata-segment\", .); . = ALIGN({word}); __BSS_END__ = .;"
    ));
    script.line("__global_pointer$ = MIN(__SDATA_BEGIN__ + 0x800, MAX(__DATA_BEGIN__ + 0x800, __BSS_END__ - 0x800));");
    script.line("_end = .; PROVIDE(end = .); . = DATA_SEGMENT_END(.);");
}
