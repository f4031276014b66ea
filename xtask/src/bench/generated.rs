//! A program of any number of objects, each with functions, data, strings and debug data like a driver's.
//!
//! Compiling thousands of files would take minutes, so a few modules are compiled and the rest are copies in which
//! a placeholder in the names is replaced by the copy's number. Names, strings and debug strings stay distinct.

use std::path::PathBuf;

use barelink_testkit::{Arch, Target, cached, compile, empty_folder, read, write};

const SHAPES: usize = 8;
const FLAGS: [&str; 5] = ["-Os", "-g", "-ffunction-sections", "-fdata-sections", "-ffreestanding"];

/// Placeholders as long as the numbers that replace them: a module's own, and those of the two it calls.
const PLACEHOLDERS: [&str; 3] = ["QSELF", "QNEXT", "QELSE"];

pub const SCRIPT: &str = "ENTRY(reset)
MEMORY { FLASH (rx) : ORIGIN = 0x10000000, LENGTH = 128M  RAM (rw) : ORIGIN = 0x20000000, LENGTH = 64M }
SECTIONS {
  .text : { KEEP(*(.start)) *(.text .text.*) } > FLASH
  .rodata : { *(.rodata .rodata.* .srodata .srodata.*) } > FLASH
  .drivers : { KEEP(*(SORT(.drivers.*))) } > FLASH
  .data : { data_start = .; *(.data .data.*) __global_pointer$ = . + 0x800; *(.sdata .sdata.*) data_end = .; } > RAM AT> FLASH
  .bss : { bss_start = .; *(.sbss .sbss.* .bss .bss.*) bss_end = .; } > RAM
  data_image = LOADADDR(.data);
  stack_top = ORIGIN(RAM) + LENGTH(RAM);
}
";

/// With it the program boots, so that `--check` has all of RAM's set-up to follow.
const START_UP: &str = r#"extern unsigned data_start[], data_end[], data_image[], bss_start[], bss_end[], stack_top[];
int module_00000_run(int);
volatile int command;
__attribute__((noinline)) int main(void) { return command ? module_00000_run(command) : 0; }
void start(void) {
    for (unsigned *from = data_image, *to = data_start; to < data_end;) *to++ = *from++;
    for (unsigned *to = bss_start; to < bss_end;) *to++ = 0;
    for (;;) main();
}
#ifdef __riscv
__attribute__((naked, section(".start"))) void reset(void) {
    __asm__(".option push; .option norelax; la gp, __global_pointer$; .option pop; la sp, stack_top; tail start");
}
#else
void reset(void) __attribute__((alias("start")));
__attribute__((section(".start"))) void *const vectors[] = { stack_top, reset };
#endif
"#;

/// The command line of its link, which reads [`SCRIPT`] from `link.ld`.
pub fn arguments(target: Target, count: usize) -> Vec<String> {
    let emulation = if target.arch == Arch::Arm { "-marmelf" } else { "-melf32lriscv" };
    let objects = objects(target, count).into_iter().map(|path| path.display().to_string());
    [emulation, "-Tlink.ld", "--gc-sections"].map(String::from).into_iter().chain(objects).collect()
}

/// The cached objects, in link order.
pub fn objects(target: Target, count: usize) -> Vec<PathBuf> {
    let sources: Vec<String> = (0..SHAPES).map(|shape| module(4 + 2 * shape)).collect();
    let name_of = |index: usize| format!("module{index:05}.o");
    let compiled = |text: &str| compile(target, &cached("module.c", text, |it| write(it, text)), &FLAGS);
    let folder = cached("modules", (target, count, &sources, FLAGS), |folder| {
        empty_folder(folder);
        let templates: Vec<Vec<u8>> = sources.iter().map(|text| read(&compiled(text))).collect();
        let places: Vec<[Vec<usize>; 3]> = templates.iter().map(|it| PLACEHOLDERS.map(|name| find(it, name))).collect();
        for index in 0..count {
            let mut object = templates[index % SHAPES].clone();
            // The last module calls the first two; the others call the next and one far away, never the same.
            let numbers = [index, index + 1, index + 2 + index * 7919 % (count - 2)].map(|number| number % count);
            for (places, number) in places[index % SHAPES].iter().zip(numbers) {
                let digits = format!("{number:05}");
                places.iter().for_each(|&at| object[at..at + digits.len()].copy_from_slice(digits.as_bytes()));
            }
            write(&folder.join(name_of(index)), object);
        }
    });
    [compiled(START_UP)].into_iter().chain((0..count).map(|index| folder.join(name_of(index)))).collect()
}

fn find(bytes: &[u8], text: &str) -> Vec<usize> {
    (0..bytes.len()).filter(|&at| bytes[at..].starts_with(text.as_bytes())).collect()
}

/// The last two of a module's functions are never called, so the linker has something to collect.
fn module(functions: usize) -> String {
    let mut text = String::from(
        "struct port { volatile unsigned control, status, data, baud; };
enum mode { MODE_OFF, MODE_POLLED, MODE_INTERRUPT, MODE_DMA };
struct module_QSELF_state { struct port *port; enum mode mode; const char *message; short samples[12]; int errors; };
struct module_QSELF_state module_QSELF_state = { (struct port *)0x40004000, MODE_POLLED };
int module_QSELF_calls;
int module_QNEXT_run(int), module_QELSE_run(int);
",
    );
    for step in 0..functions {
        text += &format!(
            "__attribute__((noinline)) int module_QSELF_step{step}(struct module_QSELF_state *state, int value) {{
    int total_QSELF_{step} = module_QSELF_calls++;
    for (int i = 0; i < {}; i++) total_QSELF_{step} += state->samples[i] * (value + {step});
    if (state->port->status & {}) state->message = \"module QSELF: step {step} timed out\";
    else if (total_QSELF_{step} < 0) state->message = \"value out of range\";
    state->port->data = total_QSELF_{step};
    return value > {step} ? {}(total_QSELF_{step}) + 1 : state->errors;
}}
",
            4 + step % 8,
            1 << step,
            if step == 0 { "module_QELSE_run" } else { "module_QNEXT_run" },
        );
    }
    let calls: String =
        (0..functions - 2).map(|step| format!("module_QSELF_step{step}(&module_QSELF_state, ")).collect();
    text += &format!("int module_QSELF_run(int value) {{ return {calls}value{}; }}\n", ")".repeat(functions - 2));
    text + "__attribute__((section(\".drivers.QSELF\"))) int (*const module_QSELF_driver)(int) = module_QSELF_run;\n"
}
